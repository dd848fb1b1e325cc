//! Recording a BMC's tree, as `lcmctl bmc record` does.

use serde_json::json;

use crate::{server::*, support::admin};

#[tokio::test]
async fn a_recording_holds_no_secret_session_or_other_host() {
    let (server, other) = (Server::start().await, Server::start().await);
    server.set(SESSIONS, collection(&[SESSION]));
    server.set(SESSION, json!({"UserName": "LEAK"}));
    server.set("/r/users/2", json!({
        "Password": "LEAK", "Oem": {"SHA256Hash": "LEAK", "SSHKeys": [{"Text": "LEAK"}]}, "SNMP": {"Community": "LEAK"},
        "Attributes": {"Users.2.Odd": "LEAK"}, "Image": "https://u:LEAK@files.example/a.iso",
        "Note": "-----BEGIN LEAK", "Echo": "labpass", "Other": "t0ken", "Mine": link(SESSION),
        "Away": link(&format!("http://{}/redfish/v1", other.endpoint.address)), "Gone": link("/gone"),
    }));
    let recording = server.login().await.record(&admin().password).await.unwrap();
    let text = json!(recording.tree).to_string();
    assert!(["LEAK", "labpass", "t0ken", SESSION].iter().all(|secret| !text.contains(secret)), "{text}");
    assert_eq!(
        (&recording.tree[HOST], &recording.tree["/r/users/2"]["UserName"]),
        (&host(), &json!("admin"))
    );
    assert_eq!((recording.unreadable, recording.cut_short), (1, None));
    assert!(other.state().log.is_empty());
}

#[tokio::test]
async fn a_recording_of_an_endless_tree_ends() {
    let server = Server::start().await;
    server.set(HOST, json!({"Next": link("/n/0")}));
    server.rule(|request, _| {
        let number: usize = request.path.strip_prefix("/n/")?.parse().ok()?;
        Some(Answer::json(200, &link(&format!("/n/{}", number + 1))))
    });
    let recording = server.login().await.record(&admin().password).await.unwrap();
    assert!(recording.tree.len() <= 5000 && recording.cut_short.unwrap().contains("5000 resources"));
}

#[tokio::test]
#[ignore = "takes long; tests/run --full runs it"]
async fn a_recording_ends_with_the_body_that_takes_it_over_32_mib() {
    let server = Server::start().await;
    server.set(HOST, json!({"Next": link("/n/0")}));
    server.rule(|request, _| {
        let number: usize = request.path.strip_prefix("/n/")?.parse().ok()?;
        let body = format!(r#"{{"@odata.id":"/n/{}","Text":"{}"}}"#, number + 1, "a".repeat(1 << 20));
        Some(Answer::Reply(200, Vec::new(), body.into_bytes()))
    });
    let recording = server.login().await.record(&admin().password).await.unwrap();
    assert_eq!(recording.tree.keys().filter(|path| path.starts_with("/n/")).count(), 32);
    assert!(recording.cut_short.unwrap().contains("32 MiB"));
}
