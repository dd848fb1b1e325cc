//! Makes each target's first inputs and runs them, with those in `found/` that once made it fail.
//! With `FUZZ_CORPUS`, the first inputs are also written there.

mod files;
mod packets;
mod redfish;

use std::{env, fs, path::Path};

fn check(target: &str, run: fn(&[u8]) -> bool, seeds: Vec<Vec<u8>>) {
    assert!(!seeds.is_empty());
    for (number, seed) in seeds.iter().enumerate() {
        assert!(run(seed), "seed {number} is not taken, so the fuzzer would not get far from it");
        if let Some(folder) = env::var_os("FUZZ_CORPUS").map(|corpus| Path::new(&corpus).join(target)) {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
    for found in fs::read_dir(Path::new("found").join(target)).into_iter().flatten() {
        run(&fs::read(found.unwrap().path()).unwrap());
    }
}

macro_rules! targets {
    ($($target:ident: $seeds:path),*) => {$(
        #[test]
        fn $target() {
            check(stringify!($target), rackwright_fuzz::$target::run, $seeds());
        }
    )*};
}

targets!(
    catalogue: files::catalogues, dhcp: packets::dhcp, frames: packets::frames, image: files::images,
    redfish: redfish::conversations, rmcp: packets::rmcp, tftp: packets::tftp
);
