use rackwright_bmc::{Bmc, Error, Trust, probe};
use rackwright_protocol::bmc::{Credentials, Endpoint, Protocol};
use serde_json::json;

use crate::{
    server::*,
    support::{admin, free_tcp_address, until},
};

#[tokio::test]
async fn a_probe_sends_no_credentials_and_knows_a_web_server_from_a_bmc() {
    let server = Server::start().await;
    assert_eq!(probe(server.endpoint).await.unwrap().vendor.as_deref(), Some("Acme"));
    for stranger in
        [Answer::Reply(200, vec![], b"<html>".into()), Answer::json(200, &json!({})), Answer::status(401)]
    {
        server.answer("GET", ROOT, stranger);
        assert!(matches!(probe(server.endpoint).await, Err(Error::Unsupported(_))));
        assert!(matches!(server.try_login().await, Err(Error::Unsupported(_))));
    }
    assert_eq!(server.logins(), 0);

    let nobody = Endpoint { protocol: Protocol::Redfish, address: free_tcp_address() };
    assert!(matches!(probe(nobody).await, Err(Error::Unreachable(_))));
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
async fn one_session_serves_all_calls_and_is_deleted() {
    let server = Server::start().await;
    let (endpoint, credentials) = (server.endpoint, admin());
    // Spawning shows that the futures are `Send`.
    let task = tokio::spawn(async move {
        let mut bmc = Bmc::login(endpoint, Trust::Any, &credentials).await?;
        let systems = bmc.systems().await?;
        bmc.hardware(HOST).await?;
        bmc.firmware(HOST).await?;
        bmc.ensure_account(&Credentials::new("metal", "pw")).await?;
        bmc.logout().await;
        Ok::<_, Error>(systems)
    });
    assert_eq!(task.await.unwrap().unwrap().len(), 1);
    assert_eq!((server.logins(), server.requests("DELETE", SESSION).len()), (1, 1));
}

#[tokio::test]
async fn a_dropped_session_is_deleted_too() {
    let server = Server::start().await;
    drop(server.login().await);
    until("the session is deleted", async || server.requests("DELETE", SESSION).len() == 1).await;
}

#[tokio::test]
async fn a_failed_login_sends_the_password_once() {
    let unanswered = |error: &Error| matches!(error, Error::LoginUnanswered(_));
    let busy = |error: &Error| matches!(error, Error::Busy(_));
    let rejected = |error: &Error| *error == Error::Rejected;
    type Check = fn(&Error) -> bool;
    let cases: [(Answer, Check); 9] = [
        (Answer::status(401), rejected),
        (Answer::status(403), rejected),
        (Answer::message(400, "UnauthorizedLoginAttempt", ""), rejected),
        (Answer::status(503), busy),
        (Answer::message(400, "SessionLimitExceeded", ""), busy),
        (Answer::status(500), unanswered),
        (Answer::Reply(200, vec![], b"<html>Sign in".into()), unanswered),
        (Answer::status(302).with("Location", "/login"), unanswered),
        (Answer::HangUp, unanswered),
    ];
    for (answer, is_expected) in cases {
        for has_sessions in [true, false] {
            let server = Server::start().await;
            if !has_sessions {
                server.set(ROOT, json!({"Links": null}));
            }
            server.answer("POST", SESSIONS, answer.clone());
            server.answer("GET", HOSTS, answer.clone());
            let error = server.try_login().await.unwrap_err();
            assert!(is_expected(&error), "{error:?}");
            assert_eq!(server.logins(), 1, "{error:?}");
        }
    }
}

#[tokio::test]
async fn basic_stands_in_for_sessions_and_proves_the_password() {
    let server = Server::start().await;
    server.answer("POST", SESSIONS, Answer::status(405));
    assert_eq!(server.login().await.systems().await.unwrap().len(), 1);
    let wrong = Bmc::login(server.endpoint, Trust::Any, &Credentials::new("admin", "wrong")).await;
    assert_eq!(wrong.unwrap_err(), Error::Rejected);
}

#[tokio::test]
async fn a_useless_token_is_given_back_for_basic() {
    for token in ["dud", ""] {
        let server = Server::start().await;
        server.answer(
            "POST",
            SESSIONS,
            Answer::status(201).with("X-Auth-Token", token).with("Location", SESSION),
        );
        let mut bmc = server.login().await;
        assert_eq!(server.requests("DELETE", SESSION).len(), 1);
        assert_eq!(bmc.systems().await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn after_a_401_the_password_is_not_sent_again() {
    let server = Server::start().await;
    server.set(ROOT, json!({"Links": null}));
    let mut bmc = server.login().await;
    server.rule(|_, _| Some(Answer::status(401)));
    for _ in 0..3 {
        assert_eq!(bmc.state(HOST).await, Err(Error::SessionLost));
    }
    bmc.logout().await;
    assert_eq!(server.logins(), 2);
}

#[tokio::test]
async fn logging_out_deletes_only_a_session_and_only_here() {
    let elsewhere = Server::start().await;
    let foreign = format!("http://{}{SESSION}", elsewhere.endpoint.address);
    for (location, deleted) in [(foreign.as_str(), vec![SESSION]), ("/r/users/2", vec![]), (SESSIONS, vec![])]
    {
        let server = Server::start().await;
        server.answer(
            "POST",
            SESSIONS,
            Answer::status(201).with("X-Auth-Token", "t0ken").with("Location", location),
        );
        server.login().await.logout().await;
        assert_eq!(server.paths("DELETE"), deleted);
    }
    assert!(elsewhere.state().log.is_empty());
}

#[tokio::test]
async fn leaked_sessions_are_closed_only_when_all_are_accounted_for() {
    let [first, second, foreign, console] = [1, 2, 3, 4].map(|id| format!("{SESSIONS}/{id}"));
    let both = [first.clone(), second.clone()];
    for (own, at_most, unreadable, closed) in [
        (SESSION, 2, false, &both[..]),
        ("/r/other/sessions/7/", 2, false, &both[..]),
        (SESSION, 1, false, &[]),
        (SESSION, 2, true, &[]),
        ("/r/sessions/renamed", 3, false, &[]),
    ] {
        let server = Server::start().await;
        server.set(SESSIONS, collection(&[&first, own, &second, &foreign, &console]));
        for path in [&first, own.trim_end_matches('/'), &second] {
            server.set(path, json!({"UserName": "admin"}));
        }
        server.set(&foreign, json!({"UserName": "alice"}));
        server.set(&console, json!({"UserName": "admin", "SessionType": "KVMIP"}));
        if unreadable {
            server.answer("GET", &second, Answer::status(503));
        }
        let mut bmc = server.login().await;
        // This server refuses each deletion, which must not stop the next.
        bmc.close_other_sessions("admin", at_most).await.unwrap();
        assert_eq!(server.paths("DELETE"), closed, "{own}, {at_most}, {unreadable}");
    }
}

#[tokio::test]
async fn no_session_is_closed_where_over_128_are_listed() {
    for (count, closed) in [(128, 1), (129, 0)] {
        let (server, leaked) = (Server::start().await, format!("{SESSIONS}/s1"));
        let others = (1..count).map(|number| link(&format!("{SESSIONS}/s{number}")));
        server.set(SESSIONS, json!({"Members": Vec::from_iter(others.chain([link(SESSION)]))}));
        server.set(&leaked, json!({"UserName": "admin"}));
        let mut bmc = server.login().await;
        bmc.close_other_sessions("admin", 1).await.unwrap();
        assert_eq!(server.requests("DELETE", &leaked).len(), closed, "{count}");
    }
}

/// Until `account` has a new password, all else is answered with `demand`.
fn demand_new_password(server: &Server, account: &'static str, demand: Answer) {
    server.rule(move |request, tree| {
        let is_exempt =
            request.path == ROOT || request.path.starts_with(SESSIONS) || request.is("PATCH", account);
        (!is_exempt && tree[account]["Password"].is_null()).then(|| demand.clone())
    });
}

#[tokio::test]
async fn a_forced_change_patches_the_named_account_and_leaks_no_session() {
    let server = Server::start().await;
    demand_new_password(&server, "/r/users/2", Answer::message(403, "PasswordChangeRequired", "/r/users/2"));
    assert_eq!(server.try_login().await.unwrap_err(), Error::PasswordChangeRequired);
    Bmc::change_initial_password(server.endpoint, Trust::Any, &admin(), &"fresh".into()).await.unwrap();
    assert_eq!(server.get("/r/users/2")["Password"], "fresh");
    assert_eq!((server.logins(), server.requests("DELETE", SESSION).len()), (2, 2));
}

#[tokio::test]
async fn dells_forced_change_works_without_a_session_or_a_named_account() {
    const ACCOUNT: &str = "/redfish/v1/accountservice/accounts/2";
    let server = Server::start().await;
    let demand = Answer::message(401, "SWC1908", "");
    server.rule(move |request, _| match request.method.as_str() {
        _ if request.path == ROOT => None,
        "PATCH" if request.header("authorization").is_some() => Some(Answer::status(200)),
        _ => Some(demand.clone()),
    });
    let root = Credentials::new("root", "calvin");
    assert_eq!(
        Bmc::login(server.endpoint, Trust::Any, &root).await.unwrap_err(),
        Error::PasswordChangeRequired
    );
    Bmc::change_initial_password(server.endpoint, Trust::Any, &root, &"fresh".into()).await.unwrap();
    assert_eq!(server.requests("PATCH", ACCOUNT)[0].body, json!({"Password": "fresh"}));

    // Slot 2 is not this user's.
    let other = Bmc::change_initial_password(server.endpoint, Trust::Any, &admin(), &"fresh".into()).await;
    assert!(matches!(other, Err(Error::Unsupported(_))), "{other:?}");
    assert_eq!(server.requests("PATCH", ACCOUNT).len(), 1);
}

/// The agent spawns these futures.
#[expect(dead_code, reason = "it only has to compile")]
fn every_call_is_send(mut bmc: rackwright_bmc::Bmc, upload: rackwright_bmc::Upload<'static>) -> impl Send {
    async move {
        let plan = bmc.plan_update("", "", 0).await.unwrap();
        let mut ticket = bmc.send_update(&plan, upload).await.unwrap();
        let _ =
            (bmc.update_progress(&mut ticket).await, bmc.remove_job(&ticket).await, bmc.is_updating().await);
        let _ = (bmc.scan("").await, bmc.set_bios("", &[]).await, bmc.restart_manager("").await);
        let _ = (bmc.hardware("").await, bmc.firmware("").await, bmc.ensure_account(&admin()).await);
        let _ = bmc
            .set_boot("", rackwright_bmc::BootDevice::Cdrom, rackwright_protocol::bmc::BootMode::Uefi)
            .await;
    }
}
