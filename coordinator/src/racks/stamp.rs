//! Numbers a rack's Plans, and notices when the agent has seen later ones than Kubernetes remembers.
//!
//! A stamp is handed out only while the agent is connected and its own has been checked. So a
//! restored coordinator cannot count its way past the agent unnoticed.

use kube::ResourceExt;
use rackwright_api::{Rack, keys, rack::PlanStatus};
use rackwright_protocol::{bmc::Fingerprint, plan::Stamp, report::Problem};

use crate::world::Agent;

pub const SUSPENDED: &str = "Suspended";

/// The last stamp, and why nothing new may be asked of the agent.
pub fn standing(rack: &Rack, enrolled: bool, agent: Option<&Agent>) -> (Option<Stamp>, Option<Problem>) {
    let name = rack.name_any();
    let ours = rack.status.as_ref().and_then(|status| status.plan.as_ref()).and_then(from_status);
    let Some(agent) = agent.filter(|agent| agent.connected) else {
        let problem = if enrolled {
            Problem::new(
                "RackSilent",
                format!("the agent of Rack {name} is not connected; check its log and its uplink"),
            )
        } else {
            Problem::new(
                "NotEnrolled",
                format!("Rack {name} has no agent; start one with a token from `lcmctl rack token {name}`"),
            )
        };
        return (ours, Some(problem));
    };
    let Some(held) = agent.rack.accepted.filter(|held| ours.is_none_or(|ours| !ours.follows(held))) else {
        return (ours, None);
    };
    if rack.annotations().get(keys::RESUME_AFTER) == Some(&resume_point(&held)) {
        let epoch = held.epoch.max(ours.map_or(0, |ours| ours.epoch)).saturating_add(1);
        // No Plan has this hash, so the next gets a generation of its own.
        return (Some(Stamp { epoch, generation: held.generation, hash: Fingerprint([0; 32]) }), None);
    }
    let message = format!(
        "the agent of Rack {name} holds a later Plan than Kubernetes remembers, as after a restore, and keeps to \
         it; make the specs say what you want now, then run `kubectl annotate rack {name} --overwrite {}={}`",
        keys::RESUME_AFTER,
        resume_point(&held)
    );
    (ours, Some(Problem::new(SUSPENDED, message)))
}

fn resume_point(held: &Stamp) -> String {
    format!("{}.{}", held.epoch, held.generation)
}

pub fn next(last: Option<Stamp>, hash: Fingerprint) -> Stamp {
    match last {
        Some(last) if last.hash == hash => last,
        Some(last) => Stamp { generation: last.generation.saturating_add(1), hash, ..last },
        None => Stamp { epoch: 1, generation: 1, hash },
    }
}

pub fn to_status(stamp: Stamp) -> PlanStatus {
    PlanStatus {
        epoch: signed(stamp.epoch),
        generation: signed(stamp.generation),
        hash: stamp.hash.to_string(),
    }
}

pub fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn from_status(plan: &PlanStatus) -> Option<Stamp> {
    Some(Stamp {
        epoch: plan.epoch.try_into().ok()?,
        generation: plan.generation.try_into().ok()?,
        hash: plan.hash.parse().ok()?,
    })
}
