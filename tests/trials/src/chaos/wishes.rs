//! What the operator wants of each role: the specs that say so, when it is so, and what comes next.

use rackwright_e2e::reason;
use rackwright_sim::{Power, Truth, firmware::Component};
use rand::{Rng, RngExt};
use serde_json::{Value, json};

use super::{
    ledger::{Deed, Ground, Ledger},
    manifests::{self, DEPLOYMENTS},
    mirror::{self, IMAGES},
    servers::{RACKS, Role},
    view::{View, is_deleted, named},
};
use crate::kubernetes::{self, CLUSTER, DEPLOYMENT, HOST, Kind, MACHINE, OOB, ROLLOUT};

/// Of each deployment. Together they can fill the pool.
const MAX_REPLICAS: usize = 3;
const CLUSTER_NAME: &str = "harvester";

pub enum Edit {
    Apply(Kind, String, Value),
    Patch(Kind, String, Value),
    Delete(Kind, String),
}

#[derive(Debug, Default)]
pub struct Wishes {
    /// Of each deployment: its replicas, and which image.
    pub deployments: [(usize, usize); DEPLOYMENTS.len()],
    /// 0 is the factory's.
    pub bios: u32,
    pub cluster: bool,
}

/// Whether `object` has all that `part` has.
fn includes(object: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, value)| includes(&object[key], value)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| includes(&object[index], item)),
        _ => object == part,
    }
}

/// Makes these the only objects of their kind.
fn exactly(kind: Kind, objects: &[Value], wanted: Vec<(String, Value)>) -> Vec<Edit> {
    let living = objects.iter().filter(|object| !is_deleted(object));
    let spare = living.map(kubernetes::name).filter(|name| wanted.iter().all(|(kept, _)| kept != name));
    let mut edits: Vec<Edit> = spare.map(|name| Edit::Delete(kind, name.into())).collect();
    for (name, spec) in wanted {
        if !named(objects, &name).is_some_and(|object| includes(&object["spec"], &spec)) {
            edits.push(Edit::Apply(kind, name, json!({"spec": spec})));
        }
    }
    edits
}

impl Wishes {
    pub fn edits(&self, view: &View, ground: &Ground) -> Vec<Edit> {
        let deployments = DEPLOYMENTS.iter().zip(self.deployments).map(|(name, (replicas, image))| {
            ((*name).to_owned(), manifests::deployment(name, replicas, IMAGES[image]))
        });
        // It would be complete once it had done the Machines that there are.
        let is_labelled =
            |truth| view.machine(truth).is_some_and(|it| it["metadata"]["labels"]["role"] == "flash");
        let rollout = (self.bios > 0 && Role::Flash.among(&ground.truths).all(is_labelled))
            .then(|| (format!("bios-{}", self.bios), manifests::rollout(&mirror::bios(self.bios))));
        let cluster = self.cluster.then(|| (CLUSTER_NAME.to_owned(), manifests::cluster()));
        (ground.truths.iter().flat_map(|truth| server_edits(view, truth)))
            .chain(exactly(DEPLOYMENT, &view.deployments, deployments.collect()))
            .chain(exactly(ROLLOUT, &view.rollouts, rollout.into_iter().collect()))
            .chain(exactly(CLUSTER, &view.clusters, cluster.into_iter().collect()))
            .collect()
    }

    pub fn replicas(&self) -> usize {
        self.deployments.iter().map(|(replicas, _)| replicas).sum()
    }

