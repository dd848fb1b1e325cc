//! The UEFI boot entry of the installed system.

mod entries;
mod fat;
pub(crate) mod loader;

use self::loader::{FALLBACK, Loaders};
use crate::{
    Error, Machine,
    disk::Disk,
    table::{Esp, Layout},
};

/// Makes the firmware boot the image's loader first. That may fail if firmware finds a loader by itself.
pub fn register(machine: &Machine, disk: &Disk, layout: &Layout) -> Result<(), Error> {
    let Some(variables) = &machine.efi_variables else { return Ok(()) };
    let mut found: Vec<(&Esp, Loaders)> = Vec::new();
    for esp in &layout.esps {
        match loader::find(disk, &layout.head, esp.bytes.clone()) {
            Ok(loaders) => found.push((esp, loaders)),
            Err(error) => {
                machine.journal.note(format!("cannot read partition {} as FAT: {error}", esp.number))
            }
        }
    }
    let best = found.iter().find_map(|(esp, loaders)| Some((esp, loaders.best.as_ref()?)));
    let (esp, path) = best.ok_or(Error::NoLoader(FALLBACK))?;
    match entries::put_first(variables, &entries::load_option(esp, disk.sector, path)) {
        Ok(number) => machine.journal.note(format!("UEFI boots {path} first, as Boot{number:04X}")),
        Err(error) if found.iter().any(|(_, loaders)| loaders.has_fallback) => {
            machine
                .journal
                .note(format!("cannot make a UEFI boot entry ({error}); firmware must find {FALLBACK}"));
        }
        Err(source) => return Err(Error::BootEntry { fallback: FALLBACK, source }),
    }
    Ok(())
}

/// Removes the entries that installs made. One that stays only costs the firmware a moment.
pub fn forget(machine: &Machine) {
    match machine.efi_variables.as_deref().map(entries::remove_ours) {
        None | Some(Ok(0)) => {}
        Some(Ok(_)) => machine.journal.note("removed the UEFI boot entry"),
        Some(Err(error)) => machine.journal.note(format!("cannot remove the UEFI boot entry: {error}")),
    }
}
