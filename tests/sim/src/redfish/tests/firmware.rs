//! Updates on virtual time. `tests/it/firmware.rs` has the transfers.

use serde_json::{Value, json};

use super::{Client, SESSIONS, client};
use crate::{
    Power,
    firmware::{
        Behaviour, Cause,
        Component::{self, Bios, Bmc, Nic},
        FirmwareTruth, Image, Interruption, Outcome, Refusal, Step, Way,
    },
    redfish::Errand,
};

const SIMPLE_UPDATE: &str = "/UpdateService/Actions/UpdateService.SimpleUpdate";
const JOBS: &str = "/Managers/iDRAC.Embedded.1/Oem/Dell/Jobs";
const NEW: &str = "9.9.1";

/// A BMC on which SimpleUpdate works, whatever its vendor.
fn bmc(overrides: &str) -> Client {
    client(&format!("updateWays: [simpleUpdate], unlicensed: [], poweredOn: true, {overrides}"))
}

impl Client {
    fn image(&self, component: Component) -> Image {
        Image::new(self.server.profile.profile, component, NEW)
    }

    /// Sends the image, and returns the task's id. Nothing is queued if the error is a status.
    fn update(&mut self, image: Image, apply_time: Option<&str>) -> Result<String, u16> {
        let mut body = json!({"ImageURI": "http://127.0.0.1/a"});
        apply_time.inspect(|time| body["@Redfish.OperationApplyTime"] = (*time).into());
        let reply = self.reply("POST", SIMPLE_UPDATE, body);
        let Some(Errand::Fetch { number, .. }) = reply.errand.as_deref() else { return Err(reply.status) };
        self.pass(0);
        let task = self.server.take_image(*number, Some(image), true).unwrap();
        Ok(self.server.tasks.get(task).unwrap().id(self.server.profile.shape()))
    }

    fn firmware(&mut self) -> FirmwareTruth {
        self.server.truth("".into(), self.now).firmware
    }

    /// Lets time pass up to `step`, or until nothing more happens by itself.
    fn run_to(&mut self, step: Option<Step>) -> FirmwareTruth {
        while self.server.deadline().is_some() && (step.is_none() || self.server.flash.step() != step) {
            self.pass(50);
        }
        self.firmware()
    }

    fn task(&mut self, id: &str) -> String {
        let task = self.get(&format!("/TaskService/Tasks/{id}"));
        format!("{} {}", task["TaskState"], task["TaskStatus"]).replace('"', "")
    }

    fn act(&mut self, owner: &str, action: &str, kind: &str) {
        let path = self.get(owner)["Members"][0]["@odata.id"].as_str().unwrap()[11..]
            .trim_end_matches('/')
            .to_owned();
        assert_eq!(self.send("POST", &format!("{path}/Actions/{action}"), json!({"ResetType": kind})), 204);
    }
}

#[test]
fn every_vendor_shows_a_new_version_only_once_it_runs() {
    for profile in ["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"] {
        for (component, property) in [(Bios, "biosversion"), (Bmc, "firmwareversion"), (Nic, "version")] {
            let mut bmc = bmc(&format!("profile: {profile}, immediateReboots: false, flapRequests: 0"));
            let shows = |bmc: &mut Client, property: &str| {
                let (all, key) = (bmc.crawl(), format!("\"{property}\":\""));
                all.split(&key).skip(1).any(|rest| rest.split('"').next().unwrap().contains(NEW))
            };
            bmc.update(bmc.image(component), None).unwrap();
            if component != Bmc {
                assert_eq!(bmc.run_to(None).staged[&component], NEW);
                assert!(component == Nic || !shows(&mut bmc, property), "{profile}");
                bmc.server.reboot();
            }
            let truth = bmc.run_to(None);
            assert_eq!((truth.running[&component].as_str(), truth.flashes_of(component, NEW)), (NEW, 1));
            assert!(shows(&mut bmc, property) && shows(&mut bmc, "version"), "{profile} {component:?}");
            assert_eq!((truth.images[0].outcome, truth.step), (Some(Outcome::Installed), None));
        }
    }
}

