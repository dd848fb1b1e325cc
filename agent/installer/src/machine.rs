//! The machine that the installer runs on, as its caller found it.

use std::path::PathBuf;

use rackwright_protocol::{
    Mac, Uuid,
    hardware::{self, Cpu, Hardware, MAX_DEVICES, MAX_TEXT, Nic},
    install::TargetDisk,
    text,
};

use crate::Journal;

#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// From SMBIOS.
    pub uuid: Option<Uuid>,
    /// Of the NIC that reaches the agent. Without it, the kernel arguments must name one.
    pub mac: Option<Mac>,
    pub bios_version: Option<String>,
    pub cpu: Cpu,
    pub memory_mebibytes: Option<u64>,
    pub nics: Vec<Nic>,
    pub disks: Vec<BlockDevice>,
    /// Where efivarfs is mounted, if UEFI started the machine.
    pub efi_variables: Option<PathBuf>,
    pub journal: Journal,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockDevice {
    /// What to open: a device node or a plain file.
    pub path: PathBuf,
    /// Such as `/dev/sda`.
    pub name: String,
    /// Other names that the `deviceName` hint may use, such as `/dev/disk/by-path/…`.
    pub aliases: Vec<String>,
    pub size_bytes: u64,
    /// The logical sector size, in bytes.
    pub sector_size: u32,
    pub model: Option<String>,
    pub vendor: Option<String>,
    pub serial: Option<String>,
    /// With its vendor extension, if it has one.
    pub wwn: Option<String>,
    pub hctl: Option<String>,
    pub rotational: bool,
    /// USB disks and virtual media count as removable.
    pub removable: bool,
    pub read_only: bool,
}

impl Machine {
    /// What an inspection reports. It lists only the disks that an install could take.
    pub(crate) fn hardware(&self) -> Hardware {
        let tidy = |value: &Option<String>| value.as_deref().map(|value| text::clean(value, MAX_TEXT));
        let describe = |disk: &BlockDevice| hardware::Disk {
            name: text::clean(&disk.name, MAX_TEXT),
            vendor: tidy(&disk.vendor),
            model: tidy(&disk.model),
            serial: tidy(&disk.serial),
            wwn: tidy(&disk.wwn),
            size_bytes: Some(disk.size_bytes),
            rotational: Some(disk.rotational),
        };
        Hardware {
            bios_version: tidy(&self.bios_version),
            cpu: Cpu { model: tidy(&self.cpu.model), ..self.cpu.clone() },
            memory_mebibytes: self.memory_mebibytes,
            nics: self.nics.iter().take(MAX_DEVICES).cloned().collect(),
            disks: self.fixed_disks().take(MAX_DEVICES).map(describe).collect(),
            ..Hardware::default()
        }
    }

    pub(crate) fn fixed_disks(&self) -> impl Iterator<Item = &BlockDevice> {
        self.disks.iter().filter(|disk| disk.unfit().is_none())
    }
}

impl BlockDevice {
    /// Why no job may write to it.
    pub(crate) fn unfit(&self) -> Option<&'static str> {
        [(self.removable, "removable"), (self.read_only, "read-only"), (self.size_bytes == 0, "empty")]
            .into_iter()
            .find_map(|(applies, reason)| applies.then_some(reason))
    }

    pub(crate) fn target(&self) -> TargetDisk {
        TargetDisk {
            name: self.name.clone(),
            serial: self.serial.clone(),
            wwn: self.wwn.clone(),
            size_bytes: self.size_bytes,
        }
    }
}
