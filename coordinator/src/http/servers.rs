//! The list of servers.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Query, State},
};
use kube::ResourceExt;
use rackwright_api::{
    BareMetalHost, Oob,
    http::{Server, ServerList},
    keys,
};

use super::{
    Refusal,
    access::{Caller, authorise, may},
};
use crate::{conditions::READY, context::Context, world::World};

#[derive(serde::Deserialize)]
pub struct Scope {
    namespace: Option<String>,
}

pub async fn get(
    State(context): State<Arc<Context>>,
    Query(scope): Query<Scope>,
    caller: Caller,
) -> Result<Json<ServerList>, Refusal> {
    let namespace = scope.namespace.filter(|namespace| !namespace.is_empty());
    let scope = namespace.as_deref();
    authorise(
        &context,
        &caller,
        [may::<Oob>("list", scope, None), may::<BareMetalHost>("list", scope, None)],
    )
    .await?;
    let world = context.world();
    if !world.is_synced() {
        return Err(Refusal::starting());
    }
    Ok(Json(list(&world, &namespace)))
}

fn list(world: &World, namespace: &Option<String>) -> ServerList {
    let bound = world.hosts.all().filter_map(|host| {
        Some(((host.metadata.namespace.as_ref(), host.status.as_ref()?.oob.as_ref()?), host))
    });
    let hosts: std::collections::BTreeMap<_, _> = bound.collect();
    let oobs = world.oobs.all().filter(|oob| namespace.is_none() || oob.metadata.namespace == *namespace);
    let items = oobs.map(|oob| {
        let (name, status) = (oob.name_any(), oob.status.clone().unwrap_or_default());
        let host = hosts.get(&(oob.metadata.namespace.as_ref(), &name));
        let host_status = host.and_then(|host| host.status.as_ref());
        Server {
            namespace: oob.namespace().unwrap_or_default(),
            rack: oob.labels().get(keys::RACK).cloned(),
            ready: rackwright_api::condition(&status.conditions, READY).map(|ready| ready.reason.clone()),
            manufacturer: status.manufacturer,
            model: status.model,
            serial: status.serial_number,
            bmc_address: status.ip,
            power: status.power,
            approved: oob.spec.approved == Some(true),
            host: host.map(|host| host.name_any()),
            state: host_status.map(|status| status.provisioning.state.clone()),
            address: host_status.and_then(|status| status.address.clone()),
            name: name.clone(),
        }
    });
    ServerList { items: items.collect() }
}
