//! systemd-boot, which starts the installer from a BMC's virtual CD.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use super::{File, arch::Arch};

/// `None` if the root has none and none is `given`: a rack that boots from the network needs none.
pub fn collect(arch: Arch, root: &Path, given: Option<&Path>) -> Result<Option<File>> {
    let usual = root.join(match arch {
        Arch::X86_64 => "usr/lib/systemd/boot/efi/systemd-bootx64.efi",
        Arch::Arm64 => "usr/lib/systemd/boot/efi/systemd-bootaa64.efi",
    });
    let Some(path) = given.or(usual.is_file().then_some(&usual)) else { return Ok(None) };
    let program = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        Arch::of_efi_program(&program) == Some(arch),
        "{} is not an EFI program for {arch}; pass systemd-boot as --systemd-boot",
        path.display()
    );
    Ok(Some(("systemd-boot.efi", program)))
}
