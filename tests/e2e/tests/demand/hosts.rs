use rackwright_e2e::{Lab, SimRack, condition, netns, object, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::{Value, json};

use crate::support::{delete, owners, pool, template, text, wait_message};

#[test]
fn a_host_is_found_rendered_installed_and_given_back() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 5, json!({}));
    rack.set(0, json!({"health": "Critical"}));
    rack.declare(&lab, "Automatic");
    let _agent = rack.agent(&lab, "agent");
    let hosts = [0, 1, 2, 3, 4].map(|index| rack.server(index));
    hosts.iter().for_each(|host| drop(lab.wait_reason("bmh", host, "Available")));
    lab.wait("oob", &hosts[0], "bad health", |oob| condition(oob, "Healthy")["status"] == "False");
    lab.patch("oob", &hosts[1], json!({"approved": false}));
    lab.annotate("oob", &hosts[2], "rackwright.dev/protected=true");
    lab.kubectl(&["label", "bmh", &hosts[0], &hosts[1], &hosts[2], "tier=1"]);
    lab.wait_reason("bmh", &hosts[1], "NotApproved");

    let selector = json!({"matchExpressions": [{"key": "tier", "operator": "gt", "values": ["0"]}]});
    let user = json!({"name": "ops", "plain_text_passwd": "hush-hush", "groups": ["adm"]});
    let spec = json!({"image": rack.image("demo"), "hostSelector": selector, "user": user, "bootScript": "date\r\n"});
    lab.apply(object("Metal3Host", "web", spec));
    let counts =
        "none of 5 hosts can be claimed: 1 not approved, 1 protected, 1 unhealthy, 2 ruled out by tier>0";
    assert_eq!(wait_message(&lab, "m3h", "web", "NoHost", counts)["status"]["phase"], "Pending");

    // The template comes from the host, and each of its faults shows before anything is powered.
    let host = &hosts[3];
    lab.annotate("bmh", host, "rackwright.dev/data-template=db");
    lab.kubectl(&["label", "bmh", host, "tier=2"]);
    let fails = |part: &str| {
        lab.wait("data", "db-0", part, |data| {
            data["status"]["errorMessage"].as_str().is_some_and(|it| it.contains(part))
        });
        lab.wait("m3h", "web", "its failure", |web| web["status"]["phase"] == "Failed");
    };
    fails("there is no DataTemplate db");
    lab.apply(template("db", "data").to_string().replace("eth1", "eth7"));
    fails("has no interface eth7; name one of 1, 2");
    lab.apply(template("db", "data"));
    fails("there is no AddressPool data");
    lab.wait_reason("datatemplate", "db", "PoolMissing");
    lab.wait_converged("rack-1");
    assert!(rack.truths().iter().all(|truth| truth.power_ons == 0));

    lab.apply(pool("data", "192.0.2.0/29", "192.0.2.1"));
    let web = wait_message(&lab, "m3h", "web", "CalledHome", host);
    let (truth, bmh) = (rack.truth(3), lab.get("bmh", host));
    assert_eq!((truth.hostname.as_deref(), truth.called_home), (Some("db-0"), true));
    let network = truth.network_data.unwrap();
    assert_eq!(network["links"][0]["ethernet_mac_address"], truth.macs[1].to_string());
    assert_eq!(network["networks"][0]["ip_address"], "192.0.2.2");
    let user_data = truth.user_data.unwrap();
    assert!(user_data.contains(r#"hashed_passwd: "$6$"#) && !user_data.contains("hush-hush"), "{user_data}");
    assert!(user_data.contains(r##""#!/bin/sh\ndate\n""##), "{user_data}");
    assert_eq!(web["spec"]["providerID"], format!("metal3://{}", text(&bmh["metadata"]["uid"])));
    assert_eq!((&web["status"]["phase"], &web["status"]["host"]), (&json!("Running"), &json!(host)));
    let addresses: Vec<_> =
        web["status"]["addresses"].as_array().unwrap().iter().map(|it| text(&it["address"])).collect();
    assert_eq!(addresses, ["192.0.2.2".into(), truth.address.unwrap().to_string()]);
    let data = lab.get("data", "db-0");
    assert_eq!(
        (&data["status"], &data["spec"]["userData"]["name"]),
        (&json!({"ready": true}), &json!("web-userdata"))
    );
    assert_eq!(lab.secret("web-userdata", "userData"), Some(user_data));

    // With no template it has its own name, and with no cloud-init it is ready once it is installed.
    lab.apply(object("Metal3Host", "plain", json!({"image": rack.image("plain")})));
    lab.wait_reason("m3h", "plain", "NoCloudInit");
    assert_eq!(rack.wait_phase(4, Phase::Os).hostname.as_deref(), Some("plain"));

    // What is lost comes back as it was, and an edit installs nothing.
    let record = web["metadata"]["annotations"]["rackwright.dev/claim"].clone();
    lab.kubectl(&["delete", "data", "db-0"]);
    lab.kubectl(&["annotate", "m3h", "web", "rackwright.dev/claim-"]);
    lab.wait("data", "db-0", "its return", |data| data["status"]["ready"] == true);
    lab.wait("m3h", "web", "its record", |web| {
        web["metadata"]["annotations"]["rackwright.dev/claim"] == record
    });
    lab.patch("bmh", host, json!({"online": false}));
    lab.wait("bmh", host, "a refusal", |bmh| condition(bmh, "PowerOverruled")["reason"] == "KeptOn");
    lab.patch("m3h", "web", json!({"bootScript": "true"}));
    lab.wait("m3h", "web", "a remark", |web| {
        condition(web, "Outdated")["status"] == "True" && web["status"]["ready"] == true
    });
    lab.wait_converged("rack-1");
    let kinds = "m3h,data,datatemplate,bmh,addresspool,secret";
    let versions = lab.resource_versions(kinds);
    lab.apply(object("DataTemplate", "poke", json!({})));
    lab.wait_reason("datatemplate", "poke", "Ready");
    delete(&lab, "datatemplate", "poke");
    assert_eq!((lab.resource_versions(kinds), rack.truth(3).installer_boots), (versions, 1));
    assert_eq!(rack.truth(3).power_offs, 0);

    lab.patch("m3h", "web", json!({"image": rack.image("other")}));
    wait_until("the other image", || rack.truth(3).image.as_deref() == Some("other.raw.gz"));
    let again = wait_message(&lab, "m3h", "web", "CalledHome", host);
    assert_eq!(
        (condition(&again, "Outdated"), &again["status"]["addresses"]),
        (&Value::Null, &web["status"]["addresses"])
    );

    delete(&lab, "m3h", "web");
    let (truth, spec) = (rack.truth(3), lab.get("bmh", host)["spec"].take());
    assert_eq!((truth.power, truth.installer_boots), (Power::Off, 3));
    assert_eq!(spec.as_object().unwrap().keys().collect::<Vec<_>>(), ["bmc", "online"]);
    assert_eq!(
        (owners(&lab, "data").len(), lab.list("data").len(), lab.get("secret", "web-userdata")),
        (0, 0, Value::Null)
    );
    assert!(rack.truths()[..3].iter().all(|truth| truth.power_ons == 0));
}
