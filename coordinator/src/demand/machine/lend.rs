//! The writes to a BareMetalHost. Each loses if the host has changed since it was seen.

use kube::{Resource, ResourceExt};
use rackwright_api::{
    BareMetalHost, Metal3Host,
    host::{ConsumerReference, Image},
    keys,
};
use rackwright_protocol::{report::Problem, text};
use serde_json::{Map, Value, json};

use super::{Site, prepare::secret_name};
use crate::{
    demand::{Record, choose},
    hosts,
    meta::{Meta, to_annotation},
    write::{Notice, Verb, Write},
};

pub fn claim(machine: &Metal3Host, host: &BareMetalHost) -> Write {
    let mut host = host.clone();
    host.spec.consumer_ref = Some(ConsumerReference {
        api_version: Some(Metal3Host::api_version(&()).into()),
        kind: Some(Metal3Host::kind(&()).into()),
        name: machine.metadata.name.clone(),
        namespace: machine.namespace(),
        uid: machine.uid(),
    });
    host.annotations_mut()
        .retain(|key, _| ![keys::LENT, keys::CLAIM, keys::ABANDONED].contains(&key.as_str()));
    let what = Problem::new("Claimed", format!("claimed by Metal3Host {}", machine.name_any()));
    Write::new(Verb::Replace, host).telling(Some(Notice::normal(what)))
}

/// The host with these fields of its spec set, and all others as its owner had them. An annotation keeps what
/// was there before.
fn overlaid(host: &BareMetalHost, image: Option<&Image>, fields: Map<String, Value>) -> BareMetalHost {
    let lent = host.record(keys::LENT);
    let (mut lent, mut spec): (Map<String, Value>, _) = (lent.unwrap_or_default(), json!(host.spec));
    lent.retain(|field, before| {
        let is_set = fields.contains_key(field);
        if !is_set {
            spec[field] = before.take();
        }
        is_set
    });
    for (field, value) in fields {
        let before = std::mem::replace(&mut spec[&field], value);
        lent.entry(field).or_insert(before);
    }
    let mut host = host.clone();
    host.spec = serde_json::from_value(spec).unwrap_or(host.spec);
    host.spec.image = image.cloned();
    match lent.is_empty() {
        true => host.metadata.annotations.iter_mut().for_each(|all| drop(all.remove(keys::LENT))),
        false => drop(host.annotations_mut().insert(keys::LENT.into(), Value::from(lent).to_string())),
    }
    host
}

fn change(host: &BareMetalHost, changed: BareMetalHost) -> Option<Write> {
    (changed != *host).then(|| Write::new(Verb::Replace, changed))
}

/// What says how the disks are treated, if the Metal3Host has a say in it.
fn disk_fields(machine: &Metal3Host) -> Map<String, Value> {
    let fields = [
        ("automatedCleaningMode", json!(machine.spec.automated_cleaning_mode)),
        ("cleanDataDisks", json!(machine.spec.clean_data_disks)),
        ("rootDeviceHints", json!(machine.spec.root_device_hints)),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(field, value)| (field.into(), value))
        .collect()
}

pub fn hand_over(site: &Site, host: &BareMetalHost, record: &Record) -> Option<Write> {
    let mut fields = disk_fields(site.machine);
    for part in record.given.iter().flat_map(|given| &given.parts) {
        fields.insert(part.clone(), json!({"name": secret_name(&site.name, part)}));
    }
    let mut changed = overlaid(host, Some(&site.machine.spec.image), fields);
    changed.annotations_mut().insert(keys::CLAIM.into(), to_annotation(&record));
    change(host, changed)
}

/// Asks for the host to be cleaned. Until that begins, its power stays as it is.
pub fn take_back(site: &Site, host: &BareMetalHost) -> Option<Write> {
    change(host, overlaid(host, None, disk_fields(site.machine)))
}

/// As its owner had it.
fn returned(host: &BareMetalHost) -> BareMetalHost {
    let mut host = overlaid(host, None, Map::new());
    host.spec.consumer_ref = None;
    host.annotations_mut().remove(keys::CLAIM);
    host
}

