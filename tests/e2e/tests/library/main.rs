//! Catalogues, packages and the firmware store, with the real coordinator and no agent.

mod repository;

use std::{fs, net::TcpStream, process::Command};

use rackwright_e2e::{Lab, Process, binary, condition, has_program, netns, object, wait_until};
use rackwright_protocol::bmc::Fingerprint;
use serde_json::{Value, json};

use crate::repository::{Repository, reply};

const DELL: &str = include_str!("../../../../coordinator/catalog/tests/samples/Catalog.xml");
/// An archive of one member, by Python's zipfile.
const ZIP: &str = "504b0304140000000000000021005f043dc505000000050000000100000061696d616765504b01021403140000\
    000000000021005f043dc5050000000500000001000000000000000000000080010000000061504b0506000000\
    00010001002f000000240000000000";

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Fingerprint::of(bytes.as_ref()).to_string()
}

fn start(dir: tempfile::TempDir, variables: &[&str], flags: &[&str]) -> Lab {
    let mut command = Command::new("env");
    command.args(["NO_PROXY=127.0.0.0/8"]).args(variables).arg(binary("rackwright-coordinator"));
    command.arg("--standalone").arg(dir.path().join("cluster")).args(flags);
    Lab::around(dir, &command)
}

fn restart(lab: &mut Lab, meanwhile: impl FnOnce()) {
    lab.coordinator.stop();
    meanwhile();
    lab.coordinator.start();
    lab.wait_ready();
}

/// Its file is called as it is, and is `name`'s version of the BMC of an R750.
fn package(lab: &Lab, name: &str, more: Value) {
    let mut spec = json!({"manufacturer": "Dell", "type": "PowerEdge R750", "package": "bmc", "version": name, "filename": name});
    spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    lab.apply(object("FirmwarePackage", name, spec));
}

/// Returns the message.
#[track_caller]
fn wait_package(lab: &Lab, name: &str, reason: &str) -> String {
    let package = lab.wait("fwpackage", name, reason, |one| condition(one, "Stored")["reason"] == reason);
    assert_eq!(package["status"]["sha256"].is_string(), reason == "Stored");
    condition(&package, "Stored")["message"].as_str().unwrap().into()
}

fn declare_r750(lab: &Lab) {
    let spec = json!({"manufacturer": "Dell Inc.", "type": "PowerEdge R750", "scanPeriod": "24h"});
    lab.apply(object("MachineType", "r750", spec));
    let spec =
        json!({"machineTypeRef": {"name": "r750"}, "oobMachineRef": {"name": "one"}, "scanPeriod": "24h"});
    lab.apply(object("Machine", "one", spec));
    let bios = json!({"name": "bios", "version": "1.13.2", "ids": ["dell:159"]});
    let status = json!({"systemID": 2318, "installedPackages": [bios, {"name": "bmc"}]});
    lab.patch_status("machines.lifecycle.ironcore.dev", "one", status);
}

/// The MachineType's status once the scan is answered.
#[track_caller]
fn scan(lab: &Lab, request: &str) -> Value {
    lab.annotate("machinetype", "r750", &format!("rackwright.dev/scan={request}"));
    lab.wait("machinetype", "r750", request, |kind| kind["status"]["lastScanRequest"] == request)["status"]
        .clone()
}

fn versions<'a>(status: &'a Value, name: &str) -> &'a Value {
    let mut all = status["availablePackages"].as_array().into_iter().flatten();
    all.find(|one| one["name"] == name).map_or(&Value::Null, |one| &one["versions"])
}

fn mount(arguments: &[&str]) {
    assert!(Command::new("mount").args(arguments).status().unwrap().success());
}

