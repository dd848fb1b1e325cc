//! What inventories and catalogues know a model and its components by.

use sha2::{Digest, Sha256};

use super::Component;

pub const MODEL: &str = "FS-1100";
pub const NIC: &str = "Figment N25 Network Adapter";
/// Vendor, device, subsystem vendor and subsystem.
pub const NIC_PCI: [&str; 4] = ["15B3", "F025", "15B3", "00A9"];

/// Dell's `SystemID`. In hex it has a leading zero, as the real ones do.
pub fn model_number(model: &str) -> u16 {
    let digest = Sha256::digest(model);
    0x100 + u16::from_be_bytes([digest[0], digest[1]]) % 0xf00
}

/// The start of Lenovo's `SKU`.
pub fn machine_type(model: &str) -> String {
    format!("7{:03X}", model_number(model))
}

/// Dell's component id. Devices with 0 are known by their PCI ids.
pub fn dell_id(component: Component) -> u32 {
    match component {
        Component::Bios => 159,
        Component::Bmc => 25227,
        Component::Nic => 0,
    }
}

pub fn hpe_target(model: &str, component: Component) -> String {
    match component {
        Component::Bios => format!("00000000-0000-0000-0000-{:012x}", model_number(model)),
        Component::Bmc => "4764a662-b342-4fc7-9ce9-258c5d99e815".into(),
        Component::Nic => {
            format!("a6b1a447-382a-5a4f-{}-{}", NIC_PCI[0], NIC_PCI[1..].concat()).to_lowercase()
        }
    }
}

pub fn hpe_class(component: Component) -> Option<&'static str> {
    match component {
        Component::Bios => Some("aa148d2e-6e09-453e-bc6f-63baa5f5ccc4"),
        Component::Bmc => Some("2f317b9d-c9e3-4d76-bff6-b9d0d085a952"),
        Component::Nic => None,
    }
}

/// A version's runs of digits, which order it.
pub fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|run| run.parse().ok()).collect()
}

/// Versions and models go into paths, file names and XML as they are.
pub fn check_word(what: &str, word: &str) -> anyhow::Result<()> {
    let plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    anyhow::ensure!(
        plain && (2..=32).contains(&word.len()),
        "{what} must be 2 to 32 letters, digits, dots, dashes and underscores"
    );
    Ok(())
}
