//! Where distributions keep their kernel and firmware.

use std::{
    collections::BTreeMap,
    fs,
    io::Read,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{arch::Arch, modules::Modules};

pub const KERNEL_PACKAGES: &str = "Debian: the package that linux-image-amd64 (or -arm64) depends on; Ubuntu: those of \
                                   linux-image-generic; Fedora: kernel-core and kernel-modules";
pub const SUFFIXES: [&str; 4] = ["", ".xz", ".zst", ".gz"];
const LIB: [&str; 2] = ["usr/lib", "lib"];
const MAX_FILE: u64 = 256 << 20;

pub struct Kernel {
    pub version: String,
    pub modules: PathBuf,
    image: PathBuf,
}

impl Kernel {
    pub fn find(root: &Path, version: Option<&str>) -> Result<Self> {
        let mut kernels = Vec::new();
        for entry in LIB.iter().flat_map(|lib| fs::read_dir(root.join(lib).join("modules"))).flatten() {
            let modules = entry?.path();
            let version = modules.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let images = [root.join(format!("boot/vmlinuz-{version}")), modules.join("vmlinuz")];
            if let Some(image) = images.into_iter().find(|image| image.is_file()) {
                kernels.push(Self { version, modules, image });
            }
        }
        kernels.sort_by_key(|kernel| preference(&kernel.version));
        kernels.dedup_by(|a, b| a.version == b.version);
        let root = root.display();
        ensure!(
            !kernels.is_empty(),
            "{root} has no kernel with modules; install one, or unpack one and pass --root ({KERNEL_PACKAGES})"
        );
        let present = kernels.iter().map(|kernel| &*kernel.version).collect::<Vec<_>>().join(", ");
        let chosen =
            kernels.into_iter().rfind(|kernel| version.is_none_or(|version| version == kernel.version));
        chosen.with_context(|| {
            let version = version.unwrap_or_default();
            format!("{root} has no kernel {version}; add the package linux-image-{version}, or choose from {present}")
        })
    }

    pub fn image(&self, arch: Arch) -> Result<Vec<u8>> {
        let shown = self.image.display();
        let mut image = fs::read(&self.image).with_context(|| {
            format!("cannot read {shown}; where only root may, unpack its package and pass --root ({KERNEL_PACKAGES})")
        })?;
        // Some distributions gzip an arm64 kernel, which UEFI cannot start.
        if image.starts_with(&[0x1f, 0x8b]) {
            let mut plain = Vec::new();
            let unpacked = flate2::bufread::GzDecoder::new(&*image).take(MAX_FILE).read_to_end(&mut plain);
            unpacked
                .with_context(|| format!("cannot unpack {shown}; install or unpack its package again"))?;
            image = plain;
        }
        let fits = match arch {
            Arch::X86_64 => image.get(0x202..0x206) == Some(b"HdrS"),
            Arch::Arm64 => Arch::of_efi_program(&image) == Some(arch),
        };
        ensure!(fits, "{shown} is not an {arch} kernel; check --arch and --root ({KERNEL_PACKAGES})");
        Ok(image)
    }
}

/// Newer is better, but kernels for virtual machines lack servers' drivers.
fn preference(version: &str) -> (bool, Vec<u64>, String) {
    let numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    (!version.contains("-cloud") && !version.contains("-kvm"), numbers.collect(), version.into())
}

#[derive(Default)]
pub struct Firmware {
    /// By path under `/lib/firmware`.
    pub found: BTreeMap<String, Vec<u8>>,
    /// Modules that name firmware, of which none is there.
    pub lacking: Vec<String>,
}

pub fn firmware(root: &Path, modules: &Modules) -> Result<Firmware> {
    let mut firmware = Firmware::default();
    for (name, module) in modules {
        let stays_inside =
            |file: &&String| Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        for file in module.firmware.iter().filter(stays_inside) {
            let folders = ["firmware/updates", "firmware"]
                .iter()
                .flat_map(|sub| LIB.map(|lib| root.join(lib).join(sub)));
            let mut paths =
                folders.flat_map(|folder| SUFFIXES.map(|suffix| folder.join(format!("{file}{suffix}"))));
            if let Some(path) = paths.find(|path| path.is_file()) {
                firmware.found.insert(file.clone(), read_plain(&path)?);
            }
        }
        if !module.firmware.is_empty()
            && !module.firmware.iter().any(|file| firmware.found.contains_key(file))
        {
            firmware.lacking.push(name.clone());
        }
    }
    Ok(firmware)
}

/// Decompresses by suffix, because not every kernel can load compressed modules or firmware by itself.
pub fn read_plain(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = std::io::BufReader::new(fs::File::open(path)?);
        let reader: Box<dyn Read> = match path.extension().and_then(|extension| extension.to_str()) {
            Some("xz") => Box::new(lzma_rust2::XzReader::new(file, true)),
            Some("zst") => Box::new(zstd::Decoder::with_buffer(file)?),
            Some("gz") => Box::new(flate2::bufread::GzDecoder::new(file)),
            _ => Box::new(file),
        };
        let mut content = Vec::new();
        reader.take(MAX_FILE + 1).read_to_end(&mut content)?;
        ensure!(content.len() as u64 <= MAX_FILE, "it is larger than {} MiB", MAX_FILE >> 20);
        Ok(content)
    };
    read().with_context(|| format!("cannot read {}; install or unpack its package again", path.display()))
}
