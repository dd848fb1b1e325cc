use std::{fs, io::Write, process::Stdio};

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::wait_until;
use rackwright_protocol::bmc::Fingerprint;
use serde_json::{Value, json};

use crate::{
    client::{Client, Tool},
    site::{INDEX, STORAGE, Site, content, has},
};

fn metadata(version: &str) -> Value {
    json!({"manufacturer": "acme", "type": "a1", "package": "bios", "version": version})
}

fn announcement(version: &str, bytes: &[u8]) -> Value {
    let (checksum, size) = (Fingerprint::of(bytes).to_string(), bytes.len());
    json!({"packageData": {"metadata": metadata(version), "filename": "b.bin", "checksum": checksum, "size": size}})
}

fn parts(id: &Value, bytes: &[u8]) -> Vec<Value> {
    let part = |(part, chunk)| json!({"id": id, "part": part, "chunk": STANDARD.encode(chunk)});
    bytes.chunks(200_000).enumerate().map(part).collect()
}

fn upload(client: &Client, init: &str, announcement: Value, bytes: &[u8]) -> Result<Value, String> {
    let id = client.stream(STORAGE, init, &[announcement])?[0]["id"].clone();
    Ok(client.stream(STORAGE, "Upload", &parts(&id, bytes))?.remove(0))
}

