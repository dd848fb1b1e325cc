//! Health, GPUs and the event log, on scripted servers.

use rackwright_bmc::Error;
use rackwright_protocol::health::{Health, Severity};
use serde_json::{Value, json};

use crate::server::*;

const ENTRIES: &str = "/r/entries";

#[tokio::test]
async fn health_comes_from_the_newer_resources_where_the_older_fail() {
    let server = Server::start().await;
    server.set(HOST, json!({"Links": {"Chassis": [link("/c")]}, "Status": {"HealthRollup": "Warning"}}));
    server.set(HOST, json!({"MemorySummary": {"Status": {"Health": "Warning"}}}));
    server.set(
        "/c",
        json!({"Thermal": link("/gone"), "ThermalSubsystem": link("/t"), "EnvironmentMetrics": link("/e")}),
    );
    server.set("/t", json!({"ThermalMetrics": link("/m")}));
    let readings = json!([
        {"DeviceName": "CPU", "Reading": 40.5}, {"DeviceName": "CPU", "Reading": 41},
        {"DataSourceUri": "/s/Inlet", "Reading": -2}, {"DeviceName": "Off", "Reading": null},
    ]);
    server.set("/m", json!({"TemperatureReadingsCelsius": readings}));
    server.set("/e", json!({"PowerWatts": {"Reading": 374.2}}));
    let expected = Health {
        overall: Some(Severity::Warning),
        complaints: vec!["Memory".into()],
        temperatures: vec![("CPU".into(), 40_500), ("CPU (2)".into(), 41_000), ("Inlet".into(), -2000)],
        power_watts: Some(374),
    };
    assert_eq!(server.login().await.health(HOST).await, Ok(expected));
}

#[tokio::test]
async fn gpus_are_not_cpus_and_a_board_beside_two_hosts_is_neithers() {
    let server = Server::start().await;
    server.set("/cpu", json!({"ProcessorType": "CPU"}));
    server.set("/gpu", json!({"ProcessorType": "GPU"}));
    server.set("/all", collection(&["/cpu", "/gpu"]));
    server.set("/board", json!({"Processors": link("/all")}));
    server.set("/second", host());
    server.set(HOSTS, collection(&[HOST, "/board", "/second"]));
    let mut bmc = server.login().await;
    assert_eq!(bmc.hardware(HOST).await.unwrap().gpus, []);
    server.set(HOST, json!({"Processors": link("/all"), "ProcessorSummary": {"Count": 2}}));
    let hardware = bmc.hardware(HOST).await.unwrap();
    assert_eq!((hardware.cpu.sockets, hardware.gpus.len()), (Some(1), 1));
}

/// The clock is reset before the 990th.
fn event(number: usize) -> Value {
    let year = if number < 990 { 2026 } else { 1970 };
    let created = format!("{year}-01-01T00:{:02}:{:02}Z", number / 60, number % 60);
    json!({"Id": number.to_string(), "Created": created, "Message": format!("e\n{number}"), "Severity": "Warning"})
}

/// Serves `members` in pages of `size`, and claims to have `count`.
async fn with_log(members: Vec<Value>, size: usize, count: usize) -> Server {
    let server = Server::start().await;
    server.set(HOST, json!({"LogServices": link("/logs")}));
    server.set("/logs", collection(&["/logs/Audit", "/logs/SEL"]));
    server.set("/logs/Audit", json!({"Entries": link(USERS)}));
    server.set("/logs/SEL", json!({"Entries": link(ENTRIES)}));
    server.rule(move |request, _| {
        let skip = request.path.strip_prefix(ENTRIES)?.trim_start_matches("?$skip=").parse().unwrap_or(0);
        let page: Vec<_> = members.iter().skip(skip).take(size).collect();
        let next = (skip + size < members.len()).then(|| format!("{ENTRIES}?$skip={}", skip + size));
        Some(Answer::json(
            200,
            &json!({"Members": page, "Members@odata.count": count, "Members@odata.nextLink": next}),
        ))
    });
    server
}

