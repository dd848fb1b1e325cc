//! Turns a DataTemplate and a Metal3Host's own user and script into the three files of a config drive.

mod meta;
mod network;
#[cfg(test)]
mod tests;
mod user;
mod yaml;

use std::{collections::BTreeMap, net::IpAddr};

use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::{BareMetalHost, DataTemplate, Metal3Host, data::Subject, demand::Metal3HostSpec};
use rackwright_protocol::{Mac, report::Problem};

use super::Pass;
use crate::ipam::{self, Span};

/// The keys of the Secrets, which are also the BareMetalHost's fields.
pub const PARTS: [&str; 3] = ["metaData", "networkData", "userData"];
/// What a config drive takes of each.
const MAX_BYTES: usize = 256 << 10;

/// Whom a template is rendered for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub machine: &'a Metal3Host,
    pub host: &'a BareMetalHost,
    pub index: u32,
}

/// What is missing is made up, which is good for finding faults alone.
struct Sources<'a> {
    pass: &'a Pass<'a>,
    target: Option<Target<'a>>,
    addresses: Option<&'a BTreeMap<&'a str, IpAddr>>,
}

/// Finds all faults that can be told before addresses are taken; without a `target`, before a host is.
pub fn check(
    pass: &Pass,
    spec: Option<&Metal3HostSpec>,
    template: Option<&DataTemplate>,
    target: Option<Target>,
) -> Result<(), Problem> {
    Sources { pass, target, addresses: None }.render(spec, template).map(drop)
}

/// By the keys of [`PARTS`]. `addresses` has one for each of [`pools`].
pub fn render(
    pass: &Pass,
    template: Option<&DataTemplate>,
    target: Target,
    addresses: &BTreeMap<&str, IpAddr>,
) -> Result<BTreeMap<&'static str, String>, Problem> {
    Sources { pass, target: Some(target), addresses: Some(addresses) }
        .render(Some(&target.machine.spec), template)
}

/// Those that a host needs an address of.
pub fn pools(template: &DataTemplate) -> Vec<&str> {
    let listed =
        template.spec.meta_data.iter().flat_map(|data| &data.ip_addresses).map(|item| item.name.as_str());
    let networks = template.spec.network_data.iter().map(|data| &data.networks);
    let networks = networks.flat_map(|networks| networks.ipv4.iter().chain(&networks.ipv6));
    networks.map(|network| network.pool.as_str()).chain(listed).collect()
}

fn fault(message: impl AsRef<str>) -> Problem {
    Problem::new("InvalidData", message)
}

/// Says where in the template a fault lies.
fn at(place: impl std::fmt::Display) -> impl Fn(Problem) -> Problem {
    move |why| Problem::new(&why.reason, format!("{place}: {}", why.message))
}

impl Sources<'_> {
    fn render(
        &self,
        spec: Option<&Metal3HostSpec>,
        template: Option<&DataTemplate>,
    ) -> Result<BTreeMap<&'static str, String>, Problem> {
        let template = template.map(|template| &template.spec);
        let meta = template.and_then(|it| it.meta_data.as_ref()).map(|data| meta::render(self, data));
        let network =
            template.and_then(|it| it.network_data.as_ref()).map(|data| network::render(self, data));
        let user = user::render(self, template.and_then(|it| it.user_data.as_ref()), spec).transpose();
        let mut files = BTreeMap::new();
        for ((part, header), value) in
            PARTS.into_iter().zip(["", "", "#cloud-config\n"]).zip([meta, network, user])
        {
            let Some(value) = value.transpose().map_err(at(part))? else { continue };
            let file = header.to_owned() + &yaml::write(&value);
            if file.len() > MAX_BYTES {
                return Err(fault(format!(
                    "{part} comes to over {} KiB; let the host fetch the rest",
                    MAX_BYTES >> 10
                )));
            }
            files.insert(part, file);
        }
        Ok(files)
    }

    fn span(&self, pool: &str) -> Result<Span, Problem> {
        Ok(ipam::source(self.pass.world, self.pass.namespace, pool)?.1)
    }

    fn address(&self, pool: &str) -> Result<IpAddr, Problem> {
        let first = self.span(pool)?.first;
        let Some(addresses) = self.addresses else { return Ok(first) };
        addresses.get(pool).copied().ok_or_else(|| fault(format!("AddressPool {pool} has given no address")))
    }

    fn object(&self, Subject(kind): &Subject) -> Option<&ObjectMeta> {
        let Target { machine, host, .. } = self.target?;
        Some(if kind.eq_ignore_ascii_case("baremetalhost") { &host.metadata } else { &machine.metadata })
    }

    /// `None` without a host.
    fn interface(&self, name: &str) -> Result<Option<Mac>, Problem> {
        let Some(Target { host, .. }) = self.target else { return Ok(None) };
        let nics =
            host.status.as_ref().and_then(|status| status.hardware.as_ref()).map_or(&[][..], |it| &it.nics);
        // BMCs know nothing of Linux's names. Where the list has those, a missing one is missing.
        let number = |name: &str| name.strip_prefix("eth")?.parse::<usize>().ok();
        let by_place =
            || nics.get(number(name).filter(|_| nics.iter().all(|nic| number(&nic.name).is_none()))?);
        let found = nics.iter().find(|nic| nic.name.eq_ignore_ascii_case(name)).or_else(by_place);
        found.and_then(|nic| nic.mac.parse().ok()).map(Some).ok_or_else(|| {
            let names: Vec<&str> = nics.iter().map(|nic| nic.name.as_str()).collect();
            let remedy = match names[..] {
                [] => "it lists none, so have it inspected or give the MAC in another way".into(),
                _ => format!("name one of {}", names.join(", ")),
            };
            let message = format!("BareMetalHost {} has no interface {name}; {remedy}", host.name_any());
            Problem::new("InterfaceMissing", message)
        })
    }
}
