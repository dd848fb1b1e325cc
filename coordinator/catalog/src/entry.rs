//! One installable package.

use rackwright_protocol::{firmware::MAX_PACKAGE_BYTES, image::Checksum, text};
use url::Url;

/// These are what a FirmwarePackage takes.
const MAX_VERSION: usize = 128;
const MAX_LINK: usize = 1024;
const MAX_FILENAME: usize = 200;
const MAX_NAME: usize = 200;
/// Of the devices that one entry is for, and of its models.
pub(crate) const MAX_TARGETS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Name, version, link, checksum, requirement and ids, a line each. With a `String` for each, a large
    /// catalogue would take more memory than its file.
    lines: Box<str>,
    /// Dell's numbers of the models that it is for, in order.
    pub(crate) systems: Box<[u32]>,
    size: u64,
    power_off: bool,
}

/// An entry as a reader has found it.
#[derive(Default)]
pub(crate) struct Found {
    pub name: String,
    pub version: String,
    /// A URL, which may be relative.
    pub link: String,
    pub checksum: Option<Checksum>,
    pub size: Option<u64>,
    pub requires: String,
    pub power_off: bool,
    /// Spelt as those of a server's components.
    pub ids: Vec<String>,
    pub systems: Vec<u32>,
}

impl Found {
    pub fn finish(mut self) -> Result<Entry, String> {
        let limited = |what: &str, value: &str, limit: usize| match text::clean(value, limit + 1) {
            value if value.chars().count() > limit => {
                Err(format!("its {what} is over {limit} characters long"))
            }
            value => Ok(value),
        };
        let (version, link) =
            (limited("version", &self.version, MAX_VERSION)?, limited("URL", &self.link, MAX_LINK)?);
        let requires = limited("required version", &self.requires, MAX_VERSION)?;
        if version.is_empty() {
            return Err("it has no version".into());
        } else if link.is_empty() {
            return Err("it names no file".into());
        } else if self.size.is_some_and(|size| size > MAX_PACKAGE_BYTES) {
            return Err(format!("its size is over the limit of {} GiB", MAX_PACKAGE_BYTES >> 30));
        } else if self.ids.len().max(self.systems.len()) > MAX_TARGETS {
            return Err(format!("it is for over {MAX_TARGETS} devices or models"));
        }
        match Url::parse(&link) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {}
            Err(url::ParseError::RelativeUrlWithoutBase) => {}
            _ => return Err("its URL is neither relative nor a proper http:// or https:// one".into()),
        }

        let name = Some(text::clean(&self.name, MAX_NAME)).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| filename(&link));
        self.ids.retain(|id| !id.contains([' ', '\n']));
        self.ids.sort();
        self.ids.dedup();
        self.systems.sort();
        self.systems.dedup();
        let checksum = self.checksum.as_ref().map_or("", Checksum::hex);
        Ok(Entry {
            lines: [&name, &version, &link, checksum, &requires, &self.ids.join(" ")].join("\n").into(),
            systems: self.systems.as_slice().into(),
            size: self.size.unwrap_or(0),
            power_off: self.power_off,
        })
    }
}

impl Entry {
    /// The vendor's words for it. In an index, the component.
    pub fn name(&self) -> &str {
        self.line(0)
    }

    pub fn version(&self) -> &str {
        self.line(1)
    }

    pub(crate) fn link(&self) -> &str {
        self.line(2)
    }

    /// The strongest that the catalogue gives.
    pub fn checksum(&self) -> Option<Checksum> {
        Checksum::parse(self.line(3)).ok()
    }

    /// The oldest version that it can be installed over.
    pub fn requires(&self) -> Option<&str> {
        Some(self.line(4)).filter(|version| !version.is_empty())
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.line(5).split(' ').filter(|id| !id.is_empty())
    }

    pub fn size(&self) -> Option<u64> {
        Some(self.size).filter(|size| *size > 0)
    }

    /// The host must be off while it is flashed.
    pub fn power_off(&self) -> bool {
        self.power_off
    }

    /// What to call the file towards a BMC, which goes by its ending.
    pub fn filename(&self) -> String {
        filename(self.link())
    }

    pub(crate) fn weight(&self) -> usize {
        self.lines.len() + size_of_val(&*self.systems)
    }

    fn line(&self, number: usize) -> &str {
        self.lines.split('\n').nth(number).unwrap_or_default()
    }
}

/// Letters, digits and `-._+` alone, and a letter or digit first.
pub(crate) fn filename(link: &str) -> String {
    let path = link.split(['?', '#']).next().unwrap_or_default();
    let last = path.rsplit(['/', '\\']).next().unwrap_or_default().replace("%20", "_");
    let safe: String =
        last.chars().map(|c| if c.is_ascii_alphanumeric() || "-._+".contains(c) { c } else { '_' }).collect();
    let end = &safe[safe.len().saturating_sub(MAX_FILENAME - 1)..];
    if end.starts_with(|c: char| c.is_ascii_alphanumeric()) { end.into() } else { format!("f{end}") }
}

/// A vendor's path as a relative URL, in which `#`, `?` and `:` would mean something else.
pub(crate) fn link_to(path: &str) -> String {
    let path = path.trim();
    if path.starts_with("http://") || path.starts_with("https://") {
        return path.into();
    }
    let mut link = String::with_capacity(path.len());
    for c in path.trim_start_matches(['/', '\\']).chars() {
        match c {
            '\\' => link.push('/'),
            ' ' | '#' | '?' | ':' => link.push_str(&format!("%{:02X}", c as u8)),
            c => link.push(c),
        }
    }
    link
}
