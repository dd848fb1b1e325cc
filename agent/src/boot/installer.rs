//! Decides what each of the installer's requests does to its server's record.

use rackwright_protocol::{
    UnixTime,
    install::{self, Begin, Introduction, Progress},
    plan::ServerPlan,
    report::{Outcome, Problem},
};

use super::{call, gate::authority};
use crate::{
    record::{Installer, Kind, ServerRecord, Stage},
    worker::{SILENCE_SECONDS, wind_down},
};

/// Why the installer has to stop.
pub type Refusal = &'static str;

pub const WITHDRAWN: Refusal = "this operation is not authorised now; see the BareMetalHost's conditions";
const OTHER_RUN: Refusal = "another start of the installer has this operation";

/// Progress is stored and reported in these steps, and otherwise only to move the deadline.
const PERCENT_STEP: u8 = 25;
const MAX_DISK_NAME: usize = 1024;

pub fn introduce(server: &mut ServerRecord, order: &ServerPlan, who: &Introduction) -> Result<(), Refusal> {
    authority(order, server).ok_or(WITHDRAWN)?;
    let address = order.assignment().map(|assignment| assignment.address);
    let installer = Some(Installer { run: who.run, mac: who.mac, address });
    server.running.as_mut().ok_or(WITHDRAWN)?.stage = Stage::Booting { seen_on: true, installer };
    Ok(())
}

/// The point of no return. A second boot cannot pass it, so no write is ever repeated.
pub fn begin(
    server: &mut ServerRecord,
    order: Option<&ServerPlan>,
    begin: &Begin,
    now: UnixTime,
) -> Result<(), Refusal> {
    let authorised = order.is_some_and(|order| authority(order, server).is_some());
    let running = server.running.as_mut().ok_or(WITHDRAWN)?;
    let names = [Some(&begin.disk.name), begin.disk.serial.as_ref(), begin.disk.wwn.as_ref()];
    match running.stage {
        _ if names.into_iter().flatten().any(|name| name.len() > MAX_DISK_NAME) => {
            Err("the disk's name, serial or WWN is over 1,024 bytes")
        }
        _ if running.kind == Kind::Inspect => Err("an inspection writes nothing"),
        Stage::Writing { installer, .. } if installer.run == begin.run => Ok(()),
        Stage::Booting { installer: Some(installer), .. } if installer.run == begin.run && authorised => {
            running.stage = Stage::Writing { installer, percent: 0 };
            running.deadline = Some(now + SILENCE_SECONDS);
            (server.disk, server.facts.installed) = (Some(begin.disk.clone()), None);
            Ok(())
        }
        _ if authorised => Err(OTHER_RUN),
        _ => Err(WITHDRAWN),
    }
}

pub fn progress(server: &mut ServerRecord, progress: &Progress, now: UnixTime) -> Result<(), Refusal> {
    let running = server.running.as_mut().ok_or(WITHDRAWN)?;
    match &mut running.stage {
        Stage::Writing { installer, percent } if installer.run == progress.run => {
            let reached = progress.percent.min(100) / PERCENT_STEP * PERCENT_STEP;
            if reached > *percent
                || running.deadline.is_some_and(|deadline| deadline < now + SILENCE_SECONDS / 2)
            {
                (*percent, running.deadline) = (reached.max(*percent), Some(now + SILENCE_SECONDS));
            }
            Ok(())
        }
        _ => Err(OTHER_RUN),
    }
}

