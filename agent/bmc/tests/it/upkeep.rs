//! The LED, restarts, NTP, and changes to accounts that exist.

use rackwright_bmc::{Error, probe};
use rackwright_protocol::bmc::{Credentials, Led};
use serde_json::{Value, json};

use crate::server::*;

const OWN: &str = "/r/users/2";
const CASE: &str = "/r/case";
const PROTOCOLS: &str = "/r/protocols";

fn patches(server: &Server, path: &str) -> Vec<Value> {
    server.requests("PATCH", path).into_iter().map(|it| it.body).collect()
}

#[tokio::test]
async fn a_probe_falls_back_to_the_product_and_drops_a_filler_uuid() {
    let server = Server::start().await;
    server
        .set(ROOT, json!({"Vendor": null, "Product": "Box", "UUID": "00000000-0000-0000-0000-000000000000"}));
    let found = probe(server.endpoint).await.unwrap();
    assert_eq!((found.vendor.as_deref(), found.uuid), (Some("Box"), None));
}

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
    assert_eq!(patches(&server, CASE), ["Lit", "Blinking", "Off"].map(|it| json!({"IndicatorLED": it})));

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
        let writes = patches(&server, PROTOCOLS).len();
        bmc.set_ntp(&wanted).await.unwrap();
        server.login().await.set_ntp(&wanted[..2]).await.unwrap();
        assert_eq!(patches(&server, PROTOCOLS).len(), writes);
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
async fn an_account_is_disabled_once_and_never_the_one_in_use() {
    const OTHER: &str = "/r/users/3";
    let server = Server::start().await;
    server.set(USERS, collection(&[OWN, OTHER]));
    server.set(OTHER, json!({"UserName": "root", "Enabled": true}));
    let mut bmc = server.login().await;
    for name in ["admin", "ADMIN", ""] {
        assert!(matches!(bmc.disable_account(name).await, Err(Error::Refused(_))));
    }
    for name in ["root", "root", "nobody"] {
        bmc.disable_account(name).await.unwrap();
    }
    assert_eq!((patches(&server, OTHER), patches(&server, OWN)), (vec![json!({"Enabled": false})], vec![]));

    server.set(OTHER, json!({"Enabled": true}));
    server.answer("PATCH", OTHER, Answer::status(204));
    assert!(matches!(bmc.disable_account("root").await, Err(Error::Refused(_))));
    server.answer("GET", OTHER, Answer::status(500));
    assert!(bmc.disable_account("root").await.is_err());
}

#[tokio::test]
async fn the_old_password_is_never_sent_after_a_change_that_may_have_worked() {
    for (answer, is_ok) in
        [(Answer::status(204), true), (Answer::status(500), false), (Answer::HangUp, false)]
    {
        let server = Server::start().await;
        server.answer("POST", SESSIONS, Answer::status(405));
        server.set(OWN, json!({"RoleId": "Custom"}));
        server.answer("PATCH", OWN, answer);
        let mut bmc = server.login().await;
        assert_eq!(bmc.ensure_account(&Credentials::new("admin", "new")).await.is_ok(), is_ok);
        assert_eq!(bmc.state(HOST).await, Err(Error::SessionLost));
        bmc.logout().await;
        assert_eq!(patches(&server, OWN), [json!({"Password": "new"})]);
        assert!(server.state().log.last().unwrap().is("PATCH", OWN));
    }
}

#[tokio::test]
async fn a_refused_password_leaves_basic_authentication_working() {
    let server = Server::start().await;
    server.answer("POST", SESSIONS, Answer::status(405));
    server.answer("PATCH", OWN, Answer::status(400));
    let mut bmc = server.login().await;
    assert!(matches!(bmc.ensure_account(&Credentials::new("admin", "new")).await, Err(Error::Refused(_))));
    bmc.state(HOST).await.unwrap();
}

#[tokio::test]
async fn a_session_that_ends_with_its_password_causes_no_login() {
    let lost = Err(Error::SessionLost);
    for (answer, outcome) in
        [(Answer::status(204), Ok(())), (Answer::status(401), lost.clone()), (Answer::HangUp, lost)]
    {
        let server = Server::start().await;
        let mut bmc = server.login().await;
        let mut has_ended = false;
        server.rule(move |request, _| {
            if has_ended {
                return Some(Answer::status(401));
            }
            has_ended = request.is("PATCH", OWN);
            has_ended.then(|| answer.clone())
        });
        assert_eq!(bmc.ensure_account(&Credentials::new("admin", "new")).await, outcome);
        assert_eq!(bmc.state(HOST).await, Err(Error::SessionLost));
        assert_eq!(server.logins(), 1);
    }
}

#[tokio::test]
async fn a_ninth_ntp_server_is_left_out() {
    let server = with_ntp(json!([])).await;
    let wanted = Vec::from_iter((1..=9).map(|number| format!("ntp{number}")));
    server.login().await.set_ntp(&wanted).await.unwrap();
    assert_eq!(server.get(PROTOCOLS)["NTP"]["NTPServers"], Value::from(wanted[..8].to_vec()));
}
