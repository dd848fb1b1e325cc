use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use rackwright_e2e::{Lab, SimRack, netns};
use serde_json::json;

use crate::browser::{Browser, ENTER, ORIGIN};

/// Serves one page at every path, for as long as the test runs.
fn serve(address: &str, page: String) {
    let listener = TcpListener::bind(address).unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = format!("HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{page}");
            // Chromium opens connections on which it never asks.
            thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(head.as_bytes()).ok();
            });
        }
    });
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn only_a_good_token_opens_the_console_and_no_other_site_can_use_the_session() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let browser = Browser::start(&lab);
    browser.open(&format!("{ORIGIN}/#/pools"));
    browser.log_in("wrong");
    browser.wait_text("#problem", "does not accept this token");
    browser.photograph("login");
    browser.log_in(&lab.admin_token());
    // The link has survived both attempts.
    browser.wait_text("main", "No address pools");
    assert_eq!(browser.run("return document.cookie"), "");
    assert!(
        !browser
            .run("return JSON.stringify([localStorage, sessionStorage])")
            .to_string()
            .contains(&lab.admin_token())
    );
    for (section, said) in [
        ("Attention", "All is well"),
        ("Servers", "No servers yet"),
        ("Hosts", "No hosts yet"),
        ("Firmware", "No firmware is known yet"),
        ("Rollouts", "No rollouts"),
        ("Clusters", "No clusters"),
        ("Jobs", "No jobs"),
        ("Overview", "No racks yet"),
    ] {
        browser.click("nav a", section);
        browser.wait_text("main", said);
    }
    browser.photograph("empty");
    for (page, said) in
        [("servers/../whoami", "no such page"), ("servers/default/nobody", "there is no OOB nobody")]
    {
        browser.visit(page);
        browser.wait_text("main", said);
    }
    browser.assert_clean(&["/login", "/nobody/explanation"]);

    let rack = SimRack::new(&lab, 1, 1, json!({}));
    rack.declare(&lab, "Manual");
    let (_agent, server) = (rack.agent(&lab, "agent"), rack.server(0));
    lab.wait_reason("bmh", &server, "NotApproved");
    let paths = [format!("api/v1/servers/default/{server}/approve"), "logout".into()];
    let form = |path| format!("<form method=post action={ORIGIN}/{path}><button>{path}</button></form>");
    serve("127.0.0.2:8080", paths.iter().map(form).collect());
    for path in &paths {
        browser.open("http://127.0.0.2:8080/");
        browser.click("button", path);
        browser.wait_text("body", "comes from another site");
    }
    assert_ne!(lab.get("oob", &server)["spec"]["approved"], true);
    browser.open(ORIGIN);
    browser.wait_count(".tile.waiting", 1);

    let cookies = browser.devtools("Network.getCookies", json!({}));
    browser.click("button", "Log out");
    browser.wait_text("label", "Kubernetes token");
    // The session is over, and not merely forgotten by the browser.
    let cookie = &cookies["cookies"][0];
    let again =
        json!({"name": cookie["name"], "value": cookie["value"], "url": ORIGIN, "path": "/", "secure": true});
    browser.devtools("Network.setCookie", again);
    browser.open(ORIGIN);
    browser.wait_text("label", "Kubernetes token");
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_reader_of_one_namespace_sees_it_changes_nothing_and_is_logged_out_with_the_token() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 2, json!({}));
    for command in [
        "create serviceaccount reader",
        "create role reader --verb=get,list --resource=oobs,baremetalhosts",
        "create rolebinding reader --role=reader --serviceaccount=default:reader",
    ] {
        lab.kubectl(&command.split(' ').collect::<Vec<_>>());
    }
    let browser = Browser::start(&lab);
    browser.open(ORIGIN);
    browser.log_in(&lab.kubectl(&["create", "token", "reader"]));
    browser.wait_text("main", "You may not list servers in all namespaces");
    browser.wait_text(".user", "system:serviceaccount:default:reader");
    browser.photograph("no-access");
    browser.fill("#namespace", &format!("default{ENTER}"));
    browser.wait_count(".tile.available", 2);
    browser.open(ORIGIN);
    browser.wait_text(".rack h2", "rack-1");
    browser.visit("pools");
    browser.wait_text("main", "You may not list pools in the namespace default");

    browser.visit(&format!("servers/default/{}", rack.server(0)));
    browser.click("main button", "Cut power");
    browser.click("dialog button", "Cut power");
    browser.wait_text("dialog [role=alert]", "needs the right to patch oobs");
    assert!(lab.get("oob", &rack.server(0))["spec"]["power"].is_null());
    browser.assert_clean(&["status of 403"]);

    lab.kubectl(&["delete", "serviceaccount", "reader"]);
    browser.wait_text("label", "Kubernetes token");
}
