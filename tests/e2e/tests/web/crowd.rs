use rackwright_e2e::{Lab, netns};

use crate::browser::Browser;

/// However large the fleet is.
const MAX_ELEMENTS: usize = 2000;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn ten_thousand_servers_make_a_small_page_of_which_only_what_changes_is_touched() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let browser = Browser::logged_in(&lab);
    browser.run(include_str!("crowd.js"));
    let time = |what: &str, act: &str, selector: &str, text: &str| {
        let took = browser.run(&format!("return crowd.time(() => {{ {act} }}, '{selector}', '{text}')"));
        let elements = browser.count("*");
        eprintln!("{what}: {took} ms, {elements} elements");
        assert!(elements < MAX_ELEMENTS);
    };
    let visit = |page: &str, selector: &str, text: &str| {
        time(page, &format!("location.hash = '/{page}'"), selector, text)
    };

    let choose = "const box = document.getElementById('namespace'); box.value = 'crowd'; box.dispatchEvent(new Event('change'))";
    time("loading", choose, "main .heading", "10,000 servers in 250 racks");
    assert_eq!(browser.texts(".total b"), ["0", "1,000", "1,000", "1,000", "6,000", "1,000"]);
    assert_eq!(browser.texts(".rack h2")[8..11], ["rack-9", "rack-10", "rack-11"]);
    assert_eq!(browser.count(".tile"), 24 * 40);
    browser.photograph("crowd");

    browser.run(
        "window.touched = []; window.tile = document.querySelectorAll('.tile')[5]; tile.focus({preventScroll: true});
         new MutationObserver((records) => touched.push(...records.map(({target}) => target)))
           .observe(document.querySelector('.racks'), {subtree: true, childList: true, attributes: true, characterData: true})",
    );
    time("one change", "crowd.put([5], 'silent')", ".total.silent b", "1");
    assert_eq!(browser.run("return [...new Set(touched)].map((it) => it === tile)").to_string(), "[true]");
    assert_eq!(browser.run("return document.activeElement.ariaLabel"), "SN5: silent");
    let thousand = "crowd.put(Array.from({length: 1000}, (_, i) => 10 * i + 5), 'silent')";
    time("1,000 changes", thousand, ".total.silent b", "1,000");

    visit("?page=11", ".pager", "241–250 of 250");
    visit("attention?page=15", ".pager", "701–750 of 750");
    visit("hosts", ".pager", "1–50 of 10,000");
    visit("servers?standing=silent&page=999", ".pager", "951–1,000 of 1,000");
    assert_eq!(browser.texts("tbody tr:last-child td:first-child a"), ["SN9995"]);
    visit("servers?q=0a00.0000.270f", "main .heading", "1 server ");
    assert_eq!(browser.texts("td:first-child a"), ["SN9999"]);
    // The exact match comes first, and an address is not taken for the digits of a MAC.
    visit("servers?q=127.2.27.1", "main .heading", "11 servers");
    assert_eq!(browser.texts("td:first-child a")[0], "SN1081");
    visit("firmware", ".pager", "1–50 of 10,000");
    assert_eq!(browser.texts(".filter b"), ["2,500", "0", "0", "7,500"]);
    browser.photograph("crowd-firmware");

    // What went while no stream was open is gone once the next has caught up.
    browser.visit("");
    browser.run("crowd.size = 80; crowd.streams.racks.close()");
    browser.wait_text("main .heading", "80 servers in 2 racks");
    browser.assert_clean(&[]);
}
