//! Packets for one DHCP server. A first byte says how each arrives, and how much later.

use std::{collections::HashMap, net::Ipv4Addr};

use rackwright_netboot::{
    Admission, Assignment, Boot, Client, DynamicRange, Gate, Scope, Subnet,
    dhcp::{Arrival, Request, Responder},
};
use rackwright_protocol::Mac;

pub const HOST: Mac = Mac([2, 0, 0, 0, 0, 1]);
/// The agent's addresses for BMCs, for hosts, and beside another server.
const OURS: [Ipv4Addr; 3] =
    [Ipv4Addr::new(192, 0, 2, 1), Ipv4Addr::new(198, 51, 100, 1), Ipv4Addr::new(203, 0, 113, 1)];

fn at(network: usize, host: u32) -> Ipv4Addr {
    (OURS[network].to_bits() - 1 + host).into()
}

fn subnet(network: usize) -> Subnet {
    let cidr = format!("{}/24", at(network, 0)).parse().expect("it is a network");
    Subnet { network: cidr, gateway: Some(at(network, 254)), dns: vec![at(network, 53)] }
}

struct OneHost;

impl Gate for OneHost {
    fn admit(&self, client: &Client) -> Option<Admission> {
        matches!(client, Client::Dhcp { mac: HOST, .. }).then(|| Admission {
            assignment: Some(Assignment { address: at(1, 10), subnet: subnet(1) }),
            lease_seconds: None,
            hostname: Some("node-1".into()),
            boot: Boot::Installer { token: "t0ken".into() },
        })
    }
}

pub fn run(input: &[u8]) -> bool {
    let range = |network| {
        vec![DynamicRange {
            subnet: subnet(network),
            first: at(network, 100),
            last: at(network, 102),
            excluded: vec![],
        }]
    };
    let [oob, boot, proxy] = [0, 1, 2].map(|network| vec![subnet(network).network]);
    let scope = Scope { oob, boot, proxy, bmc_ranges: range(0), host_ranges: range(1) };
    let (mut responder, mut now) = (Responder::new(scope, Vec::new(), 8080), 1_000_000);
    let (mut leases, mut has_answered) = (HashMap::new(), false);
    for (how, packet) in crate::packets(input).filter_map(<[u8]>::split_first) {
        let Ok(request) = Request::parse(packet) else { continue };
        now += u64::from(how >> 4).pow(4);
        let network = usize::from(how & 3) % OURS.len();
        let (source, local) = if how & 4 == 0 {
            (Ipv4Addr::UNSPECIFIED, None)
        } else {
            (at(network, 100), Some(OURS[network]))
        };
        let arrival =
            Arrival { source: std::net::SocketAddrV4::new(source, 68), local, interface: &[OURS[network]] };
        let handle = if how & 8 == 0 { Responder::handle } else { Responder::handle_boot_server };
        let Ok(outcome) = handle(&mut responder, now, &request, &arrival, &OneHost) else { continue };
        if let Some(lease) = outcome.commit {
            let earlier = leases.insert(lease.address, lease).filter(|earlier| earlier.expires > now);
            assert!(
                earlier.is_none_or(|earlier| earlier.mac == Some(request.mac)),
                "{earlier:?} was taken away"
            );
        }
        if let Some(reply) = outcome.reply {
            assert!(reply.bytes.len() <= 1472 && reply.bytes[4..8] == packet[4..8]);
            assert!(request.mac == HOST || reply.bytes[108] == 0, "a stranger got a boot file");
            has_answered = true;
        }
    }
    has_answered
}
