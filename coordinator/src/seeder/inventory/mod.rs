//! Inventories: each declares a BMC, and runs the BMCJobs that its node and its owner ask for.

mod jobs;
mod status;

pub use jobs::{awaits_poweroff, failed_reboot};
use kube::{Resource, ResourceExt};
use rackwright_api::{BaseboardManagement, Inventory, job::Connection, keys};
use rackwright_protocol::{ServerId, UnixTime, report::Problem};

use super::members::{self, Member};
use crate::{
    hosts::Stage,
    meta::Meta,
    scene::Scene,
    world::{Tag, World, key_of},
    write::{Verb, Write},
};

/// An Inventory in its rack.
struct Entry<'a> {
    object: &'a Inventory,
    name: String,
    member: Option<Member<'a>>,
    /// The server that its connection leads to, if it may stand for that.
    server: Result<ServerId, Problem>,
}

impl<'a> Entry<'a> {
    fn new(world: &'a World, object: &'a Inventory, server: Result<ServerId, Problem>) -> Self {
        Self {
            object,
            name: object.name_any(),
            member: members::for_inventory(world, key_of(object)),
            server,
        }
    }

    fn board(&self, world: &'a World) -> Option<&'a BaseboardManagement> {
        world.boards.get(self.object.metadata.namespace.as_ref()?, &self.name)
    }

    /// By name, since a restore changes every UID.
    fn owns(&self, object: &impl Resource) -> bool {
        object
            .owner_references()
            .iter()
            .any(|owner| owner.kind == Inventory::kind(&()) && owner.name == self.name)
    }

    fn adopt<K: Resource>(&self, mut object: K) -> K {
        object.meta_mut().namespace = self.object.namespace();
        object.meta_mut().owner_references = Some(self.object.owner_ref(&()).into_iter().collect());
        object
    }

    /// Whether its BaseboardManagement leads where it does.
    fn check_board(&self, world: &'a World) -> Result<(), Problem> {
        world.boards.availability.problem().map_or(Ok(()), Err)?;
        match self.board(world) {
            Some(board) if board.spec == self.object.spec.baseboard_spec => Ok(()),
            Some(board) if !self.owns(board) => {
                let message = format!(
                    "the BaseboardManagement {} is another's and differs; rename one of the two",
                    self.name
                );
                Err(Problem::new("NameTaken", message))
            }
            _ => Err(Problem::new("SettingUp", "its BaseboardManagement is being written")),
        }
    }

    fn upkeep(&self, world: &'a World) -> Option<Write> {
        let is_deleted = self.object.is_deleted();
        let namespace = self.object.namespace().unwrap_or_default();
        let is_held = self.member.as_ref().is_some_and(|member| {
            member.node.stage != Stage::Abandoned
                && world.clusters.get(&namespace, &member.node.cluster).is_some()
        });
        if let Some(write) = Write::finalizer(self.object, is_held) {
            return Some(write);
        }
        let (spec, rack) = (&self.object.spec.baseboard_spec, self.object.labels().get(keys::RACK));
        match self.board(world) {
            _ if is_deleted || !world.boards.is_ready() => None,
            None => {
                let mut board = self.adopt(BaseboardManagement::new(&self.name, spec.clone()));
                board.labels_mut().extend(rack.map(|rack| (keys::RACK.to_owned(), rack.clone())));
                Some(Write::new(Verb::Create, board))
            }
            // A node's jobs must not follow a slip in the address to another server.
            Some(_) if self.member.is_some() && self.server.is_err() => None,
            Some(board)
                if self.owns(board) && (&board.spec, board.labels().get(keys::RACK)) != (spec, rack) =>
            {
                let mut board = BaseboardManagement { spec: spec.clone(), ..board.clone() };
                board.labels_mut().remove(keys::RACK);
                board.labels_mut().extend(rack.map(|rack| (keys::RACK.to_owned(), rack.clone())));
                Some(Write::new(Verb::Replace, board))
            }
            Some(_) => None,
        }
    }
}

/// Of two for one server, a Cluster's node stands for it, or else the older.
fn entries<'a>(scene: &Scene<'a>) -> Vec<Entry<'a>> {
    let objects = scene.world.inventories.tagged(&Tag::Rack(scene.name.clone()));
    let locate = |object: &Inventory| crate::jobs::locate(scene, &object.spec.baseboard_spec.connection);
    let mut entries: Vec<Entry> =
        objects.map(|object| Entry::new(scene.world, object, locate(object))).collect();
    entries.sort_by_key(|entry| (entry.member.is_none(), entry.object.creation_timestamp()));
    let mut speakers = std::collections::BTreeMap::new();
    for entry in &mut entries {
        let Ok(id) = entry.server else { continue };
        let is_claimed_here =
            |member: &Member| scene.host_of(id).is_some_and(|host| host.name == member.node.host);
        if !entry.member.as_ref().is_none_or(is_claimed_here) {
            let message =
                "its connection leads to another server than the one that its Cluster has; restore it";
            entry.server = Err(Problem::new("ServerChanged", message));
        } else if let Some(speaker) =
            Some(speakers.entry(id).or_insert_with(|| entry.name.clone())).filter(|name| **name != entry.name)
        {
            let message =
                format!("Inventory {speaker} already stands for this server; delete one of the two");
            entry.server = Err(Problem::new("Duplicate", message));
        }
    }
    entries
}

/// They declare their BMCs even while their BaseboardManagements are missing or behind.
pub fn connections<'a>(scene: &Scene<'a>) -> impl Iterator<Item = &'a Connection> + use<'a> {
    let objects = scene.world.inventories.tagged(&Tag::Rack(scene.name.clone()));
    objects.map(|object| &object.spec.baseboard_spec.connection)
}

pub fn changes(scene: &Scene) -> Vec<Write> {
    let change = |entry: &Entry| entry.upkeep(scene.world).or_else(|| jobs::change(scene, entry));
    entries(scene).iter().filter_map(change).collect()
}

pub fn statuses(scene: &Scene) -> Vec<Write> {
    entries(scene)
        .iter()
        .filter_map(|entry| status::write(scene.world, Some(scene), entry, scene.now))
        .collect()
}

pub fn strays(world: &World, now: UnixTime) -> Vec<Write> {
    let stray = |object: &Inventory| {
        let why = crate::jobs::placement(world, object, &object.spec.baseboard_spec.connection).err()?;
        let entry = Entry::new(world, object, Err(why));
        entry.upkeep(world).or_else(|| status::write(world, None, &entry, now))
    };
    world.inventories.tagged(&Tag::Stray).filter_map(stray).collect()
}
