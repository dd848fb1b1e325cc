//! Virtual media.

use rackwright_bmc::Error;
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
