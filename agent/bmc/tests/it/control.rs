use rackwright_bmc::{BootDevice::*, Error, PowerAction};
use rackwright_protocol::bmc::BootMode::*;
use serde_json::{Value, json};

use crate::server::*;

const TARGET: &str = "BootSourceOverrideTarget";
const ENABLED: &str = "BootSourceOverrideEnabled";
const MODE: &str = "BootSourceOverrideMode";

#[tokio::test]
async fn power_is_left_alone_where_it_is_right() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    bmc.set_power(HOST, PowerAction::ForceOff).await.unwrap();
    server.set(HOST, json!({"PowerState": "PoweringOff"}));
    bmc.set_power(HOST, PowerAction::Shutdown).await.unwrap();
    assert!(matches!(bmc.set_power(HOST, PowerAction::On).await, Err(Error::Busy(_))));
    assert!(server.requests("POST", RESET).is_empty());
}

#[tokio::test]
async fn a_conflict_is_busy_unless_the_host_got_there() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    server.answer("POST", RESET, Answer::status(409));
    assert!(matches!(bmc.set_power(HOST, PowerAction::On).await, Err(Error::Busy(_))));
    server.rule(|request, tree| {
        if request.is("POST", RESET) {
            tree.get_mut(HOST)?["PowerState"] = "On".into();
        }
        None
    });
    bmc.set_power(HOST, PowerAction::On).await.unwrap();
}

#[tokio::test]
async fn an_unanswered_reset_is_not_repeated() {
    let server = Server::start().await;
    server.answer("POST", RESET, Answer::HangUp);
    let outcome = server.login().await.set_power(HOST, PowerAction::On).await;
    assert!(matches!(outcome, Err(Error::Unreachable(_))));
    assert_eq!(server.requests("POST", RESET).len(), 1);
}

#[tokio::test]
async fn target_duration_and_mode_go_together() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    bmc.set_boot(HOST, Network, Legacy).await.unwrap();
    bmc.set_boot(HOST, Disk, Uefi).await.unwrap();
    let sent: Vec<Value> = server.requests("PATCH", HOST).iter().map(|it| it.body["Boot"].clone()).collect();
    let network = json!({TARGET: "Pxe", ENABLED: "Once", MODE: "Legacy"});
    assert_eq!(sent, [network, json!({TARGET: "Hdd", ENABLED: "Continuous", MODE: "UEFI"})]);
}

#[tokio::test]
async fn the_etag_ladder_stops_at_the_first_step_that_works() {
    let ladder = [Some("W/\"a\""), Some("W/\"a\""), Some("\"a\""), None, Some("*")];
    for steps in 1..=ladder.len() {
        let server = Server::start().await;
        server.set(HOST, json!({"@odata.etag": "W/\"a\""}));
        let mut refusals = 1..steps;
        server.rule(move |request, _| {
            let status = if request.header("if-match").is_some() { 412 } else { 428 };
            (request.method == "PATCH" && refusals.next().is_some()).then(|| Answer::status(status))
        });
        server.login().await.set_boot(HOST, Network, Uefi).await.unwrap();
        let sent = server.requests("PATCH", HOST);
        assert_eq!(Vec::from_iter(sent.iter().map(|it| it.header("if-match"))), ladder[..steps]);
    }
}

#[tokio::test]
async fn the_etag_header_wins_unless_it_is_empty() {
    for (header, sent) in [("\"h\"", "\"h\""), ("\"\"", "\"b\"")] {
        let server = Server::start().await;
        server.set(HOST, json!({"@odata.etag": "\"b\""}));
        server.rule(move |request, tree| {
            request.is("GET", HOST).then(|| Answer::json(200, &tree[HOST]).with("ETag", header))
        });
        server.login().await.set_boot(HOST, Network, Uefi).await.unwrap();
        assert_eq!(server.requests("PATCH", HOST)[0].header("if-match"), Some(sent));
    }
}

#[tokio::test]
async fn the_settings_object_takes_what_the_system_refuses_or_ignores() {
    for status in [400, 204] {
        let server = Server::start().await;
        server.answer("PATCH", HOST, Answer::status(status));
        let mut bmc = server.login().await;
        assert!(matches!(bmc.set_boot(HOST, Network, Uefi).await, Err(Error::Refused(_))));

        server.set(HOST, json!({"@Redfish.Settings": {"SettingsObject": link("/r/pending")}}));
        server.set("/r/pending", json!({}));
        bmc.set_boot(HOST, Network, Uefi).await.unwrap();
        assert_eq!(server.get("/r/pending")["Boot"][TARGET], "Pxe");
    }
}

