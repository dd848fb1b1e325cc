//! The kernel's log, which reaches every console, where standard output reaches only the last.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
};

use nix::libc::{LOG_WARNING, O_NONBLOCK};
use rackwright_installer::Console;

const KMSG: &str = "/dev/kmsg";
/// The kernel drops a record of more than about 1000 bytes.
const RECORD_CHARS: usize = 230;
/// A driver that warns without pause must not hold the installer up.
const MAX_RECORDS: usize = 10_000;

/// Lifts the limit of ten records in five seconds. Without it, some lines are lost, which is no reason to stop.
pub fn unthrottle() {
    fs::write("/proc/sys/kernel/printk_devkmsg", "on\n").ok();
}

/// It works before `/dev` is mounted, too.
#[derive(Default)]
pub struct Kernel {
    records: Option<File>,
}

impl Console for Kernel {
    fn show(&mut self, line: &str) {
        for part in line.chars().collect::<Vec<_>>().chunks(RECORD_CHARS) {
            let line = format!("rackwright-installer: {}\n", String::from_iter(part));
            // Priority 2 is shown even with `quiet`.
            let kmsg = File::options().write(true).open(KMSG);
            if kmsg.and_then(|mut kmsg| kmsg.write_all(format!("<2>{line}").as_bytes())).is_err() {
                io::stderr().write_all(line.as_bytes()).ok();
            }
        }
    }

    fn warnings(&mut self) -> Vec<String> {
        let open = || File::options().read(true).custom_flags(O_NONBLOCK).open(KMSG).ok();
        self.records = self.records.take().or_else(open);
        let Some(records) = &mut self.records else { return Vec::new() };
        let (mut record, mut warnings) = ([0; 8192], Vec::new());
        for _ in 0..MAX_RECORDS {
            match records.read(&mut record) {
                Ok(length) => {
                    warnings.extend(warning(&String::from_utf8_lossy(&record[..length])).map(String::from))
                }
                // Records were overwritten before they were read.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                Err(_) => break,
            }
        }
        warnings
    }
}

/// The text of a record, if it is the kernel's own and a warning or worse. Other facilities count from 8.
fn warning(record: &str) -> Option<&str> {
    let (fields, text) = record.split_once(';')?;
    let priority: i32 = fields.split(',').next()?.parse().ok()?;
    text.lines().next().filter(|_| priority <= LOG_WARNING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kernels_warnings_are_kept() {
        let error = "3,912,8123456,-;I/O error, dev sda; sector 8\n SUBSYSTEM=block\n";
        assert_eq!(warning(error), Some("I/O error, dev sda; sector 8"));
        assert_eq!(warning("5,2,0,-;Kernel command line: rackwright.url=x\n"), None);
        assert_eq!(warning("10,913,8123457,-;rackwright-installer: version 1\n"), None);
    }
}
