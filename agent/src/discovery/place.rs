//! Decides whether a BMC that was sighted is a new one.

use std::sync::Arc;

use rackwright_protocol::{
    BmcId, Mac, Uuid,
    bmc::{Endpoint, Fingerprint, Protocol},
    report::Origin,
};

use crate::record::BmcRecord;

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub endpoint: Endpoint,
    pub mac: Option<Mac>,
    pub certificate: Option<Fingerprint>,
    /// The UUID of its Redfish service.
    pub service: Option<Uuid>,
}

#[derive(Debug, PartialEq)]
pub struct Placement {
    /// The record that it belongs to, unless it is new.
    pub known: Option<BmcId>,
    /// Another BMC that had this address until now.
    pub displaces: Option<BmcId>,
}

/// The record of the BMC at this endpoint.
pub fn at(records: &[Arc<BmcRecord>], endpoint: Endpoint) -> Option<&BmcRecord> {
    let here = || records.iter().map(|record| &**record).filter(|record| !record.displaced);
    here()
        .find(|record| record.endpoint == endpoint)
        .or_else(|| here().find(|record| record.endpoint.same_bmc(endpoint)))
}

/// The one BMC, known at another address, that shows a stranger what this one shows. Either of the two
/// can be the same on every unit of a model, so it may still be another.
pub fn lookalike<'a>(records: &'a [Arc<BmcRecord>], seen: &Sighting) -> Option<&'a BmcRecord> {
    let (certificate, service) = (seen.certificate?, seen.service?);
    let mut alike = records.iter().filter(|record| record.service == Some(service));
    let only = alike.next().filter(|only| only.certificate == Some(certificate) && alike.next().is_none())?;
    let other_mac = only.mac.zip(seen.mac).is_some_and(|(known, seen)| known != seen);
    (!other_mac && (only.displaced || !only.endpoint.same_bmc(seen.endpoint))).then_some(only)
}

/// Whether this BMC's password may be tried at an address that could be its new one. IPMI has the BMC prove
/// the password first, so another learns nothing, and has no account of that name to lock.
pub fn may_follow_by_password(record: &BmcRecord) -> bool {
    record.endpoint.protocol == Protocol::Ipmi
        && record.targets.is_empty()
        && record.moved_from.is_none()
        && record.service != Some(Uuid::nil())
        && record.login.as_ref().is_some_and(|login| login.origin == Origin::Own)
}

/// `moved` is a lookalike that has been found to have left its old address.
pub fn place(records: &[Arc<BmcRecord>], seen: &Sighting, moved: Option<BmcId>) -> Placement {
    let resident = at(records, seen.endpoint);
    let by_mac =
        || records.iter().map(|record| &**record).find(|record| seen.mac.is_some() && record.mac == seen.mac);
    // A BMC that fails over to its other port shows another MAC, and still its own certificate.
    let fits = |record: &&BmcRecord| {
        record.mac.zip(seen.mac).is_none_or(|(known, seen)| known == seen)
            || (record.certificate.is_some() && record.certificate == seen.certificate && by_mac().is_none())
    };
    let known = moved.or(resident.filter(fits).or_else(by_mac).map(|record| record.id));
    Placement { known, displaces: resident.map(|record| record.id).filter(|id| Some(*id) != known) }
}

/// Derived, not random, so that an agent that loses its store before the coordinator has heard of a
/// BMC names it the same again.
pub fn new_id(rack: &str, endpoint: Endpoint, records: &[Arc<BmcRecord>]) -> BmcId {
    let derive = |attempt: u32| {
        let Fingerprint([a, b, c, d, e, f, g, h, ..]) =
            Fingerprint::of(format!("{rack} {} {attempt}", endpoint.address).as_bytes());
        BmcId(u64::from_be_bytes([a, b, c, d, e, f, g, h]))
    };
    (0..)
        .map(derive)
        .find(|id| records.iter().all(|record| record.id != *id))
        .expect("there are fewer records than ids")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(host: u8, mac: Option<u8>, certificate: u8) -> Sighting {
        Sighting {
            endpoint: Endpoint { protocol: Protocol::Redfish, address: ([192, 0, 2, host], 443).into() },
            mac: mac.map(|mac| Mac([2, 0, 0, 0, 0, mac])),
            certificate: Some(Fingerprint([certificate; 32])),
            service: Some(Uuid::from_u128(certificate.into())),
        }
    }

    fn known(number: u8) -> Arc<BmcRecord> {
        let Sighting { endpoint, mac, certificate, service } = seen(number, Some(number), number);
        BmcRecord { mac, certificate, service, ..BmcRecord::new(BmcId(number.into()), endpoint) }.into()
    }

    #[test]
    fn a_bmc_is_followed_by_its_mac() {
        let records = [known(1), known(2)];
        for (case, sighting, known, displaces) in [
            ("unchanged", seen(1, Some(1), 1), Some(1), None),
            ("behind a router", seen(1, None, 1), Some(1), None),
            ("moved", seen(9, Some(1), 1), Some(1), None),
            ("moved onto another's address", seen(2, Some(1), 1), Some(1), Some(2)),
            ("the same, where both have one factory certificate", seen(2, Some(1), 2), Some(1), Some(2)),
            ("failed over to its other port", seen(1, Some(7), 1), Some(1), None),
            ("a stranger at a known address", seen(1, Some(7), 7), None, Some(1)),
            ("new", seen(9, None, 9), None, None),
        ] {
            let expected = Placement { known: known.map(BmcId), displaces: displaces.map(BmcId) };
            assert_eq!(place(&records, &sighting, None), expected, "{case}");
        }
    }

    #[test]
    fn behind_a_router_it_is_followed_only_by_looks_that_no_other_has() {
        let twin =
            Arc::new(BmcRecord { certificate: None, service: known(2).service, ..(*known(3)).clone() });
        let records = [known(1), known(2), twin];
        let found = |sighting| lookalike(&records, &sighting).map(|record| record.id.0);
        assert_eq!([seen(9, None, 1), seen(2, None, 1)].map(found), [Some(1); 2]);
        let nameless = Sighting { service: None, ..seen(9, None, 1) };
        assert_eq!([seen(1, None, 1), seen(9, None, 2), seen(9, Some(9), 1), nameless].map(found), [None; 4]);
    }

    #[test]
    fn ids_repeat_only_for_the_same_rack_and_a_free_name() {
        let endpoint = seen(1, None, 0).endpoint;
        let id = new_id("a", endpoint, &[]);
        assert_eq!(new_id("a", endpoint, &[known(2)]), id);
        assert_ne!(new_id("b", endpoint, &[]), id);
        assert_ne!(new_id("a", endpoint, &[BmcRecord::new(id, endpoint).into()]), id);
    }
}
