//! What each recorded BMC is sent for an update. The answers are scripted.

use rackwright_bmc::{Apply, Error, Progress, SendError, Way};
use serde_json::{Value, json};

use crate::{
    recorded::{load, serve, writes},
    server::*,
    updatable::{Package, URL},
};

const SERVICE: &str = "/redfish/v1/updateservice";

#[tokio::test]
async fn each_recording_offers_the_expected_ways_and_a_restart_of_its_own_bmc() {
    let Some(Value::Object(expected)) = load("expected") else { return };
    for (name, expected) in expected {
        let server = serve(&name).await.unwrap();
        let (mut bmc, path) = (server.login().await, expected["systems"][0]["path"].as_str().unwrap());
        let best = bmc.plan_update(path, "bios", 1).await.ok();
        let ways = std::iter::successors(best, |plan| plan.clone().fall_back()).map(|plan| plan.way);
        let names =
            [(Way::Multipart, "MultipartHttpPush"), (Way::Pull, "SimpleUpdate"), (Way::Push, "HttpPush")];
        let offered = names.iter().filter(|(_, name)| expected["update_methods"].strings().contains(name));
        assert_eq!(Vec::from_iter(ways), Vec::from_iter(offered.map(|(way, _)| *way)), "{name}");
        assert_eq!(bmc.is_updating().await, Ok(false), "{name}");
        assert!(writes(&server).is_empty(), "{name}");

        bmc.restart_manager(path).await.unwrap();
        let [reset] = &writes(&server)[..] else { panic!("{name}: not one write") };
        assert!(reset.path.ends_with("/manager.reset") && !reset.path.contains("hgx"), "{}", reset.path);
        assert!(reset.body["ResetType"].as_str().unwrap().ends_with("Restart"), "{name}");

        server.answer("POST", &reset.path, Answer::status(500));
        assert!(matches!(bmc.restart_manager(path).await, Err(SendError::Unknown(_))), "{name}");
        server.answer("GET", &path.to_lowercase(), Answer::status(500));
        assert!(matches!(bmc.restart_manager(path).await, Err(SendError::NotTaken(_))), "{name}");
        assert_eq!(writes(&server).len(), 2, "{name}");
    }
}

trait Strings {
    fn strings(&self) -> Vec<&str>;
}

impl Strings for Value {
    fn strings(&self) -> Vec<&str> {
        self.as_array().unwrap().iter().filter_map(Value::as_str).collect()
    }
}

#[tokio::test]
async fn targets_go_only_to_the_bmcs_that_need_them() {
    for (name, component, can_stage, target) in [
        ("dell-r750-idrac9", "bios", true, None),
        ("lenovo-sr670v2-xcc", "bmc", false, None),
        ("hpe-dl385-ilo5", "bios", false, None),
        ("supermicro-sys821ge", "bios", false, Some("Systems/1/Bios")),
        ("supermicro-sys821ge", "bmc", false, Some("Managers/1")),
        ("nvidia-dgx-h100-ami", "bmc", false, Some("UpdateService/FirmwareInventory/HostBMC_0")),
        ("hpe-cray-ex425", "bios", false, Some("UpdateService/FirmwareInventory/Node0.BIOS")),
    ] {
        let Some(server) = serve(name).await else { return };
        let (mut bmc, package) = (server.login().await, Package::of(b"image"));
        server.rule(|request, _| {
            (request.method == "POST").then(|| Answer::status(202).with("Location", "/t"))
        });
        let plan = package.plan(&mut bmc, component, None).await;
        assert_eq!(plan.can_stage, can_stage, "{name}");
        bmc.send_update(&plan, package.upload(Apply::Immediate)).await.unwrap();
        let sent = writes(&server).remove(0);
        let parameters = if plan.way == Way::Pull { sent.body } else { sent.json("UpdateParameters") };
        let targets = parameters.get("Targets").map(Strings::strings).unwrap_or_default();
        assert_eq!(targets, Vec::from_iter(target.map(|it| format!("/redfish/v1/{it}"))), "{name}");
        let keeps_accounts = parameters["Oem"]["Supermicro"]["BMC"]["PreserveCfg"] == true;
        assert_eq!(keeps_accounts, target == Some("Managers/1"), "{name}");
    }
}

