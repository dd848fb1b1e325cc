//! A Machine joined with its server, and all that must hold before that is flashed.

use kube::ResourceExt;
use rackwright_api::{
    Machine, MachineType, keys,
    machine::{InstallPolicy, InstalledPackage, MachineStatus, Package},
};
use rackwright_protocol::{
    UnixTime,
    bmc::Power,
    firmware::{Facts, Inventory, MAX_COMPONENTS, MAX_IDS},
    hardware::MAX_TEXT,
    report::{OperationState, Problem},
    text,
};

use super::{
    desired::Desired,
    hosts_of_bmc, is_excluded,
    model::Model,
    record::{Install, Origin},
    rollout::{self, Leave},
    type_of,
    window::Opening,
};
use crate::{
    jobs,
    scene::Scene,
    servers::Server,
    world::{Tag, World},
};

pub const EXCLUDED: &str = "Excluded";
pub const NOT_UPDATABLE: &str = "NotUpdatable";
pub const NOT_SCANNED: &str = "NotScanned";
const NO_OOB: &str = "NoOOB";
const UNKNOWN_MODEL: &str = "UnknownModel";
const WRONG_MODEL: &str = "WrongModel";
/// The reasons that no waiting cures.
pub const LASTING: [&str; 4] = [EXCLUDED, NOT_UPDATABLE, UNKNOWN_MODEL, WRONG_MODEL];

pub struct Site<'a> {
    pub world: &'a World,
    pub now: UnixTime,
    pub machine: &'a Machine,
    pub place: Option<(&'a Scene<'a>, &'a Server<'a>)>,
}

/// A Machine's type, and what the two want.
pub fn wishes<'a>(world: &'a World, machine: &'a Machine) -> Result<(&'a MachineType, Desired<'a>), Problem> {
    if is_excluded(machine) {
        return Err(Problem::new(
            EXCLUDED,
            format!("it has the label {}; remove that to go on", keys::EXCLUDE),
        ));
    }
    let kind = type_of(world, machine).ok_or_else(|| {
        let name = &machine.spec.machine_type_ref.name;
        Problem::new("NoMachineType", format!("there is no MachineType {name}; correct spec.machineTypeRef"))
    })?;
    Ok((kind, Desired::of(machine, kind)?))
}

/// Until when a host may be rebooted, or why not now. `granted` is what a request or a rollout allows.
pub fn reboot_until(
    claimed: bool,
    granted: Option<UnixTime>,
    desired: &Desired,
    now: UnixTime,
) -> Result<UnixTime, Problem> {
    if let Some(until) = if claimed { granted.filter(|until| *until > now) } else { Some(UnixTime::MAX) } {
        return Ok(until);
    }
    let consent = "consent with `lcmctl install --allow-reboot`, or a rollout's spec.allowReboot";
    match Opening::of(desired.windows, now)? {
        Opening::OpenUntil(end) => Ok(end),
        Opening::OpensAt(start) => Err(Problem::new(
            "AwaitingWindow",
            format!(
                "the host is in use, and its maintenance window opens at {}; or {consent}",
                text::time(start)
            ),
        )),
        Opening::Never => Err(Problem::new(
            "AwaitingConsent",
            format!("the host is in use and needs a reboot; give it maintenanceWindows, or {consent}"),
        )),
    }
}

impl<'a> Site<'a> {
    pub fn all(scene: &'a Scene<'a>) -> impl Iterator<Item = Self> {
        let servers: std::collections::BTreeMap<_, _> =
            scene.servers.values().map(|server| (&server.name, server)).collect();
        scene.world.machines.tagged(&Tag::Rack(scene.name.clone())).map(move |machine| {
            match machine.metadata.name.as_ref().and_then(|name| servers.get(name)) {
                Some(server) => Self::at(scene, server, machine),
                None => Self::nowhere(scene.world, machine, scene.now),
            }
        })
    }

    pub fn at(scene: &'a Scene<'a>, server: &'a Server<'a>, machine: &'a Machine) -> Self {
        let place = (machine.spec.oob_machine_ref.name == server.name).then_some((scene, server));
        Self { world: scene.world, now: scene.now, machine, place }
    }

    pub fn nowhere(world: &'a World, machine: &'a Machine, now: UnixTime) -> Self {
        Self { world, now, machine, place: None }
    }

