//! Other people's machines on the boot network.

use rackwright_e2e::{
    Lab, Process,
    netns::{self, Node},
};
use rackwright_protocol::Mac;

/// The only address that [`dhcp_server`] has to give.
pub const LEASED: &str = "198.51.100.200";

/// Between the bridge `uplink`, where the agent is 198.51.100.1, and the bridge `hosts`, 203.0.113.0/24.
pub fn router() -> Node {
    netns::bridge("uplink", &["198.51.100.1/24"]);
    netns::bridge("hosts", &[]);
    let router = Node::new("uplink", Mac([2, 0, 0, 0, 0, 1]), "198.51.100.2/24");
    router.route_to("hosts", Mac([2, 0, 0, 0, 0, 2]), "203.0.113.1/24");
    netns::ip(&["route", "add", "203.0.113.0/24", "via", "198.51.100.2"]);
    router
}

/// dnsmasq, which knows nothing of booting, on a bridge that has 198.51.100.0/24.
pub fn dhcp_server(lab: &Lab, bridge: &str) -> (Process, Node) {
    let node = Node::new(bridge, Mac([2, 0, 0, 0, 0, 3]), "198.51.100.3/24");
    let range = format!("--dhcp-range={LEASED},{LEASED}");
    (dnsmasq(lab, &node, "dnsmasq.log", &[&range, "--dhcp-authoritative", "--no-ping"]), node)
}

/// Sends IPv6 router advertisements, for which each iPXE would otherwise wait 15 s.
pub fn advertiser(lab: &Lab, bridge: &str) -> (Process, Node) {
    let node = Node::new(bridge, Mac([2, 0, 0, 0, 0, 4]), "169.254.0.4/32");
    lab.run(node.command("ip").args(["address", "add", "2001:db8::4/64", "dev", "eth0", "nodad"]), "")
        .unwrap();
    (dnsmasq(lab, &node, "advertiser.log", &["--dhcp-range=2001:db8::,ra-only"]), node)
}

fn dnsmasq(lab: &Lab, node: &Node, log: &str, arguments: &[&str]) -> Process {
    let mut command = node.command("dnsmasq");
    command.args(["--no-daemon", "--conf-file=/dev/null", "--port=0", "--log-facility=-", "--leasefile-ro"]);
    let process = Process::spawn(lab.path(log), command.args(arguments));
    process.wait_for_log("dnsmasq-dhcp");
    process
}
