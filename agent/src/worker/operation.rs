//! Decides each step of an install or a deprovisioning.
//!
//! [`advance`] changes the record and names an effect. The worker stores the first before it causes
//! the second, and after a crash the same call picks up from what the hardware shows.

use rackwright_bmc::PowerAction;
use rackwright_protocol::{
    Secret, UnixTime,
    bmc::{BootMode, Power},
    image::Image,
    plan::{BootFrom, Operation, PowerWish, Work},
    report::{Outcome, Problem},
};

use super::power;
use crate::{
    boot::Reach,
    cache::Fetch,
    record::{Kind, Running, ServerRecord, Stage},
};

const PREPARE_SECONDS: u64 = 2 * 3600;
const QUEUE_SECONDS: u64 = 24 * 3600;
const POWER_SECONDS: u64 = 10 * 60;
/// Servers with much memory take a quarter of an hour to reach their network boot.
const BOOT_SECONDS: u64 = 30 * 60;
/// The installer reports at least once a minute.
pub const SILENCE_SECONDS: u64 = 10 * 60;
/// Firmware cycles the power during its self-test, and BMCs misread it now and then.
const OFF_WHILE_BOOTING_SECONDS: u64 = 60;
const OFF_WHILE_WRITING_SECONDS: u64 = 5;
/// For the OS of a host that is released with its data.
const RELEASE_GRACE_SECONDS: u32 = 300;
/// A host that was powered on for an inspection may have booted its own disk instead.
const STRAY_BOOT_GRACE_SECONDS: u32 = 120;

pub struct Situation {
    pub now: UnixTime,
    /// The agent has only just started, so a missed deadline may be its own fault.
    pub just_started: bool,
    pub linked: bool,
    pub store_id: u64,
    /// A flash holds the BMC.
    pub flashing: bool,
    /// As the BMC gave it a moment ago, for the machine that the Plan means.
    pub power: Option<Power>,
    /// Whether all is there that the host will ask for.
    pub readiness: Fetch,
    /// An install's, once its digest is known.
    pub image: Option<Image>,
    pub slot_free: bool,
    /// For an operation that starts now.
    pub token: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Power(PowerAction),
    /// Set a one-time boot of the installer and power on.
    Boot(BootFrom, BootMode),
    /// Send the request of the Plan's task.
    Task,
}

pub fn advance(server: &mut ServerRecord, order: Option<&Operation>, at: &Situation) -> Option<Effect> {
    if let Some(running) = &mut server.running {
        let authorised = order.is_some_and(|order| order.id == running.id && !order.work.is_withdrawal());
        let is_given_up = order.is_some_and(|order| order.id == running.id && order.work == Work::GiveUp);
        let is_aborted = order.is_some_and(|order| order.id == running.id && order.work == Work::Abort);
        let id = running.id;
        if is_aborted && is_inspecting(running) {
            wind_down(running, Outcome::Cancelled, at.now);
        } else if !authorised && !running.has_touched_disk() {
            // Once the disk is changing, finishing does less harm than stopping.
            server.finish(id, Outcome::Cancelled);
        } else if is_given_up && running.is_handover() {
            server.finish(id, failed("GivenUp", "the install was given up while it ran", true));
        }
    }
    if let Some(order) =
        order.filter(|order| server.running.is_none() && server.facts.operation(order.id).is_none())
    {
        start(server, order, at);
    }
    let running = server.running.as_mut()?;
    let id = running.id;
    if let Some(order) =
        order.filter(|order| order.id == id && matches!(running.stage, Stage::Preparing | Stage::Queued))
    {
        running.boot_from = order.boot_from;
        if let (Kind::Install(source), Some(image)) = (&mut running.kind, &at.image) {
            *source = image.clone().into();
        }
    }
    let lapsed = !at.linked && order.is_some_and(|order| at.now > order.expires);
    let step = match running.deadline {
        Some(deadline) if at.now > deadline && !at.just_started => Err(overdue(running)),
        _ => step(running, &mut server.facts.shutdown_deadline, lapsed, at),
    };
    match step {
        Ok(effect) => return effect,
        Err(outcome) if is_inspecting(running) && running.stage != Stage::Stopping => {
            wind_down(running, outcome, at.now)
        }
        Err(outcome) => server.finish(id, outcome),
    }
    None
}