#[test]
fn catalogues_and_packages_are_checked_kept_and_mended() {
    if !netns::enter() {
        return;
    }
    // It has 8 MiB beyond the reserve, and cannot be written at first.
    let dir = tempfile::tempdir().unwrap();
    let disk = dir.path().join("disk");
    let (folder, blobs) = (disk.to_str().unwrap(), disk.join("sha256"));
    fs::create_dir(&disk).unwrap();
    mount(&["-t", "tmpfs", "-o", "size=1032m,ro", "tmpfs", folder]);
    let mut lab = start(dir, &[], &["--firmware-dir", folder, "--firmware-retention", "5s"]);
    // "tok3n:null", as HPE wants it.
    let vendor = Repository::start("127.0.0.2:8080", Some("Basic dG9rM246bnVsbA=="));
    let other = Repository::start("127.0.0.3:8080", None);
    let at = |path: &str| format!("http://127.0.0.3:8080/{path}");
    vendor.serve("/Catalog.xml", DELL);
    declare_r750(&lab);

    lab.apply_secret("bmc", json!({"token": "bmc-password"}));
    let spec = json!({"url": "http://127.0.0.2:8080/Catalog.xml", "credentialsName": "bmc"});
    lab.apply(object("FirmwareCatalog", "dell", spec));
    assert!(lab.wait_reason("fwcatalog", "dell", "CredentialsUnusable").contains("not of the type"));
    assert_eq!(vendor.heard(""), 0);
    let secret =
        "create secret generic login --type=rackwright.dev/firmware-repository --from-literal=token=tok3n";
    lab.kubectl(&secret.split(' ').collect::<Vec<_>>());
    lab.patch("fwcatalog", "dell", json!({"credentialsName": "login"}));
    assert!(lab.wait_reason("fwcatalog", "dell", "StoreFailed").contains("--firmware-dir"));
    mount(&["-o", "remount,rw", folder]);
    let status = scan(&lab, "first");
    assert_eq!(status["availablePackages"], json!([{"name": "bios", "versions": ["1.14.1"]}]));
    assert_eq!(status["lastScanResult"], "Success");
    assert_eq!((vendor.heard(""), lab.list("fwpackage").len()), (vendor.heard("/Catalog.xml"), 0));

    let newer = DELL.replace("1.14.1", "1.16.0");
    vendor.serve("/Catalog.xml", &newer);
    lab.annotate("fwcatalog", "dell", "rackwright.dev/scan=1");
    lab.wait("machinetype", "r750", "the newer BIOS", |kind| {
        versions(&kind["status"], "bios")[0] == "1.16.0"
    });

    let zip = hex::decode(ZIP).unwrap();
    other.serve("/good", "good");
    other.serve("/whole", &zip);
    other.serve("/cut", &zip[..zip.len() - 9]);
    other.serve("/large", vec![7; 9 << 20]);
    other.answer("/unsized", [&b"HTTP/1.1 200 OK\r\n\r\n"[..], &vec![7; 9 << 20]].concat());
    other.answer("/short", reply("200 OK", 9, b"half"));
    vendor.answer("/moved", reply(&format!("302 Found\r\nlocation: {}", at("good")), 0, b""));
    let md5 = "755f85c2723bb39381c7379a604160d8";
    let cases = [
        (
            "moved.exe",
            json!({"url": "http://127.0.0.2:8080/moved", "catalog": "dell", "checksum": md5}),
            "Stored",
            "",
        ),
        ("whole.fwpkg", json!({"url": at("whole"), "catalog": "dell"}), "Stored", ""),
        ("other.exe", json!({"url": at("good"), "checksum": sha256("evil")}), "Corrupt", "has the checksum"),
        ("longer.exe", json!({"url": at("good"), "size": 5}), "Corrupt", "4 bytes, not 5"),
        ("cut.fwpkg", json!({"url": at("cut")}), "Corrupt", "damaged or cut short"),
        ("page.fwpkg", json!({"url": at("good")}), "Corrupt", "no zip archive"),
        ("short.exe", json!({"url": at("short")}), "Corrupt", "kubectl delete firmwarepackage short.exe"),
        ("absent.exe", json!({"url": at("absent")}), "NotFound", "404"),
        ("upload.exe", json!({"checksum": sha256("late")}), "Missing", "lcmctl package upload"),
    ];
    cases.iter().for_each(|(name, spec, ..)| package(&lab, name, spec.clone()));
    for (name, _, reason, words) in &cases {
        let message = wait_package(&lab, name, reason);
        assert!(message.contains(words), "{name}: {message}");
    }
    for name in ["large", "unsized"] {
        package(&lab, name, json!({"url": at(name)}));
        wait_package(&lab, name, "StoreFull");
        lab.kubectl(&["delete", "fwpackage", name]);
    }
    assert_eq!(other.heard("authorization"), 0);

    // Deleting a bad package has it fetched again, and an upload counts once its bytes are there.
    other.serve("/short", "all of it");
    lab.kubectl(&["delete", "fwpackage", "short.exe"]);
    package(&lab, "short.exe", json!({"url": at("short")}));
    wait_package(&lab, "short.exe", "Stored");
    package(&lab, "same.exe", json!({"checksum": sha256("good")}));
    wait_package(&lab, "same.exe", "Stored");
    let mut kept = [sha256(&newer), sha256("good"), sha256(&zip), sha256("all of it")];
    kept.sort();
    let files = |name: &str| {
        let names = fs::read_dir(disk.join(name)).unwrap().map(|file| file.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    };
    wait_until("the older catalogue to be collected", || {
        files("sha256") == kept && files("incoming").is_empty()
    });

    let listed = json!(["whole.fwpkg", "short.exe", "same.exe", "moved.exe"]);
    assert_eq!(*versions(&scan(&lab, "second"), "bmc"), listed);
    let stamps = |lab: &Lab| lab.resource_versions("fwcatalog,fwpackage,machinetype");
    vendor.serve("/Catalog.xml", newer.replacen("</Name>", "</Nam>", 1));
    let status = scan(&lab, "third");
    assert!(
        status["lastScanResult"] == "Failure" && status["message"].as_str().unwrap().contains("line 6"),
        "{status}"
    );
    assert!(lab.wait_reason("fwcatalog", "dell", "Invalid").contains("the last good catalogue stays"));
    let (before, asked) = (stamps(&lab), vendor.heard("Basic"));
    wait_until("two more attempts", || vendor.heard("Basic") >= asked + 2);
    assert_eq!(stamps(&lab), before);

    // Only the last good catalogue, out of the store, can know what fits a model that comes after the restart.
    let fetched = other.heard("/whole");
    restart(&mut lab, || {
        fs::remove_file(blobs.join(sha256(&zip))).unwrap();
        fs::write(disk.join("incoming/part-crash"), "half").unwrap();
    });
    lab.patch_status("machines.lifecycle.ironcore.dev", "one", json!({"systemID": 2322}));
    lab.wait("machinetype", "r750", "the R650's BIOS", |kind| {
        *versions(&kind["status"], "bios") == json!(["1.15.0"])
    });
    wait_until("the lost file to be fetched again", || {
        other.heard("/whole") > fetched && files("sha256") == kept
    });
    wait_package(&lab, "whole.fwpkg", "Stored");
    assert_eq!((files("incoming").len(), other.heard("/cut")), (0, 1));
    let public = lab.coordinator.log() + &lab.kubectl(&["get", "rackwright,events", "-o", "yaml"]);
    assert!(!public.contains("tok3n") && !public.contains("bmc-password"));
    Command::new("umount").args(["--lazy", folder]).status().unwrap();
}

#[test]
fn a_bucket_holds_catalogues_and_packages() {
    if !has_program("weed", "version") || !netns::enter() {
        return;
    }
    let data = tempfile::tempdir().unwrap();
    let path = |name: &str| data.path().join(name).display().to_string();
    let identity = json!({"name": "lab", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]});
    fs::write(path("s3.json"), json!({"identities": [identity]}).to_string()).unwrap();
    let mut weed = Command::new("weed");
    weed.args([
        "server",
        "-ip=127.0.0.1",
        "-s3",
        "-master.peers=none",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=64",
    ]);
    let places = [
        ("dir", ""),
        ("s3.config", "s3.json"),
        ("filer.localSocket", "f.sock"),
        ("s3.localSocket", "s.sock"),
    ];
    weed.args(places.map(|(flag, name)| format!("-{flag}={}", path(name))));
    let _weed = Process::spawn(path("log"), &weed);

    let variables =
        ["AWS_ENDPOINT_URL=http://127.0.0.1:8333", "AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret"];
    let mut lab = start(tempfile::tempdir().unwrap(), &variables, &["--firmware-store", "s3://firmware/lab"]);
    wait_until("SeaweedFS", || TcpStream::connect("127.0.0.1:8333").is_ok());
    let (vendor, image) = (Repository::start("127.0.0.2:8081", None), b"firmware 1.2.3 ".repeat(800_000));
    vendor.serve("/Catalog.xml", DELL);
    vendor.serve("/image", &image);
    declare_r750(&lab);
    lab.apply(object("FirmwareCatalog", "dell", json!({"url": "http://127.0.0.2:8081/Catalog.xml"})));
    package(&lab, "image.exe", json!({"url": "http://127.0.0.2:8081/image"}));
    lab.wait_reason("fwcatalog", "dell", "Ready");
    wait_package(&lab, "image.exe", "Stored");

    // The folder holds nothing that matters, and a restart is no reason to fetch anything.
    let (folder, asked) = (lab.path("cluster/firmware"), vendor.heard(""));
    restart(&mut lab, || fs::remove_dir_all(&folder).unwrap());
    lab.apply(object("FirmwareCatalog", "uploaded", json!({"sha256": sha256(DELL)})));
    lab.apply(object("FirmwareCatalog", "never", json!({"sha256": sha256("never")})));
    package(&lab, "upload.fwpkg", json!({"checksum": sha256(&image), "size": image.len()}));
    lab.wait_reason("fwcatalog", "uploaded", "Ready");
    lab.wait_reason("fwcatalog", "never", "Missing");
    wait_package(&lab, "upload.fwpkg", "Stored");
    let kind =
        lab.wait("machinetype", "r750", "the upload", |kind| versions(&kind["status"], "bmc")[1].is_string());
    assert_eq!(*versions(&kind["status"], "bios"), json!(["1.14.1"]));
    assert_eq!(vendor.heard(""), asked);
    assert!(!folder.join("sha256").exists());
}
