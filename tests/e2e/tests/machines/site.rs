//! One rack on bridges, with an agent that has its default ports and listen address.

use std::time::Duration;

use rackwright_e2e::{
    FACTORY, Lab, Process, condition, netns, object,
    vm::{self, Firmware, Vm, VmConfig},
    wait_for,
};
use rackwright_protocol::{Mac, Uuid};
use serde_json::{Value, json};

pub const RACK: &str = "rack-1";
pub const OOB_BRIDGE: &str = "oob";
pub const BMC_IP: &str = "192.0.2.10";
pub const BMC_MAC: Mac = Mac([0x02, 0xb3, 0xc0, 0, 0, 0x10]);
pub const HOST_MAC: Mac = Mac([0x52, 0x54, 0, 0, 0, 0x10]);
/// It reads differently in the two byte orders.
pub const UUID: Uuid = Uuid::from_u128(0x1b4e_28ba_2fa1_41d2_883f_0016_d3cc_a427);
/// The installer prints this once each time that it runs.
pub const INSTALLER: &str = "asking the agent for a job";
/// iPXE prints this when the gate sends a host to its disk.
pub const SENT_TO_DISK: &str = "Rackwright: booting the local disk";
/// For one boot of an emulated machine on a busy core.
pub const BOOT: Duration = Duration::from_secs(600);

pub fn start() -> Lab {
    netns::bridge(OOB_BRIDGE, &["192.0.2.1/24"]);
    Lab::start(&[])
}

pub fn machine(lab: &Lab, firmware: Firmware, bridge: Option<&str>) -> Vm {
    let config = VmConfig {
        firmware,
        bridge,
        mac: HOST_MAC,
        uuid: UUID,
        bmc_bridge: OOB_BRIDGE,
        bmc_address: &format!("{BMC_IP}/24"),
        bmc_mac: BMC_MAC,
        factory: FACTORY,
    };
    Vm::start(lab.path("vm"), config)
}

/// A Rack's spec that sweeps for BMCs, and knows them by their MAC's prefix alone.
pub fn sweeping(lab: &Lab, protocol: &str, (username, password): (&str, &str)) -> Value {
    let filters = format!(
        "
macPrefixes:
- macPrefix: 02:b3:c0
  protocol: {protocol}
  defaultCredentials: [{{username: {username}, password: {password}}}]
"
    );
    lab.apply_secret("filters", json!({"macPrefixes.yaml": filters}));
    json!({"oob": {"cidrs": ["192.0.2.0/27"], "scan": true, "filtersSecret": "filters"}})
}

/// A Rack's `spec.boot` for the /24 that begins with `network`, such as `198.51.100`.
pub fn boot_network(lab: &Lab, network: &str) -> Value {
    lab.apply(json!({
        "apiVersion": "metal.harvesterhci.io/v1alpha1", "kind": "AddressPool", "metadata": {"name": "hosts"},
        "spec": {"cidr": format!("{network}.64/26"), "netmask": "255.255.255.0", "gateway": format!("{network}.1")},
    }));
    json!({"cidrs": [format!("{network}.0/24")], "pool": "hosts"})
}

/// Declares the Rack and starts its agent.
pub fn rack(lab: &Lab, spec: Value) -> Process {
    let boot = if spec["boot"].is_null() { json!({}) } else { json!({"assets": vm::assets()}) };
    lab.apply(object("Rack", RACK, spec));
    lab.agent("agent", &lab.token(RACK), boot)
}

/// Waits until the only OOB is ready, with this reason for OwnCredentials. Returns its name and itself.
pub fn ready_oob(lab: &Lab, credentials: &str) -> (String, Value) {
    let oob = wait_for(&format!("a ready OOB with the reason {credentials}"), || {
        let mut all = lab.list("oob");
        assert!(all.len() <= 1, "one server has several OOBs: {all:?}");
        all.pop().filter(|oob| {
            condition(oob, "Ready")["status"] == "True"
                && condition(oob, "OwnCredentials")["reason"] == credentials
        })
    });
    (oob["metadata"]["name"].as_str().unwrap().into(), oob)
}

/// The user name and password in an OOB's Secret.
pub fn account(lab: &Lab, oob: &Value) -> (String, String) {
    let secret = oob["status"]["credentialsName"].as_str().unwrap();
    (lab.secret(secret, "username").unwrap(), lab.secret(secret, "password").unwrap())
}

/// Resets the machine behind Rackwright's back.
pub fn reset(vm: &Vm, (username, password): &(String, String)) {
    let output = vm.ipmitool(username, password, &["chassis", "power", "reset"]);
    assert!(output.status.success(), "{output:?}");
}