/// Whether it is an inspection for which the host may have been powered on.
fn is_inspecting(running: &Running) -> bool {
    running.kind == Kind::Inspect && matches!(running.stage, Stage::Booting { .. } | Stage::Stopping)
}

/// An inspection found its host off, and leaves it so however it ends.
pub fn wind_down(running: &mut Running, outcome: Outcome, now: UnixTime) {
    if running.stage != Stage::Stopping {
        (running.stage, running.deadline, running.trouble) =
            (Stage::Stopping, Some(now + POWER_SECONDS), None);
        running.ending = Some(outcome).filter(|outcome| *outcome != Outcome::Succeeded);
    }
}

fn start(server: &mut ServerRecord, order: &Operation, at: &Situation) {
    let kind = match &order.work {
        _ if order.store != at.store_id => {
            let message =
                "the operation was given to an agent whose store is gone, so how far it got is unknown";
            return server.finish(order.id, failed("OutcomeUnknown", message, order.work != Work::Inspect));
        }
        Work::Abort | Work::GiveUp => return server.finish(order.id, Outcome::Cancelled),
        Work::Install { image, tenant, .. } => {
            server.facts.next_tenant.clone_from(tenant);
            Kind::Install(image.clone())
        }
        Work::Handover(handover) => Kind::handover(handover),
        Work::Clean { .. } => Kind::Clean,
        Work::Release => Kind::Release,
        Work::Inspect => Kind::Inspect,
    };
    (server.facts.shutdown_deadline, server.cycle) = (None, None);
    server.running = Some(Running {
        id: order.id,
        kind,
        boot_mode: order.boot_mode,
        token: at.token.clone(),
        stage: Stage::Preparing,
        deadline: Some(at.now + PREPARE_SECONDS),
        trouble: None,
        off_since: None,
        boot_from: order.boot_from,
        paused_until: (order.pause_seconds > 0).then(|| at.now + u64::from(order.pause_seconds)),
        ending: None,
        reach: Reach::Nothing,
    });
}

