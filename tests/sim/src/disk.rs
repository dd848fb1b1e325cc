//! A sparse file as a server's disk, and what firmware, an OS and a test can tell from it.

use std::{
    fs::{self, File},
    io::{self, Cursor, Read},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Mutex,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use gptman::GPT;

use crate::images::{IMAGES, PARTITION};

pub const SIZE: u64 = 64 << 20;
pub const SECTOR: u64 = 512;
pub const MODEL: &str = "Figment SSD";

pub struct Disk {
    pub path: PathBuf,
    /// The image that was found, and the time of the last write before that.
    identified: Mutex<Option<(SystemTime, Option<&'static str>)>>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ConfigDrive {
    pub hostname: Option<String>,
    pub user_data: Option<String>,
    pub network_data: Option<serde_json::Value>,
    pub vendor_data: Option<serde_json::Value>,
}

impl Disk {
    pub fn new(path: PathBuf) -> Self {
        Self { path, identified: Mutex::new(None) }
    }

    pub fn create_if_missing(&self) -> io::Result<()> {
        if self.path.exists() {
            return Ok(());
        }
        // Dated 1970, so that any write shows, even one of zeros; renamed, so that making it does not.
        let draft = self.path.with_extension("new");
        let file = File::create(&draft)?;
        file.set_len(SIZE)?;
        file.set_modified(UNIX_EPOCH)?;
        fs::rename(draft, &self.path)
    }

    pub fn last_write(&self) -> Option<SystemTime> {
        fs::metadata(&self.path).and_then(|file| file.modified()).ok().filter(|time| *time != UNIX_EPOCH)
    }

    /// Whether the first sector holds a partition table, as it does for MBR and GPT alike.
    pub fn is_bootable(&self) -> bool {
        self.read(0, 512).is_ok_and(|mbr| mbr[510..] == [0x55, 0xaa] && mbr[446..510] != [0; 64])
    }

    /// Which of the simulator's images the disk would boot.
    pub fn image(&self) -> Option<&'static str> {
        let written = self.last_write()?;
        let mut identified = self.identified.lock().expect("a panic ends the process");
        if let Some((_, image)) = identified.filter(|(time, _)| *time == written) {
            return image;
        }
        // File times are coarse: a recent one may yet be shared by another write.
        let settled = written.elapsed().is_ok_and(|age| age > Duration::from_secs(1));
        let image = self.identify();
        *identified = settled.then_some((written, image));
        image
    }

    fn identify(&self) -> Option<&'static str> {
        let start = PARTITION.start as u64;
        self.table()?.iter().find(|(_, entry)| entry.is_used() && entry.starting_lba == start / SECTOR)?;
        let content = self.read(start, PARTITION.len()).ok()?;
        IMAGES.iter().find(|image| image.partition() == content).map(|image| image.name)
    }

    /// Whether the first 64 KiB of a partition hold this text.
    pub fn has(&self, marker: &str) -> bool {
        let mut starts = self
            .partitions()
            .into_iter()
            .flat_map(|(start, _)| self.read(start.saturating_mul(SECTOR), 64 << 10));
        starts.any(|bytes| bytes.windows(marker.len()).any(|window| window == marker.as_bytes()))
    }

    /// Finds the drive as cloud-init does: by the label of its file system.
    pub fn config_drive(&self) -> Result<ConfigDrive> {
        for (start, sectors) in self.partitions() {
            let (start, length) = (start.saturating_mul(SECTOR), sectors.saturating_mul(SECTOR));
            ensure!(start.saturating_add(length) <= SIZE, "a partition ends beyond the disk");
            let content = Cursor::new(self.read(start, length as usize)?);
            let Ok(volume) = fatfs::FileSystem::new(content, fatfs::FsOptions::new()) else { continue };
            if !volume.volume_label().eq_ignore_ascii_case("config-2") {
                continue;
            }
            let read = |name: &str| -> io::Result<Vec<u8>> {
                let mut bytes = Vec::new();
                let file = volume.root_dir().open_file(&format!("openstack/latest/{name}"))?;
                file.take(length).read_to_end(&mut bytes)?;
                Ok(bytes)
            };
            let meta = read("meta_data.json").context("the config drive has no meta_data.json")?;
            let meta: serde_json::Value =
                serde_json::from_slice(&meta).context("meta_data.json is not JSON")?;
            let hostname = ["hostname", "local-hostname"].into_iter().find_map(|key| meta[key].as_str());
            let user_data = read("user_data").ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let json = |name: &str| {
                let parsed = read(name).ok().map(|bytes| serde_json::from_slice(&bytes));
                parsed.transpose().with_context(|| format!("{name} is not JSON"))
            };
            let (network_data, vendor_data) = (json("network_data.json")?, json("vendor_data.json")?);
            return Ok(ConfigDrive {
                hostname: hostname.map(str::to_owned),
                user_data,
                network_data,
                vendor_data,
            });
        }
        Ok(ConfigDrive::default())
    }

    /// The first sector and the length of each GPT or primary MBR partition.
    fn partitions(&self) -> Vec<(u64, u64)> {
        if let Some(table) = self.table() {
            let used = table.iter().filter(|(_, entry)| entry.is_used());
            return used.filter_map(|(_, entry)| Some((entry.starting_lba, entry.size().ok()?))).collect();
        }
        let entries = self.read(446, 64).unwrap_or_default();
        let number = |bytes: &[u8]| u64::from(u32::from_le_bytes(std::array::from_fn(|i| bytes[i])));
        let used = entries.chunks_exact(16).filter(|entry| entry[4] != 0);
        used.map(|entry| (number(&entry[8..]), number(&entry[12..]))).collect()
    }

    fn table(&self) -> Option<GPT> {
        let mut file = io::BufReader::new(File::open(&self.path).ok()?);
        GPT::read_from(&mut file, SECTOR).ok().filter(|_| self.is_bootable())
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(&self.path)?.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }
}
