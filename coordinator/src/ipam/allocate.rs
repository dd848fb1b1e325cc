//! Gives each claim one address, and each address one owner.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use rackwright_api::pool::Allocation;

use super::Span;

pub const HOST: &str = "baremetalhost";
pub const INVENTORY: &str = "inventory";
pub const CLUSTER: &str = "cluster";
pub const HARDWARE: &str = "hardware";
pub const DEMAND: &str = "metal3host";
pub const CLAIM: &str = "addressclaim";
pub const QUARANTINED: &str = "quarantined";

/// What a pool's status may spend on its allocations, since etcd takes objects of 1.5 MiB.
const BUDGET: usize = 1_200_000;

/// What an object says of its address in this pool.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Its `server` is what makes two claims the same, whatever their objects are called.
    pub owner: Allocation,
    /// The address that it already uses.
    pub address: Option<IpAddr>,
    /// The only one that it will take.
    pub wanted: Option<IpAddr>,
    /// Nothing uses the address any more.
    pub released: bool,
}

pub type Allocations = BTreeMap<IpAddr, Allocation>;

/// Settles what is already given out. `lifted` ends quarantines. Only the kinds in `seen` can be missed.
pub fn settle(
    mut allocations: Allocations,
    claims: &[Claim],
    lifted: &[IpAddr],
    seen: &[&str],
) -> Allocations {
    let mut unserved: BTreeMap<_, _> =
        claims.iter().map(|claim| (claim.owner.server.clone(), claim)).collect();
    allocations.retain(|address, allocation| {
        if allocation.kind != QUARANTINED && !seen.contains(&allocation.kind.as_str()) {
            return true;
        }
        match unserved.remove(&allocation.server) {
            // After a restore the server may be using another address than the pool remembers.
            Some(claim) if !claim.released && claim.address.is_some_and(|used| used != *address) => {
                unserved.insert(allocation.server.clone(), claim);
                false
            }
            Some(claim) => {
                allocation.clone_from(&claim.owner);
                !claim.released
            }
            None if allocation.kind == CLAIM => false,
            // Its machine may still be running with it.
            None => {
                allocation.kind = QUARANTINED.into();
                !lifted.contains(address)
            }
        }
    });
    // After a loss of the status, the claims remember.
    for claim in unserved.into_values().filter(|claim| !claim.released) {
        if let Some(address) = claim.address {
            allocations.entry(address).or_insert_with(|| claim.owner.clone());
        }
    }
    allocations
}

/// Serves the claims that have nothing yet: first those that want one address, then the rest in their order.
/// Those leave alone what is `spoken_for` by a claim that is yet to come.
pub fn grant<'a>(
    allocations: &mut Allocations,
    claims: impl Iterator<Item = &'a Claim>,
    span: &Span,
    spoken_for: &BTreeSet<IpAddr>,
    is_elsewhere: impl Fn(IpAddr) -> bool,
) {
    let mut served: BTreeSet<_> = allocations.values().map(|owner| owner.server.clone()).collect();
    let mut waiting: Vec<&Claim> = claims
        .filter(|claim| {
            !claim.released && claim.address.is_none() && served.insert(claim.owner.server.clone())
        })
        .collect();
    waiting.sort_by_key(|claim| claim.wanted.is_none());
    let (mut spent, mut candidates) = (size(allocations), span.assignable());
    for claim in waiting {
        let is_free = |address: &IpAddr| !allocations.contains_key(address) && !is_elsewhere(*address);
        let address = match claim.wanted {
            Some(wanted) => Some(wanted).filter(|wanted| span.is_assignable(*wanted) && is_free(wanted)),
            None => candidates.find(|address| is_free(address) && !spoken_for.contains(address)),
        };
        if let Some(address) = address.filter(|_| spent < BUDGET) {
            spent += entry_size(address, &claim.owner);
            allocations.insert(address, claim.owner.clone());
        }
    }
}

/// Whether the status has no room for another allocation.
pub fn is_full(allocations: &Allocations) -> bool {
    size(allocations) >= BUDGET
}

fn size(allocations: &Allocations) -> usize {
    allocations.iter().map(|(address, owner)| entry_size(*address, owner)).sum()
}

