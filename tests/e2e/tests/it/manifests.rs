//! What the API server refuses, and what only a condition can tell.

use std::process::Command;

use rackwright_e2e::{Lab, netns, object};
use serde_json::{Value, json};

#[test]
fn an_invalid_manifest_is_refused_when_applied_and_the_field_is_named() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let bmc = json!({"address": "ipmi://192.0.2.7", "credentialsName": "a"});
    let image = |url: &str, checksum: &str| json!({"bmc": bmc, "image": {"url": url, "checksum": checksum}});
    let [rack, oob, host, pool] = ["Rack", "OOB", "BareMetalHost", "AddressPool"];
    let apply = |kind: &str, name: &str, spec: Value| lab.try_apply(object(kind, name, spec));
    for (kind, spec, field) in [
        (rack, json!({"oob": {"cidrs": ["192.0.2.0/33"]}}), "spec.oob.cidrs[0]"),
        (rack, json!({"boot": {"cidrs": ["2001:db8::/64"]}}), "spec.boot.cidrs[0]"),
        (rack, json!({"oob": {"scan": true}}), "filtersSecret is required"),
        (rack, json!({"enrollment": "Always"}), "spec.enrollment"),
        (rack, json!({"limits": {"concurrentOperations": 0}}), "spec.limits.concurrentOperations"),
        (rack, json!({"oob": {"cidr": "192.0.2.0/24"}}), "spec.oob.cidr"),
        (oob, json!({"power": "Maybe"}), "spec.power"),
        (host, json!({}), "spec.bmc"),
        (host, json!({"bmc": bmc, "bootMACAddress": "0c:c4:7a"}), "spec.bootMACAddress"),
        (host, json!({"bmc": bmc, "bootMode": "bios"}), "spec.bootMode"),
        (host, image("file:///etc/shadow", &"a".repeat(64)), "spec.image.url"),
        (host, image("http://192.0.2.1/a.raw", &"a".repeat(63)), "spec.image.checksum"),
        (pool, json!({"cidr": "192.0.2.0/24", "gateway": "192.0.2"}), "spec.gateway"),
    ] {
        let error = apply(kind, "a", spec).unwrap_err();
        assert!(error.contains(field), "{field}: {error}");
    }
    assert!(apply(rack, "a.b", json!({})).unwrap_err().contains("metadata.name"));
    apply(rack, "a", json!({})).unwrap();
    assert!(apply(rack, "a", json!({"namespace": "other"})).unwrap_err().contains("cannot be changed"));

    // What no schema can tell becomes a condition.
    apply(pool, "first", json!({"cidr": "192.0.2.0/24", "gateway": "192.0.2.1"})).unwrap();
    apply(pool, "second", json!({"cidr": "192.0.2.0/25", "gateway": "192.0.2.1"})).unwrap();
    apply(pool, "third", json!({"cidr": "198.51.100.0/24", "gateway": "192.0.2.1"})).unwrap();
    lab.wait_reason("addresspool", "second", "Overlap");
    assert!(lab.wait_reason("addresspool", "third", "InvalidSpec").contains("spec.gateway"));
    apply(rack, "a", json!({"oob": {"cidrs": ["2001:db8::/64"], "scan": true, "filtersSecret": "a"}}))
        .unwrap();
    assert!(lab.wait_reason("rack", "a", "InvalidSpec").contains("65536 addresses"));
    assert!(lab.kubectl(&["get", "addresspool", "first", "--no-headers"]).split_whitespace().eq([
        "first",
        "poolReady",
        "192.0.2.1",
        "192.0.2.254",
        "255.255.255.0"
    ]));
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_manifest_is_taken_at_each_stated_limit_and_refused_one_beyond() {
    if !netns::enter() {
        return;
    }
    fn copies(count: usize, item: Value) -> Value {
        Value::Array(vec![item; count])
    }
    fn image() -> Value {
        json!({"url": "http://127.0.0.1/a.raw", "checksum": "a".repeat(64)})
    }
    fn hardware(length: usize) -> Value {
        let netboot = json!({"ipxe": {"contents": "a".repeat(length)}});
        json!({"interfaces": [{"dhcp": {"mac": "02:00:00:00:00:01"}, "netboot": netboot}]})
    }
    fn cluster(nodes: usize) -> Value {
        let node = json!({"inventoryReference": {"name": "a"}, "addressPoolReference": {"name": "a"}});
        json!({"version": "v1.4.1", "nodes": copies(nodes, node), "vipConfig": {"addressPoolReference": {"name": "a"}}})
    }
    fn job(tasks: usize) -> Value {
        json!({"baseboardManagementRef": {"name": "a"}, "tasks": copies(tasks, json!({"powerAction": "status"}))})
    }
    type Make = fn(usize) -> Value;
    let limits: [(&str, &str, usize, Make); 8] = [
        ("Rack", "legacyTLS", 4096, |n| json!({"oob": {"legacyTLS": copies(n, json!("192.0.2.1"))}})),
        ("Rack", "extraPools", 16, |n| json!({"oob": {"extraPools": copies(n, json!("a"))}})),
        ("Rack", "dynamicPools", 16, |n| json!({"boot": {"dynamicPools": copies(n, json!("a"))}})),
        ("Metal3Host", "bootScript", 64 << 10, |n| json!({"image": image(), "bootScript": "a".repeat(n)})),
        (
            "Metal3HostDeployment",
            "replicas",
            10_000,
            |n| json!({"replicas": n, "template": {"spec": {"image": image()}}}),
        ),
        ("Hardware", "contents", 64 << 10, hardware),
        ("Cluster", "nodes", 256, cluster),
        ("BMCJob", "tasks", 32, job),
    ];
    let lab = Lab::start(&[]);
    for (kind, field, limit, make) in limits {
        let create = |size: usize| {
            lab.run(
                Command::new("kubectl").args(["create", "--dry-run=server", "-f", "-"]),
                &object(kind, "a", make(size)).to_string(),
            )
        };
        create(limit).expect(field);
        let error = create(limit + 1).expect_err(field);
        assert!(error.contains(field) && error.contains(&limit.to_string()), "{error}");
    }
}