#[tokio::test]
async fn the_newest_entries_come_oldest_first_from_any_order_and_paging() {
    let ascending: Vec<Value> = (1..=1000).map(event).collect();
    let descending: Vec<Value> = ascending.iter().rev().cloned().collect();
    let mut alphabetical = ascending.clone();
    alphabetical.sort_by_key(|it| it["Id"].to_string());
    let linked = (1..=1000).map(|number| link(&format!("/e/{number}"))).collect();
    let expected: Vec<String> = (937..=1000).map(|number| format!("e {number}")).collect();
    for (members, size, count, pages) in [
        (ascending.clone(), 50, 1000, 3),
        (ascending.clone(), 50, 1020, 21),
        (ascending, 1000, 1000, 1),
        (descending, 50, 1000, 2),
        (alphabetical, 50, 1000, 20),
        (linked, 50, 1000, 3),
    ] {
        let server = with_log(members, size, count).await;
        (1..=1000).for_each(|number| server.set(&format!("/e/{number}"), event(number)));
        let log = server.login().await.log(HOST).await.unwrap();
        assert_eq!(
            Vec::from_iter(log.iter().map(|it| it.message.clone())),
            expected,
            "{size} {count} {pages}"
        );
        assert_eq!(log[0].severity, Severity::Warning);
        assert_eq!(server.state().log.iter().filter(|it| it.path.starts_with(ENTRIES)).count(), pages);
    }
}

#[tokio::test]
async fn a_key_outlasts_a_session_but_not_a_cleared_log_and_a_busy_log_is_not_empty() {
    let server = with_log(vec![event(1)], 50, 1).await;
    let mut bmc = server.login().await;
    let before = bmc.log(HOST).await.unwrap();
    assert_eq!(server.login().await.log(HOST).await.unwrap(), before);
    let mut again = event(1);
    again["Created"] = "2027-01-01T00:00:00Z".into();
    server.answer("GET", ENTRIES, Answer::json(200, &json!({"Members": [again]})));
    assert_ne!(bmc.log(HOST).await.unwrap()[0].key, before[0].key);
    server.answer("GET", ENTRIES, Answer::status(503));
    assert!(matches!(bmc.log(HOST).await, Err(Error::Busy(_))));
    server.set(HOST, json!({"LogServices": null}));
    assert_eq!(bmc.log(HOST).await, Ok(Vec::new()));
}

#[tokio::test]
async fn an_endless_log_is_refused() {
    let server = with_log((1..=200).map(event).collect(), 1, 0).await;
    assert!(matches!(server.login().await.log(HOST).await, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn a_log_may_have_128_pages_and_a_message_256_characters() {
    let server = with_log((1..=128).map(event).collect(), 1, 0).await;
    assert_eq!(server.login().await.log(HOST).await.unwrap().len(), 64);
    let server = with_log((1..=129).map(event).collect(), 1, 0).await;
    assert!(matches!(server.login().await.log(HOST).await, Err(Error::Malformed(_))));

    let long = |length: usize| json!({"Id": length.to_string(), "Message": "ä".repeat(length)});
    let server = with_log(vec![long(256), long(257)], 50, 2).await;
    let log = server.login().await.log(HOST).await.unwrap();
    assert_eq!(Vec::from_iter(log.iter().map(|entry| entry.message.chars().count())), [256, 256]);
}

#[tokio::test]
async fn a_log_may_list_16384_entries() {
    let server = with_log(Vec::new(), 1, 0).await;
    server.set("/e/16384", event(1));
    let list = |count: usize| {
        let members = Vec::from_iter((1..=count).map(|number| format!(r#"{{"@odata.id":"/e/{number}"}}"#)));
        let page = format!(r#"{{"Members":[{}]}}"#, members.join(","));
        server.answer("GET", ENTRIES, Answer::Reply(200, Vec::new(), page.into_bytes()));
    };
    let mut bmc = server.login().await;
    list(16_384);
    assert_eq!(bmc.log(HOST).await.unwrap().len(), 1);
    list(16_385);
    assert!(matches!(bmc.log(HOST).await, Err(Error::Malformed(_))));
}
