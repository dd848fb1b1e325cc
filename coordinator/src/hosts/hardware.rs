//! A server's hardware as its BareMetalHost shows it: in the status, and in labels for selectors.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_api::{
    host::{self, HardwareDetails},
    keys,
};
use rackwright_protocol::{
    hardware::{Cpu, Hardware, MAX_TEXT},
    report::ServerReport,
    text,
};
use serde_json::{Map, json};

use super::{Host, Record};
use crate::{
    scene::Scene,
    write::{Verb, Write},
};

/// What the BMC lists, completed by an inspection. Disks are as the installer sees them, since hints go by that.
fn combine(mut listed: Hardware, found: Hardware) -> Hardware {
    let is_new = |mac| listed.nics.iter().all(|known| known.mac != mac);
    let more: Vec<_> = found.nics.into_iter().filter(|nic| is_new(nic.mac)).collect();
    listed.nics.extend(more);
    Hardware {
        bios_version: listed.bios_version.or(found.bios_version),
        cpu: Cpu {
            arch: listed.cpu.arch.or(found.cpu.arch),
            model: listed.cpu.model.or(found.cpu.model),
            sockets: listed.cpu.sockets.or(found.cpu.sockets),
            threads: listed.cpu.threads.or(found.cpu.threads),
        },
        memory_mebibytes: listed.memory_mebibytes.or(found.memory_mebibytes),
        disks: if found.disks.is_empty() { listed.disks } else { found.disks },
        gpus: if listed.gpus.is_empty() { found.gpus } else { listed.gpus },
        ..listed
    }
}

pub fn details(facts: &ServerReport, record: Option<&Record>) -> Option<HardwareDetails> {
    let found = facts.inspected.as_ref().or(record.and_then(|record| record.inspected.as_deref()));
    let found = found.cloned().unwrap_or_default().bounded();
    let (identity, hardware) = (&facts.identity, combine(facts.hardware.clone()?, found));
    let text =
        |value: &Option<String>| value.as_ref().map(|value| text::clean(value, MAX_TEXT)).unwrap_or_default();
    let number = |value: Option<u64>| value.and_then(|value| value.try_into().ok()).unwrap_or(0);
    let nics = hardware.nics.iter().map(|nic| host::Nic {
        name: text::clean(&nic.name, MAX_TEXT),
        mac: nic.mac.to_string(),
        speed_gbps: (nic.speed_mbps.unwrap_or(0) / 1000).into(),
    });
    let storage = hardware.disks.iter().map(|disk| host::Storage {
        name: text::clean(&disk.name, MAX_TEXT),
        vendor: text(&disk.vendor),
        model: text(&disk.model),
        serial_number: text(&disk.serial),
        wwn: text(&disk.wwn),
        size_bytes: number(disk.size_bytes),
        rotational: disk.rotational,
    });
    Some(HardwareDetails {
        system_vendor: host::SystemVendor {
            manufacturer: text(&identity.manufacturer),
            product_name: text(&identity.model),
            serial_number: text(&identity.serial),
        },
        firmware: host::Firmware { bios: host::Bios { version: text(&hardware.bios_version) } },
        ram_mebibytes: number(hardware.memory_mebibytes),
        cpu: host::Cpu {
            arch: text(&hardware.cpu.arch),
            model: text(&hardware.cpu.model),
            count: hardware.cpu.threads.unwrap_or(0).into(),
        },
        nics: nics.collect(),
        storage: storage.collect(),
        gpus: hardware
            .gpus
            .iter()
            .map(|gpu| host::Gpu { vendor: text(&gpu.vendor), model: text(&gpu.model) })
            .collect(),
    })
}

/// What is unknown gets no label.
pub fn labels(facts: &ServerReport, record: Option<&Record>) -> BTreeMap<String, String> {
    let Some(details) = details(facts, record) else { return BTreeMap::new() };
    let count = |count: i64| if count > 0 { count.to_string() } else { String::new() };
    let labels = [
        ("manufacturer", details.system_vendor.manufacturer),
        ("model", details.system_vendor.product_name),
        ("cpu-arch", details.cpu.arch),
        ("cpu-threads", count(details.cpu.count)),
        ("memory-gib", count(details.ram_mebibytes.saturating_add(512) / 1024)),
        ("nics", count(details.nics.len() as i64)),
        ("disks", count(details.storage.len() as i64)),
        ("gpus", count(details.gpus.len() as i64)),
        ("gpu-model", details.gpus.first().map(|gpu| gpu.model.clone()).unwrap_or_default()),
    ];
    let labels =
        labels.into_iter().map(|(key, value)| (format!("{}{key}", keys::HARDWARE), label_value(&value)));
    labels.filter(|(_, value)| !value.is_empty()).collect()
}

pub fn relabel(scene: &Scene, host: &Host) -> Option<Write> {
    let facts =
        scene.servers.get(host.server.as_ref().ok()?)?.facts.filter(|facts| facts.hardware.is_some())?;
    let (wanted, present) = (labels(facts, host.record.as_ref()), host.object.labels());
    let stale = present.keys().filter(|key| key.starts_with(keys::HARDWARE) && !wanted.contains_key(*key));
    let changed = wanted.iter().filter(|(key, value)| present.get(*key) != Some(value));
    let patch: Map<_, _> = stale
        .map(|key| (key.clone(), json!(null)))
        .chain(changed.map(|(key, value)| (key.clone(), json!(value))))
        .collect();
    (!patch.is_empty())
        .then(|| Write::new(Verb::Patch(json!({"metadata": {"labels": patch}})), host.object.clone()))
}

/// Lower-case words with dashes between them, as much of them as a label holds.
fn label_value(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut value = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    value.truncate(63);
    value.trim_matches(['-', '_']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_makes_a_valid_label() {
        assert_eq!(
            ["Dell Inc.", "x86_64", " <b>Über</b>_", "…"].map(label_value),
            ["dell-inc", "x86_64", "b-ber-b", ""]
        );
        assert_eq!(label_value(&"ab ".repeat(40)).len(), 62);
    }
}
