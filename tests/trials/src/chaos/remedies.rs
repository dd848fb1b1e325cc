//! What the operator does about a stuck object: only what its own condition advises.

use rackwright_e2e::{condition, reason};
use serde_json::{Value, json};

use super::{
    ledger::{Deed, Ground},
    servers::Role,
    view::{self, View, is_deleted, message},
};
use crate::kubernetes::{self, DEMAND, HOST, JOB, Kind, RACK, ROLLOUT};

const RETRY: &str = "rackwright.dev/retry";
/// An install is given this many attempts, each of which may find a system running.
const ATTEMPTS: u64 = 3;

pub struct Remedy {
    pub kind: Kind,
    pub name: String,
    /// It holds the version that was seen, so that one failure is heeded once.
    pub patch: Value,
    pub why: String,
    pub grant: Option<(Role, Vec<(Deed, u64)>)>,
}

fn annotate(kind: Kind, object: &Value, key: &str, value: &str) -> Option<Remedy> {
    let metadata = &object["metadata"];
    (metadata["annotations"][key] != value).then(|| Remedy {
        kind,
        name: kubernetes::name(object).into(),
        patch: json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "annotations": {key: value}}}),
        why: format!("{key}={value}, for {} {}", reason(object), message(object)),
        grant: None,
    })
}

/// Sets an annotation, if the object's condition names it with a value.
fn as_advised(kind: Kind, object: &Value, key: &str) -> Option<Remedy> {
    let rest = message(object).split_once(&format!("{key}="))?.1;
    let value = rest.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c)).next()?;
    annotate(kind, object, key, value.trim_end_matches('.'))
}

/// The BMCJobs that a Cluster says to delete, and the Metal3Hosts that their hosts do. None has led to an install.
pub fn deletions(view: &View) -> impl Iterator<Item = (Kind, &str)> {
    let named = |kind: Kind, object| {
        Some((kind, message(object).split_once(&format!("delete {} ", kind.1))?.1.split(',').next()?))
    };
    let jobs = view.clusters.iter().filter_map(move |cluster| named(JOB, cluster));
    let is_standing =
        |(_, name): &(Kind, &str)| view::named(&view.demands, name).is_some_and(|it| !is_deleted(it));
    jobs.chain(view.hosts.iter().filter_map(move |host| named(DEMAND, host)).filter(is_standing))
}

/// The Metal3Hosts that their deployments say to delete, because a store was lost with the call that it had taken.
pub fn unheard<'a>(view: &'a View, ground: &'a Ground) -> impl Iterator<Item = &'a str> {
    Role::Pool.among(&ground.truths).filter(|truth| truth.called_home).filter_map(|truth| {
        let demand = view::named(&view.demands, view.host(truth)?["spec"]["consumerRef"]["name"].as_str()?)?;
        (reason(demand) == "NoCall" && !is_deleted(demand)).then(|| kubernetes::name(demand))
    })
}

/// The staged job that a Machine's install waits for somebody to delete. A lost store can leave one behind.
pub fn job_in_the_way(machine: &Value) -> Option<&str> {
    let said = condition(machine, "Installing")["message"].as_str()?;
    said.split_once(" is in the way until")?.0.rsplit(' ').next()
}

pub fn find(view: &View, ground: &Ground, may_resume: bool) -> Vec<Remedy> {
    let racks = view
        .racks
        .iter()
        .filter(|_| may_resume)
        .filter_map(|rack| as_advised(RACK, rack, "rackwright.dev/resume-after"));
    let hosts = ground.truths.iter().filter_map(|truth| {
        let (role, host) = (Role::at(truth.index), view.host(truth)?);
        let is_install = !host["spec"]["image"].is_null() || role == Role::Node;
        let deed = if is_install { Deed::Install } else { Deed::Clean };
        // Nobody would confirm the wipe of a pet.
        let wipe = || as_advised(HOST, host, "rackwright.dev/confirm-wipe").filter(|_| role != Role::Pet);
        let remedy = as_advised(HOST, host, RETRY).or_else(wipe)?;
        Some(Remedy { grant: Some((role, vec![(deed, 1), (Deed::Stop, ATTEMPTS)])), ..remedy })
    });
    let rollouts = view.rollouts.iter().filter_map(|rollout| {
        let status = &rollout["status"];
        let is_stuck = ["Halted", "Complete"].iter().any(|phase| status["phase"] == *phase);
        let lasting = status["failures"].as_array()?.iter().filter(|failure| failure["reason"] != "Silent");
        let failures = Some(lasting.count() as u64).filter(|count| is_stuck && *count > 0)?;
        let (why, grant) = (format!("{RETRY}, for {}", status["failures"]), vec![(Deed::Flash, failures)]);
        Some(Remedy { why, grant: Some((Role::Flash, grant)), ..annotate(ROLLOUT, rollout, RETRY, "true")? })
    });
    racks.chain(hosts).chain(rollouts).collect()
}
