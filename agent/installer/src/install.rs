//! Writing an image, in an order that never leaves a half-written disk bootable.

use std::{
    io::{self, Read},
    time::{Duration, Instant},
};

use rackwright_protocol::image::{Checksum, ConfigDrive};

use crate::{Error, MIB, agent::Agent, config_drive, disk::Disk, download::Download, format, table};

/// Holds the boot sector and the partition table, so it is written last.
const HEAD: usize = MIB as usize;
const CHUNK: usize = 256 << 10;
/// A server's page cache could otherwise hold minutes of writes, and the last flush would look like a hang.
const SYNC_EVERY: u64 = 128 * MIB;
const REPORT_EVERY: Duration = Duration::from_secs(5);

pub fn install(
    agent: &Agent,
    disk: &Disk,
    checksum: &Checksum,
    size: u64,
    config_drive: &ConfigDrive,
) -> Result<(), Error> {
    let drive = config_drive::build(config_drive, disk.sector as u16)?;
    let download = Download::new(agent, size, checksum);
    let (mut image, compression) = format::decompress(&download).map_err(|error| download.explain(error))?;
    let mut head = vec![0; HEAD];
    let length = fill(&mut image, &mut head).map_err(|error| download.explain(error))?;
    head.truncate(length);

    format::require_raw(&head)?;
    let layout = table::lay_out(head, drive, disk.size, disk.sector)?;
    if compression.is_none() && size > layout.room {
        return Err(Error::TooLarge { needed: size, room: layout.room });
    }

    agent.begin(disk.device.target())?;
    disk.erase_signatures()?;
    agent.progress(0)?;

    let mut offset = length as u64;
    let mut chunk = vec![0; CHUNK];
    let mut reported = Instant::now();
    loop {
        let length = fill(&mut image, &mut chunk).map_err(|error| download.explain(error))?;
        if length == 0 {
            break;
        }
        let end = offset + length as u64;
        if end > layout.room {
            return Err(Error::TooLarge { needed: end, room: layout.room });
        }
        disk.write(offset, &chunk[..length])?;
        offset = end;
        if offset.is_multiple_of(SYNC_EVERY) {
            disk.sync()?;
        }
        if reported.elapsed() >= REPORT_EVERY {
            agent.progress(download.percent().min(99))?;
            reported = Instant::now();
        }
    }
    drop(image);
    download.verify()?;

    // Firmware can boot from a backup GPT alone, so the data must be durable before that is written too.
    disk.sync()?;
    for (offset, bytes) in &layout.tail {
        disk.write(*offset, bytes)?;
    }
    disk.sync()?;
    disk.write(0, &layout.head)?;
    disk.sync()
}

/// Fills `buffer` unless the stream ends first.
fn fill(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}
