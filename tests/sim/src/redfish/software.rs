//! The firmware inventory, shaped like each vendor's.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    inventory::MANAGER,
    reply::{collection, link, resource},
};
use crate::{
    firmware::{
        Component::{self, Bios, Bmc, Nic},
        ids,
    },
    model::Server,
    vendors::Vendor,
};

/// What backups hold until an update gives them the version that it replaces.
const FACTORY: &str = "1.0.3";

/// An id, and the entry without what every resource has.
type Entry = (String, Value);

/// As the system shows it.
pub fn bios_version(server: &Server) -> String {
    let version = server.flash.version(Bios);
    if server.profile.profile == Vendor::Hpe { hpe_rom(version) } else { version.to_owned() }
}

/// As the manager shows it.
pub fn bmc_version(server: &Server) -> String {
    let version = server.flash.version(Bmc);
    match server.profile.profile {
        Vendor::Hpe => format!("iLO 5 v{version}"),
        Vendor::Lenovo => format!("TGBT42S {version} 2023-07-05"),
        _ => version.to_owned(),
    }
}

fn hpe_rom(version: &str) -> String {
    format!("A42 v{version} (08/11/2022)")
}

fn previous(server: &Server, component: Component) -> &str {
    server.flash.previous.get(&component).map_or(FACTORY, String::as_str)
}

fn entry(id: &str, name: &str, version: impl Into<Value>, state: &str) -> Entry {
    let status = json!({"State": state, "Health": "OK"});
    (id.to_owned(), json!({"Name": name, "Version": version.into(), "Updateable": true, "Status": status}))
}

fn related(component: Component, (id, mut body): Entry) -> Entry {
    match component {
        Bios => body["RelatedItem"] = json!([link("/redfish/v1/Systems/1/Bios")]),
        Bmc => body["RelatedItem"] = json!([link(MANAGER)]),
        Nic => {}
    }
    (id, body)
}