pub fn conclude(server: &mut ServerRecord, outcome: &install::Outcome, now: UnixTime) -> Result<(), Refusal> {
    let running = server.running.as_mut().ok_or(WITHDRAWN)?;
    let (id, ours) = (running.id, |installer: &Installer| installer.run == outcome.run);
    let failed = |error: &str, disk_touched| {
        let reason =
            if disk_touched && is_unusable_image(error) { "UnusableImage" } else { "InstallerFailed" };
        Outcome::Failed { problem: Problem::new(reason, error), disk_touched }
    };
    match (&running.stage, &outcome.error) {
        (Stage::Stopping, _) => {}
        (Stage::Booting { installer: Some(installer), .. }, error)
            if ours(installer) && running.kind == Kind::Inspect =>
        {
            let ending = match (error, &outcome.hardware) {
                (Some(error), _) => failed(error, false),
                (None, None) => {
                    failed("the installer listed no hardware; build the boot assets again", false)
                }
                (None, Some(hardware)) => {
                    server.facts.inspected = Some(hardware.clone().bounded());
                    Outcome::Succeeded
                }
            };
            wind_down(running, ending, now);
        }
        (Stage::Booting { installer: Some(installer), .. }, Some(error)) if ours(installer) => {
            server.finish(id, failed(error, false));
        }
        (Stage::Writing { installer, .. }, Some(error)) if ours(installer) => {
            server.finish(id, failed(error, true))
        }
        (Stage::Writing { installer, .. }, None) if ours(installer) && running.kind == Kind::Clean => {
            (running.stage, running.deadline) = (Stage::Stopping, Some(now + SILENCE_SECONDS));
        }
        (Stage::Writing { installer, .. }, None) if ours(installer) => {
            let call = call::awaited(&running.token, outcome.cloud_init, now);
            server.finish(id, Outcome::Succeeded);
            server.facts.installed.iter_mut().for_each(|installed| installed.call = Some(call));
        }
        _ => return Err(OTHER_RUN),
    }
    Ok(())
}

/// Whether the installer says that it did not get the bytes that the agent verified.
pub fn is_damaged_copy(error: &str) -> bool {
    error.contains("checksum")
}

/// Whether it blames the image itself, which would fail in the same way again.
fn is_unusable_image(error: &str) -> bool {
    error.starts_with("the image") && !is_damaged_copy(error)
}

#[cfg(test)]
mod tests {
    use super::{
        super::gate::tests::{booting, mac},
        *,
    };

    fn who(run: u64) -> Introduction {
        Introduction { run, mac: mac(1), uuid: None }
    }

    fn start(run: u64) -> Begin {
        Begin { run, disk: Default::default() }
    }

    #[test]
    fn only_the_boot_that_began_may_go_on() {
        let (order, mut record) = booting(1);
        let server = &mut record.servers[0];
        assert_eq!(begin(server, Some(&order), &start(1), 0), Err(OTHER_RUN));
        introduce(server, &order, &who(1)).unwrap();
        assert_eq!(conclude(server, &install::Outcome { run: 1, ..Default::default() }, 0), Err(OTHER_RUN));
        begin(server, Some(&order), &start(1), 0).unwrap();
        begin(server, Some(&order), &start(1), 0).unwrap();

        assert!(introduce(server, &order, &who(2)).is_err());
        assert!(begin(server, Some(&order), &start(2), 0).is_err());
        assert!(conclude(server, &install::Outcome { run: 2, ..Default::default() }, 0).is_err());
        conclude(server, &install::Outcome { run: 1, ..Default::default() }, 0).unwrap();
        assert_eq!(server.running.as_ref().unwrap().stage, Stage::Stopping);
    }

    #[test]
    fn a_disk_with_an_endless_name_is_not_recorded() {
        let (order, mut record) = booting(1);
        introduce(&mut record.servers[0], &order, &who(1)).unwrap();
        let is_taken = |length| {
            let disk = install::TargetDisk { serial: Some("a".repeat(length)), ..Default::default() };
            begin(&mut record.servers[0], Some(&order), &Begin { run: 1, disk }, 0).is_ok()
        };
        assert_eq!([1025, 1024].map(is_taken), [false, true]);
    }

    #[test]
    fn an_inspection_may_not_write() {
        let (order, mut record) = booting(1);
        let server = &mut record.servers[0];
        server.running.as_mut().unwrap().kind = Kind::Inspect;
        introduce(server, &order, &who(1)).unwrap();
        assert!(begin(server, Some(&order), &start(1), 0).is_err());
        assert!(!server.running.as_ref().unwrap().has_touched_disk());
    }

    #[test]
    fn an_operation_withdrawn_after_the_boot_does_not_begin() {
        let (mut order, mut record) = booting(1);
        introduce(&mut record.servers[0], &order, &who(1)).unwrap();
        order.operation = None;
        assert_eq!(begin(&mut record.servers[0], Some(&order), &start(1), 0), Err(WITHDRAWN));
    }
}
