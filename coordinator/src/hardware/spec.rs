//! Reads a Hardware's spec, and finds the Rack that serves it.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use kube::ResourceExt;
use rackwright_api::{
    Hardware, Rack,
    hardware::{self, Dhcp, Ip, Netboot},
    keys,
    pool::Ipv4Address,
};
use rackwright_protocol::{
    Mac, Secret,
    boot::{Interface, InterfaceBoot},
    plan::{Assignment, Subnet},
    report::Problem,
    text,
};

use crate::{ipam, world::World};

const SHORTEST_LEASE: u32 = 60;

fn invalid(message: String) -> Problem {
    Problem::new("InvalidSpec", message)
}

/// A MAC that a NIC can have.
pub fn mac(field: &str, written: &str) -> Result<Mac, Problem> {
    let mac = written.parse::<Mac>().ok().filter(|mac| mac.0 != [0; 6] && mac.0[0] & 1 == 0);
    let message = || format!("{field}: {written} is no NIC's MAC address; write one like 0c:c4:7a:6b:84:20");
    mac.ok_or_else(|| Problem::new("InvalidMAC", message()))
}

/// The networks on which this Rack's agent gives out addresses.
fn networks(rack: &Rack) -> impl Iterator<Item = Ipv4Net> {
    let (boot, oob) =
        (rack.spec.boot.cidrs.iter().map(|cidr| &cidr.0), rack.spec.oob.cidrs.iter().map(|cidr| &cidr.0));
    boot.chain(oob).filter_map(|cidr| cidr.parse().ok())
}

/// The name of the Rack that can serve every interface.
pub fn placement(world: &World, object: &Hardware) -> Result<String, Problem> {
    let serves = |rack: &Rack, dhcp: &Dhcp| {
        let mut proxied = rack.spec.boot.proxy_cidrs.iter().filter_map(|cidr| cidr.0.parse::<Ipv4Net>().ok());
        match dhcp.ip.as_ref().map(|ip| ip.address.0.parse::<Ipv4Addr>()) {
            Some(Ok(address)) => networks(rack).chain(proxied).any(|network| network.contains(&address)),
            Some(Err(_)) => false,
            None => proxied.next().is_some(),
        }
    };
    let interfaces = &object.spec.interfaces;
    let racks = world.racks.all().filter(|rack| world.rack_of(&rack.name_any(), object).is_some());
    let racks = racks.filter(|rack| interfaces.iter().all(|interface| serves(rack, &interface.dhcp)));
    let mut names: Vec<String> = racks.map(ResourceExt::name_any).collect();
    if let Some(label) = object.labels().get(keys::RACK).filter(|label| names.contains(label)) {
        names.retain(|name| name == label);
    }
    match &names[..] {
        _ if interfaces.is_empty() => Err(invalid("spec.interfaces is empty; add one with dhcp.mac".into())),
        [name] => Ok(name.clone()),
        [] => Err(Problem::new(
            "NoRack",
            "no Rack of this namespace serves all of its interfaces; add each address's network to spec.boot.cidrs \
             of one, or set spec.boot.proxyCidrs for an interface without an address",
        )),
        [first, second, ..] => Err(Problem::new(
            "AmbiguousRack",
            format!(
                "both Rack {first} and Rack {second} could serve it; choose with the label {}",
                keys::RACK
            ),
        )),
    }
}

pub fn interface(rack: &Rack, written: &hardware::Interface) -> Result<Interface, Problem> {
    let dhcp = &written.dhcp;
    let lease_time =
        dhcp.lease_time.and_then(|seconds| u32::try_from(seconds).ok()).filter(|seconds| *seconds > 0);
    Ok(Interface {
        mac: mac("dhcp.mac", &dhcp.mac)?,
        assignment: dhcp.ip.as_ref().map(|ip| assignment(rack, ip, &dhcp.name_servers)).transpose()?,
        hostname: dhcp.hostname.clone().filter(|name| !name.is_empty()),
        lease_seconds: lease_time.map(|seconds| seconds.max(SHORTEST_LEASE)),
        boot: written.netboot.as_ref().map_or(Ok(InterfaceBoot::Nothing), boot)?,
    })
}

