use rackwright_e2e::{Lab, Stuck, netns};

use crate::browser::Browser;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn the_console_names_why_each_server_is_stuck_and_says_when_it_is_cut_off() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let stuck = Stuck::new(&lab);
    let browser = Browser::logged_in(&lab);
    browser.photograph("stuck");
    for case in &stuck.cases {
        let page = format!("servers/default/{}", case.server);
        browser.visit("");
        let tile = format!(".tile.{}[href='#/{page}']", case.standing);
        browser.wait_count(&tile, 1);
        // A host that is still within its deadline to boot needs nobody yet.
        if case.standing != "working" {
            assert!(browser.wait_text(".causes li", case.reason).contains(case.cause));
        }
        browser.click(&tile, "");
        let said = browser.wait_text(".waits > :first-child", case.cause);
        assert!(said.contains(case.reason) && said.contains("began"), "{said}");
        browser.photograph(case.reason);
    }
    browser.visit("pools");
    assert!(browser.wait_text("tbody tr", "Exhausted").contains("rack-2-hosts"));
    browser.photograph("pools");
    browser.visit("racks/rack-3");
    browser.wait_text("main .notice", "RackSilent");
    browser.photograph("rack");
    // A silent rack cannot be asked for a log.
    browser.assert_clean(&["/log - Failed to load resource: the server responded with a status of 503"]);

    browser.visit("");
    lab.coordinator.kill();
    browser.wait_text("main .notice", "This may be out of date");
    browser.wait_text("#link", "Offline");
    assert_eq!(browser.count(".tile"), 6);
    browser.photograph("offline");
    // Its sessions have gone with it.
    lab.coordinator.start();
    browser.wait_text("label", "Kubernetes token");
}
