//! Dell's `Catalog.xml`.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    io::BufRead,
};

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};
use rackwright_protocol::image::Checksum;
use url::Url;

use crate::{
    Catalog, Entry, Error, Format, MAX_DEPTH, NO_CATALOGUE, as_folder,
    entry::{Found, MAX_TARGETS, link_to},
    input::Gauge,
};

/// Of a name or a hash. The rest is dropped.
const MAX_TEXT: usize = 1024;

/// The elements that matter, each in its proper place.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Manifest,
    Component,
    Name,
    Display,
    Cryptography,
    Hash,
    Devices,
    Device,
    Systems,
    Brand,
    Other,
}

#[derive(Default)]
struct Component {
    line: usize,
    found: Found,
    is_firmware: bool,
    package_type: String,
    has_english_name: bool,
}

struct Parser {
    catalog: Catalog,
    line: usize,
    open: Vec<Element>,
    has_root: bool,
    component: Component,
    text: String,
    /// For each entry, whether it is for 32-bit Windows.
    narrow: Vec<bool>,
}

pub fn read(text: impl BufRead, gauge: &Gauge) -> Result<Catalog, Error> {
    let mut reader = Reader::from_reader(text);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser {
        catalog: Catalog::new(Format::Dell),
        line: 1,
        open: Vec::new(),
        has_root: false,
        component: Component::default(),
        text: String::new(),
        narrow: Vec::new(),
    };
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(|error| parser.error(gauge.explain(error)))? {
            Event::Start(tag) => parser.start(&tag).map_err(|what| parser.error(what))?,
            Event::End(_) => parser.end()?,
            Event::Text(text) => parser.take(&text),
            Event::CData(text) => parser.take(&text),
            Event::GeneralRef(name) => {
                let character = name.resolve_char_ref().ok().flatten().map(String::from);
                let named = || Some(resolve_predefined_entity(str::from_utf8(&name).ok()?)?.to_owned());
                let text = character
                    .or_else(named)
                    .ok_or_else(|| parser.error("an unknown entity; write & as &amp;"))?;
                parser.take(text.as_bytes());
            }
            Event::DocType(text) if text.contains(&b'[') => {
                return Err(parser.error("a DOCTYPE that declares entities is not read; remove it"));
            }
            Event::Eof => return parser.finish(),
            _ => {}
        }
        parser.line += buffer.iter().filter(|byte| **byte == b'\n').count();
        buffer.clear();
        gauge.step();
    }
}

impl Parser {
    fn error(&self, what: impl std::fmt::Display) -> Error {
        Error::at(format_args!("line {}", self.line), what)
    }

    fn start(&mut self, tag: &BytesStart) -> Result<(), String> {
        use Element::*;
        let found = &mut self.component.found;
        if self.open.len() == MAX_DEPTH {
            return Err(format!("elements are nested over {MAX_DEPTH} deep"));
        }
        // One beyond the limit is enough to have the entry refused.
        let has_room = found.ids.len().max(found.systems.len()) <= MAX_TARGETS;
        let element = match (self.open.last(), tag.local_name().as_ref()) {
            (None, _) if self.has_root => return Err("something follows the end of the Manifest".into()),
            (None, b"Manifest") => {
                let [location] = attributes(tag, ["baseLocation"])?;
                (self.has_root, self.catalog.base) = (true, base(&location));
                Manifest
            }
            (None, _) => return Err(NO_CATALOGUE.into()),
            (Some(Manifest), b"SoftwareComponent") => {
                let [path, vendors, dells, package_type, size, md5] = attributes(
                    tag,
                    ["path", "vendorVersion", "dellVersion", "packageType", "size", "hashMD5"],
                )?;
                let found = Found {
                    version: if vendors.is_empty() { dells } else { vendors },
                    link: link_to(&path),
                    checksum: Checksum::parse(&md5).ok(),
                    size: size.parse().ok(),
                    ..Found::default()
                };
                self.component =
                    self::Component { line: self.line, found, package_type, ..Default::default() };
                Component
            }
            (Some(Component), b"Name") => Name,
            (Some(Name), b"Display") if !self.component.has_english_name => {
                let [language] = attributes(tag, ["lang"])?;
                self.component.has_english_name = language == "en";
                if language == "en" || found.name.is_empty() { Display } else { Other }
            }
            (Some(Component), b"ComponentType") => {
                let [kind] = attributes(tag, ["value"])?;
                self.component.is_firmware = matches!(&*kind.to_ascii_uppercase(), "BIOS" | "FRMW");
                Other
            }
            (Some(Component), b"Cryptography") => Cryptography,
            (Some(Cryptography), b"Hash") => Hash,
            (Some(Component), b"SupportedDevices") => Devices,
            (Some(Devices), b"Device") if has_room => {
                let [id] = attributes(tag, ["componentID"])?;
                // Every device that has only PCI ids is component 0.
                found.ids.extend(id.parse::<u32>().ok().filter(|id| *id != 0).map(|id| format!("dell:{id}")));
                Device
            }
            (Some(Device), b"PCIInfo") if has_room => {
                let ids = attributes(tag, ["vendorID", "deviceID", "subVendorID", "subDeviceID"])?;
                if let [Some(a), Some(b), Some(c), Some(d)] = ids.map(|id| hexadecimal(&id)) {
                    found.ids.push(format!("pci:{a:04x}:{b:04x}:{c:04x}:{d:04x}"));
                }
                Other
            }
            (Some(Component), b"SupportedSystems") => Systems,
            (Some(Systems), b"Brand") => Brand,
            (Some(Brand), b"Model") if has_room => {
                let [id] = attributes(tag, ["systemID"])?;
                found.systems.extend(hexadecimal(&id));
                Other
            }
            _ => Other,
        };
        self.open.push(element);
        Ok(())
    }

