//! Updates by the standard's ways.

use rackwright_bmc::{Apply, Bmc, Error, Progress, SendError, Ticket, Way};
use serde_json::{Value, json};

use crate::{server::*, updatable::*};

const TASK: &str = "/r/work/tasks/1";

#[tokio::test]
async fn each_way_gets_the_bytes_their_length_and_the_apply_time() {
    let server = updatable().await;
    server.set(SERVICE, json!({"HttpPushUriTargets": ["/r/somebodys/backup"]}));
    let package = Package::of(&Vec::from_iter((0..700_001_u32).map(|at| (at % 251) as u8)));
    let mut bmc = server.login().await;
    let mut plan = Some(package.plan(&mut bmc, "bios", None).await);
    for way in [Way::Multipart, Way::Pull, Way::Push] {
        let now = plan.unwrap();
        assert_eq!((now.way, now.can_stage), (way, true));
        assert_ne!(bmc.send_update(&now, package.upload(Apply::OnReset)).await.unwrap(), Ticket::default());
        plan = now.fall_back();
    }
    assert!(plan.is_none());

    let [multipart, pull, push] = [MULTIPART, PULL, PUSH].map(|way| server.requests("POST", way).remove(0));
    assert!(multipart.part("UpdateFile") == package.bytes() && push.raw == package.bytes());
    assert!([&multipart, &push].iter().all(|it| it.header("transfer-encoding").is_none()));
    assert!(String::from_utf8_lossy(&multipart.raw).contains("; filename=\"a__b___.bin\"\r\n"));
    assert_eq!(
        multipart.json("UpdateParameters"),
        json!({"Targets": [], "@Redfish.OperationApplyTime": "OnReset"})
    );
    assert_eq!(
        pull.body,
        json!({"ImageURI": URL, "TransferProtocol": "HTTP", "@Redfish.OperationApplyTime": "OnReset"})
    );
    let service = server.get(SERVICE);
    assert_eq!(service["HttpPushUriOptions"]["HttpPushUriApplyTime"]["ApplyTime"], "OnReset");
    assert_eq!(service["HttpPushUriTargets"], json!([]));
}

#[tokio::test]
async fn a_file_larger_than_all_buffers_arrives_whole() {
    let server = updatable().await;
    Package::sparse(64 << 20).send(&mut server.login().await, "bmc", Apply::Immediate).await.unwrap();
    let length = server.requests("POST", MULTIPART)[0].header("content-length").unwrap().parse::<u64>();
    assert_eq!(length.unwrap() >> 20, 64);
}

#[tokio::test]
async fn nothing_is_sent_that_is_too_large_has_changed_or_would_not_wait_for_a_restart() {
    let server = updatable().await;
    server.set(SERVICE, json!({"MaxImageSizeBytes": 5, "Actions": null}));
    server.answer("PATCH", SERVICE, Answer::status(204));
    let (mut bmc, package) = (server.login().await, Package::of(b"12345"));
    for (component, size) in [("bios", 6), ("toaster", 5)] {
        assert!(matches!(bmc.plan_update(HOST, component, size).await, Err(Error::Refused(_))));
    }
    for way in [Way::Multipart, Way::Push] {
        let plan = package.plan(&mut bmc, "bios", Some(way)).await;
        let staged = bmc.send_update(&plan, package.upload(Apply::OnReset)).await;
        assert!(matches!(staged, Err(SendError::NotTaken(Error::Unsupported(_)))), "{staged:?}");
        let cut = bmc.send_update(&plan, Package::of(b"1234").upload(Apply::Immediate)).await;
        assert!(matches!(cut, Err(SendError::NotTaken(Error::Refused(_)))), "{cut:?}");
    }
    let only_tftp = json!({"target": PULL, "TransferProtocol@Redfish.AllowableValues": ["TFTP"]});
    let actions = json!({"#UpdateService.SimpleUpdate": only_tftp});
    server.set(
        SERVICE,
        json!({"MultipartHttpPushUri": "//192.0.2.1/x", "HttpPushUri": null, "Actions": actions}),
    );
    assert!(matches!(bmc.plan_update(HOST, "bios", 5).await, Err(Error::Unsupported(_))));
    assert!([MULTIPART, PULL, PUSH].iter().all(|way| server.requests("POST", way).is_empty()));
}

