//! Asks the API server whether a deletion is meant to have hosts wiped.

use futures::future::try_join_all;
use k8s_openapi::{
    api::core::v1::{Namespace, Secret},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd,
};
use kube::{Api, ResourceExt, api::ListParams};
use rackwright_api::{Metal3HostDeployment, Rack, keys};

use super::describe;
use crate::{context::Context, meta::Meta};

/// Whether objects are being deleted along with their namespace, one of these CRDs or their Rack.
/// It asks the API server, because a cache that is a moment behind would mean a wipe.
pub async fn doomed(
    context: &Context,
    namespace: &str,
    crds: &[&str],
    rack: Option<&str>,
) -> Result<bool, String> {
    async fn is_going<K>(context: &Context, name: &str) -> kube::Result<bool>
    where
        K: kube::Resource<DynamicType = ()> + Clone + std::fmt::Debug + serde::de::DeserializeOwned,
    {
        let found = Api::<K>::all(context.client.clone()).get_metadata_opt(name).await?;
        Ok(found.is_none_or(|found| found.is_deleted()))
    }
    let found = tokio::try_join!(
        is_going::<Namespace>(context, namespace),
        try_join_all(crds.iter().map(|name| is_going::<Crd>(context, name))),
        try_join_all(rack.map(|name| is_going::<Rack>(context, name))),
    );
    let (namespace, crds, rack) = found.map_err(|error| describe(&error))?;
    Ok(namespace || crds.contains(&true) || rack.contains(&true))
}

/// Whether a deployment is deleted with `--cascade=orphan`.
///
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
