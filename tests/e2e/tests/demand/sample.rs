//! Metal3's own template.

use std::fs;

use rackwright_e2e::{Lab, SimRack, netns, object, shared_path};
use serde_json::json;

use crate::support::pool;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn metal3s_template_renders() {
    if !netns::enter() {
        return;
    }
    let Some(path) = shared_path("data/manifests/metal3-controlplane.yaml") else { return };
    let manifest = fs::read_to_string(path).unwrap();
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let template = manifest.split("---").find(|it| it.contains("kind: Metal3DataTemplate")).unwrap();
    let lines = template.lines().filter(|line| !line.contains("clusterName")).collect::<Vec<_>>().join("\n");
    let changed = lines.replace("infrastructure.cluster.x-k8s.io/v1beta1", "rackwright.dev/v1alpha1");
    lab.apply(changed.replace("Metal3DataTemplate", "DataTemplate").replace("${CLUSTER_NAME}", "test"));
    lab.apply(pool("pool1", "192.0.2.0/24", "192.0.2.1"));
    lab.apply(pool("pool2", "198.51.100.0/25", "198.51.100.1"));
    lab.apply(pool("pool6-1", "2001:db8::/96", "2001:db8::1"));
    lab.apply(pool("pool6-2", "2001:db8:abc::/96", "2001:db8:abc::1"));
    let spec = json!({"image": rack.image("demo"), "dataTemplate": {"name": "test-cp-metadata"}});
    lab.apply(object("Metal3Host", "cp", spec));
    lab.wait_reason("m3h", "cp", "CalledHome");

    let (truth, host) = (rack.truth(0), rack.server(0));
    let expected = format!(
        "abc=def bmh_name={host} gateway6_1=2001:db8::1 gateway6_2=2001:db8:abc::1 gateway_1=192.0.2.1 \
         gateway_2=198.51.100.1 index_0_1=0 index_3=3 index_5_2=5 ip6_1=2001:db8::2 ip6_2=2001:db8:abc::2 \
         ip_1=192.0.2.2 ip_2=198.51.100.2 mac={} machine_name=cp metal3machine_name=cp prefix6_1=96 prefix6_2=96 \
         prefix_1=24 prefix_2=25 providerid=default/{host}/cp",
        truth.macs[0]
    );
    let rendered = lab.secret("cp-metadata", "metaData").unwrap().replace(": ", "=").replace('"', "");
    let mut entries: Vec<_> = rendered.lines().collect();
    entries.sort();
    assert_eq!(entries.join(" "), expected);
    let link = |id, nic: usize| json!({"id": id, "type": "phy", "mtu": 1500, "ethernet_mac_address": truth.macs[nic]});
    let dns = |address| json!([{"type": "dns", "address": address}]);
    let route = json!({"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "192.0.2.1", "services": dns("8.8.4.4")});
    let networks = json!([
        {"id": "baremetal", "type": "ipv4", "link": "enp2s0", "ip_address": "192.0.2.2", "netmask": "255.255.255.0", "routes": [route]},
        {"id": "provisioning", "type": "ipv4_dhcp", "link": "enp1s0", "routes": []},
    ]);
    let expected = json!({"links": [link("enp1s0", 0), link("enp2s0", 1)], "networks": networks, "services": dns("8.8.8.8")});
    assert_eq!(truth.network_data, Some(expected));
}
