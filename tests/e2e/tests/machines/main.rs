//! The coordinator and the agent against BMCs, firmware and systems that other people wrote.

mod bios;
mod boot_paths;
mod boot_sector;
mod demand;
mod harvester;
mod ipmi;
mod media;
mod mirror;
mod neighbours;
mod proxy;
mod ramdisk;
mod site;
mod small_host;
mod sushy;
mod uefi;
