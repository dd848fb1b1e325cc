//! One server, joined from its objects.

use kube::ResourceExt;
use rackwright_api::{
    BareMetalHost, Machine, Oob, Rack, compliance,
    http::{Collection, FirmwareSummary, Server, Standing, Wait},
    keys,
};
use rackwright_protocol::{
    Mac,
    firmware::{BIOS, BMC},
};

use super::{
    Facets, Item, Sight, claim,
    items::{components, listed},
    rack_label, verdict, waits,
};
use crate::{
    conditions::READY,
    world::{Cache, Tag, World, key_of},
};

/// The objects that speak of one server. There is an OOB or a host.
#[derive(Clone, Copy, Default)]
pub struct Parts<'a> {
    pub rack: Option<&'a Rack>,
    pub oob: Option<&'a Oob>,
    pub host: Option<&'a BareMetalHost>,
    pub machine: Option<&'a Machine>,
}

fn rack<'a>(world: &'a World, object: &impl ResourceExt) -> Option<&'a Rack> {
    world.rack_of(object.labels().get(keys::RACK)?, object)
}

impl<'a> Parts<'a> {
    pub fn of_oob(world: &'a World, oob: &'a Oob, sight: Sight) -> Self {
        let key = key_of(oob);
        Self {
            rack: rack(world, oob),
            oob: Some(oob),
            machine: world.machines.get(&key.0, &key.1).filter(|_| sight.machines),
            host: world.hosts.tagged(&Tag::Oob(key)).next(),
        }
    }

    pub fn of_host(world: &'a World, host: &'a BareMetalHost, sight: Sight) -> Self {
        let name = host.status.as_ref().and_then(|status| status.oob.as_ref());
        let parts = match name.and_then(|name| world.oobs.get(&key_of(host).0, name)) {
            Some(oob) => Self::of_oob(world, oob, sight),
            None => {
                let placed = crate::hosts::placement(host, world).ok();
                Self { rack: placed.and_then(|name| world.rack(&name)), ..Self::default() }
            }
        };
        Self { host: Some(host), ..parts }
    }

    /// What holds it up, and then what else is worth knowing.
    pub fn waits(&self, server: &Server) -> Vec<Wait> {
        let mut all = waits::waits(self);
        all.extend(waits::remarks(self, server, &all));
        all
    }

    pub fn server(&self, world: &World) -> Server {
        let (oob, host) =
            (self.oob.and_then(|it| it.status.as_ref()), self.host.and_then(|it| it.status.as_ref()));
        let reason = |kind| oob.and_then(|oob| verdict(&oob.conditions, kind)).map(|it| it.reason);
        let wait = waits::waits(self).into_iter().min_by_key(|wait| wait.standing);
        let state = host.map(|host| host.provisioning.state.clone());
        let at_rest = match state.as_deref() {
            Some("provisioned") => Standing::Provisioned,
            Some("available") => Standing::Available,
            _ => Standing::Waiting,
        };
        let nics = host.and_then(|host| host.hardware.as_ref()).into_iter().flat_map(|it| &it.nics);
        let own = self.oob.map(key_of).or(self.host.map(key_of)).unwrap_or_default();
        let demand =
            self.host.and_then(crate::demand::consumer).and_then(|name| world.demands.get(&own.0, name));
        let addresses = demand.and_then(|it| it.status.as_ref()).into_iter().flat_map(|it| &it.addresses);
        let address = host.and_then(|host| host.address.clone());
        Server {
            namespace: own.0,
            name: self.oob.map(ResourceExt::name_any).unwrap_or_default(),
            rack: self.oob.and_then(rack_label).or(self.rack.map(ResourceExt::name_any)),
            standing: wait.as_ref().map_or(at_rest, |wait| wait.standing),
            wait,
            manufacturer: oob.and_then(|oob| oob.manufacturer.clone()),
            model: oob.and_then(|oob| oob.model.clone()),
            serial: oob.and_then(|oob| oob.serial_number.clone()),
            sku: oob.and_then(|oob| oob.sku.clone()),
            uuid: oob.and_then(|oob| oob.uuid.clone()),
            bmc_address: oob.and_then(|oob| oob.ip.clone()),
            bmc_mac: oob.and_then(|oob| oob.mac.as_deref()).and_then(usual),
            macs: nics.filter_map(|nic| usual(&nic.mac)).collect(),
            power: oob.and_then(|oob| oob.power.clone()),
            ready: reason(READY),
            health: reason("Healthy"),
            approved: self.oob.is_some_and(|oob| oob.spec.approved == Some(true)),
            host: self.host.map(ResourceExt::name_any),
            state,
            claim: self.host.and_then(claim),
            other_addresses: addresses
                .map(|it| it.address.clone())
                .filter(|other| Some(other) != address.as_ref())
                .collect(),
            address,
            firmware: self.machine.map(|machine| {
                let components = components(world, machine);
                let version =
                    |name: &str| components.iter().find(|it| it.name == name)?.installed.first().cloned();
                FirmwareSummary {
                    state: compliance::overall(&components),
                    bios: version(BIOS),
                    bmc: version(BMC),
                }
            }),
        }
    }
}

fn usual(mac: &str) -> Option<String> {
    mac.parse::<Mac>().ok().map(|mac| mac.to_string())
}

impl Item for Server {
    listed!(Servers, Oob, oobs);

    fn revision(world: &World) -> u64 {
        let joined = world.racks.revision() + world.hosts.revision() + world.demands.revision();
        joined + world.oobs.revision() + world.machines.revision() + world.types.revision()
    }

    fn of(world: &World, oob: &Oob, sight: Sight) -> Self {
        Parts::of_oob(world, oob, sight).server(world)
    }

    fn facets(&self) -> Facets<'_> {
        let optional = [
            &self.host,
            &self.serial,
            &self.sku,
            &self.uuid,
            &self.bmc_address,
            &self.bmc_mac,
            &self.address,
        ];
        let names = optional.into_iter().flatten().chain(&self.macs).chain(&self.other_addresses);
        let consumer = self.claim.as_ref().and_then(|claim| Some(claim.split_once('/')?.1));
        Facets {
            rack: self.rack.as_deref(),
            states: self.state.as_deref().into_iter().chain([self.standing.name()]).collect(),
            names: names.chain([&self.name]).map(String::as_str).chain(consumer).collect(),
        }
    }
}
