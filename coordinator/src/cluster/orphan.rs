//! Tells `kubectl delete --cascade=orphan` from a deletion that is meant for a deployment's hosts too.

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt, api::ListParams};
use rackwright_api::{Metal3HostDeployment, keys};

use super::describe;
use crate::context::Context;

/// The garbage collector takes the owner away from the Secrets of the revisions, and only then removes its
/// finalizer. So they are read in the other order, and from the API server, as a cache may be behind.
pub async fn is_orphaning(context: &Context, namespace: &str, name: &str) -> Result<bool, String> {
    let deployments = Api::<Metal3HostDeployment>::namespaced(context.client.clone(), namespace);
    let found = deployments.get_metadata_opt(name).await.map_err(|error| describe(&error))?;
    if found.is_none_or(|found| found.finalizers().iter().any(|finalizer| finalizer == "orphan")) {
        return Ok(true);
    }
    // No label holds a longer name, and such a deployment has made nothing.
    if name.len() > 63 {
        return Ok(true);
    }
    // Its revisions cannot be read, and doubt spares the hosts.
    if context.world().closed(namespace).is_some() {
        return Ok(true);
    }
    let own = ListParams::default().labels(&format!("{}={name}", keys::DEPLOYMENT));
    let revisions = Api::<Secret>::namespaced(context.client.clone(), namespace).list_metadata(&own).await;
    Ok(revisions.map_err(|error| describe(&error))?.iter().any(|secret| secret.owner_references().is_empty()))
}