fn dell(server: &Server) -> Vec<Entry> {
    let mut entries = Vec::new();
    let nic = format!("{} - {}", ids::NIC, server.identity.macs[0].to_string().to_uppercase());
    for (component, name, device) in [
        (Bios, "BIOS", "BIOS.Setup.1-1"),
        (Bmc, "Integrated Dell Remote Access Controller", "iDRAC.Embedded.1-1"),
        (Nic, &nic, "NIC.Embedded.1-1-1"),
    ] {
        let (running, number) = (server.flash.version(component), ids::dell_id(component));
        let [vendor, pci_device, sub_vendor, sub_device] =
            ids::NIC_PCI.map(|id| (component == Nic).then_some(id));
        for (kind, version) in [
            ("Available", server.flash.staged_version(component)),
            ("Current", Some(running).filter(|_| component != Bmc)),
            ("Installed", Some(running)),
            ("Previous", Some(previous(server, component))),
        ] {
            let Some(version) = version else { continue };
            let (id, mut body) =
                entry(&format!("{kind}-{number}-{version}__{device}"), name, version, "Enabled");
            body["SoftwareId"] = number.to_string().into();
            body["Oem"]["Dell"]["DellSoftwareInventory"] = json!({
                "ComponentID": number.to_string(),
                "ComponentType": if component == Bios { "BIOS" } else { "FRMW" },
                "Status": if kind == "Installed" { kind } else { "AvailableForInstallation" },
                "VendorID": vendor,
                "DeviceID": pci_device,
                "SubVendorID": sub_vendor,
                "SubDeviceID": sub_device,
            });
            entries.push((id, body));
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries
}

fn hpe(server: &Server) -> Vec<Entry> {
    /// A board's logic device shares the ROM's target, and differs in its class alone.
    const CPLD_CLASS: &str = "b1ad439a-9dd1-41c1-a496-2da9313f1f07";
    let version = |component| server.flash.version(component).to_owned();
    let all = [
        ("iLO 5", format!("{} Sep 04 2022", version(Bmc)), Some(Bmc), ids::hpe_class(Bmc)),
        ("System ROM", hpe_rom(&version(Bios)), Some(Bios), ids::hpe_class(Bios)),
        ("System Programmable Logic Device", "0x30".into(), Some(Bios), Some(CPLD_CLASS)),
        ("Redundant System ROM", hpe_rom(previous(server, Bios)), None, None),
        (ids::NIC, version(Nic), Some(Nic), None),
    ];
    let describe =
        |(number, (name, version, target, class)): (u8, (_, String, Option<Component>, Option<&str>))| {
            let (id, mut body) = entry(&number.to_string(), name, version, "Enabled");
            let place = if target == Some(Nic) { "PCI-E Slot 1" } else { "System Board" };
            body["Oem"]["Hpe"] = json!({"DeviceClass": class, "DeviceContext": place});
            if let Some(component) = target {
                body["Oem"]["Hpe"]["Targets"] = json!([ids::hpe_target(&server.profile.model, component)]);
            }
            (id, body)
        };
    (1..).zip(all).map(describe).collect()
}

fn lenovo(server: &Server) -> Vec<Entry> {
    let (running, staged) = (|it| server.flash.version(it), |it| server.flash.staged_version(it));
    vec![
        related(Bmc, entry("BMC-Backup", "Firmware:BMC", previous(server, Bmc), "StandbySpare")),
        related(Bmc, entry("BMC-Primary", "Firmware:BMC", running(Bmc), "Enabled")),
        related(Bmc, entry("BMC-Primary-Pending", "Firmware:BMC", staged(Bmc).unwrap_or("-*"), "Disabled")),
        entry("Slot_1.Bundle", &format!("Firmware:DEVICE-{}", ids::NIC), running(Nic), "Enabled"),
        related(Bios, entry("UEFI", "Firmware:UEFI", running(Bios), "Enabled")),
        related(Bios, entry("UEFI-Pending", "Firmware:UEFI", staged(Bios), "Disabled")),
    ]
}

fn supermicro(server: &Server) -> Vec<Entry> {
    let mut entries =
        vec![entry("NIC1", &format!("NIC1 System Slot1 {}", ids::NIC), server.flash.version(Nic), "Enabled")];
    for (component, name, prefix) in [(Bios, "BIOS", "BIOS Date: 08/04/2023 Ver "), (Bmc, "BMC", "")] {
        let shown = |version: Option<&str>| {
            version.map_or("Not Present".into(), |version| format!("{prefix}{version}"))
        };
        entries.push(related(
            component,
            entry(name, name, shown(Some(server.flash.version(component))), "Enabled"),
        ));
        for (kind, version) in [
            ("Backup", server.flash.previous.get(&component).map(String::as_str)),
            ("Golden", Some(FACTORY)),
            ("Staging", server.flash.staged_version(component)),
        ] {
            let spare =
                entry(&format!("{kind}_{name}"), &format!("{name} {kind}"), shown(version), "Enabled");
            entries.push(related(component, spare));
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries
}

fn openbmc_id(purpose: &str, version: &str, state: &str) -> String {
    hex::encode(&Sha256::digest(format!("{purpose} {version} {state}"))[..4])
}

/// The generic profile's ids are names, and OpenBMC's are hashes.
fn plain(server: &Server) -> Vec<Entry> {
    let mut entries = vec![entry("NIC", ids::NIC, server.flash.version(Nic), "Enabled")];
    for (component, name, purpose) in [(Bios, "BIOS", "Host image"), (Bmc, "BMC", "BMC image")] {
        for (suffix, version, state) in [
            ("", Some(server.flash.version(component)), "Enabled"),
            ("-Backup", Some(previous(server, component)), "StandbySpare"),
            ("-Pending", server.flash.staged_version(component), "Disabled"),
        ] {
            let Some(version) = version else { continue };
            let (mut id, mut body) =
                entry(&format!("{name}{suffix}"), &format!("{name}{suffix}"), version, state);
            if server.profile.profile == Vendor::Openbmc {
                id = openbmc_id(purpose, version, state);
                (body["Name"], body["Description"]) = ("Software Inventory".into(), purpose.into());
            }
            entries.push(related(component, (id, body)));
        }
    }
    entries
}

/// `parts` is the path below `FirmwareInventory`.
pub fn document(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let entries = match server.profile.profile {
        Vendor::Dell => dell(server),
        Vendor::Hpe => hpe(server),
        Vendor::Lenovo => lenovo(server),
        Vendor::Supermicro => supermicro(server),
        Vendor::Generic | Vendor::Openbmc | Vendor::IpmiOnly => plain(server),
    };
    match parts {
        [] => Some(collection(path, "SoftwareInventory", entries.into_iter().map(|(id, _)| id))),
        [wanted] => {
            let (_, body) = entries.into_iter().find(|(id, _)| id == wanted)?;
            let name = body["Name"].as_str()?.to_owned();
            Some(resource(path, "SoftwareInventory.v1_3_0", &name, body))
        }
        _ => None,
    }
}
