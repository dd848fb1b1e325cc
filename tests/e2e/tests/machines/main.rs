//! The coordinator and the agent against BMCs, firmware and systems that other people wrote.

mod bios;
mod boot_paths;
mod boot_sector;
mod harvester;
mod ipmi;
mod neighbours;
mod proxy;
mod site;
mod sushy;
mod uefi;
