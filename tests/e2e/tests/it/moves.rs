//! BMCs that change address where a router hides their MACs.

use std::thread;

use rackwright_e2e::{Lab, SimRack, condition, netns, tls_front};
use serde_json::json;

#[test]
fn a_bmc_is_followed_only_to_where_it_really_is() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]).with_proxy();
    thread::scope(|scope| {
        scope.spawn(|| a_lookalike_is_not_taken_for_a_bmc_that_is_away(&lab));
        an_ipmi_bmc_is_followed(&lab);
    });
}

/// A change of the networks brings the next sweep forward.
fn widen(lab: &Lab, rack: &str, cidr: &str) {
    lab.patch("rack", rack, json!({"oob": {"cidrs": [cidr]}}));
}

#[track_caller]
fn wait_address(lab: &Lab, oob: &str, address: &str) {
    lab.wait("oob", oob, address, |oob| oob["status"]["ip"] == address);
}

fn count_oobs(lab: &Lab, rack: &str) -> usize {
    lab.kubectl(&["get", "oob", "-o", "name", "-l", &format!("rackwright.dev/rack={rack}")]).lines().count()
}

fn an_ipmi_bmc_is_followed(lab: &Lab) {
    let rack = SimRack::new(lab, 3, 2, json!({"ipmiPort": 623, "defaults": {"profile": "ipmiOnly"}}));
    rack.declare(lab, "Automatic");
    rack.filter(lab, "IPMI", 623);
    let _agent = rack.agent(lab, "ipmi-agent");
    let name = rack.server(0);
    (0..2).for_each(|index| drop(lab.wait_reason("bmh", &rack.server(index), "Available")));
    let follow = |address: &str, cidr: &str, power: &str| {
        let accounts = rack.truth(0).accounts;
        rack.set(0, json!({"bmcAddress": address}));
        widen(lab, &rack.name, cidr);
        wait_address(lab, &name, address);
        lab.wait_reason("oob", &name, "Ready");
        lab.lcmctl(&["power", &name, power, "--wait"]).unwrap();
        let truth = rack.truth(0);
        assert_eq!((truth.accounts, truth.failed_logins, count_oobs(lab, &rack.name)), (accounts, 0, 2));
    };
    follow("127.3.1.70", "127.3.1.0/25", "on");

    // Now nothing but its own password can tell who it is.
    lab.patch("rack", &rack.name, json!({"credentials": {"disableFactoryAccounts": true}}));
    lab.wait("oob", &name, "the policy", |oob| {
        condition(oob, "OwnCredentials")["reason"] == "FactoryAccountsDisabled"
    });
    follow("127.3.1.170", "127.3.1.0/24", "off-immediate");
    // Each has been on for its inspection.
    assert_eq!(
        [0, 1].map(|index| (rack.truth(index).power_ons, rack.truth(index).power_offs)),
        [(2, 2), (1, 1)]
    );
}

fn a_lookalike_is_not_taken_for_a_bmc_that_is_away(lab: &Lab) {
    // Two units of a model that ships with one certificate and one service UUID.
    let rack = SimRack::new(lab, 1, 1, json!({"firstBmc": "127.1.3.10"}));
    let twin = SimRack::new(lab, 2, 1, json!({"name": rack.name}));
    twin.set(0, json!({"replaceBoard": true}));
    let mut front = tls_front(lab, "127.1.1.10", "127.1.3.10", "");
    let _twins_front = tls_front(lab, "127.1.1.70", "127.2.1.10", "");
    rack.declare(lab, "Automatic");
    let _agent = rack.agent(lab, "agent");
    let name = rack.server(0);
    lab.wait_reason("bmh", &name, "Available");
    let accounts = rack.truth(0).accounts;

    twin.set(
        0,
        json!({"faults": [{"method": "POST", "path": "Sessions", "times": 1, "effect": {"hang": "after"}}]}),
    );
    front.kill();
    lab.patch("oob", &name, json!({"power": "On"}));
    widen(lab, &rack.name, "127.1.1.0/25");
    twin.wait(0, "to be tried with the other's account", |truth| truth.failed_logins == 1);
    wait_address(lab, &name, "127.1.1.70");
    twin.set(0, json!({"faults": []}));
    wait_address(lab, &name, "127.1.1.10");

    widen(lab, &rack.name, "127.1.1.0/24");
    lab.wait_reason("bmh", &twin.server(0), "Available");
    front.start();
    let truth = rack.wait(0, "power", |truth| truth.power_ons == 1);
    assert_eq!((truth.accounts, truth.failed_logins), (accounts, 0));
    assert_eq!(
        (twin.truth(0).power_ons, twin.truth(0).failed_logins, count_oobs(lab, &rack.name)),
        (0, 1, 2)
    );
    rack.wait(0, "only the agent's session", |truth| truth.sessions == 1);
}