#[test]
fn immediate_reboots_the_host_and_on_reset_only_stages() {
    for (time, reboots) in [(None, 1), (Some("Immediate"), 1), (Some("OnReset"), 0)] {
        let mut bmc = bmc("");
        bmc.update(bmc.image(Bios), time).unwrap();
        let truth = bmc.run_to(None);
        assert_eq!((truth.own_reboots, bmc.server.counters.boots), (reboots, reboots));
        assert_eq!((truth.running[&Bios] == NEW, truth.interruptions.len()), (reboots == 1, 0));
    }
    let mut hpe = bmc("profile: hpe");
    assert_eq!(hpe.update(hpe.image(Bios), Some("OnReset")), Err(400));

    let mut bmc = bmc("");
    bmc.update(bmc.image(Bmc), Some("OnReset")).unwrap();
    bmc.run_to(None);
    bmc.server.restart();
    assert_eq!(bmc.run_to(None).staged[&Bmc], NEW);
    bmc.act("/Managers", "Manager.Reset", "GracefulRestart");
    assert_eq!(bmc.run_to(None).running[&Bmc], NEW);
}

#[test]
fn a_task_passes_its_states_and_may_vanish_at_the_end() {
    for (kept, at_end) in [("kept", [200, 200]), ("monitorGone", [404, 200]), ("gone", [404, 404])] {
        let mut bmc = bmc(&format!("finishedTasks: {kept}"));
        let id = bmc.update(bmc.image(Nic), None).unwrap();
        let statuses = |bmc: &mut Client| {
            ["TaskMonitors", "Tasks"]
                .map(|name| bmc.send("GET", &format!("/TaskService/{name}/{id}"), Value::Null))
        };
        assert_eq!((bmc.task(&id).as_str(), statuses(&mut bmc)), ("Pending OK", [202, 200]));
        bmc.run_to(Some(Step::Running));
        assert_eq!((bmc.task(&id).as_str(), bmc.update(bmc.image(Bios), None)), ("Running OK", Err(409)));
        assert_eq!(bmc.run_to(None).refusals, [(Way::SimpleUpdate, Refusal::Busy)]);
        assert_eq!(statuses(&mut bmc), at_end);
    }
}

#[test]
fn a_bad_image_ends_as_it_says_and_leaves_the_old_version() {
    type Spoil = fn(&mut Image);
    let cases: [(&str, Spoil, &str, Outcome, u64); 7] = [
        ("", |it| it.behaviour = Behaviour::Fails, "Exception Critical", Outcome::Failed, 1),
        ("profile: lenovo", |it| it.behaviour = Behaviour::Fails, "Completed Critical", Outcome::Failed, 1),
        ("profile: dell", |it| it.behaviour = Behaviour::Fails, "Exception Critical", Outcome::Failed, 1),
        ("", |it| it.behaviour = Behaviour::KeepsOld, "Completed OK", Outcome::KeptOld, 1),
        ("", |it| it.oldest = Some("2.10".into()), "Exception Critical", Outcome::Rejected, 0),
        ("model: FS-2200", |_| {}, "Exception Critical", Outcome::Rejected, 0),
        ("flashNeedsPowerOff: true", |_| {}, "Exception Critical", Outcome::Rejected, 0),
    ];
    for (overrides, spoil, task, outcome, flashes) in cases {
        let mut bmc = bmc(overrides);
        let mut image = bmc.image(Bios);
        spoil(&mut image);
        let id = bmc.update(image, None).unwrap();
        let truth = bmc.run_to(None);
        assert_eq!((bmc.task(&id).as_str(), truth.images[0].outcome), (task, Some(outcome)));
        assert_eq!((truth.running[&Bios].as_str(), truth.flashes_of(Bios, NEW)), ("2.4.1", flashes));
    }
    let mut bmc = bmc("versions: {bios: '2.10'}");
    bmc.update(Image { oldest: Some("2.10".into()), ..bmc.image(Bios) }, None).unwrap();
    assert_eq!(bmc.run_to(None).running[&Bios], NEW);
    bmc.update(Image { behaviour: Behaviour::Bricks, ..bmc.image(Bmc) }, None).unwrap();
    assert!(bmc.run_to(None).bricked && !bmc.server.is_reachable());
}

