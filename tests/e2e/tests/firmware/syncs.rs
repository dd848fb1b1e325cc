//! Intent first: strace shows the sync before each request that changes a server, and each answer to an installer.

use std::process::Command;

use rackwright_e2e::{
    Lab, Process, SimRack, netns,
    strace::{Sent, Strace, contains},
};
use rackwright_sim::firmware::Component::Bios;
use serde_json::json;

use crate::support::*;

fn request(line: &str, body: &str) -> impl Fn(&Sent) -> bool {
    move |sent| sent.bytes.starts_with(line.as_bytes()) && contains(&sent.bytes, body)
}

fn answer(route: &str) -> impl Fn(&Sent) -> bool {
    move |sent| sent.bytes.starts_with(b"HTTP/1.1 204") && contains(&sent.answers, format!("/{route} HTTP"))
}

#[test]
fn each_intent_is_on_disk_before_a_bmc_or_an_installer_hears_of_it() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({}));
    let host = rack.server(0);
    // The agent speaks plain HTTP, which strace can read.
    rack.declare(&lab, "Automatic");
    rack.filter(&lab, "Redfish+HTTP", 8081);
    lab.patch("rack", "rack-1", json!({"oob": {"scan": false}}));
    let ends = ["TCP-LISTEN:8081,bind=127.1.1.10,fork,nodelay", "OPENSSL:127.1.1.10:8444,verify=0,nodelay"];
    let _front = Process::spawn(lab.path("socat.log"), Command::new("socat").args(ends));
    let agent = agent(&lab, &rack, "agent");
    let strace = Strace::attach(&agent, &lab.path("strace"));
    lab.patch("rack", "rack-1", json!({"oob": {"scan": true}}));

    lab.wait_reason("bmh", &host, "Available");
    let secret = lab.credentials_name(&host);
    let first_password = lab.secret(&secret, "password").unwrap();
    lab.lcmctl(&["rotate", &host, "--wait"]).unwrap();
    rack.set(0, json!({"power": "On"}));
    lab.wait("oob", &host, "power", |oob| {
        // A change of its orders has the agent look at once.
        lab.patch("oob", &host, json!({"locatorLED": "On"}));
        oob["status"]["power"] == "On"
    });
    rack.install(&lab, 0, &host);
    lab.patch("oob", &host, json!({"reset": "ResetImmediate"}));
    rack.wait(0, "a second boot", |truth| truth.os_boots == 2);
    publish(&lab, &[image("generic", Bios, "2.5.0")]);
    catalog(&lab, "index", "index.yaml");
    install(&lab, &host, &[("bios", "2.5.0")], "allow-reboot");
    wait_install(&lab, &host, "Succeeded");

    let trace = strace.detach();
    let password = lab.secret(&secret, "password").unwrap();
    for (line, body, intent) in [
        ("POST", "Sessions", r#""failures":[1"#),
        ("POST", &first_password, &first_password),
        ("PATCH", &password, &password),
        ("POST", "ForceOff", r#""stage":"PoweringOff""#),
        ("PATCH", "Pxe", r#""stage":{"Booting""#),
        ("POST", r#""ResetType":"On""#, r#""stage":{"Booting""#),
        ("POST", "ForceRestart", r#""reset_begun":"#),
        ("POST", "UpdateService", r#""stage":"Sending""#),
        ("POST", "GracefulShutdown", r#""stage":"Stopping""#),
    ] {
        trace.assert_synced_before(&format!("{line} with {body}"), intent, request(line, body));
    }
    trace.assert_synced_before("the leave to write", r#""stage":{"Writing""#, answer("begin"));
    trace.assert_synced_before("the result's receipt", r#""installed":{"url""#, answer("result"));
}
