use std::collections::BTreeSet;

use rackwright_e2e::{FACTORY, Lab, SimRack, condition, netns, object, reason, wait_for, wait_until};
use rackwright_sim::Truth;
use serde_json::{Value, json};

/// The credentials in a server's Secret, having checked that its BMC has such an account.
fn working_credentials(lab: &Lab, truth: &Truth) -> (String, String) {
    let secret = lab.credentials_name(&truth.uuid.to_string());
    let [username, password] = ["username", "password"].map(|key| lab.secret(&secret, key).unwrap());
    let works = truth
        .accounts
        .iter()
        .any(|a| a.username == username && a.password == password && a.enabled && !a.locked);
    assert!(works, "server {} has no account {username} with the Secret's password", truth.index);
    (username, password)
}

fn filters(lab: &Lab, entries: Value) {
    lab.apply_secret(
        "rack-1-filters",
        json!({"macPrefixes.yaml": json!({"macPrefixes": entries}).to_string()}),
    );
}

fn filter(key: &str, value: &str, password: &str) -> Value {
    json!({key: value, "protocol": "Redfish", "port": 8444, "defaultCredentials": [{"username": FACTORY.0, "password": password}]})
}

#[test]
fn a_fresh_rack_is_taken_over_without_harm_and_then_stays_quiet() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let overrides = json!({"overrides": {
        "1": {"forcePasswordChange": true}, "2": {"accounts": "fixedSlots", "passwordLength": [8, 12]},
        "3": {"poweredOn": true}, "4": {"accounts": "none"},
    }});
    let rack = SimRack::new(&lab, 1, 5, overrides);
    rack.declare(&lab, "Automatic");
    let mut agent = rack.agent(&lab, "agent");
    for index in 0..5 {
        lab.wait_reason("bmh", &rack.server(index), if index == 3 { "NotApproved" } else { "Available" });
    }
    lab.wait_converged("rack-1");

    let accounts: Vec<_> = (0..5).map(|index| working_credentials(&lab, &rack.truth(index))).collect();
    assert!(accounts[..4].iter().all(|(username, _)| username.starts_with("metal-")));
    assert_eq!(accounts.iter().map(|(_, password)| password).collect::<BTreeSet<_>>().len(), 5);
    assert_eq!((accounts[2].1.len(), accounts[4].1.as_str()), (12, FACTORY.1));
    assert_eq!(condition(&lab.get("oob", &rack.server(4)), "OwnCredentials")["reason"], "NoAccounts");
    for truth in (0..5).map(|index| rack.truth(index)) {
        let harm =
            (truth.power_ons, truth.power_offs, truth.boot_changes, truth.failed_logins, truth.disk_touched);
        assert_eq!(harm, (0, 0, 0, 0, false), "server {}", truth.index);
    }
    let (truth, oob, host) =
        (rack.truth(0), lab.get("oob", &rack.server(0)), lab.get("bmh", &rack.server(0)));
    assert_eq!(
        (reason(&oob), &oob["status"]["serialNumber"], &oob["status"]["power"]),
        ("Ready", &json!(truth.serial), &json!("Off"))
    );
    assert_eq!(host["status"]["hardware"]["nics"][0]["mac"], truth.macs[0].to_string());
    assert!(host["status"]["hardware"]["ramMebibytes"].as_i64() > Some(0));
    let status = &lab.get("rack", "rack-1")["status"];
    assert_eq!(
        (&status["servers"], &status["agent"]["version"]),
        (&json!(5), &json!(env!("CARGO_PKG_VERSION")))
    );
    assert_eq!(status["acceptedGeneration"], status["plan"]["generation"]);

    // Once their health is known too, two more polls of every BMC change nothing.
    (0..5).for_each(|index| {
        drop(lab.wait("oob", &rack.server(index), "its health", |oob| condition(oob, "Healthy").is_object()))
    });
    let versions = || lab.resource_versions("rackwright,secrets");
    let (before, requests) = (versions(), (0..5).map(|index| rack.truth(index).requests).collect::<Vec<_>>());
    (0..5).for_each(|index| {
        drop(rack.wait(index, "two polls", |truth| truth.requests >= requests[index as usize] + 2))
    });
    assert_eq!(versions(), before);

    agent.stop();
    assert!((0..5).all(|index| rack.truth(index).sessions == 0));
    let public =
        [agent.log(), lab.coordinator.log(), lab.kubectl(&["get", "rackwright,events", "-A", "-o", "yaml"])]
            .concat();
    for password in accounts.iter().map(|(_, password)| password.as_str()).chain(["Temporary-2k7x9"]) {
        assert!(!public.contains(password), "a password is in a log, a status or an Event");
    }
}

