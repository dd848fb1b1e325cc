use std::ops::Range;

use rackwright_e2e::{FACTORY, Lab, SimRack, condition, netns, object, wait_for, wait_until};
use rackwright_sim::Truth;
use serde_json::{Value, json};

fn secret_of(lab: &Lab, server: &str) -> String {
    let oob = lab.wait("oob", server, "its Secret", |oob| oob["status"]["credentialsName"].is_string());
    oob["status"]["credentialsName"].as_str().unwrap().to_owned()
}

fn own_password(truth: &Truth) -> Option<String> {
    truth
        .accounts
        .iter()
        .find(|account| account.username.starts_with("metal-"))
        .map(|own| own.password.clone())
}

/// Holds at every moment: the Secret has a password that works, and no account is locked.
#[track_caller]
fn assert_reachable(lab: &Lab, secret: &str, truth: &Truth) {
    let stored = ["password", "nextPassword"].map(|key| lab.secret(secret, key));
    let works = truth
        .accounts
        .iter()
        .any(|account| account.enabled && stored.contains(&Some(account.password.clone())));
    assert!(works && truth.accounts.iter().all(|account| !account.locked), "server {}", truth.index);
}

#[track_caller]
fn wait_settled(lab: &Lab, rack: &SimRack, index: u32, secret: &str, old: Option<&str>) -> Truth {
    wait_for(&format!("the new password of server {index}"), || {
        let (truth, stored) = (rack.truth(index), lab.secret(secret, "password"));
        let is_new = stored.is_some() && stored.as_deref() != old && stored == own_password(&truth);
        (is_new && lab.secret(secret, "nextPassword").is_none()).then_some(truth)
    })
}

/// The write that changes the password and the login that proves it, each held before and after it works.
fn holds() -> Vec<Value> {
    let rule = |(method, path): (&str, &str), moment: &str| json!({"method": method, "path": path, "times": 1, "effect": {"hang": moment}});
    let steps = [("PATCH", "Accounts"), ("POST", "Sessions")];
    steps.into_iter().flat_map(|step| ["before", "after"].map(|moment| rule(step, moment))).collect()
}

#[test]
fn a_rotation_survives_the_loss_of_its_secret_and_a_power_cut() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    // Servers 0 to 3 lose their Secrets. Of the others, the last four end sessions when a password changes.
    let rules = [holds(), holds(), holds()].concat();
    let strict = (8..12).map(|index| (index.to_string(), json!({"passwordChangeEndsSessions": true})));
    let (rack, mut agent) = SimRack::available(&lab, 12, json!({"overrides": Value::from_iter(strict)}));
    let secrets: Vec<String> = (0..12).map(|index| secret_of(&lab, &rack.server(index))).collect();
    let old: Vec<_> = (0..12).map(|index| own_password(&rack.truth(index))).collect();
    let hold = |servers: Range<u32>| {
        for index in servers.clone() {
            rack.set(index, json!({"faults": [rules[index as usize]]}));
            lab.annotate("oob", &rack.server(index), "rackwright.dev/rotate=now");
        }
        for index in servers {
            let truth = rack.wait(index, "the step", |truth| truth.hanging == 1);
            assert_reachable(&lab, &secrets[index as usize], &truth);
        }
    };

    hold(0..4);
    for (index, secret) in (0..4).zip(&secrets) {
        lab.kubectl(&["delete", "secret", secret]);
        // It comes back without the password that the BMC is getting, which only the agent has now.
        assert_eq!(
            wait_for("the Secret's return", || lab.secret(secret, "password")).as_str(),
            old[index as usize].as_deref().unwrap()
        );
        rack.set(index, json!({"faults": []}));
    }
    for (index, secret) in (0..4).zip(&secrets) {
        let truth = wait_for(&format!("a new password of server {index} in its Secret"), || {
            let (truth, stored) = (rack.truth(index), lab.secret(secret, "password"));
            (stored != old[index as usize] && stored == own_password(&truth)).then_some(truth)
        });
        assert!(truth.failed_logins <= 1, "{}: {truth:?}", rules[index as usize]);
    }

    // Both at once, so that the agent starts with no word from the coordinator.
    hold(4..12);
    agent.kill();
    lab.coordinator.kill();
    agent.start();
    lab.coordinator.start();
    for (index, secret) in (0..).zip(&secrets).skip(4) {
        let truth = wait_settled(&lab, &rack, index, secret, old[index as usize].as_deref());
        assert!(
            truth.failed_logins <= 1 && truth.password_changes == 1,
            "{}: {truth:?}",
            rules[index as usize]
        );
    }
    for (index, secret) in (0..).zip(&secrets) {
        assert_reachable(
            &lab,
            secret,
            &rack.wait(index, "only the agent's session", |truth| truth.sessions == 1),
        );
    }
}

