//! What `lcmctl bmc inspect` prints. Scripts rely on the JSON's keys.

use std::fmt;

use rackwright_bmc::System;
use rackwright_protocol::{
    Mac, Uuid,
    bmc::{Fingerprint, Power},
    hardware::Hardware,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub systems: Vec<Host>,
    #[serde(skip)]
    pub certificate: Option<Fingerprint>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    path: Option<String>,
    manufacturer: Option<String>,
    model: Option<String>,
    serial: Option<String>,
    /// Where Dell keeps the service tag.
    #[serde(skip)]
    sku: Option<String>,
    uuid: Option<Uuid>,
    power: Option<Power>,
    bios_version: Option<String>,
    bmc_version: Option<String>,
    macs: Vec<Mac>,
    firmware: Vec<Firmware>,
}

#[derive(Serialize)]
struct Firmware {
    name: String,
    version: Option<String>,
}

impl Host {
    pub fn new(system: System, hardware: Hardware, firmware: Vec<rackwright_bmc::Firmware>) -> Self {
        let System { path, identity, power, .. } = system;
        let mut macs: Vec<Mac> = hardware.nics.iter().map(|nic| nic.mac).collect();
        macs.sort();
        Self {
            path: Some(path).filter(|path| !path.is_empty()),
            manufacturer: identity.manufacturer,
            model: identity.model,
            serial: identity.serial,
            sku: identity.sku,
            uuid: identity.uuid,
            power,
            bios_version: hardware.bios_version,
            bmc_version: hardware.bmc_version,
            macs,
            firmware: firmware
                .into_iter()
                .map(|it| Firmware { name: it.name, version: it.version })
                .collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let certificate = self.certificate.map(|certificate| format!("Certificate SHA-256 {certificate}\n"));
        let mut blocks: Vec<String> = self.systems.iter().map(Host::to_string).collect();
        if blocks.is_empty() {
            blocks.push("The BMC lists no hosts.\n".into());
        }
        blocks.extend(certificate);
        out.write_str(&blocks.join("\n"))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.path.as_deref().unwrap_or("Host"))?;
        let width = self.firmware.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
        let firmware =
            |it: &Firmware| format!("{:width$}  {}", it.name, it.version.as_deref().unwrap_or("-"));
        let rows: [(&str, Vec<String>); 10] = [
            ("Manufacturer", Vec::from_iter(self.manufacturer.clone())),
            ("Model", Vec::from_iter(self.model.clone())),
            ("Serial", Vec::from_iter(self.serial.clone())),
            ("SKU", Vec::from_iter(self.sku.clone())),
            ("UUID", self.uuid.iter().map(Uuid::to_string).collect()),
            ("Power", self.power.iter().map(|power| format!("{power:?}")).collect()),
            ("BIOS", Vec::from_iter(self.bios_version.clone())),
            ("BMC", Vec::from_iter(self.bmc_version.clone())),
            ("MACs", self.macs.iter().map(Mac::to_string).collect()),
            ("Firmware", self.firmware.iter().map(firmware).collect()),
        ];
        for (label, values) in rows {
            writeln!(out, "  {label:14}{}", values.first().map_or("-", String::as_str))?;
            for value in values.iter().skip(1) {
                writeln!(out, "  {:14}{value}", "")?;
            }
        }
        Ok(())
    }
}
