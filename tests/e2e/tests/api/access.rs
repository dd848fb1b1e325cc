//! Who gets in, and what bad requests get.

use rackwright_e2e::{API, Lab, netns, wait_until};
use serde_json::json;

use crate::client::*;

fn pool(lab: &Lab, namespace: &str, name: &str, number: u8) {
    lab.apply(json!({"apiVersion": "metal.harvesterhci.io/v1alpha1", "kind": "AddressPool",
        "metadata": {"namespace": namespace, "name": name, "labels": {"n": number.to_string()}},
        "spec": {"cidr": format!("192.0.{number}.0/24"), "gateway": format!("192.0.{number}.1")}}));
}

#[test]
fn strangers_get_only_the_open_pages_and_users_only_their_own() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (stranger, admin) = (Client::with(&lab, &[]), Client::admin(&lab));
    let document = stranger.ask("/openapi.json", &[]).json();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 30);
    for (path, methods) in paths {
        let method = methods.as_object().unwrap().keys().next().unwrap().to_uppercase();
        stranger.ask(&path.replace(['{', '}'], ""), &["-X", &method]).is_problem(401, "token");
    }
    for path in
        ["/metrics", "/web/index.html", "/nothing", "/api/v1/transfers/a", "/api/v1/servers/a/b/console"]
    {
        stranger.ask(path, &[]).is_problem(401, "token");
    }
    stranger.ask("/api/v1/racks?limit=x", &["-X", "DELETE"]).is_problem(401, "token");
    assert_eq!(
        ["/healthz", "/readyz", "/login", "/login.css"].map(|path| stranger.ask(path, &[]).status),
        [200; 4]
    );
    assert_eq!(stranger.ask("/", &[]).header("location"), "/login");

    admin.ask("/nothing", &[]).is_problem(404, "no such route");
    admin.ask("/api/v1/racks", &["-X", "DELETE"]).is_problem(405, "method");
    for query in
        ["limit=x", "limit=1000001", "continue=!", "labelSelector=a%20b", "namespace=A/b", "nmespace=a"]
    {
        admin.ask(&format!("/api/v1/pools?{query}"), &[]).is_problem(400, "");
    }
    admin.ask("/api/v1/events?collections=secrets", &[]).is_problem(400, "racks");
    admin.ask("/api/v1/pools/default/none", &[]).is_problem(404, "no AddressPool none");
    let power = "servers/default/none/power";
    admin.post(power, json!({"action": "on"})).is_problem(404, "no OOB none");
    admin.post(power, json!({"action": "up"})).is_problem(422, "off-immediate");
    admin.post(power, json!({"action": "a".repeat(64 << 10)})).is_problem(413, "64 KiB");
    admin
        .ask(&format!("/api/v1/{power}"), &["-d", r#"{"action": "on"}"#])
        .is_problem(415, "application/json");

    lab.kubectl(&["create", "namespace", "other"]);
    (1..=3).for_each(|number| pool(&lab, "default", &format!("p{number}"), number));
    pool(&lab, "other", "theirs", 4);
    wait_until("the pools", || admin.get("pools?state=poolReady")["total"] == 4);
    let first = admin.get("pools?limit=3");
    assert_eq!(names(&first), ["p1", "p2", "p3"]);
    assert_eq!(
        names(&admin.get(&format!("pools?limit=3&continue={}", first["continue"].as_str().unwrap()))),
        ["theirs"]
    );
    assert_eq!(names(&admin.get("pools?labelSelector=n%20notin%20(1,4)&search=P")), ["p2", "p3"]);

    // The console's login, with a token that may list only the pools of one namespace.
    let token = token(&lab, "tenant", "list", "addresspools");
    let jar = lab.path("cookies");
    let browser = Client::with(&lab, &["-b", jar.to_str().unwrap(), "-c", jar.to_str().unwrap()]);
    let form = format!("token={token}");
    browser
        .ask("/login", &["-d", &form, "-H", "Origin: https://other.example"])
        .is_problem(403, "another site");
    assert_eq!(browser.ask("/login", &["-d", "token=guess"]).status, 401);
    assert_eq!(browser.ask("/login", &["-d", &form, "-H", &format!("Origin: {API}")]).status, 303);
    assert_eq!(browser.get("whoami")["user"], "system:serviceaccount:default:tenant");
    assert_eq!(browser.get("pools?namespace=default")["total"], 3);
    for path in
        ["pools", "pools?namespace=other", "pools/default/p1", "racks", "events", "servers?namespace=default"]
    {
        browser.ask(&format!("/api/v1/{path}"), &[]).is_problem(403, "right to");
    }
    browser.post(power, json!({"action": "on"})).is_problem(403, "patch oobs");

    let stream = browser.listen("stream", "namespace=default");
    stream.wait_for_log(r#"{"type":"synced","collections":["pools"]}"#);
    pool(&lab, "other", "theirs-too", 5);
    lab.kubectl(&["delete", "addresspool", "p2"]);
    stream.wait_for_log(r#"{"type":"delete","collection":"pools","namespace":"default","name":"p2"}"#);
    assert!(stream.log().contains(r#""name":"p3""#) && !stream.log().contains("theirs"), "{}", stream.log());

    // A copy of the cookie ends with the session, and so does its stream.
    let copy = lab.path("copy");
    std::fs::copy(&jar, &copy).unwrap();
    assert_eq!(browser.ask("/logout", &["-X", "POST"]).status, 303);
    Client::with(&lab, &["-b", copy.to_str().unwrap()]).ask("/api/v1/whoami", &[]).is_problem(401, "token");
    stream.wait_for_log("HTTP 200");
}

#[test]
fn a_refusal_reaches_a_caller_who_is_still_sending() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (stranger, admin) = (Client::with(&lab, &[]), Client::admin(&lab));
    std::fs::write(lab.path("body"), vec![b'a'; 1 << 20]).unwrap();
    let body = format!("@{}", lab.path("body").display());
    let power = "/api/v1/servers/default/none/power";
    for version in ["--http1.1", "--http2"].repeat(5) {
        let flags = [version, "--json", &body, "-H", "Expect:"];
        let foreign = [&flags[..], &["-H", "Origin: https://other.example"]].concat();
        stranger.ask("/login", &foreign).is_problem(403, "another site");
        stranger.ask(power, &flags).is_problem(401, "token");
        admin.ask("/nothing", &flags).is_problem(404, "no such route");
        admin.ask(power, &flags).is_problem(413, "64 KiB");
    }
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn slow_bodies_surplus_streams_and_withdrawn_rights_are_cut_off() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let user = Client::bearing(&lab, &token(&lab, "user", "list", "addresspools"));
    let streams: Vec<_> = (0..16).map(|n| user.listen(&format!("stream-{n}"), "namespace=default")).collect();
    streams.iter().for_each(|stream| stream.wait_for_log("synced"));
    user.ask("/api/v1/events?namespace=default", &[]).is_problem(429, "16 of them yours");
    lab.kubectl(&["delete", "rolebinding", "user"]);
    let half = ["--http1.1", "--json", "{", "-H", "Content-Length: 9"];
    user.ask("/api/v1/servers/default/a/power", &half).is_problem(408, "10s");
    streams.iter().for_each(|stream| stream.wait_for_log("HTTP 200"));
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_request_header_may_have_64_kib() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    for (size, expected) in [(64 << 10, "HTTP/1.1 200"), ((64 << 10) + 1, "HTTP/1.1 431")] {
        let start = "GET /healthz HTTP/1.1\r\nHost: a\r\nConnection: close\r\nPadding: ";
        let header = format!("{start}{}\r\n\r\n", "a".repeat(size - start.len() - 4));
        let mut client = std::process::Command::new("sh");
        client.args(["-c", "openssl s_client -quiet -connect 127.0.0.1:8443 || true"]);
        // A byte that the server leaves unread would reset the connection.
        let answer = lab.run(&mut client, &header[..64 << 10]).unwrap();
        assert!(answer.starts_with(expected), "{size}: {answer}");
    }
}
