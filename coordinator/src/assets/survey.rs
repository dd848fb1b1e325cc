//! Finds out whether deleting a Namespace would take anything of somebody else's with it.

use std::{collections::BTreeSet, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    Client, Discovery, ResourceExt,
    api::{ApiResource, ListParams, ObjectMeta},
    discovery::{Scope, verbs},
};
use rackwright_api::keys;
use tokio::time::{sleep, timeout};

use super::observe::{NO_COPIES, api};
use crate::cluster::{describe, has_code};

/// Kinds that only record what other objects did.
const TRACES: [&str; 3] = ["Endpoints", "Event", "Lease"];
/// What Kubernetes and OpenShift put in every namespace.
const FIXTURES: [(&str, &str); 8] = [
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "openshift-service-ca.crt"),
    ("ServiceAccount", "builder"),
    ("ServiceAccount", "deployer"),
    ("RoleBinding", "system:deployers"),
    ("RoleBinding", "system:image-builders"),
    ("RoleBinding", "system:image-pullers"),
];
const PAGE: u32 = 500;
const AT_ONCE: usize = 8;
const ATTEMPTS: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(25);
const PAUSE: Duration = Duration::from_secs(3);

/// The kind and the name of one such object. `home` is the namespace that this one was made for.
pub async fn occupant(client: &Client, namespace: &str, home: &str) -> Result<Option<String>, String> {
    let mut attempts = 1..ATTEMPTS;
    loop {
        let cause = match timeout(PATIENCE, search(client, namespace, home)).await {
            Ok(Ok(found)) => return Ok(found),
            Ok(Err(error)) => describe(&error),
            Err(_) => "the API server is too slow".into(),
        };
        if attempts.next().is_none() {
            return Err(cause);
        }
        sleep(PAUSE).await;
    }
}

async fn search(client: &Client, namespace: &str, home: &str) -> kube::Result<Option<String>> {
    let discovery = Discovery::new(client.clone()).run().await?;
    let all = discovery.groups().flat_map(|group| group.resources_by_stability());
    let kinds: Vec<ApiResource> = all
        .filter(|(_, can)| {
            can.scope == Scope::Namespaced
                && can.supports_operation(verbs::LIST)
                && can.supports_operation(verbs::DELETE)
        })
        .map(|(resource, _)| resource)
        .collect();
    let namespaced: BTreeSet<&str> = kinds.iter().map(|resource| resource.kind.as_str()).collect();
    let searches: Vec<_> = kinds
        .iter()
        .filter(|resource| !TRACES.contains(&resource.kind.as_str()))
        .map(|resource| search_kind(client, resource, namespace, home, &namespaced))
        .collect();
    let found: Vec<Option<String>> = stream::iter(searches).buffered(AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().min())
}

async fn search_kind(
    client: &Client,
    resource: &ApiResource,
    namespace: &str,
    home: &str,
    namespaced: &BTreeSet<&str>,
) -> kube::Result<Option<String>> {
    let mut page = ListParams::default().labels(NO_COPIES).limit(PAGE);
    loop {
        let list = match api(client, resource, Some(namespace)).list_metadata(&page).await {
            Err(error) if has_code(&error, 404) => return Ok(None),
            list => list?,
        };
        if let Some(found) =
            list.iter().find(|found| counts(&resource.kind, &found.metadata, home, namespaced))
        {
            return Ok(Some(format!("{} {}", resource.kind, found.name_any())));
        }
        page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
        if page.continue_token.is_none() {
            return Ok(None);
        }
    }
}

/// An object with owners in the namespace does not count: either they do, or it is garbage.
fn counts(kind: &str, metadata: &ObjectMeta, home: &str, namespaced: &BTreeSet<&str>) -> bool {
    let owners = metadata.owner_references.as_deref().unwrap_or_default();
    let is_dependent =
        !owners.is_empty() && owners.iter().all(|owner| namespaced.contains(owner.kind.as_str()));
    let is_ours = metadata
        .annotations
        .as_ref()
        .and_then(|all| all.get(keys::CREATED_FOR))
        .is_some_and(|made_for| made_for == home);
    let is_fixture = FIXTURES.contains(&(kind, metadata.name.as_deref().unwrap_or_default()));
    !(is_dependent || is_ours || is_fixture || metadata.deletion_timestamp.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_would_be_missed_counts() {
        let owner = |kind: &str| json!({"name": "a", "ownerReferences": [{"apiVersion": "v1", "kind": kind, "name": "o", "uid": "1"}]});
        for (kind, metadata, expected) in [
            ("Secret", json!({"name": "default"}), true),
            ("ServiceAccount", json!({"name": "default"}), false),
            ("Pod", owner("ReplicaSet"), false),
            ("Secret", owner("ClusterIssuer"), true),
            ("RoleBinding", json!({"name": "a", "annotations": {keys::CREATED_FOR: "team"}}), false),
            ("RoleBinding", json!({"name": "a", "annotations": {keys::CREATED_FOR: "other"}}), true),
        ] {
            let found = serde_json::from_value(metadata.clone()).unwrap();
            assert_eq!(counts(kind, &found, "team", &["ReplicaSet"].into()), expected, "{kind} {metadata}");
        }
    }
}
