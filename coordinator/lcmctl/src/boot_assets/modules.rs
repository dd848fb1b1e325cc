//! Chooses kernel modules. It reads the modules themselves, since an unpacked package has no `modules.dep`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{
    elf::Elf,
    system::{KERNEL_PACKAGES, Kernel, SUFFIXES, read_plain},
};

const NETWORK: &str = "alx amd_xgbe atlantic be2net bnx2 bnx2x bnxt_en cxgb4 e1000 e1000e ena enic hclge hinic \
                       hns3 hv_netvsc i40e iavf ice idpf igb igbvf igc ionic ixgbe ixgbevf mlx4_en mlx5_core \
                       netxen_nic nfp qede qlcnic r8169 sfc sfc_siena tg3 virtio_net vmxnet3";
/// Neither USB nor Fibre Channel: a disk that the installer cannot see is one that it cannot overwrite, and
/// a SAN shows other hosts' volumes.
const STORAGE: &str = "3w_9xxx 3w_sas aacraid ahci ahci_platform arcmsr ata_piix hisi_sas_v3_hw hpsa hv_storvsc \
                       isci megaraid_sas mpi3mr mpt3sas mptsas mvsas nvme pm80xx sd_mod smartpqi virtio_blk \
                       virtio_pci virtio_scsi vmd vmw_pvscsi";
/// No device names these; on a full system the kernel runs modprobe for them. SMBIOS has the size of the memory.
const ALWAYS: [&str; 3] = ["dmi_sysfs", "efivarfs", "mlx4_en"];

pub type Modules = BTreeMap<String, Module>;

#[derive(Default)]
pub struct Module {
    pub content: Vec<u8>,
    /// What to load first.
    pub needs: BTreeSet<String>,
    pub aliases: Vec<String>,
    pub firmware: Vec<String>,
    /// Loaded whatever the hardware.
    pub always: bool,
    soft_needs: Vec<String>,
}

impl Module {
    fn read(path: &Path) -> Result<Self> {
        let content = read_plain(path)?;
        let info = Elf::parse(&content).and_then(|elf| elf.section(".modinfo"));
        let info = info.with_context(|| format!("{} is not an x86-64 kernel module", path.display()))?;
        let mut module = Self::default();
        for (key, value) in
            String::from_utf8_lossy(info).split('\0').filter_map(|field| field.split_once('='))
        {
            match key {
                "depends" => {
                    module.needs.extend(value.split(',').filter(|name| !name.is_empty()).map(canonical))
                }
                "alias" => module.aliases.push(value.into()),
                "firmware" => module.firmware.push(value.into()),
                "softdep" => {
                    let before = value.split_whitespace().take_while(|word| *word != "post:");
                    module.soft_needs.extend(before.filter(|word| *word != "pre:").map(canonical));
                }
                _ => {}
            }
        }
        Ok(Self { content, ..module })
    }
}

/// The kernel takes `-` and `_` in a module's name as the same.
fn canonical(name: &str) -> String {
    name.replace('-', "_")
}

fn module_name(path: &Path) -> Option<String> {
    let (name, suffix) = path.file_name()?.to_str()?.rsplit_once(".ko")?;
    SUFFIXES.contains(&suffix).then(|| canonical(name))
}

/// Follows no links: `build` and `source` lead to whole source trees.
fn list(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() { list(&entry.path(), files)? } else { files.push(entry.path()) }
    }
    Ok(())
}

/// The usual drivers that this kernel has as modules, the `extra` ones, and all that they need.
pub fn collect(kernel: &Kernel, extra: &[String]) -> Result<Modules> {
    let mut files = Vec::new();
    list(&kernel.modules, &mut files)?;
    // As with depmod, a vendor's driver under `updates` or `extra` replaces the kernel's own.
    files.sort_by_key(|path| (!path.starts_with(kernel.modules.join("kernel")), path.clone()));
    let paths: BTreeMap<_, _> =
        files.into_iter().filter_map(|path| Some((module_name(&path)?, path))).collect();
    let built_in = fs::read_to_string(kernel.modules.join("modules.builtin")).unwrap_or_default();
    let built_in: BTreeSet<_> = built_in.lines().filter_map(|line| module_name(Path::new(line))).collect();
    let has = |name: &str| paths.contains_key(name) || built_in.contains(name);
    let version = &kernel.version;

    for (kind, drivers) in [("network", NETWORK), ("storage", STORAGE)] {
        ensure!(
            drivers.split_whitespace().any(has),
            "Linux {version} has no {kind} drivers; add its modules ({KERNEL_PACKAGES})"
        );
    }
    let extra: Vec<_> = extra.iter().map(|name| canonical(name)).collect();
    for name in &extra {
        ensure!(
            has(name),
            "Linux {version} has no module {name}; check the name, or add it ({KERNEL_PACKAGES})"
        );
    }

    let usual = NETWORK.split_whitespace().chain(STORAGE.split_whitespace()).chain(ALWAYS).map(String::from);
    let mut wanted: Vec<_> = usual.chain(extra.iter().cloned()).collect();
    let mut modules = Modules::new();
    while let Some(name) = wanted.pop() {
        let Some(path) = paths.get(&name).filter(|_| !modules.contains_key(&name)) else { continue };
        let mut module = Module::read(path)?;
        for need in &module.needs {
            ensure!(
                has(need),
                "module {name} needs {need}, which Linux {version} lacks here ({KERNEL_PACKAGES})"
            );
        }
        module.needs.retain(|need| paths.contains_key(need));
        for soft in &module.soft_needs {
            module.needs.extend(providers(soft, &paths)?);
        }
        module.always = ALWAYS.contains(&&*name) || extra.contains(&name);
        wanted.extend(module.needs.iter().cloned());
        modules.insert(name, module);
    }
    Ok(modules)
}

/// A soft dependency names a module, or an algorithm such as `crc32c` that `crc32c_generic` has as an alias.
fn providers(soft: &str, paths: &BTreeMap<String, PathBuf>) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (name, path) in paths.iter().filter(|(name, _)| name.starts_with(soft)) {
        if name == soft || Module::read(path)?.aliases.iter().any(|alias| canonical(alias) == soft) {
            found.push(name.clone());
        }
    }
    Ok(found)
}
