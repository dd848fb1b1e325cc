use rackwright_e2e::{Lab, SimRack, netns, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::json;

use crate::browser::{Browser, ENTER, ESCAPE, RIGHT};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_rack_appears_live_and_is_approved_installed_and_powered_off_only_with_consent() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let browser = Browser::logged_in(&lab);
    browser.run("window.sameDocument = true");
    let rack = SimRack::new(&lab, 1, 3, json!({}));
    rack.declare(&lab, "Manual");
    let _agent = rack.agent(&lab, "agent");
    browser.wait_count(".tile.waiting", 3);
    wait_until("one entry for all three", || {
        browser.texts(".causes li").iter().any(|it| it.contains("3 servers") && it.contains("NotApproved"))
    });

    let (server, truth) = (rack.server(1), rack.truth(1));
    browser.run("document.querySelector('.tile').focus()");
    browser.press(RIGHT);
    browser.wait_text("#peek", &truth.serial);
    browser.press(ENTER);
    browser.wait_text("h1", &truth.serial);
    browser.click("main button", "Approve");
    browser.click("dialog button", "Approve");
    browser.wait_text("main .heading .badge", "Available");

    let image = rack.image("demo");
    browser.click("main button", "Install image");
    browser.fill("dialog [name=url]", image["url"].as_str().unwrap());
    browser.fill("dialog [name=checksum]", image["checksum"].as_str().unwrap());
    browser.photograph("install");
    assert!(lab.get("bmh", &server)["spec"]["image"].is_null());
    browser.click("dialog button", "Install image");
    browser.wait_text("main .heading .badge", "Provisioned");
    let address = rack.wait(1, "its OS", |it| it.phase == Phase::Os && it.address.is_some()).address.unwrap();
    for source in ["BMC", "DHCP", "TFTP", "HTTP", "INSTALLER"] {
        browser.wait_text(".timeline .source", source);
    }
    wait_until("the install log", || browser.texts(".log").concat().lines().count() > 2);
    browser.photograph("server");

    // Another image needs a tick as well.
    browser.click("main button", "Install image");
    browser.fill("dialog [name=url]", rack.image("other")["url"].as_str().unwrap());
    browser.fill("dialog [name=checksum]", &format!("{}{ENTER}", "0".repeat(64)));
    assert_eq!(browser.count("dialog[open] [name=replace]:user-invalid"), 1);
    browser.click("dialog button", "Cancel");
    // Enter lands on Cancel.
    for key in [ENTER, ESCAPE] {
        browser.click("main button", "Cut power");
        let question = browser.wait_text("dialog[open]", "Cut the power of");
        assert!(
            [&truth.serial, &server, &rack.name].iter().all(|name| question.contains(*name)),
            "{question}"
        );
        browser.photograph("confirm");
        browser.press(key);
        browser.wait_count("dialog[open]", 0);
    }
    // The answer to this shows that a request from any of those would have arrived.
    browser.click("main button", "Scan");
    browser.wait_text("#toasts", "scan");
    assert!(lab.get("oob", &server)["spec"]["power"].is_null());
    assert_eq!(lab.get("bmh", &server)["spec"]["image"]["url"], image["url"]);
    assert_eq!(rack.truth(1).power, Power::On);
    browser.click("main button", "Cut power");
    browser.click("dialog button", "Cut power");
    rack.wait(1, "no power", |it| it.power == Power::Off);
    browser.wait_text("[aria-label=Facts]", "Power\nOff");

    let bytes = truth.macs[0].0;
    let pairs = bytes.map(|byte| format!("{byte:02X}"));
    for query in [
        truth.serial.to_lowercase(),
        server.clone(),
        address.to_string(),
        truth.bmc_address.unwrap().to_string(),
        pairs.join("-"),
        pairs.concat(),
        pairs.chunks(2).map(<[String]>::concat).collect::<Vec<_>>().join("."),
        bytes.map(|byte| format!("{byte:x}")).join(":"),
        truth.macs[1].to_string(),
    ] {
        browser.visit("pools");
        browser.press(&format!("/{query}"));
        browser.wait_text("main .heading", &format!("1 server · matching “{query}”"));
        browser.press(ENTER);
        browser.wait_text("h1", &truth.serial);
    }

    browser.visit("pools");
    browser.wait_text("tbody tr", "1 of 6");
    browser.visit("");
    lab.apply(json!({
        "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": {"name": "astray"},
        "spec": {"bmc": {"address": "redfish://127.9.9.9", "credentialsName": "none"}},
    }));
    browser.click(".causes a", "Host astray");
    browser.wait_text("main .heading", "Its server has not been found");
    browser.wait_text(".waits", "127.9.9.9");
    browser.visit("hosts");
    browser.wait_text("tbody tr:first-child", "astray");
    browser.photograph("hosts");
    lab.kubectl(&["delete", "bmh", "astray"]);
    wait_until("the host to go", || !browser.texts("main").concat().contains("astray"));
    assert_eq!(browser.run("return window.sameDocument"), true);
    browser.assert_clean(&[]);
}
