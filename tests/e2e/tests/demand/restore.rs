use rackwright_e2e::{Lab, SimRack, netns, object};
use serde_json::json;

use crate::support::{delete, pool, template, text, wait_message};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_restored_cluster_takes_no_other_system_for_its_own_and_gives_out_no_address_in_use() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 3, json!({}));
    let hosts = [0, 1, 2].map(|index| rack.server(index));
    lab.apply(pool("data", "192.0.2.0/28", "192.0.2.1"));
    lab.apply(template("web", "data"));
    let run = |lab: &Lab, name: &str, index: usize| {
        lab.kubectl(&["label", "--overwrite", "bmh", &hosts[index], &format!("place={index}")]);
        let selector = json!({"matchLabels": {"place": index.to_string()}});
        let spec =
            json!({"image": rack.image("demo"), "dataTemplate": {"name": "web"}, "hostSelector": selector});
        lab.apply(object("Metal3Host", name, spec));
        text(&wait_message(lab, "m3h", name, "CalledHome", "")["status"]["addresses"][0]["address"])
    };
    let first = run(&lab, "kept", 0);
    lab.back_up();

    // Its address goes to another host, and its host to another Metal3Host of the same image.
    delete(&lab, "m3h", "kept");
    assert_eq!(run(&lab, "heir", 1), first);
    let second = run(&lab, "usurper", 0);
    lab.restore();
    lab.resume("rack-1");

    wait_message(&lab, "m3h", "kept", "AddressTaken", &format!("BareMetalHost {} has {first}", hosts[1]));
    for index in [0, 1] {
        let used = rack.truth(index).address.unwrap().to_string();
        lab.wait("bmh", &hosts[index as usize], "the boot address in use", |host| {
            host["status"]["address"] == used
        });
    }
    assert!(![&first, &second].contains(&&run(&lab, "new", 2)));
    for host in [&hosts[1], &hosts[0]] {
        lab.wait_reason("bmh", host, "UnexplainedInstall");
        lab.annotate("bmh", host, &format!("rackwright.dev/confirm-wipe={host}"));
    }
    wait_message(&lab, "m3h", "kept", "CalledHome", "");
    assert_eq!(rack.truth(0).network_data.unwrap()["networks"][0]["ip_address"], first);
}
