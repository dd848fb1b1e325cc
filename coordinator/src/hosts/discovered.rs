//! The BareMetalHost that discovery gives a server which nobody has declared.

use std::collections::BTreeSet;

use kube::ResourceExt;
use rackwright_api::{
    BareMetalHost,
    host::{BareMetalHostSpec, BmcDetails},
    keys,
};
use rackwright_protocol::ServerId;
use serde_json::json;

use super::{DUPLICATE, Host, hardware};
use crate::{
    scene::Scene,
    servers::Server,
    write::{Verb, Write},
};

/// The server of a host that discovery made. A copy or an edit of its manifest that names another BMC
/// carries the label along, and means that other BMC.
pub fn server_of(host: &BareMetalHost) -> Option<ServerId> {
    let unchanged =
        host.annotations().get(keys::DISCOVERED_AS) == Some(&mark(&host.name_any(), &host.spec.bmc));
    host.labels().get(keys::DISCOVERED).filter(|_| unchanged)?.parse().ok()
}

fn mark(name: &str, bmc: &BmcDetails) -> String {
    format!("{name} {}", bmc.address)
}

pub fn creations(scene: &Scene) -> Vec<Write> {
    let spoken_for: BTreeSet<_> = scene.hosts.iter().filter_map(|host| host.server.as_ref().ok()).collect();
    let create = |server: &Server| {
        let id = server.record.id;
        let is_free = |name: &String| scene.world.hosts.get(scene.namespace, name).is_none();
        let name = [server.name.clone(), format!("{}-{id}", scene.name)].into_iter().find(is_free)?;
        let mut host = BareMetalHost::new(
            &name,
            BareMetalHostSpec { bmc: details(scene, server)?, ..BareMetalHostSpec::default() },
        );
        host.metadata.namespace = Some(scene.namespace.to_owned());
        host.metadata.labels =
            Some([(keys::RACK.into(), scene.name.clone()), (keys::DISCOVERED.into(), id.to_string())].into());
        host.labels_mut().extend(hardware::labels(server.facts?, None));
        host.metadata.annotations = Some([(keys::DISCOVERED_AS.into(), mark(&name, &host.spec.bmc))].into());
        Some(Write::new(Verb::Create, host))
    };
    let wanting = scene.servers.values().filter(|server| !spoken_for.contains(&server.record.id));
    wanting
        .filter(|server| scene.halt.is_none() && server.unready(scene).is_none())
        .filter_map(create)
        .collect()
}

/// It makes way for a declared host, and otherwise follows its BMC.
pub fn upkeep(scene: &Scene, host: &Host) -> Option<Write> {
    let verb = match &host.server {
        _ if !host.discovered || host.is_deleted() => None,
        Err(problem) => {
            (problem.reason == DUPLICATE && !host.is_live() && !host.is_claimed()).then_some(Verb::Delete)
        }
        Ok(id) => {
            let (own, bmc) = (&host.object.spec.bmc, details(scene, scene.servers.get(id)?)?);
            let differs = (&own.address, &own.credentials_name) != (&bmc.address, &bmc.credentials_name);
            let annotations = json!({keys::DISCOVERED_AS: mark(&host.name, &bmc)});
            differs
                .then(|| Verb::Patch(json!({"metadata": {"annotations": annotations}, "spec": {"bmc": bmc}})))
        }
    };
    verb.map(|verb| Write::new(verb, host.object.clone()))
}

fn details(scene: &Scene, server: &Server) -> Option<BmcDetails> {
    let address = format!("{}{}", server.record.endpoint, server.record.path.as_ref()?);
    Some(BmcDetails {
        address,
        credentials_name: server.credentials_name(scene)?,
        disable_certificate_verification: None,
    })
}
