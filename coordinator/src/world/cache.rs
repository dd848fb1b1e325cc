//! The objects of one kind, fed by a watch and by the answers to the coordinator's own writes.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use kube::{Resource, ResourceExt};
use rackwright_protocol::report::Problem;

use crate::{family::Family, scene::FOREIGN_CRD};

/// Namespace and name. The namespace of a Rack is empty.
pub type Key = (String, String);

pub fn key_of(object: &impl Resource) -> Key {
    (object.namespace().unwrap_or_default(), object.name_any())
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Availability {
    /// Nothing may be concluded from the cache yet.
    #[default]
    Pending,
    Ready,
    /// It is being listed again, and holds what was last seen. That may be shown, and not acted on.
    Renewing,
    /// Its CRD cannot be used, for this reason.
    Off(String),
    /// It is not read. There may be objects all the same.
    SwitchedOff(Family),
}

impl Availability {
    pub fn problem(&self) -> Option<Problem> {
        match self {
            Self::Off(why) => Some(Problem::new(FOREIGN_CRD, why)),
            Self::SwitchedOff(family) => Some(family.switched_off()),
            Self::Pending | Self::Ready | Self::Renewing => None,
        }
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self, Self::Pending | Self::Renewing)
    }
}

/// A way to look objects up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tag {
    Rack(String),
    /// In no Rack.
    Stray,
    Pool(Key),
    /// A BaseboardManagement.
    Board(Key),
    Cluster(Key),
    /// The host that is claimed for it.
    Inventory(Key),
    /// What a Metal3Host has claimed.
    Consumer(Key),
    /// A Metal3HostDeployment's Metal3Hosts and revisions.
    Deployment(Key),
    /// The hosts that speak for it.
    Oob(Key),
    /// A MachineType.
    Type(Key),
    Bmc(rackwright_protocol::BmcId),
    Uuid(rackwright_protocol::Uuid),
    /// The hosts of a namespace whose system has it in its network data.
    Address(String, IpAddr),
    /// The Machines with an install that has not ended.
    Installing,
    /// Those with a request for a scan.
    Scanning,
}

pub struct Cache<K> {
    pub availability: Availability,
    objects: BTreeMap<Key, (K, Vec<Tag>)>,
    index: BTreeMap<Tag, BTreeSet<Key>>,
    /// The newest version that the watch has delivered, by namespace, since each may have a watch of its own.
    watched: BTreeMap<String, u64>,
    revision: u64,
}

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self {
            availability: Availability::Pending,
            objects: BTreeMap::new(),
            index: BTreeMap::new(),
            watched: BTreeMap::new(),
            revision: 0,
        }
    }
}

impl<K: Resource> Cache<K> {
    pub fn is_ready(&self) -> bool {
        self.availability == Availability::Ready
    }

    /// It grows with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&K> {
        self.objects.get(&(namespace.to_owned(), name.to_owned())).map(|(object, _)| object)
    }

    pub fn all(&self) -> impl Iterator<Item = &K> {
        self.objects.values().map(|(object, _)| object)
    }

    pub fn within<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a K> + use<'a, K> {
        let keys = (namespace.to_owned(), String::new())..(format!("{namespace}\0"), String::new());
        self.objects.range(keys).map(|(_, (object, _))| object)
    }

    /// Those in the namespace of `object`.
    pub fn beside<'a, R: Resource>(&'a self, object: &R) -> impl Iterator<Item = &'a K> + use<'a, K, R> {
        self.within(object.meta().namespace.as_deref().unwrap_or_default())
    }

    pub fn tagged<'a>(&'a self, tag: &Tag) -> impl Iterator<Item = &'a K> + use<'a, K> {
        self.index.get(tag).into_iter().flatten().map(|key| &self.objects[key].0)
    }

    /// The Rack that it was placed in.
    pub fn rack_of(&self, object: &K) -> Option<&String> {
        self.rack_at(&key_of(object))
    }

    /// The Racks of the objects that have this tag.
    pub fn racks_with<'a>(&'a self, tag: &Tag) -> impl Iterator<Item = &'a String> + use<'a, K> {
        self.index.get(tag).into_iter().flatten().filter_map(|key| self.rack_at(key))
    }

    fn rack_at(&self, key: &Key) -> Option<&String> {
        self.objects
            .get(key)?
            .1
            .iter()
            .find_map(|tag| if let Tag::Rack(name) = tag { Some(name) } else { None })
    }

    /// The addresses from one to the other that are tags in this namespace.
    pub fn addresses(&self, namespace: &str, ends: [IpAddr; 2]) -> impl Iterator<Item = IpAddr> {
        let [first, last] = ends.map(|address| Tag::Address(namespace.into(), address));
        let tags = self.index.range(first..).take_while(move |(tag, _)| **tag <= last);
        tags.filter_map(|(tag, _)| if let Tag::Address(_, address) = tag { Some(*address) } else { None })
    }

    /// Whether `object` is newer than what the cache knows of it. The watch runs behind the answers to
    /// writes, and an answer can arrive after the watch has shown the object's deletion.
    pub(super) fn takes(&mut self, object: &K, watched: bool) -> bool {
        let Some(offered) = version(object) else { return watched };
        let newest = self.watched.entry(object.namespace().unwrap_or_default()).or_default();
        let is_news = watched || offered > *newest;
        if watched {
            *newest = offered.max(*newest);
        }
        is_news
            && self
                .objects
                .get(&key_of(object))
                .and_then(|(held, _)| version(held))
                .is_none_or(|held| offered > held)
    }

    /// Starts over, as after a restore, when versions may have gone back.
    pub(super) fn restart(&mut self) -> Vec<Key> {
        self.watched.clear();
        self.objects.keys().cloned().collect()
    }

    pub(super) fn insert(&mut self, object: K, tags: Vec<Tag>) {
        let key = key_of(&object);
        for tag in &tags {
            self.index.entry(tag.clone()).or_default().insert(key.clone());
        }
        self.revision += 1;
        self.objects.insert(key, (object, tags));
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<(K, Vec<Tag>)> {
        let (object, tags) = self.objects.remove(key)?;
        self.revision += 1;
        for tag in &tags {
            if self.index.get_mut(tag).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
                self.index.remove(tag);
            }
        }
        Some((object, tags))
    }
}

fn version(object: &impl Resource) -> Option<u64> {
    object.meta().resource_version.as_ref()?.parse().ok()
}
