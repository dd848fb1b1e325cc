//! The asking side: how an object gets an address, and gives it back.

use std::net::{IpAddr, Ipv4Addr};

use kube::ResourceExt;
use rackwright_api::{AddressPool, keys};
use rackwright_protocol::report::Problem;
use serde::{Deserialize, Serialize};

use super::{Span, address_of, delegate, ipv4, owner_of, pool::EXHAUSTED, taken, usable_span};
use crate::{meta::Meta, world::World};

/// A part of its holder's record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub pool: String,
    /// `None` until the pool has answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Ipv4Addr>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
    /// The only address that will do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wanted: Option<Ipv4Addr>,
}

impl Lease {
    pub fn new(pool: String, wanted: Option<Ipv4Addr>) -> Self {
        Self { pool, address: None, released: false, wanted }
    }

    /// Whether it is, or will bring, what `asked` asks for.
    pub fn meets(&self, asked: &Self) -> bool {
        let has_it = self.address.is_some_and(|address| asked.wanted.is_none_or(|wanted| wanted == address));
        self.pool == asked.pool && (has_it || self.wanted == asked.wanted)
    }

    /// What the pool holds for `user`.
    pub fn answer(&self, world: &World, namespace: &str, user: &str) -> Option<Ipv4Addr> {
        ipv4(address_of(world.pools.get(namespace, &self.pool)?, user)?)
    }

    /// Whether the pool has given its address to somebody else.
    pub fn is_anothers(&self, world: &World, namespace: &str, user: &str) -> bool {
        let held = self.address.zip(world.pools.get(namespace, &self.pool));
        held.and_then(|(address, pool)| owner_of(pool, address.into()))
            .is_some_and(|owner| owner.server.as_deref() != Some(user))
    }

    /// The pool has to see a release before the record forgets it.
    pub fn is_over(&self, world: &World, namespace: &str, user: &str) -> bool {
        self.released && self.answer(world, namespace, user).is_none()
    }

    /// Why no answer is to be expected.
    pub fn obstacle(&self, world: &World, namespace: &str, user: &str) -> Option<Problem> {
        let ask = Ask { user: user.into(), wanted: self.wanted.map(IpAddr::V4) };
        source(world, namespace, &self.pool).and_then(|(pool, span)| has_room(pool, &span, &[ask])).err()
    }
}

pub struct Ask {
    pub user: String,
    pub wanted: Option<IpAddr>,
}

/// The pool of this name, if it gives addresses to those who ask.
pub fn source<'a>(world: &'a World, namespace: &str, name: &str) -> Result<(&'a AddressPool, Span), Problem> {
    let unusable = |why: String| Problem::new("PoolUnusable", format!("AddressPool {name}: {why}"));
    world.pools.availability.problem().map_or(Ok(()), Err)?;
    let pool = world.pools.get(namespace, name).filter(|pool| !pool.is_deleted());
    let pool = pool.ok_or_else(|| {
        Problem::new(
            "PoolMissing",
            format!("there is no AddressPool {name} in namespace {namespace}; create it"),
        )
    })?;
    if let Some(rack) = delegate(world, pool) {
        return Err(Problem::new("PoolUnusable", super::delegated(name, &rack)));
    }
    Ok((pool, usable_span(world, pool).map_err(|problem| unusable(problem.message))?))
}

/// Whether the pool could serve all of these now.
pub fn has_room(pool: &AddressPool, span: &Span, asks: &[Ask]) -> Result<(), Problem> {
    let (name, mut chosen, mut needed) = (pool.name_any(), Vec::new(), 0);
    let invalid = |message: String| Err(Problem::new("InvalidStaticAddress", message));
    for ask in asks {
        match (ask.wanted, address_of(pool, &ask.user)) {
            (None, None) => needed += 1,
            (None, Some(_)) => {}
            (Some(wanted), Some(held)) if wanted == held => {}
            (Some(wanted), Some(held)) => {
                let remedy = format!("ask for that, or annotate the pool with {}={held}", keys::RELEASE);
                return invalid(format!(
                    "in place of {wanted}, AddressPool {name} still holds {held}; {remedy}"
                ));
            }
            (Some(wanted), None) if !span.is_assignable(wanted) => {
                let range = format!("{} to {}", span.first, span.last);
                return invalid(format!(
                    "AddressPool {name} cannot give {wanted}; choose one from {range} that is neither reserved nor the gateway"
                ));
            }
            (Some(wanted), None) if chosen.contains(&wanted) => {
                return invalid(format!("{wanted} is asked for twice; choose another"));
            }
            (Some(wanted), None) => match owner_of(pool, wanted) {
                Some(owner) => return Err(taken(pool, wanted, owner)),
                None => chosen.push(wanted),
            },
        }
    }
    let is_exhausted = pool.status.as_ref().is_some_and(|status| status.status.as_deref() == Some(EXHAUSTED));
    // Most pools have room to spare, which is quick to see.
    let listed = pool.status.as_ref().map_or(0, |status| status.address_allocation.len());
    let at_most = listed + span.reserved.len() + chosen.len() + needed;
    if !is_exhausted && usize::try_from(span.capacity()).is_ok_and(|all| all >= at_most) {
        return Ok(());
    }
    let is_free = |address: &IpAddr| owner_of(pool, *address).is_none() && !chosen.contains(address);
    let free = if is_exhausted { 0 } else { span.assignable().filter(is_free).take(needed).count() };
    if free < needed {
        let message =
            format!("the AddressPool {name} has {free} free of the {needed} addresses needed; widen it");
        return Err(Problem::new("PoolExhausted", message));
    }
    Ok(())
}
