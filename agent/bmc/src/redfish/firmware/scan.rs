//! A host's components, under names that are the same for every vendor.

use std::collections::{BTreeMap, HashSet};

use http::{Method, StatusCode};
use rackwright_protocol::{
    firmware::{BIOS, BMC, Component, Inventory, MAX_COMPONENTS, MAX_IDS},
    version,
};
use serde_json::Value;

use super::{Entry, names};
use crate::{
    Error,
    error::if_present,
    redfish::{client::Client, json::Json, link, transport::Call, update},
};

/// All that a scan reads.
pub struct Survey {
    pub system: Value,
    /// The path and body of the host's BMC.
    pub manager: Option<(String, Value)>,
    /// Null if there is no update service.
    pub service: Value,
    pub has_neighbours: bool,
    /// By component name. A BIOS or BMC that the inventory lacks has no path.
    pub entries: Vec<(String, Entry)>,
    /// How many members answered with an error. An inventory that is linked and absent counts as one.
    pub unread: usize,
}

impl Client {
    pub async fn scan(&mut self, path: &str, component: &str) -> Result<(Inventory, usize, usize), Error> {
        let survey = self.survey(path).await?;
        let devices = survey.entries.iter().filter(|(name, _)| name == component).count();
        let inventory = Inventory {
            system_id: survey.system["Oem"]["Dell"]["DellSystem"]["SystemID"].positive(),
            updatable: update::is_offered(self, &survey.service),
            components: merged(survey.entries),
        };
        Ok((inventory, devices, survey.unread))
    }

    pub(in crate::redfish) async fn survey(&mut self, path: &str) -> Result<Survey, Error> {
        let system = self.get(path).await?;
        let manager = self.own_manager(&system, |error| matches!(error, Error::Unsupported(_))).await?;
        let service = self.update_service().await?;
        let listed = if_present(self.entries(&service, Error::is_lasting_answer).await)?;
        let is_withheld = service.is_null() && self.root.update_service.is_some();
        let (mut entries, unread) = listed.filter(|_| !is_withheld).unwrap_or((Vec::new(), 1));
        let mut neighbours = self.neighbours(path, Error::is_lasting_answer).await?;
        // A system that cannot be read now is a host too if it has a BIOS.
        let has_bios = |system: &String| {
            entries
                .iter()
                .any(|it| it.belongs_to(system) && names::role(it, link::last_segment(system)) == Some(BIOS))
        };
        neighbours
            .extend(self.other_systems(path, Error::is_lasting_answer).await?.into_iter().filter(has_bios));
        entries.retain(|entry| !entry.is_only_for(&neighbours, path));
        let owners = [&self.root.systems, &self.root.managers].into_iter().flatten().map(|it| link::key(it));
        let entries = named(entries, path, &system, manager.as_ref(), &owners.collect::<Vec<_>>());
        Ok(Survey { system, manager, service, has_neighbours: !neighbours.is_empty(), entries, unread })
    }

    /// Null if there is none, or it needs a licence.
    pub(in crate::redfish) async fn update_service(&mut self) -> Result<Value, Error> {
        let Some(path) = self.root.update_service.clone() else { return Ok(Value::Null) };
        let reply = self.send(Call::new(Method::GET, &path, None)).await?;
        if reply.lacks_licence() || reply.status == StatusCode::FORBIDDEN && !reply.demands_new_password() {
            return Ok(Value::Null);
        }
        Ok(if_present(reply.resource())?.map(|reply| reply.body).unwrap_or_default())
    }
}

/// `owners` are the collections of systems and of managers.
fn named(
    mut entries: Vec<Entry>,
    path: &str,
    system: &Value,
    manager: Option<&(String, Value)>,
    owners: &[String],
) -> Vec<(String, Entry)> {
    // Where they differ, Dell's `Current-` is only its stored copy for a rollback.
    let installed: HashSet<String> =
        entries.iter().filter_map(|entry| entry.dell_device("Installed")).map(String::from).collect();
    entries.retain(|entry| !entry.dell_device("Current").is_some_and(|device| installed.contains(device)));

    let host = link::last_segment(path);
    let active = manager.and_then(|(_, body)| body["Links"]["ActiveSoftwareImage"].href()).map(link::key);
    let is_active = |entry: &Entry| active.as_deref() == Some(&link::key(&entry.path));
    let is_another_boards = |entry: &Entry| {
        manager.is_some_and(|(own, _)| entry.is_only_for(owners, own) && !entry.belongs_to(path))
    };
    let (mut named, mut bios, mut bmc) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        match names::role(&entry, host).filter(|_| !is_another_boards(&entry)) {
            Some(BIOS) => bios.push(entry),
            role if role.is_some() || is_active(&entry) => bmc.push(entry),
            _ => named.push((names::name(&entry, host), entry)),
        }
    }
    if bmc.iter().any(is_active) {
        bmc.retain(is_active);
    }
    let bmc_version = manager.and_then(|(_, body)| body["FirmwareVersion"].text());
    for (name, images, runs) in [(BIOS, bios, system["BiosVersion"].text()), (BMC, bmc, bmc_version)] {
        named.extend(running(name, images, runs).map(|entry| (name.to_owned(), entry)));
    }
    named
}

/// The one of these images that runs. An inventory can show an image that was written but not started,
/// or a second bank, so what the system or the manager says that it `runs` has the last word.
fn running(name: &str, mut images: Vec<Entry>, runs: Option<String>) -> Option<Entry> {
    let Some(runs) = runs else { return images.into_iter().next() };
    // Lenovo's manager puts a build and a date around the version.
    let is_running = |it: &str| version::same(it, &runs) || runs.split(' ').any(|word| word == it);
    let agrees = |image: &Entry| image.version.as_deref().is_some_and(is_running);
    if let Some(at) = images.iter().position(agrees) {
        return Some(images.swap_remove(at));
    }
    let unlisted = || Entry { label: name.to_uppercase(), ..Entry::default() };
    Some(Entry { version: Some(runs), ..images.into_iter().next().unwrap_or_else(unlisted) })
}

fn merged(entries: Vec<(String, Entry)>) -> Vec<Component> {
    let mut components = BTreeMap::new();
    // The BIOS and the BMC come last, and must not fall to the limit.
    let (devices, own): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(name, _)| name != BIOS && name != BMC);
    for (name, Entry { label, version, ids, .. }) in own.into_iter().chain(devices) {
        let key = (name.clone(), version.clone());
        if components.len() == MAX_COMPONENTS && !components.contains_key(&key) {
            continue;
        }
        let component = components.entry(key).or_insert(Component { name, label, version, ids: Vec::new() });
        for id in ids {
            if component.ids.len() < MAX_IDS && !component.ids.contains(&id) {
                component.ids.push(id);
            }
        }
    }
    components.into_values().collect()
}