    pub fn facts(&self) -> Option<&'a Facts> {
        Some(&self.place?.1.facts?.firmware)
    }

    /// Whether the agent's word is current.
    pub fn is_heard(&self) -> bool {
        self.place.is_some_and(|(scene, _)| scene.agent.is_some_and(|agent| agent.connected))
    }

    /// The old status, with the firmware that the agent last saw.
    pub fn seen(&self) -> MachineStatus {
        let old = self.machine.status.clone().unwrap_or_default();
        let Some(inventory) = self.facts().and_then(|facts| facts.inventory.as_ref()) else { return old };
        let system_id = inventory.system_id.map(Into::into);
        MachineStatus { installed_packages: installed(inventory), system_id, ..old }
    }

    /// A server that was found running, and still is, has a user whom nobody has named.
    pub fn is_claimed(&self) -> bool {
        let Some((scene, server)) = self.place else { return true };
        let unexplained = server.facts.is_none_or(|facts| {
            facts.installed.is_some() || (!facts.found_off && facts.power != Some(Power::Off))
        });
        unexplained || scene.host_of(server.record.id).is_none_or(|host| host.is_in_use())
    }

    /// What must hold for as long as the server is touched.
    pub fn permission(&self) -> Result<(&'a MachineType, Desired<'a>), Problem> {
        let (kind, desired) = wishes(self.world, self.machine)?;
        let (scene, server) = self.place.ok_or_else(|| {
            let remedy = "a Machine has the name of its OOB, also in spec.oobMachineRef";
            Problem::new(NO_OOB, format!("no Rack has an OOB {}; {remedy}", self.machine.name_any()))
        })?;
        if let Some(model) = server.facts.and_then(Model::reported) {
            if !model.is(&kind.spec) {
                let remedy = "correct spec.machineTypeRef, or delete the Machine and it is made anew";
                let is = format!("the server is a {} {}", model.manufacturer, model.kind);
                return Err(Problem::new(WRONG_MODEL, format!("{is}, not a {}; {remedy}", kind.name_any())));
            }
            if !model.is_known() {
                let message = "the BMC does not say which model it is, so no package is known to fit";
                return Err(Problem::new(UNKNOWN_MODEL, message));
            }
        }
        let boot_mac = scene.host_of(server.record.id).and_then(|host| host.boot_mac());
        server.disapproval().or_else(|| server.protection(scene, boot_mac)).map_or(Ok((kind, desired)), Err)
    }

    /// Why no flash could start now, whatever the package.
    pub fn obstacle(&self) -> Option<Problem> {
        let inventory = self.facts().and_then(|facts| facts.inventory.as_ref());
        let unable =
            inventory.filter(|inventory| !inventory.updatable && !is_excluded(self.machine)).map(|_| {
                Problem::new(
                    NOT_UPDATABLE,
                    "the BMC offers no way to install firmware, as over IPMI; use its vendor's tools",
                )
            });
        unable.or_else(|| self.permission().err()).or_else(|| {
            let (scene, server) = self.place?;
            let operates = |other: &Server| {
                let mut operations = other.facts.iter().flat_map(|facts| &facts.operations);
                let record = scene.host_of(other.record.id).and_then(|host| host.record.as_ref());
                operations.any(|operation| matches!(operation.state, OperationState::Running { .. }))
                    || record.is_some_and(|record| record.is_running())
            };
            let has_job =
                |other: &Server| jobs::is_busy(scene, other.record.id) || other.record.reset.is_some();
            scene.halt.clone().or_else(|| server.unready(scene)).or_else(|| {
                let (reason, message) = if inventory.is_none() {
                    (NOT_SCANNED, "its firmware has not been read yet; see status.message")
                } else if hosts_of_bmc(scene, server.record.id).any(operates) {
                    ("OperationRunning", "the server is being installed or cleaned")
                } else if hosts_of_bmc(scene, server.record.id).any(has_job) {
                    ("JobRunning", "a BMCJob, BMCTask or reset is running on the server")
                } else {
                    return None;
                };
                Some(Problem::new(reason, message))
            })
        })
    }

    /// Whether what asked for the install still stands behind it.
    pub fn leave(&self, install: &Install) -> Leave {
        let withdrawn = |why: &str| Leave::Withdrawn(Problem::new("Withdrawn", why));
        let desired = wishes(self.world, self.machine).ok();
        match &install.origin {
            Origin::Rollout { name, uid, .. } => {
                rollout::leave(self.world, self.machine, name, uid, self.now)
            }
            Origin::Automatic
                if desired.is_none_or(|(_, desired)| desired.policy != InstallPolicy::Automatic) =>
            {
                withdrawn("the installPolicy is no longer Automatic")
            }
            Origin::Automatic | Origin::Request => Leave::Given { until: None, reboot_until: None },
        }
    }

    /// Those of the install's targets that are still wanted.
    pub fn targets(&self, install: &Install, desired: &Desired) -> Vec<Package> {
        let named = matches!(install.origin, Origin::Rollout { .. });
        let stands = |target: &&Package| {
            !desired.contradicts(target) && (named || desired.version(&target.name).is_some())
        };
        install.targets.iter().filter(stands).cloned().collect()
    }

    pub fn reboot_until(&self, install: &Install, leave: &Leave) -> Result<UnixTime, Problem> {
        let (_, desired) = self.permission()?;
        // The image may be what the rollout was stopped for, so the host's own window is no leave to boot it.
        if let Leave::Held(why) | Leave::Withdrawn(why) = leave
            && self.is_claimed()
        {
            return install.consent_until.filter(|until| *until > self.now).ok_or_else(|| why.clone());
        }
        reboot_until(self.is_claimed(), install.consent_until.max(leave.reboot_until()), &desired, self.now)
    }
}

/// Reports are foreign text.
fn installed(inventory: &Inventory) -> Vec<InstalledPackage> {
    let clean = |text: &str| text::clean(text, MAX_TEXT);
    let packages = inventory.components.iter().take(MAX_COMPONENTS).map(|component| InstalledPackage {
        name: clean(&component.name),
        version: component.version.as_deref().map(clean).unwrap_or_default(),
        description: clean(&component.label),
        ids: component.ids.iter().take(MAX_IDS).map(|id| clean(id)).collect(),
    });
    packages.collect()
}
