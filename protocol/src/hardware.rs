//! What a server is, as its BMC tells it. Unknown values and placeholders are `None`.

use serde::{Deserialize, Serialize};

use crate::{Mac, Uuid, text};

/// The longest text in any field here, in characters.
pub const MAX_TEXT: usize = 128;
/// The most NICs, disks or GPUs kept for one server.
pub const MAX_DEVICES: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub uuid: Option<Uuid>,
    pub manufacturer: Option<String>,
    pub model: Option<String>,
    pub serial: Option<String>,
    pub sku: Option<String>,
}

impl Identity {
    /// Whether the two cannot be one machine: a UUID or serial that both have differs.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.uuid.zip(other.uuid).is_some_and(|(a, b)| !same_uuid(a, b))
            || self.serial.as_ref().zip(other.serial.as_ref()).is_some_and(|(a, b)| a != b)
    }
}

/// Whether two UUIDs are one, given that SMBIOS, DHCP, Redfish and IPMI disagree on byte order.
pub fn same_uuid(a: Uuid, b: Uuid) -> bool {
    let mut reversed = *a.as_bytes();
    reversed.reverse();
    [a, Uuid::from_bytes(reversed)].iter().any(|a| *a == b || Uuid::from_bytes_le(*a.as_bytes()) == b)
}

/// Whether a UUID can tell machines apart. Boards ship with these fillers.
pub fn is_usable_uuid(uuid: Uuid) -> bool {
    const FILLERS: [Uuid; 2] = [
        uuid::uuid!("03000200-0400-0500-0006-000700080009"),
        uuid::uuid!("12345678-1234-5678-90ab-cddeefaabbcc"),
    ];
    let bytes = uuid.as_bytes();
    bytes.iter().any(|byte| *byte != bytes[0]) && !FILLERS.iter().any(|filler| same_uuid(*filler, uuid))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    pub bios_version: Option<String>,
    pub bmc_version: Option<String>,
    pub cpu: Cpu,
    pub memory_mebibytes: Option<u64>,
    pub nics: Vec<Nic>,
    pub disks: Vec<Disk>,
    #[serde(default)]
    pub gpus: Vec<Gpu>,
}

impl Hardware {
    /// Within the limits above, and with text that is safe to show.
    pub fn bounded(mut self) -> Self {
        self.nics.truncate(MAX_DEVICES);
        self.disks.truncate(MAX_DEVICES);
        self.gpus.truncate(MAX_DEVICES);
        let of_disks = self.disks.iter_mut().flat_map(|Disk { name, vendor, model, serial, wwn, .. }| {
            [vendor, model, serial, wwn].into_iter().flatten().chain([name])
        });
        let of_gpus = self.gpus.iter_mut().flat_map(|gpu| [&mut gpu.vendor, &mut gpu.model]);
        let own = [&mut self.bios_version, &mut self.bmc_version, &mut self.cpu.arch, &mut self.cpu.model];
        let names = self.nics.iter_mut().map(|nic| &mut nic.name);
        for field in of_gpus.chain(own).flatten().chain(of_disks).chain(names) {
            *field = text::clean(field, MAX_TEXT);
        }
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    pub vendor: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cpu {
    /// `x86_64` or `aarch64`.
    pub arch: Option<String>,
    pub model: Option<String>,
    pub sockets: Option<u32>,
    /// Logical processors in all sockets.
    pub threads: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nic {
    pub name: String,
    pub mac: Mac,
    pub speed_mbps: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disk {
    pub name: String,
    pub vendor: Option<String>,
    pub model: Option<String>,
    pub serial: Option<String>,
    pub wwn: Option<String>,
    pub size_bytes: Option<u64>,
    pub rotational: Option<bool>,
}

#[cfg(test)]
mod tests {
    use uuid::uuid;

    use super::*;

    #[test]
    fn a_uuid_matches_itself_in_each_byte_order() {
        let a = uuid!("00112233-4455-6677-8899-aabbccddeeff");
        for b in
            [a, uuid!("33221100-5544-7766-8899-aabbccddeeff"), uuid!("ffeeddcc-bbaa-9988-7766-554433221100")]
        {
            assert!(same_uuid(a, b) && same_uuid(b, a), "{b}");
        }
        assert!(!same_uuid(a, uuid!("00112233-4455-6677-8899-aabbccddeefe")));
    }

    #[test]
    fn fillers_identify_nothing() {
        for filler in [Uuid::nil(), Uuid::max(), uuid!("00020003-0004-0005-0006-000700080009")] {
            assert!(!is_usable_uuid(filler), "{filler}");
        }
        assert!(is_usable_uuid(uuid!("4c4c4544-004c-4c10-8056-c3c04f305233")));
    }
}