#[tokio::test]
async fn only_a_clear_refusal_counts_as_not_taken_and_no_post_is_repeated() {
    let package = Package::of(b"image");
    for (answer, wanted) in [
        (Answer::status(404), "NotTaken(Unsupported"),
        (Answer::message(403, "OemLicenseNotPassed", URL), "NotTaken(Unsupported"),
        (Answer::message(400, "InvalidUpload", URL), "NotTaken(Refused"),
        (Answer::message(503, "ServiceTemporarilyUnavailable", URL), "NotTaken(Busy"),
        (Answer::status(401), "NotTaken(SessionLost"),
        (Answer::status(503), "Unknown("),
        (Answer::status(500), "Unknown("),
        (Answer::HangUp, "Unknown("),
    ] {
        for (way, path) in [(Way::Multipart, MULTIPART), (Way::Pull, PULL), (Way::Push, PUSH)] {
            let server = updatable().await;
            server.answer("POST", path, answer.clone());
            let mut bmc = server.login().await;
            let plan = package.plan(&mut bmc, "bios", Some(way)).await;
            let error =
                format!("{:?}", bmc.send_update(&plan, package.upload(Apply::Immediate)).await.unwrap_err());
            assert!(error.starts_with(wanted) && !error.contains("s3cret"), "{way:?}: {error}");
            assert_eq!(server.requests("POST", path).len(), 1);
        }
    }
}

#[tokio::test]
async fn an_upload_that_is_cut_off_is_not_taken_and_an_early_refusal_is_heard() {
    for (answer, wanted) in
        [(Answer::HangUp, "NotTaken(Unreachable"), (Answer::status(404), "NotTaken(Unsupported")]
    {
        let server = updatable().await;
        server.state().to_large_bodies = Some(answer);
        let outcome = Package::sparse(1 << 30).send(&mut server.login().await, "bmc", Apply::Immediate).await;
        assert!(format!("{:?}", outcome.clone().unwrap_err()).starts_with(wanted), "{outcome:?}");
    }
}

async fn ticket_from(server: &Server, answer: Answer) -> (Bmc, Ticket) {
    server.answer("POST", MULTIPART, answer);
    let mut bmc = server.login().await;
    let ticket = Package::of(b"image").send(&mut bmc, "bios", Apply::Immediate).await.unwrap();
    (bmc, serde_json::from_value(serde_json::to_value(ticket).unwrap()).unwrap())
}

#[tokio::test]
async fn the_task_is_found_wherever_it_is_named_but_only_on_this_bmc() {
    let elsewhere = Server::start().await;
    let foreign = format!("http://{}{TASK}", elsewhere.endpoint.address);
    let message = json!({"@Message.ExtendedInfo": [{"MessageArgs": [TASK]}]});
    let running = Progress::Running { percent: Some(40) };
    for (answer, wanted) in [
        (Answer::status(202).with("Location", TASK), &running),
        (Answer::json(200, &json!({"@odata.id": TASK, "TaskState": "New"})), &running),
        (Answer::json(202, &json!({"Accepted": message})).with("Location", &foreign), &running),
        (Answer::json(202, &link(&foreign)).with("Location", &foreign), &Progress::Vanished),
        (Answer::status(204), &Progress::Vanished),
    ] {
        let server = updatable().await;
        server.set(TASK, json!({"TaskState": "Running", "PercentComplete": 40}));
        let (mut bmc, mut ticket) = ticket_from(&server, answer).await;
        assert_eq!(bmc.update_progress(&mut ticket).await.as_ref(), Ok(wanted));
    }
    assert!(elsewhere.state().log.is_empty());
}