#[test]
fn only_configured_networks_are_contacted_and_only_matches_get_a_login() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 4, json!({}));
    rack.declare(&lab, "Manual");
    let mut disregarded = filter("addressRange", "127.1.1.11", FACTORY.1);
    disregarded["disregard"] = true.into();
    filters(
        &lab,
        json!([
            filter("addressRange", "127.1.1.10-127.1.1.11", FACTORY.1),
            disregarded,
            filter("addressRange", "127.1.1.13", FACTORY.1)
        ]),
    );
    lab.patch("rack", "rack-1", json!({"oob": {"cidrs": ["127.1.1.10/31", "127.1.1.12/32"], "scan": false}}));
    let _agent = rack.agent(&lab, "agent");
    lab.wait_converged("rack-1");
    assert!((0..4).all(|index| rack.truth(index).requests == 0));

    lab.patch("rack", "rack-1", json!({"oob": {"scan": true}}));
    lab.wait_reason("bmh", &rack.server(0), "NotApproved");
    let listed =
        lab.wait("rack", "rack-1", "two ignored", |rack| rack["status"]["ignoredEndpoints"][1].is_object());
    let ignored = &listed["status"]["ignoredEndpoints"];
    assert_eq!([&ignored[0]["address"], &ignored[1]["address"]], ["127.1.1.11", "127.1.1.12"]);
    for truth in [rack.truth(1), rack.truth(2)] {
        assert_eq!((truth.sessions, truth.failed_logins, truth.accounts.len()), (0, 0, 1));
    }
    assert_eq!((rack.truth(3).requests, lab.list("oob").len()), (0, 1));

    // A known BMC that the Rack stops covering hears nothing more, whatever its OOB asks.
    lab.patch("rack", "rack-1", json!({"oob": {"cidrs": ["127.1.1.12/32"]}}));
    lab.wait_reason("oob", &rack.server(0), "OutsideRack");
    lab.patch("oob", &rack.server(0), json!({"power": "On"}));
    lab.wait_reason("oob", &rack.server(0), "OutsideRack");
    lab.wait("rack", "rack-1", "the Plan", |rack| {
        rack["status"]["acceptedGeneration"] == rack["status"]["plan"]["generation"]
    });
    assert_eq!((rack.truth(0).power_ons, rack.truth(0).sessions), (0, 1));
}

#[test]
fn wrong_credentials_say_so_and_lock_nothing_however_often_the_agent_restarts() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({"defaults": {"password": "not-the-default"}}));
    rack.declare(&lab, "Automatic");
    let mut agent = rack.agent(&lab, "agent");
    let name = wait_for("an OOB", || lab.list("oob").first()?["metadata"]["name"].as_str().map(String::from));
    assert!(lab.wait_reason("oob", &name, "CredentialsRejected").contains("correct defaultCredentials"));
    for start in 2..=4 {
        agent.kill();
        agent.start();
        wait_until("the agent's link", || agent.log().matches("linked to the coordinator").count() == start);
    }
    assert_eq!(rack.truth(0).failed_logins, 1);

    filters(&lab, json!([filter("addressRange", "127.1.1.0/24", "not-the-default")]));
    lab.wait_reason("bmh", &name, "Available");
    assert_eq!(lab.get("oob", &name)["status"]["uuid"], rack.server(0));
    assert_eq!((rack.truth(0).failed_logins, lab.list("oob").len()), (1, 1));

    lab.apply_secret("rack-1-filters", json!({"macPrefixes.yaml": "macPrefixes:\n- macPrefix: xyz\n"}));
    assert!(lab.wait_reason("rack", "rack-1", "FiltersInvalid").contains("macPrefixes[0]: macPrefix"));
    lab.patch("oob", &name, json!({"power": "On"}));
    rack.wait(0, "power, with broken filters", |truth| truth.power_ons == 1);
}

