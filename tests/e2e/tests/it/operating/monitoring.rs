use std::{collections::BTreeSet, fs, os::unix::fs::PermissionsExt, process::Command};

use rackwright_e2e::{API, FACTORY, Lab, SimRack, binary, checkout, condition, netns, wait_for, wait_until};
use serde_json::{Value, json};

use super::watched_agent;

fn scrape(lab: &Lab, arguments: &[&str]) -> String {
    lab.run(Command::new("curl").args(["-fsSk", "--noproxy", "*"]).args(arguments), "").unwrap() + "\n"
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn metrics(text: &str) -> BTreeSet<&str> {
    words(text).filter(|word| word.starts_with("rackwright_")).collect()
}

/// The labels that a query groups by or selects on.
fn labels(query: &str) -> Vec<&str> {
    let grouped = query.split("by (").skip(1).flat_map(|rest| words(rest.split(')').next().unwrap()));
    let selectors = query.split('{').skip(1).flat_map(|rest| rest.split('}').next().unwrap().split(','));
    grouped.chain(selectors.filter_map(|selector| words(selector).next())).collect()
}

fn queries() -> Vec<String> {
    let read = |name| fs::read_to_string(checkout("deploy/monitoring").join(name)).unwrap();
    let (alerts, dashboard) =
        (read("alerts.yaml"), serde_json::from_str::<Value>(&read("dashboard.json")).unwrap());
    let targets =
        dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let rules: Vec<_> = alerts.lines().filter_map(|line| line.trim().strip_prefix("expr: ")).collect();
    assert_eq!(rules.len(), alerts.matches("- alert:").count());
    targets.map(|target| target["expr"].as_str().unwrap()).chain(rules).map(String::from).collect()
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn the_metrics_are_those_that_the_rules_and_the_manual_name_and_status_needs_no_uplink() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 2, json!({}));
    rack.set(1, json!({"password": "not-the-factory-one"}));
    rack.declare(&lab, "Automatic");
    let mut agent = watched_agent(&lab, &rack, "no-assets");
    lab.wait_reason("bmh", &rack.server(0), "Available");
    lab.wait("rack", "rack-1", "its missing files", |rack| {
        condition(rack, "BootAssets")["status"] == "False"
    });
    lab.wait_rejected_login();

    let bearer = format!("Authorization: Bearer {}", lab.admin_token());
    let of_coordinator = |lab: &Lab| scrape(lab, &["-H", &bearer, &format!("{API}/metrics")]);
    let of_agent = |lab: &Lab| scrape(lab, &["http://127.1.2.2:9443/metrics"]);
    let pages = [
        wait_for("readings", || Some(of_coordinator(&lab)).filter(|page| page.contains("_celsius"))),
        of_agent(&lab),
    ];
    for page in &pages {
        lab.run(Command::new("promtool").args(["check", "metrics"]), page).unwrap();
    }
    let served = pages.concat();
    for query in queries() {
        assert!(!metrics(&query).is_empty(), "{query}");
        for metric in metrics(&query) {
            let sample = served.lines().find(|line| words(line).next() == Some(metric));
            let sample = sample.unwrap_or_else(|| panic!("{metric} is not in:\n{served}"));
            assert!(
                labels(&query).iter().all(|label| sample.contains(&format!("{label}=\""))),
                "{query}: {sample}"
            );
        }
    }
    assert_eq!(metrics(&fs::read_to_string(checkout("docs/monitoring.md")).unwrap()), metrics(&served));
    for sample in [
        r#"rackwright_objects{kind="BareMetalHost",ready="True",reason="Available"} 1"#,
        r#"rackwright_objects{kind="OOB",ready="False",reason="CredentialsRejected"} 1"#,
        r#"rackwright_agent_connected{rack="rack-1"} 1"#,
        r#"rackwright_agent_problems{rack="rack-1",reason="BootAssetsMissing"} 1"#,
        r#"rackwright_agent_servers{rack="rack-1",state="CredentialsRejected"} 1"#,
    ] {
        assert!(served.contains(sample), "{sample} is not in:\n{served}");
    }

    let config = lab.path("agent.yaml");
    let status = |lab: &Lab, format| {
        lab.run(
            Command::new(binary("rackwright-agent")).args(["status", "-o", format, "--config"]).arg(&config),
            "",
        )
    };
    let json =
        |lab: &Lab| status(lab, "json").map_or(Value::Null, |json| serde_json::from_str(&json).unwrap());
    assert_eq!(json(&lab)["connected"], true);
    lab.coordinator.stop();
    // It has to hold across a crash too, which leaves the socket behind.
    agent.kill();
    assert!(status(&lab, "text").unwrap_err().contains("no agent answers on"));
    agent.start();
    let cut_off =
        wait_for("the link's error", || Some(json(&lab)).filter(|status| status["linkError"].is_string()));
    assert_eq!(
        [&cut_off["connected"], &cut_off["servers"][0]["state"]["reason"]],
        [&json!(false), &json!("Idle")]
    );
    let shown = status(&lab, "text").unwrap();
    for part in [
        "rack-1",
        "not connected: no answer",
        "generation",
        "BootAssetsMissing",
        &rack.truth(0).serial,
        "CredentialsRejected: ",
    ] {
        assert!(shown.contains(part), "{part} is not in:\n{shown}");
    }
    assert!(!(shown + &cut_off.to_string()).contains(FACTORY.1));
    assert!(of_agent(&lab).contains(r#"rackwright_agent_connected{rack="rack-1"} 0"#));
    assert_eq!(
        fs::metadata(lab.path("agent-state/status.sock")).unwrap().permissions().mode() & 0o777,
        0o600
    );

    // The certificate of a rack that stays silent is the one that expires.
    agent.stop();
    lab.coordinator.start();
    lab.wait_ready();
    wait_until("a silent rack", || {
        of_coordinator(&lab).contains(r#"rackwright_rack_connected{rack="rack-1"} 0"#)
    });
    assert!(
        of_coordinator(&lab)
            .contains(r#"rackwright_rack_certificate_expiry_timestamp_seconds{rack="rack-1"}"#)
    );
}
