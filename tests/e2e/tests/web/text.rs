use rackwright_e2e::{Lab, SimRack, netns};
use serde_json::json;

use crate::browser::Browser;

const SERIAL: &str = r#""><img src=//127.0.0.2/a onerror=alert(1)><i>x"#;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn markup_and_escapes_are_shown_as_text() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({"defaults": {"serial": SERIAL}}));
    let server = rack.server(0);
    // The agent cleans what BMCs say, but this goes from Kubernetes straight to the page.
    let consumer = json!({"kind": "Tenant", "name": "<i>a</i>\u{1b}[2J\u{202e}b\u{200b}"});
    lab.patch("bmh", &server, json!({"consumerRef": consumer}));
    let browser = Browser::logged_in(&lab);
    let shows = |selector: &str| {
        browser.wait_text(selector, SERIAL);
        assert_eq!(browser.count("img, i"), 0);
    };

    browser.run("document.querySelector('.tile').focus()");
    shows("#peek");
    for page in ["servers", "hosts", "firmware", "racks/rack-1", "servers?q=%3Ci%3Ex"] {
        browser.visit(page);
        shows("td a");
    }
    browser.click("td a", SERIAL);
    shows("h1");
    assert_eq!(browser.run("return document.title"), format!("{SERIAL} · Rackwright"));
    browser.wait_text("dd", "Tenant/<i>a</i>\u{fffd}[2J\u{fffd}b\u{fffd}");
    rack.set(0, json!({"log": {"severity": "Critical", "message": SERIAL}}));
    shows(".timeline");
    browser.click("main button", "Cut power");
    shows("dialog h2");
    browser.photograph("markup");
    browser.assert_clean(&[]);

    // Were the console to slip, the browser would refuse.
    let slip = "try { document.body.innerHTML = '<i>' } catch (error) { return error.message }";
    assert!(browser.run(slip).to_string().contains("TrustedHTML"));
}