#[tokio::test]
async fn a_read_only_mode_is_left_out_only_if_it_is_the_right_one() {
    let server = Server::start().await;
    server.rule(|request, _| {
        let boot = &request.body["Boot"];
        (boot[MODE].is_string() || boot[ENABLED] == "Continuous").then(|| Answer::status(400))
    });
    let mut bmc = server.login().await;
    let error = bmc.set_boot(HOST, Network, Legacy).await.unwrap_err();
    assert!(error.to_string().contains("boot mode is not Legacy"), "{error}");
    bmc.set_boot(HOST, Disk, Uefi).await.unwrap();
    assert_eq!(server.get(HOST)["Boot"], json!({TARGET: "Hdd", ENABLED: "Once", MODE: "UEFI"}));
}

#[tokio::test]
async fn a_host_in_its_self_test_is_busy() {
    let server = Server::start().await;
    server.answer("PATCH", HOST, Answer::message(400, "UnableToModifyDuringSystemPOST", ""));
    assert!(matches!(server.login().await.set_boot(HOST, Disk, Uefi).await, Err(Error::Busy(_))));
    assert_eq!(server.requests("PATCH", HOST).len(), 1);
}

#[tokio::test]
async fn an_override_that_is_accepted_for_later_is_awaited_unless_its_task_fails() {
    for (state, is_applied) in [("Running", true), ("Exception", false)] {
        let server = Server::start().await;
        server.answer("PATCH", HOST, Answer::status(202).with("Location", "/r/tasks/1"));
        server.rule(move |request, tree| {
            if is_applied && request.is("GET", "/r/tasks/1") {
                tree.get_mut(HOST)?["Boot"] = json!({TARGET: "Pxe", ENABLED: "Once"});
            }
            None
        });
        server.set("/r/tasks/1", json!({"TaskState": state}));
        assert_eq!(server.login().await.set_boot(HOST, Network, Uefi).await.is_ok(), is_applied);
        assert_eq!(server.get(HOST)["Boot"][TARGET] == "Pxe", is_applied);
    }
}

#[tokio::test]
async fn an_override_that_shows_another_duration_or_mode_is_refused() {
    for (shown, is_taken) in [
        (json!({TARGET: "Pxe", ENABLED: "Continuous", MODE: "Legacy"}), false),
        (json!({TARGET: "Pxe", ENABLED: "Once", MODE: "UEFI"}), false),
        (json!({TARGET: "Pxe", ENABLED: null, MODE: null}), true),
    ] {
        let server = Server::start().await;
        server.rule(move |request, tree| {
            request.is("PATCH", HOST).then(|| {
                tree.get_mut(HOST).unwrap()["Boot"] = shown.clone();
                Answer::status(204)
            })
        });
        assert_eq!(server.login().await.set_boot(HOST, Network, Legacy).await.is_ok(), is_taken);
    }
}

#[tokio::test]
async fn one_time_targets_keep_to_the_listed_ones() {
    for (device, listed, target) in [
        (DiskOnce, json!(null), Some("Hdd")),
        (Setup, json!(null), Some("BiosSetup")),
        (Cdrom, json!(["UsbCd", "Cd"]), Some("Cd")),
        (Cdrom, json!(["Pxe", "UsbCd"]), Some("UsbCd")),
        (Cdrom, json!(["Pxe"]), None),
        (Safe, json!(null), None),
    ] {
        let server = Server::start().await;
        server.set(HOST, json!({"Boot": {"BootSourceOverrideTarget@Redfish.AllowableValues": listed}}));
        let outcome = server.login().await.set_boot(HOST, device, Uefi).await;
        assert_eq!(matches!(outcome, Err(Error::Unsupported(_))), target.is_none());
        let boot = &server.get(HOST)["Boot"];
        assert_eq!(
            [&boot["BootSourceOverrideTarget"], &boot["BootSourceOverrideEnabled"]],
            target.map_or(["None", "Disabled"], |target| [target, "Once"])
        );
    }
}
