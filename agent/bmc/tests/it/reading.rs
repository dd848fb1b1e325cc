use rackwright_bmc::{Error, MAX_SYSTEMS};
use serde_json::json;

use crate::server::*;

async fn paths(server: &Server) -> Result<Vec<String>, Error> {
    Ok(server.login().await.systems().await?.into_iter().map(|system| system.path).collect())
}

#[tokio::test]
async fn pages_are_followed_until_they_loop() {
    let server = Server::start().await;
    let page = |member, next| json!({"Members": [link(member)], "Members@odata.nextLink": next});
    server.set(HOSTS, page("/r/hosts/b", "/r/hosts?$skip=1"));
    server.set("/r/hosts?$skip=1", page(HOST, "/R/Hosts/"));
    server.set("/r/hosts/b", host());
    assert_eq!(paths(&server).await.unwrap(), [HOST, "/r/hosts/b"]);
}

#[tokio::test]
async fn endless_pages_huge_bodies_and_crowds_are_cut_off() {
    let server = Server::start().await;
    let crowd: Vec<String> = (0..70).map(|n| format!("/r/hosts/{n}")).collect();
    crowd.iter().for_each(|path| server.set(path, host()));
    server.set(HOSTS, collection(&crowd.iter().map(String::as_str).collect::<Vec<_>>()));
    assert_eq!(paths(&server).await.unwrap().len(), MAX_SYSTEMS);

    server.answer("GET", HOST, Answer::json(200, &json!({"Model": "x".repeat(3 << 20)})));
    assert!(matches!(server.login().await.state(HOST).await, Err(Error::Malformed(_))));

    server.rule(|request, _| {
        let page = json!({"Members": [], "Members@odata.nextLink": format!("{}x", request.path)});
        request.path.starts_with(HOSTS).then(|| Answer::json(200, &page))
    });
    assert!(matches!(paths(&server).await, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn links_and_redirects_never_lead_to_another_endpoint() {
    let (server, elsewhere) = (Server::start().await, Server::start().await);
    let foreign = format!("http://{}{HOST}", elsewhere.endpoint.address);
    server.set(HOSTS, collection(&[&foreign, "/r/away", "/r/circle", "/r/moved"]));
    server.answer("GET", "/r/away", Answer::status(307).with("Location", &foreign));
    server.answer("GET", "/r/circle", Answer::status(302).with("Location", "/r/circle"));
    server.answer("GET", "/r/moved", Answer::status(308).with("Location", HOST));
    assert_eq!(paths(&server).await.unwrap(), ["/r/moved"]);
    assert!(matches!(server.login().await.state(&foreign).await, Err(Error::Refused(_))));

    server.answer("POST", SESSIONS, Answer::status(307).with("Location", &foreign));
    assert!(server.try_login().await.is_err());
    assert!(elsewhere.state().log.is_empty());
}

#[tokio::test]
async fn a_failing_system_hides_no_other_and_a_gpu_board_never_stands_in() {
    let server = Server::start().await;
    server.set(HOSTS, collection(&["/r/hosts/0", "/r/hosts/1", "/r/hosts/gpu", HOST]));
    server.set("/r/hosts/gpu", json!({"Actions": {"#ComputerSystem.Reset": {"target": RESET}}}));
    server.answer("GET", "/r/hosts/0", Answer::status(503));
    server.answer("GET", "/r/hosts/1", Answer::HangUp);
    assert_eq!(paths(&server).await.unwrap(), [HOST]);
    server.answer("GET", HOST, Answer::status(503));
    assert!(matches!(paths(&server).await, Err(Error::Busy(_))));
}

#[tokio::test]
async fn identity_comes_from_the_chassis_only_where_missing_and_not_shared() {
    let server = Server::start().await;
    server.set(HOST, json!({"IndicatorLED": "Off", "Links": {"Chassis": [link("/r/box")]}}));
    server.set("/r/box", json!({"SerialNumber": "C9"}));
    let mut bmc = server.login().await;
    let before = server.state().log.len();
    assert_eq!(bmc.state(HOST).await.unwrap().identity.serial.as_deref(), Some("S1"));
    assert_eq!(server.state().log.len(), before + 1);

    server.set(HOST, json!({"SerialNumber": "N/A"}));
    assert_eq!(bmc.state(HOST).await.unwrap().identity.serial.as_deref(), Some("C9"));
    server.set("/r/box", json!({"Links": {"ComputerSystems": [link(HOST), link("/r/hosts/b")]}}));
    assert_eq!(bmc.state(HOST).await.unwrap().identity.serial, None);
}

#[tokio::test]
async fn an_error_empties_one_part_but_a_lost_connection_fails_the_inventory() {
    let server = Server::start().await;
    server.set(HOST, json!({"Storage": link("/r/storage"), "EthernetInterfaces": link("/r/nics")}));
    server.set("/r/nics", collection(&["/r/nics/1"]));
    let latin = b"{\"Id\": \"\xb5\", \"MACAddress\": \"00:00:00:00:00:00\", \"PermanentMACAddress\": \"0CC47A0B8420\"}";
    server.answer("GET", "/r/nics/1", Answer::Reply(200, vec![], latin.into()));
    let mut bmc = server.login().await;
    for status in [404, 500, 501, 503] {
        server.answer("GET", "/r/storage", Answer::Reply(status, vec![], b"<html>".into()));
        let hardware = bmc.hardware(HOST).await.unwrap();
        assert_eq!((hardware.nics[0].mac.to_hex().as_str(), hardware.disks.len()), ("0cc47a0b8420", 0));
    }
    server.answer("GET", "/r/storage", Answer::HangUp);
    assert!(matches!(bmc.hardware(HOST).await, Err(Error::Unreachable(_))));
}

#[tokio::test]
async fn a_read_is_repeated_once_when_its_idle_connection_turns_out_dead() {
    let server = Server::start().await;
    let mut bmc = server.login().await;
    let mut hang_up = Some(Answer::HangUp);
    server.rule(move |_, _| hang_up.take());
    bmc.state(HOST).await.unwrap();
    assert_eq!(server.requests("GET", HOST).len(), 2);
}

#[tokio::test]
async fn unusable_and_repeated_macs_are_dropped_and_no_body_is_asked_for_compressed() {
    let server = Server::start().await;
    let good = "02:00:00:00:00:01";
    let paths = ["/r/nics/1", "/r/nics/2", "/r/nics/3", "/r/nics/4", "/r/nics/5", "/r/nics/6"];
    let macs = ["", "00:00:00:00:00:00", "Not Available", good, good, "02:00:00:00:00:02"];
    for (path, mac) in paths.into_iter().zip(macs) {
        server.set(path, json!({"MACAddress": mac}));
    }
    server.set(paths[5], json!({"Id": "ToManager"}));
    server.set("/r/nics", collection(&paths));
    server.set(HOST, json!({"EthernetInterfaces": link("/r/nics")}));
    let nics = server.login().await.hardware(HOST).await.unwrap().nics;
    assert_eq!(nics.iter().map(|nic| nic.mac.to_string()).collect::<Vec<_>>(), [good]);
    assert!(server.state().log.iter().all(|request| request.header("accept-encoding") == Some("identity")));
}

#[tokio::test]
async fn a_takeover_and_an_inventory_read_little_twice() {
    let server = Server::start().await;
    server.set(HOST, json!({"Links": {"ManagedBy": [link("/r/bmc")]}}));
    server.set("/r/bmc", json!({"FirmwareVersion": "1"}));
    let mut bmc = server.login().await;
    server.state().log.clear();
    bmc.password_rules().await.unwrap();
    bmc.ensure_account(&rackwright_protocol::bmc::Credentials::new("metal", "pw")).await.unwrap();
    bmc.systems().await.unwrap();
    bmc.hardware(HOST).await.unwrap();
    bmc.log(HOST).await.unwrap();
    for path in ["/r/accounts", "/r/users/2", "/r/users/new", HOSTS, "/r/bmc"] {
        assert_eq!(server.requests("GET", path).len(), 1, "{path}");
    }
    // Twice only if this machine stalled in between.
    assert!(server.requests("GET", HOST).len() <= 2);
}

#[tokio::test]
async fn of_pcie_devices_only_display_and_compute_cards_are_gpus() {
    let server = Server::start().await;
    let devices = [
        ("NVIDIA Corporation", "A100", "DisplayController"),
        ("NVIDIA Corporation", "ConnectX-7", "NetworkController"),
        ("Matrox", "G200eW3 Graphics Controller", "DisplayController"),
        ("Acme", "GPU riser", "Bridge"),
        ("Advanced Micro Devices, Inc. [AMD/ATI]", "MI300X", "ProcessingAccelerators"),
    ];
    let paths = Vec::from_iter((0..devices.len()).map(|at| format!("/r/pcie/{at}")));
    for (path, (maker, name, class)) in paths.iter().zip(devices) {
        let function = format!("{path}/0");
        server.set(
            path,
            json!({"Manufacturer": maker, "Name": name, "Links": {"PCIeFunctions": [link(&function)]}}),
        );
        server.set(&function, json!({"DeviceClass": class}));
    }
    server.set(HOST, json!({"PCIeDevices": Vec::from_iter(paths.iter().map(|path| link(path)))}));
    let gpus = server.login().await.hardware(HOST).await.unwrap().gpus;
    assert_eq!(Vec::from_iter(gpus.into_iter().filter_map(|gpu| gpu.model)), ["A100", "MI300X"]);
}

#[tokio::test]
async fn a_body_may_have_2_mib_a_value_128_characters_and_a_read_3_redirects() {
    let server = Server::start().await;
    server.set(HOST, json!({"Manufacturer": "ä".repeat(128), "Model": "ä".repeat(129)}));
    let mut bmc = server.login().await;
    let identity = bmc.state(HOST).await.unwrap().identity;
    assert_eq!([identity.manufacturer, identity.model], [Some("ä".repeat(128)), Some("ä".repeat(128))]);

    for hop in 1..=4 {
        let next = if hop == 1 { HOST.to_owned() } else { format!("/r/hop/{}", hop - 1) };
        server.answer("GET", &format!("/r/hop/{hop}"), Answer::status(308).with("Location", &next));
    }
    bmc.state("/r/hop/3").await.unwrap();
    assert!(bmc.state("/r/hop/4").await.is_err());

    let padded = |size: usize| {
        let mut body = host().to_string().into_bytes();
        body.resize(size, b' ');
        Answer::Reply(200, Vec::new(), body)
    };
    server.answer("GET", HOST, padded(2 << 20));
    bmc.state(HOST).await.unwrap();
    server.answer("GET", HOST, padded((2 << 20) + 1));
    assert!(matches!(bmc.state(HOST).await, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn a_collection_may_have_1024_members_and_128_pages() {
    for over in [0, 1] {
        let judge = |outcome: Result<Vec<String>, Error>, hosts: usize| match outcome {
            Ok(found) => assert_eq!((over, found.len()), (0, hosts)),
            Err(error) => assert!(over == 1 && matches!(error, Error::Malformed(_)), "{error}"),
        };
        let server = Server::start().await;
        let crowd: Vec<String> = (0..1024 + over).map(|n| format!("/r/hosts/{n:04}")).collect();
        crowd[..MAX_SYSTEMS].iter().for_each(|path| server.set(path, host()));
        server.set(HOSTS, collection(&crowd.iter().map(String::as_str).collect::<Vec<_>>()));
        judge(paths(&server).await, MAX_SYSTEMS);

        let last = 128 + over;
        for page in 1..last {
            let path = if page == 1 { HOSTS.to_owned() } else { format!("/r/page/{page}") };
            server.set(
                &path,
                json!({"Members": [], "Members@odata.nextLink": format!("/r/page/{}", page + 1)}),
            );
        }
        server.set(&format!("/r/page/{last}"), collection(&[HOST]));
        judge(paths(&server).await, 1);
    }
}

#[tokio::test]
async fn the_129th_nic_disk_gpu_and_pcie_device_is_left_out() {
    let server = Server::start().await;
    // Each resource passes for all four.
    let parts = Vec::from_iter((1..=129).map(|number| {
        let (path, mac) = (format!("/r/parts/{number}"), format!("02:00:00:00:00:{number:02x}"));
        server.set(&path, json!({"Id": "GPU", "Model": "M1", "ProcessorType": "GPU", "MACAddress": mac}));
        link(&path)
    }));
    server.set("/r/parts", json!({"Members": parts}));
    server.set("/r/storage", collection(&["/r/storage/1"]));
    server.set("/r/storage/1", json!({"Drives": parts}));
    server.set(
        HOST,
        json!({"EthernetInterfaces": link("/r/parts"), "Processors": link("/r/parts"), "Storage": link("/r/storage")}),
    );
    let hardware = server.login().await.hardware(HOST).await.unwrap();
    assert_eq!([hardware.nics.len(), hardware.disks.len(), hardware.gpus.len()], [128; 3]);

    server.set(
        HOST,
        json!({"EthernetInterfaces": null, "Processors": null, "Storage": null, "PCIeDevices": parts}),
    );
    assert_eq!(server.login().await.hardware(HOST).await.unwrap().gpus.len(), 128);
}
