use rackwright_bmc::Error;
use rackwright_protocol::bmc::Credentials;
use serde_json::{Value, json};

use crate::server::*;

const OWN: &str = "/r/users/2";
const NEW: &str = "/r/users/new";

fn metal() -> Credentials {
    Credentials::new("metal", "hunter2hunter2")
}

/// A BMC that takes no POST, with these accounts in slots 1 and up.
async fn with_slots(slots: &[Value]) -> Server {
    let server = Server::start().await;
    let paths: Vec<String> = (1..=slots.len()).map(|n| format!("{USERS}/{n}")).collect();
    server.state().tree.extend(paths.iter().cloned().zip(slots.iter().cloned()));
    server.set(USERS, collection(&paths.iter().map(String::as_str).collect::<Vec<_>>()));
    server.answer("POST", USERS, Answer::status(405));
    server
}

fn slot(name: &str) -> Value {
    json!({"UserName": name, "Enabled": false, "RoleId": "None"})
}

#[tokio::test]
async fn an_account_is_created_once_and_then_only_gets_its_password() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    bmc.ensure_account(&metal()).await.unwrap();
    bmc.ensure_account(&Credentials::new("metal", "second")).await.unwrap();
    assert_eq!(server.requests("POST", USERS).len(), 1);
    assert_eq!(
        server.get(NEW),
        json!({"UserName": "metal", "Password": "second", "RoleId": "Administrator", "Enabled": true})
    );
}

#[tokio::test]
async fn only_a_slot_that_is_surely_free_is_taken() {
    let server = with_slots(&[slot(""), slot("ops"), json!({"UserName": null}), slot(""), slot("")]).await;
    server.answer("GET", "/r/users/4", Answer::status(500));
    let mut bmc = server.login().await;
    bmc.ensure_account(&metal()).await.unwrap();
    let error = bmc.ensure_account(&Credentials::new("other", "pw")).await.unwrap_err();
    assert!(error.to_string().contains("no account slot is free"), "{error}");
    assert_eq!(server.paths("PATCH"), ["/r/users/5"]);
}

#[tokio::test]
async fn a_busy_slot_may_be_ours_so_nothing_is_created() {
    let server = with_slots(&[slot(""), slot("metal"), slot("")]).await;
    server.answer("GET", "/r/users/2", Answer::status(503));
    assert!(matches!(server.login().await.ensure_account(&metal()).await, Err(Error::Busy(_))));
    assert!(server.paths("PATCH").is_empty());
}

#[tokio::test]
async fn a_slot_that_someone_takes_meanwhile_is_not_overwritten() {
    let server = with_slots(&[slot(""), slot("")]).await;
    server.rule(|request, tree| {
        (request.method == "PATCH").then(|| {
            tree.insert(request.path.clone(), slot("quicker"));
            Answer::status(412)
        })
    });
    assert!(matches!(server.login().await.ensure_account(&metal()).await, Err(Error::Busy(_))));
    assert_eq!(server.paths("PATCH").len(), 1);
}

#[tokio::test]
async fn a_half_made_account_is_finished() {
    let server = with_slots(&[slot(""), slot(""), slot("metal")]).await;
    server.set("/r/users/3", json!({"Locked": true, "PasswordChangeRequired": true}));
    server.login().await.ensure_account(&metal()).await.unwrap();
    let finished = json!({
        "UserName": "metal", "Password": "hunter2hunter2", "RoleId": "Administrator", "Enabled": true,
        "Locked": false, "PasswordChangeRequired": false,
    });
    assert_eq!(server.get("/r/users/3"), finished);
}

#[tokio::test]
async fn a_write_that_does_not_read_back_is_an_error() {
    let server = with_slots(&[slot(""), slot("metal")]).await;
    server.answer("PATCH", "/r/users/2", Answer::status(200));
    assert!(matches!(server.login().await.ensure_account(&metal()).await, Err(Error::Refused(_))));
}

#[tokio::test]
async fn an_ilo_without_roles_gets_privileges() {
    let server = Server::start().await;
    server.state().tree.insert("/r/users/2".into(), json!({"UserName": "admin", "Oem": {"Hp": {}}}));
    server.login().await.ensure_account(&metal()).await.unwrap();
    let account = server.get(NEW);
    assert!(account["RoleId"].is_null() && account["Enabled"].is_null());
    assert_eq!(account["Oem"]["Hp"]["LoginName"], "metal");
    assert_eq!(account["Oem"]["Hp"]["Privileges"]["UserConfigPriv"], true);
}

#[tokio::test]
async fn a_creation_with_an_unknown_outcome_is_not_tried_another_way() {
    for answer in [Answer::HangUp, Answer::status(500)] {
        let server = with_slots(&[slot(""), slot("")]).await;
        server.answer("POST", USERS, answer);
        assert!(server.login().await.ensure_account(&metal()).await.is_err());
        assert_eq!((server.requests("POST", USERS).len(), server.paths("PATCH").len()), (1, 0));
    }
}

#[tokio::test]
async fn a_refusal_names_its_message_but_not_the_password_that_it_quotes() {
    let server = Server::start().await;
    server.answer("POST", USERS, Answer::message(400, "PropertyValueFormatError", "hunter2hunter2"));
    let error = server.login().await.ensure_account(&metal()).await.unwrap_err().to_string();
    assert!(error.contains("PropertyValueFormatError") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_passing_failure_is_not_taken_for_a_lack_of_accounts() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    for answer in [Answer::status(503), Answer::status(500), Answer::status(403), Answer::HangUp] {
        server.answer("GET", "/r/accounts", answer);
        assert!(bmc.password_rules().await.is_err());
    }
    server.answer("GET", "/r/accounts", Answer::status(404));
    assert_eq!(bmc.password_rules().await, Ok(None));
}

#[tokio::test]
async fn a_bmc_may_list_128_accounts() {
    let server = with_slots(&vec![slot("ops"); 128]).await;
    server.login().await.disable_account("nobody").await.unwrap();
    let server = with_slots(&vec![slot("ops"); 129]).await;
    assert!(matches!(server.login().await.disable_account("nobody").await, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn an_account_may_take_64_kib() {
    for (size, is_taken) in [(63 << 10, true), (64 << 10, false)] {
        let mut account = slot("ops");
        account["Description"] = "a".repeat(size).into();
        let server = with_slots(&[account]).await;
        assert_eq!(server.login().await.disable_account("nobody").await.is_ok(), is_taken);
    }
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
    assert_eq!((server.patches(OTHER), server.patches(OWN)), (vec![json!({"Enabled": false})], vec![]));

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
        assert_eq!(server.patches(OWN), [json!({"Password": "new"})]);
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
