//! No crash and no lost reply, at any step of a takeover or a rotation, loses a password, locks an account
//! or leaks a session. Each server of a rack is held at another step, so one kill tries them all.

mod steps;

use std::{collections::BTreeMap, process::Command, time::Instant};

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::{FACTORY, Lab, PATIENCE, Process, SimRack, netns, overrides, reason, wait_up_to};
use rackwright_sim::{AccountTruth, Truth};
use serde_json::{Value, json};

use self::steps::{Case, Stage};
use crate::cluster::with_cluster;

const TEMPORARY: &str = "Temporary-2k7x9";

/// One server, as the simulator and Kubernetes have it.
struct View<'a> {
    case: &'a Case,
    truth: Truth,
    oob: Value,
    secret: BTreeMap<String, String>,
}

impl View<'_> {
    fn own(&self) -> Option<&AccountTruth> {
        self.truth.accounts.iter().find(|account| account.username != FACTORY.0 && account.enabled)
    }

    /// Whether the BMC's own account is what the Secret has under these keys.
    fn is_stored(&self, username: &str, password: &str) -> bool {
        self.own().is_some_and(|own| {
            [username, password].map(|key| self.secret.get(key)) == [Some(&own.username), Some(&own.password)]
        })
    }

    /// Holds at every moment. The factory account's two passwords are in the filters' Secret.
    fn is_safe(&self) -> bool {
        let is_known = |account: &AccountTruth| {
            account.username != FACTORY.0 || [FACTORY.1, TEMPORARY].contains(&account.password.as_str())
        };
        self.truth.accounts.iter().all(|account| !account.locked && is_known(account))
            && (self.own().is_none()
                || self.is_stored("username", "password")
                || self.is_stored("nextUsername", "nextPassword"))
    }

    fn is_settled(&self) -> bool {
        self.is_stored("username", "password")
            && !self.secret.contains_key("nextPassword")
            && reason(&self.oob) == "Ready"
    }

    fn describe(&self) -> String {
        let Truth { index, accounts, sessions, ipmi_sessions, failed_logins, .. } = &self.truth;
        format!(
            "server {index}, {:?} of {} with {}:\n  {sessions}+{ipmi_sessions} sessions, {failed_logins} failed logins, \
             {accounts:?}\n  {:?}\n  {}\n",
            self.case.stage,
            self.case.traits,
            self.case.faults(),
            self.secret,
            self.oob["status"]["conditions"]
        )
    }
}

#[track_caller]
fn assert_all(views: &[View], what: &str, holds: impl Fn(&View) -> bool) {
    let failed: String = views.iter().filter(|view| !holds(view)).map(View::describe).collect();
    assert!(failed.is_empty(), "expected {what} of\n{failed}");
}

struct Trial {
    rack: SimRack,
    agent: Process,
    cases: Vec<Case>,
    /// The passwords that are to be rotated, by server.
    old: BTreeMap<u32, String>,
}

impl Trial {
    /// Returns once each server is on its way to its step, or, if it is to be held, there.
    fn begin(lab: &Lab, cases: Vec<Case>, are_held: bool) -> Self {
        let traits = cases.iter().map(|case| case.traits.clone());
        let settings = json!({"ipmiPort": 623, "overrides": overrides(traits)});
        let rack = SimRack::new(lab, 1, cases.len().try_into().unwrap(), settings);
        rack.declare(lab, "Manual");
        lab.patch("rack", "rack-1", json!({"oob": {"cidrs": ["127.1.1.0/25"]}}));
        let rotates = |case: &Case| case.stage == Stage::Rotation;
        admit(lab, &cases, rotates);
        let mut trial = Self { agent: rack.agent(lab, "agent"), rack, cases, old: BTreeMap::new() };
        let views = trial.wait(lab, "an account to rotate", |view| !rotates(view.case) || view.is_settled());
        trial.old =
            views.iter().filter_map(|view| Some((view.truth.index, view.own()?.password.clone()))).collect();
        (0..).zip(&trial.cases).for_each(|(index, case)| trial.rack.set(index, case.faults()));

        // IPMI goes last, as the agent waits there for only a few seconds. If even that is too short
        // for this machine, the request counts as lost, which must end as well.
        for ipmi in [false, true] {
            let begins = |case: &Case| case.is_ipmi() == ipmi;
            let rotated = (0..).zip(&trial.cases).filter(|(_, case)| begins(case) && rotates(case));
            let names: Vec<String> = rotated.map(|(index, _)| trial.rack.server(index)).collect();
            let mut annotate = Command::new("kubectl");
            lab.run(annotate.args(["annotate", "oob"]).args(names).arg("rackwright.dev/rotate=now"), "")
                .unwrap();
            admit(lab, &trial.cases, |case| rotates(case) || ipmi || begins(case));
            let mut awaited: Vec<usize> =
                (0..trial.cases.len()).filter(|index| are_held && begins(&trial.cases[*index])).collect();
            let began = Instant::now();
            wait_up_to(2 * PATIENCE, "the steps", || {
                let truths = trial.rack.truths();
                awaited.retain(|index| truths[*index].hanging == 0);
                let missed = awaited.iter().map(|index| &trial.cases[*index]);
                assert!(began.elapsed() < PATIENCE, "never reached: {:#?}", missed.collect::<Vec<_>>());
                awaited.is_empty().then_some(())
            });
        }
        trial
    }

