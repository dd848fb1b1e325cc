use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use rackwright_e2e::{Lab, SimRack, condition, netns, object, reason, wait_until, wait_up_to};
use rackwright_sim::Phase;
use serde_json::{Value, json};

use crate::support::{delete, owners, pool, template, text, wait_message};

const LONG: Duration = Duration::from_secs(480);

struct Fleet<'a> {
    racks: &'a [SimRack],
    /// At no look may fewer hosts than this be running, or more be claimed.
    bounds: (usize, usize),
}

impl Fleet<'_> {
    fn running(&self, image: &str) -> usize {
        let truths = self.racks.iter().flat_map(SimRack::truths);
        truths
            .filter(|it| it.phase == Phase::Os && it.image.as_ref().is_some_and(|it| it.starts_with(image)))
            .count()
    }

    fn installer_boots(&self) -> u64 {
        self.racks.iter().flat_map(SimRack::truths).map(|truth| truth.installer_boots).sum()
    }

    /// Checks what must always hold while it waits for the deployment.
    #[track_caller]
    fn wait(&self, lab: &Lab, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_up_to(LONG, what, || {
            let all = lab.list("m3h");
            let statuses = || all.iter().map(|machine| &machine["status"]);
            let ready = statuses().filter(|status| status["ready"] == true).count();
            assert!(
                ready >= self.bounds.0 && all.len() <= self.bounds.1,
                "{ready} of {} are ready",
                all.len()
            );
            let held = statuses().filter(|status| status["phase"] != "Deleting").flat_map(|status| {
                let addresses = status["addresses"].as_array().into_iter().flatten().map(|it| &it["address"]);
                addresses.chain([&status["host"], &status["data"]]).filter_map(Value::as_str)
            });
            let mut seen = BTreeSet::new();
            held.for_each(|it| assert!(seen.insert(it), "{it} is shared"));
            let web = lab.get("m3hd", "web");
            (web["status"]["observedGeneration"] == web["metadata"]["generation"] && holds(&web))
                .then_some(web)
        })
    }

    #[track_caller]
    fn settle(&self, lab: &Lab, replicas: usize) {
        let status =
            self.wait(lab, "the deployment to settle", |web| reason(web) == "Ready")["status"].take();
        for field in ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"] {
            assert_eq!(status[field], replicas, "{field}");
        }
        assert_eq!((&status["phase"], &status["unavailableReplicas"]), (&json!("Running"), &json!(0)));
    }
}

fn by_rack(lab: &Lab) -> Vec<usize> {
    let mut counts = BTreeMap::<String, usize>::new();
    lab.list("m3h").iter().for_each(|it| *counts.entry(text(&it["status"]["rack"])).or_default() += 1);
    let mut counts: Vec<_> = counts.into_values().collect();
    counts.sort();
    counts
}

fn set_image(lab: &Lab, image: Value) {
    lab.patch("m3hd", "web", json!({"template": {"spec": {"image": image}}}));
}

fn crash(lab: &mut Lab) {
    lab.coordinator.kill();
    lab.coordinator.start();
    lab.wait_ready();
}