    fn take(&mut self, text: &[u8]) {
        if matches!(self.open.last(), Some(Element::Display | Element::Hash)) && self.text.len() < MAX_TEXT {
            self.text.push_str(&String::from_utf8_lossy(text));
        }
    }

    fn end(&mut self) -> Result<(), Error> {
        let found = &mut self.component.found;
        match self.open.pop() {
            Some(Element::Display) => found.name = std::mem::take(&mut self.text),
            Some(Element::Hash) => {
                let hashes = [found.checksum.take(), Checksum::parse(&std::mem::take(&mut self.text)).ok()];
                found.checksum = hashes.into_iter().flatten().max_by_key(|hash| hash.hex().len());
            }
            Some(Element::Component) => {
                let Component { line, found, is_firmware, package_type, .. } =
                    std::mem::take(&mut self.component);
                // An iDRAC takes the package for Windows, whatever the host runs.
                let is_for_linux = package_type.eq_ignore_ascii_case("LLXP")
                    || found.link.to_ascii_lowercase().ends_with(".bin");
                if is_firmware && !is_for_linux {
                    self.catalog.add_or_skip(format_args!("line {line}"), found.finish())?;
                    self.narrow.resize(self.catalog.entries.len(), package_type.eq_ignore_ascii_case("LWXP"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Catalog, Error> {
        if !self.has_root {
            return Err(Error::new(NO_CATALOGUE));
        } else if !self.open.is_empty() {
            return Err(self.error("the file ends before the Manifest does; fetch it again"));
        }
        // Some releases come for both 32-bit and 64-bit Windows.
        let hasher = RandomState::new();
        let release = |entry: &Entry| {
            hasher.hash_one((entry.name(), entry.version(), entry.ids().collect::<Vec<_>>(), &entry.systems))
        };
        let both = self.catalog.entries.iter().zip(&self.narrow);
        let wide: HashSet<u64> =
            both.filter(|(_, narrow)| !**narrow).map(|(entry, _)| release(entry)).collect();
        let mut narrow = self.narrow.into_iter();
        self.catalog.entries.retain(|entry| narrow.next() != Some(true) || !wide.contains(&release(entry)));
        Ok(self.catalog)
    }
}

/// Empty for those that are absent.
fn attributes<const N: usize>(tag: &BytesStart, names: [&str; N]) -> Result<[String; N], String> {
    let mut values = [const { String::new() }; N];
    // The check for repeated names takes quadratic time.
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| format!("a malformed attribute ({error})"))?;
        if let Some(at) = names.iter().position(|name| name.as_bytes() == attribute.key.as_ref()) {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            values[at] = value.map_err(|error| format!("a malformed {} ({error})", names[at]))?.trim().into();
        }
    }
    Ok(values)
}

fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

/// A local repository has nothing here, or the folder that it was made in.
fn base(location: &str) -> Option<Url> {
    if location.is_empty() || location.starts_with(['/', '.']) || location.contains('\\') {
        return None;
    }
    let url = if location.contains("://") { location.into() } else { format!("https://{location}") };
    Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(as_folder)
}
