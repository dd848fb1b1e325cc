//! What is local to this process: its machine, its files, and how it ends.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use serde::{Deserialize, Serialize};

use crate::{
    Mac, Uuid,
    hardware::{MAX_DEVICES, is_usable_uuid, same_uuid},
};

/// One that Rackwright runs on, and so must not install or power off by accident.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub uuid: Option<Uuid>,
    pub macs: Vec<Mac>,
}

impl Machine {
    /// Reads sysfs, normally `/sys`. Only root may read the UUID, so the systemd units pass it as a credential.
    /// Without either, the MACs have to do.
    pub fn read(sysfs: &Path) -> Self {
        fn parsed<T: std::str::FromStr>(path: &Path) -> Option<T> {
            fs::read_to_string(path).ok()?.trim().parse().ok()
        }
        let interfaces = fs::read_dir(sysfs.join("class/net")).into_iter().flatten().flatten();
        let mut macs: Vec<Mac> = interfaces
            .map(|interface| interface.path())
            .filter(|interface| interface.join("device").exists())
            // A bond gives all its members one address, while the BMC lists their own.
            .flat_map(|interface| ["address", "bonding_slave/perm_hwaddr"].map(|file| interface.join(file)))
            .filter_map(|file| parsed(&file).filter(|mac: &Mac| mac.is_usable()))
            .collect();
        macs.sort();
        macs.dedup();
        macs.truncate(MAX_DEVICES);
        let passed = || parsed(&Path::new(&std::env::var_os("CREDENTIALS_DIRECTORY")?).join("product_uuid"));
        let uuid = parsed(&sysfs.join("class/dmi/id/product_uuid")).or_else(passed);
        Self { uuid: uuid.filter(|uuid| is_usable_uuid(*uuid)), macs }
    }

    /// Whether a server with this UUID or one of these MACs is this machine.
    pub fn is(&self, uuid: Option<Uuid>, macs: &[Mac]) -> bool {
        self.uuid.zip(uuid).is_some_and(|(own, other)| same_uuid(own, other))
            || macs.iter().any(|mac| self.macs.contains(mac))
    }
}

/// Replaces a file durably, by way of `NAME.new`, with one that only its owner may read. Returns it, open at its end.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let draft = path.with_added_extension("new");
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(std::path::absolute(path)?.parent().unwrap_or(Path::new("/")))?.sync_all()?;
    Ok(file)
}

/// Makes a panic in any task or thread end the process, which would otherwise go on looking healthy.
pub fn abort_on_panic() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        std::process::abort();
    }));
}
