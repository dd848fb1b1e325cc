//! Scans of real BMCs' recorded trees, against the sample catalogues.

use std::{collections::HashMap, path::Path, sync::Arc};

use axum::{
    Json, Router,
    http::{Method, StatusCode, Uri},
};
use rackwright_bmc::{Bmc, Trust};
use rackwright_catalog::{Device, Lookup, Model};
use rackwright_protocol::{
    bmc::{Credentials, Endpoint, Protocol},
    firmware::Inventory,
};
use serde_json::Value;

use crate::{DELL, HPE, read};

async fn scan(name: &str) -> Option<Inventory> {
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../../shared/data/redfish/{name}.json"));
    let Ok(bytes) = std::fs::read(&file) else {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", file.display());
        eprintln!("skipped: {} is missing", file.display());
        return None;
    };
    let key = |path: &str| path.trim_end_matches('/').to_lowercase();
    let tree: HashMap<String, Value> = serde_json::from_slice(&bytes).unwrap();
    let tree: Arc<HashMap<_, _>> =
        Arc::new(tree.into_iter().map(|(path, body)| (key(&path), body)).collect());
    let answer = move |method: Method, uri: Uri| {
        let body = tree.get(&key(&uri.to_string())).or(tree.get(&key(uri.path()))).cloned();
        let body = body.map(Json).ok_or(StatusCode::NOT_FOUND);
        std::future::ready(if method == Method::GET { body } else { Err(StatusCode::METHOD_NOT_ALLOWED) })
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Endpoint { protocol: Protocol::RedfishHttp, address: listener.local_addr().unwrap() };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());

    let credentials = Credentials { username: "admin".into(), password: "any".into() };
    let mut bmc = Bmc::login(endpoint, Trust::Any, &credentials).await.unwrap();
    let system = bmc.systems().await.unwrap().remove(0);
    Some(bmc.scan(&system.path).await.unwrap())
}

/// Each component's version, and the file that fits it.
fn matches(inventory: &Inventory, catalog: &str) -> Vec<String> {
    let (lookup, model) = (Lookup::new(read(catalog)), Model::new("any", "any"));
    let mut found = Vec::new();
    for one in &inventory.components {
        let device = Device { model: &model, system_id: inventory.system_id, name: &one.name, ids: &one.ids };
        let runs = one.version.as_deref().unwrap_or_default();
        found
            .extend(lookup.fitting(device, 99).iter().map(|entry| format!("{runs} -> {}", entry.filename())));
    }
    found.sort();
    found
}

#[tokio::test]
async fn the_r750_gets_its_own_packages_and_no_other_models() {
    let Some(r750) = scan("dell-r750-idrac9").await else { return };
    assert_eq!(
        matches(&r750, DELL),
        [
            "1.13.2 -> BIOS_R750_WN64_1.14.1.EXE",
            "3.67 -> Backplane__231_3.72.EXE",
            "32.41.1000 -> Network_WN64_32.42.1000.EXE",
            "7.10.30.00 -> iDRAC_WN64_7.10.50.00.EXE",
        ]
    );
    assert_eq!(matches(&r750, HPE), [""; 0]);
}

#[tokio::test]
async fn the_dl385_gets_its_own_packages_and_no_other_models() {
    let Some(dl385) = scan("hpe-dl385-ilo5").await else { return };
    assert_eq!(
        matches(&dl385, HPE),
        [
            "0x30 -> CPLD_DL385_3131.fwpkg",
            "2.72 Sep 04 2022 -> ilo5_301.fwpkg",
            "5.32 -> SR_Gen10_6.52.fwpkg",
            "A42 v2.60 (08/11/2022) -> A42_2.90_10_27_2023.fwpkg",
        ]
    );
    assert_eq!(matches(&dl385, DELL), [""; 0]);
}

#[tokio::test]
async fn other_makers_servers_get_nothing() {
    for name in ["lenovo-sr670v2-xcc", "supermicro-sys821ge"] {
        let Some(inventory) = scan(name).await else { return };
        assert!(!inventory.components.is_empty());
        assert_eq!([matches(&inventory, DELL), matches(&inventory, HPE)], [[""; 0]; 2]);
    }
}
