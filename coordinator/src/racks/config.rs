//! A Rack's spec with the Secret and pools that it names. A part that is wrong is left out and
//! reported, and the rest goes on working.

use std::{net::IpAddr, sync::Arc};

use ipnet::{IpNet, Ipv4Net};
use kube::ResourceExt;
use rackwright_api::Rack;
use rackwright_protocol::{
    plan::{LeaseRange, Limits, MAX_SWEPT_ADDRESSES},
    report::Problem,
    text,
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{
    filters::{self, FilterFile},
    pools::Pools,
    units,
};
use crate::world::World;

const MAX_AUTHORITIES: usize = 16;
const SHUTDOWN_GRACE_SECONDS: u32 = 300;

pub struct Config {
    pub oob_cidrs: Vec<IpNet>,
    pub scan: bool,
    pub filters: FilterFile,
    pub bmc_authorities: Option<Arc<Vec<Vec<u8>>>>,
    pub legacy_tls: Vec<IpAddr>,
    pub bmc_leases: Vec<LeaseRange>,
    pub boot_cidrs: Vec<Ipv4Net>,
    pub proxy_cidrs: Vec<Ipv4Net>,
    pub host_leases: Vec<LeaseRange>,
    /// The name of the pool for hosts, if it can be used.
    pub boot_pool: Result<String, Problem>,
    pub limits: Limits,
    pub shutdown_grace_seconds: u32,
    pub problems: Vec<Problem>,
}

impl Config {
    pub fn of(world: &World, rack: &Rack) -> Self {
        let (spec, mut problems) = (&rack.spec, Vec::new());
        let oob_cidrs: Vec<IpNet> =
            networks("spec.oob.cidrs", spec.oob.cidrs.iter().map(|cidr| &cidr.0), &mut problems);
        let boot_cidrs: Vec<Ipv4Net> =
            networks("spec.boot.cidrs", spec.boot.cidrs.iter().map(|cidr| &cidr.0), &mut problems);
        let proxy_cidrs: Vec<Ipv4Net> =
            networks("spec.boot.proxyCidrs", spec.boot.proxy_cidrs.iter().map(|cidr| &cidr.0), &mut problems);

        let size = |cidr: &IpNet| 1u128 << (cidr.max_prefix_len() - cidr.prefix_len()).min(64);
        let too_wide = spec.oob.scan && oob_cidrs.iter().map(size).sum::<u128>() > MAX_SWEPT_ADDRESSES;
        if too_wide {
            let message = format!(
                "spec.oob.cidrs holds over {MAX_SWEPT_ADDRESSES} addresses, so nothing is swept; narrow it"
            );
            problems.push(Problem::new("InvalidSpec", message));
        }
        let filters = spec.oob.filters_secret.as_ref().map(|name| filter_file(world, &spec.namespace, name));
        let mut filters = filters
            .unwrap_or_else(|| Ok(FilterFile::default()))
            .map_err(|problem| problems.push(problem))
            .ok();
        if let Some(file) = &mut filters {
            problems.extend(units::add(world, &spec.namespace, &rack.name_any(), &mut file.filters).err());
        }
        let pools = Pools { world, rack, oob: &oob_cidrs, boot: &boot_cidrs, proxy: &proxy_cidrs };
        let (bmc_leases, host_leases) =
            (pools.for_bmcs(&mut problems), pools.for_unknown_hosts(&mut problems));
        // CAs that cannot be read trust nobody, instead of falling back to anybody.
        let authorities = spec.oob.ca_secret.as_ref().map(|name| authorities(world, &spec.namespace, name));
        let bmc_authorities =
            authorities.map(|read| read.map_err(|problem| problems.push(problem)).unwrap_or_default().into());
        let legacy_tls = spec.oob.legacy_tls.iter().filter_map(|address| {
            let message = format!("spec.oob.legacyTLS: write {address} as one BMC's address, like 192.0.2.7");
            address.trim().parse().map_err(|_| problems.push(Problem::new("InvalidSpec", message))).ok()
        });
        let legacy_tls = legacy_tls.collect();
        let boot_pool = pools.for_installs();
        problems.extend(boot_pool.clone().err().filter(|_| spec.boot.pool.is_some()));

        let (limits, defaults) = (&spec.limits, Limits::default());
        fn or<T: TryFrom<i32>>(value: Option<i32>, default: T) -> T {
            value.and_then(|value| value.try_into().ok()).unwrap_or(default)
        }
        Self {
            oob_cidrs,
            scan: spec.oob.scan && !too_wide,
            filters: filters.unwrap_or_default(),
            bmc_authorities,
            legacy_tls,
            bmc_leases,
            boot_cidrs,
            proxy_cidrs,
            host_leases,
            boot_pool,
            limits: Limits {
                scans: or(limits.concurrent_scans, defaults.scans),
                flashes: or(limits.concurrent_flashes, defaults.flashes),
                operations: or(limits.concurrent_operations, defaults.operations),
                power_on_interval_ms: or(
                    limits.power_on_interval_milliseconds,
                    defaults.power_on_interval_ms,
                ),
            },
            shutdown_grace_seconds: or(limits.shutdown_grace_seconds, SHUTDOWN_GRACE_SECONDS),
            problems,
        }
    }
}

fn networks<'a, N: std::str::FromStr>(
    field: &str,
    written: impl Iterator<Item = &'a String>,
    problems: &mut Vec<Problem>,
) -> Vec<N> {
    let invalid = |cidr| Problem::new("InvalidSpec", format!("{field}: write {cidr} like 192.0.2.0/24"));
    written.filter_map(|cidr| cidr.parse().map_err(|_| problems.push(invalid(cidr))).ok()).collect()
}

