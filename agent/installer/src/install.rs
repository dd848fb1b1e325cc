//! Writing an image, in an order that never leaves a half-written disk bootable.

use std::{
    io::Read,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, Scope},
    time::Instant,
};

use rackwright_protocol::image::{Checksum, ConfigDrive};

use crate::{
    Error, MIB, Machine,
    agent::{Agent, REPORT_EVERY},
    config_drive,
    disk::{Disk, is_zero},
    download::Download,
    efi,
    image::{self, format, search::Search},
    table::{self, Layout},
    writer::Writer,
};

/// The file of cloud-init that reads config drives. A file system keeps its name as plain bytes.
const CLOUD_INIT: &[u8] = b"DataSourceConfigDrive.py";

/// The bytes at the start of a disk that a BIOS runs.
const BOOT_CODE: usize = 440;

pub struct Order<'a> {
    pub checksum: &'a Checksum,
    pub size: u64,
    pub disk_bytes: u64,
    pub config_drive: &'a ConfigDrive,
    pub keep_data: bool,
}

/// Returns whether the image holds cloud-init.
pub fn install(agent: &Agent, machine: &Machine, disk: &Disk, order: &Order) -> Result<bool, Error> {
    let journal = &machine.journal;
    journal.note(format!("installing {} on {}", order.checksum, disk.device));
    let (layout, cloud_init) = thread::scope(|scope| {
        // A disk that hangs stops the reports of progress, and the log must say why.
        let (_writing, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(REPORT_EVERY) == Err(RecvTimeoutError::Timeout) {
                agent.log_if_due();
            }
        });
        write_body(scope, agent, machine, disk, order)
    })?;
    journal
        .note(format!("the checksum is right; cloud-init was {}found", if cloud_init { "" } else { "not " }));
    efi::register(machine, disk, &layout)?;

    // Firmware can boot from a backup GPT alone, so the data had to be durable before that is written too.
    for (offset, bytes) in &layout.tail {
        disk.write(*offset, bytes)?;
    }
    disk.sync()?;
    disk.write(0, &layout.head)?;
    disk.sync()?;
    journal.note("wrote the config drive and the partition table");
    Ok(cloud_init)
}

/// Writes, verifies and flushes all of the image but its head.
fn write_body<'scope>(
    scope: &'scope Scope<'scope, '_>,
    agent: &'scope Agent,
    machine: &Machine,
    disk: &'scope Disk,
    order: &'scope Order,
) -> Result<(Layout, bool), Error> {
    let drive = config_drive::build(order.config_drive, disk.sector as u16)?;
    let download = Download::start(scope, agent, order.size, order.checksum);
    let (mut image, compression) = format::decompress(&download).map_err(|error| download.explain(error))?;
    let head = image::head(&mut image).map_err(|error| download.explain(error))?;
    let mut search = Search::new(CLOUD_INIT);
    search.feed(&head);

    format::require_raw(&head)?;
    let layout = table::lay_out(head, drive, disk.size, disk.sector)?;
    let needed = order.disk_bytes.max(if compression.is_none() { order.size } else { 0 });
    if needed > layout.room {
        return Err(Error::TooLarge { needed, room: layout.room });
    }
    if machine.efi_variables.is_some() && layout.esps.is_empty() {
        return Err(Error::NoEsp);
    }
    if machine.efi_variables.is_none() && !layout.esps.is_empty() && is_zero(&layout.head[..BOOT_CODE]) {
        return Err(Error::NoBootCode);
    }

    agent.begin(disk.device.target())?;
    if order.keep_data { disk.erase_tables() } else { disk.erase_signatures() }?;
    agent.progress(0)?;

    let (writer, started) = (Writer::start(scope, disk, layout.head.len() as u64, search), Instant::now());
    let copied = copy(agent, &download, &mut image, &writer, &layout);
    let (search, length) = (writer.finish()?, copied?);
    download.verify()?;
    let seconds = started.elapsed().as_secs_f32();
    machine.journal.note(format!("wrote {} MiB in {seconds:.1} s", length.div_ceil(MIB)));
    Ok((layout, search.found()))
}

/// Returns the image's length.
fn copy(
    agent: &Agent,
    download: &Download,
    image: &mut impl Read,
    writer: &Writer,
    layout: &Layout,
) -> Result<u64, Error> {
    let (mut end, mut reported) = (layout.head.len() as u64, Instant::now());
    while let Some(mut chunk) = writer.spare() {
        chunk.length = image::fill(image, chunk.space()).map_err(|error| download.explain(error))?;
        if chunk.length == 0 {
            break;
        }
        end += chunk.length as u64;
        if end > layout.room {
            return Err(Error::TooLarge { needed: end, room: layout.room });
        }
        writer.write(chunk);
        if reported.elapsed() >= REPORT_EVERY {
            agent.progress(download.percent().min(99))?;
            reported = Instant::now();
        }
    }
    Ok(end)
}
