//! BareMetalHosts: which server each stands for, and the installs and wipes that they ask for.

mod address;
mod booted;
mod config_drive;
mod contents;
mod discovered;
mod hardware;
mod lifecycle;
mod node;
mod orders;
mod record;
mod spec;
mod status;
pub mod tenant;
mod wipes;

use std::collections::BTreeMap;

pub use address::{BmcAddress, placement};
pub use booted::BOOTED;
use kube::ResourceExt;
pub use node::{Node, Stage, system};
pub use orders::{declarations, installed, operation, reservation};
use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{Mac, ServerId, report::Problem};
pub use record::{Disk, Record};
use serde_json::json;
pub use spec::image;
pub use status::{statuses, strays};
pub use wipes::Wipes;

use crate::{
    meta::{Meta, to_annotation},
    scene::Scene,
    servers,
    world::{Tag, World},
    write::{self, Notice, Verb, Write},
};

const DUPLICATE: &str = "Duplicate";

/// The hosts of a rack whose deletion has been looked into.
#[derive(Default)]
pub struct Deletions {
    /// Their UIDs.
    pub hosts: Vec<String>,
    /// They go with their namespace, CRD or Rack, and their servers stay untouched.
    pub wholesale: bool,
}

pub struct Host<'a> {
    pub object: &'a BareMetalHost,
    pub name: String,
    pub record: Option<Record>,
    pub node: Option<Node>,
    /// Made by discovery, and so no declaration.
    pub discovered: bool,
    pub declared: Option<BmcAddress>,
    /// Its address or its Rack says to boot the installer from the BMC's virtual drive.
    pub virtual_media: bool,
    /// The server that it speaks for. No two hosts have the same.
    pub server: Result<ServerId, Problem>,
    /// The server that its address leads to. It stays with another that it still has something of.
    pub located: Result<ServerId, Problem>,
}

impl Host<'_> {
    pub fn is_deleted(&self) -> bool {
        self.object.is_deleted()
    }

    pub fn boot_mac(&self) -> Option<Mac> {
        let declared = || self.object.spec.boot_mac_address.as_ref()?.parse().ok();
        self.node.as_ref().map(|node| node.mac).or_else(declared)
    }

    /// Whether its address leads elsewhere than to the server that it speaks for.
    fn has_strayed(&self) -> bool {
        matches!((&self.located, &self.server), (Ok(located), Ok(server)) if located != server)
    }

    /// Whether it is a Cluster's, and is to stay so.
    fn is_node(&self) -> bool {
        !self.is_deleted() && self.node.as_ref().is_some_and(Node::stays)
    }

    fn is_live(&self) -> bool {
        self.record.as_ref().is_some_and(Record::is_live)
    }

    /// Whether somebody has put it to use, other than by declaring it.
    fn is_claimed(&self) -> bool {
        let spec = &self.object.spec;
        spec.consumer_ref.is_some()
            || self.node.is_some()
            || spec.externally_provisioned == Some(true)
            || (self.discovered && spec.image.is_some())
    }

    /// Whether a reboot would disturb somebody.
    pub fn is_in_use(&self) -> bool {
        self.is_claimed() || self.is_live() || self.object.spec.image.is_some()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.object.annotations().get(key).map(String::as_str)
    }
}

/// The server that a host stood for when its rack was last looked at.
pub fn server_of(world: &World, host: &BareMetalHost) -> Option<ServerId> {
    let oob = world.oobs.get(host.metadata.namespace.as_ref()?, host.status.as_ref()?.oob.as_ref()?)?;
    Some(servers::Record::of(oob)?.id)
}

pub fn join<'a>(scene: &Scene<'a>) -> Vec<Host<'a>> {
    let mut hosts: Vec<Host> =
        scene.world.hosts.tagged(&Tag::Rack(scene.name.clone())).map(|object| bind(scene, object)).collect();
    hosts.sort_by_cached_key(|host| {
        (
            !host.is_live(),
            !host.is_claimed(),
            host.discovered,
            host.object.creation_timestamp(),
            host.name.clone(),
        )
    });
    let mut speakers = BTreeMap::new();
    for host in &mut hosts {
        let Ok(id) = host.server else { continue };
        let speaker = speakers.entry(id).or_insert_with(|| host.name.clone());
        if *speaker != host.name {
            let message =
                format!("BareMetalHost {speaker} already stands for this server; delete one of the two");
            host.server = Err(Problem::new(DUPLICATE, message));
        }
    }
    hosts
}

fn bind<'a>(scene: &Scene, object: &'a BareMetalHost) -> Host<'a> {
    let (record, found_as) = (Record::of(object), discovered::server_of(object));
    let address = BmcAddress::parse(&object.spec.bmc.address);
    let located = found_as.map_or_else(|| locate(scene, object, &address.clone()?), Ok);
    let recorded = record.as_ref().filter(|record| record.is_live()).map(|record| record.server);
    Host {
        object,
        name: object.name_any(),
        node: Node::of(object),
        discovered: found_as.is_some(),
        virtual_media: scene.rack.spec.boot.virtual_media
            || address.as_ref().is_ok_and(|address| address.virtual_media),
        declared: address.ok().filter(|_| found_as.is_none()),
        server: recorded.map_or(located.clone(), Ok),
        located,
        record,
    }
}

/// Until the BMC has answered, a missing Secret is the likelier reason.
fn locate(scene: &Scene, object: &BareMetalHost, address: &BmcAddress) -> Result<ServerId, Problem> {
    let located = servers::locate(scene, &address.target, address.system.as_deref());
    located.map_err(|problem| orders::credentials(scene, object).err().unwrap_or(problem))
}

pub fn changes(scene: &Scene, wipes: &Wipes) -> Vec<Write> {
    if !scene.world.hosts.is_ready() {
        return Vec::new();
    }
    let steps = scene.hosts.iter().filter_map(|host| {
        let step = lifecycle::step(scene, host, Some(wipes));
        patch(host, &step)
            .map(|write| write.telling(step.notice))
            .or_else(|| discovered::upkeep(scene, host))
            .or_else(|| hardware::relabel(scene, host))
    });
    steps.chain(discovered::creations(scene)).collect()
}

fn patch(host: &Host, step: &lifecycle::Step) -> Option<Write> {
    let mut annotations = serde_json::Map::new();
    if let Some(record) = step.record.as_ref().filter(|record| Some(*record) != host.record.as_ref()) {
        annotations.insert(keys::OPERATION.into(), to_annotation(record).into());
    }
    // Neither may linger, to answer a question that has not been asked yet.
    let spent = [keys::RETRY, keys::CONFIRM_WIPE]
        .into_iter()
        .filter(|key| !step.keeps_requests && host.annotation(key).is_some());
    annotations.extend(spent.map(|key| (key.to_owned(), serde_json::Value::Null)));
    if step.starts_inspection && lifecycle::inspection::is_requested(host) {
        annotations.insert(keys::INSPECT.into(), serde_json::Value::Null);
    }
    let keep = step.record.as_ref().is_some_and(Record::is_live) && !step.lets_go;
    let finalizers = write::finalizers(host.object, keep);
    if annotations.is_empty() && finalizers.is_none() {
        return None;
    }
    let finalizers = finalizers.as_deref().unwrap_or(host.object.finalizers());
    Some(Write::new(
        Verb::Patch(json!({"metadata": {"annotations": annotations, "finalizers": finalizers}})),
        host.object.clone(),
    ))
}

fn left_untouched(why: &str) -> Notice {
    Notice::warning(Problem::new(
        "Abandoned",
        format!("{why}, so its server is left as it is and its address is quarantined"),
    ))
}
