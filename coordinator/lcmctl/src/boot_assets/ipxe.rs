//! Where distributions, and iPXE's own build, keep the chain-loaders.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{File, arch::Arch};

const BIOS: &str = "undionly.kpxe";
const UEFI: &str = "snponly.efi";
const X86_64_NAMES: [&str; 2] = [UEFI, "ipxe-snponly-x86_64.efi"];
const ARM64_NAMES: [&str; 6] = [
    "arm64-efi/snponly.efi",
    "bin-arm64-efi/snponly.efi",
    "arm64/snponly.efi",
    "snponly-arm64.efi",
    "ipxe-arm64.efi",
    UEFI,
];

/// `given` is a folder, or for arm64 the one file.
pub fn collect(arch: Arch, root: &Path, given: Option<&Path>) -> Result<Vec<File>> {
    let usual = ["usr/lib/ipxe", "usr/share/ipxe"].map(|folder| root.join(folder));
    let folders = given.map_or(usual.to_vec(), |folder| vec![folder.into()]);
    let shown = folders[0].display();
    let existing = |names: &[&str]| -> Vec<PathBuf> {
        let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.filter(|path| path.is_file()).collect()
    };
    let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));

    match (arch, given.filter(|path| path.is_file())) {
        (Arch::X86_64, Some(_)) => bail!("x86-64 needs {BIOS} and {UEFI}; pass their folder as --ipxe"),
        (Arch::X86_64, None) => {
            let first = |names: &[&str]| {
                let remedy = "add the package ipxe (Fedora: ipxe-bootimgs-x86), or pass --ipxe";
                read(
                    existing(names)
                        .first()
                        .with_context(|| format!("there is no {} in {shown}; {remedy}", names[0]))?,
                )
            };
            let (bios, uefi) = (first(&[BIOS])?, first(&X86_64_NAMES)?);
            ensure!(
                Arch::of_efi_program(&uefi) != Some(Arch::Arm64),
                "the {UEFI} in {shown} is for arm64; pass --arch arm64"
            );
            Ok(vec![(BIOS, bios), (UEFI, uefi)])
        }
        (Arch::Arm64, file) => {
            for path in file.map_or_else(|| existing(&ARM64_NAMES), |file| vec![file.into()]) {
                let program = read(&path)?;
                if Arch::of_efi_program(&program) == Some(Arch::Arm64) {
                    return Ok(vec![(UEFI, program)]);
                }
            }
            bail!(
                "found no iPXE for arm64 at {shown}; add a package that has one, or build iPXE's \
                 bin-arm64-efi/snponly.efi, and pass the file as --ipxe"
            )
        }
    }
}