pub fn free(site: &Site, host: &BareMetalHost) -> Write {
    let mut host = returned(host);
    // A host that is left with its data must not come up with addresses that it has given back.
    host.spec.online = host.spec.online.map(|_| false);
    let what = Problem::new("Freed", format!("Metal3Host {} has returned it", site.name));
    Write::new(Verb::Replace, host).telling(Some(Notice::normal(what)))
}

/// Leaves the server as it is, and out of everybody's reach until an operator has looked at it.
pub fn abandon(site: &Site, host: &BareMetalHost) -> Write {
    let mut host = returned(host);
    (host.spec.online, host.spec.externally_provisioned) = (None, Some(true));
    // A later cleaning is still to treat the data as its owner asked.
    host.spec.automated_cleaning_mode =
        site.machine.spec.automated_cleaning_mode.or(host.spec.automated_cleaning_mode);
    host.spec.clean_data_disks = site.machine.spec.clean_data_disks.or(host.spec.clean_data_disks);
    let record = format!("by Metal3Host {} at {}", site.name, text::time(site.pass.now));
    let message =
        format!("abandoned {record}; to clean and reuse the host, unset spec.externallyProvisioned");
    host.annotations_mut().insert(keys::ABANDONED.into(), record);
    Write::new(Verb::Replace, host).telling(Some(Notice::warning(Problem::new("Abandoned", message))))
}

/// Frees any other host that names it and has not been used, as one whose claim went through after it had timed out.
pub fn surplus(site: &Site) -> Vec<Write> {
    let others = choose::claimed(site.pass, site.machine)
        .filter(|it| site.host.is_none_or(|own| !std::ptr::eq(own, *it)));
    let unused = others
        .filter(|it| it.spec.image.is_none() && hosts::Record::of(it).is_none_or(|it| !it.is_occupied()));
    unused.map(|host| free(site, host)).collect()
}

/// Moves a request to retry or to confirm a wipe to the host, if that waits for one. With `is_confirmed` its
/// deployment has lifted the wipe limit.
pub fn pass_on(site: &Site, host: &BareMetalHost, is_confirmed: bool) -> Option<Write> {
    let disk = site.disk.as_ref();
    let (is_held, is_unexplained) = disk.map_or((false, false), |disk| (disk.held, disk.is_unexplained()));
    let confirms = site.machine.annotations().get(keys::CONFIRM_WIPE) == Some(&site.name);
    let wipes = (confirms && (is_held || is_unexplained)) || (is_confirmed && is_held && !is_unexplained);
    let retries = site.has(keys::RETRY) && disk.is_some_and(|disk| disk.given_up().is_some());
    let asked = [(keys::RETRY, "true".into(), retries), (keys::CONFIRM_WIPE, host.name_any(), wipes)];
    let news = asked
        .into_iter()
        .filter(|(key, value, is_due)| *is_due && host.annotations().get(*key) != Some(value));
    let news: Map<_, _> = news.map(|(key, value, _)| (key.to_owned(), value.into())).collect();
    if !news.is_empty() {
        return Some(Write::new(Verb::Patch(json!({"metadata": {"annotations": news}})), host.clone()));
    }
    (site.has(keys::RETRY) || site.has(keys::CONFIRM_WIPE)).then(|| {
        site.patch(json!({"metadata": {"annotations": {keys::RETRY: null, keys::CONFIRM_WIPE: null}}}))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_gets_its_own_settings_back() {
        let spec = json!({
            "bmc": {"address": "a", "credentialsName": "b"}, "automatedCleaningMode": "full", "networkData": {"name": "own"},
        });
        let own = BareMetalHost::new("h", serde_json::from_value(spec).unwrap());
        let lend = |host, fields: Value| overlaid(host, None, fields.as_object().unwrap().clone());
        let first = lend(&own, json!({"automatedCleaningMode": "disabled", "userData": {"name": "u"}}));
        assert_eq!(json!(first.spec)["automatedCleaningMode"], "disabled");
        let second = lend(&first, json!({"automatedCleaningMode": "metadata"}));
        assert_eq!((&second.spec.user_data, &second.spec.network_data), (&None, &own.spec.network_data));
        let back = returned(&second);
        assert_eq!((&back.spec, back.annotations().len()), (&own.spec, 0));
    }
}
