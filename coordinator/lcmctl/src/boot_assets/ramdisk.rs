//! Packs the initramfs. The same inputs give the same bytes.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use cpio::newc::{Builder, trailer};
use flate2::{Compression, write::GzEncoder};

use super::modules::Modules;

const FOLDER: u32 = 0o040_755;
const FILE: u32 = 0o100_644;
const PROGRAM: u32 = 0o100_755;
const CHARACTER_DEVICE: u32 = 0o020_600;

/// Gzip, because every distribution's kernel unpacks it.
pub fn build(
    installer: &[u8],
    modules: &Modules,
    firmware: &BTreeMap<String, Vec<u8>>,
) -> io::Result<Vec<u8>> {
    let index = index(modules);
    let mut files =
        vec![("init".to_owned(), PROGRAM, installer), ("lib/modules/index".into(), FILE, index.as_bytes())];
    files.extend(
        modules.iter().map(|(name, module)| (format!("lib/modules/{name}.ko"), FILE, &*module.content)),
    );
    files.extend(firmware.iter().map(|(name, content)| (format!("lib/firmware/{name}"), FILE, &**content)));

    // The kernel makes no missing parents.
    let mut folders = BTreeSet::from(["dev", "proc", "sys"]);
    folders.extend(files.iter().flat_map(|(path, ..)| path.match_indices('/').map(|(end, _)| &path[..end])));

    let mut archive = GzEncoder::new(Vec::new(), Compression::default());
    let mut add = |entry: Builder, content: &[u8]| {
        let mut writer = entry.write(&mut archive, content.len().try_into().map_err(io::Error::other)?);
        writer.write_all(content)?;
        writer.finish().map(drop)
    };
    for folder in folders {
        add(Builder::new(folder).mode(FOLDER), &[])?;
    }
    // The kernel opens this as init's standard streams before anything is mounted.
    add(Builder::new("dev/console").mode(CHARACTER_DEVICE).rdev_major(5).rdev_minor(1), &[])?;
    for (path, mode, content) in &files {
        add(Builder::new(path).mode(*mode), content)?;
    }
    trailer(archive)?.finish()
}

/// What the installer reads in place of `modules.dep` and `modules.alias`.
fn index(modules: &Modules) -> String {
    let mut lines = Vec::new();
    for (name, module) in modules {
        lines.extend(module.needs.iter().map(|other| format!("needs {name} {other}\n")));
        lines.extend(module.aliases.iter().map(|pattern| format!("alias {name} {pattern}\n")));
        lines.extend(module.always.then(|| format!("always {name}\n")));
    }
    lines.concat()
}
