//! Runs the installer with a plain file as its machine's only disk, for `tests/bench image`.

use std::{env, fs, process::ExitCode, sync::atomic::AtomicBool};

use rackwright_installer::{BlockDevice, Machine};
use rackwright_protocol::{Mac, install::BootArgs, text};

fn main() -> ExitCode {
    let [_, url, path] = &env::args().collect::<Vec<_>>()[..] else {
        eprintln!("usage: write-image URL FILE");
        return ExitCode::from(2);
    };
    let Some(file) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
        eprintln!("{path} is not a plain file; this program writes to no device");
        return ExitCode::from(2);
    };
    let disk = BlockDevice {
        path: path.into(),
        name: path.clone(),
        size_bytes: file.len(),
        sector_size: 512,
        ..BlockDevice::default()
    };
    let args =
        BootArgs { url: url.clone(), mac: Some(Mac([2; 6])), address: Default::default(), gateway: None };
    let machine = Machine { disks: vec![disk], ..Machine::default() };
    match rackwright_installer::run(&args, &machine, &AtomicBool::new(false)) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", text::chain(&error));
            ExitCode::FAILURE
        }
    }
}
