//! Virtual media, one-time boot targets and leaked sessions.

use rackwright_bmc::{BootDevice::*, Error};
use rackwright_protocol::bmc::BootMode::Uefi;
use serde_json::{Value, json};

use crate::server::*;

const URL: &str = "http://127.0.0.1:1/s3cret/new.iso";
const CD: &str = "/r/media/cd";
const INSERT: &str = "/r/insert";
const EJECT: &str = "/r/eject";

/// Under the manager: a stick, and then a drive that holds an image and takes the requests that `takes`.
async fn with_drive(takes: fn(&Value) -> bool) -> Server {
    let server = Server::start().await;
    server.set(HOST, json!({"Links": {"ManagedBy": [link("/r/bmc")]}}));
    server.set("/r/bmc", json!({"VirtualMedia": link("/r/media")}));
    server.set("/r/media", collection(&["/r/media/usb", "/r/media/gone", CD]));
    server.set("/r/media/usb", json!({"MediaTypes": ["USBStick"], "Inserted": true, "Image": "a.img"}));
    let actions = json!({"#VirtualMedia.InsertMedia": {"target": INSERT}, "#VirtualMedia.EjectMedia": {"target": EJECT}});
    server.set(CD, json!({"MediaTypes": ["DVD"], "Inserted": true, "Image": "old.iso", "Actions": actions}));
    server.rule(move |request, tree| {
        let drive = tree.get_mut(CD)?;
        let fits = match request.path.as_str() {
            INSERT => drive["Inserted"] == false && takes(&request.body),
            EJECT => drive["Inserted"] == true && request.body == json!({}),
            _ => return None,
        };
        if fits {
            (drive["Inserted"], drive["Image"]) =
                (json!(request.path == INSERT), request.body["Image"].clone());
        }
        Some(if fits { Answer::status(204) } else { Answer::message(400, "ActionParameterUnknown", URL) })
    });
    server
}

#[tokio::test]
async fn an_image_replaces_the_old_one_whichever_fields_the_bmc_wants() {
    let wishes: [fn(&Value) -> bool; 5] = [
        |_| true,
        |body| body["TransferMethod"] == "Stream",
        |body| body["TransferProtocolType"] == "HTTP",
        |body| *body == json!({"Image": URL}),
        |body| *body == json!({"Image": URL, "TransferProtocolType": "HTTP"}),
    ];
    for takes in wishes {
        let server = with_drive(takes).await;
        let mut bmc = server.login().await;
        bmc.set_media(HOST, Some(URL)).await.unwrap();
        assert_eq!(server.get(CD)["Image"], URL);
        for _ in 0..2 {
            bmc.set_media(HOST, None).await.unwrap();
        }
        assert_eq!(
            (server.get(CD)["Inserted"].take(), server.requests("POST", EJECT).len()),
            (json!(false), 2)
        );
        assert_eq!(server.get("/r/media/usb")["Inserted"], true);
    }
}

#[tokio::test]
async fn an_insert_that_may_have_acted_is_not_repeated_and_one_that_did_not_is_noticed() {
    for (answer, posts) in [
        (Answer::HangUp, 1),
        (Answer::status(500), 1),
        (Answer::status(204), 1),
        (Answer::message(400, "PropertyValueError", URL), 5),
    ] {
        let server = with_drive(|_| true).await;
        server.answer("POST", INSERT, answer);
        let error = server.login().await.set_media(HOST, Some(URL)).await.unwrap_err();
        assert!(!error.to_string().contains("s3cret"), "{error}");
        assert_eq!(server.requests("POST", INSERT).len(), posts, "{error}");
    }
}

#[tokio::test]
async fn a_bad_url_or_a_drive_that_hosts_share_ejects_nothing() {
    let server = with_drive(|_| true).await;
    let mut bmc = server.login().await;
    for url in ["", "a.iso", "file:///a.iso", "http://127.0.0.1/a b", &format!("{URL}{}", "a".repeat(1024))] {
        assert!(matches!(bmc.set_media(HOST, Some(url)).await, Err(Error::Refused(_))), "{url}");
    }
    server.set("/r/hosts/b", host());
    server.set(HOSTS, collection(&[HOST, "/r/hosts/b"]));
    server.set("/r/bmc", json!({"Links": {"ManagerForServers": [link(HOST), link("/r/hosts/b")]}}));
    assert!(matches!(bmc.set_media(HOST, Some(URL)).await, Err(Error::Unsupported(_))));
    assert_eq!(server.get(CD)["Image"], "old.iso");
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

#[tokio::test]
async fn leaked_sessions_are_closed_only_when_all_are_accounted_for() {
    let [first, second, foreign, console] = [1, 2, 3, 4].map(|id| format!("{SESSIONS}/{id}"));
    let both = [first.clone(), second.clone()];
    for (own, at_most, unreadable, closed) in [
        (SESSION, 2, false, &both[..]),
        ("/r/other/sessions/7/", 2, false, &both[..]),
        (SESSION, 1, false, &[]),
        (SESSION, 2, true, &[]),
        ("/r/sessions/renamed", 3, false, &[]),
    ] {
        let server = Server::start().await;
        server.set(SESSIONS, collection(&[&first, own, &second, &foreign, &console]));
        for path in [&first, own.trim_end_matches('/'), &second] {
            server.set(path, json!({"UserName": "admin"}));
        }
        server.set(&foreign, json!({"UserName": "alice"}));
        server.set(&console, json!({"UserName": "admin", "SessionType": "KVMIP"}));
        if unreadable {
            server.answer("GET", &second, Answer::status(503));
        }
        let mut bmc = server.login().await;
        // This server refuses each deletion, which must not stop the next.
        bmc.close_other_sessions("admin", at_most).await.unwrap();
        let log = server.state().log.clone();
        let deleted: Vec<_> = log.into_iter().filter(|it| it.method == "DELETE").map(|it| it.path).collect();
        assert_eq!(deleted, closed, "{own}, {at_most}, {unreadable}");
    }
}

#[tokio::test]
async fn a_url_may_have_1024_characters_and_32_slots_are_looked_at() {
    let server = with_drive(|_| true).await;
    let mut bmc = server.login().await;
    bmc.set_media(HOST, Some(&format!("{URL:a<1024}"))).await.unwrap();
    assert!(matches!(bmc.set_media(HOST, Some(&format!("{URL:a<1025}"))).await, Err(Error::Refused(_))));

    let with_drive_at = |place: usize| {
        let absent = (1..place).map(|number| link(&format!("/r/media/{number}")));
        server.set("/r/media", json!({"Members": Vec::from_iter(absent.chain([link(CD)]))}));
    };
    with_drive_at(32);
    bmc.check_media(HOST).await.unwrap();
    with_drive_at(33);
    assert!(matches!(bmc.check_media(HOST).await, Err(Error::Unsupported(_))));
}

#[tokio::test]
async fn no_session_is_closed_where_over_128_are_listed() {
    for (count, closed) in [(128, 1), (129, 0)] {
        let (server, leaked) = (Server::start().await, format!("{SESSIONS}/s1"));
        let others = (1..count).map(|number| link(&format!("{SESSIONS}/s{number}")));
        server.set(SESSIONS, json!({"Members": Vec::from_iter(others.chain([link(SESSION)]))}));
        server.set(&leaked, json!({"UserName": "admin"}));
        let mut bmc = server.login().await;
        bmc.close_other_sessions("admin", 1).await.unwrap();
        assert_eq!(server.requests("DELETE", &leaked).len(), closed, "{count}");
    }
}
