use rackwright_bmc::Error;
use rackwright_protocol::firmware::{BIOS, BMC, Component, Inventory, MAX_COMPONENTS};
use serde_json::{Value, json};

use crate::{
    recorded::{load, serve},
    server::*,
    updatable::{INVENTORY, MANAGER, SERVICE, updatable},
};

async fn scan(name: &str) -> Option<Inventory> {
    let mut bmc = serve(name).await?.login().await;
    let path = bmc.systems().await.unwrap().remove(0).path;
    Some(bmc.scan(&path).await.unwrap())
}

fn lines(inventory: &Inventory) -> Vec<String> {
    let line = |it: &Component| format!("{}={}", it.name, it.version.as_deref().unwrap_or_default());
    inventory.components.iter().map(line).collect()
}

#[tokio::test]
async fn every_recording_has_the_expected_bios_and_bmc_and_no_spare_image() {
    let Some(Value::Object(expected)) = load("expected") else { return };
    for (name, expected) in expected {
        let mut bmc = serve(&name).await.unwrap().login().await;
        for system in expected["systems"].as_array().unwrap() {
            let inventory = bmc.scan(system["path"].as_str().unwrap()).await.unwrap();
            for (component, key) in [(BIOS, "bios_version"), (BMC, "bmc_firmware_version")] {
                assert_eq!(
                    inventory.components.iter().filter(|it| it.name == component).count(),
                    1,
                    "{name}"
                );
                // Only the Cray's inventory has the BMC's version.
                let cray = "nc.1.6.19-5-shasta-release.arm.2022-02-25T01:38:09+00:00.d20b426";
                assert!(
                    inventory.runs(component, system[key].as_str().unwrap_or(cray)),
                    "{name}: {component}"
                );
            }
            assert_eq!(inventory.updatable, expected["update_methods"] != json!([]), "{name}");
            assert!(inventory.components.is_sorted_by_key(|it| (&it.name, &it.version)), "{name}");
            let all = format!("{inventory:?}").to_lowercase();
            for spare in ["backup", "golden", "staging", "redundant", "recovery", "1.6.5", "6.00.30.00", "-*"]
            {
                assert!(!all.contains(spare), "{name}: {spare}");
            }
        }
    }
}

#[tokio::test]
async fn every_recordings_components_have_these_names() {
    for (name, wanted) in NAMES {
        let Some(inventory) = scan(name).await else { return };
        let names: Vec<&str> = inventory.components.iter().map(|it| it.name.as_str()).collect();
        assert_eq!(names.join(" "), *wanted, "{name}");
    }
}

const NAMES: &[(&str, &str)] = &[
    (
        "dell-r750-idrac9",
        "backplane bios bmc cpld dell-bit-uefi-diagnostics dell-emc-idrac-service-module \
         dell-os-driver-pack disk-144da824 lifecycle-controller nic-broadcom-bcm5720 nic-nvidia-15b3a2dc \
         psu tpm",
    ),
    ("dmtf-rackmount1", "bios bmc storage-contoso-simple"),
    ("hpe-cray-ex425", "bios bmc bootloader fpga-mfpga0 fpga-nfpga hpcnet0 managementethernet"),
    (
        "hpe-dl385-ilo5",
        "backplane-sff-12g-x1sas-ubm6-bc backplane-sff-24g-x4nvme-sas-ubm6-bc battery-hpe-smart bios bmc \
         cpld cpld-riser disk-480gb-6g-vk000480gzxrf disk-mzxlr6t4hala000h3 \
         intelligent-platform-abstraction-data intelligent-provisioning nic-bluefield-2-15b3a2d6 \
         nic-connectx-6-100ge-1p-15b3101b nic-intel-i350t4-ocpv3 power-management-controller \
         power-management-controller-bootloader psu storage-hpe-smart-p408i-p-sr-gen10 tpm \
         video-controller",
    ),
    (
        "lenovo-sr670v2-xcc",
        "bios bmc device-10de26b5 device-17aa7819 disk-micron-7450-mtfdkba960tfr \
         disk-micron-7450-mtfdkbz7t6tfr gpu lxpm lxpm-linuxdrivers lxpm-windowsdrivers nic-15b30128 \
         nic-17aa4104 psu storage-marvell-uefi-nvme-driver-bios-1d490306 storage-mv88nr2241 \
         storage-thinksystem-m-nvme-enablement-kit-1d490306 \
         switch-thinksystem-sr670-v2-4x-x16-gen4-dw-sw-gpu",
    ),
    (
        "nvidia-dgx-h100-ami",
        "bios bmc cpld cpldmid erot-bios erot-bmc fpga-hgx fpga-hgx-erot gpu-hgx-erot-sxm \
         gpu-hgx-inforom-sxm gpu-hgx-sxm hgx-bmc hgx-erot-bmc hgx-erot-nvswitch hgx-inforom-nvswitch \
         hgx-nvswitch hgx-pcieretimer pcieretimer psu switch switch-1 switch-hgx switch-hgx-erot",
    ),
    (
        "supermicro-sys821ge",
        "bios bios-me bmc capsule-bios capsule-mcu capsule-me cpld cpld-1-backplane cpld-2 \
         cpld-2-leftsideswitchboard cpld-2-rightsideswitchboard cpld-frontfanboard cpld-mainswitchboard \
         cpld-rearfanboard disk fpga-hgx fpga-hgx-erot gpu gpu-hgx-erot-sxm gpu-hgx-inforom-sxm \
         gpu-hgx-sxm hgx-bmc hgx-erot-bmc hgx-erot-nvswitch hgx-inforom-nvswitch hgx-nvswitch \
         hgx-pcieretimer nic-aoc-stgs-i2t nic-mbf2m516c-cecot nic-mcx75310aas-neat psu psu storage \
         switch-hgx switch-hgx-erot",
    ),
    ("supermicro-x10sdv", "bios bmc"),
];

