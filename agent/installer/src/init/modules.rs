//! Loads the kernel modules that `lcmctl boot-assets build` put in the ramdisk.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
};

use nix::{
    errno::Errno,
    kmod::{ModuleInitFlags, finit_module},
};
use rackwright_installer::Journal;

/// Holds `NAME.ko` and `index`, whose lines are `needs NAME OTHER`, `alias NAME PATTERN` and `always NAME`.
const FOLDER: &str = "/lib/modules";

#[derive(Default)]
struct Index {
    needs: HashMap<String, Vec<String>>,
    aliases: Vec<(String, String)>,
    always: Vec<String>,
}

impl Index {
    fn parse(text: &str) -> Self {
        let mut index = Self::default();
        for line in text.lines() {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["needs", name, other] => index.needs.entry(name.into()).or_default().push(other.into()),
                ["alias", name, pattern] => index.aliases.push((name.into(), pattern.into())),
                ["always", name] => index.always.push(name.into()),
                _ => {}
            }
        }
        index
    }

    fn drivers(&self, modalias: &str) -> impl Iterator<Item = &String> {
        let matching =
            self.aliases.iter().filter(|(_, pattern)| matches(pattern.as_bytes(), modalias.as_bytes()));
        matching.map(|(name, _)| name)
    }

    /// Appends `name` after all that it needs, leaving out what was `tried`.
    fn order(&self, name: &str, tried: &mut HashSet<String>, order: &mut Vec<String>) {
        if tried.insert(name.into()) {
            for other in self.needs.get(name).into_iter().flatten() {
                self.order(other, tried, order);
            }
            order.push(name.into());
        }
    }
}

pub struct Loader {
    index: Index,
    tried: HashSet<String>,
    seen: HashSet<String>,
    journal: Journal,
}

impl Loader {
    pub fn start(journal: Journal) -> io::Result<Self> {
        let index = Index::parse(&fs::read_to_string(format!("{FOLDER}/index"))?);
        let mut loader = Self { index, tried: HashSet::new(), seen: HashSet::new(), journal };
        loader.load(loader.index.always.clone());
        Ok(loader)
    }

    /// Returns whether any of the devices was of a new kind.
    pub fn load_for(&mut self, mut modaliases: Vec<String>) -> bool {
        modaliases.retain(|modalias| self.seen.insert(modalias.clone()));
        self.load(modaliases.iter().flat_map(|modalias| self.index.drivers(modalias)).cloned().collect());
        !modaliases.is_empty()
    }

    fn load(&mut self, names: Vec<String>) {
        let mut order = Vec::new();
        for name in names {
            self.index.order(&name, &mut self.tried, &mut order);
        }
        for name in order {
            // Makes loading a controller's driver wait for its disks. The file is absent until SCSI is loaded.
            fs::write("/sys/module/scsi_mod/parameters/scan", "sync").ok();
            if let Err(error) = insert(&name) {
                self.journal.note(format!("cannot load module {name}: {error}"));
            }
        }
    }
}

fn insert(name: &str) -> io::Result<()> {
    match finit_module(fs::File::open(format!("{FOLDER}/{name}.ko"))?, c"", ModuleInitFlags::empty()) {
        // ENODEV: one of several variants, made for another CPU.
        Ok(()) | Err(Errno::EEXIST | Errno::ENODEV) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}

/// The shell patterns of module aliases: `*`, `?` and classes such as `[0-4A]`.
fn matches(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skip| matches(rest, &text[skip..])),
        (_, []) => false,
        ([b'[', rest @ ..], [byte, text @ ..]) => rest.iter().position(|c| *c == b']').is_some_and(|end| {
            let class = &rest[..end];
            let in_range =
                class.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(byte));
            (in_range || class.contains(byte)) && matches(&rest[end + 1..], text)
        }),
        ([wanted, rest @ ..], [byte, text @ ..]) => {
            (*wanted == b'?' || wanted == byte) && matches(rest, text)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_finds_its_driver() {
        let index = Index::parse(
            "alias ahci pci:v*d*sv*sd*bc01sc06i01*\n\
             alias e1000 pci:v00008086d0000100Esv*sd*bc*sc*i*\n\
             alias sd_mod scsi:t-0x0?*\n\
             alias cdc usb:v0BDAd0[0-2A]*\n",
        );
        let drivers = |modalias| index.drivers(modalias).cloned().collect::<Vec<_>>();
        assert_eq!(drivers("pci:v00008086d00002922sv00001AF4sd00001100bc01sc06i01"), ["ahci"]);
        assert_eq!(drivers("pci:v00008086d0000100Esv00001AF4sd00001100bc02sc00i00"), ["e1000"]);
        assert_eq!(drivers("scsi:t-0x00"), ["sd_mod"]);
        assert_eq!([drivers("usb:v0BDAd01"), drivers("usb:v0BDAd0A")], [["cdc"], ["cdc"]]);
        for unknown in ["usb:v0BDAd03", "scsi:t-0x0", "pci:v00008086d00002922sv00001AF4sd00001100bc01sc01i80"]
        {
            assert!(drivers(unknown).is_empty(), "{unknown}");
        }
    }

    #[test]
    fn a_module_loads_once_and_after_what_it_needs_even_in_a_cycle() {
        let index = Index::parse("needs ahci libata\nneeds libata scsi\nneeds sd scsi\nneeds scsi ahci\n");
        let (mut tried, mut order) = Default::default();
        index.order("ahci", &mut tried, &mut order);
        index.order("sd", &mut tried, &mut order);
        assert_eq!(order, ["scsi", "libata", "ahci", "sd"]);
    }
}
