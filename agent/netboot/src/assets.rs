//! The only files that are ever served. A name from the network is compared with these and never
//! becomes a path.

use std::path::Path;

use rackwright_protocol::{bmc::BootMode, boot::Arch};

pub const BIOS_IPXE: &str = "x86_64/undionly.kpxe";
pub const UEFI_IPXE: &str = "x86_64/snponly.efi";
pub const ARM64_IPXE: &str = "arm64/snponly.efi";
pub const IPXE: [&str; 3] = [BIOS_IPXE, UEFI_IPXE, ARM64_IPXE];

/// arm64 has no BIOS.
pub fn ipxe(arch: Arch, mode: BootMode) -> &'static str {
    match (arch, mode) {
        (Arch::X86_64, BootMode::Legacy) => BIOS_IPXE,
        (Arch::X86_64, BootMode::Uefi) => UEFI_IPXE,
        (Arch::Arm64, _) => ARM64_IPXE,
    }
}

/// The kernel and the initrd.
pub fn installer(arch: Arch) -> [&'static str; 2] {
    match arch {
        Arch::X86_64 => ["x86_64/vmlinuz", "x86_64/initrd"],
        Arch::Arm64 => ["arm64/vmlinuz", "arm64/initrd"],
    }
}

/// What the kernel is told besides the installer's own arguments.
pub fn console_arguments(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "console=tty0 console=ttyS0,115200 panic=10",
        Arch::Arm64 => "console=tty0 console=ttyAMA0,115200 panic=10",
    }
}

/// What goes on a disc for virtual media: the loader, the kernel and the initrd.
pub fn disc_assets(arch: Arch) -> [&'static str; 3] {
    let [kernel, initrd] = installer(arch);
    let loader = if arch == Arch::Arm64 { "arm64/systemd-boot.efi" } else { "x86_64/systemd-boot.efi" };
    [loader, kernel, initrd]
}

pub fn missing_disc_assets(assets: &Path, arch: Arch) -> Vec<&'static str> {
    disc_assets(arch).into_iter().filter(|name| is_missing(assets, name)).collect()
}

fn is_missing(assets: &Path, name: &str) -> bool {
    !assets.join(name).metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

/// The iPXE that such a host loads, if it is absent or empty.
pub fn missing_ipxe(assets: &Path, arch: Arch, mode: BootMode) -> Option<&'static str> {
    Some(ipxe(arch, mode)).filter(|name| is_missing(assets, name))
}

/// The files that an install in this mode needs and that are absent or empty. A host's architecture
/// is not known until it boots, so a whole set for either will do.
pub fn missing_assets(assets: &Path, mode: BootMode) -> Vec<&'static str> {
    let missing = |arch| -> Vec<_> {
        let needed = [ipxe(arch, mode)].into_iter().chain(installer(arch));
        needed.filter(|name| is_missing(assets, name)).collect()
    };
    if mode == BootMode::Uefi && missing(Arch::Arm64).is_empty() { vec![] } else { missing(Arch::X86_64) }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_mode_needs_its_own_ipxe_and_an_empty_file_is_missing() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, content| {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        };
        let [kernel, initrd] = installer(Arch::X86_64);
        for (name, content) in [(UEFI_IPXE, "x"), (kernel, "x"), (initrd, "")] {
            write(name, content);
        }
        assert_eq!(missing_assets(dir.path(), BootMode::Uefi), [initrd]);
        assert_eq!(missing_ipxe(dir.path(), Arch::X86_64, BootMode::Uefi), None);
        assert_eq!(missing_ipxe(dir.path(), Arch::Arm64, BootMode::Uefi), Some(ARM64_IPXE));

        for name in installer(Arch::Arm64).into_iter().chain([ARM64_IPXE]) {
            write(name, "x");
        }
        assert!(missing_assets(dir.path(), BootMode::Uefi).is_empty());
        assert_eq!(missing_assets(dir.path(), BootMode::Legacy), [BIOS_IPXE, initrd]);
    }
}