fn racks(lab: &Lab, count: u8, servers: u32) -> (Vec<SimRack>, Vec<rackwright_e2e::Process>) {
    let racks: Vec<_> = (1..=count).map(|number| SimRack::new(lab, number, servers, json!({}))).collect();
    racks.iter().for_each(|rack| rack.declare(lab, "Automatic"));
    let agents = racks.iter().map(|rack| rack.agent(lab, &format!("{}-agent", rack.name))).collect();
    let available = || lab.list("bmh").iter().filter(|host| reason(host) == "Available").count();
    wait_up_to(LONG, "all hosts", || (available() == racks.len() * servers as usize).then_some(()));
    (racks, agents)
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_deployment_goes_to_fifty_and_back_and_rolls_through_crashes() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&["--wipes-per-hour", "1000"]);
    let (racks, _agents) = racks(&lab, 3, 18);
    let mut fleet = Fleet { racks: &racks, bounds: (0, 50) };
    lab.apply(pool("data", "192.0.2.0/24", "192.0.2.1"));
    lab.apply(template("web", "data"));
    let spec = json!({"image": racks[0].image("demo"), "dataTemplate": {"name": "web"}});
    let strategy = json!({"rollingUpdate": {"maxSurge": "20%", "maxUnavailable": 1}});
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": spec});
    lab.apply(object(
        "Metal3HostDeployment",
        "web",
        json!({"replicas": 0, "strategy": strategy, "template": template}),
    ));
    fleet.settle(&lab, 0);

    lab.kubectl(&["scale", "m3hd", "web", "--replicas=50"]);
    let growing = fleet.wait(&lab, "the first hosts", |web| web["status"]["replicas"] == 50);
    assert_eq!(growing["status"]["phase"], "ScalingUp");
    wait_until("an install", || fleet.installer_boots() > 0);
    crash(&mut lab);
    fleet.settle(&lab, 50);
    assert_eq!((by_rack(&lab), fleet.running("demo"), fleet.installer_boots()), (vec![16, 17, 17], 50, 50));
    let names: BTreeSet<_> =
        racks.iter().flat_map(SimRack::truths).filter_map(|truth| truth.hostname).collect();
    assert_eq!(names, (0..50).map(|index| format!("web-{index}")).collect());

    fleet.bounds = (10, 50);
    lab.kubectl(&["scale", "m3hd", "web", "--replicas=10"]);
    fleet.wait(&lab, "its shrinking", |web| web["status"]["phase"] == "ScalingDown");
    crash(&mut lab);
    fleet.settle(&lab, 10);
    assert_eq!((by_rack(&lab), fleet.running("demo"), fleet.installer_boots()), (vec![3, 3, 4], 10, 90));
    assert_eq!((owners(&lab, "data").len(), lab.list("data").len()), (10, 10));

    fleet.bounds = (9, 12);
    lab.annotate("m3hd", "web", "kubernetes.io/change-cause=the other one");
    set_image(&lab, racks[0].image("other"));
    fleet.wait(&lab, "half of the update", |web| web["status"]["updatedReplicas"].as_u64() >= Some(5));
    crash(&mut lab);
    fleet.settle(&lab, 10);
    assert_eq!((by_rack(&lab), fleet.running("other"), fleet.installer_boots()), (vec![3, 3, 4], 10, 110));
    // Indexes that came free have been used again.
    let indexes = lab.get("datatemplate", "web")["status"]["indexes"].take();
    assert!(indexes.as_object().unwrap().values().all(|index| index.as_u64() < Some(22)), "{indexes}");

    let bad = json!({"url": racks[0].image("demo")["url"], "checksum": racks[0].image("plain")["checksum"]});
    set_image(&lab, bad);
    let halted = fleet.wait(&lab, "a halt", |web| reason(web) == "RolloutHalted")["status"].take();
    assert!(halted["phase"] == "Failed" && text(&halted["failureReason"]).contains("checksum"), "{halted}");
    crash(&mut lab);
    let history = lab.lcmctl(&["rollout", "history", "m3hd/web"]).unwrap();
    let rows: Vec<Vec<_>> =
        history.lines().skip(1).map(|row| row.split_whitespace().take(2).collect()).collect();
    assert_eq!(rows, [["1", "-"], ["2", "-"], ["3", "yes"]], "{history}");
    assert!(lab.lcmctl(&["rollout", "undo", "web", "--to-revision", "9"]).unwrap_err().contains("1, 2, 3"));
    assert_eq!(lab.lcmctl(&["rollout", "undo", "web"]).unwrap(), "web is back at the template of revision 2");
    fleet.settle(&lab, 10);
    assert_eq!((fleet.running("other"), fleet.installer_boots()), (10, 112));
    let revisions = lab.wait("m3hd", "web", "a short history", |web| web["status"]["revisions"][2].is_null());
    let latest = &revisions["status"]["revisions"][1];
    assert_eq!((&latest["revision"], &latest["changeCause"]), (&json!(4), &json!("the other one")));

    delete(&lab, "m3hd", "web");
    assert_eq!((fleet.running(""), owners(&lab, "data").len(), lab.list("m3h").len()), (0, 0, 0));
    assert!(!lab.kubectl(&["get", "secrets", "-o", "name"]).contains("/web-"));
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn with_no_spare_an_update_takes_one_host_at_a_time_and_none_in_a_silent_rack() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (racks, mut agents) = racks(&lab, 2, 2);
    let mut fleet = Fleet { racks: &racks, bounds: (0, 4) };
    let template = json!({"spec": {"image": racks[0].image("demo")}});
    lab.apply(object(
        "Metal3HostDeployment",
        "web",
        json!({"replicas": 4, "minReadySeconds": 3600, "template": template}),
    ));
    let young = fleet.wait(&lab, "four ready hosts", |web| web["status"]["readyReplicas"] == 4);
    assert_eq!(
        (&young["status"]["availableReplicas"], &condition(&young, "Available")["status"]),
        (&json!(0), &json!("False"))
    );
    lab.patch(
        "m3hd",
        "web",
        json!({"minReadySeconds": 2, "template": {"metadata": {"labels": {"app": "web"}}}}),
    );
    fleet.settle(&lab, 4);
    wait_until("the labels", || {
        lab.kubectl(&["get", "m3h", "-l", "app=web", "-o", "name"]).lines().count() == 4
    });

    // Nothing is given up while it is paused, for a template that cannot work, or in a silent rack.
    fleet.bounds = (4, 5);
    lab.patch("m3hd", "web", json!({"paused": true}));
    set_image(&lab, racks[0].image("other"));
    let paused = fleet.wait(&lab, "a pause", |web| condition(web, "Progressing")["reason"] == "Paused");
    assert_eq!((&paused["status"]["updatedReplicas"], lab.list("m3h").len()), (&json!(0), 4));
    lab.patch(
        "m3hd",
        "web",
        json!({"paused": false, "template": {"spec": {"dataTemplate": {"name": "typo"}}}}),
    );
    fleet.wait(&lab, "a refusal", |web| reason(web) == "TemplateMissing" && web["status"]["replicas"] == 5);
    agents[1].stop();
    lab.wait_reason("rack", "rack-2", "RackSilent");
    lab.patch("m3hd", "web", json!({"template": {"spec": {"dataTemplate": null}}}));
    let silent = wait_message(&lab, "m3hd", "web", "RackSilent", "rack-2");
    assert_eq!(silent["status"]["phase"], "Unknown");
    lab.patch("m3hd", "web", json!({"progressDeadlineSeconds": 2}));
    fleet.wait(&lab, "the deadline", |web| {
        reason(web) == "ProgressDeadlineExceeded" && web["status"]["phase"] == "Failed"
    });
    assert_eq!(fleet.installer_boots(), 4);

    fleet.bounds = (3, 5);
    agents[1].start();
    fleet.settle(&lab, 4);
    assert_eq!((fleet.running("other"), fleet.installer_boots()), (4, 12));

    // An image that installs and never comes up costs one host, until the undo.
    set_image(&lab, racks[0].image("broken"));
    fleet.wait(&lab, "the deadline", |web| {
        fleet.running("broken") == 1 && reason(web) == "ProgressDeadlineExceeded"
    });
    lab.lcmctl(&["rollout", "undo", "web"]).unwrap();
    fleet.settle(&lab, 4);
    assert_eq!((fleet.running("other"), fleet.installer_boots()), (4, 16));
}