pub fn packages(admin: &Client) {
    let (site, bytes) = (admin.site, content(if admin.tool == Tool::Curl { 600_001 } else { 600_002 }));
    let (good, before) = (announcement("2.0", &bytes), site.files());
    let with = |pointer: &str, value: Value| {
        let mut changed = good.clone();
        *changed.pointer_mut(&format!("/packageData{pointer}")).unwrap() = value;
        changed
    };
    for (pointer, value) in [
        ("/filename", json!("../b.bin")),
        ("/filename", json!("a/b.bin")),
        ("/metadata/package", json!("../bios")),
        ("/metadata/version", json!("../2.0")),
        ("/checksum", json!("abc")),
        ("/size", json!(0)),
        ("/size", json!(9_000_000_000_u64)),
    ] {
        admin.refused(STORAGE, "InitUpload", with(pointer, value), &["invalid_argument"]);
    }
    let other_model = with("/metadata/type", json!("B2"));
    admin.refused(
        STORAGE,
        "InitUpload",
        other_model,
        &["failed_precondition", r#"there are "Acme Inc." "A1""#],
    );

    let fails = |announcement: Value, bytes: &[u8], expected: &[&str]| {
        has(&upload(admin, "InitUpload", announcement, bytes).unwrap_err(), expected);
    };
    fails(good.clone(), &bytes[..bytes.len() - 1], &["invalid_argument", "bytes, not"]);
    fails(announcement("2.0", b"ab"), b"abc", &["invalid_argument", "more than the 2 bytes"]);
    fails(announcement("2.0", b"abd"), b"abc", &["invalid_argument", "checksum"]);
    fails(with("/size", json!(200 << 20)), b"abc", &["resource_exhausted", "does not fit"]);
    let mut cut = announcement("2.0", b"PK\x03\x04 and no more");
    cut["packageData"]["filename"] = json!("b.fwpkg");
    fails(cut, b"PK\x03\x04 and no more", &["invalid_argument", "damaged zip"]);
    let mut swapped = parts(&admin.call(STORAGE, "InitUpload", good.clone())["id"], &bytes);
    swapped.swap(2, 3);
    has(&admin.stream(STORAGE, "Upload", &swapped).unwrap_err(), &["part 3 came where 2 was due"]);
    wait_until("nothing to be left", || site.files() == before);
    assert!(site.lab.list("firmwarepackages").is_empty());

    let whole = parts(&admin.call(STORAGE, "InitUpload", good.clone())["id"], &bytes);
    site.grant("rackwright.dev", "firmwarepackages", "create", &[]);
    admin.guest().refused(STORAGE, "Upload", json!({"id": whole[0]["id"]}), &["not_found"]);
    let stored = admin.stream(STORAGE, "Upload", &whole).unwrap().remove(0);
    assert_eq!(
        [&stored["status"], &stored["sha256"]],
        [&json!("TRANSFER_STATUS_OK"), &good["packageData"]["checksum"]]
    );
    admin.refused(STORAGE, "Upload", json!({"id": whole[0]["id"]}), &["not_found"]);

    let offer = admin.call(STORAGE, "InitDownload", json!({"metadata": metadata("2.0")}));
    assert_eq!(offer["packageData"]["checksum"], stored["sha256"]);
    admin.guest().refused(STORAGE, "Download", json!({"id": offer["id"]}), &["not_found"]);
    let received = admin.stream(STORAGE, "Download", &[json!({"id": offer["id"]})]).unwrap();
    let chunks = received.iter().flat_map(|part| STANDARD.decode(part["chunk"].as_str().unwrap()).unwrap());
    assert!(chunks.eq(bytes.iter().copied()) && received[1]["part"] == "1");
    admin.refused(STORAGE, "InitDownload", json!({"metadata": metadata("9")}), &["not_found"]);

    assert_eq!(upload(&admin.guest(), "InitUpload", good.clone(), &bytes).unwrap(), stored);
    admin.refused(STORAGE, "InitUpload", announcement("2.0", b"abc"), &["already_exists", "other bytes"]);
    let by_md5 = |version| {
        let mut announcement = announcement(version, b"abc");
        announcement["packageData"]["checksum"] = json!("900150983CD24FB0D6963F7D28E17F72");
        announcement
    };
    fails(by_md5("2.0"), b"abc", &["already_exists"]);
    let package = site.lab.get("firmwarepackage", stored["name"].as_str().unwrap());
    assert_eq!(
        [&package["spec"]["manufacturer"], &package["spec"]["checksum"]],
        [&json!("Acme Inc."), &stored["sha256"]]
    );
    assert_eq!(admin.call(STORAGE, "ListPackages", json!({}))["packages"][0]["name"], stored["name"]);
    assert_eq!(site.files(), [before[0] + 1, 0]);
    assert_eq!(
        upload(admin, "InitUpload", by_md5("2.1"), b"abc").unwrap()["sha256"],
        Fingerprint::of(b"abc").to_string()
    );
}

pub fn catalogues(admin: &Client) {
    let send = |client: &Client, text: &str| {
        let (checksum, size) = (Fingerprint::of(text.as_bytes()).to_string(), text.len());
        upload(
            client,
            "InitCatalogUpload",
            json!({"name": "ours", "checksum": checksum, "size": size}),
            text.as_bytes(),
        )
    };
    let (lab, before) = (&admin.site.lab, admin.site.files());
    has(&send(admin, "<Manifest><Software").unwrap_err(), &["invalid_argument", "broken"]);
    assert_eq!((admin.site.files(), lab.get("fwcatalog", "ours")), (before, Value::Null));

    admin.site.grant("rackwright.dev", "firmwarecatalogs", "create", &[]);
    let first = send(&admin.guest(), INDEX).unwrap();
    assert_eq!(lab.get("fwcatalog", "ours")["spec"], json!({"sha256": first["sha256"]}));
    let newer = INDEX.replace("3.0", "3.1");
    has(&send(&admin.guest(), &newer).unwrap_err(), &["permission_denied", "patch firmwarecatalogs"]);
    lab.patch(
        "fwcatalog",
        "ours",
        json!({"sha256": null, "url": "http://127.0.0.1:8443/", "credentialsName": "c"}),
    );
    let second = send(admin, &newer).unwrap();
    assert_eq!(
        lab.get("fwcatalog", "ours")["spec"],
        json!({"sha256": second["sha256"], "credentialsName": "c"})
    );
}

pub fn raw(site: &Site) {
    let (admin, bytes) = (Client { site, tool: Tool::Curl, token: site.admin.clone() }, content(5_000_000));
    fs::write(site.lab.path("sent"), &bytes).unwrap();
    let path = |method, request| {
        format!("api/v1/transfers/{}", admin.call(STORAGE, method, request)["id"].as_str().unwrap())
    };
    let curl = |token, path: &str, flags: &[&str]| site.lab.run(site.curl(token, path).args(flags), "");
    for version in ["--http1.1", "--http2"] {
        let up = path("InitUpload", announcement(version, &bytes));
        has(&curl("", &up, &[version, "-T", "sent"]).unwrap(), &["401"]);
        let short = path("InitUpload", announcement("short", &bytes[..100_000]));
        has(&curl(&site.admin, &short, &[version, "-T", "sent"]).unwrap(), &["more than the 100000 bytes"]);
        has(&curl(&site.admin, &up, &[version, "-T", "sent"]).unwrap(), &["TRANSFER_STATUS_OK"]);
        let down = path("InitDownload", json!({"metadata": metadata(version)}));
        curl(&site.admin, &down, &[version, "-fo", version.trim_start_matches('-')]).unwrap();
        assert!(fs::read(site.lab.path(version.trim_start_matches('-'))).unwrap() == bytes);

        let (up, before) = (path("InitUpload", announcement("cut", &bytes)), site.files());
        let mut client =
            site.curl(&site.admin, &up).args([version, "-T", "-"]).stdin(Stdio::piped()).spawn().unwrap();
        client.stdin.as_ref().unwrap().write_all(&bytes[..1_000_000]).unwrap();
        wait_until("a half-written file", || site.files()[1] == 1);
        client.kill().unwrap();
        client.wait().unwrap();
        wait_until("it to go", || site.files() == before);
    }
    assert_eq!(site.lab.list("firmwarepackages").len(), 2);
}
