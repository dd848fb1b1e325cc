//! `lcmctl boot-assets`: the files that an agent serves to hosts that boot from the network.

mod arch;
mod elf;
mod ipxe;
mod loader;
mod modules;
mod ramdisk;
mod system;

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use self::{arch::Arch, system::Kernel};

/// A name and its content.
type File = (&'static str, Vec<u8>);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build the installer's ramdisk, and collect a kernel and iPXE, from a distribution's files
    Build(Build),
}

#[derive(clap::Args)]
pub struct Build {
    /// Where to write ARCH/{vmlinuz,initrd,snponly.efi,systemd-boot.efi} and x86_64/undionly.kpxe
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The hosts' architecture, which the root, the installer and iPXE have to share
    #[arg(long, value_name = "ARCH", default_value = "x86_64")]
    arch: Arch,
    /// Collect only iPXE, for hosts that boot a script or another product's installer
    #[arg(long, conflicts_with_all = ["kernel_version", "installer", "modules", "systemd_boot"])]
    ipxe_only: bool,
    /// An installed system, or a folder of unpacked packages
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,
    /// The kernel to take, as `uname -r` prints it [default: the newest]
    #[arg(long, value_name = "VERSION")]
    kernel_version: Option<String>,
    /// The static rackwright-installer binary [default: the one beside lcmctl]
    #[arg(long, value_name = "FILE")]
    installer: Option<PathBuf>,
    /// The folder with undionly.kpxe and snponly.efi, or for arm64 the one file [default: the distribution's,
    /// under the root]
    #[arg(long, value_name = "PATH")]
    ipxe: Option<PathBuf>,
    /// The loader for installs by virtual media [default: the distribution's, if the root has it]
    #[arg(long, value_name = "FILE")]
    systemd_boot: Option<PathBuf>,
    /// A further kernel module to include and load; may be repeated
    #[arg(long = "module", value_name = "NAME", value_delimiter = ',')]
    modules: Vec<String>,
}

pub fn run(command: Command) -> Result<()> {
    let Command::Build(build) = command;
    ensure!(build.root.is_dir(), "--root {} is not a folder", build.root.display());
    let (arch, folder) = (build.arch, build.output.join(build.arch.folder()));
    let write = |files: &[File]| {
        publish(&folder, files).with_context(|| format!("cannot write to {}", folder.display()))
    };
    let mut files = ipxe::collect(arch, &build.root, build.ipxe.as_deref())?;
    if build.ipxe_only {
        write(&files)?;
        println!("Wrote {}: iPXE only", folder.display());
        return Ok(());
    }
    let loader = loader::collect(arch, &build.root, build.systemd_boot.as_deref())?;
    let has_loader = loader.is_some();
    files.extend(loader);
    let installer = installer(arch, build.installer)?;
    let kernel = Kernel::find(&build.root, build.kernel_version.as_deref())?;
    let vmlinuz = kernel.image(arch)?;
    let modules = modules::collect(&kernel, &build.modules)?;
    let firmware = system::firmware(&build.root, &modules)?;
    let initrd = ramdisk::build(&installer, &modules, &firmware.found).context("cannot pack the ramdisk")?;

    let size = vmlinuz.len() + initrd.len();
    let megabytes = size as f64 / 1e6;
    ensure!(
        size < arch.max_kernel_and_ramdisk(),
        "the kernel and ramdisk take {megabytes:.1} MB and the limit is {} MB; use a kernel without debug \
         symbols, fewer --module options, or a --root with only the firmware packages that your servers need",
        arch.max_kernel_and_ramdisk() / 1_000_000
    );
    files.extend([("vmlinuz", vmlinuz), ("initrd", initrd)]);
    write(&files)?;

    println!(
        "Wrote {}: Linux {}, {} modules, {} firmware files, {megabytes:.1} MB",
        folder.display(),
        kernel.version,
        modules.len(),
        firmware.found.len()
    );
    if !has_loader {
        println!(
            "Installs by virtual media also need systemd-boot: add the package systemd-boot-efi, or pass --systemd-boot."
        );
    }
    if !firmware.lacking.is_empty() {
        eprintln!(
            "No firmware was found for {}. Some of their devices need it: add linux-firmware, or Debian's \
             firmware-bnx2, firmware-bnx2x, firmware-qlogic, firmware-realtek or firmware-misc-nonfree.",
            firmware.lacking.join(", ")
        );
    }
    Ok(())
}

fn installer(arch: Arch, path: Option<PathBuf>) -> Result<Vec<u8>> {
    const REMEDY: &str =
        "build it with deploy/build-installer and pass the path that it prints as --installer";
    let path = match path {
        Some(path) => path,
        None => std::env::current_exe()?.with_file_name("rackwright-installer"),
    };
    let shown = path.display();
    let binary = fs::read(&path).with_context(|| format!("cannot read the installer {shown}; {REMEDY}"))?;
    let dynamic = elf::Elf::parse(&binary)
        .filter(|elf| elf.arch() == Some(arch))
        .and_then(|elf| elf.is_dynamic())
        .with_context(|| format!("the installer {shown} is not an {arch} Linux program; {REMEDY}"))?;
    ensure!(
        !dynamic,
        "the installer {shown} is dynamically linked, and the ramdisk has no libraries; {REMEDY}"
    );
    Ok(binary)
}

/// Renames only once all files are complete, since an agent may be serving the folder.
fn publish(folder: &Path, files: &[File]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut staged = Vec::new();
    for (name, content) in files {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
        file.as_file().sync_all()?;
        staged.push((file, folder.join(name)));
    }
    for (file, path) in staged {
        file.persist(path)?;
    }
    Ok(fs::File::open(folder)?.sync_all()?)
}
