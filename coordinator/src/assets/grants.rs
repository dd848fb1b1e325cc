//! Gives a controller that runs on its own the two things that no ClusterRole can, without also giving it the
//! BMCs' Secrets: each Cluster's kubeconfig, and a look into the operators' Namespaces before it deletes them.

use std::{
    collections::{BTreeMap, BTreeSet},
    pin::pin,
    str::FromStr,
    time::Duration,
};

use anyhow::Result;
use futures::{FutureExt, StreamExt, stream};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    core::{GroupVersionKind, PartialObjectMeta},
    runtime::{WatchStreamExt, watcher},
};
use rackwright_api::{Cluster, keys};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::{
    act::{self, Failure},
    manifests::{SUFFIX, is_created, is_going, name_of, text},
    observe::api,
    policy::names,
    view::{Kind, Step},
};
use crate::{cluster::describe, context::Context, meta::Meta};

const RBAC: &str = "rbac.authorization.k8s.io";
/// The ClusterRole in deploy/chart/rbac/assets.yaml that lists everything.
const SURVEY: &str = "rackwright-assets-survey";
/// Label on what is granted here.
const GRANT: &str = "rackwright.dev/asset-grant";
const LOOK_EVERY: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Account {
    namespace: String,
    name: String,
}

impl Account {
    /// The chart's.
    pub fn shipped(namespace: &str) -> Self {
        Self { namespace: namespace.into(), name: rackwright_standalone::Account::Assets.name().into() }
    }
}

impl FromStr for Account {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match names(text).as_deref() {
            Some([namespace, name]) => Ok(Self { namespace: namespace.clone(), name: name.clone() }),
            _ => {
                Err("write NAMESPACE/NAME of a service account, such as rackwright-system/rackwright-assets")
            }
        }
    }
}

fn rbac(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(RBAC, "v1", kind))
}

pub async fn run(context: &Context, account: &Account) -> Result<()> {
    let changes = |resource: ApiResource, labels: &str| {
        let api = Api::<PartialObjectMeta<DynamicObject>>::all_with(context.client.clone(), &resource);
        watcher(api, watcher::Config::default().labels(labels)).default_backoff().boxed()
    };
    let changes = stream::select_all([
        changes(Kind::Namespace.resource(), keys::OPERATORS_FOR),
        changes(rbac("Role"), GRANT),
        changes(rbac("RoleBinding"), GRANT),
    ]);
    let mut changes = pin!(changes.ready_chunks(4096));
    let mut granted = None;
    loop {
        sleep(LOOK_EVERY).await;
        let Some(known) = Known::of(context, account) else { continue };
        let has_news = changes.next().now_or_never().is_some();
        if !has_news && granted.as_ref().is_some_and(|(then, due)| *then == known && *due > Instant::now()) {
            continue;
        }
        if let Ok(Err(error)) = timeout(RECHECK, grant(&context.client, account, &known)).await {
            tracing::warn!("cannot check what the asset controller is granted: {}", describe(&error));
        }
        granted = Some((known, Instant::now() + RECHECK));
    }
}

/// What follows from the world.
#[derive(PartialEq)]
struct Known {
    /// The namespaces that hold credentials.
    closed: BTreeSet<String>,
    kubeconfigs: Vec<Value>,
    /// Otherwise the grants for their kubeconfigs stay as they are.
    sees_clusters: bool,
}

impl Known {
    fn of(context: &Context, account: &Account) -> Option<Self> {
        let world = context.world();
        let racks = world.racks.all().map(|rack| rack.spec.namespace.clone());
        world.is_synced().then(|| Self {
            closed: racks.chain([context.options.system_namespace.clone()]).collect(),
            sees_clusters: world.clusters.is_ready(),
            kubeconfigs: world.clusters.all().flat_map(|cluster| kubeconfig(account, cluster)).collect(),
        })
    }
}

async fn list(client: &Client, resource: &ApiResource, label: &str) -> kube::Result<Vec<Value>> {
    let found = api(client, resource, None).list(&ListParams::default().labels(label)).await?;
    Ok(found.iter().map(|object| json!(object)).collect())
}

async fn grant(client: &Client, account: &Account, known: &Known) -> kube::Result<()> {
    let namespaces = list(client, &Kind::Namespace.resource(), keys::OPERATORS_FOR).await?;
    let open = namespaces.iter().filter(|found| !known.closed.contains(name_of(found)));
    let wanted: Vec<Value> =
        open.filter_map(|found| survey(account, found)).chain(known.kubeconfigs.clone()).collect();
    for resource in [rbac("Role"), rbac("RoleBinding")] {
        let place =
            |object: &Value| (text(&object["metadata"]["namespace"]).to_owned(), name_of(object).to_owned());
        let mut found: BTreeMap<_, _> = list(client, &resource, GRANT)
            .await?
            .into_iter()
            .map(|object| (place(&object), object))
            .collect();
        let mut steps = Vec::new();
        for wanted in wanted.iter().filter(|wanted| wanted["kind"] == resource.kind) {
            let place = place(wanted);
            steps.extend(Step::apply(
                resource.clone(),
                Some(&place.0),
                wanted.clone(),
                found.remove(&place).as_ref(),
            ));
        }
        steps.extend(
            found
                .values()
                .filter(|stale| !is_going(stale))
                .filter(|stale| known.sees_clusters || stale["metadata"]["labels"][GRANT] != "kubeconfig")
                .map(|stale| Step::delete(resource.clone(), stale)),
        );
        for step in steps {
            if let Err(Failure::Refused(why)) = act::take(client, &step, "").await {
                tracing::warn!("{}", why.message);
            }
        }
    }
    Ok(())
}

fn binding(account: &Account, metadata: &Value, kind: &str) -> Value {
    json!({
        "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": metadata["name"]},
        "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}],
    })
}

/// The status names the Secret only if it is the Cluster's own.
fn kubeconfig(account: &Account, cluster: &Cluster) -> Vec<Value> {
    let secret = cluster.status.as_ref().and_then(|status| status.kubeconfig_secret.as_ref());
    let Some(secret) = secret.filter(|_| !cluster.is_deleted()) else {
        return Vec::new();
    };
    let metadata = json!({
        "name": format!("rackwright-assets:{}", cluster.name_any()), "namespace": cluster.namespace(),
        "labels": {GRANT: "kubeconfig"}, "ownerReferences": [cluster.owner_ref(&())],
    });
    let rules =
        json!([{"apiGroups": [""], "resources": ["secrets"], "resourceNames": [secret], "verbs": ["get"]}]);
    vec![json!({"kind": "Role", "metadata": metadata, "rules": rules}), binding(account, &metadata, "Role")]
}

fn survey(account: &Account, namespace: &Value) -> Option<Value> {
    let name = name_of(namespace);
    let home =
        name.strip_suffix(SUFFIX).filter(|home| is_created(namespace, home) && !is_going(namespace))?;
    let metadata = json!({"name": SURVEY, "namespace": name, "labels": {GRANT: "survey"}, "annotations": {keys::CREATED_FOR: home}});
    Some(binding(account, &metadata, "ClusterRole"))
}
