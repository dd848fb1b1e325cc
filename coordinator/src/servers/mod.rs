//! Servers: an OOB for each, its credentials, its power and what may be done to it.

mod controls;
mod credentials;
mod declared;
mod oob;
mod password;
mod power;
mod record;
mod rotation;
mod status;

use std::collections::BTreeMap;

pub use controls::{led, reset};
pub use credentials::Vault;
pub use declared::{declarations, declared_credentials, locate};
use kube::ResourceExt;
pub use power::{OVERRULED, power, wants_on};
use rackwright_api::{Oob, keys};
use rackwright_protocol::{
    Mac, ServerId,
    bmc::Fingerprint,
    local::Machine,
    report::{BmcReport, Problem, ServerReport},
};
pub use record::Record;
pub use rotation::hold_up;
pub use status::{statuses, strays};

use crate::{meta::Meta, scene::Scene, world::Tag, write::Write};

/// An OOB, with what the agent says of it.
pub struct Server<'a> {
    pub oob: &'a Oob,
    pub name: String,
    pub record: Record,
    pub bmc: Option<&'a BmcReport>,
    /// Only while they are of the recorded machine.
    pub facts: Option<&'a ServerReport>,
    /// An older OOB that nothing tells this one from.
    pub original: Option<String>,
}

pub fn changes(scene: &Scene) -> Vec<Write> {
    if !scene.world.oobs.is_ready() || scene.world.closed(scene.namespace).is_some() {
        return Vec::new();
    }
    let mut room = rotation::room(scene);
    let secrets = scene.bmcs.values().filter_map(|bmc| credentials::change(scene, bmc, &mut room));
    secrets
        .chain(oob::creations(scene))
        .chain(
            scene
                .servers
                .values()
                .filter_map(|server| oob::update(scene, server).or_else(|| controls::update(scene, server))),
        )
        .collect()
}

pub fn join<'a>(scene: &Scene<'a>) -> BTreeMap<ServerId, Server<'a>> {
    let seniority = |oob: &Oob| {
        (
            oob.creation_timestamp(),
            Record::of(oob).is_none_or(|record| !oob::is_named_by_uuid(oob, &record)),
            oob.name_any(),
        )
    };
    let mut servers = BTreeMap::<ServerId, Server>::new();
    for oob in scene.world.oobs.tagged(&Tag::Rack(scene.name.clone())) {
        // A copy of an OOB's manifest carries its annotation along.
        let Some(record) = Record::of(oob).filter(|record| {
            servers.get(&record.id).is_none_or(|first| seniority(oob) < seniority(first.oob))
        }) else {
            continue;
        };
        let bmc = scene.bmcs.get(&record.id.bmc).copied();
        let facts = bmc
            .and_then(|bmc| bmc.server(record.id.slot))
            .filter(|facts| !record.contradicts(&facts.identity));
        let twins = record.uuid.into_iter().flat_map(|uuid| scene.world.oobs.tagged(&Tag::Uuid(uuid)));
        let mut twins = twins.filter(|twin| !std::ptr::eq(*twin, oob) && !oob.is_true(keys::DISTINCT));
        // Hosts of one BMC are told apart by it, whatever they share.
        let is_original = |twin: &&Oob| {
            seniority(twin) < seniority(oob)
                && Record::of(twin)
                    .is_some_and(|twin| twin.id.bmc != record.id.bmc && twin.is_twin_of(&record))
        };
        let original = twins
            .find(is_original)
            .map(|twin| format!("{}/{}", twin.namespace().unwrap_or_default(), twin.name_any()));
        servers.insert(record.id, Server { oob, name: oob.name_any(), record, bmc, facts, original });
    }
    servers
}

impl Server<'_> {
    pub fn in_maintenance(&self) -> bool {
        keys::MAINTENANCE.iter().any(|annotation| self.oob.is_true(annotation))
    }

    pub fn trusted_certificate(&self) -> Option<Fingerprint> {
        self.oob.annotations().get(keys::TRUST_CERTIFICATE)?.parse().ok()
    }

    /// Whether its BMC now shows another machine in its place.
    pub fn is_replaced(&self) -> bool {
        self.facts.is_none() && self.bmc.is_some_and(|bmc| bmc.server(self.record.id.slot).is_some())
    }

    /// Why nothing can be done with this server now.
    pub fn obstacle(&self) -> Option<Problem> {
        let name = &self.name;
        if self.in_maintenance() {
            return Some(Problem::new(
                "Maintenance",
                format!("an annotation on OOB {name} suspends every action; remove it to go on"),
            ));
        }
        if let Some(original) = &self.original {
            let remedy = format!(
                "if the server has moved delete that OOB; if they are two, annotate OOB {name} with {}=true",
                keys::DISTINCT
            );
            return Some(Problem::new(
                "Duplicate",
                format!("the server has the identity of OOB {original}; {remedy}"),
            ));
        }
        let Some(bmc) = self.bmc else {
            return Some(Problem::new("SettingUp", "the agent has not reported on this BMC yet"));
        };
        if let Some(presented) = bmc.presented {
            let remedy = format!(
                "if that is expected, annotate OOB {name} with {}={presented}",
                keys::TRUST_CERTIFICATE
            );
            return Some(Problem::new(
                "CertificateChanged",
                format!("the BMC's certificate is not the pinned one, so it gets no password; {remedy}"),
            ));
        }
        if self.is_replaced() {
            let remedy = format!("if its board was replaced, delete OOB {name} and it is discovered anew");
            return Some(Problem::new(
                "IdentityChanged",
                format!("the BMC shows another machine than was recorded; {remedy}"),
            ));
        }
        bmc.problem.clone().or_else(|| {
            let inspected = bmc.login.is_some() && self.facts.is_some_and(|facts| facts.hardware.is_some());
            (!inspected)
                .then(|| Problem::new("SettingUp", "the agent is logging in and reading the inventory"))
        })
    }

    /// Why nothing may be done that can write this server's disks.
    pub fn disapproval(&self) -> Option<Problem> {
        let command =
            format!(r#"kubectl patch oob {} --type merge -p '{{"spec":{{"approved":true}}}}'"#, self.name);
        let message = format!("the server is not approved for use; approve it with `{command}`");
        (self.oob.spec.approved != Some(true)).then(|| Problem::new("NotApproved", message))
    }

    /// Why this server must not be installed, cleaned or powered off. `boot_mac` is a declared one.
    pub fn protection(&self, scene: &Scene, boot_mac: Option<Mac>) -> Option<Problem> {
        if self.oob.annotations().get(keys::OVERRIDE_PROTECTION) == Some(&self.name) {
            return None;
        }
        let macs: Vec<Mac> =
            self.facts.iter().flat_map(|facts| facts.macs()).chain(self.record.nic).chain(boot_mac).collect();
        let is_this = |machine: &Machine| machine.is(self.record.uuid, &macs);
        let why = if self.oob.is_true(keys::PROTECTED) {
            "is marked protected"
        } else if is_this(&scene.world.machine) {
            "runs the coordinator"
        } else if scene.agent.is_some_and(|agent| is_this(&agent.hello.machine))
            || scene.world.agent_machines.iter().any(is_this)
        {
            "runs an agent"
        } else {
            return None;
        };
        let (name, annotation) = (&self.name, keys::OVERRIDE_PROTECTION);
        Some(Problem::new(
            "Protected",
            format!("the server {why}; to go on all the same, annotate OOB {name} with {annotation}={name}"),
        ))
    }
}
