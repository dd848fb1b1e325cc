//! A deployment's Metal3Hosts, and the writes that make, adjust and remove them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::{
    Condition, Metal3Host, Metal3HostDeployment,
    demand::{Metal3HostSpec, Metal3HostTemplate},
    keys,
};
use rackwright_protocol::report::Problem;

use super::{
    History, Revision, history,
    roll::{Leaving, Stage, State},
};
use crate::{
    conditions::READY,
    demand::{Pass, Record, choose, consumer, invalid, machine, reference, selector},
    meta::Meta,
    world::{Tag, key_of},
    write::{Notice, Verb, Write},
};

/// So that other work gets its turn.
const CREATED_AT_ONCE: usize = 100;
/// Argo CD would delete an object that has its application's label, no owner and no manifest.
const NOT_PRUNED: [(&str, &str); 2] = [
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
];

pub struct Member<'a> {
    pub machine: &'a Metal3Host,
    pub state: State,
    pub is_ready: bool,
    pub silence: Option<Problem>,
}

pub struct Members<'a> {
    /// Oldest first.
    pub live: Vec<Member<'a>>,
    /// Those that are being deleted.
    pub leaving: Vec<Member<'a>>,
}

fn revision(machine: &Metal3Host) -> &str {
    machine.labels().get(keys::REVISION).map_or("", String::as_str)
}

pub fn ready(machine: &Metal3Host) -> Option<&Condition> {
    rackwright_api::condition(&machine.status.as_ref()?.conditions, READY)
}

impl<'a> Members<'a> {
    pub fn of(pass: &Pass<'a>, deployment: &Metal3HostDeployment, history: &History) -> Self {
        let (spec, latest) = (&deployment.spec, history.latest());
        let held = latest.filter(|_| spec.paused == Some(true));
        let template = held.map_or(&spec.template, |revision| &revision.template);
        let wanted = selector::both(template.spec.host_selector.as_ref(), spec.host_selector.as_ref());
        let (target, wanted) = (history::hash(template), selector::requirements(wanted.as_ref()).ok());
        let member = |machine: &'a Metal3Host| {
            let (status, ready) = (machine.status.clone().unwrap_or_default(), ready(machine));
            let host = choose::held(pass, machine, Record::of(machine).as_ref());
            let silence = host.and_then(|host| pass.silence(host));
            let since = ready.map_or(0, |ready| ready.last_transition_time.0.as_second());
            let age = pass.now.saturating_sub(since.try_into().unwrap_or(0));
            let is_seasoned = age >= spec.min_ready_seconds.and_then(|it| it.try_into().ok()).unwrap_or(0);
            let reason = ready.map_or("", |ready| &ready.reason);
            let is_installed = host.and_then(crate::hosts::Record::of).is_some_and(|disk| disk.has_system());
            let stage = match status.phase.as_str() {
                machine::RUNNING if status.ready && is_seasoned => Stage::Available,
                machine::RUNNING | machine::BOOTING => Stage::Installed,
                _ if is_installed => Stage::Installed,
                _ if [choose::NO_HOST, "PoolExhausted"].contains(&reason) => Stage::Starved,
                _ => Stage::Empty,
            };
            let state = State {
                is_new: revision(machine) == target,
                stage,
                has_failed: status.phase == machine::FAILED,
                is_silent: silence.is_some(),
                suits: host.zip(wanted.as_ref()).is_some_and(|(host, wanted)| {
                    selector::admits(wanted, host.labels()) && choose::fitness(pass, host).is_ok()
                }),
                rack: status.rack,
            };
            Member { machine, state, is_ready: status.ready, silence }
        };
        let mut all: Vec<_> =
            pass.world.demands.tagged(&Tag::Deployment(key_of(deployment))).map(member).collect();
        all.sort_by_key(|member| member.machine.creation_timestamp());
        let (leaving, live) = all.into_iter().partition(|member| member.machine.is_deleted());
        Self { live, leaving }
    }

    pub fn has_old(&self) -> bool {
        self.live.iter().any(|member| !member.state.is_new)
    }

    /// How many have this revision.
    pub fn count(&self, hash: &str) -> usize {
        self.live.iter().filter(|member| revision(member.machine) == hash).count()
    }

    pub fn leaving(&self) -> Leaving {
        let old = self.leaving.iter().filter(|member| !member.state.is_new).count();
        Leaving { old, new: self.leaving.len() - old }
    }

    /// How hosts are cleaned reaches all at once, paused or not, lest an old one be wiped against a new wish.
    /// Until the template changes again, a Metal3Host may be given another setting.
    pub fn cleaning(&self, deployment: &Metal3HostDeployment) -> Vec<Write> {
        change(self.live.iter().chain(&self.leaving), |machine| set_cleaning(machine, deployment))
    }

    /// What else changes without new hosts.
    pub fn updates(&self, deployment: &Metal3HostDeployment, target: &Revision) -> Vec<Write> {
        let wanted = spec(deployment, target);
        change(self.live.iter().filter(|member| member.state.is_new), |machine| {
            machine.spec.image.cloud_init = wanted.image.cloud_init;
            machine.spec.host_selector.clone_from(&wanted.host_selector);
            label(machine, deployment, target);
        })
    }
}

