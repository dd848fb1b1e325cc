use serde_json::{Value, json};

use crate::rig::{BMC_PORT, Rig};

fn url(rig: &Rig, path: &str) -> String {
    format!("https://{}:{BMC_PORT}/redfish/v1{path}", rig.network.host(10))
}

fn reset(rig: &Rig, kind: &str) -> impl Future<Output = reqwest::Result<reqwest::Response>> + use<> {
    rig.redfish("POST", "/Systems/1/Actions/ComputerSystem.Reset").json(&json!({"ResetType": kind})).send()
}

async fn root_with(rig: &Rig, effect: Value) -> reqwest::Response {
    rig.change(json!({"faults": [{"times": 1, "effect": effect}]})).await;
    rig.http.get(url(rig, "")).send().await.unwrap()
}

#[tokio::test]
async fn faults_fire_when_and_as_often_as_they_say() {
    let rig = Rig::start(|_| json!({})).await;
    let fault = |skip, times, effect| json!({"method": "POST", "path": "Reset", "skip": skip, "times": times, "effect": effect});
    rig.change(json!({"faults": [fault(1, 2, json!({"status": 503}))]})).await;
    assert_eq!(rig.http.get(url(&rig, "")).send().await.unwrap().status(), 200);
    for (kind, status) in [("On", 204), ("ForceOff", 503), ("ForceOff", 503), ("ForceOff", 204)] {
        assert_eq!(reset(&rig, kind).await.unwrap().status(), status);
    }
    rig.change(json!({"faults": [fault(0, 1, json!("loseReply"))]})).await;
    assert!(reset(&rig, "On").await.is_err());
    assert_eq!(rig.truth().await.power_ons, 2);
}

#[tokio::test]
async fn a_request_hangs_until_the_client_leaves_or_the_rules_change() {
    for (moment, done) in [("before", 0), ("after", 1)] {
        for leaves in [true, false] {
            let rig = Rig::start(|_| json!({})).await;
            rig.change(json!({"faults": [{"times": 1, "effect": {"hang": moment}}]})).await;
            let client = tokio::spawn(reset(&rig, "On"));
            assert_eq!(rig.until(|truth| truth.hanging == 1).await.power_ons, done);
            if leaves {
                client.abort();
                rig.until(|truth| truth.hanging == 0).await;
            }
            rig.change(json!({"faults": []})).await;
            if !leaves {
                assert_eq!(client.await.unwrap().unwrap().status(), 204);
            }
            let truth = rig.until(|truth| truth.hanging == 0).await;
            assert_eq!(truth.power_ons, if leaves { done } else { 1 });
        }
    }
}

#[tokio::test]
async fn bodies_go_wrong_in_the_way_asked_for() {
    let rig = Rig::start(|_| json!({})).await;
    let page = root_with(&rig, json!("htmlError")).await;
    assert_eq!(page.status(), 502);
    assert!(page.text().await.unwrap().starts_with("<html>"));

    let half = root_with(&rig, json!("malformed")).await.bytes().await.unwrap();
    assert!(serde_json::from_slice::<Value>(&half).unwrap_err().is_eof());

    for (effect, least) in [("huge", 64 << 20), ("endless", 19)] {
        let (mut response, mut seen) = (root_with(&rig, json!(effect)).await, 0);
        while seen < least {
            seen += response.chunk().await.unwrap().unwrap().len();
        }
    }

    rig.change(json!({"faults": [{"times": 1, "effect": {"delayMs": 3_600_000}}]})).await;
    let client = tokio::spawn(reset(&rig, "On"));
    rig.until(|truth| truth.power_ons == 1).await;
    assert_eq!(reset(&rig, "ForceOff").await.unwrap().status(), 204);
    assert!(!client.is_finished());
}
