//! No crash and no cut, at any step of an install, flashes twice or cuts the power in mid-flash. Each server
//! is held at another step and told to power off, so one disturbance tries them all.

use std::{fs, process::Command, time::Instant};

use rackwright_e2e::{Lab, PATIENCE, Process, SimRack, binary, netns, overrides, wait_until, wait_up_to};
use rackwright_sim::{
    Power, Truth,
    firmware::{Component, Component::*, Image, Step, Step::*, Verdict, Way, Way::*},
};
use serde_json::json;

use crate::{crowd::*, support::*, uplink, uplink::Uplink};

/// One for each round.
const VERSIONS: [&str; 4] = ["3.1.0", "3.2.0", "3.3.0", "3.4.0"];
/// As `verdictSeconds` and `bootSeconds`. A step that is held must not outlast the agent's patience.
const PATIENT: u32 = 3600;
const BRISK: u32 = 5;
/// How much of the large package has arrived when the uplink is cut. It is twice what can be under way.
const CUT_AT: u64 = 4 << 20;

#[derive(Debug)]
struct Case {
    profile: &'static str,
    way: Way,
    component: Component,
    step: Step,
}

fn cases() -> Vec<Case> {
    let kinds = [
        ("dell", Multipart, Bios, [Staged, Applying].as_slice()),
        ("generic", SimpleUpdate, Bios, &[Staged, Applying]),
        ("openbmc", Push, Bios, &[Staged, Applying]),
        ("dell", Multipart, Bmc, &[Away]),
        ("hpe", SimpleUpdate, Bmc, &[Away, Flapping]),
        ("openbmc", Push, Bmc, &[Away]),
    ];
    let of_kind = |(profile, way, component, last): (_, _, _, &'static [Step])| {
        let steps = [Receiving, Reply, Queued, Running].iter().chain(last);
        steps.map(move |&step| Case { profile, way, component, step })
    };
    kinds.into_iter().flat_map(of_kind).collect()
}

/// The rack has three more servers than cases, which are never held.
struct Trial {
    agent: Process,
    rack: SimRack,
    lab: Lab,
    cases: Vec<Case>,
    names: Vec<String>,
    /// How many rounds have begun.
    round: usize,
    /// When this round's servers had all come to their steps.
    held: Vec<Truth>,
}

/// Like [`agent`], but behind the uplink. Whatever its name, its configuration is `agent.yaml`.
fn relayed_agent(lab: &Lab, rack: &SimRack, name: &str) -> Process {
    let mut config = rack.agent_config(lab, name);
    config["coordinator"] = uplink::ADDRESS.into();
    config["firmware"] = json!({
        "pollSeconds": 1, "settleSeconds": 2, "scanRetrySeconds": 2,
        "verdictSeconds": PATIENT, "bootSeconds": PATIENT,
    });
    fs::write(lab.path("agent.yaml"), config.to_string()).unwrap();
    let mut command = Command::new(binary("rackwright-agent"));
    Process::spawn(lab.path(&format!("{name}.log")), command.arg("--config").arg(lab.path("agent.yaml")))
}

