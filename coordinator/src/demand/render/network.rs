//! `network_data.json`, as OpenStack has it.

use std::{collections::BTreeSet, net::IpAddr};

use ipnet::IpNet;
use kube::ResourceExt;
use rackwright_api::{
    network::{Bond, Gateway, Link, Links, MacSource, Network, NetworkData, Route, Services},
    pool::IpAddress,
};
use rackwright_protocol::{Mac, report::Problem};
use serde_json::{Value, json};

use super::{Sources, at, fault};

const MTU: u32 = 1500;

pub fn render(sources: &Sources, data: &NetworkData) -> Result<Value, Problem> {
    let links = links(sources, &data.links)?;
    let (mut networks, all) = (Vec::new(), &data.networks);
    let with_pools = [("ipv4", &all.ipv4), ("ipv6", &all.ipv6)]
        .into_iter()
        .flat_map(|(kind, list)| list.iter().map(move |it| (kind, &it.network, Some(it.pool.as_str()))));
    let others =
        [("ipv4_dhcp", &all.ipv4_dhcp), ("ipv6_dhcp", &all.ipv6_dhcp), ("ipv6_slaac", &all.ipv6_slaac)]
            .into_iter()
            .flat_map(|(kind, list)| list.iter().map(move |it| (kind, it, None)));
    for (kind, wanted, pool) in with_pools.chain(others) {
        let rendered = known(&links, &wanted.link).and_then(|()| network(sources, kind, wanted, pool));
        networks.push(rendered.map_err(at(format!("network {}", wanted.id)))?);
    }
    distinct("link", &links)?;
    distinct("network", &networks)?;
    let services = services(sources, &data.services).map_err(at("services"))?;
    Ok(json!({"links": links, "networks": networks, "services": services}))
}

/// Each may rest on those before it.
fn links(sources: &Sources, all: &Links) -> Result<Vec<Value>, Problem> {
    let (mut links, mut macs) = (Vec::new(), BTreeSet::new());
    let place = |link: &Link| at(format!("link {}", link.id));
    for it in &all.ethernets {
        let rendered = link(sources, &it.link, &it.kind, "ethernet_mac_address").map_err(place(&it.link))?;
        if let Some(mac) =
            rendered["ethernet_mac_address"].as_str().filter(|mac| !macs.insert((*mac).to_owned()))
        {
            return Err(place(&it.link)(fault(format!("another ethernet has {mac} too; name another NIC"))));
        }
        links.push(rendered);
    }
    for it in &all.bonds {
        links.push(bond(sources, it, &links).map_err(place(&it.link))?);
    }
    for it in &all.vlans {
        let rendered =
            known(&links, &it.vlan_link).and_then(|()| link(sources, &it.link, "vlan", "vlan_mac_address"));
        let mut rendered = rendered.map_err(place(&it.link))?;
        (rendered["vlan_id"], rendered["vlan_link"]) = (it.vlan_id.into(), it.vlan_link.as_str().into());
        links.push(rendered);
    }
    Ok(links)
}

fn link(sources: &Sources, link: &Link, kind: &str, mac_key: &str) -> Result<Value, Problem> {
    let mac = mac(sources, &link.mac_address)?;
    let mut rendered = json!({"id": link.id, "type": kind, "mtu": link.mtu.unwrap_or(MTU), mac_key: mac});
    if let Some(name) = &link.name {
        rendered["name"] = name.as_str().into();
    }
    Ok(rendered)
}

fn bond(sources: &Sources, bond: &Bond, links: &[Value]) -> Result<Value, Problem> {
    bond.bond_links.iter().try_for_each(|id| known(links, id))?;
    let mut rendered = link(sources, &bond.link, "bond", "ethernet_mac_address")?;
    for parameter in &bond.parameters {
        rendered[format!("bond_{}", parameter.name)] = json!(parameter.value);
    }
    if let Some(policy) = &bond.bond_xmit_hash_policy {
        rendered["bond_xmit_hash_policy"] = policy.as_str().into();
    }
    (rendered["bond_mode"], rendered["bond_links"]) = (json!(bond.bond_mode), json!(bond.bond_links));
    Ok(rendered)
}

