//! An OpenStack config drive, as a FAT file system in memory.

use std::io::{self, Cursor, Write};

use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};
use rackwright_protocol::image::ConfigDrive;

use crate::Error;

const LIMIT: usize = 8 << 20;
/// One sector of the largest kind. With it, [`LIMIT`] stays within FAT12.
const CLUSTER: usize = 4096;
/// The boot sector, two FATs and three directories, and the least that fatfs formats with 4 KiB sectors.
const OVERHEAD: usize = 12 * CLUSTER;

pub fn build(drive: &ConfigDrive, sector_size: u16) -> Result<Vec<u8>, Error> {
    let files: Vec<(&str, &[u8])> = [
        Some(("meta_data.json", drive.meta_data.expose().as_bytes())),
        drive.user_data.as_ref().map(|data| ("user_data", data.expose().as_slice())),
        drive.network_data.as_ref().map(|data| ("network_data.json", data.expose().as_bytes())),
        drive.vendor_data.as_ref().map(|data| ("vendor_data.json", data.expose().as_bytes())),
    ]
    .into_iter()
    .flatten()
    .collect();
    let size = files.iter().map(|(_, content)| content.len()).sum();
    if size > LIMIT {
        return Err(Error::ConfigDriveTooLarge { size, limit: LIMIT });
    }
    format(&files, sector_size).map_err(Error::ConfigDrive)
}

fn format(files: &[(&str, &[u8])], sector_size: u16) -> io::Result<Vec<u8>> {
    let size: usize = files.iter().map(|(_, content)| content.len().next_multiple_of(CLUSTER)).sum();
    let mut volume = vec![0; OVERHEAD + size];
    let options = FormatVolumeOptions::new()
        .bytes_per_sector(sector_size)
        .bytes_per_cluster(CLUSTER as u32)
        .max_root_dir_entries(128)
        .volume_id(crate::random() as u32)
        .volume_label(*b"config-2   ");
    fatfs::format_volume(Cursor::new(&mut volume[..]), options)?;

    let filesystem = FileSystem::new(Cursor::new(&mut volume[..]), FsOptions::new())?;
    {
        let folder = filesystem.root_dir().create_dir("openstack")?.create_dir("latest")?;
        for (name, content) in files {
            let mut file = folder.create_file(name)?;
            file.write_all(content)?;
            file.flush()?;
        }
    }
    filesystem.unmount()?;
    Ok(volume)
}
