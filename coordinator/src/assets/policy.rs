//! What an OperatedAsset may ask for. The controller has rights that its authors lack, so all that can be
//! refused from the spec alone is refused here, before anything is made.

use std::{str::FromStr, sync::LazyLock};

use kube::ResourceExt;
use rackwright_api::OperatedAsset;
use rackwright_protocol::report::Problem;

use super::manifests::{SUFFIX, placement};

/// These say where the operator runs. The others, such as `env` and `volumes`, would let the author run code
/// with the operator's rights.
const HARMLESS_CONFIG: [&str; 5] = ["affinity", "nodeSelector", "resources", "selector", "tolerations"];
/// Kubernetes' own groups that end in `.k8s.io`, as those of some CRDs do too.
const BUILT_IN: [&str; 16] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];
const MAX_NAMESPACE: usize = 63 - SUFFIX.len();
pub const NOT_ALLOWED: &str = "AssetNotAllowed";

/// The groups and kinds with which a server can be wiped.
static OWN_KINDS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    rackwright_api::crds().into_iter().map(|crd| (crd.spec.group, crd.spec.names.kind)).collect()
});

#[derive(Clone, Default, clap::Args)]
pub struct Policy {
    /// A CatalogSource that OperatedAssets may use, or one package of it; may be repeated. By default none
    #[arg(long = "catalog-source", value_name = "NAMESPACE/NAME[/PACKAGE]", value_delimiter = ',')]
    pub sources: Vec<Source>,
    /// A further field of spec.operator.config that OperatedAssets may set, such as env; may be repeated.
    /// It gives their authors the operators' rights
    #[arg(long = "operator-config", value_name = "FIELD", value_delimiter = ',')]
    pub config: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Source {
    namespace: String,
    name: String,
    package: Option<String>,
}

/// The parts of `NAMESPACE/NAME…`, unless one of them can be no name.
pub fn names(text: &str) -> Option<Vec<String>> {
    let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.';
    let name = |part: &str| (!part.is_empty() && part.chars().all(fits)).then(|| part.to_owned());
    text.trim().split('/').map(name).collect()
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match names(text).as_deref() {
            Some([namespace, name, package @ ..]) if package.len() <= 1 => Ok(Self {
                namespace: namespace.clone(),
                name: name.clone(),
                package: package.first().cloned(),
            }),
            _ => Err("write NAMESPACE/NAME or NAMESPACE/NAME/PACKAGE, such as olm/operatorhubio-catalog"),
        }
    }
}

impl Policy {
    pub fn admit(&self, object: &OperatedAsset) -> Result<(), Problem> {
        check_namespaces(object)?;
        check_kind(object)?;
        let operator = &object.spec.operator;
        let is_allowed = self.sources.iter().any(|source| {
            (&source.namespace, &source.name) == (&operator.source_namespace, &operator.source)
                && source.package.as_ref().is_none_or(|package| *package == operator.name)
        });
        if !is_allowed {
            let (package, source) =
                (&operator.name, format!("{}/{}", operator.source_namespace, operator.source));
            let remedy = format!("an administrator can allow it with --catalog-source {source}/{package}");
            let message = format!("the package {package} of the catalogue {source} is not allowed; {remedy}");
            return Err(Problem::new("SourceNotAllowed", message));
        }
        let is_barred =
            |field: &&String| !HARMLESS_CONFIG.contains(&field.as_str()) && !self.config.contains(field);
        operator.config.keys().find(is_barred).map_or(Ok(()), |field| {
            let remedy =
                format!("remove it, or have an administrator allow it with --operator-config {field}");
            let message =
                format!("spec.operator.config.{field} could act with the operator's rights; {remedy}");
            Err(Problem::new("ConfigNotAllowed", message))
        })
    }
}

fn check_namespaces(object: &OperatedAsset) -> Result<(), Problem> {
    let own = object.namespace().unwrap_or_default();
    if own.len() > MAX_NAMESPACE {
        let message = format!(
            "the namespace {own}{SUFFIX} would have over 63 characters; use a namespace with at most {MAX_NAMESPACE}"
        );
        return Err(Problem::new("NamespaceTooLong", message));
    }
    let of_asset = object.spec.asset.get("metadata").and_then(|metadata| metadata["namespace"].as_str());
    let of_cluster = object.spec.cluster_ref.as_ref().and_then(|cluster| cluster.namespace.as_deref());
    for (field, namespace) in [("asset.metadata", of_asset), ("clusterRef", of_cluster)] {
        if let Some(other) = namespace.filter(|namespace| !namespace.is_empty() && *namespace != own) {
            let message = format!("spec.{field}.namespace is {other}, and may only be {own}; remove it");
            return Err(Problem::new("ForeignNamespace", message));
        }
    }
    Ok(())
}