fn filter_file(world: &World, namespace: &str, name: &str) -> Result<FilterFile, Problem> {
    let key = filters::KEY;
    let bytes = world.secret_value(namespace, name, key).ok_or_else(|| {
        let remedy =
            format!("create it with `kubectl -n {namespace} create secret generic {name} --from-file={key}`");
        Problem::new(
            "FiltersMissing",
            format!("there is no Secret {name} with the key {key}, so nothing is discovered; {remedy}"),
        )
    })?;
    filters::parse(bytes).map_err(|why| {
        Problem::new(
            "FiltersInvalid",
            format!("nothing is discovered, because of {key} in Secret {name}: {why}"),
        )
    })
}

fn authorities(world: &World, namespace: &str, name: &str) -> Result<Vec<Vec<u8>>, Problem> {
    let pem = world
        .secret_value(namespace, name, "ca.crt")
        .and_then(|bytes| text::decode(bytes).ok())
        .unwrap_or_default();
    let read: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(pem.as_bytes()).map(|der| der.map(|der| der.to_vec())).collect();
    read.ok().filter(|all| (1..=MAX_AUTHORITIES).contains(&all.len())).ok_or_else(|| {
        let remedy =
            format!("put 1 to {MAX_AUTHORITIES} certificates in PEM under the key ca.crt of Secret {name}");
        Problem::new("AuthoritiesInvalid", format!("no BMC's certificate is trusted; {remedy}"))
    })
}

#[cfg(test)]
mod tests {
    use k8s_openapi::{ByteString, api::core::v1::Secret};
    use serde_json::json;

    use super::*;
    use crate::world::Availability;

    #[test]
    fn a_rack_sweeps_at_most_65536_addresses() {
        let is_swept = |cidrs: &[&str]| {
            let spec = serde_json::from_value(json!({"oob": {"scan": true, "cidrs": cidrs}})).unwrap();
            Config::of(&World::default(), &Rack::new("a", spec)).scan
        };
        assert!(is_swept(&["10.0.0.0/16"]));
        assert!(!is_swept(&["10.0.0.0/16", "10.1.0.0/32"]));
    }

    #[test]
    fn a_rack_trusts_at_most_16_authorities() {
        let read = |count: usize| {
            let pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n".repeat(count);
            let data = Some([("ca.crt".to_owned(), ByteString(pem.into_bytes()))].into());
            let metadata = serde_json::from_value(json!({"namespace": "lab", "name": "ca"})).unwrap();
            let mut world = World::default();
            world.reset(Availability::Ready, vec![Secret { metadata, data, ..Secret::default() }]);
            authorities(&world, "lab", "ca")
        };
        assert_eq!(read(16).unwrap().len(), 16);
        assert_eq!(read(17).unwrap_err().reason, "AuthoritiesInvalid");
    }
}
