//! The only files that are ever served. A name from the network is compared with these and never
//! becomes a path.

use std::path::Path;

use rackwright_protocol::bmc::BootMode;

pub const BIOS_IPXE: &str = "x86_64/undionly.kpxe";
pub const UEFI_IPXE: &str = "x86_64/snponly.efi";
pub const KERNEL: &str = "x86_64/vmlinuz";
pub const INITRD: &str = "x86_64/initrd";

pub fn ipxe(mode: BootMode) -> &'static str {
    match mode {
        BootMode::Legacy => BIOS_IPXE,
        BootMode::Uefi => UEFI_IPXE,
    }
}

/// The files that an install in this mode needs and that are absent or empty.
pub fn missing_assets(assets: &Path, mode: BootMode) -> Vec<&'static str> {
    let present = |name| assets.join(name).metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    [ipxe(mode), KERNEL, INITRD].into_iter().filter(|name| !present(*name)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_mode_needs_its_own_ipxe_and_an_empty_file_is_missing() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("x86_64")).unwrap();
        for (name, content) in [(UEFI_IPXE, "x"), (KERNEL, "x"), (INITRD, "")] {
            fs::write(dir.path().join(name), content).unwrap();
        }
        assert_eq!(missing_assets(dir.path(), BootMode::Uefi), [INITRD]);
        assert_eq!(missing_assets(dir.path(), BootMode::Legacy), [BIOS_IPXE, INITRD]);
    }
}