fn check_kind(object: &OperatedAsset) -> Result<(), Problem> {
    let asked = placement(object);
    let (group, kind) = (asked.group, asked.kind);
    let maker = if !group.contains('.')
        || group.strip_suffix(".k8s.io").is_some_and(|head| BUILT_IN.contains(&head))
    {
        "Kubernetes"
    } else if group == "operators.coreos.com" {
        "OLM"
    } else if asked.cluster.is_none() && OWN_KINDS.contains(&(group, kind.clone())) {
        "Rackwright"
    } else {
        return Ok(());
    };
    let remedy = "the asset must be of a namespaced kind that the operator owns";
    Err(Problem::new(NOT_ALLOWED, format!("{kind} is a kind of {maker} itself; {remedy}")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn verdict(namespace: &str, operator: Value, asset: (&str, &str), rest: Value) -> String {
        let mut spec = json!({"asset": {"apiVersion": asset.0, "kind": asset.1}, "operator": operator});
        for (key, value) in [("name", "etcd"), ("source", "hub"), ("sourceNamespace", "olm")] {
            spec["operator"].as_object_mut().unwrap().entry(key).or_insert(value.into());
        }
        spec.as_object_mut().unwrap().extend(rest.as_object().cloned().unwrap_or_default());
        let mut object = OperatedAsset::new("a", serde_json::from_value(spec).unwrap());
        object.metadata.namespace = Some(namespace.into());
        let sources = ["olm/hub", " olm/small/etcd"].map(|source| source.parse().unwrap()).into();
        let policy = Policy { sources, config: vec!["env".into()] };
        policy.admit(&object).err().map(|why| why.reason).unwrap_or_default()
    }

    const ETCD: (&str, &str) = ("etcd.example.com/v1", "Etcd");

    #[test]
    fn only_what_the_administrator_named_is_allowed() {
        for (operator, expected) in [
            (json!({"name": "any"}), ""),
            (json!({"source": "small"}), ""),
            (json!({"source": "small", "name": "other"}), "SourceNotAllowed"),
            (json!({"sourceNamespace": "mine"}), "SourceNotAllowed"),
            (json!({"config": {"env": [], "resources": {}}}), ""),
            (json!({"config": {"volumes": []}}), "ConfigNotAllowed"),
            (json!({"config": {"addedNextYear": 1}}), "ConfigNotAllowed"),
        ] {
            assert_eq!(verdict("a", operator.clone(), ETCD, Value::Null), expected, "{operator}");
        }
        for text in ["", "hub", "olm/", "olm/hub/etcd/x", "olm/*", "OLM/hub"] {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }

    #[test]
    fn kinds_that_carry_rights_are_refused() {
        let host = ("metal3.io/v1alpha1", "BareMetalHost");
        for kind in [
            ("v1", "Pod"),
            ("apps/v1", "Deployment"),
            ("rbac.authorization.k8s.io/v1", "RoleBinding"),
            ("operators.coreos.com/v1alpha1", "Subscription"),
            ("aalm.altemista.com/v1alpha1", "OperatedAsset"),
            host,
        ] {
            assert_eq!(verdict("a", json!({}), kind, Value::Null), NOT_ALLOWED, "{kind:?}");
        }
        assert_eq!(verdict("a", json!({}), ("gateway.networking.k8s.io/v1", "Gateway"), Value::Null), "");
        assert_eq!(verdict("a", json!({}), host, json!({"clusterRef": {"name": "c"}})), "");
    }

    #[test]
    fn the_namespace_leaves_room_for_the_suffix_and_is_not_left() {
        assert_eq!(verdict(&"n".repeat(53), json!({}), ETCD, Value::Null), "");
        assert_eq!(verdict(&"n".repeat(54), json!({}), ETCD, Value::Null), "NamespaceTooLong");
        let cluster = |namespace: &str| json!({"clusterRef": {"name": "c", "namespace": namespace}});
        assert_eq!(verdict("a", json!({}), ETCD, cluster("a")), "");
        assert_eq!(verdict("a", json!({}), ETCD, cluster("b")), "ForeignNamespace");
    }
}