#[test]
fn passwords_rotate_on_schedule_and_the_factory_account_ends_by_policy() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 5, json!({"overrides": {"2": {"accounts": "none"}}}));
    let names = [0, 1, 2, 3, 4].map(|index| rack.server(index));
    let (secrets, old) = (
        names.clone().map(|name| secret_of(&lab, &name)),
        [0, 1, 2, 3, 4].map(|index| own_password(&rack.truth(index))),
    );
    assert!(lab.lcmctl(&["rotate", &names[2]]).unwrap_err().contains("has no accounts"));
    let factory_is_enabled = |index| {
        rack.truth(index).accounts.iter().any(|account| account.username == FACTORY.0 && account.enabled)
    };
    assert!(factory_is_enabled(0));

    lab.patch("rack", "rack-1", json!({"credentials": {"disableFactoryAccounts": true}}));
    for name in &names[..2] {
        lab.wait("oob", name, "the policy", |oob| {
            condition(oob, "OwnCredentials")["reason"] == "FactoryAccountsDisabled"
        });
    }
    assert_eq!([0, 1, 2].map(factory_is_enabled), [false, false, true]);

    let age = |index: usize| {
        let long_ago = r#"{"stringData": {"changed": "2020-01-01T00:00:00Z"}}"#;
        lab.kubectl(&["patch", "secret", &secrets[index], "-p", long_ago]);
    };
    age(0);
    wait_settled(&lab, &rack, 0, &secrets[0], old[0].as_deref());
    assert_eq!(own_password(&rack.truth(1)), old[1]);

    // A BMC that turns the new password down keeps the old one, and says so.
    let refusal =
        json!({"faults": [{"method": "PATCH", "path": "Accounts", "times": 9, "effect": {"status": 400}}]});
    rack.set(1, refusal.clone());
    lab.lcmctl(&["rotate", &names[1]]).unwrap();
    wait_until("the refusal", || {
        condition(&lab.get("oob", &names[1]), "OwnCredentials")["reason"] == "RotationFailed"
    });
    lab.lcmctl(&["power", &names[1], "on", "--wait"]).unwrap();
    assert_eq!((lab.secret(&secrets[1], "password"), rack.truth(1).failed_logins), (old[1].clone(), 0));

    // A second one stops the schedule, until an operator sets either aside.
    lab.wait_reason("rack", "rack-1", "Ready");
    rack.set(3, refusal);
    age(3);
    let message = lab.wait_reason("rack", "rack-1", "RotationsHeld");
    assert!(message.contains(&names[1]) && message.contains(&names[3]), "{message}");
    age(4);
    lab.wait("oob", &names[4], "its age", |oob| oob["status"]["passwordChanged"] == "2020-01-01T00:00:00Z");
    assert_eq!(
        (lab.secret(&secrets[4], "nextPassword"), own_password(&rack.truth(4))),
        (None, old[4].clone())
    );
    lab.annotate("oob", &names[3], "rackwright.dev/maintenance=true");
    wait_settled(&lab, &rack, 4, &secrets[4], old[4].as_deref());
    lab.wait_reason("rack", "rack-1", "Ready");
}

#[test]
fn declared_credentials_are_rotated_only_when_asked_and_their_secret_is_left_alone() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 2, json!({}));
    rack.declare(&lab, "Manual");
    lab.apply_factory_secret("shared");
    for (index, name) in [(0, "asked"), (1, "other")] {
        let spec = json!({"bmc": {"address": rack.bmc_address(index), "credentialsName": "shared"}});
        lab.apply(object("BareMetalHost", name, spec));
    }
    let mut agent = rack.agent(&lab, "agent");
    for name in ["asked", "other"] {
        lab.wait_reason("bmh", name, "Available");
    }
    lab.lcmctl(&["rotate", &rack.server(0), "--wait"]).unwrap();
    let password = |index| rack.truth(index).accounts[0].password.clone();
    assert_eq!(lab.secret(&secret_of(&lab, &rack.server(0)), "password"), Some(password(0)));
    assert!(
        password(0) != FACTORY.1
            && password(1) == FACTORY.1
            && lab.secret("shared", "password").unwrap() == FACTORY.1
    );

    agent.stop();
    agent.start();
    lab.lcmctl(&["power", &rack.server(0), "on", "--wait"]).unwrap();
    assert_eq!(rack.truth(0).failed_logins, 0);
}
