//! Logins, sessions, accounts and passwords.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ACCOUNTS, FACTORY, GOOD, SESSIONS, SYSTEM, client};
use crate::Role;

#[test]
fn three_failures_in_a_row_lock_the_account() {
    let mut bmc = client("");
    let logins = ["x", "x", "factory", "x", "x", "factory", "x", "x", "x", "factory"];
    let statuses = logins.map(|password| bmc.status_as(&format!("admin:{password}")));
    assert_eq!(statuses, [401, 401, 200, 401, 401, 200, 401, 401, 401, 401]);
    assert_eq!(bmc.server.users.failed_logins, 8);
}

#[test]
fn either_way_of_logging_in_can_be_missing() {
    let login = json!({"UserName": "admin", "Password": "factory"});
    for (overrides, statuses) in [("sessionService: false", [404, 200]), ("basicAuth: false", [201, 401])] {
        let mut bmc = client(overrides);
        assert_eq!([bmc.send("POST", SESSIONS, login.clone()), bmc.status_as("admin:factory")], statuses);
        assert_eq!(bmc.get("")["Links"]["Sessions"].is_null(), statuses[0] == 404);
    }
}

#[test]
fn a_right_password_can_be_rejected_a_few_times() {
    let mut bmc = client("rejectGoodLogins: 2");
    assert_eq!([(); 3].map(|()| bmc.status_as("admin:factory")), [401, 401, 200]);
    assert_eq!(bmc.server.users.failed_logins, 2);
}

#[test]
fn sessions_are_few_and_leaked_ones_linger() {
    let mut bmc = client("");
    let login = json!({"UserName": "admin", "Password": "factory"});
    let statuses: Vec<u16> = (0..9).map(|_| bmc.send("POST", SESSIONS, login.clone())).collect();
    assert_eq!(statuses, [201, 201, 201, 201, 201, 201, 201, 201, 503]);
    bmc.use_first_session();
    assert_eq!(bmc.send("DELETE", &format!("{SESSIONS}/1"), Value::Null), 204);
    assert_eq!(bmc.status_as("admin:factory"), 401);
    assert_eq!((bmc.server.users.sessions.len(), bmc.server.users.failed_logins), (7, 0));
    bmc.now += Duration::from_secs(30 * 60);
    assert_eq!(bmc.send("POST", SESSIONS, login), 201);
    assert_eq!(bmc.server.users.sessions.len(), 1);
}

#[test]
fn a_session_lasts_while_it_is_used() {
    let mut bmc = client("sessionSeconds: 10");
    bmc.send("POST", SESSIONS, json!({"UserName": "admin", "Password": "factory"}));
    bmc.use_first_session();
    for (idle, status) in [(9, 200), (9, 200), (10, 401)] {
        bmc.now += Duration::from_secs(idle);
        assert_eq!(bmc.send("GET", SYSTEM, Value::Null), status);
    }
}

#[test]
fn accounts_are_made_as_the_profile_says() {
    let account = |password: &str| json!({"UserName": "u", "Password": password, "RoleId": "ReadOnly", "Enabled": true});
    let slot = format!("{ACCOUNTS}/3");
    for (style, method, path, made) in
        [("collection", "POST", ACCOUNTS, 201), ("fixedSlots", "PATCH", &slot, 200)]
    {
        let mut bmc = client(&format!("accounts: {style}"));
        for length in [12, 21] {
            assert_eq!(bmc.send(method, path, account(&"x".repeat(length))), 400);
        }
        assert_eq!(bmc.server.users.accounts.len(), 1);
        assert_eq!(bmc.send(method, path, account(GOOD)), made);
        assert_eq!(bmc.status_as(&format!("u:{GOOD}")), 200);
        assert_eq!(bmc.reset("On"), 403);
        assert_eq!(bmc.send("PATCH", FACTORY, json!({"Password": GOOD})), 403);
    }
    let mut bmc = client("accounts: fixedSlots");
    assert_eq!(bmc.send("POST", ACCOUNTS, account(GOOD)), 405);
    assert_eq!(bmc.send("PATCH", &format!("{ACCOUNTS}/1"), account(GOOD)), 400);
    assert_eq!(client("").send("PATCH", &slot, account(GOOD)), 404);
}

