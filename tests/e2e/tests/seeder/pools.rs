use std::{collections::BTreeSet, process::Command};

use rackwright_e2e::{Lab, condition, list, netns, object, wait_for};
use serde_json::{Value, json};

use crate::site::{owners, wait_gone, wait_owners};

fn claim(name: &str, pool: &str, wanted: Option<&str>) -> Value {
    object("AddressClaim", name, json!({"pool": pool, "staticAddress": wanted}))
}

#[test]
fn pools_of_both_families_give_each_address_once_whatever_is_lost_or_deleted() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]).with_proxy();
    lab.apply(claim("early", "six", None));
    lab.wait_reason("addressclaim", "early", "PoolMissing");
    let six = json!({"cidr": "2001:db8::/126", "netmask": "/64", "gateway": "fe80::1", "reservedAddresses": ["2001:DB8:0::2"], "dnsServers": ["2001:db8:1::53"]});
    lab.apply(list([
        object("AddressPool", "six", six),
        object("AddressPool", "wide", json!({"cidr": "10.9.0.0/16", "gateway": "10.9.0.1"})),
    ]));
    lab.wait_reason("addressclaim", "early", "Allocated");
    let status = &lab.get("addressclaim", "early")["status"];
    assert_eq!(
        json!([status["address"], status["prefix"], status["gateway"], status["dnsServers"]]),
        json!(["2001:db8::1", 64, "fe80::1", ["2001:db8:1::53"]])
    );

    lab.apply(list([
        claim("taken", "six", Some("2001:db8::1")),
        claim("reserved", "six", Some("2001:db8::2")),
    ]));
    assert!(lab.wait_reason("addressclaim", "taken", "AddressTaken").contains("addressclaim early"));
    lab.wait_reason("addressclaim", "reserved", "InvalidStaticAddress");
    lab.apply(list([claim("last", "six", None), claim("late", "six", None)]));
    lab.wait_reason("addressclaim", "late", "PoolExhausted");
    let full = lab.get("addresspool", "six");
    assert_eq!(
        [&full["status"]["status"], &condition(&full, "Exhausted")["status"]],
        ["poolExhausted", "True"]
    );
    lab.kubectl(&["delete", "addressclaim", "early", "reserved"]);
    wait_owners(
        &lab,
        "six",
        &["2001:db8::1 addressclaim taken", "2001:db8::2 reserved six", "2001:db8::3 addressclaim last"],
    );

    lab.kubectl(&["delete", "addresspool", "six", "--wait=false"]);
    lab.wait_reason("addresspool", "six", "InUse");
    lab.kubectl(&["delete", "addressclaim", "--all"]);
    wait_gone(&lab, "addresspool", "six");

    let many = |prefix: &str| {
        list((0..100).map(|index| claim(&format!("{prefix}-{index}"), "wide", None))).to_string()
    };
    let kubectl = |verb: &str, input: String| {
        lab.run(Command::new("kubectl").args(verb.split(' ')).args(["-f", "-"]), &input).unwrap()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| kubectl("create --validate=false", many("kept")));
        kubectl("create --validate=false", many("brief"));
        kubectl("delete --wait=false", many("brief"));
    });
    let given = wait_for("an address for each claim, and for no other", || {
        let line = |claim: &Value| {
            Some(format!(
                "{} addressclaim {}",
                claim["status"]["address"].as_str()?,
                claim["metadata"]["name"].as_str()?
            ))
        };
        let given: BTreeSet<String> = lab.list("addressclaim").iter().map(line).collect::<Option<_>>()?;
        (given == owners(&lab.get("addresspool", "wide")).into_iter().collect()).then_some(given)
    });
    assert_eq!(given.len(), 100);
    lab.lose_status("addresspool", "wide");
    let restored = lab.wait("addresspool", "wide", "its status", |pool| !pool["status"].is_null());
    assert_eq!(owners(&restored).into_iter().collect::<BTreeSet<_>>(), given);
    assert_eq!(restored["status"]["availableAddresses"], 65_533);

    // Only its agent knows who has leased what, so taking a pool out of a Rack does not free it.
    let boot = json!({"boot": {"cidrs": ["10.8.0.0/24"], "dynamicPools": ["leased"]}});
    let leased = object("AddressPool", "leased", json!({"cidr": "10.8.0.0/24", "gateway": "10.8.0.1"}));
    lab.apply(list([leased, object("Rack", "rack-1", boot)]));
    lab.wait("addresspool", "leased", "its Rack", |pool| {
        pool["metadata"]["annotations"]["rackwright.dev/leased-by"] == "rack-1"
    });
    lab.kubectl(&["delete", "rack", "rack-1"]);
    lab.apply(claim("eager", "leased", None));
    assert!(lab.wait_reason("addressclaim", "eager", "PoolUnusable").contains("Rack rack-1"));
    lab.annotate("addresspool", "leased", "rackwright.dev/leased-by-");
    lab.wait_reason("addressclaim", "eager", "Allocated");

    lab.apply(object("AddressPool", "within", json!({"cidr": "10.9.200.0/24", "gateway": "10.9.200.1"})));
    lab.wait("addresspool", "within", "Overlap", |pool| condition(pool, "Overlap")["status"] == "True");
}
