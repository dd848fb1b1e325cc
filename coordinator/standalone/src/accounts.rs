//! The chart's RBAC, so that a standalone coordinator has the rights of one in a pod, and no more.

use std::time::Duration;

use futures::future::try_join_all;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{Error, health::Health, ports::Ports};

/// The namespace that the files are written for.
pub const NAMESPACE: &str = "rackwright-system";
/// An API server that has just started on a slow machine can take minutes over all of them.
const PATIENCE: Duration = Duration::from_secs(300);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

/// Each with the family of controllers that it is for.
const FILES: [(Option<&str>, &str); 8] = [
    (None, include_str!("../../../deploy/chart/rbac/coordinator.yaml")),
    (None, include_str!("../../../deploy/chart/rbac/every-namespace.yaml")),
    (None, include_str!("../../../deploy/chart/rbac/people.yaml")),
    (Some("firmware"), include_str!("../../../deploy/chart/rbac/firmware.yaml")),
    (Some("clusters"), include_str!("../../../deploy/chart/rbac/clusters.yaml")),
    (Some("hosts-on-demand"), include_str!("../../../deploy/chart/rbac/hosts-on-demand.yaml")),
    (Some("assets"), include_str!("../../../deploy/chart/rbac/assets.yaml")),
    (Some("assets"), include_str!("../../../deploy/chart/rbac/asset-authors.yaml")),
];

/// The chart's service accounts.
#[derive(Clone, Copy)]
pub enum Account {
    Coordinator,
    Assets,
}

impl Account {
    pub(crate) const ALL: [Self; 2] = [Self::Coordinator, Self::Assets];

    pub fn name(self) -> &'static str {
        match self {
            Self::Coordinator => "rackwright-coordinator",
            Self::Assets => "rackwright-assets",
        }
    }

    pub(crate) fn kubeconfig(self) -> String {
        format!("pki/{}.kubeconfig", self.name())
    }
}

pub fn user(namespace: &str, account: &str) -> String {
    format!("system:serviceaccount:{namespace}:{account}")
}

fn objects(file: &str, namespace: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&file.replace(NAMESPACE, namespace)).expect("a test reads these files")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn path(object: &Value) -> String {
    let (version, metadata) = (text(&object["apiVersion"]), &object["metadata"]);
    let root = if version == "v1" { "api" } else { "apis" };
    let scope = metadata["namespace"].as_str().map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    let kind = text(&object["kind"]).to_lowercase();
    let plural = kind.strip_suffix('y').map_or_else(|| format!("{kind}s"), |stem| format!("{stem}ies"));
    format!("{root}/{version}/{scope}{plural}/{}", text(&metadata["name"]))
}

/// A review that passes once this binding and its role are in force.
fn proof(binding: &Value, all: &[Value]) -> Option<Value> {
    let (reference, subject) = (&binding["roleRef"], &binding["subjects"][0]);
    let is_named =
        |it: &&Value| it["kind"] == reference["kind"] && it["metadata"]["name"] == reference["name"];
    let rule = all.iter().find(is_named)?["rules"].get(0)?;
    Some(json!({"spec": {
        "user": user(text(&subject["namespace"]), text(&subject["name"])),
        "resourceAttributes": {
            "namespace": binding["metadata"]["namespace"], "group": rule["apiGroups"][0],
            "resource": rule["resources"][0], "name": rule["resourceNames"][0], "verb": rule["verbs"][0],
        },
    }}))
}

pub struct Administrator<'a> {
    pub health: &'a Health,
    pub ports: Ports,
}

impl Administrator<'_> {
    pub async fn install(&self, namespace: &str, disabled: &[&str]) -> Result<(), Error> {
        let (mut wanted, mut spare) = (Vec::new(), Vec::new());
        for (family, file) in FILES {
            let is_off = family.is_some_and(|family| disabled.contains(&family));
            if is_off { &mut spare } else { &mut wanted }.extend(objects(file, namespace));
        }
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}))
            .await?;
        try_join_all(wanted.iter().map(|object| self.apply(object))).await?;
        try_join_all(spare.iter().map(|object| self.delete(object))).await?;
        let proofs: Vec<Value> = wanted.iter().filter_map(|binding| proof(binding, &wanted)).collect();
        try_join_all(proofs.iter().map(|review| self.await_right(review))).await.map(drop)
    }

    async fn apply(&self, object: &Value) -> Result<(), Error> {
        let path = format!("{}?fieldManager=rackwright&force=true", path(object));
        self.ask(Method::PATCH, &path, object, |status, _| status.is_success()).await
    }

    async fn delete(&self, object: &Value) -> Result<(), Error> {
        let is_gone = |status: StatusCode, _: &Value| status.is_success() || status == StatusCode::NOT_FOUND;
        self.ask(Method::DELETE, &path(object), &json!({}), is_gone).await
    }

    async fn await_right(&self, review: &Value) -> Result<(), Error> {
        let path = "apis/authorization.k8s.io/v1/subjectaccessreviews";
        self.ask(Method::POST, path, review, |_, answer| answer["status"]["allowed"] == true).await
    }

    /// Asks until the answer will do. The API server is ready before it has made all of its own namespaces.
    async fn ask(
        &self,
        method: Method,
        path: &str,
        body: &Value,
        will_do: impl Fn(StatusCode, &Value) -> bool,
    ) -> Result<(), Error> {
        let format =
            if method == Method::PATCH { "application/apply-patch+yaml" } else { "application/json" };
        let began = Instant::now();
        loop {
            let request =
                self.health.request(method.clone(), self.ports, path).header("content-type", format);
            let cause = match request.timeout(REQUEST_TIMEOUT).body(body.to_string()).send().await {
                Ok(response) => {
                    let (status, answer) = (response.status(), response.json().await.unwrap_or_default());
                    if will_do(status, &answer) {
                        return Ok(());
                    }
                    answer["message"].as_str().map_or_else(|| answer["status"].to_string(), String::from)
                }
                Err(error) => rackwright_protocol::text::chain(&error),
            };
            if began.elapsed() > PATIENCE {
                return Err(Error::Rights { path: path.into(), cause });
            }
            sleep(POLL.max(began.elapsed() / 8)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coordinator_is_given_no_wildcard_and_cannot_become_somebody_else() {
        let all: Vec<Value> = FILES.iter().flat_map(|(_, file)| objects(file, "metal")).collect();
        let is_own = |role: &&Value| text(&role["metadata"]["name"]).starts_with(Account::Coordinator.name());
        let rules: Vec<String> =
            all.iter().filter(is_own).filter_map(|role| role.get("rules")).map(Value::to_string).collect();
        assert_eq!(rules.len(), 7);
        for word in ["*", "impersonate", "escalate", "serviceaccounts", "pods", NAMESPACE] {
            assert!(rules.iter().all(|rules| !rules.contains(word)), "{word}");
        }
        let paths: Vec<String> = all.iter().map(path).collect();
        for expected in [
            "api/v1/namespaces/metal/serviceaccounts/rackwright-coordinator",
            "apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/rackwright-assets-kinds",
        ] {
            assert!(paths.iter().any(|path| path == expected), "{expected}");
        }
    }
}
