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
        let log = server.state().log.clone();
        assert_eq!(Vec::from_iter(log.iter().filter(|it| it.method == "DELETE").map(|it| &it.path)), deleted);
    }
    assert!(elsewhere.state().log.is_empty());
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
