//! The firmware that runs, picked from an inventory that also lists spare images.

use std::collections::HashSet;

use serde_json::Value;

use super::{client::Client, json::Json, link};
use crate::{Error, Firmware};

const SPARE_WORDS: &[&str] = &[
    "available",
    "backup",
    "golden",
    "inactive",
    "pending",
    "previous",
    "recovery",
    "redundant",
    "rollback",
    "staged",
    "staging",
];
/// A "redundant power supply" or "backup battery" runs its firmware.
const DEVICE_WORDS: &[&str] = &["battery", "power", "psu"];

impl Client {
    pub async fn firmware(&mut self, path: &str) -> Result<Vec<Firmware>, Error> {
        let service = self.get_leniently(self.root.update_service.clone()).await?;
        let mut members = self.members_leniently(self.follow(&service["FirmwareInventory"])).await?;

        // Dell lists some images twice, as `Current-…` and `Installed-…`.
        let installed: HashSet<String> = members
            .iter()
            .filter_map(|path| link::last_segment(path).strip_prefix("Installed-"))
            .map(String::from)
            .collect();
        members.retain(|path| {
            !link::last_segment(path).strip_prefix("Current-").is_some_and(|id| installed.contains(id))
        });

        let mut neighbours = Vec::new();
        if !members.is_empty() && self.members_leniently(self.root.systems.clone()).await?.len() > 1 {
            neighbours = self.systems().await?.iter().map(|system| link::key(&system.path)).collect();
        }
        let own = link::key(path);
        self.gather(members, |entry| {
            let is_neighbours =
                !belongs_to(entry, &own) && neighbours.iter().any(|other| belongs_to(entry, other));
            running(entry).filter(|_| !is_neighbours)
        })
        .await
    }
}

/// By its links or, as on Cray blades, by an id such as `Node1.BIOS`.
fn belongs_to(entry: &Value, system: &str) -> bool {
    let mut related = entry["RelatedItem"].items().iter().filter_map(Json::href).map(link::key);
    let prefix = entry["Id"].as_str().and_then(|id| id.split_once('.')).map(|(prefix, _)| prefix);
    related.any(|item| item.strip_prefix(system).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        || prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(link::last_segment(system)))
}

fn running(entry: &Value) -> Option<Firmware> {
    let has = |key: &str, words: &[&str]| {
        let text = entry[key].as_str().unwrap_or_default().to_ascii_lowercase();
        text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| words.contains(&word))
    };
    let is_spare = has("Id", SPARE_WORDS)
        || has("Name", SPARE_WORDS) && !has("Name", DEVICE_WORDS)
        || entry["Active"] == false
        || entry["Staged"] == true
        || matches!(entry["Status"]["State"].as_str(), Some("Absent" | "StandbySpare"));
    // Some boards give every entry the schema's title as its name.
    let name = entry["Name"].text().filter(|name| !name.eq_ignore_ascii_case("Software Inventory"));
    let name = name.or_else(|| entry["Id"].text())?;
    (!is_spare).then(|| Firmware { name, version: entry["Version"].text() })
}
