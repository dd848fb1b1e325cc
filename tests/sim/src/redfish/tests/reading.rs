use serde_json::{Value, json};

use super::{SYSTEM, client};

#[test]
fn pages_hold_every_member_once_whatever_the_count_says() {
    for (looping, end) in [(false, Value::Null), (true, json!("/redfish/v1/Systems/1/Processors?$skip=0"))] {
        let mut bmc = client(&format!("gpus: 4, pageSize: 2, countError: -3, loopingPages: {looping}"));
        let (mut next, mut ids) = (json!("/Systems/1/Processors"), Vec::new());
        for _ in 0..3 {
            let page = bmc.get(&next.as_str().unwrap().replace("/redfish/v1", ""));
            let paths = page["Members"]
                .as_array()
                .unwrap()
                .iter()
                .map(|member| member["@odata.id"].as_str().unwrap());
            ids.extend(paths.map(|path| path.rsplit('/').next().unwrap().to_owned()));
            assert_eq!(page["Members@odata.count"], 2);
            next = page["Members@odata.nextLink"].clone();
        }
        assert_eq!((ids.join(" ").as_str(), next), ("1 GPU1 GPU2 GPU3 GPU4", end));
    }
}

#[test]
fn a_gpu_board_comes_first_and_sleeps_with_the_host() {
    const BOARD: &str = "/Systems/HGX_Baseboard_0";
    let mut bmc = client("gpus: 2, gpuPlace: board");
    assert_eq!(bmc.get("/Systems")["Members"][0]["@odata.id"], format!("/redfish/v1{BOARD}"));
    assert_eq!(
        [BOARD, "/Managers/HGX_BMC_0", SYSTEM].map(|path| bmc.send("GET", path, Value::Null)),
        [503, 503, 200]
    );
    bmc.reset("On");
    assert!(bmc.get(BOARD)["Actions"].is_null());
    let all = bmc.crawl();
    assert!(all.contains("hgx_baseboard_0/processors/gpu2") && !all.contains("/1/processors/gpu"));
}

#[test]
fn gpus_can_show_only_as_pcie_devices() {
    let all = client("gpus: 2, gpuPlace: pcieDevices").crawl();
    assert!(all.contains("pciedevices/gpu2/pciefunctions/1") && !all.contains("processors/gpu"));
}

#[test]
fn edits_change_one_resource_and_not_the_truth() {
    let mut bmc = client(
        "edits: [{path: /Systems/1, set: {/SerialNumber: ' ', /Status/Health: Odd, /Links/Chassis/1: 7}, remove: [/UUID, /No/Such]}]",
    );
    let system = bmc.get(SYSTEM);
    assert_eq!([&system["SerialNumber"], &system["Status"]["Health"]], [" ", "Odd"]);
    assert!(system.get("UUID").is_none() && system["Links"]["Chassis"][1] == 7);
    assert_eq!(bmc.get("/Chassis/1")["SerialNumber"], bmc.server.identity.serial);
}

#[test]
fn a_message_can_be_an_object_of_another_version() {
    let error = &client("messageAsObject: true, messageVersion: 4").get("/Nothing")["error"];
    assert_eq!(error["@Message.ExtendedInfo"]["MessageId"], "Base.1.4.ResourceMissingAtURI");
}
