//! The LED, restarts and NTP.

use rackwright_bmc::Error;
use rackwright_protocol::bmc::Led;
use serde_json::{Value, json};

use crate::server::*;

const CASE: &str = "/r/case";
const PROTOCOLS: &str = "/r/protocols";

#[tokio::test]
async fn an_led_with_one_lit_state_takes_both() {
    let server = Server::start().await;
    server.set(HOST, json!({"Links": {"Chassis": [link(CASE)]}}));
    server.set(CASE, json!({"IndicatorLED": "Off"}));
    server.rule(|request, _| (request.body["IndicatorLED"] == "Lit").then(|| Answer::status(400)));
    let mut bmc = server.login().await;
    for (wanted, shown) in [(Led::On, Led::Blinking), (Led::Blinking, Led::Blinking), (Led::Off, Led::Off)] {
        bmc.set_led(HOST, wanted).await.unwrap();
        assert_eq!(bmc.state(HOST).await.unwrap().led, Some(shown));
    }
    assert_eq!(server.patches(CASE), ["Lit", "Blinking", "Off"].map(|it| json!({"IndicatorLED": it})));

    server.set(HOST, json!({"LocationIndicatorActive": false}));
    bmc.set_led(HOST, Led::Blinking).await.unwrap();
    assert_eq!(bmc.state(HOST).await.unwrap().led, Some(Led::On));
    server.answer("PATCH", HOST, Answer::status(204));
    assert!(matches!(bmc.set_led(HOST, Led::Off).await, Err(Error::Refused(_))));
}

#[tokio::test]
async fn a_shared_chassis_is_asked_for_its_led_once_and_never_lit() {
    let server = Server::start().await;
    server.set(HOST, json!({"Links": {"Chassis": [link(CASE)]}}));
    server.set(CASE, json!({"IndicatorLED": "Off", "Links": {"ComputerSystems": [link(HOST), link("/b")]}}));
    let mut bmc = server.login().await;
    for _ in 0..3 {
        assert_eq!(bmc.state(HOST).await.unwrap().led, None);
    }
    assert_eq!(server.requests("GET", CASE).len(), 1);
    assert!(matches!(bmc.set_led(HOST, Led::On).await, Err(Error::Unsupported(_))));
}

#[tokio::test]
async fn a_restart_is_one_request_of_a_listed_type() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    assert!(matches!(bmc.restart(HOST, false).await, Err(Error::Unsupported(_))));
    let reset = json!({"ResetType@Redfish.AllowableValues": ["On", "PowerCycle"]});
    server.set(HOST, json!({"Actions": {"#ComputerSystem.Reset": reset}}));
    assert!(matches!(bmc.restart(HOST, false).await, Err(Error::Refused(_))));
    server.set(HOST, json!({"PowerState": "On"}));
    assert!(matches!(bmc.restart(HOST, true).await, Err(Error::Unsupported(_))));
    assert!(server.requests("POST", RESET).is_empty());

    server.answer("POST", RESET, Answer::HangUp);
    assert!(matches!(bmc.restart(HOST, false).await, Err(Error::Unreachable(_))));
    let sent: Vec<_> = server.requests("POST", RESET).into_iter().map(|it| it.body).collect();
    assert_eq!(sent, [json!({"ResetType": "PowerCycle"})]);
}

async fn with_ntp(servers: Value) -> Server {
    let server = Server::start().await;
    server.set(HOST, json!({"Links": {"ManagedBy": [link("/r/bmc")]}}));
    server.set("/r/bmc", json!({"NetworkProtocol": link(PROTOCOLS)}));
    server.set(PROTOCOLS, json!({"NTP": {"ProtocolEnabled": false, "NTPServers": servers}}));
    server
}

#[tokio::test]
async fn ntp_takes_as_many_servers_as_fit_and_is_then_left_alone() {
    for refuses in [true, false] {
        let server = with_ntp(json!([])).await;
        server.rule(move |request, tree| {
            let fitting =
                request.body["NTP"]["NTPServers"].as_array().filter(|it| it.len() > 2)?[..2].to_vec();
            if !refuses {
                tree.get_mut(PROTOCOLS)?["NTP"] = json!({"ProtocolEnabled": true, "NTPServers": fitting});
            }
            Some(Answer::status(if refuses { 400 } else { 204 }))
        });
        let (mut bmc, wanted) = (server.login().await, ["a", "b", "c"].map(String::from));
        bmc.set_ntp(&wanted).await.unwrap();
        assert_eq!(server.get(PROTOCOLS)["NTP"], json!({"ProtocolEnabled": true, "NTPServers": ["a", "b"]}));
        let writes = server.patches(PROTOCOLS).len();
        bmc.set_ntp(&wanted).await.unwrap();
        server.login().await.set_ntp(&wanted[..2]).await.unwrap();
        assert_eq!(server.patches(PROTOCOLS).len(), writes);
    }
}

#[tokio::test]
async fn fixed_ntp_slots_are_blanked_and_an_ignored_write_is_an_error() {
    let server = with_ntp(json!(["x", "y"])).await;
    server.rule(|request, tree| {
        let slots = &mut tree.get_mut(PROTOCOLS)?["NTP"];
        for (slot, name) in request.body["NTP"]["NTPServers"].as_array()?.iter().enumerate() {
            slots["NTPServers"][slot] = name.clone();
        }
        slots["ProtocolEnabled"] = true.into();
        Some(Answer::status(204))
    });
    let mut bmc = server.login().await;
    bmc.set_ntp(&["a".into()]).await.unwrap();
    assert_eq!(server.get(PROTOCOLS)["NTP"]["NTPServers"], json!(["a", ""]));
    server.answer("PATCH", PROTOCOLS, Answer::status(204));
    assert!(matches!(bmc.set_ntp(&["b".into()]).await, Err(Error::Refused(_))));
    server.set(PROTOCOLS, json!({"NTP": null}));
    assert!(matches!(bmc.set_ntp(&["b".into()]).await, Err(Error::Unsupported(_))));
}

#[tokio::test]
async fn a_ninth_ntp_server_is_left_out() {
    let server = with_ntp(json!([])).await;
    let wanted = Vec::from_iter((1..=9).map(|number| format!("ntp{number}")));
    server.login().await.set_ntp(&wanted).await.unwrap();
    assert_eq!(server.get(PROTOCOLS)["NTP"]["NTPServers"], Value::from(wanted[..8].to_vec()));
}