#[tokio::test]
async fn a_monitor_ends_with_the_verdict_or_vanishes_and_leaves_its_task() {
    let server = updatable().await;
    let (mut bmc, mut ticket) = ticket_from(&server, Answer::status(202).with("Location", MONITOR)).await;
    server.set(TASK, json!({"TaskState": "Completed", "TaskStatus": "Critical"}));
    for (answer, wanted) in [
        (Answer::status(202), "Ok(Running"),
        (Answer::status(204), "Ok(Completed"),
        (Answer::Reply(200, Vec::new(), b"<html>".into()), "Err(Malformed"),
        (Answer::message(400, "InvalidUpload", ""), "Ok(Failed"),
        (Answer::message(500, "ApplyFailed", ""), "Ok(Failed"),
        (Answer::status(500), "Err("),
        (Answer::status(503), "Err(Busy"),
        (Answer::status(404), "Ok(Vanished"),
        (Answer::json(202, &json!({"@odata.id": TASK, "TaskState": "Pending"})), "Ok(Running"),
        (Answer::status(404), "Ok(Failed"),
    ] {
        server.answer("GET", MONITOR, answer);
        let progress = format!("{:?}", bmc.update_progress(&mut ticket).await);
        assert!(progress.starts_with(wanted), "{progress}, not {wanted}");
    }
}

#[tokio::test]
async fn a_task_is_in_the_way_while_it_lasts_and_is_removed_only_if_it_is_ours_and_at_rest() {
    let server = updatable().await;
    let (mut bmc, mut ticket) = ticket_from(&server, Answer::status(202).with("Location", TASK)).await;
    server.set("/r/work/tasks", collection(&["/r/work/tasks/0", TASK]));
    server.set("/r/work/tasks/0", json!({"Name": "Collect logs", "TaskState": "Running"}));
    server.set(TASK, json!({"Id": "1", "Name": "Task 1", "TaskState": "Running", "StartTime": "then"}));
    server.answer("DELETE", TASK, Answer::status(204));
    bmc.update_progress(&mut ticket).await.unwrap();
    assert_eq!(bmc.is_updating().await, Ok(true));
    assert!(matches!(bmc.plan_update(HOST, "bios", 1).await, Err(Error::Busy(_))));
    assert!(matches!(bmc.remove_job(&ticket).await, Err(Error::Busy(_))));

    server.set(TASK, json!({"TaskState": "Completed", "StartTime": "after the BMC's restart"}));
    assert_eq!(bmc.update_progress(&mut ticket).await, Ok(Progress::Vanished));
    assert_eq!((bmc.is_updating().await, bmc.remove_job(&ticket).await), (Ok(false), Ok(())));
    assert!(server.requests("DELETE", TASK).is_empty());

    server.set(TASK, json!({"StartTime": "then"}));
    bmc.remove_job(&ticket).await.unwrap();
    assert_eq!(server.requests("DELETE", TASK).len(), 1);
}

#[tokio::test]
async fn beside_a_neighbour_only_a_way_that_names_its_target_is_used() {
    let server = updatable().await;
    server.set("/r/hosts/b", host());
    server.set(HOSTS, collection(&[HOST, "/r/hosts/b"]));
    let (mut bmc, package) = (server.login().await, Package::of(b"image"));
    assert!(package.plan(&mut bmc, "bios", Some(Way::Pull)).await.fall_back().is_none());
    package.send(&mut bmc, "bios", Apply::Immediate).await.unwrap();
    let targets: Value = server.requests("POST", MULTIPART)[0].json("UpdateParameters")["Targets"].take();
    assert_eq!(targets, json!(["/r/update/firmware/bios"]));
    server.set(INVENTORY, collection(&[]));
    assert!(matches!(bmc.plan_update(HOST, "bios", 1).await, Err(Error::Unsupported(_))));
}
