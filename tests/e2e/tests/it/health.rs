use std::process::Command;

use rackwright_e2e::{FACTORY, Lab, SimRack, condition, netns, overrides, wait_until};
use serde_json::json;

const PROFILES: [&str; 6] = ["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"];

#[test]
fn a_mixed_rack_gets_accounts_ntp_leds_labels_and_installs() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let traits = PROFILES
        .iter()
        .enumerate()
        .map(|(index, profile)| json!({"profile": profile, "gpus": index % 2 * 4}));
    let rack = SimRack::new(&lab, 1, 6, json!({"overrides": overrides(traits)}));
    rack.declare(&lab, "Automatic");
    let accounts = json!([{"username": FACTORY.0, "password": FACTORY.1}]);
    let filter = json!({"addressRange": "127.1.1.0/24", "protocol": "Redfish", "port": 8444, "defaultCredentials": accounts});
    let filters = json!({"temporaryPassword": "Temporary-2k7x9", "ntpServers": ["ntp.example"], "macPrefixes": [filter]});
    lab.apply_secret("rack-1-filters", json!({"macPrefixes.yaml": filters.to_string()}));
    let _agent = rack.agent(&lab, "agent");

    let names: Vec<String> = (0..6).map(|index| rack.server(index)).collect();
    for name in &names {
        lab.wait_reason("bmh", name, "Available");
        lab.patch("oob", name, json!({"locatorLED": "Blinking"}));
        lab.patch("bmh", name, json!({"image": rack.image("demo")}));
    }
    for (index, name) in (0..).zip(&names) {
        lab.wait("oob", name, "a lit LED", |oob| {
            ["On", "Blinking"].iter().any(|lit| oob["status"]["locatorLED"] == *lit)
        });
        lab.wait("oob", name, "its health", |oob| condition(oob, "Healthy")["status"] == "True");
        lab.wait_reason("bmh", name, "Provisioned");
        lab.lcmctl(&["rotate", name, "--wait"]).unwrap();
        let truth = rack.wait(index, "NTP", |truth| truth.ntp_servers == ["ntp.example"]);
        assert_eq!(
            (truth.failed_logins, truth.led_changes, truth.installer_boots),
            (0, 1, 1),
            "{}",
            PROFILES[index as usize]
        );
    }
    let with_gpus = lab.kubectl(&["get", "bmh", "-l", "hardware.rackwright.dev/gpus=4", "-o", "name"]);
    assert!((0..6).all(|index| with_gpus.contains(&names[index]) == (index % 2 == 1)), "{with_gpus}");
}

#[test]
fn a_fault_becomes_a_condition_an_event_and_a_metric() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 1, json!({}));
    let (name, token) = (rack.server(0), lab.admin_token());
    let scrape = |token: &str| {
        let bearer = format!("Authorization: Bearer {token}");
        lab.run(
            Command::new("curl").args([
                "-fsSk",
                "--noproxy",
                "*",
                "-H",
                &bearer,
                "https://127.0.0.1:8443/metrics",
            ]),
            "",
        )
    };
    let server = format!(r#"rack="rack-1",namespace="default",server="{name}""#);
    let has = |sample: String| wait_until(&sample, || scrape(&token).unwrap().contains(&sample));
    assert!(scrape("guess").unwrap_err().contains("401"));
    has(format!("rackwright_server_health{{{server}}} 0"));
    has(format!("rackwright_server_temperature_celsius{{{server},sensor="));
    has(format!("rackwright_server_power_watts{{{server}}}"));

    // A restart spares the test the minute until the next reading.
    agent.stop();
    rack.set(0, json!({"health": "Critical", "log": {"severity": "Critical", "message": "Fan 1 has \u{1b}[2Jstopped"}}));
    agent.start();
    lab.wait("oob", &name, "the fault", |oob| condition(oob, "Healthy")["reason"] == "Critical");
    has(format!("rackwright_server_health{{{server}}} 2"));
    has(format!(r#"rackwright_server_log_entries_total{{{server},severity="critical"}} 1"#));
    let warnings = || {
        lab.kubectl(&[
            "get",
            "events",
            "--field-selector",
            "type=Warning",
            "-o",
            "jsonpath={.items[*].message}",
        ])
    };
    wait_until("both Events", || {
        warnings().contains("Fan 1 has  [2Jstopped") && warnings().contains("critical fault")
    });
}
