use std::net::Ipv4Addr;

use serde_json::{Value, json};

use crate::rig::{BMC_PORT, Rig};

/// The certificate and the system.
async fn visit(rig: &Rig, address: Ipv4Addr) -> reqwest::Result<(Vec<u8>, Value)> {
    let request = rig.http.get(format!("https://{address}:{BMC_PORT}/redfish/v1/Systems/1"));
    let response = request.basic_auth("admin", Some("factory-secret")).send().await?.error_for_status()?;
    let tls = response.extensions().get::<reqwest::tls::TlsInfo>().unwrap();
    Ok((tls.peer_certificate().unwrap().to_vec(), response.json().await?))
}

#[tokio::test]
async fn each_fault_changes_only_what_it_names() {
    let rig = Rig::start(|_| json!({"servers": 2})).await;
    let address = rig.network.host(10);
    let (certificate, system) = visit(&rig, address).await.unwrap();
    let neighbour = visit(&rig, rig.network.host(11)).await.unwrap();
    assert!(certificate != neighbour.0 && system["UUID"] != neighbour.1["UUID"]);

    let before = rig.change(json!({"unreachable": true})).await;
    assert!(visit(&rig, address).await.unwrap_err().is_connect());
    rig.change(json!({"unreachable": false})).await;
    assert_eq!(visit(&rig, address).await.unwrap(), (certificate.clone(), system.clone()));

    let after = rig.change(json!({"replaceBoard": true})).await;
    assert!(after.uuid != before.uuid && after.serial != before.serial && after.macs != before.macs);
    let (same, replaced) = visit(&rig, address).await.unwrap();
    assert_eq!((&same, &replaced["UUID"], after.bmc_mac), (&certificate, &json!(after.uuid), before.bmc_mac));

    rig.change(json!({"newCertificate": true, "faults": [{"times": 1, "effect": {"status": 503}}]})).await;
    assert_eq!(visit(&rig, address).await.unwrap_err().status().unwrap(), 503);
    assert_ne!(visit(&rig, address).await.unwrap().0, certificate);
}

#[tokio::test]
async fn a_bmc_renews_its_lease_and_moves_when_refused() {
    let rig = Rig::start(|network| json!({"firstBmc": null, "bmcRelay": network.host(4)})).await;
    let (first, second) = (rig.network.host(100), rig.network.host(101));
    let renewals =
        |address| rig.agent.notes().dhcp.iter().filter(|packet| packet.ciaddr() == address).count();
    let truth = rig.until(|_| renewals(first) > 1).await;
    assert_eq!(truth.bmc_address, Some(first));
    assert_eq!(rig.agent.notes().dhcp[0].giaddr(), rig.network.host(4));
    let known = visit(&rig, first).await.unwrap();

    rig.agent.notes().lease = Some(second);
    rig.until(|_| renewals(second) > 0).await;
    assert_eq!(visit(&rig, second).await.unwrap(), known);
    assert!(visit(&rig, first).await.is_err());
}

#[tokio::test]
async fn a_bad_change_is_refused_whole() {
    let rig = Rig::start(|_| json!({})).await;
    let request = rig.http.post(rig.url("/servers/a/0")).json(&json!({"power": "On", "stall": true}));
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 400);
    assert!(response.text().await.unwrap().contains("unknown field `stall`"));
    assert_eq!(rig.truth().await.power_ons, 0);
    assert_eq!(rig.http.post(rig.url("/servers/a/1")).body("{}").send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn a_bmc_moves_with_its_certificate_but_not_onto_a_neighbour() {
    let rig = Rig::start(|_| json!({"servers": 2})).await;
    let [old, taken, new] = [10, 11, 20].map(|number| rig.network.host(number));
    let known = visit(&rig, old).await.unwrap();
    let request = rig.http.post(rig.url("/servers/a/0")).json(&json!({"bmcAddress": taken}));
    assert_eq!(request.send().await.unwrap().status(), 409);
    assert_eq!(visit(&rig, old).await.unwrap(), known);
    assert_eq!(rig.change(json!({"bmcAddress": new})).await.bmc_address, Some(new));
    assert_eq!(visit(&rig, new).await.unwrap(), known);
    assert!(visit(&rig, old).await.unwrap_err().is_connect());
    rig.change(json!({"redfish": false})).await;
    assert!(visit(&rig, new).await.unwrap_err().is_connect());
}

#[tokio::test]
async fn health_events_and_dropped_sessions_show_in_redfish() {
    let rig = Rig::start(|_| json!({})).await;
    let url = |path: &str| format!("https://{}:{BMC_PORT}/redfish/v1{path}", rig.network.host(10));
    let login = json!({"UserName": "admin", "Password": "factory-secret"});
    let session = rig.http.post(url("/SessionService/Sessions")).json(&login).send().await.unwrap();
    let get = async |path| {
        let request = rig.http.get(url(path)).header("x-auth-token", &session.headers()["x-auth-token"]);
        request.send().await.unwrap().json::<Value>().await.unwrap()
    };
    assert_eq!(get("/Systems/1").await["Status"]["HealthRollup"], "OK");
    rig.change(json!({"health": "Critical", "log": {"severity": "Warning", "message": "Fan 2 is slow"}}))
        .await;
    assert_eq!(get("/Systems/1").await["Status"]["HealthRollup"], "Critical");
    let fans = &get("/Chassis/1/Thermal").await["Fans"];
    assert_eq!([&fans[0]["Status"]["Health"], &fans[1]["Status"]["Health"]], ["OK", "Critical"]);
    let entry = &get("/Systems/1/LogServices/SEL/Entries").await["Members"][0];
    assert_eq!([&entry["Severity"], &entry["Message"]], ["Warning", "Fan 2 is slow"]);
    assert_eq!(rig.change(json!({"dropSessions": true})).await.sessions, 0);
    assert_eq!(get("/Systems/1").await["error"]["code"], "Base.1.16.NoValidSession");
}
