//! Disks and images, made and read with the standard tools.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::FileExt,
    path::Path,
    process::{Command, Stdio},
    sync::LazyLock,
};

use rackwright_installer::BlockDevice;
use tempfile::TempDir;

pub const MIB: u64 = 1 << 20;

static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut state = 1u64;
    let words = (0..2 * MIB / 8).flat_map(|_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state.to_be_bytes()
    });
    words.collect()
});

/// Runs a shell line with the path in `$D`, and returns what it printed.
#[track_caller]
pub fn sh(path: &Path, line: &str) -> String {
    // Unlike sgdisk and plain sfdisk, `partition` neither sleeps nor syncs every file system.
    let script = format!(
        "PATH=$PATH:/usr/sbin:/sbin; set -e; partition() {{ printf \"$2\" | sfdisk -X $1 --no-tell-kernel $D; }}\n{line}"
    );
    let output = Command::new("sh").args(["-c", &script]).env("D", path).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "`{line}` failed (tests/run installs the tools): {printed}");
    printed
}

pub struct TestDisk {
    pub device: BlockDevice,
    _dir: TempDir,
}

impl TestDisk {
    pub fn new(size: u64) -> Self {
        Self::within(tempfile::tempdir().unwrap(), size)
    }

    /// On tmpfs, which stands for a disk with no command for zeros.
    pub fn in_memory(size: u64) -> Self {
        Self::within(tempfile::tempdir_in("/dev/shm").unwrap(), size)
    }

    pub fn holding(bytes: &[u8]) -> Self {
        let disk = Self::new(0);
        disk.write(0, bytes);
        Self { device: BlockDevice { size_bytes: bytes.len() as u64, ..disk.device }, ..disk }
    }

    fn within(dir: TempDir, size: u64) -> Self {
        let path = dir.path().join("disk");
        File::create(&path).unwrap().set_len(size).unwrap();
        let device = BlockDevice {
            path,
            name: "/dev/sda".into(),
            size_bytes: size,
            sector_size: 512,
            ..Default::default()
        };
        Self { device, _dir: dir }
    }

    /// 64 MiB that somebody has used: a GPT, with ext4 at 8 MiB and FAT at 40 MiB.
    pub fn used() -> Self {
        let disk = Self::new(64 * MIB);
        disk.sh("partition gpt '8M,16M\\n40M,8M\\n'; mke2fs -qF -t ext4 -E offset=8388608,nodiscard $D 16M
                 mformat -i $D@@40M -T 16384 ::");
        assert_eq!([0, 8, 40].map(|at| disk.signature(at * MIB)), ["gpt", "ext4", "vfat"]);
        disk
    }

    pub fn only(&self) -> &[BlockDevice] {
        std::slice::from_ref(&self.device)
    }

    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        sh(&self.device.path, line)
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.device.path).unwrap()
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) {
        File::options().write(true).open(&self.device.path).unwrap().write_all_at(bytes, offset).unwrap();
    }

    /// What blkid finds at this offset, or nothing.
    pub fn signature(&self, offset: u64) -> String {
        let found = self.sh(&format!("blkid -p -O {offset} -o value -s TYPE -s PTTYPE $D || test $? = 2"));
        found.lines().next().unwrap_or_default().into()
    }

    /// Each partition's offset and size in bytes, as sfdisk reads them.
    pub fn partitions(&self) -> Vec<(u64, u64)> {
        let table: serde_json::Value =
            serde_json::from_str(&self.sh("sfdisk --json $D 2>/dev/null")).unwrap();
        let bytes = |sectors: &serde_json::Value| sectors.as_u64().unwrap() * 512;
        let partitions = table["partitiontable"]["partitions"].as_array().unwrap();
        partitions.iter().map(|partition| (bytes(&partition["start"]), bytes(&partition["size"]))).collect()
    }
}

/// 4 MiB, partitioned by a shell line, with boot code and with noise from 1 MiB to 3 MiB.
pub fn image(partitioning: &str) -> Vec<u8> {
    let image = TestDisk::new(4 * MIB);
    image.sh(partitioning);
    image.write(MIB, &NOISE);
    image.write(0, &[0x90; 440]);
    image.bytes()
}

pub fn gpt_image() -> Vec<u8> {
    image("partition gpt 1M,2M")
}

pub fn mbr_image() -> Vec<u8> {
    image("partition dos '1M,2M,83,*'")
}

pub fn pipe(bytes: &[u8], filter: &str) -> Vec<u8> {
    let mut child =
        Command::new("sh").args(["-c", filter]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(bytes));
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "`{filter}` failed; tests/run installs it");
    output.stdout
}
