//! Installs by virtual media, in a rack that answers no DHCP.

use std::{net::Ipv4Addr, process::Command};

use rackwright_e2e::{Lab, SimRack, condition, netns, overrides, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::{Value, json};

const PROFILES: [&str; 6] = ["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"];

#[test]
fn every_make_installs_cleans_and_is_inspected_from_a_disc_that_is_then_ejected() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let overrides = overrides(PROFILES.map(|profile| json!({"profile": profile})));
    let (rack, _agent) =
        SimRack::available(&lab, 6, json!({"defaults": {"fetchMedia": true}, "overrides": overrides}));
    lab.patch("rack", "rack-1", json!({"boot": {"virtualMedia": true}}));
    let hosts = [0, 1, 2, 3, 4, 5].map(|index| rack.server(index));

    lab.patch("bmh", &hosts[0], json!({"image": rack.image("demo"), "bootMode": "legacy"}));
    assert!(lab.wait_reason("bmh", &hosts[0], "UnsupportedBootMode").contains("only by UEFI"));
    let own = json!({"networks": [{"type": "ipv4", "ip_address": "127.1.9.9"}]});
    lab.apply_secret("network", json!({"networkData": own.to_string()}));
    lab.patch("bmh", &hosts[0], json!({"bootMode": null, "networkData": {"name": "network"}}));
    hosts[1..].iter().for_each(|host| lab.patch("bmh", host, json!({"image": rack.image("demo")})));
    for (index, host) in (0..).zip(&hosts) {
        let host = lab.wait("bmh", host, "its call", |host| condition(host, "Booted")["status"] == "True");
        let truth = rack.wait(index, "an empty drive", |truth| truth.media.is_none());
        assert_eq!((truth.installer_boots, truth.boot_file), (1, None), "{}", PROFILES[index as usize]);
        let data = truth.network_data.unwrap();
        if index == 0 {
            assert_eq!(data, own);
        } else {
            assert_eq!(data["networks"][0]["ip_address"], host["status"]["address"]);
            assert_eq!(data["networks"][0]["routes"][0]["gateway"], "127.1.2.1");
            assert_eq!(data["links"][0]["ethernet_mac_address"], truth.macs[0].to_string());
        }
    }

    lab.patch("bmh", &hosts[1], json!({"image": null, "automatedCleaningMode": "full"}));
    lab.wait_reason("bmh", &hosts[1], "Available");
    let cleaned = rack.wait(1, "an empty drive", |truth| truth.media.is_none());
    let mut compare = Command::new("cmp");
    assert!(compare.args(["-n", "64M", "/dev/zero"]).arg(cleaned.disk).status().unwrap().success());
    lab.annotate("bmh", &hosts[1], "inspect.metal3.io=");
    lab.wait("bmh", &hosts[1], "an inspection", |host| condition(host, "Inspected")["status"] == "True");
    let inspected = rack.wait(1, "an empty drive", |truth| truth.media.is_none());
    assert_eq!((inspected.installer_boots, inspected.power), (3, Power::Off));

    // Its address is still reserved, and nobody tells it so.
    rack.set(2, json!({"pxeFirst": true, "pxeSeconds": 1, "reboot": true}));
    let unanswered = rack.wait(2, "its disk", |truth| truth.os_boots == 2);
    assert!(unanswered.boot_error.unwrap().contains("DHCP") && unanswered.boot_file.is_none());
}

/// The answer, if it is a success.
fn request(lab: &Lab, from: Ipv4Addr, url: &str, arguments: &[&str]) -> Option<String> {
    let mut curl = Command::new("curl");
    curl.args(["-fs", "--noproxy", "*", "--interface", &from.to_string(), url]).args(arguments);
    lab.run(&mut curl, "").ok()
}

/// The test plays the installer of a host that boots its disc and then does nothing.
#[test]
fn the_disc_goes_to_its_bmc_and_the_user_data_to_its_host_and_only_during_the_install() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 2, json!({}));
    let (host, truth, neighbour) = (rack.server(0), rack.truth(0), rack.truth(1).bmc_address.unwrap());
    let bmc = truth.bmc_address.unwrap();
    lab.apply_secret("data", json!({"userData": "hush"}));
    let address = rack.bmc_address(0).replace("redfish", "redfish-virtualmedia+https");
    lab.patch("bmh", &host, json!({"bmc": {"address": address}, "userData": {"name": "data"}}));

    let boot = |boots: u64| {
        lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
        let disc = rack
            .wait(0, "its disc", |truth| truth.phase == Phase::Media && truth.boots == boots)
            .media
            .unwrap();
        lab.wait_reason("bmh", &host, "Booting");
        let own: Ipv4Addr = lab.get("bmh", &host)["status"]["address"].as_str().unwrap().parse().unwrap();
        let content = request(&lab, bmc, &disc, &["--range", "0-200000"]).unwrap();
        assert!(!content.contains("hush"));
        assert!([neighbour, own].iter().all(|other| request(&lab, *other, &disc, &["--head"]).is_none()));
        let url = content.split_once("rackwright.url=").unwrap().1.split(' ').next().unwrap().to_owned();
        (disc, own, url)
    };
    let post = |from, url: &str, route, body: Value| {
        request(&lab, from, &format!("{url}/{route}"), &["--json", &body.to_string()])
    };
    let job =
        |from, url: &str| post(from, url, "job", json!({"run": 1, "mac": truth.macs[0], "uuid": truth.uuid}));

    let (disc, own, url) = boot(1);
    assert!([bmc, Ipv4Addr::new(127, 1, 2, 200)].iter().all(|other| job(*other, &url).is_none()));
    let given: Value = serde_json::from_str(&job(own, &url).unwrap()).unwrap();
    assert_eq!(given["install"]["configDrive"]["userData"], json!(b"hush"));

    // It is called off while the agent is down.
    agent.kill();
    lab.patch("bmh", &host, json!({"image": null}));
    agent.start();
    rack.wait(0, "an empty drive", |truth| truth.media.is_none());
    assert!(job(own, &url).is_none() && request(&lab, bmc, &disc, &["--head"]).is_none());
    lab.wait_reason("bmh", &host, "Available");

    let (disc, own, again) = boot(2);
    assert!(job(own, &url).is_none() && job(own, &again).is_some());
    assert!(post(own, &again, "begin", json!({"run": 1, "disk": {"name": "a", "sizeBytes": 1}})).is_some());
    assert!(job(own, &again).is_none() && request(&lab, bmc, &disc, &["--head"]).is_none());
    assert!(post(own, &again, "result", json!({"run": 1})).is_some());
    lab.wait_reason("bmh", &host, "Provisioned");
    assert!(
        job(own, &again).is_none() && request(&lab, own, &format!("{again}/image"), &["--head"]).is_none()
    );
    wait_until("an empty drive", || rack.truth(0).media.is_none());
}