impl Trial {
    fn version(&self) -> &'static str {
        VERSIONS[self.round - 1]
    }

    fn runs(&self, case: &Case, truth: &Truth) -> bool {
        truth.firmware.running[&case.component] == self.version()
    }

    /// Goes by the simulator alone, so it needs no coordinator.
    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&Case, &Truth) -> bool) {
        let began = Instant::now();
        wait_up_to(2 * PATIENCE, what, || {
            let truths = self.rack.truths();
            let is_ruined = truths.iter().any(|truth| !truth.firmware.interruptions.is_empty());
            if is_ruined || began.elapsed() > PATIENCE {
                let views = views(&self.lab, &self.rack, &self.cases);
                let ruined = complaints(&views, "no interruption", |view| {
                    view.truth.firmware.interruptions.is_empty()
                });
                let late = complaints(&views, what, |view| is_ruined || holds(view.case, &view.truth));
                panic!("in round {}:\n{ruined}{late}", self.round);
            }
            self.cases.iter().zip(&truths).all(|(case, truth)| holds(case, truth)).then_some(())
        });
    }

    fn wish(&self, power: Power) {
        patch_all(&self.lab, "oob", &self.names, json!({"spec": {"power": power}}));
        // Its wish was the last, so the agent has them all.
        self.rack.wait(self.names.len() as u32 - 1, "the power wish", |truth| truth.power == power);
    }

    /// Begins a round: brings each running server to its step, and then tells it to power off.
    fn hold(&mut self) {
        self.round += 1;
        self.wish(Power::On);
        self.wait("power", |_, truth| truth.power == Power::On);
        (0..).zip(&self.cases).for_each(|(index, case)| self.rack.set(index, json!({"holdAt": [case.step]})));
        for (component, name) in [(Bios, "bios"), (Bmc, "bmc")] {
            let of_it = self.names.iter().zip(&self.cases).filter(|(_, case)| case.component == component);
            self.install(&of_it.map(|(name, _)| name.clone()).collect::<Vec<_>>(), name, self.version());
        }
        self.wait("its step", |case, truth| truth.firmware.held == Some(case.step));
        self.held = self.rack.truths();
        self.wish(Power::Off);
    }

    fn install(&self, machines: &[String], component: &str, version: &str) {
        let patch = json!({"metadata": {"annotations": {"rackwright.dev/install": "allow-reboot"}},
            "spec": {"packages": packages(&[(component, version)])}});
        patch_all(&self.lab, "machine", machines, patch);
    }

    fn release(&self) {
        let views = views(&self.lab, &self.rack, &self.cases);
        let cut = complaints(&views, "its power to be left alone", |view| {
            view.truth.power_offs == self.held[view.truth.index as usize].power_offs
        });
        assert!(cut.is_empty(), "in round {}:\n{cut}", self.round);
        (0..).zip(&self.cases).for_each(|(index, _)| self.rack.set(index, json!({"holdAt": []})));
    }

    fn finish_alone(&self) {
        self.release();
        self.wait("the version, and then power off", |case, truth| {
            self.runs(case, truth) && truth.power == Power::Off
        });
    }

    fn kill_agent(&mut self) {
        self.agent.kill();
        // A request that is let go while its client still seems to be there would be carried out.
        self.wait("its client to be gone", |case, truth| {
            truth.hanging == 0 && (case.way == SimpleUpdate || truth.firmware.held != Some(Receiving))
        });
    }

    /// Lets the agent that has just started look at each step for a while, and then waits for verdicts.
    fn finish_after_crash(&mut self) {
        let before = self.rack.truths();
        self.wait("the new agent's looks", |case, truth| {
            case.step == Away
                || truth.requests > before[truth.index as usize].requests + 20
                || truth.hanging > 0
        });
        self.release();
        self.wait("its transfer's end", |_, truth| !matches!(truth.firmware.step, Some(Receiving | Reply)));
        self.restart_agent(BRISK);
    }

    fn restart_agent(&mut self, patience: u32) {
        let path = self.lab.path("agent.yaml");
        let mut config: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        config["firmware"]["verdictSeconds"] = patience.into();
        config["firmware"]["bootSeconds"] = patience.into();
        fs::write(path, config.to_string()).unwrap();
        self.agent.stop();
        self.agent.start();
    }

    /// Ends a round. Every server runs the version, but those that `may_miss` it.
    fn judge(&self, may_miss: impl Fn(&Case) -> bool) {
        let views = settle(&self.lab, &self.rack, &self.cases, |_| false);
        let check = |what, holds: &dyn Fn(&View<Case>) -> bool| complaints(&views, what, holds);
        let failures = [
            check("one image in each round, by its way", &|View { case, truth, .. }| {
                let (images, refusals) = (&truth.firmware.images, &truth.firmware.refusals);
                images.len() == self.round
                    && images.iter().all(|it| it.way == case.way)
                    && refusals.is_empty()
            }),
            check("one flash of an image that came whole, or else none", &|View { case, truth, .. }| {
                let is_whole = truth.firmware.images.last().is_some_and(|it| it.verdict == Verdict::Valid);
                let flashes = truth.firmware.flashes_of(case.component, self.version());
                if self.runs(case, truth) {
                    flashes == 1
                } else {
                    flashes <= is_whole.into() && may_miss(case)
                }
            }),
            check("no interruption", &|view| view.truth.firmware.interruptions.is_empty()),
            check("a truthful end", &|view| match self.runs(view.case, &view.truth) {
                true => view.reason() == "Succeeded",
                false => ["OutcomeUnknown", "UpdateFailed"].contains(&view.reason()),
            }),
            check("no failed login", &|view| view.truth.failed_logins == 0),
        ]
        .concat();
        assert!(failures.is_empty(), "in round {}:\n{failures}", self.round);
        self.wait("power off", |_, truth| truth.power == Power::Off);
    }

    fn sent_bytes(&self) -> u64 {
        let mut curl = Command::new("curl");
        let page = self.lab.run(curl.args(["-fsk", "--noproxy", "*", "https://127.0.0.1:8443/metrics"]), "");
        let page = page.unwrap();
        let line = page.lines().find(|line| line.starts_with("rackwright_firmware_sent_bytes_total{"));
        line.unwrap().rsplit(' ').next().unwrap().parse().unwrap()
    }
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn nothing_is_flashed_twice_and_no_power_is_cut_whatever_dies_at_whichever_step() {
    if !netns::enter() {
        return;
    }
    // Kubernetes outlives the coordinator.
    let dir = tempfile::tempdir().unwrap();
    let _cluster = rackwright_e2e::Cluster::start(dir.path());
    let mut command = rackwright_e2e::Cluster::coordinator(dir.path());
    let lab = Lab::around(dir, command.args(["--concurrent-flashes=64", "--open-metrics"]));

    let (cases, uplink) = (cases(), Uplink::start());
    let count = cases.len() as u32;
    // A Dell says that it can stage only along with SimpleUpdate.
    let ways = |case: &Case| {
        if case.way == Multipart { json!([Multipart, SimpleUpdate]) } else { json!([case.way]) }
    };
    let traits = cases.iter().map(|case| json!({"profile": case.profile, "updateWays": ways(case)}));
    let rack = SimRack::new(&lab, 1, count + 3, json!({"overrides": overrides(traits)}));
    rack.declare(&lab, "Automatic");
    lab.patch("rack", &rack.name, json!({"limits": {"concurrentFlashes": 64, "shutdownGraceSeconds": 5}}));
    let agent = relayed_agent(&lab, &rack, "agent");
    let large = Image { payload_bytes: 3 * CUT_AT, ..image("generic", Bmc, "9.0.0") };
    let kinds = cases.iter().filter(|case| case.step == Running);
    let small = kinds.flat_map(|case| VERSIONS.map(|version| image(case.profile, case.component, version)));
    publish(&lab, &small.chain([large.clone()]).collect::<Vec<_>>());
    catalog(&lab, "all", "index.yaml");
    wait_scanned(&lab, cases.len() + 3);
    let names: Vec<String> = rack.truths().iter().map(|truth| truth.uuid.to_string()).collect();
    let (sharers, idle) = (names[cases.len()..][..2].to_vec(), names[cases.len() + 2].clone());
    // The shortest period passes during the rounds, at no cost.
    lab.patch("machine", &idle, json!({"scanPeriod": "1m"}));
    rack.set(count + 2, json!({"versions": {"nic": "9.9.9"}}));
    let mut trial = Trial { agent, rack, lab, cases, names, round: 0, held: Vec::new() };

    // The coordinator is killed.
    trial.hold();
    trial.lab.coordinator.kill();
    trial.finish_alone();
    trial.lab.coordinator.start();
    trial.judge(|_| false);

    // The uplink is cut, also in the middle of a package that two servers wait for.
    trial.hold();
    let (bytes, before) = (large.bytes().unwrap(), trial.sent_bytes());
    let part = trial.lab.path(&format!("agent-state/images/partial/{}", digest(&bytes)));
    let is_cut = move || fs::metadata(&part).is_ok_and(|part| part.len() >= CUT_AT);
    uplink.cut_while(is_cut.clone());
    trial.install(&sharers, "bmc", &large.version);
    wait_until("the cut", is_cut);
    wait_install(&trial.lab, &trial.names[0], "Silent");
    trial.finish_alone();
    uplink.cut_while(|| false);
    trial.judge(|_| false);
    for (index, machine) in (count..).zip(&sharers) {
        wait_install(&trial.lab, machine, "Succeeded");
        assert_eq!(trial.rack.truth(index).firmware.images.len(), 1);
    }
    let (sent, size) = (trial.sent_bytes() - before, bytes.len() as u64);
    assert!((size..size + CUT_AT).contains(&sent), "{sent} bytes were sent for a package of {size}");

    // The agent is killed, which breaks off what it is sending.
    trial.hold();
    trial.kill_agent();
    trial.agent.start();
    trial.finish_after_crash();
    trial.judge(|case| case.step == Receiving);
    trial.lab.wait("machine", &idle, "its periodic scan", |machine| {
        machine["status"]["installedPackages"].to_string().contains("9.9.9")
    });

    // Its successor has an empty store. That only watches: it serves no package and restarts no host.
    trial.restart_agent(PATIENT);
    trial.hold();
    trial.kill_agent();
    trial.agent = relayed_agent(&trial.lab, &trial.rack, "successor");
    trial.finish_after_crash();
    trial.judge(|case| match case.component {
        Bios => case.step != Applying,
        _ => case.step == Receiving || (case.step, case.way) == (Reply, SimpleUpdate),
    });
}