#[test]
fn an_empty_slot_is_filled_at_once_and_may_lack_rights_in_ipmi() {
    let (mut bmc, slot) = (client("profile: dell, separatePrivileges: true"), format!("{ACCOUNTS}/3"));
    assert_eq!(bmc.send("PATCH", &slot, json!({"UserName": "u", "Password": GOOD})), 400);
    let whole = json!({"UserName": "u", "Password": GOOD, "RoleId": "Administrator", "Enabled": true});
    assert_eq!(bmc.send("PATCH", &slot, whole), 200);
    assert_eq!(
        [2, 3].map(|slot| bmc.server.users.accounts[&slot].role_in_ipmi()),
        [Role::Administrator, Role::None]
    );
    assert!(bmc.crawl().contains("users.3.sha256password"));
}

#[test]
fn a_forced_password_change_blocks_all_else_and_names_the_account() {
    let mut bmc = client("forcePasswordChange: true");
    let info = &bmc.get(ACCOUNTS)["error"]["@Message.ExtendedInfo"][0];
    assert_eq!(info["MessageId"], "Base.1.16.PasswordChangeRequired");
    assert_eq!(info["MessageArgs"][0], format!("/redfish/v1{FACTORY}"));
    assert_eq!(bmc.send("PATCH", FACTORY, json!({"PasswordChangeRequired": false})), 403);
    assert_eq!(bmc.send("PATCH", FACTORY, json!({"Password": GOOD})), 200);
    assert_eq!(bmc.status_as(&format!("admin:{GOOD}")), 200);
}

#[test]
fn a_password_must_be_new_and_may_end_its_sessions() {
    for (ends, status) in [(false, 200), (true, 401)] {
        let mut bmc = client(&format!("password: '{GOOD}', passwordChangeEndsSessions: {ends}"));
        assert_eq!(bmc.send("POST", SESSIONS, json!({"UserName": "admin", "Password": GOOD})), 201);
        bmc.use_first_session();
        let other = json!({"UserName": "u", "Password": GOOD, "RoleId": "ReadOnly"});
        assert_eq!(bmc.send("POST", ACCOUNTS, other), 201);
        assert_eq!(bmc.send("PATCH", &format!("{ACCOUNTS}/3"), json!({"Enabled": false})), 200);
        assert_eq!(bmc.send("PATCH", FACTORY, json!({"Password": GOOD})), 400);
        assert_eq!(bmc.send("PATCH", FACTORY, json!({"Password": "another-password"})), 200);
        assert_eq!((bmc.send("GET", SYSTEM, Value::Null), bmc.server.counters.password_changes), (status, 1));
        bmc.token = None;
        assert_eq!(bmc.status_as(&format!("u:{GOOD}")), 401);
    }
}

#[test]
fn an_administrator_may_repeat_the_password_of_another_unless_the_bmc_is_strict() {
    for (strict, status) in [(false, 200), (true, 400)] {
        let mut bmc = client(&format!("refuseAnySamePassword: {strict}"));
        bmc.send("POST", ACCOUNTS, json!({"UserName": "u", "Password": GOOD, "RoleId": "ReadOnly"}));
        assert_eq!(bmc.send("PATCH", &format!("{ACCOUNTS}/3"), json!({"Password": GOOD})), status);
        assert_eq!(bmc.server.counters.password_changes, 0);
    }
}

#[test]
fn a_new_password_must_suit_rules_that_are_not_advertised() {
    let mut bmc = client("passwordForbids: '$', passwordClasses: 3, passwordHistory: 1");
    bmc.send("POST", SESSIONS, json!({"UserName": "admin", "Password": "factory"}));
    bmc.use_first_session();
    let tries = [GOOD, "Sixteen-letters$", "Sixteen-letters1", "Sixteen-letters2", "Sixteen-letters1"];
    assert_eq!(
        tries.map(|new| bmc.send("PATCH", FACTORY, json!({"Password": new}))),
        [400, 400, 200, 200, 400]
    );
}