fn assignment(rack: &Rack, ip: &Ip, dns: &[Ipv4Address]) -> Result<Assignment, Problem> {
    let parse = |field: &str, written: &Ipv4Address| {
        written
            .0
            .parse::<Ipv4Addr>()
            .map_err(|_| invalid(format!("dhcp.{field}: write {} like 192.0.2.1", written.0)))
    };
    let address = parse("ip.address", &ip.address)?;
    let network = match &ip.netmask {
        Some(netmask) => Ipv4Net::with_netmask(address, parse("ip.netmask", netmask)?).ok(),
        None => networks(rack).find(|network| network.contains(&address)),
    };
    let network =
        network.ok_or_else(|| invalid("dhcp.ip.netmask: write it like 255.255.255.0".into()))?.trunc();
    let gateway = ip.gateway.as_ref().map(|gateway| parse("ip.gateway", gateway)).transpose()?;
    if gateway.is_some_and(|gateway| !network.contains(&gateway)) {
        return Err(invalid(format!("dhcp.ip.gateway is not in {network}; correct it, or the netmask")));
    }
    let (lowest, highest) = ipam::host_range(IpNet::V4(network));
    if !(lowest..=highest).contains(&IpAddr::V4(address)) || gateway == Some(address) {
        return Err(invalid(format!(
            "{address} is the network, broadcast or gateway address; choose another"
        )));
    }
    let dns = dns.iter().map(|server| parse("name_servers", server)).collect::<Result<_, _>>()?;
    Ok(Assignment { address, subnet: Subnet { network, gateway, dns } })
}

fn boot(netboot: &Netboot) -> Result<InterfaceBoot, Problem> {
    if !netboot.allow_pxe {
        return Ok(InterfaceBoot::Disk);
    }
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let ipxe = netboot.ipxe.clone().unwrap_or_default();
    let body = given(&ipxe.url).map(|url| format!("chain --autofree {url}")).or(given(&ipxe.contents));
    let body = body.ok_or_else(|| {
        invalid("netboot.allowPXE is true with nothing to boot; set netboot.ipxe.url or contents".into())
    })?;
    let body = text::decode(body.as_bytes()).unwrap_or(body);
    // iPXE knows a script only by its very first bytes.
    let body = body.trim();
    let magic = if body.starts_with("#!ipxe") { "" } else { "#!ipxe\n" };
    Ok(InterfaceBoot::Script(Secret::new(format!("{magic}{body}\n"))))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(written: Value) -> Result<Interface, Problem> {
        let rack =
            Rack::new("a", serde_json::from_value(json!({"boot": {"cidrs": ["192.0.2.0/25"]}})).unwrap());
        interface(&rack, &serde_json::from_value(written).unwrap())
    }

    #[test]
    fn macs_and_scripts_read_alike_however_they_were_saved() {
        let with = |mac: &str, script: &str| {
            read(json!({"dhcp": {"mac": mac}, "netboot": {"allowPXE": true, "ipxe": {"contents": script}}}))
                .unwrap()
        };
        let clean = with("0c:c4:7a:6b:84:20", "#!ipxe\necho a\nboot\n");
        assert_eq!(clean.boot, InterfaceBoot::Script("#!ipxe\necho a\nboot\n".into()));
        for (mac, script) in [
            ("0C-C4-7A-6B-84-20", "\u{feff}#!ipxe\r\necho a\r\nboot\r\n"),
            ("0cc4.7a6b.8420", "\n#!ipxe\necho a\nboot"),
            (" 0CC47A6B8420 ", "echo a\nboot\n"),
        ] {
            assert_eq!(with(mac, script), clean, "{mac}");
        }
    }

    #[test]
    fn what_no_host_could_use_is_refused_by_name() {
        let with = |ip: Value| read(json!({"dhcp": {"mac": "02:00:00:00:00:01", "ip": ip}}));
        let network = with(json!({"address": "192.0.2.9"})).unwrap().assignment.unwrap().subnet.network;
        assert_eq!(network.to_string(), "192.0.2.0/25");
        for (ip, cause) in [
            (json!({"address": "192.0.2.127"}), "broadcast"),
            (json!({"address": "192.0.2.9", "gateway": "192.0.2.9"}), "gateway address"),
            (json!({"address": "192.0.2.9", "gateway": "192.0.2.200"}), "ip.gateway"),
            (json!({"address": "192.0.2.9", "netmask": "255.0.255.0"}), "ip.netmask"),
        ] {
            assert!(with(ip).unwrap_err().message.contains(cause), "{cause}");
        }
        for mac in ["xx:xx:xx:xx:xx", "ff:ff:ff:ff:ff:ff", "00:00:00:00:00:00", ""] {
            assert_eq!(read(json!({"dhcp": {"mac": mac}})).unwrap_err().reason, "InvalidMAC");
        }
        let empty = read(json!({"dhcp": {"mac": "02:00:00:00:00:01"}, "netboot": {"allowPXE": true}}));
        assert!(empty.unwrap_err().message.contains("ipxe.url"));
    }
}