/// `None` where it depends on a host, and there is none.
fn mac(sources: &Sources, source: &MacSource) -> Result<Option<Mac>, Problem> {
    let read = |written: Option<&String>, what: String| {
        let mac = written.and_then(|written| written.parse().ok());
        mac.map(Some).ok_or_else(|| fault(format!("{what} holds no MAC; write one like 52:54:00:12:34:56")))
    };
    let MacSource { string, from_host_interface, from_annotation, from_boot_mac } = source;
    match (string, from_host_interface, from_annotation, *from_boot_mac == Some(true)) {
        (Some(written), None, None, false) => read(Some(written), "macAddress.string".into()),
        (None, Some(name), None, false) => sources.interface(name),
        (None, None, Some(it), false) => sources.object(&it.object).map_or(Ok(None), |object| {
            let written = object.annotations.as_ref().and_then(|all| all.get(&it.annotation));
            read(
                written,
                format!("the annotation {} of {}", it.annotation, object.name.as_deref().unwrap_or_default()),
            )
        }),
        (None, None, None, true) => sources.target.map_or(Ok(None), |target| {
            let what = format!("spec.bootMACAddress of BareMetalHost {}", target.host.name_any());
            read(target.host.spec.boot_mac_address.as_ref(), what)
        }),
        _ => Err(fault(
            "give macAddress exactly one of string, fromHostInterface, fromAnnotation and fromBootMAC",
        )),
    }
}

fn network(sources: &Sources, kind: &str, network: &Network, pool: Option<&str>) -> Result<Value, Problem> {
    let family = |what: String, address: IpAddr| match address.is_ipv4() == kind.starts_with("ipv4") {
        true => Ok(address),
        false => Err(fault(format!("{what} is not of IPv{}; correct it, or move the network", &kind[3..4]))),
    };
    let route = |Route { network, prefix, gateway, services: wanted }: &Route| {
        let destination = family(format!("the route to {}", network.0), parse(network)?)?;
        let destination = IpNet::new(destination, *prefix).ok().filter(|it| it.network() == destination);
        let destination = destination.ok_or_else(|| {
            fault(format!("{}/{prefix} is no network; correct the route's prefix", network.0))
        })?;
        let gateway = match gateway {
            Gateway { string: Some(written), from_pool: None } => parse(written)?,
            Gateway { string: None, from_pool: Some(pool) } => sources.span(pool)?.gateway,
            _ => return Err(fault("give a route's gateway exactly one of string and fromIPPool")),
        };
        Ok(json!({
            "network": destination.network(), "netmask": destination.netmask(),
            "gateway": family(format!("the gateway {gateway}"), gateway)?, "services": services(sources, wanted)?,
        }))
    };
    let routes: Vec<Value> = network.routes.iter().map(route).collect::<Result<_, _>>()?;
    let mut rendered = json!({"id": network.id, "link": network.link, "type": kind, "routes": routes});
    if let Some(pool) = pool {
        rendered["ip_address"] = json!(family(format!("AddressPool {pool}"), sources.address(pool)?)?);
        rendered["netmask"] = json!(sources.span(pool)?.network.netmask());
    }
    Ok(rendered)
}

fn services(sources: &Sources, wanted: &Services) -> Result<Vec<Value>, Problem> {
    let mut servers: Vec<IpAddr> = wanted.dns.iter().map(parse).collect::<Result<_, _>>()?;
    if let Some(pool) = &wanted.dns_from_pool {
        servers.extend(sources.span(pool)?.dns);
    }
    Ok(servers.into_iter().map(|address| json!({"type": "dns", "address": address})).collect())
}

fn parse(IpAddress(written): &IpAddress) -> Result<IpAddr, Problem> {
    written.parse().map_err(|_| fault(format!("write {written} like 192.0.2.1 or 2001:db8::1")))
}

fn known(links: &[Value], id: &str) -> Result<(), Problem> {
    let missing = || fault(format!("there is no link {id}; add it to networkData.links, or name another"));
    links.iter().any(|link| link["id"] == id).then_some(()).ok_or_else(missing)
}

fn distinct(what: &str, all: &[Value]) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    let twice = all.iter().filter_map(|it| it["id"].as_str()).find(|id| !seen.insert(*id));
    twice.map_or(Ok(()), |id| Err(fault(format!("two {what}s have the id {id}; rename one"))))
}
