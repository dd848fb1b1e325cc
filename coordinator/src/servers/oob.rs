//! Creates OOBs, and keeps their metadata and spec.

use std::collections::BTreeSet;

use kube::ResourceExt;
use rackwright_api::{
    Oob, keys,
    oob::{OobSpec, PowerSpec},
    rack::Enrollment,
};
use rackwright_protocol::{
    ServerId,
    bmc::Power,
    report::{BmcReport, ServerReport},
};
use serde_json::{Map, Value, json};

use super::{Record, Server, wants_on};
use crate::{
    jobs,
    meta::to_annotation,
    scene::Scene,
    write::{Verb, Write},
};

pub fn creations(scene: &Scene) -> Vec<Write> {
    let mut named = BTreeSet::new();
    let mut writes = Vec::new();
    // An OOB that was deleted stays so once its server is gone.
    for bmc in
        scene.bmcs.values().filter(|bmc| bmc.reachable && scene.agent.is_some_and(|agent| agent.connected))
    {
        // A discovered BMC that will not let the agent in needs an object to say so on.
        let locked_out = bmc.servers.is_empty() && bmc.problem.is_some() && bmc.targets.is_empty();
        for slot in bmc.servers.iter().map(|server| server.slot).chain(locked_out.then_some(0)) {
            let id = ServerId { bmc: bmc.id, slot };
            if !scene.servers.contains_key(&id) {
                writes.extend(creation(scene, bmc, Record::seen(id, bmc, None), &mut named));
            }
        }
    }
    writes
}

fn creation(scene: &Scene, bmc: &BmcReport, record: Record, named: &mut BTreeSet<String>) -> Option<Write> {
    let existing = |name: &String| scene.world.oobs.get(scene.namespace, name);
    let is_free = |name: &String| existing(name).is_none_or(|oob| Record::of(oob).is_none());
    let by_mac = record.mac.filter(|_| record.id.slot == 0).map(|mac| format!("mac-{}", mac.to_hex()));
    let names =
        [record.uuid.map(|uuid| uuid.to_string()), by_mac, Some(format!("{}-{}", scene.name, record.id))];
    let name = names.into_iter().flatten().find(|name| is_free(name) && named.insert(name.clone()))?;

    let (labels, annotations) =
        ([(keys::RACK.into(), scene.name.clone())], [(keys::SERVER.into(), to_annotation(&record))]);
    // A deleted OOB took its protections with it, so its successor waits for an operator.
    let had_one = scene
        .host_of(record.id)
        .and_then(|host| host.object.status.as_ref())
        .is_some_and(|status| status.oob.is_some());
    let approved = if had_one {
        Some(false)
    } else {
        approves(scene, record.id, bmc.server(record.id.slot)).then_some(true)
    };
    let mut oob = Oob::new(&name, OobSpec { approved, ..OobSpec::default() });
    oob.metadata.namespace = Some(scene.namespace.to_owned());
    (oob.metadata.labels, oob.metadata.annotations) = (Some(labels.into()), Some(annotations.into()));
    Some(match existing(&name) {
        // Written ahead of its server, or handed over by another product.
        Some(waiting) => {
            let metadata = json!({"labels": oob.metadata.labels, "annotations": oob.metadata.annotations});
            Write::new(Verb::Patch(json!({"metadata": metadata})), waiting.clone())
        }
        None => Write::new(Verb::Create, oob),
    })
}

pub fn is_named_by_uuid(oob: &Oob, record: &Record) -> bool {
    record.uuid.is_some_and(|uuid| oob.name_any() == uuid.to_string())
}

fn approves(scene: &Scene, id: ServerId, facts: Option<&ServerReport>) -> bool {
    let declared = scene.host_of(id).is_some_and(|host| !host.discovered) || jobs::declares(scene, id);
    // A server that is on, or that was installed, is somebody's.
    let idle = facts
        .is_some_and(|facts| facts.found_off && facts.power == Some(Power::Off) && facts.installed.is_none());
    scene.halt.is_none()
        && facts.is_some()
        && (declared || (idle && scene.rack.spec.enrollment == Enrollment::Automatic))
}

pub fn update(scene: &Scene, server: &Server) -> Option<Write> {
    let (mut patch, mut spec) = (Map::new(), Map::new());
    let known = &server.record;
    let mut record = server.bmc.map_or_else(|| known.clone(), |bmc| Record::seen(known.id, bmc, Some(known)));
    let wish = wants_on(scene, server);
    // While the agent is finding its feet, a declared host's wish may only seem to be gone.
    if wish.is_some() || server.obstacle().is_none() {
        record.overruled = wish.filter(|_| known.overruled == wish || jobs::sets_power(scene, server));
    }
    if record != *known {
        patch.insert("metadata".into(), json!({"annotations": {keys::SERVER: to_annotation(&record)}}));
    }
    if server.oob.spec.approved.is_none() && approves(scene, server.record.id, server.facts) {
        spec.insert("approved".into(), true.into());
    }
    let is_off = scene.halt.is_none()
        && server.obstacle().is_none()
        && server.facts.and_then(|facts| facts.power) == Some(Power::Off);
    match server.oob.spec.power {
        Some(PowerSpec::None) => drop(spec.insert("power".into(), Value::Null)),
        Some(PowerSpec::OffImmediate) if is_off => drop(spec.insert("power".into(), json!(PowerSpec::Off))),
        _ => {}
    }
    if !spec.is_empty() {
        patch.insert("spec".into(), spec.into());
    }
    (!patch.is_empty()).then(|| Write::new(Verb::Patch(patch.into()), server.oob.clone()))
}
