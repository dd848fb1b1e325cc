//! What a Plan lets the DHCP service answer and lease.

use std::{collections::BTreeSet, net::Ipv4Addr};

use ipnet::IpNet;
use rackwright_netboot::{DynamicRange, Scope};
use rackwright_protocol::plan::{LeaseRange, Plan, ServerPlan, Subnet};

pub fn serves(scope: &Scope) -> bool {
    !(scope.boot.is_empty() && scope.proxy.is_empty() && scope.bmc_ranges.is_empty())
}

pub fn scope_of(plan: &Plan) -> Scope {
    let of_servers = plan.servers.iter().filter_map(ServerPlan::assignment);
    let of_interfaces = plan.interfaces.iter().filter_map(|interface| interface.assignment.as_ref());
    let reserved: BTreeSet<Ipv4Addr> = of_servers.chain(of_interfaces).map(|own| own.address).collect();
    let range = |range: &LeaseRange| {
        let inside = reserved.range(range.first..).take_while(|address| **address <= range.last);
        DynamicRange {
            subnet: subnet(&range.subnet),
            first: range.first,
            last: range.last,
            excluded: range.excluded.iter().chain(inside).copied().collect(),
        }
    };
    let oob =
        plan.oob_cidrs.iter().filter_map(|cidr| if let IpNet::V4(cidr) = cidr { Some(*cidr) } else { None });
    Scope {
        boot: plan.boot_cidrs.clone(),
        oob: oob.collect(),
        proxy: plan.proxy_cidrs.clone(),
        bmc_ranges: plan.bmc_leases.iter().map(range).collect(),
        host_ranges: plan.host_leases.iter().map(range).collect(),
    }
}

pub fn subnet(Subnet { network, gateway, dns }: &Subnet) -> rackwright_netboot::Subnet {
    rackwright_netboot::Subnet { network: *network, gateway: *gateway, dns: dns.clone() }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        Mac,
        boot::{Interface, InterfaceBoot},
    };

    use super::*;
    use crate::boot::booting;

    #[test]
    fn no_range_holds_a_reserved_address() {
        let at = |last| Ipv4Addr::new(192, 0, 2, last);
        let assignment = booting(7).0.assignment().cloned();
        let subnet = assignment.as_ref().unwrap().subnet.clone();
        let range = LeaseRange { subnet, first: at(5), last: at(9), excluded: vec![at(6)] };
        let (mac, boot) = (Mac([2; 6]), InterfaceBoot::Nothing);
        let scope = scope_of(&Plan {
            servers: vec![booting(5).0, booting(10).0],
            interfaces: vec![Interface { mac, assignment, hostname: None, lease_seconds: None, boot }],
            bmc_leases: vec![range.clone()],
            host_leases: vec![range],
            ..Plan::default()
        });
        for ranges in [scope.bmc_ranges, scope.host_ranges] {
            assert_eq!(ranges[0].excluded, [at(6), at(5), at(7)]);
        }
    }
}
