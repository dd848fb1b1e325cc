//! One member of a firmware inventory.

use rackwright_protocol::firmware::MAX_IDS;
use serde_json::Value;

use crate::redfish::{json::Json, link};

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
const MAX_RELATED: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub path: String,
    pub id: String,
    pub label: String,
    pub version: Option<String>,
    pub description: String,
    pub maker: String,
    pub software_id: String,
    /// The keys of the paths that it is firmware for.
    pub related: Vec<String>,
    /// As `Component::ids`.
    pub ids: Vec<String>,
    /// The BMC says that it cannot write this one by itself.
    pub is_read_only: bool,
}

impl Entry {
    /// `None` for a spare image.
    pub fn running(path: &str, body: &Value) -> Option<Self> {
        let raw = |key: &str| body[key].as_str().unwrap_or_default();
        let is_spare = names_a_spare(raw("Id"))
            || names_a_spare(raw("Name")) && !has_word(raw("Name"), DEVICE_WORDS)
            || body["Active"] == false
            || body["Staged"] == true
            || matches!(body["Status"]["State"].as_str(), Some("Absent" | "StandbySpare"));
        if is_spare {
            return None;
        }
        let text = |key: &str| body[key].text().unwrap_or_default();
        // Some boards give every entry the schema's title as its name.
        let name = body["Name"].text().filter(|name| !name.eq_ignore_ascii_case("Software Inventory"));
        let related = body["RelatedItem"].items().iter().filter_map(Json::href);
        Some(Self {
            path: path.to_owned(),
            id: text("Id"),
            label: name.or_else(|| body["Id"].text())?,
            version: body["Version"].text(),
            description: text("Description"),
            maker: text("Manufacturer"),
            software_id: text("SoftwareId"),
            related: related
                .filter(|it| it.len() <= link::MAX_LINK)
                .take(MAX_RELATED)
                .map(link::key)
                .collect(),
            ids: catalogue_ids(body),
            is_read_only: body["Updateable"] == false,
        })
    }

    /// By its links or, as on Cray blades, by an id such as `Node1.BIOS`.
    pub fn belongs_to(&self, owner: &str) -> bool {
        let owner = link::key(owner);
        let is_below =
            |item: &String| item.strip_prefix(&owner).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        let prefix = self.id.split_once('.').map(|(prefix, _)| prefix);
        self.related.iter().any(is_below)
            || prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(link::last_segment(&owner)))
    }

    pub fn is_only_for(&self, others: &[String], own: &str) -> bool {
        others.iter().any(|other| self.belongs_to(other)) && !self.belongs_to(own)
    }

    /// Dell's ids read `STATE-COMPONENT-VERSION__DEVICE`; older ones end before the device.
    pub fn dell_device(&self, state: &str) -> Option<&str> {
        let rest = self.id.strip_prefix(state)?.strip_prefix('-')?;
        rest.split_once("__").map(|(_, device)| device).or_else(|| rest.split('-').next())
    }
}

pub fn names_a_spare(text: &str) -> bool {
    has_word(text, SPARE_WORDS)
}

fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| words.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

fn catalogue_ids(body: &Value) -> Vec<String> {
    let mut ids = Vec::new();
    let dell = &body["Oem"]["Dell"]["DellSoftwareInventory"];
    let id = body["Id"].as_str().unwrap_or_default();
    if dell.is_object() || id.starts_with("Installed-") || id.starts_with("Current-") {
        let component = body["SoftwareId"].positive::<u64>().or_else(|| dell["ComponentID"].positive());
        ids.extend(component.map(|component| format!("dell:{component}")));
        ids.extend(pci(["VendorID", "DeviceID", "SubVendorID", "SubDeviceID"].map(|key| dell[key].as_str())));
    }
    let hpe = &body["Oem"]["Hpe"];
    if hpe.is_object() {
        let guid = |value: &Value| value.as_str()?.trim().parse::<rackwright_protocol::Uuid>().ok();
        ids.extend(guid(&hpe["DeviceClass"]).map(|class| format!("hpe-class:{class}")));
        // An iLO describes a PCI device by its four ids in a row.
        if let Some(row) = body["Description"].as_str().filter(|row| row.len() == 16) {
            ids.extend(pci([0, 4, 8, 12].map(|at| row.get(at..at + 4))));
        }
        let targets = hpe["Targets"].items().iter().filter_map(guid).take(MAX_IDS);
        ids.extend(targets.map(|target| format!("hpe:{target}")));
    }
    ids
}

fn pci(ids: [Option<&str>; 4]) -> Option<String> {
    let [a, b, c, d] = ids.map(|id| u16::from_str_radix(id?.trim().trim_start_matches("0x"), 16).ok());
    Some(format!("pci:{:04x}:{:04x}:{:04x}:{:04x}", a.filter(|vendor| *vendor != 0)?, b?, c?, d?))
}