/// In JSON, at most.
fn entry_size(address: IpAddr, owner: &Allocation) -> usize {
    let Allocation { kind, name, namespace, server } = owner;
    let punctuation = r#""":{"kind":"","name":"","namespace":"","server":""},"#.len();
    let texts = kind.len() + name.len() + namespace.len() + server.as_ref().map_or(0, String::len);
    punctuation + texts + if address.is_ipv4() { 15 } else { 39 }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn address(host: u8) -> IpAddr {
        [192, 0, 2, host].into()
    }

    fn claim(server: u32) -> Claim {
        let owner = Allocation {
            kind: HOST.into(),
            name: "host".into(),
            namespace: "default".into(),
            server: Some(server.to_string()),
        };
        Claim { owner, address: None, wanted: None, released: false }
    }

    fn span(last: IpAddr) -> Span {
        let (network, reserved) = ("192.0.0.0/8".parse().unwrap(), BTreeSet::new());
        Span { network, gateway: address(0), dns: vec![], first: address(1), last, reserved }
    }

    fn run(allocations: &Allocations, claims: &[Claim], lifted: &[IpAddr]) -> Allocations {
        let mut allocations = settle(allocations.clone(), claims, lifted, &[HOST, CLAIM]);
        grant(&mut allocations, claims.iter(), &span(address(4)), &BTreeSet::new(), |_| false);
        allocations
    }

    #[test]
    fn an_address_is_freed_by_release_and_never_by_absence() {
        let first = run(&Allocations::new(), &[claim(1)], &[]);
        assert_eq!(run(&first, &[Claim { released: true, ..claim(1) }], &[]), Allocations::new());

        let orphaned = run(&first, &[claim(2)], &[]);
        assert_eq!(
            (orphaned[&address(1)].kind.as_str(), &orphaned[&address(2)]),
            (QUARANTINED, &claim(2).owner)
        );
        assert_eq!(run(&orphaned, &[claim(1), claim(2)], &[])[&address(1)], claim(1).owner);
        assert_eq!(
            run(&orphaned, &[claim(2)], &[address(1), address(2)]).into_keys().collect::<Vec<_>>(),
            [address(2)]
        );
        assert_eq!(settle(first.clone(), &[], &[], &[CLAIM]), first);
    }

    #[test]
    fn a_static_address_comes_first_and_is_given_whole_or_not_at_all() {
        let wanting = |server, host| Claim { wanted: Some(address(host)), ..claim(server) };
        let given = run(&Allocations::new(), &[claim(1), wanting(2, 1), wanting(3, 1), wanting(4, 9)], &[]);
        assert_eq!(given, [(address(1), claim(2).owner), (address(2), claim(1).owner)].into());
    }

    #[test]
    fn a_large_pool_stops_while_its_status_still_fits_in_etcd() {
        let (claims, mut allocations) = ((0..20_000).map(claim).collect::<Vec<_>>(), Allocations::new());
        grant(&mut allocations, claims.iter(), &span([192, 1, 0, 0].into()), &BTreeSet::new(), |_| false);
        assert!(is_full(&allocations) && allocations.len() > 10_000);
        assert!(serde_json::to_vec(&allocations).unwrap().len() <= BUDGET);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_address_has_two_users_whatever_comes_and_goes(steps in prop::collection::vec((0..6u32, 0..4u8, 1..5u8), 0..60)) {
            let (mut allocations, mut claims) = (Allocations::new(), BTreeMap::<u32, Claim>::new());
            for (server, step, host) in steps {
                let wanted = (step == 1).then(|| address(host));
                match step {
                    0 | 1 => drop(claims.entry(server).or_insert_with(|| Claim { wanted, ..claim(server) })),
                    2 => drop(claims.entry(server).and_modify(|claim| claim.released = true)),
                    _ => allocations.clear(),
                }
                let current: Vec<Claim> = claims.values().cloned().collect();
                allocations = run(&allocations, &current, &[]);
                prop_assert_eq!(&run(&allocations, &current, &[]), &allocations);
                claims.retain(|_, claim| !claim.released);
                for claim in claims.values_mut() {
                    let given = allocations.iter().find(|(_, owner)| **owner == claim.owner).map(|(address, _)| *address);
                    prop_assert!(claim.address.is_none() || claim.address == given);
                    match (claim.wanted, given) {
                        (Some(wanted), Some(given)) => prop_assert_eq!(wanted, given),
                        (Some(wanted), None) => prop_assert!(allocations.contains_key(&wanted)),
                        (None, given) => prop_assert!(given.is_some() || allocations.len() == 4),
                    }
                    claim.address = given;
                }
                let used: Vec<_> = claims.values().filter_map(|claim| claim.address).collect();
                prop_assert_eq!(used.iter().collect::<BTreeSet<_>>().len(), used.len());
            }
        }
    }
}