    /// Whether the servers are as wished, and Rackwright says that it has nothing left to do.
    pub fn is_met(&self, role: Role, view: &View, ground: &Ground) -> bool {
        let mut servers = role.among(&ground.truths);
        let runs = |truth: &Truth, image: &str| truth.called_home && truth.image.as_deref() == Some(image);
        let says =
            |truth: &Truth, expected: &str| view.host(truth).is_some_and(|host| reason(host) == expected);
        match role {
            Role::Bystander => servers.all(|truth| says(truth, "NotApproved")),
            Role::Pet => servers.all(|truth| runs(truth, IMAGES[0]) && says(truth, "Provisioned")),
            Role::Pool => {
                let is_up = |(name, (replicas, image)): (&&str, (usize, usize))| {
                    let own = servers
                        .clone()
                        .filter(|it| it.hostname.as_ref().is_some_and(|it| it.starts_with(name)));
                    own.filter(|truth| runs(truth, IMAGES[image])).count() == replicas
                        && named(&view.deployments, name).is_some_and(|it| reason(it) == "Ready")
                };
                let free = servers.clone().filter(|it| it.power == Power::Off && it.image.is_none());
                DEPLOYMENTS.iter().zip(self.deployments).all(is_up)
                    && view.demands.len() == self.replicas()
                    && !view.demands.iter().any(is_deleted)
                    && free.filter(|truth| says(truth, "Available")).count() + self.replicas()
                        == servers.clone().count()
            }
            Role::Flash => {
                let version = mirror::bios(self.bios);
                servers.all(|it| it.firmware.running[&Component::Bios] == version)
                    && view.rollouts.iter().all(|rollout| rollout["status"]["phase"] == "Complete")
            }
            Role::Node if self.cluster => {
                servers.all(|truth| truth.power == Power::On)
                    && view.clusters.iter().any(|cluster| reason(cluster) == "AwaitingCluster")
            }
            Role::Node => servers.all(|truth| truth.power == Power::Off) && view.clusters.is_empty(),
        }
    }

    /// Wishes for something new, if this role has more to it, and authorises exactly what that takes.
    pub fn advance(&mut self, role: Role, ledger: &mut Ledger, rng: &mut impl Rng) {
        match role {
            Role::Bystander | Role::Pet => {}
            Role::Pool => {
                let (before, which) = (self.replicas(), rng.random_range(0..DEPLOYMENTS.len()));
                let (old, image) = self.deployments[which];
                let (added, removed) = if old > 0 && rng.random_bool(0.4) {
                    self.deployments[which].1 = 1 - image;
                    ledger.floor = before - 1;
                    (old, old)
                } else {
                    let new = (old + rng.random_range(1..=MAX_REPLICAS)) % (MAX_REPLICAS + 1);
                    self.deployments[which].0 = new;
                    ledger.floor = before.min(self.replicas());
                    (new.saturating_sub(old), old.saturating_sub(new))
                };
                let (added, removed) = (added as u64, removed as u64);
                ledger.grant(role, &[(Deed::Install, added), (Deed::Clean, removed), (Deed::Stop, removed)]);
            }
            Role::Flash if self.bios == mirror::BIOS_VERSIONS => {}
            Role::Flash => {
                self.bios += 1;
                ledger.grant(role, &[(Deed::Flash, 2 * RACKS as u64)]);
            }
            Role::Node => {
                self.cluster = !self.cluster;
                ledger.grant(role, &[(Deed::Install, if self.cluster { RACKS as u64 } else { 0 })]);
            }
        }
    }
}

fn server_edits(view: &View, truth: &Truth) -> Vec<Edit> {
    let role = Role::at(truth.index);
    let labelled = |role: &str| json!({"metadata": {"labels": {"role": role}}});
    let own = match role {
        Role::Bystander => return Vec::new(),
        Role::Pet => Some((HOST, view.host(truth), json!({"spec": {"image": mirror::image(IMAGES[0])}}))),
        Role::Pool => Some((HOST, view.host(truth), labelled("pool"))),
        Role::Flash => Some((MACHINE, view.machine(truth), labelled("flash"))),
        Role::Node => None,
    };
    let wanted = own.into_iter().chain([(OOB, view.oob(truth), json!({"spec": {"approved": true}}))]);
    let edit = |(kind, object, patch): (Kind, Option<&Value>, Value)| {
        let name = kubernetes::name(object.filter(|object| !includes(object, &patch))?);
        Some(Edit::Patch(kind, name.into(), patch))
    };
    wanted.filter_map(edit).collect()
}
