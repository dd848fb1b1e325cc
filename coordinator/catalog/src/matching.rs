//! Which entries fit a component of a server.

use std::hash::{BuildHasher, Hash, RandomState};

use rackwright_protocol::version;
use url::Url;

use crate::{Catalog, Entry, Format, Model, entry::filename, fold};

const HPE_CLASS: &str = "hpe-class:";

/// A component, as a scan shows it.
#[derive(Clone, Copy)]
pub struct Device<'a> {
    pub model: &'a Model,
    /// Dell's number for the model.
    pub system_id: Option<u32>,
    pub name: &'a str,
    pub ids: &'a [String],
}

/// A catalogue that is quick to search.
pub struct Lookup {
    catalog: Catalog,
    /// The entries' positions, newest first. An entry's number is its place in here.
    order: Vec<u32>,
    /// The hash of a key and the number of an entry that has it, in order. Hashes collide, so this only
    /// narrows the search.
    postings: Vec<(u32, u32)>,
    hasher: RandomState,
}

#[derive(Hash)]
enum Key<'a> {
    Id(&'a str),
    System(u32),
    /// A model's id and a folded name.
    Component(&'a str, &'a str),
    File(&'a str),
}

impl Lookup {
    pub fn new(catalog: Catalog) -> Self {
        let order = newest_first(&catalog.entries);
        let (hasher, mut postings) = (RandomState::new(), Vec::new());
        for (number, at) in (0..).zip(&order) {
            let entry = &catalog.entries[*at as usize];
            let mut post = |key: Key| postings.push((hasher.hash_one(key) as u32, number));
            entry.systems.iter().for_each(|system| post(Key::System(*system)));
            post(Key::File(&entry.filename()));
            for id in entry.ids().filter(|id| !id.starts_with(HPE_CLASS)) {
                post(Key::Id(id));
                if catalog.format == Format::Index {
                    post(Key::Component(id, &fold(entry.name())));
                }
            }
        }
        postings.sort_unstable();
        postings.dedup();
        postings.shrink_to_fit();
        Self { catalog, order, postings, hasher }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The newest `limit` entries that fit, newest first.
    pub fn fitting(&self, device: Device, limit: usize) -> Vec<&Entry> {
        let lists: Vec<&[(u32, u32)]> = match (self.catalog.format, device.system_id) {
            (Format::Index, _) => vec![self.posted(Key::Component(device.model.id(), &fold(device.name)))],
            (Format::Dell, None) => Vec::new(),
            _ => device.ids.iter().map(|id| self.posted(Key::Id(id))).collect(),
        };
        let system = device.system_id.filter(|_| self.catalog.format == Format::Dell);
        let system = system.map(|system| self.posted(Key::System(system)));
        let fitting = lists.into_iter().flat_map(|list| {
            // Every BIOS that Dell has made is component 159, so go through the shorter list.
            let other = system.unwrap_or(list);
            let (short, long) = if list.len() < other.len() { (list, other) } else { (other, list) };
            let numbers = short.iter().map(|(_, number)| *number);
            numbers
                .filter(|number| long.binary_search_by_key(number, |(_, number)| *number).is_ok())
                .filter(|number| self.fits(self.entry(*number), device))
                .take(limit)
        });
        let mut numbers: Vec<u32> = fitting.collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().take(limit).map(|number| self.entry(number)).collect()
    }

    /// The entries that name this model, as only an index's do. Newest first.
    pub fn naming<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = &'a Entry> {
        let posted = self.posted(Key::Id(model.id())).iter().map(|(_, number)| self.entry(*number));
        posted.filter(|entry| entry.ids().any(|id| id == model.id()))
    }

    /// The entries whose file has the name of the one at `url`.
    pub fn with_file_of(&self, url: &Url) -> impl Iterator<Item = &Entry> {
        let name = filename(url.path());
        let posted = self.posted(Key::File(&name)).iter().map(|(_, number)| self.entry(*number));
        posted.filter(move |entry| entry.filename() == name)
    }

    pub fn fits(&self, entry: &Entry, device: Device) -> bool {
        let shares = |is_class: bool| {
            entry
                .ids()
                .any(|id| id.starts_with(HPE_CLASS) == is_class && device.ids.iter().any(|own| own == id))
        };
        match self.catalog.format {
            Format::Dell => device.system_id.is_some_and(|id| entry.systems.contains(&id)) && shares(false),
            // A board's ROM, CPLD and power controller have one target, and differ in their class alone.
            Format::Hpe => {
                shares(false) && (shares(true) || !device.ids.iter().any(|id| id.starts_with(HPE_CLASS)))
            }
            Format::Index => {
                entry.ids().any(|id| id == device.model.id()) && fold(entry.name()) == fold(device.name)
            }
        }
    }

    fn entry(&self, number: u32) -> &Entry {
        &self.catalog.entries[self.order[number as usize] as usize]
    }

    fn posted(&self, key: Key) -> &[(u32, u32)] {
        let hash = self.hasher.hash_one(key) as u32;
        let from = &self.postings[self.postings.partition_point(|(posted, _)| *posted < hash)..];
        &from[..from.partition_point(|(posted, _)| *posted == hash)]
    }
}

/// Comparing versions is slow, so those that are spelt alike are gathered first.
fn newest_first(entries: &[Entry]) -> Vec<u32> {
    let of = |at: &u32| entries[*at as usize].version();
    let mut positions: Vec<u32> = (0..).take(entries.len()).collect();
    positions.sort_by_key(of);
    let mut groups: Vec<&[u32]> = positions.chunk_by(|a, b| of(a) == of(b)).collect();
    groups.sort_by(|a, b| version::order(of(&b[0]), of(&a[0])));
    groups.concat()
}
