//! Gives each ready OOB a Machine, and each model a MachineType. Neither's spec is changed afterwards.

use std::collections::BTreeMap;

use kube::{Resource, ResourceExt};
use rackwright_api::{
    Machine, MachineType, keys,
    machine::{MachineSpec, MachineTypeSpec, Reference},
};
use serde_json::json;

use super::{model::Model, type_of};
use crate::{
    meta::Meta,
    scene::Scene,
    servers::Server,
    write::{Verb, Write},
};

const SCAN_PERIOD: &str = "24h";

pub fn onboard(scene: &Scene) -> Vec<Write> {
    let world = scene.world;
    if !world.machines.is_ready() || !world.types.is_ready() {
        return Vec::new();
    }
    let (mut writes, mut types) = (Vec::new(), BTreeMap::new());
    for server in scene.servers.values().filter(|server| !server.oob.is_deleted()) {
        let machine = world.machines.get(scene.namespace, &server.name);
        writes.extend(machine.and_then(|machine| relabel(scene, machine)));
        if machine.is_some_and(|machine| type_of(world, machine).is_some()) || server.unready(scene).is_some()
        {
            continue;
        }
        let Some(model) = server.facts.and_then(Model::reported) else { continue };
        let Some(name) = type_name(scene, &model) else { continue };
        if world.types.get(scene.namespace, &name).is_none() {
            types.insert(name.clone(), model);
        }
        writes.extend(machine.is_none().then(|| new_machine(scene, server, name)));
    }
    types.into_iter().map(|(name, model)| new_type(scene, &name, model)).chain(writes).collect()
}

/// That of the MachineType for this model, which somebody may have written ahead, or else a free one.
fn type_name(scene: &Scene, model: &Model) -> Option<String> {
    let types = &scene.world.types;
    let near = types.all().filter(|kind| kind.metadata.namespace.as_deref() == Some(scene.namespace));
    let existing = near.filter(|kind| model.is(&kind.spec)).min_by_key(|kind| kind.creation_timestamp());
    existing
        .map(ResourceExt::name_any)
        .or_else(|| model.names().find(|name| types.get(scene.namespace, name).is_none()))
}

fn new_type(scene: &Scene, name: &str, Model { manufacturer, kind }: Model) -> Write {
    let spec = MachineTypeSpec { manufacturer, kind, scan_period: SCAN_PERIOD.into(), ..Default::default() };
    let mut kind = MachineType::new(name, spec);
    kind.metadata.namespace = Some(scene.namespace.into());
    Write::new(Verb::Create, kind)
}

fn new_machine(scene: &Scene, server: &Server, kind: String) -> Write {
    let spec = MachineSpec {
        machine_type_ref: Reference { name: kind },
        oob_machine_ref: Reference { name: server.name.clone() },
        scan_period: SCAN_PERIOD.into(),
        ..Default::default()
    };
    let mut machine = Machine::new(&server.name, spec);
    machine.metadata.namespace = Some(scene.namespace.into());
    machine.metadata.labels = Some(labels(scene, &machine));
    machine.metadata.owner_references = server.oob.owner_ref(&()).map(|owner| vec![owner]);
    Write::new(Verb::Create, machine)
}

fn labels(scene: &Scene, machine: &Machine) -> BTreeMap<String, String> {
    let kind = Some(&machine.spec.machine_type_ref.name).filter(|name| is_label(name));
    let labels = [(keys::RACK, Some(&scene.name)), (keys::MACHINE_TYPE, kind)];
    labels.into_iter().filter_map(|(key, value)| Some((key.into(), value?.clone()))).collect()
}

fn is_label(value: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    let inner = value.chars().all(|c| plain(c) || "-_.".contains(c));
    value.len() <= 63 && inner && value.starts_with(plain) && value.ends_with(plain)
}

fn relabel(scene: &Scene, machine: &Machine) -> Option<Write> {
    let labels = labels(scene, machine);
    let differs = labels.iter().any(|(key, value)| machine.labels().get(key) != Some(value));
    differs.then(|| Write::new(Verb::Patch(json!({"metadata": {"labels": labels}})), machine.clone()))
}
