//! The address of a system that was installed without DHCP, and whose spec gives it none.

use rackwright_protocol::{Mac, Secret, plan::Assignment};
use serde_json::json;

/// `network_data.json` that keeps the installer's address on the NIC that reached the agent.
pub fn fixed(mac: Mac, Assignment { address, subnet }: &Assignment) -> Secret {
    let route = |gateway| json!({"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": gateway});
    let data = json!({
        "links": [{"id": "boot", "type": "phy", "ethernet_mac_address": mac.to_string()}],
        "networks": [{
            "id": "boot", "link": "boot", "type": "ipv4", "ip_address": address,
            "netmask": subnet.network.netmask(), "routes": subnet.gateway.iter().map(route).collect::<Vec<_>>(),
        }],
        "services": subnet.dns.iter().map(|address| json!({"type": "dns", "address": address})).collect::<Vec<_>>(),
    });
    Secret::new(data.to_string())
}
