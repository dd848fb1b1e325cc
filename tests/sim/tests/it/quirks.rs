//! The quirks that need sockets.

use std::io::Read;

use axum::{http::HeaderMap, routing::get};
use rackwright_sim::{Phase, Power, Truth};
use serde_json::{Value, json};

use crate::rig::{BMC_PORT, Rig};

async fn post(rig: &Rig, path: &str, body: Value) -> u16 {
    rig.redfish("POST", path).json(&body).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn hosts_share_a_bmc_but_not_their_power_or_media() {
    let first = json!({"hostsPerBmc": 2, "profile": "supermicro"});
    let rig = Rig::start(|_| json!({"servers": 3, "overrides": {"0": first}})).await;
    let members = json!([{"@odata.id": "/redfish/v1/Systems/1"}, {"@odata.id": "/redfish/v1/Systems/2"}]);
    assert_eq!(rig.read("/Systems").await["Members"], members);
    let image = json!({"Image": "http://127.0.0.1:1/a.iso"});
    assert_eq!(post(&rig, "/Systems/2/VirtualMedia/CD/Actions/VirtualMedia.InsertMedia", image).await, 204);
    assert_eq!(post(&rig, "/Systems/2/Actions/ComputerSystem.Reset", json!({"ResetType": "On"})).await, 204);
    let second = rig.read("/Systems/2").await;
    assert_eq!([&second["Id"], &second["Links"]["Chassis"][0]["@odata.id"]], ["2", "/redfish/v1/Chassis/2"]);

    let all: Vec<Truth> = rig.get("/servers").await.json().await.unwrap();
    let seen: Vec<_> =
        all.iter().map(|it| (it.host, it.power, it.media.is_some(), it.bmc_address.unwrap())).collect();
    let [shared, own] = [10, 12].map(|number| rig.network.host(number));
    assert_eq!(
        seen,
        [(0, Power::Off, false, shared), (1, Power::On, true, shared), (0, Power::Off, false, own)]
    );
    assert_eq!((&second["UUID"], all[1].requests), (&json!(all[1].uuid), 4));
    assert!(tokio::net::TcpStream::connect((rig.network.host(11), BMC_PORT)).await.is_err());
}

#[tokio::test]
async fn media_is_fetched_with_head_and_range_and_then_booted() {
    let rig = Rig::start(|_| json!({"defaults": {"fetchMedia": true, "requireIfMatch": false}})).await;
    let ranged = async |headers: HeaderMap| match headers.get("range") {
        Some(range) if range == "bytes=32768-34815" => (hyper::StatusCode::PARTIAL_CONTENT, vec![0; 2048]),
        _ => (hyper::StatusCode::OK, vec![0; 1 << 16]),
    };
    let files =
        axum::Router::new().route("/good", get(ranged)).route("/whole", get(async || vec![0u8; 1 << 16]));
    let listener = tokio::net::TcpListener::bind((rig.network.host(5), 0)).await.unwrap();
    let server = listener.local_addr().unwrap();
    tokio::spawn(async move { axum::serve(listener, files).await });

    for (name, status) in [("missing", 400), ("whole", 400), ("good", 204)] {
        let image = json!({"Image": format!("http://{server}/{name}")});
        assert_eq!(
            post(&rig, "/Systems/1/VirtualMedia/CD/Actions/VirtualMedia.InsertMedia", image).await,
            status
        );
    }
    let boot = json!({"Boot": {"BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": "Once"}});
    rig.redfish("PATCH", "/Systems/1").json(&boot).send().await.unwrap();
    rig.change(json!({"power": "On"})).await;
    let truth = rig.until(|truth| truth.phase == Phase::Media).await;
    assert_eq!(truth.booted_media, Some(format!("http://{server}/good")));
    let reads: Vec<_> =
        truth.media_reads.iter().map(|read| (read.method.as_str(), read.error.is_none())).collect();
    let good = [("HEAD", true), ("GET", true)];
    assert_eq!(reads, [&[("HEAD", false), ("HEAD", true), ("GET", false)][..], &good, &good].concat());
}

#[tokio::test]
async fn a_late_change_comes_without_a_further_request() {
    let rig = Rig::start(|_| json!({"defaults": {"powerDelayMs": 50}})).await;
    assert_eq!(post(&rig, "/Systems/1/Actions/ComputerSystem.Reset", json!({"ResetType": "On"})).await, 204);
    // Asking the control API would advance the server's clock, so this watches its DHCP.
    let asked = async {
        while rig.agent.notes().dhcp.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(120), asked).await.unwrap();
}

#[tokio::test]
async fn a_bmc_can_be_crowded_redirect_compress_and_block() {
    let rig =
        Rig::start(|_| json!({"defaults": {"maxRequests": 1, "compress": true, "blockThreshold": 1}})).await;
    rig.change(json!({"faults": [{"times": 1, "effect": {"hang": "before"}}]})).await;
    let held = tokio::spawn(rig.redfish("GET", "/Systems").header("accept-encoding", "gzip").send());
    rig.until(|truth| truth.hanging == 1).await;
    assert_eq!(rig.redfish("GET", "").send().await.unwrap().status(), 503);
    let elsewhere = format!("{}:{BMC_PORT}", rig.network.host(11));
    let truth = rig.change(json!({"faults": [{"times": 1, "effect": {"redirect": elsewhere}}]})).await;
    assert_eq!(truth.peak_requests, 2);
    let (packed, mut text) = (held.await.unwrap().unwrap().bytes().await.unwrap(), String::new());
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
    assert!(text.contains("ComputerSystemCollection"));
    let moved = rig.redfish("GET", "/Systems").send().await.unwrap();
    assert_eq!(moved.headers()["location"], format!("https://{elsewhere}/redfish/v1/Systems"));

    assert_eq!(
        post(&rig, "/SessionService/Sessions", json!({"UserName": "admin", "Password": "x"})).await,
        401
    );
    assert!(rig.redfish("GET", "").send().await.is_err());
    assert_eq!(rig.truth().await.blocked.len(), 1);
}

#[tokio::test]
async fn old_tls_fails_the_handshake_and_a_wrong_clock_shows() {
    let rig = Rig::start(|_| json!({"defaults": {"clockOffsetSeconds": -1_500_000_000}})).await;
    let time: jiff::Timestamp = rig.read("/Managers/1").await["DateTime"].as_str().unwrap().parse().unwrap();
    assert!(jiff::Timestamp::now().duration_since(time).as_secs() >= 1_500_000_000);
    for (kind, cause) in [("oldVersion", "PeerIncompatible"), ("oldCiphers", "HandshakeFailure")] {
        rig.change(json!({"tls": kind})).await;
        let error = format!("{:?}", rig.redfish("GET", "").send().await.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