    fn views(&self, lab: &Lab) -> Vec<View<'_>> {
        let objects = lab.list("oob,secret");
        let view = |(case, truth): (_, Truth)| {
            let address = truth.bmc_address.unwrap().to_string();
            let oob = objects.iter().find(|oob| oob["status"]["ip"] == address).cloned().unwrap_or_default();
            // By its account, since a status may lag behind.
            let is_its = |secret: &BTreeMap<String, String>| {
                let names = [secret.get("username"), secret.get("nextUsername")];
                truth
                    .accounts
                    .iter()
                    .any(|own| own.username != FACTORY.0 && names.contains(&Some(&own.username)))
            };
            let secret = objects.iter().map(decode).find(is_its).unwrap_or_default();
            View { case, truth, oob, secret }
        };
        self.cases.iter().zip(self.rack.truths()).map(view).collect()
    }

    #[track_caller]
    fn wait(&self, lab: &Lab, what: &str, holds: impl Fn(&View) -> bool) -> Vec<View<'_>> {
        let began = Instant::now();
        wait_up_to(2 * PATIENCE, what, || {
            let views = self.views(lab);
            if began.elapsed() > PATIENCE {
                assert_all(&views, what, &holds);
            }
            views.iter().all(&holds).then_some(views)
        })
    }

    /// Lets go of what is held.
    fn release(&self) {
        (0..)
            .zip(&self.cases)
            .for_each(|(index, _)| self.rack.set(index, json!({"faults": [], "ipmiFaults": []})));
    }

    fn has_new_password(&self, view: &View) -> bool {
        view.own().is_some_and(|own| self.old.get(&view.truth.index) != Some(&own.password))
    }

    /// `orphans` gives the IPMI sessions of a server that nobody has the keys to, which can only lapse.
    fn finish(mut self, lab: &Lab, orphans: impl Fn(usize) -> usize) {
        let views = self.wait(lab, "the new password in the Secret", |view| {
            view.is_settled() && self.has_new_password(view)
        });
        assert_all(&views, "no lock-out", |view| view.is_safe() && view.truth.failed_logins <= 2);
        assert_all(&views, "one account of its own", |view| view.truth.accounts.len() == 2);
        let named = |view: &View| {
            view.oob["status"]["credentialsName"].as_str() == view.secret.get(NAME).map(String::as_str)
        };
        assert_all(&views, "an OOB that names its Secret", named);
        self.wait(lab, "no Redfish session but the agent's", |view| view.truth.sessions <= 1);
        self.agent.stop();
        assert_all(&self.views(lab), "no session", |view| {
            view.truth.sessions == 0 && view.truth.ipmi_sessions <= orphans(view.truth.index as usize)
        });
    }
}

/// Not a key that a Secret can have.
const NAME: &str = "(name)";

fn decode(secret: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| String::from_utf8(STANDARD.decode(value.as_str()?).ok()?).ok();
    let data = secret["data"].as_object().into_iter().flatten();
    let name = secret["metadata"]["name"].as_str().map(|name| (NAME.to_owned(), name.to_owned()));
    data.filter_map(|(key, value)| Some((key.clone(), text(value)?))).chain(name).collect()
}

/// Gives filters to these servers alone.
fn admit(lab: &Lab, cases: &[Case], wanted: impl Fn(&Case) -> bool) {
    let filter = |(host, case): (u8, &Case)| {
        let (protocol, port) = if case.is_ipmi() { ("IPMI", 623) } else { ("Redfish", 8444) };
        let accounts = json!([{"username": FACTORY.0, "password": FACTORY.1}]);
        json!({"addressRange": format!("127.1.1.{host}"), "protocol": protocol, "port": port, "defaultCredentials": accounts})
    };
    let filters: Value = (10..).zip(cases).filter(|(_, case)| wanted(case)).map(filter).collect();
    let file = json!({"temporaryPassword": TEMPORARY, "macPrefixes": filters});
    lab.apply_secret("rack-1-filters", json!({"macPrefixes.yaml": file.to_string()}));
}

#[test]
fn the_agent_is_killed_at_each_step() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let mut trial = Trial::begin(&lab, steps::held(), true);
    trial.agent.kill();
    // A request that is let go while its client still seems to be there would be carried out.
    let views =
        trial.wait(&lab, "its client to be gone", |view| view.case.is_ipmi() || view.truth.hanging == 0);
    assert_all(&views, "a working password in a Secret", |view| view.is_safe());
    let orphans: Vec<usize> = views.iter().map(|view| view.truth.ipmi_sessions).collect();
    trial.release();
    trial.agent.start();
    trial.finish(&lab, |index| orphans[index]);
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn the_coordinator_is_killed_at_each_step() {
    if !netns::enter() {
        return;
    }
    with_cluster(|dir| {
        let command = rackwright_e2e::Cluster::coordinator(dir.path());
        let mut lab = Lab::around(dir, &command);
        let trial = Trial::begin(&lab, steps::held(), true);
        lab.coordinator.kill();
        trial.release();
        // The agent finishes what it had begun, and nobody is there to record it.
        let views = trial.wait(&lab, "the new password on the BMC", |view| {
            view.case.stage == Stage::FirstContact || trial.has_new_password(view)
        });
        assert_all(&views, "a working password in a Secret", |view| view.is_safe());
        lab.coordinator.start();
        // A held IPMI request is a lost one too, and with it a Close Session or the agent's patience may be.
        trial.finish(&lab, |_| 1);
    });
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn each_reply_is_lost_in_turn() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    Trial::begin(&lab, steps::lost(), false).finish(&lab, |_| 0);
}
