use std::net::IpAddr;

use ipnet::IpNet;
use kube::{Resource, ResourceExt};
use rackwright_api::{Rack, keys};
use rackwright_protocol::report::Problem;

use crate::{meta::Meta, world::World};

/// The name of the Rack that holds the BMC which `object` declares at `address`.
pub fn covering(world: &World, object: &impl Resource, address: &str) -> Result<String, Problem> {
    let (label, namespace) = (object.labels().get(keys::RACK), object.namespace().unwrap_or_default());
    // Only an agent can resolve a name, and it checks the result against its networks.
    let parsed = address.parse::<IpAddr>().ok();
    let covers = |rack: &&Rack| {
        let mut cidrs = rack.spec.oob.cidrs.iter().filter_map(|cidr| cidr.0.parse::<IpNet>().ok());
        parsed.is_none_or(|address| cidrs.any(|cidr| cidr.contains(&address)))
    };
    let racks = world.racks.all().filter(|rack| rack.spec.namespace == namespace && !rack.is_deleted());
    let mut names: Vec<String> = racks.filter(covers).map(ResourceExt::name_any).collect();
    if names.len() > 1 && label.is_some_and(|label| names.contains(label)) {
        names.retain(|name| Some(name) == label);
    }
    match &names[..] {
        [name] => Ok(name.clone()),
        [] => Err(Problem::new(
            "NoRack",
            format!("no Rack of namespace {namespace} has {address} in spec.oob.cidrs; add it to one"),
        )),
        [first, second, ..] => {
            let message = format!(
                "both Rack {first} and Rack {second} may hold {address}; choose with the label {}",
                keys::RACK
            );
            Err(Problem::new("AmbiguousRack", message))
        }
    }
}