/// `Err` ends the operation, well or badly.
fn step(
    running: &mut Running,
    shutdown_deadline: &mut Option<UnixTime>,
    lapsed: bool,
    at: &Situation,
) -> Result<Option<Effect>, Outcome> {
    let expects_power = matches!(running.stage, Stage::Booting { seen_on: true, .. } | Stage::Writing { .. });
    running.off_since =
        (expects_power && at.power == Some(Power::Off)).then(|| running.off_since.unwrap_or(at.now));
    let off_for = running.off_since.map_or(0, |since| at.now.saturating_sub(since));
    running.paused_until.take_if(|until| at.now >= *until);
    let mut enter = |running: &mut Running, stage, seconds: u64| {
        (running.stage, running.deadline, running.trouble) = (stage, Some(at.now + seconds), None);
        step(running, shutdown_deadline, lapsed, at)
    };
    match (running.stage.clone(), at.power) {
        // Somebody has put the server to use since the inspection was authorised.
        (Stage::Preparing | Stage::Queued | Stage::PoweringOff, Some(Power::On))
            if running.kind == Kind::Inspect =>
        {
            Err(Outcome::Cancelled)
        }
        (Stage::Preparing, _) if running.paused_until.is_some() => Ok(None),
        (Stage::Preparing | Stage::Queued, _) if lapsed => {
            let message =
                "the authority to begin has expired; it is renewed when the agent reaches the coordinator";
            running.trouble = Some(Problem::new("Expired", message));
            Ok(None)
        }
        (Stage::Preparing | Stage::Queued, _) if at.flashing => {
            running.trouble =
                Some(Problem::new("Flashing", "waiting for a firmware update on its BMC to end"));
            running.deadline = running
                .deadline
                .map(|end| if end < at.now + POWER_SECONDS { at.now + PREPARE_SECONDS } else { end });
            Ok(None)
        }
        (Stage::Preparing, _) if running.kind == Kind::Release => {
            enter(running, Stage::Stopping, POWER_SECONDS)
        }
        (Stage::Preparing, _) => match &at.readiness {
            Fetch::Ready => enter(running, Stage::Queued, QUEUE_SECONDS),
            Fetch::Pending(trouble) => {
                running.trouble.clone_from(trouble);
                Ok(None)
            }
            Fetch::Failed(problem) => Err(Outcome::Failed { problem: problem.clone(), disk_touched: false }),
        },
        (Stage::Queued, _) if at.readiness != Fetch::Ready => {
            enter(running, Stage::Preparing, PREPARE_SECONDS)
        }
        (Stage::Queued, _) if at.slot_free => enter(
            running,
            Stage::PoweringOff,
            if running.is_handover() { BOOT_SECONDS } else { POWER_SECONDS },
        ),
        (Stage::Queued, _) => {
            running.trouble = None;
            Ok(None)
        }
        // The gate stays shut until the host is seen off, lest the job cut into an install that began too soon.
        (Stage::PoweringOff, Some(Power::On)) | (Stage::Booting { seen_on: false, .. }, Some(Power::Off))
            if running.is_handover() =>
        {
            Ok(None)
        }
        (Stage::PoweringOff, Some(Power::On)) => Ok(Some(Effect::Power(PowerAction::ForceOff))),
        (Stage::PoweringOff, Some(Power::Off)) => {
            enter(running, Stage::Booting { seen_on: false, installer: None }, BOOT_SECONDS)
        }
        (Stage::Booting { seen_on: false, installer: None }, Some(Power::Off)) => {
            Ok(Some(Effect::Boot(running.boot_from, running.boot_mode)))
        }
        (Stage::Booting { seen_on: false, installer }, Some(Power::On)) => {
            running.stage = Stage::Booting { seen_on: true, installer };
            Ok(None)
        }
        (Stage::Booting { .. }, _) if off_for >= OFF_WHILE_BOOTING_SECONDS => Err(failed(
            "PoweredOff",
            "the host was powered off before the installer began; check its console",
            false,
        )),
        (Stage::Writing { .. }, _) if off_for >= OFF_WHILE_WRITING_SECONDS => {
            Err(failed("OutcomeUnknown", "the host lost power while its disk was being written", true))
        }
        (Stage::Stopping, Some(Power::Off)) => Err(running.ending.take().unwrap_or(Outcome::Succeeded)),
        (Stage::Stopping, power) => {
            let grace_seconds = match running.kind {
                Kind::Release => RELEASE_GRACE_SECONDS,
                Kind::Inspect if running.ending.is_some() => STRAY_BOOT_GRACE_SECONDS,
                _ => 0,
            };
            let wish = Some(PowerWish::Off { grace_seconds });
            Ok(power::decide(wish, power, shutdown_deadline, at.now).map(Effect::Power))
        }
        _ => Ok(None),
    }
}

fn overdue(running: &Running) -> Outcome {
    let no_boot = format!("the host did not boot the installer in time: {}", running.how_far());
    let (reason, message) = match (&running.trouble, &running.stage) {
        (_, Stage::Writing { .. }) => {
            ("OutcomeUnknown", "the installer fell silent while writing; check the host's console")
        }
        (Some(trouble), _) => (trouble.reason.as_str(), trouble.message.as_str()),
        (_, Stage::PoweringOff | Stage::Booting { seen_on: false, .. }) if running.is_handover() => {
            ("NoReboot", "no BMCJob restarted the host in time; check the Inventory's conditions")
        }
        (_, Stage::Booting { installer: None, .. }) if running.boot_from == BootFrom::VirtualMedia => {
            ("NoMediaBoot", no_boot.as_str())
        }
        (_, Stage::Booting { installer: None, .. }) => ("NoNetworkBoot", no_boot.as_str()),
        (_, Stage::Booting { .. }) => {
            ("InstallerSilent", "the installer started and fell silent; check the host's console")
        }
        (_, Stage::Queued) => {
            ("NoSlot", "no slot came free in time; raise the Rack's spec.limits.concurrentOperations")
        }
        (_, Stage::Preparing) => {
            ("ImageTooSlow", "the image did not arrive in time; serve it closer to the rack")
        }
        (_, Stage::PoweringOff | Stage::Stopping) => {
            ("PowerOffFailed", "the host was not seen off in time; check its BMC")
        }
    };
    failed(reason, message, running.has_touched_disk())
}

fn failed(reason: &str, message: &str, disk_touched: bool) -> Outcome {
    Outcome::Failed { problem: Problem::new(reason, message), disk_touched }
}

#[cfg(test)]
mod tests;
