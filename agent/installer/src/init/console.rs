use std::{
    fs,
    io::{self, Write},
};

use rackwright_protocol::text;

/// The kernel drops a record of more than about 1000 bytes.
const RECORD_CHARS: usize = 230;

/// Lifts the limit of ten records in five seconds. Without it, some lines are lost, which is no reason to stop.
pub fn unthrottle() {
    fs::write("/proc/sys/kernel/printk_devkmsg", "on\n").ok();
}

/// Goes through the kernel's log, which reaches every console, where standard output reaches only the last.
pub fn log(message: &str) {
    let message: Vec<char> = text::clean(message, 4000).chars().collect();
    for part in message.chunks(RECORD_CHARS) {
        let line = format!("rackwright-installer: {}\n", String::from_iter(part));
        // Priority 2 is shown even with `quiet`.
        let kmsg = fs::File::options().write(true).open("/dev/kmsg");
        if kmsg.and_then(|mut kmsg| kmsg.write_all(format!("<2>{line}").as_bytes())).is_err() {
            io::stderr().write_all(line.as_bytes()).ok();
        }
    }
}
