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
    assert_eq!(rig.until(|_| true).await.power_ons, 0);
    assert_eq!(rig.http.post(rig.url("/servers/a/1")).body("{}").send().await.unwrap().status(), 404);
}
