//! Readers of firmware catalogues, and which of their entries fit a server.
//!
//! [`read`] takes Dell's `Catalog.xml`, HPE's `fwrepo.json` or Rackwright's own index, gzipped or not,
//! and tells them apart by their content. It holds on to the entries alone, never to the file.

mod dell;
mod entry;
mod fwpkg;
mod hpe;
mod index;
mod input;
mod json;
mod matching;
mod names;

use std::{fmt, io::Read};

pub use entry::Entry;
pub use fwpkg::{Fwpkg, check_fwpkg, is_fwpkg};
pub use matching::{Device, Lookup};
pub use names::{Model, fold, slug};
use rackwright_protocol::text;
use url::Url;

/// Of a catalogue, once it is unpacked.
pub const MAX_BYTES: u64 = 512 << 20;
pub const MAX_ENTRIES: usize = 500_000;
/// Of what is kept of all entries together.
const MAX_KEPT_BYTES: usize = 96 << 20;
/// Of XML elements and of YAML.
const MAX_DEPTH: usize = 32;
const NO_CATALOGUE: &str = "this is not Dell's Catalog.xml, HPE's fwrepo.json or an index with a list `packages`; check the file or URL";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Dell,
    Hpe,
    Index,
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Dell => "Dell",
            Self::Hpe => "HPE",
            Self::Index => "Index",
        })
    }
}

/// What is wrong, after the line or entry where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(what: impl fmt::Display) -> Self {
        Self(text::clean(&what.to_string(), 400))
    }

    fn at(place: impl fmt::Display, what: impl fmt::Display) -> Self {
        Self::new(format_args!("{}: {what}", text::clean(&place.to_string(), 120)))
    }
}

#[derive(Debug)]
pub struct Catalog {
    pub format: Format,
    /// Installable firmware only, in the order of the file.
    pub entries: Vec<Entry>,
    /// How many of a vendor's firmware entries could not be used, and why the first could not.
    pub skipped: Option<(usize, Error)>,
    /// Where the catalogue says that its packages lie.
    base: Option<Url>,
    kept_bytes: usize,
}

pub fn read(file: impl Read) -> Result<Catalog, Error> {
    let (syntax, text, gauge) = input::open(file)?;
    let mut catalog = match syntax {
        input::Syntax::Xml => dell::read(text, &gauge),
        input::Syntax::Json => json::read(text, &gauge),
        input::Syntax::Yaml => index::read_yaml(text, &gauge),
    }?;
    catalog.entries.shrink_to_fit();
    Ok(catalog)
}

impl Catalog {
    fn new(format: Format) -> Self {
        Self { format, entries: Vec::new(), skipped: None, base: None, kept_bytes: 0 }
    }

    /// An entry's URL as far as the catalogue tells it. It may be relative to the catalogue's own.
    pub fn url(&self, entry: &Entry) -> String {
        match self.locate(entry, None, None) {
            Some(url) => url.into(),
            None if self.format == Format::Hpe => format!("../{}", entry.link()),
            None => entry.link().into(),
        }
    }

    /// Where to fetch an entry, given the catalogue's own URL, or a folder that overrides what it says.
    pub fn locate(&self, entry: &Entry, origin: Option<&Url>, folder: Option<&Url>) -> Option<Url> {
        if let Ok(absolute) = Url::parse(entry.link()) {
            return Some(absolute);
        }
        let folder = match (folder, &self.base, origin) {
            (Some(folder), ..) => as_folder(folder.clone()),
            // A mirror that names itself may speak plain HTTP.
            (None, Some(base), Some(origin)) if base.authority() == origin.authority() => {
                origin.join(base.path()).ok()?
            }
            (None, Some(base), _) => base.clone(),
            (None, None, origin) if self.format == Format::Hpe => origin?.join("..").ok()?,
            (None, None, origin) => origin?.clone(),
        };
        folder.join(entry.link()).ok()
    }

    fn add(&mut self, entry: Entry) -> Result<(), String> {
        self.kept_bytes += entry.weight();
        if self.entries.len() == MAX_ENTRIES || self.kept_bytes > MAX_KEPT_BYTES {
            let most = MAX_KEPT_BYTES >> 20;
            return Err(format!(
                "there are over {MAX_ENTRIES} packages, or over {most} MiB of them; split the file"
            ));
        }
        self.entries.push(entry);
        Ok(())
    }

    /// One odd entry must not cost a fleet the rest of a vendor's catalogue.
    fn add_or_skip(&mut self, place: impl fmt::Display, entry: Result<Entry, String>) -> Result<(), Error> {
        match entry {
            Ok(entry) => self.add(entry).map_err(|what| Error::at(place, what))?,
            Err(what) => self.skipped.get_or_insert_with(|| (0, Error::at(place, what))).0 += 1,
        }
        Ok(())
    }
}

fn as_folder(mut url: Url) -> Url {
    if !url.path().ends_with('/') {
        url.set_path(&format!("{}/", url.path()));
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_catalogue_may_have_500000_packages_and_96_mib_of_them() {
        let found = crate::entry::Found { version: "1".into(), link: "a".into(), ..Default::default() };
        let entry = found.finish().unwrap();
        let mut many = Catalog { entries: vec![entry.clone(); 499_999], ..Catalog::new(Format::Index) };
        many.add(entry.clone()).unwrap();
        assert!(many.add(entry.clone()).unwrap_err().contains("500000 packages"));

        for over in [0, 1] {
            let kept_bytes = (96 << 20) - entry.weight() + over;
            let mut heavy = Catalog { kept_bytes, ..Catalog::new(Format::Index) };
            assert_eq!(heavy.add(entry.clone()).is_ok(), over == 0);
        }
    }
}
