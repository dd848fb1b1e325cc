//! The coordinator and the agent against BMCs, firmware and systems that other people wrote.

mod bios;
mod ipmi;
mod site;
mod sushy;
mod uefi;