#[tokio::test]
async fn dell_and_hpe_components_carry_the_ids_that_their_catalogues_use() {
    let (Some(dell), Some(hpe)) = (scan("dell-r750-idrac9").await, scan("hpe-dl385-ilo5").await) else {
        return;
    };
    assert_eq!((dell.system_id, hpe.system_id), (Some(2318), None));
    for (inventory, name, ids) in [
        (&dell, BIOS, "dell:159"),
        (&dell, BMC, "dell:25227"),
        (&dell, "nic-broadcom-bcm5720", "dell:108255 pci:14e4:165f:1028:08ff"),
        (&dell, "disk-144da824", "pci:144d:a824:1028:2127"),
        (
            &hpe,
            BIOS,
            "hpe-class:aa148d2e-6e09-453e-bc6f-63baa5f5ccc4 hpe:00000000-0000-0000-0000-00000000021d \
             hpe:00000000-0000-0000-0000-000001413432",
        ),
        (
            &hpe,
            BMC,
            "hpe-class:2f317b9d-c9e3-4d76-bff6-b9d0d085a952 hpe:4764a662-b342-4fc7-9ce9-258c5d99e815 \
             hpe:c0bcf2b9-1141-49af-aab8-c73791f0349c",
        ),
    ] {
        assert_eq!(inventory.components.iter().find(|it| it.name == name).expect(name).ids.join(" "), ids);
    }
}

/// Replaces the inventory.
fn list(server: &Server, entries: &[Value]) {
    let paths: Vec<String> = (0..entries.len()).map(|at| format!("{INVENTORY}/{at}")).collect();
    server.state().tree.extend(paths.iter().cloned().zip(entries.iter().cloned()));
    server.set(INVENTORY, collection(&paths.iter().map(String::as_str).collect::<Vec<_>>()));
}

#[tokio::test]
async fn only_the_hosts_own_running_images_are_its_bios_and_bmc() {
    let server = updatable().await;
    server.set(ROOT, json!({"Managers": link("/r/managers")}));
    server.set(HOSTS, collection(&[HOST, "/r/hosts/b"]));
    server.answer("GET", "/r/hosts/b", Answer::status(503));
    server.set(HOST, json!({"BiosVersion": null}));
    server.set(MANAGER, json!({"FirmwareVersion": "2.14"}));
    let hash = |id: &str, version: &str| json!({"Id": id, "Description": "BMC image", "Version": version});
    list(
        &server,
        &[
            json!({"Name": "BIOS", "Version": "neighbour", "RelatedItem": [link("/r/hosts/b/bios")]}),
            json!({"Name": "BMC", "Version": "board", "RelatedItem": [link("/r/managers/gpu")]}),
            hash("1a2b", "2.9"),
            hash("3c4d", "2.14"),
            json!({"Id": "Current-159-1.9__BIOS.Setup.1-1", "Name": "BIOS", "Version": "stored"}),
            json!({"Id": "Installed-159-1.8__BIOS.Setup.1-1", "Name": "BIOS", "Version": "1.8"}),
        ],
    );
    let mut bmc = server.login().await;
    assert_eq!(lines(&bmc.scan(HOST).await.unwrap()), ["bios=1.8", "bmc=2.14", "gpu-bmc=board"]);
    // The inventory shows what was written, and the system what has started.
    server.set(HOST, json!({"BiosVersion": "1.7"}));
    assert!(bmc.scan(HOST).await.unwrap().runs(BIOS, "1.7"));
}

#[tokio::test]
async fn a_passing_error_fails_the_scan_and_a_lasting_one_leaves_the_system_and_manager() {
    for path in [SERVICE, INVENTORY, "/r/update/firmware/psu", MANAGER] {
        let server = updatable().await;
        let mut bmc = server.login().await;
        server.answer("GET", path, Answer::status(503));
        assert!(matches!(bmc.scan(HOST).await, Err(Error::Busy(_))), "{path}");
        server.answer("GET", path, Answer::status(404));
        let inventory = bmc.scan(HOST).await.unwrap();
        assert!(inventory.runs(BIOS, "1.0") && inventory.runs(BMC, "2.0"), "{path}");
        assert_eq!((inventory.updatable, inventory.runs("psu", "3.0")), (path != SERVICE, path == MANAGER));
        let (_, devices, unread) = bmc.scan_for(HOST, "psu").await.unwrap();
        assert_eq!((devices, unread), if path == MANAGER { (1, 0) } else { (0, 1) }, "{path}");
    }
}

#[tokio::test]
async fn members_that_come_expanded_are_not_read_again_and_a_crowd_is_cut_off() {
    let server = updatable().await;
    server.set(ROOT, json!({"ProtocolFeaturesSupported": {"ExpandQuery": {"NoLinks": true}}}));
    let member = |at| json!({"@odata.id": format!("/r/x/{at}"), "Name": format!("A{at}"), "Version": "1"});
    server.set(&format!("{INVENTORY}?$expand=."), json!({"Members": Vec::from_iter((0..200).map(member))}));
    let mut bmc = server.login().await;
    bmc.systems().await.unwrap();
    server.state().log.clear();
    let inventory = bmc.scan(HOST).await.unwrap();
    assert_eq!((server.state().log.len(), inventory.components.len()), (4, MAX_COMPONENTS));
    assert!(inventory.runs(BIOS, "1.0") && inventory.runs(BMC, "2.0"));
}
