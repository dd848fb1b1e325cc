mod accounts;
mod firmware;
mod reading;
mod vendors;
mod writing;

use std::time::{Duration, Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Reply, Request, handle};
use crate::{Firmware, Power, model::Server};

const SYSTEM: &str = "/Systems/1";
const RESET: &str = "/Systems/1/Actions/ComputerSystem.Reset";
const ACCOUNTS: &str = "/AccountService/Accounts";
const FACTORY: &str = "/AccountService/Accounts/2";
const SESSIONS: &str = "/SessionService/Sessions";
const GOOD: &str = "sixteen-letters!";

struct Client {
    server: Server,
    login: String,
    token: Option<String>,
    if_match: Option<String>,
    now: Instant,
}

fn client(overrides: &str) -> Client {
    Client {
        server: Server::alone("factory", overrides),
        login: "admin:factory".into(),
        token: None,
        if_match: Some("*".into()),
        now: Instant::now(),
    }
}

impl Client {
    fn reply(&mut self, method: &str, path: &str, body: Value) -> Reply {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let request = Request {
            method,
            path: &format!("/redfish/v1{path}"),
            query,
            source: [127, 0, 0, 1].into(),
            accepts_gzip: true,
            chunked: false,
            authorization: Some(&format!("Basic {}", BASE64_STANDARD.encode(&self.login))),
            token: self.token.as_deref(),
            if_match: self.if_match.as_deref(),
            content_type: Some("application/json"),
            body: &body.to_string().into_bytes(),
        };
        handle(&mut self.server, None, &request, self.now)
    }

    fn send(&mut self, method: &str, path: &str, body: Value) -> u16 {
        self.reply(method, path, body).status
    }

    fn get(&mut self, path: &str) -> Value {
        self.reply("GET", path, Value::Null).body.unwrap()
    }

    fn pass(&mut self, milliseconds: u64) {
        self.now += Duration::from_millis(milliseconds);
        self.server.advance(self.now);
    }

    /// The path that the answer's `Location` names, below the root.
    fn location(&mut self, method: &str, path: &str, body: Value) -> String {
        let reply = self.reply(method, path, body);
        let location = reply.headers.iter().find(|(name, _)| *name == "location");
        location.unwrap_or_else(|| panic!("{reply:?}")).1.replace("/redfish/v1", "")
    }

    fn use_first_session(&mut self) {
        self.token = Some(self.server.users.sessions[0].token.clone());
    }

    fn status_as(&mut self, login: &str) -> u16 {
        self.login = login.into();
        self.send("GET", SYSTEM, Value::Null)
    }

    fn reset(&mut self, kind: &str) -> u16 {
        self.send("POST", RESET, json!({"ResetType": kind}))
    }

    /// Every resource that links lead to.
    fn crawl(&mut self) -> String {
        let (mut paths, mut all) = (vec![String::new()], String::new());
        for next in 0.. {
            let Some(path) = paths.get(next).cloned() else { break };
            let body = self.get(&path);
            let own = body["@odata.id"].as_str().unwrap_or_default();
            assert!(own.eq_ignore_ascii_case(format!("/redfish/v1{path}").trim_end_matches('/')), "{body}");
            all += &body.to_string();
            for rest in body.to_string().split("\"@odata.id\":\"/redfish/v1").skip(1) {
                let link = rest.split(['"', '#']).next().unwrap().to_owned();
                if !paths.contains(&link) {
                    paths.push(link);
                }
            }
        }
        all.to_lowercase()
    }
}

#[test]
fn every_link_resolves_and_hidden_things_show_nowhere() {
    for (overrides, shown) in [("", true), ("hideMacs: true, hideUuid: true, accounts: none", false)] {
        let mut bmc = client(overrides);
        let (all, identity) = (bmc.crawl(), bmc.server.identity.clone());
        for text in [identity.uuid.to_string(), identity.macs[1].to_string(), "accountservice".into()] {
            assert_eq!(all.contains(&text), shown, "{text}");
        }
        assert!(!all.contains("factory"));
    }
}

#[test]
fn a_patch_needs_the_current_etag() {
    let mut bmc = client("");
    let change = json!({"Password": GOOD});
    bmc.if_match = None;
    assert_eq!(bmc.send("PATCH", FACTORY, change.clone()), 428);
    bmc.if_match = bmc.get(FACTORY)["@odata.etag"].as_str().map(str::to_owned);
    assert_eq!(bmc.send("PATCH", FACTORY, change.clone()), 200);
    bmc.login = format!("admin:{GOOD}");
    assert_eq!(bmc.send("PATCH", FACTORY, change), 412);
}

#[test]
fn a_boot_uses_up_a_one_time_override_only() {
    for (persistence, again) in [("Once", false), ("Continuous", true)] {
        let mut bmc = client("");
        let boot =
            json!({"Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": persistence}});
        assert_eq!([bmc.send("PATCH", SYSTEM, boot), bmc.reset("On")], [204, 204]);
        assert!(bmc.server.boot.as_ref().unwrap().network_first);
        assert_eq!(bmc.reset("ForceRestart"), 204);
        assert_eq!(bmc.server.boot.as_ref().unwrap().network_first, again);
        let counters = bmc.server.counters;
        assert_eq!((counters.boot_changes, counters.power_ons, counters.power_offs), (1, 2, 1));
    }
}

#[test]
fn an_old_stubborn_server_keeps_to_its_profile() {
    let mut bmc = client("poweredOn: true, firmware: bios, ignoreShutdown: true");
    assert_eq!(bmc.server.boot.as_ref().unwrap().firmware, Firmware::Bios);
    assert_eq!(bmc.send("PATCH", SYSTEM, json!({"Boot": {"BootSourceOverrideMode": "UEFI"}})), 400);
    assert_eq!([bmc.reset("On"), bmc.reset("GracefulShutdown")], [409, 204]);
    assert_eq!((bmc.server.power(), bmc.server.counters.power_ons), (Power::On, 0));
    assert_eq!((bmc.reset("ForceOff"), bmc.server.power()), (204, Power::Off));
}

#[test]
fn only_the_listed_resets_are_accepted() {
    let mut bmc = client("poweredOn: true, resetTypes: ['On', ForceRestart]");
    let action = &bmc.get(SYSTEM)["Actions"]["#ComputerSystem.Reset"];
    assert_eq!(action["ResetType@Redfish.AllowableValues"], json!(["On", "ForceRestart"]));
    assert_eq!([bmc.reset("GracefulRestart"), bmc.reset("ForceRestart")], [400, 204]);
    assert_eq!(bmc.server.counters.restarts, 1);
}

#[test]
fn ntp_servers_are_replaced_whole_or_not_at_all() {
    const PROTOCOL: &str = "/Managers/1/NetworkProtocol";
    let mut bmc = client("");
    let ntp = |servers| json!({"NTP": {"ProtocolEnabled": true, "NTPServers": servers}});
    assert_eq!(bmc.send("PATCH", PROTOCOL, ntp(json!(["a", "", null, "b"]))), 204);
    assert_eq!(bmc.send("PATCH", PROTOCOL, ntp(json!(["c", "d", "e", "f"]))), 400);
    assert_eq!(bmc.get(PROTOCOL)["NTP"], ntp(json!(["a", "b"]))["NTP"]);
}