#[test]
fn a_bmc_flaps_on_its_way_back_and_forgets_sessions_and_tasks() {
    let mut bmc = bmc("flapRequests: 2");
    bmc.send("POST", SESSIONS, json!({"UserName": "admin", "Password": "factory"}));
    let id = bmc.update(bmc.image(Bmc), None).unwrap();
    bmc.run_to(Some(Step::Away));
    assert!(!bmc.server.is_reachable() && bmc.server.users.sessions.is_empty());
    let truth = bmc.run_to(None);
    assert_eq!((truth.step, truth.running[&Bmc].as_str()), (Some(Step::Flapping), "1.12.0"));
    let answers = [(); 3].map(|()| {
        bmc.server.flap();
        bmc.server.is_reachable()
    });
    let truth = bmc.run_to(None);
    assert_eq!((answers, truth.running[&Bmc].as_str(), truth.bmc_restarts), ([true, true, false], NEW, 1));
    assert_eq!(bmc.send("GET", &format!("/TaskService/Tasks/{id}"), Value::Null), 404);
}

#[test]
fn whatever_is_asked_in_mid_flash_ruins_it() {
    for (cause, owner, action, kind) in [
        (Cause::PowerOff, "/Systems", "ComputerSystem.Reset", "GracefulShutdown"),
        (Cause::HostReset, "/Systems", "ComputerSystem.Reset", "ForceRestart"),
        (Cause::BmcRestart, "/Managers", "Manager.Reset", "ForceRestart"),
    ] {
        for (component, step) in
            [(Bios, Step::Queued), (Bios, Step::Running), (Bios, Step::Applying), (Bmc, Step::Flapping)]
        {
            let mut bmc = bmc("flapRequests: 9");
            bmc.update(bmc.image(component), None).unwrap();
            bmc.run_to(Some(step));
            bmc.act(owner, action, kind);
            bmc.server.set_power(Power::On);
            let truth = bmc.run_to(None);
            assert_eq!(truth.interruptions, [Interruption { cause, step }]);
            assert!(truth.running[&component] != NEW && truth.images[0].outcome == Some(Outcome::Ruined));
        }
    }
}

#[test]
fn an_update_stays_where_it_is_held() {
    for (component, step) in [
        (Bios, Step::Queued),
        (Bios, Step::Running),
        (Bios, Step::Staged),
        (Bios, Step::Applying),
        (Bmc, Step::Away),
    ] {
        let mut bmc = bmc(&format!("holdAt: [{}]", json!(step)));
        bmc.update(bmc.image(component), None).unwrap();
        assert_eq!(bmc.run_to(None).held, Some(step));
        bmc.server.apply(&serde_json::from_value(json!({"holdAt": []})).unwrap());
        assert_eq!(bmc.run_to(None).running[&component], NEW);
    }
}

#[test]
fn dell_jobs_wait_for_a_reboot_and_block_others_until_they_are_deleted() {
    let mut bmc = bmc("profile: dell, staleJob: true");
    let state = |bmc: &mut Client, id: &str| bmc.get(&format!("{JOBS}/{id}"))["JobState"].take();
    assert_eq!(bmc.update(bmc.image(Bios), Some("OnReset")), Err(400));
    let stale = bmc.get(JOBS)["Members"][0]["@odata.id"].as_str().unwrap()[11..].to_owned();
    assert_eq!(bmc.send("DELETE", &stale, Value::Null), 200);

    let [first, second] = [(); 2].map(|()| {
        let id = bmc.update(bmc.image(Bios), Some("OnReset")).unwrap();
        bmc.run_to(None);
        id
    });
    assert_eq!([state(&mut bmc, &first), state(&mut bmc, &second)], ["Scheduled", "Failed"]);
    assert_eq!(bmc.send("DELETE", &format!("{JOBS}/{first}"), Value::Null), 200);
    assert_eq!(bmc.firmware().images[0].outcome, Some(Outcome::Withdrawn));

    let third = bmc.update(bmc.image(Bios), Some("OnReset")).unwrap();
    bmc.run_to(None);
    bmc.server.restart_bmc();
    assert_eq!((bmc.run_to(None).flashes_of(Bios, NEW), state(&mut bmc, &third)), (0, json!("Scheduled")));
    bmc.server.reboot();
    assert_eq!(
        (state(&mut bmc, &third), bmc.send("DELETE", &format!("{JOBS}/{third}"), Value::Null)),
        (json!("Running"), 400)
    );
    assert_eq!((bmc.run_to(None).flashes_of(Bios, NEW), state(&mut bmc, &third)), (1, json!("Completed")));
    assert!(bmc.crawl().contains("previous-159-2.4.1__bios"));
}
