//! The Events of a flash.

use rackwright_protocol::{UnixTime, firmware::FlashState, report::Problem};

use super::state::Stage;
use crate::record::ServerRecord;

/// What one decision has to tell, each with whether it is a warning.
pub fn between(before: &ServerRecord, after: &ServerRecord, now: UnixTime) -> Vec<(bool, Problem)> {
    let name = |id| {
        let flash = [&before.flash, &after.flash].into_iter().flatten().find(|flash| flash.order.id == id);
        flash.map_or("the firmware".into(), |flash| {
            format!("{} {}", flash.order.component, flash.order.version)
        })
    };
    let ended =
        after.facts.firmware.flashes.iter().filter(|flash| before.facts.firmware.flash(flash.id).is_none());
    let ended = ended.map(|flash| match (&flash.state, name(flash.id)) {
        (FlashState::Succeeded, name) => (false, Problem::new("FlashSucceeded", format!("{name} runs"))),
        (FlashState::Failed { problem, .. }, name) => {
            (true, Problem::new("FlashFailed", format!("cannot install {name}: {}", problem.message)))
        }
        (_, name) => (
            false,
            Problem::new("FlashCancelled", format!("{name} was called off, or expired, before it was sent")),
        ),
    });
    let earlier = before.flash.as_ref().map(|flash| &flash.stage);
    let step = after.flash.as_ref().and_then(|flash| match (earlier, &flash.stage, name(flash.order.id)) {
        (Some(Stage::Sending), Stage::Following { .. }, name) => {
            Some(Problem::new("FlashSent", format!("sent {name} to the BMC")))
        }
        (Some(Stage::Following { .. }), Stage::Staged { .. }, name) => {
            Some(Problem::new("FlashStaged", format!("{name} waits for a restart of the host")))
        }
        _ => None,
    });
    let is_late = before.flash.as_ref().is_some_and(|flash| flash.deadline < Some(now));
    let untidy =
        (matches!(earlier, Some(Stage::Ending { .. })) && is_late && after.flash.is_none()).then(|| {
            (
                true,
                Problem::new(
                    "NotRestored",
                    "the host's power or the BMC's jobs may not be as the flash found them; check both",
                ),
            )
        });
    ended.chain(step.map(|step| (false, step))).chain(untidy).collect()
}
