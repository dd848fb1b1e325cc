use std::process::Command;

use rackwright_e2e::{Lab, SimRack, list, netns, object, wait_until};
use serde_json::{Value, json};

use crate::site::wait_owners;

fn hardware(name: &str, mac: &str, address: &str) -> Value {
    let netboot = json!({"allowPXE": true, "ipxe": {"contents": format!("#!ipxe\r\necho {name}\r\n")}});
    object(
        "Hardware",
        name,
        json!({"interfaces": [{"dhcp": {"mac": mac, "ip": {"address": address}}, "netboot": netboot}]}),
    )
}

#[test]
fn a_hardware_is_served_its_script_and_takes_nothing_that_is_anothers() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]).with_proxy();
    let (rack, _agent) = SimRack::available(&lab, 2, json!({}));
    let script = |address: &str| {
        let url = "http://127.1.2.2:8080/boot/02:00:00:00:00:01/script.ipxe";
        lab.run(Command::new("curl").args(["-fsS", "--noproxy", "*", "--interface", address, url]), "")
    };
    lab.apply(hardware("own", "02-00-00-00-00-01", "127.1.2.64"));
    lab.wait_reason("hardware", "own", "Served");
    assert_eq!(script("127.1.2.64").unwrap(), "#!ipxe\necho own");
    assert!(script("127.1.2.66").unwrap_err().contains("403"));

    // The pool goes around it.
    let host = rack.server(0);
    assert_eq!(rack.install(&lab, 0, &host).address.unwrap().to_string(), "127.1.2.65");
    lab.annotate("oob", &rack.server(1), "rackwright.dev/protected=true");
    let nic = |index| rack.truth(index).macs[0].to_string();
    let refused = [
        (hardware("same-mac", "0200.0000.0001", "127.1.2.20"), "Duplicate", "Hardware own"),
        (hardware("same-address", "02:00:00:00:00:02", "127.1.2.65"), "Duplicate", "BareMetalHost"),
        (hardware("same-nic", &nic(0), "127.1.2.21"), "Duplicate", "BareMetalHost"),
        (hardware("protected", &nic(1), "127.1.2.22"), "Protected", "not served"),
        (hardware("unserved", "02:00:00:00:00:03", "127.9.9.9"), "NoRack", "spec.boot.cidrs"),
        (hardware("z-no-mac", "02:00", "127.1.2.23"), "InvalidMAC", "02:00"),
    ];
    lab.apply(list(refused.iter().map(|(object, ..)| object.clone())));
    for (object, reason, cause) in refused {
        let message = lab.wait_reason("hardware", object["metadata"]["name"].as_str().unwrap(), reason);
        assert!(message.contains(cause), "{message}");
    }
    wait_until("the protected server to be sent to its disk", || {
        script("127.1.2.22").is_ok_and(|script| script.contains("sanboot"))
    });
    assert!(script("127.1.2.65").unwrap().contains("sanboot") && script("127.1.2.21").is_err());

    lab.kubectl(&["delete", "hardware", "--all"]);
    wait_owners(
        &lab,
        "rack-1-hosts",
        &["127.1.2.64 quarantined own", &format!("127.1.2.65 baremetalhost {host}")],
    );
    wait_until("the script to be gone", || script("127.1.2.64").is_err());
}
