//! Boots a disc as UEFI and systemd-boot would: by El Torito to a FAT volume, and by its loader entry.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use rackwright_protocol::install::BootArgs;

use super::{Host, verify};
use crate::{
    assets::Asset,
    config::Firmware,
    media::{self, SECTOR},
};

/// The stand-ins for the assets are small, and lie at its start.
const MAX_PARTITION: u64 = 1 << 20;

impl Host {
    /// The installer's arguments. `None` for any other image, which runs and does nothing.
    pub(super) async fn disc(&self, url: &str) -> Result<Option<BootArgs>> {
        let Some(length) = media::read(&self.node, url).await? else { return Ok(None) };
        let read = |block: u64, count: u64| {
            media::part(&self.node, url, block * SECTOR..(block * SECTOR + count).min(length))
        };
        let number = |bytes: &[u8], at: usize| {
            let bytes = bytes.get(at..).and_then(<[u8]>::first_chunk).context("the disc is cut short")?;
            anyhow::Ok(u64::from(u32::from_le_bytes(*bytes)))
        };
        let record = read(17, SECTOR).await?;
        if !record.starts_with(b"\0CD001\x01EL TORITO SPECIFICATION") {
            return Ok(None);
        }
        let catalogue = read(number(&record, 71)?, SECTOR).await?;
        let is_for_uefi = catalogue.starts_with(&[1, 0xef]) && catalogue.get(32) == Some(&0x88);
        ensure!(
            is_for_uefi && self.boot.firmware == Firmware::Uefi,
            "the disc has nothing that this firmware boots"
        );

        let partition = read(number(&catalogue, 40)?, MAX_PARTITION).await?;
        let volume = fatfs::FileSystem::new(Cursor::new(partition), fatfs::FsOptions::new())?;
        let file = |path: &str| {
            let mut bytes = Vec::new();
            volume
                .root_dir()
                .open_file(path)
                .with_context(|| format!("the disc has no {path}"))?
                .read_to_end(&mut bytes)?;
            anyhow::Ok(bytes)
        };
        let setting = |path: &str, key: &str| {
            let text = String::from_utf8(file(path)?)?;
            let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
            value.map(str::to_owned).with_context(|| format!("{path} has no {key}"))
        };
        verify(&file("EFI/BOOT/BOOTX64.EFI")?, Asset::DiscLoader)?;
        let entry = format!("loader/entries/{}", setting("loader/loader.conf", "default")?);
        verify(&file(&setting(&entry, "linux")?)?, Asset::Kernel)?;
        verify(&file(&setting(&entry, "initrd")?)?, Asset::Initrd)?;
        Ok(Some(BootArgs::from_command_line(&setting(&entry, "options")?)?))
    }
}
