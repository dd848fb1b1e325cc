//! The AddressPools that a Rack names, and whether it may use them.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use kube::ResourceExt;
use rackwright_api::Rack;
use rackwright_protocol::{plan::LeaseRange, report::Problem};

use crate::{
    ipam,
    meta::Meta,
    world::{Availability, World},
};

pub(super) struct Pools<'a> {
    pub world: &'a World,
    pub rack: &'a Rack,
    pub oob: &'a [IpNet],
    pub boot: &'a [Ipv4Net],
    pub proxy: &'a [Ipv4Net],
}

/// Where a Rack's spec names a pool.
#[derive(Clone, Copy)]
enum Field {
    Oob(&'static str),
    Boot(&'static str),
}

impl Pools<'_> {
    pub fn for_bmcs(&self, problems: &mut Vec<Problem>) -> Vec<LeaseRange> {
        let oob = &self.rack.spec.oob;
        let extra = oob.extra_pools.iter().map(|name| (Field::Oob("extraPools"), name));
        self.ranges(oob.pool.iter().map(|name| (Field::Oob("pool"), name)).chain(extra), problems)
    }

    pub fn for_unknown_hosts(&self, problems: &mut Vec<Problem>) -> Vec<LeaseRange> {
        let names = self.rack.spec.boot.dynamic_pools.iter();
        self.ranges(names.map(|name| (Field::Boot("dynamicPools"), name)), problems)
    }

    pub fn for_installs(&self) -> Result<String, Problem> {
        let name = self.rack.spec.boot.pool.as_ref().ok_or_else(|| {
            let message = format!(
                "Rack {} has no network to install from; set its spec.boot.cidrs and spec.boot.pool, or \
                 spec.boot.proxyCidrs",
                self.rack.name_any()
            );
            Problem::new("NoBootNetwork", message)
        })?;
        let field = Field::Boot("pool");
        self.layout(field, name).map_err(|why| self.unusable(field, &why))?;
        match self
            .world
            .pools
            .get(&self.rack.spec.namespace, name)
            .and_then(|pool| ipam::delegate(self.world, pool))
        {
            Some(delegate) => Err(self.unusable(field, &ipam::delegated(name, &delegate))),
            None => Ok(name.clone()),
        }
    }

    fn ranges<'a>(
        &self,
        named: impl Iterator<Item = (Field, &'a String)>,
        problems: &mut Vec<Problem>,
    ) -> Vec<LeaseRange> {
        let mut ranges = Vec::new();
        for (field, name) in named {
            match self.range(field, name) {
                Ok(range) if ranges.contains(&range) => {}
                Ok(range) => ranges.push(range),
                Err(why) => problems.push(self.unusable(field, &why)),
            }
        }
        ranges
    }

    fn unusable(&self, field: Field, why: &str) -> Problem {
        let (Field::Oob(key) | Field::Boot(key)) = field;
        Problem::new(
            "PoolUnusable",
            format!("{}.{key} of Rack {}: {why}", field.part(), self.rack.name_any()),
        )
    }

    /// Of a pool that lies wholly in one of the field's networks.
    fn layout(&self, field: Field, name: &str) -> Result<ipam::Layout, String> {
        if let Availability::Off(why) = &self.world.pools.availability {
            return Err(why.to_string());
        }
        let namespace = &self.rack.spec.namespace;
        let pool = self.world.pools.get(namespace, name).filter(|pool| !pool.is_deleted());
        let pool = pool.ok_or_else(|| format!("create the AddressPool {name} in namespace {namespace}"))?;
        let layout = ipam::usable_layout(self.world, pool)
            .map_err(|problem| format!("AddressPool {name}: {}", problem.message))?;
        let covers =
            |cidr: IpNet| [layout.first, layout.last].iter().all(|end| cidr.contains(&IpAddr::V4(*end)));
        let is_covered = match field {
            Field::Oob(_) => self.oob.iter().copied().any(covers),
            Field::Boot(_) => self.boot.iter().copied().map(IpNet::V4).any(covers),
        };
        if !is_covered {
            return Err(format!(
                "the AddressPool {name} is not within {}.cidrs; add its network there",
                field.part()
            ));
        }
        Ok(layout)
    }

    /// The agent gives these addresses out by itself, so the pool must be nobody else's.
    fn range(&self, field: Field, name: &String) -> Result<LeaseRange, String> {
        let Self { world, rack, .. } = *self;
        let layout = self.layout(field, name)?;
        let overlaps = |cidr: &&Ipv4Net| cidr.network() <= layout.last && layout.first <= cidr.broadcast();
        if let Some(cidr) = self.proxy.iter().find(overlaps) {
            return Err(format!(
                "the AddressPool {name} overlaps {cidr} of spec.boot.proxyCidrs, where another server gives out \
                 the addresses; remove one of them"
            ));
        }
        let oob = &rack.spec.oob;
        if matches!(field, Field::Boot(_)) && oob.pool.iter().chain(&oob.extra_pools).any(|pool| pool == name)
        {
            return Err(format!("BMCs lease from {name}; give unknown hosts a pool of their own"));
        }
        let pool = world.pools.get(&rack.spec.namespace, name);
        match pool.and_then(|pool| ipam::delegate(world, pool)) {
            Some(delegate) if delegate == rack.name_any() => {}
            Some(other) => return Err(ipam::delegated(name, &other)),
            None => return Err(format!("a Rack has {name} as its spec.boot.pool; lease from another pool")),
        }
        let status = pool.and_then(|pool| pool.status.as_ref());
        let allocated = status
            .iter()
            .flat_map(|status| status.address_allocation.keys())
            .filter_map(|address| address.parse::<Ipv4Addr>().ok());
        let mut excluded = layout.reserved;
        excluded.extend(allocated);
        Ok(LeaseRange {
            subnet: layout.subnet,
            first: layout.first,
            last: layout.last,
            excluded: excluded.into_iter().collect(),
        })
    }
}

impl Field {
    fn part(self) -> &'static str {
        match self {
            Self::Oob(_) => "spec.oob",
            Self::Boot(_) => "spec.boot",
        }
    }
}
