//! The installer as a bootable disc, for a BMC's virtual drive.

mod fat;
mod iso;
mod layout;
mod routes;

use std::{
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use ipnet::Ipv4Net;
use rackwright_protocol::{
    OperationId, Secret, boot::Arch, install::BootArgs, plan::ServerPlan, report::Problem,
};
pub use routes::{router, url};
use serde::{Deserialize, Serialize};

use self::{
    fat::Node,
    layout::{Content, Layout},
};
use crate::{
    agent::Agent,
    record::{Running, ServerRecord},
};

/// All that it takes to make the same bytes again, after a restart too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disc {
    pub operation: OperationId,
    /// In its URL, which BMCs show to all their users.
    pub token: Secret,
    arch: Arch,
    arguments: Secret,
    /// The length and time of each asset. A BMC must not get half of an old kernel and half of a new one.
    editions: Vec<(u64, i64, i64)>,
}

pub fn arch(server: &ServerRecord) -> Arch {
    let named = server.facts.hardware.as_ref().and_then(|hardware| hardware.cpu.arch.as_deref());
    if named == Some("aarch64") { Arch::Arm64 } else { Arch::X86_64 }
}

impl Disc {
    pub async fn new(
        agent: &Agent,
        order: &ServerPlan,
        running: &Running,
        arch: Arch,
    ) -> Result<Self, Problem> {
        let assignment = order.assignment().ok_or_else(super::no_address)?;
        let address = Ipv4Net::new_assert(assignment.address, assignment.subnet.network.prefix_len());
        let origin = super::files::origin(agent, assignment.address.into(), "host").await?;
        let arguments = BootArgs {
            url: format!("{origin}/install/{}", running.token.expose()),
            mac: order.reservation.as_ref().and_then(|reservation| reservation.mac),
            address,
            gateway: assignment.subnet.gateway,
        };
        Self::of(&agent.config.netboot().assets, running.id, arch, &arguments).map_err(|error| {
            let message =
                format!("the agent cannot make the installer's disc ({error}); build the boot assets again");
            Problem::new("BootAssetsMissing", message)
        })
    }

    fn of(assets: &Path, operation: OperationId, arch: Arch, arguments: &BootArgs) -> io::Result<Self> {
        let editions = paths(assets, arch).map(|path| edition(&File::open(path)?));
        let disc = Self {
            operation,
            token: Secret::new(hex::encode(rand::random::<[u8; 16]>())),
            arch,
            arguments: Secret::new(arguments.to_command_line()),
            editions: editions.into_iter().collect::<io::Result<_>>()?,
        };
        disc.open(assets).map(|_| disc)
    }

    fn open(&self, assets: &Path) -> io::Result<Layout> {
        let [loader, kernel, initrd] = paths(assets, self.arch).map(|path| {
            let file = File::open(path)?;
            match edition(&file)? {
                edition if self.editions.contains(&edition) => Ok(Content::File(file, edition.0)),
                _ => Err(io::Error::other("the boot assets have been replaced")),
            }
        });
        let program = if self.arch == Arch::Arm64 { "BOOTAA64.EFI" } else { "BOOTX64.EFI" };
        let (arguments, consoles) =
            (self.arguments.expose(), rackwright_netboot::console_arguments(self.arch));
        let entry =
            format!("title Rackwright\nlinux /vmlinuz\ninitrd /initrd\noptions {arguments} {consoles}\n");
        let text = |name, text: &str| Node::File(name, Content::Bytes(text.into()));
        let settings = vec![
            text("loader.conf", "default install.conf\ntimeout 0\neditor no\n"),
            Node::Folder("entries", vec![text("install.conf", &entry)]),
        ];
        let partition = fat::volume(vec![
            Node::Folder("EFI", vec![Node::Folder("BOOT", vec![Node::File(program, loader?)])]),
            Node::Folder("loader", settings),
            Node::File("vmlinuz", kernel?),
            Node::File("initrd", initrd?),
        ]);
        partition.map(iso::around).ok_or_else(|| io::Error::other("the boot assets take over 250 MiB"))
    }
}

fn paths(assets: &Path, arch: Arch) -> [PathBuf; 3] {
    rackwright_netboot::disc_assets(arch).map(|name| assets.join(name))
}

fn edition(file: &File) -> io::Result<(u64, i64, i64)> {
    file.metadata().map(|file| (file.len(), file.mtime(), file.mtime_nsec()))
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        io::{Cursor, Read},
    };

    use super::*;

    #[test]
    fn a_fat_driver_finds_the_assets_and_the_arguments_where_the_catalogue_points() {
        let arguments = BootArgs {
            url: "http://a/b".into(),
            mac: None,
            address: "192.0.2.9/24".parse().unwrap(),
            gateway: None,
        };
        // The second is too large for the counts of sectors that have 16 bits.
        for (arch, program, size) in
            [(Arch::X86_64, "bootx64.efi", 4096), (Arch::Arm64, "bootaa64.efi", 34 << 20)]
        {
            let dir = tempfile::tempdir().unwrap();
            let contents = [b"loader".to_vec(), b"kernel".repeat(1000), b"ramdisk!".repeat(size / 8)];
            for (path, content) in paths(dir.path(), arch).iter().zip(&contents) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, content).unwrap();
            }
            let disc = Disc::of(dir.path(), OperationId(1), arch, &arguments).unwrap();
            let layout = disc.open(dir.path()).unwrap();
            let iso = layout.read(0, layout.length as usize).unwrap();
            assert!(layout.read(70_001, 30_000).unwrap() == iso[70_001..100_001]);

            let at =
                |offset: usize| u32::from_le_bytes(*iso[offset..].first_chunk().unwrap()) as usize * 2048;
            assert_eq!(at(16 * 2048 + 80), iso.len());
            let catalogue = at(17 * 2048 + 71);
            let words = iso[catalogue..][..32].as_chunks().0.iter().map(|word| u16::from_le_bytes(*word));
            assert_eq!(words.fold(0, u16::wrapping_add), 0);
            let partition = Cursor::new(iso[at(catalogue + 40)..].to_vec());
            let volume = fatfs::FileSystem::new(partition, fatfs::FsOptions::new()).unwrap();
            assert_eq!(volume.fat_type(), fatfs::FatType::Fat16);
            let read = |name: &str| {
                let mut bytes = Vec::new();
                volume.root_dir().open_file(name).unwrap().read_to_end(&mut bytes).unwrap();
                bytes
            };
            assert!([&format!("efi/boot/{program}"), "vmlinuz", "initrd"].map(read) == contents);
            let entry = String::from_utf8(read("loader/entries/install.conf")).unwrap();
            assert_eq!(BootArgs::from_command_line(&entry).as_ref(), Ok(&arguments));

            fs::write(&paths(dir.path(), arch)[1], "a new kernel").unwrap();
            assert!(disc.open(dir.path()).is_err());
        }
    }
}