fn change<'a>(members: impl Iterator<Item = &'a Member<'a>>, edit: impl Fn(&mut Metal3Host)) -> Vec<Write> {
    let write = |member: &Member| {
        let mut machine = member.machine.clone();
        edit(&mut machine);
        (machine != *member.machine).then(|| Write::new(Verb::Replace, machine))
    };
    members.filter_map(write).collect()
}

/// Before the API server refuses every Metal3Host for it.
pub fn check_metadata(template: &Metal3HostTemplate) -> Result<(), Problem> {
    let metadata = template.metadata.clone().unwrap_or_default();
    let keys: BTreeMap<_, _> = metadata.annotations.into_keys().map(|key| (key, String::new())).collect();
    if let Some(own) =
        keys.keys().chain(metadata.labels.keys()).find(|key| key.starts_with("rackwright.dev/"))
    {
        return Err(invalid(format!("template.metadata: {own} is Rackwright's own; remove it")));
    }
    [metadata.labels, keys].into_iter().try_for_each(|labels| {
        let selector = LabelSelector { match_labels: Some(labels), match_expressions: None };
        rackwright_api::selector::check(&selector)
            .map_err(|why| invalid(format!("template.metadata: {why}; correct it")))
    })
}

pub fn spec(deployment: &Metal3HostDeployment, target: &Revision) -> Metal3HostSpec {
    let spec = &target.template.spec;
    Metal3HostSpec {
        provider_id: None,
        consumer_ref: Some(reference::<Metal3HostDeployment>(&deployment.name_any())),
        host_selector: selector::both(spec.host_selector.as_ref(), deployment.spec.host_selector.as_ref()),
        ..spec.clone()
    }
}

fn set_cleaning(machine: &mut Metal3Host, deployment: &Metal3HostDeployment) {
    let Metal3HostSpec { automated_cleaning_mode: mode, clean_data_disks, .. } =
        deployment.spec.template.spec;
    let wanted = serde_json::json!([mode, clean_data_disks]).to_string();
    if machine.annotations_mut().insert(keys::TEMPLATE_CLEANING.into(), wanted.clone()) != Some(wanted) {
        (machine.spec.automated_cleaning_mode, machine.spec.clean_data_disks) = (mode, clean_data_disks);
    }
}

/// An annotation tells the template's labels from those that others have added.
fn label(machine: &mut Metal3Host, deployment: &Metal3HostDeployment, target: &Revision) {
    let labels = target.template.metadata.clone().unwrap_or_default().labels;
    let listed = labels.keys().map(String::as_str).collect::<Vec<_>>().join(",");
    let before = machine.annotations_mut().insert(keys::TEMPLATE_LABELS.into(), listed).unwrap_or_default();
    let own =
        [(keys::DEPLOYMENT.into(), deployment.name_any()), (keys::REVISION.into(), target.hash.clone())];
    machine.labels_mut().retain(|key, _| before.split(',').all(|listed| listed != key));
    machine.labels_mut().extend(labels.into_iter().chain(own));
}

/// With the lowest names that are free, so that a creation whose answer was lost is not made twice.
pub fn create(pass: &Pass, deployment: &Metal3HostDeployment, target: &Revision, count: usize) -> Vec<Write> {
    let prefix = format!("{}-{}-", deployment.name_any(), target.hash);
    // Hosts that have outlived their Metal3Hosts come first.
    let left = pass.world.hosts.within(pass.namespace).filter(|_| count > 0).filter_map(consumer);
    let left: BTreeSet<&String> = left.filter(|name| name.starts_with(&prefix)).collect();
    let numbered = (0u32..).map(|number| format!("{prefix}{number}")).filter(|name| !left.contains(name));
    let free = (left.iter().map(|name| (*name).clone()).chain(numbered))
        .filter(|name| pass.world.demands.get(pass.namespace, name).is_none());
    let create = |name| {
        let mut annotations: BTreeMap<_, _> =
            NOT_PRUNED.map(|(key, value)| (key.into(), value.into())).into();
        annotations.extend(target.template.metadata.clone().unwrap_or_default().annotations);
        let annotations = Some(annotations);
        let metadata = ObjectMeta {
            name: Some(name),
            namespace: deployment.namespace(),
            annotations,
            ..ObjectMeta::default()
        };
        let mut machine = Metal3Host { metadata, spec: spec(deployment, target), status: None };
        label(&mut machine, deployment, target);
        set_cleaning(&mut machine, deployment);
        Write::new(Verb::Create, machine)
    };
    free.take(count.min(CREATED_AT_ONCE)).map(create).collect()
}

pub fn remove(deployment: &Metal3HostDeployment, machine: &Metal3Host) -> Write {
    let what =
        Problem::new("Removed", format!("Metal3HostDeployment {} no longer needs it", deployment.name_any()));
    Write::new(Verb::Delete, machine.clone()).telling(Some(Notice::normal(what)))
}
