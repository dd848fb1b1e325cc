use rackwright_e2e::condition;
use rackwright_sim::Power;
use serde_json::{Value, json};

use super::{Check, Server};
use crate::jobs::power;

pub fn checks() -> Vec<Check> {
    let gpus = |place: &str| json!({"gpus": 4, "gpuPlace": place});
    let running_board = json!({"gpus": 4, "gpuPlace": "board", "poweredOn": true});
    let paged = json!({"gpus": 4, "pageSize": 1, "countError": 3});
    let looping = json!({"gpus": 4, "pageSize": 1, "loopingPages": true, "accounts": "fixedSlots"});
    vec![
        Check(vec![json!({"hostsPerBmc": 2}), json!({})], each_host_of_a_bmc_is_a_server),
        Check(vec![gpus("board")], a_gpu_board_is_no_host),
        Check(
            vec![gpus("processors"), gpus("pcieDevices"), running_board, paged, looping],
            all_show_the_same_hardware,
        ),
    ]
}

fn each_host_of_a_bmc_is_a_server(servers: &[Server]) {
    let [first, second] = servers else { unreachable!() };
    for server in servers {
        assert_eq!(server.hardware()["nics"][0]["mac"], server.truth().macs[0].to_string());
    }
    second.declare(None);
    let board = second.lab.wait("baseboardmanagement", &second.name, "a complaint", |board| {
        condition(board, "Contactable")["reason"] == "UnknownSystem"
    });
    let message = condition(&board, "Contactable")["message"].as_str().unwrap();
    let (advice, paths) = message.rsplit_once(": ").unwrap();
    assert!(advice.contains("spec.connection.system"), "{message}");
    assert_eq!(paths, "/redfish/v1/Systems/1, /redfish/v1/Systems/2");

    second.declare(Some("/redfish/v1/Systems/2"));
    assert_eq!((second.run("on", json!([power("on")])).power_ons, first.truth().power_ons), (1, 0));
    first.install();
    let truth = second.truth();
    assert_eq!((truth.power_offs, truth.boot_changes, truth.disk_touched), (0, 0, false));

    second.lab.lcmctl(&["rotate", &second.name, "--wait"]).unwrap();
    let truth = first.wait("one session for both", |truth| truth.sessions == 1);
    assert_eq!((truth.accounts.len(), truth.password_changes), (2, 1));
}

/// It is listed first, and answers 503 while the host is off.
fn a_gpu_board_is_no_host(servers: &[Server]) {
    let server = &servers[0];
    assert_eq!(server.hardware()["nics"][0]["mac"], server.truth().macs[0].to_string());
    server.install();
}

fn all_show_the_same_hardware(servers: &[Server]) {
    // One that was found on needs approval.
    let running = servers.iter().find(|server| server.truth().power == Power::On).unwrap();
    running.lab.wait_reason("bmh", &running.name, "NotApproved");
    running.lab.patch("oob", &running.name, json!({"approved": true}));
    let summary = |server: &Server| {
        let hardware = server.hardware();
        let count = |list: &Value| list.as_array().map(Vec::len);
        let gpus =
            server.lab.get("bmh", &server.name)["metadata"]["labels"]["hardware.rackwright.dev/gpus"].take();
        let devices = json!([count(&hardware["nics"]), count(&hardware["storage"])]);
        json!({"gpus": gpus, "cpu": hardware["cpu"], "ram": hardware["ramMebibytes"], "devices": devices})
    };
    let plain = summary(&servers[0]);
    assert_eq!((&plain["gpus"], &plain["devices"][0]), (&json!("4"), &json!(2)));
    for server in &servers[1..] {
        assert_eq!(
            (summary(server), server.truth().accounts.len()),
            (plain.clone(), 2),
            "server {}",
            server.index
        );
    }
}
