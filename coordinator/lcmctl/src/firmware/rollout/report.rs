//! Rollouts in words.

use kube::ResourceExt;
use rackwright_api::{
    FirmwareRollout, condition,
    rollout::{FirmwareRolloutStatus, Remark},
};
use rackwright_protocol::text;

use super::PROGRESSING;
use crate::{firmware::groups::spell, output::table};

pub const HEADER: [&str; 9] =
    ["NAME", "PHASE", "WAVE", "SELECTED", "UPDATED", "ACTIVE", "PENDING", "FAILED", "STATE"];

pub fn row(rollout: &FirmwareRollout) -> [String; 9] {
    let Some(status) = &rollout.status else {
        return std::array::from_fn(|column| if column == 0 { rollout.name_any() } else { String::new() });
    };
    let [wave, selected, updated, active, pending, failed] =
        [status.wave, status.selected, status.updated, status.active, status.pending, status.failed]
            .map(|it| it.to_string());
    let state = condition(&status.conditions, PROGRESSING).map(|it| it.reason.clone()).unwrap_or_default();
    [
        rollout.name_any(),
        format!("{:?}", status.phase),
        wave,
        selected,
        updated,
        active,
        pending,
        failed,
        state,
    ]
}

pub fn doing(status: &FirmwareRolloutStatus) -> String {
    condition(&status.conditions, PROGRESSING).map(|it| text::clean(&it.message, 1000)).unwrap_or_default()
}

pub fn status(rollout: &FirmwareRollout) -> String {
    let head = table(HEADER, [row(rollout)]);
    let Some(status) = &rollout.status else {
        return format!("{head}\nthe coordinator has not seen it yet\n");
    };
    let planned =
        if rollout.spec.dry_run { format!("\n{}", plan(status)) } else { remarks("HELD", &status.held) };
    format!("{head}\n{}\n{}{planned}", doing(status), remarks("FAILED", &status.failures))
}

pub fn plan(status: &FirmwareRolloutStatus) -> String {
    let rows = status.plan.iter().map(|it| {
        let reboot = match (it.reboot, it.claimed) {
            (true, true) => "yes, claimed",
            (true, false) => "yes",
            (false, _) => "no",
        };
        [
            it.machine.clone(),
            it.rack.clone(),
            reboot.into(),
            it.held.clone().unwrap_or_default(),
            spell(&it.flashes),
        ]
    });
    let flashes: usize = status.plan.iter().map(|it| it.flashes.len()).sum();
    let reboots = status.plan.iter().filter(|it| it.reboot);
    let (reboots, claimed) = (reboots.clone().count(), reboots.filter(|it| it.claimed).count());
    let cut = match status.plan.len() {
        listed if listed < status.pending as usize => format!(", on the {listed} that are listed"),
        _ => String::new(),
    };
    format!(
        "{}{}\nMachines: {} selected, {} to update. Flashes: {flashes}. Reboots: {reboots}, {claimed} of claimed hosts{cut}.\n",
        table(["MACHINE", "RACK", "REBOOT", "HELD", "FLASHES"], rows),
        remarks("HELD", &status.held),
        status.selected,
        status.pending,
    )
}

fn remarks(title: &str, remarks: &[Remark]) -> String {
    if remarks.is_empty() {
        return String::new();
    }
    let rows = remarks.iter().map(|it| [&it.machine, &it.reason, &it.message].map(String::clone));
    format!("\n{}", table([title, "REASON", "MESSAGE"], rows))
}
