//! Erasing disks, all at once, since a full erase of one takes hours.

use std::{
    iter, ptr,
    sync::{
        atomic::{AtomicBool, AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
};

use rackwright_protocol::{image::Erase, text};

use crate::{
    BlockDevice, Error, Machine,
    agent::{Agent, REPORT_EVERY},
    disk::{Disk, ZERO_STEP},
    efi,
};

/// Steps of a full erase that fail in a row.
const DEAD_AFTER: u32 = 8;

/// A disk that fails does not spare the others, and fails the job.
pub fn clean(
    agent: &Agent,
    machine: &Machine,
    installed: &BlockDevice,
    erase: Erase,
    stop: &AtomicBool,
) -> Result<(), Error> {
    let others = machine.fixed_disks().filter(|disk| erase.data_disks && !ptr::eq(*disk, installed));
    let devices: Vec<_> = iter::once(installed).chain(others).collect();
    let total: u64 = devices.iter().map(|device| device.size_bytes).sum();
    // So that the commonest failure is known to have left every disk alone.
    Disk::open(installed, stop)?;
    agent.begin(installed.target())?;
    efi::forget(machine);
    for device in &devices {
        let what = if erase.full { "every byte" } else { "the signatures" };
        machine.journal.note(format!("erasing {what} of {device}"));
    }
    if erase.full {
        agent.log();
        agent.progress(0)?;
    }

    let (erased, called_off) = (&AtomicU64::new(0), &AtomicBool::new(false));
    thread::scope(|scope| {
        let (done, results) = mpsc::channel();
        for device in devices {
            let done = done.clone();
            scope.spawn(move || {
                let result = Disk::open(device, stop).and_then(|disk| {
                    disk.erase_signatures()?;
                    if erase.full { overwrite(&disk, erased, called_off) } else { Ok(()) }
                });
                machine.journal.note(match &result {
                    Ok(()) => format!("erased {}", device.name),
                    Err(error) => format!("{} is not erased: {}", device.name, text::chain(error)),
                });
                done.send(result).ok();
            });
        }
        drop(done);
        let (mut outcome, mut reported) = (Ok(()), 0);
        loop {
            match results.recv_timeout(REPORT_EVERY) {
                Ok(result) => outcome = outcome.and(result),
                Err(RecvTimeoutError::Disconnected) => return outcome,
                Err(RecvTimeoutError::Timeout) => {}
            }
            // Disks that hang must run into the agent's deadline, and the log must say why.
            let now = erased.load(Ordering::SeqCst);
            if now == reported {
                agent.log_if_due();
                continue;
            }
            reported = now;
            let percent = (u128::from(now) * 100 / u128::from(total)).min(99) as u8;
            agent.progress(percent).inspect_err(|_| called_off.store(true, Ordering::SeqCst))?;
        }
    })
}

/// A bad sector fails the job, but does not leave what lies behind it readable.
fn overwrite(disk: &Disk, erased: &AtomicU64, called_off: &AtomicBool) -> Result<(), Error> {
    let (mut outcome, mut in_a_row) = (Ok(()), 0);
    for start in (0..disk.size).step_by(ZERO_STEP as usize) {
        if called_off.load(Ordering::SeqCst) {
            return Err(Error::Stopped);
        }
        let end = disk.size.min(start + ZERO_STEP);
        let step = disk.zero(start..end).and_then(|()| disk.sync());
        in_a_row = if step.is_ok() { 0 } else { in_a_row + 1 };
        if in_a_row == DEAD_AFTER || matches!(step, Err(Error::Stopped)) {
            return step;
        }
        outcome = outcome.and(step);
        erased.fetch_add(end - start, Ordering::SeqCst);
    }
    outcome
}
