//! The repository that the binary writes, as Rackwright's readers see it beside the servers' inventories.

use std::{io::Cursor, process::Command};

use rackwright_catalog::{Device, Fwpkg, Lookup, Model, check_fwpkg};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rig::Rig;

async fn follow(rig: &Rig, link: &Value) -> Value {
    rig.to_bmc("GET", link["@odata.id"].as_str().unwrap()).send().await.unwrap().json().await.unwrap()
}

/// What catalogues know an inventory's entry by.
fn ids(entry: &Value) -> Vec<String> {
    let (dell, hpe) = (&entry["Oem"]["Dell"]["DellSoftwareInventory"], &entry["Oem"]["Hpe"]);
    let pci = ["VendorID", "DeviceID", "SubVendorID", "SubDeviceID"]
        .map(|name| dell[name].as_str().unwrap_or_default());
    let tagged = [
        ("dell", &entry["SoftwareId"]),
        ("hpe", &hpe["Targets"][0]),
        ("hpe-class", &hpe["DeviceClass"]),
        ("pci", &json!(pci.join(":"))),
    ];
    tagged.iter().filter_map(|(kind, id)| Some(format!("{kind}:{}", id.as_str()?.to_lowercase()))).collect()
}

#[tokio::test]
async fn each_catalogue_fits_its_servers_and_leads_to_its_files() {
    let rig = Rig::start(|_| json!({})).await;
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright-sim"));
    command.args(["firmware", "repository"]).arg(rig.dir.path().join("repository"));
    assert!(
        command
            .args(["bios=3.1", "bmc=3.2,oldest=1.0", "nic=33.3,behaviour=fails"])
            .status()
            .unwrap()
            .success()
    );
    let refused = command.arg("rom=1.0").output().unwrap();
    assert!(
        !refused.status.success()
            && String::from_utf8_lossy(&refused.stderr).contains("unknown variant `rom`")
    );

    for (profile, name, expected) in [
        ("dell", "Catalog.xml.gz", &["3.1", "3.2", "33.3"][..]),
        ("hpe", "hpe/fwrepodata/fwrepo.json", &["3.1", "3.2", "33.3"]),
        ("lenovo", "index.yaml", &["3.1"]),
        ("openbmc", "index.yaml", &["3.1"]),
    ] {
        rig.change(json!({"profile": profile})).await;
        let response = rig.get(&format!("/repository/{name}")).await;
        let origin = response.url().clone();
        let lookup = Lookup::new(rackwright_catalog::read(&response.bytes().await.unwrap()[..]).unwrap());
        let system = follow(&rig, &rig.read("/Systems").await["Members"][0]).await;
        let kind = if profile == "lenovo" { &system["SKU"].as_str().unwrap()[..4] } else { "FS-1100" };
        let model = Model::new(system["Manufacturer"].as_str().unwrap(), kind);
        let system_id = system["Oem"]["Dell"]["DellSystem"]["SystemID"].as_u64().map(|id| id as u32);

        let mut fitting = Vec::new();
        let inventory = rig.read("/UpdateService/FirmwareInventory").await;
        for member in inventory["Members"].as_array().unwrap() {
            let ids = ids(&follow(&rig, member).await);
            fitting.extend(lookup.fitting(Device { model: &model, system_id, name: "bios", ids: &ids }, 9));
        }
        fitting.sort_by_key(|entry| entry.version());
        fitting.dedup();
        assert_eq!(fitting.iter().map(|entry| entry.version()).collect::<Vec<_>>(), expected, "{profile}");
        for entry in fitting {
            let url = lookup.catalog().locate(entry, Some(&origin), None).unwrap();
            let file = rig.get(url.path()).await.bytes().await.unwrap();
            match entry.checksum() {
                Some(checksum) => assert_eq!(checksum.hex(), hex::encode(Sha256::digest(&file))),
                None => assert_eq!(check_fwpkg(Cursor::new(file)).unwrap(), Fwpkg::Whole),
            }
        }
    }
}
