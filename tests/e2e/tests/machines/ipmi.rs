use rackwright_e2e::{FACTORY, netns, vm::Firmware};
use serde_json::json;

use crate::site::{self, BMC_IP, RACK, UUID};

#[test]
fn a_hand_written_host_becomes_available_and_keeps_its_credentials() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    let vm = site::machine(&lab, Firmware::Bios, None);
    let (username, password) = FACTORY;
    let users = || {
        let output = vm.ipmitool(username, password, &["user", "list", "1"]);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let before = users();

    lab.apply_secret("node-1-bmc", json!({"username": username, "password": password}));
    lab.apply(format!(
        "
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {{name: node-1}}
spec:
  bmc: {{address: 'ipmi://{BMC_IP}', credentialsName: node-1-bmc}}
"
    ));
    let _agent = site::rack(&lab, json!({"oob": {"cidrs": ["192.0.2.0/24"]}}));

    lab.wait_reason("bmh", "node-1", "Available");
    let (name, oob) = site::ready_oob(&lab, "Declared");
    assert_eq!(oob["status"]["uuid"], UUID.to_string());
    assert_eq!(oob["status"]["credentialsName"], "node-1-bmc");
    lab.wait_converged(RACK);
    let [host] = &lab.list("bmh")[..] else { panic!("the server has a second BareMetalHost") };
    let status = &host["status"];
    assert_eq!(status["provisioning"]["state"], "available");
    assert_eq!(status["oob"], name);
    assert_eq!(status["hardware"]["systemVendor"]["serialNumber"], vm.serial());

    assert_eq!(site::account(&lab, &oob), (username.into(), password.into()));
    assert_eq!(users(), before);
    assert_eq!(vm.commands(), [""; 0], "registering changed the power or the boot device");
}
