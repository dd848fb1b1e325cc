//! The init of the install ramdisk.

mod init;

use std::process::{self, ExitCode};

fn main() -> ExitCode {
    if process::id() != 1 {
        eprintln!(
            "rackwright-installer overwrites disks, so it runs only as the init of its ramdisk; build that \
             with `lcmctl boot-assets build`"
        );
        return ExitCode::from(2);
    }
    init::run()
}
