//! Gives each claim one address, and each address one owner.

use std::{collections::BTreeMap, net::Ipv4Addr};

use rackwright_api::pool::Allocation;

pub const HOST: &str = "baremetalhost";
pub const QUARANTINED: &str = "quarantined";

/// What a host's record says of its address in this pool.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Its `server` is what makes two claims the same, whatever their hosts are called.
    pub owner: Allocation,
    /// The address that it already uses.
    pub address: Option<Ipv4Addr>,
    /// The server was seen off or wiped.
    pub released: bool,
}

pub type Allocations = BTreeMap<Ipv4Addr, Allocation>;

/// `assignable` is empty for a pool that must give out nothing new. `lifted` ends quarantines.
pub fn allocate(
    mut allocations: Allocations,
    claims: &[Claim],
    lifted: &[Ipv4Addr],
    assignable: impl Iterator<Item = Ipv4Addr>,
) -> Allocations {
    let mut unserved: BTreeMap<_, _> =
        claims.iter().map(|claim| (claim.owner.server.clone(), claim)).collect();
    allocations.retain(|address, allocation| {
        if ![HOST, QUARANTINED].contains(&allocation.kind.as_str()) {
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
            // Its server may still be running with it.
            None => {
                allocation.kind = QUARANTINED.into();
                !lifted.contains(address)
            }
        }
    });
    // After a loss of the status, the claims remember.
    let unserved = || unserved.values().filter(|claim| !claim.released);
    for (address, claim) in unserved().filter_map(|claim| Some((claim.address?, claim))) {
        allocations.entry(address).or_insert_with(|| claim.owner.clone());
    }
    let free = assignable.filter(|address| !allocations.contains_key(address));
    let new: Vec<_> = unserved().filter(|claim| claim.address.is_none()).zip(free).collect();
    allocations.extend(new.into_iter().map(|(claim, address)| (address, claim.owner.clone())));
    allocations
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn address(host: u8) -> Ipv4Addr {
        Ipv4Addr::new(192, 0, 2, host)
    }

    fn claim(server: u8) -> Claim {
        let owner = Allocation {
            kind: HOST.into(),
            name: "host".into(),
            namespace: "default".into(),
            server: Some(server.to_string()),
        };
        Claim { owner, address: None, released: false }
    }

    fn run(allocations: &Allocations, claims: &[Claim], lifted: &[Ipv4Addr]) -> Allocations {
        allocate(allocations.clone(), claims, lifted, (1..=4).map(address))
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
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_address_has_two_users_whatever_comes_and_goes(steps in prop::collection::vec((0..6u8, 0..4u8), 0..60)) {
            let (mut allocations, mut claims) = (Allocations::new(), BTreeMap::<u8, Claim>::new());
            for (server, step) in steps {
                match step {
                    0 | 1 => drop(claims.entry(server).or_insert_with(|| claim(server))),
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
                    prop_assert!(given.is_some() || allocations.len() == 4);
                    claim.address = given;
                }
                let used: Vec<_> = claims.values().filter_map(|claim| claim.address).collect();
                prop_assert_eq!(used.iter().collect::<BTreeSet<_>>().len(), used.len());
            }
        }
    }
}
