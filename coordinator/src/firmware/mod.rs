//! Firmware: a Machine for each server, what it should run, and who is flashed when.
//!
//! An install is asked for by an annotation, a rollout or a policy, and kept on its Machine. The rack's
//! pass takes it from flash to flash, and alone authorises one. The fleet's pass starts installs for
//! rollouts and policies, and says whose turn it is.

mod automatic;
mod campaign;
mod desired;
mod fleet;
mod install;
mod model;
mod onboarding;
mod orders;
mod path;
mod record;
mod requests;
mod rollout;
mod scheduler;
mod site;
mod status;
mod survey;
mod window;

pub use fleet::{Fleet, decide};
pub use install::changes;
use kube::ResourceExt;
pub use onboarding::onboard;
pub use orders::orders;
use rackwright_api::{Machine, MachineType, keys};
use rackwright_protocol::{ServerId, UnixTime, report::Problem};
pub use requests::{
    failed_install, install_refusal, installs_queued, scans_queued, unanswered_scan, unfinished_install,
};
pub use status::statuses;

use self::record::Install;
use crate::{
    scene::Scene,
    servers::Server,
    world::{Tag, World},
    write::Write,
};

/// For the Machines that are in no Rack.
pub fn strays(world: &World, now: UnixTime) -> Vec<Write> {
    let write = |machine| {
        let site = site::Site::nowhere(world, machine, now);
        install::change(&site).into_iter().next().or_else(|| status::write(&site))
    };
    world.machines.tagged(&Tag::Stray).filter_map(write).collect()
}

/// While firmware is, or may be, on its way into a BMC, all else waits on each of its hosts.
pub fn obstacle(scene: &Scene, id: ServerId) -> Option<Problem> {
    let flashed = hosts_of_bmc(scene, id).find(|server| {
        let install = scene.world.machines.get(scene.namespace, &server.name).and_then(Install::of);
        install.is_some_and(|install| install.is_flashing())
            || server.facts.is_some_and(|facts| facts.firmware.is_flashing())
    });
    let name = &flashed?.name;
    Some(Problem::new("FlashRunning", format!("firmware is being installed; see Machine {name}")))
}

fn hosts_of_bmc<'s, 'a>(scene: &'s Scene<'a>, id: ServerId) -> impl Iterator<Item = &'s Server<'a>> {
    scene
        .servers
        .range(ServerId { slot: 0, ..id }..=ServerId { slot: u8::MAX, ..id })
        .map(|(_, server)| server)
}

fn type_of<'a>(world: &'a World, machine: &Machine) -> Option<&'a MachineType> {
    world.types.get(machine.metadata.namespace.as_deref()?, &machine.spec.machine_type_ref.name)
}

fn rack_of(machine: &Machine) -> &str {
    machine.labels().get(keys::RACK).map_or("", String::as_str)
}

fn is_excluded(machine: &Machine) -> bool {
    machine.labels().contains_key(keys::EXCLUDE)
}