#[tokio::test]
async fn an_idrac_installs_a_pushed_package_through_a_job_that_is_in_the_way_until_removed() {
    const JOBS: &str = "/redfish/v1/managers/idrac.embedded.1/oem/dell/jobs";
    const IMAGE: &str = "/redfish/v1/UpdateService/FirmwareInventory/Available-159-1.14";
    let Some(server) = serve("dell-r750-idrac9").await else { return };
    let (inventory, install) =
        (format!("{SERVICE}/firmwareinventory"), format!("{SERVICE}/actions/oem/dellupdateservice.install"));
    server.set(&inventory, json!({"@odata.etag": "\"7\""}));
    server.answer("POST", &inventory, Answer::status(201).with("Location", IMAGE));
    server.answer(
        "POST",
        &install,
        Answer::status(202).with("Location", "/redfish/v1/TaskService/Tasks/JID_500"),
    );
    let (mut bmc, package) = (server.login().await, Package::of(b"image"));
    let plan = package.plan(&mut bmc, "bios", Some(Way::Push)).await;
    let mut ticket = bmc.send_update(&plan, package.upload(Apply::OnReset)).await.unwrap();
    let [push, install] = &writes(&server)[..] else { panic!("not two writes") };
    assert_eq!((push.part("file"), push.header("if-match")), (package.bytes(), Some("\"7\"")));
    assert_eq!(install.body, json!({"SoftwareIdentityURIs": [IMAGE], "InstallUpon": "NextReboot"}));

    // The task is gone after ten minutes, and the job stays.
    let (job, restart) = (format!("{JOBS}/JID_500"), format!("{JOBS}/RID_503"));
    server.set(JOBS, collection(&[&job, &format!("{JOBS}/RID_400")]));
    server.set(&job, json!({"Id": "JID_500", "JobType": "FirmwareUpdate", "JobState": "Downloading"}));
    assert!(matches!(bmc.update_progress(&mut ticket).await, Ok(Progress::Running { .. })));
    assert_eq!(bmc.is_updating().await, Ok(true));
    server.set(&job, json!({"JobState": "Scheduled"}));
    assert_eq!(
        (bmc.update_progress(&mut ticket).await, bmc.is_updating().await),
        (Ok(Progress::Staged), Ok(false))
    );
    let blocked = bmc.plan_update("/redfish/v1/Systems/System.Embedded.1", "bmc", 1).await;
    assert!(matches!(&blocked, Err(Error::Busy(text)) if text.contains("JID_500")), "{blocked:?}");

    server.answer("DELETE", &job.to_lowercase(), Answer::status(200));
    bmc.remove_job(&ticket).await.unwrap();
    let deleted = writes(&server).into_iter().filter(|it| it.method == "DELETE").map(|it| it.path);
    assert_eq!(Vec::from_iter(deleted), [job.to_lowercase()]);

    // It restarts the host by itself.
    server.set(JOBS, collection(&[&job, &restart]));
    assert_eq!(bmc.update_progress(&mut ticket).await, Ok(Progress::Staged));
    let running = Progress::Running { percent: None };
    for (state, progress) in [
        ("RebootPending", running.clone()),
        ("RebootCompleted", running),
        ("RebootFailed", Progress::Staged),
        ("Failed", Progress::Staged),
    ] {
        server.set(&restart, json!({"JobState": state}));
        assert_eq!(bmc.update_progress(&mut ticket).await, Ok(progress), "{state}");
    }
}

#[tokio::test]
async fn an_ilo_shows_its_progress_in_the_service_and_queues_what_only_the_uefi_can_flash() {
    const UPLOAD: &str = "/cgi-bin/uploadfile";
    const QUEUE: &str = "/redfish/v1/updateservice/updatetaskqueue";
    let Some(server) = serve("hpe-dl385-ilo5").await else { return };
    server.set(ROOT, json!({"Links": {"Sessions": link(SESSIONS)}}));
    let show = |state: &str| server.set(SERVICE, json!({"Oem": {"Hpe": {"State": state}}}));
    server.rule(|request, tree| {
        if request.method != "POST" || request.path != UPLOAD && request.body["ImageURI"] != URL {
            return None;
        }
        let stores = request.path == UPLOAD && request.json("parameters")["UpdateTarget"] == false;
        tree.get_mut(SERVICE)?["Oem"]["Hpe"]["State"] = if stores { "Complete" } else { "Writing" }.into();
        Some(Answer::status(200))
    });
    let (mut bmc, package) = (server.login().await, Package::of(b"image"));
    for (way, end, wanted) in [(Way::Pull, "Complete", "Completed"), (Way::Push, "Error", "Failed")] {
        let plan = package.plan(&mut bmc, "bios", Some(way)).await;
        let mut ticket = bmc.send_update(&plan, package.upload(Apply::Immediate)).await.unwrap();
        assert!(matches!(bmc.update_progress(&mut ticket).await, Ok(Progress::Running { .. })));
        assert_eq!(bmc.is_updating().await, Ok(true));
        show(end);
        assert!(format!("{:?}", bmc.update_progress(&mut ticket).await.unwrap()).starts_with(wanted));
    }
    let push = server.requests("POST", UPLOAD).remove(0);
    assert_eq!(
        (push.header("cookie"), &push.part("sessionKey")[..]),
        (Some("sessionKey=t0ken"), &b"t0ken"[..])
    );
    assert_eq!(push.part("file"), package.bytes());

    let entry = format!("{QUEUE}/1");
    server.answer("POST", QUEUE, Answer::status(201).with("Location", &entry));
    server.set(&entry, json!({"Command": "ApplyUpdate", "State": "Pending"}));
    let mut ticket = package.send(&mut bmc, "tpm", Apply::OnReset).await.unwrap();
    assert_eq!(server.requests("POST", QUEUE)[0].body["Filename"], "a__b___.bin");
    assert_eq!(bmc.update_progress(&mut ticket).await, Ok(Progress::Staged));
}