#[test]
fn bmcs_lease_their_addresses_and_are_matched_by_mac_prefix() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 3, json!({"firstBmc": null, "bmcRelay": "127.1.1.1"}));
    rack.declare(&lab, "Automatic");
    filters(&lab, json!([filter("macPrefix", "02", FACTORY.1)]));
    let spec = json!({"cidr": "127.1.1.16/28", "netmask": "255.255.255.192", "gateway": "127.1.1.1", "reservedAddresses": ["127.1.1.16"]});
    lab.apply(object("AddressPool", "bmcs", spec));
    lab.patch("rack", "rack-1", json!({"oob": {"scan": false, "pool": "bmcs"}}));
    let _agent = rack.agent(&lab, "agent");
    for index in 0..3 {
        lab.wait_reason("oob", &rack.server(index), "Ready");
        let (truth, oob) = (rack.truth(index), lab.get("oob", &rack.server(index)));
        assert_eq!(oob["status"]["mac"], truth.bmc_mac.to_hex());
        assert!((17..32).contains(&truth.bmc_address.unwrap().octets()[3]));
    }
}

#[test]
fn no_password_is_lost_to_a_lost_reply_a_deleted_secret_or_a_typo() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({}));
    rack.set(
        0,
        json!({"faults": [{"method": "POST", "path": "Accounts", "times": 1, "effect": "loseReply"}]}),
    );
    rack.declare(&lab, "Automatic");
    let _agent = rack.agent(&lab, "agent");
    lab.wait_reason("bmh", &rack.server(0), "Available");
    let own = working_credentials(&lab, &rack.truth(0));
    assert_eq!((own.0.starts_with("metal-"), rack.truth(0).accounts.len()), (true, 2));

    let secret = lab.credentials_name(&rack.server(0));
    lab.kubectl(&["delete", "secret", &secret]);
    assert_eq!(wait_for("the Secret's return", || lab.secret(&secret, "password")), own.1);

    lab.kubectl(&["patch", "secret", &secret, "-p", r#"{"stringData": {"password": "typo"}}"#]);
    wait_until("the typo to be set aside", || {
        lab.secret(&secret, "previousPassword").as_deref() == Some("typo")
    });
    assert_eq!((working_credentials(&lab, &rack.truth(0)), rack.truth(0).failed_logins), (own, 1));
}

#[test]
fn another_certificate_or_another_machine_stops_all_action_until_an_operator_agrees() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 2, json!({}));
    let [first, second] = [0, 1].map(|index| rack.server(index));
    rack.set(0, json!({"newCertificate": true}));
    rack.set(1, json!({"replaceBoard": true}));
    for oob in [&first, &second] {
        lab.patch("oob", oob, json!({"power": "On"}));
    }
    let message = lab.wait_reason("oob", &first, "CertificateChanged");
    lab.wait_reason("oob", &second, "IdentityChanged");
    assert_eq!([rack.truth(0).power_ons, rack.truth(1).power_ons], [0, 0]);

    lab.annotate("oob", &first, message.rsplit(' ').next().unwrap());
    rack.wait(0, "power", |truth| truth.power_ons == 1);
    lab.kubectl(&["delete", "oob", &second]);
    lab.wait_reason("oob", &rack.server(1), "Ready");
    assert_eq!((lab.list("oob").len(), rack.truth(1).power_ons), (2, 0));
    lab.wait_reason("bmh", &second, "NotApproved");
}

#[test]
fn behind_a_router_a_bmc_is_matched_by_its_vendor_and_followed_to_a_new_address() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 2, json!({"overrides": {"0": {"profile": "dell"}}}));
    rack.declare(&lab, "Automatic");
    filters(&lab, json!([filter("vendor", "Dell", FACTORY.1)]));
    let _agent = rack.agent(&lab, "agent");
    let name = rack.server(0);
    lab.wait_reason("bmh", &name, "Available");
    lab.wait("rack", "rack-1", "the other to be listed", |rack| {
        rack["status"]["ignoredEndpoints"][0]["address"] == "127.1.1.11"
    });
    let before = working_credentials(&lab, &rack.truth(0));

    rack.set(0, json!({"bmcAddress": "127.1.1.70"}));
    lab.patch("rack", "rack-1", json!({"oob": {"cidrs": ["127.1.1.0/25"]}}));
    lab.wait("bmh", &name, "the new address", |host| {
        host["spec"]["bmc"]["address"].as_str().is_some_and(|address| address.contains("127.1.1.70"))
    });
    lab.lcmctl(&["power", "127.1.1.70", "on", "--wait"]).unwrap();
    assert_eq!((lab.list("oob").len(), working_credentials(&lab, &rack.truth(0))), (1, before));
    assert_eq!((rack.truth(0).failed_logins, rack.truth(1).sessions), (0, 0));
}
