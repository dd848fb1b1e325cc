use std::{fs, thread};

use rackwright_e2e::{object, wait_until};
use serde_json::{Value, json};

use crate::{
    client::Client,
    site::{MACHINES, STORAGE, Site, TYPES, has},
};

const HEALTH: &str = "grpc.health.v1.Health";
const GROUP: &str = "lifecycle.ironcore.dev";

pub fn health_and_rights(admin: &Client) {
    let (stranger, guest) = (Client { token: String::new(), ..admin.clone() }, admin.guest());
    for service in ["", MACHINES, TYPES, STORAGE] {
        assert_eq!(stranger.call(HEALTH, "Check", json!({"service": service}))["status"], "SERVING");
    }
    stranger.refused(HEALTH, "Check", json!({"service": "other"}), &["not_found"]);

    let (m1, acme, bios) = ("m1", "acme", json!({"name": "bios", "version": "1"}));
    let group = json!({"name": "g", "machineSelector": {}});
    let rights = [
        (MACHINES, "ListMachines", json!({}), "list machines"),
        (MACHINES, "ScanMachine", json!({"name": m1}), "patch machines"),
        (MACHINES, "Install", json!({"name": m1}), "patch machines"),
        (MACHINES, "AddPackageVersion", json!({"name": m1, "package": bios}), "patch machines"),
        (MACHINES, "SetPackageVersion", json!({"name": m1, "package": bios}), "patch machines"),
        (MACHINES, "RemovePackageVersion", json!({"name": m1, "packageName": "bios"}), "patch machines"),
        (TYPES, "ListMachineTypes", json!({}), "list machinetypes"),
        (TYPES, "Scan", json!({"name": acme}), "patch machinetypes"),
        (TYPES, "AddMachineGroup", json!({"name": acme, "machineGroup": group}), "patch machinetypes"),
        (TYPES, "SetGroupPackages", json!({"name": acme, "groupName": "g"}), "patch machinetypes"),
        (TYPES, "RemoveMachineGroup", json!({"name": acme, "groupName": "g"}), "patch machinetypes"),
        (STORAGE, "InitUpload", json!({}), "create firmwarepackages"),
        (STORAGE, "InitCatalogUpload", json!({"name": "c"}), "create firmwarecatalogs"),
        (STORAGE, "InitDownload", json!({}), "get firmwarepackages"),
        (STORAGE, "ListPackages", json!({}), "list firmwarepackages"),
    ];
    for (service, method, message, right) in rights {
        guest.refused(service, method, message, &["permission_denied", right]);
    }
    for (service, method) in
        [(MACHINES, "Install"), (TYPES, "GetJob"), (STORAGE, "Upload"), (STORAGE, "Download")]
    {
        stranger.refused(service, method, json!({}), &["unauthenticated"]);
    }
    Client { token: "guess".into(), ..admin.clone() }.refused(
        MACHINES,
        "ListMachines",
        json!({}),
        &["unauthenticated"],
    );

    admin.site.grant(GROUP, "machines", "patch", &["m3"]);
    let add = |name, namespace| json!({"name": name, "namespace": namespace, "package": bios});
    assert_eq!(guest.result(MACHINES, "AddPackageVersion", add("m3", "default")), "SUCCESS");
    guest.refused(MACHINES, "AddPackageVersion", add("m2", ""), &["permission_denied"]);
    guest.refused(MACHINES, "AddPackageVersion", add("m3", "kube-system"), &["permission_denied"]);
    let log = admin.site.lab.coordinator.log();
    has(
        log.lines().rfind(|line| line.contains("set bios to 1")).unwrap(),
        &["m3", "serviceaccount:default:guest"],
    );
}

pub fn lists(admin: &Client) {
    let names = |request: Value| {
        let reply = admin.call(MACHINES, "ListMachines", request);
        let machines = reply["machines"].as_array().into_iter().flatten();
        machines.map(|machine| machine["objectMeta"]["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(json!({})), "m1 m2 m3");
    assert_eq!(names(json!({"namespace": "kube-system"})), "");
    assert_eq!(names(json!({"label_selector": {"matchLabels": {"n": "2"}}})), "m2");
    let not_one = json!({"matchExpressions": [{"key": "n", "operator": "NotIn", "values": ["1"]}]});
    assert_eq!(names(json!({"labelSelector": not_one, "selector": "n in (1, 3),!other"})), "m3");
    admin.refused(
        MACHINES,
        "ListMachines",
        json!({"selector": "n in (1"}),
        &["invalid_argument", "KEY in (A,B)"],
    );

    let machine = &admin.call(MACHINES, "ListMachines", json!({"names": ["m2"]}))["machines"][0];
    assert_eq!(machine["spec"]["oobMachineRef"]["name"], "m2");
    assert_eq!(machine["spec"]["scanPeriod"]["duration"], "5400000000000");
    let kind = &admin.call(TYPES, "ListMachineTypes", json!({}))["machineTypes"][0];
    assert_eq!([&kind["typeMeta"]["kind"], &kind["spec"]["type"]], ["MachineType", "A1"]);
}

pub fn edits(admin: &Client) {
    let lab = &admin.site.lab;
    let own = || lab.get("machine", "m1")["spec"]["packages"].clone();
    let package =
        |name: &str, version: &str| json!({"name": "m1", "package": {"name": name, "version": version}});
    has(&admin.result(MACHINES, "SetPackageVersion", package("bios", "1")), &["FAILURE", "no package bios"]);
    assert_eq!(admin.result(MACHINES, "AddPackageVersion", package("bios", "1")), "SUCCESS");
    has(&admin.result(MACHINES, "AddPackageVersion", package("bios", "2")), &["FAILURE", "already"]);
    assert_eq!(admin.result(MACHINES, "SetPackageVersion", package("bios", "3")), "SUCCESS");
    assert_eq!(own(), json!([{"name": "bios", "version": "3"}]));
    for _ in 0..2 {
        let remove = json!({"name": "m1", "packageName": "bios"});
        assert_eq!(admin.result(MACHINES, "RemovePackageVersion", remove), "SUCCESS");
        assert_eq!(own(), json!([]));
    }
    admin.refused(MACHINES, "AddPackageVersion", package("BIOS", "1"), &["invalid_argument"]);
    admin.refused(MACHINES, "ScanMachine", json!({"name": "m1/status"}), &["invalid_argument"]);
    admin.refused(MACHINES, "ScanMachine", json!({"name": "m9"}), &["not_found", "m9"]);

    // Calls race with each other and with kubectl, and none is lost.
    thread::scope(|scope| {
        for number in 0..6 {
            scope.spawn(move || {
                let added = admin.result(MACHINES, "AddPackageVersion", package(&format!("a{number}"), "1"));
                assert_eq!(added, "SUCCESS");
            });
            scope.spawn(move || {
                let value = json!({"name": format!("b{number}"), "version": "1"});
                let patch = json!([{"op": "add", "path": "/spec/packages/-", "value": value}]).to_string();
                lab.kubectl(&["patch", "machine", "m1", "--type=json", "-p", &patch]);
            });
        }
    });
    assert_eq!(own().as_array().unwrap().len(), 12);

    lab.patch(
        "machinetype",
        "acme",
        json!({"machineGroups": [{"machineSelector": {}, "packages": [], "installPolicy": "OnRequest"}]}),
    );
    let groups = || lab.get("machinetype", "acme")["spec"]["machineGroups"].clone();
    let (before, selector) = (groups(), json!({"matchLabels": {"n": "1"}}));
    let group =
        json!({"name": "g", "machineSelector": selector, "packages": [{"name": "bmc", "version": "1"}]});
    let add = json!({"name": "acme", "machineGroup": group});
    assert_eq!(admin.result(TYPES, "AddMachineGroup", add.clone()), "SUCCESS");
    has(&admin.result(TYPES, "AddMachineGroup", add), &["FAILURE", "already"]);
    assert_eq!(groups(), json!([before[0], group]));
    let unselective = json!({"name": "acme", "machineGroup": {"name": "h"}});
    admin.refused(TYPES, "AddMachineGroup", unselective, &["invalid_argument", "machine_selector"]);
    let bios = json!([{"name": "bios", "version": "2"}]);
    let set = |group| json!({"name": "acme", "groupName": group, "packages": bios, "remove": ["bmc"]});
    has(&admin.result(TYPES, "SetGroupPackages", set("h")), &["FAILURE", "no group h"]);
    assert_eq!(admin.result(TYPES, "SetGroupPackages", set("g")), "SUCCESS");
    assert_eq!(groups()[1]["packages"], bios);
    for _ in 0..2 {
        assert_eq!(
            admin.result(TYPES, "RemoveMachineGroup", json!({"name": "acme", "groupName": "g"})),
            "SUCCESS"
        );
        assert_eq!(groups(), before);
    }
}

pub fn jobs(admin: &Client) {
    let lab = &admin.site.lab;
    let ask = |method, name| admin.result(MACHINES, method, json!({"name": name}));
    let job = json!({"id": "502e5a9a-4238-3bff-a1f6-4acd391260d0"});
    admin.refused(MACHINES, "GetJob", job.clone(), &["not_found"]);
    lab.patch("machine", "m2", json!({"packages": [{"name": "bios", "version": "2"}]}));
    for (method, kind) in [("ScanMachine", "scan"), ("Install", "install")] {
        let reply = admin.call(MACHINES, method, json!({"name": "m1"}));
        assert_eq!(reply, json!({"result": "REQUEST_RESULT_SUCCESS", "id": job["id"]}));
        assert_eq!([ask(method, "m1"), ask(method, "m2")], ["SCHEDULED", "SUCCESS"]);
        has(&ask(method, "m3"), &["FAILURE", "the queue is full", "--queue-capacity"]);
        assert_eq!(ask(method, "m2"), "SCHEDULED");
        let found = admin.call(MACHINES, "GetJob", job.clone());
        assert_eq!([&found["jobType"], &found["target"]["objectMeta"]["name"]], [kind, "m1"]);
    }
    admin.guest().refused(MACHINES, "GetJob", job.clone(), &["not_found"]);

    assert_eq!(admin.result(MACHINES, "Install", json!({"name": "m1", "allowReboot": true})), "SCHEDULED");
    let install = |machine: &Value| {
        let progress = machine["metadata"]["annotations"]["rackwright.dev/progress"].as_str();
        serde_json::from_str::<Value>(progress.unwrap_or("{}")).unwrap()
    };
    lab.wait("machine", "m1", "consent", |machine| install(machine)["consentUntil"].is_u64());
    assert!(install(&lab.get("machine", "m2"))["consentUntil"].is_null());
    assert_eq!(admin.result(MACHINES, "Install", json!({"name": "m1", "cancel": true})), "SUCCESS");
    wait_until("the install to end", || admin.call(MACHINES, "GetJob", job.clone())["jobType"] == "scan");

    lab.kubectl(&["label", "machine", "m3", "lifecycle.ironcore.dev/exclude="]);
    has(&ask("ScanMachine", "m3"), &["FAILURE", "exclude"]);
    lab.patch("machine", "m1", json!({"machineTypeRef": {"name": "gone"}}));
    has(&ask("Install", "m1"), &["FAILURE", "gone"]);

    let reply = admin.call(TYPES, "Scan", json!({"name": "acme"}));
    assert_eq!(reply["result"], "REQUEST_RESULT_SUCCESS");
    lab.wait("machinetype", "acme", "the scan", |kind| {
        kind["status"]["lastScanRequest"].is_string()
            && kind["status"]["lastScanRequest"] == kind["metadata"]["annotations"]["rackwright.dev/scan"]
    });
    let job = json!({"id": reply["id"]});
    wait_until("the job to end", || admin.stream(TYPES, "GetJob", std::slice::from_ref(&job)).is_err());

    // A server that never answers keeps the next scan unfinished.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let spec = json!({"url": format!("http://{}/index.yaml", silent.local_addr().unwrap())});
    lab.apply(object("FirmwareCatalog", "slow", spec));
    let _held = silent.accept().unwrap();
    let scan = || admin.result(TYPES, "Scan", json!({"name": "acme"}));
    assert_eq!([scan(), scan()], ["SUCCESS", "SCHEDULED"]);
    let found = admin.call(TYPES, "GetJob", job);
    assert_eq!([&found["jobType"], &found["target"]["objectMeta"]["name"]], ["scan", "acme"]);
    lab.kubectl(&["delete", "fwcatalog", "slow"]);
}

pub fn plain_http(site: &Site) {
    let post = |path: &str, flags: &[&str]| {
        let mut curl = site.curl(&site.admin, path);
        site.lab.run(curl.args(flags).args(["-w", " HTTP/%{http_version} %{http_code}"]), "").unwrap()
    };
    let list = format!("{MACHINES}/ListMachines");
    has(&post(&list, &["--json", "{}"]), &["m3", "HTTP/2 200"]);
    has(&post(&list, &["--json", "\u{feff}{\r\n}\r\n", "--http1.1"]), &["m3", "HTTP/1.1 200"]);
    has(
        &post(&list, &["--json", r#"{"namspace": "x"}"#]),
        &[r#""code":"invalid_argument""#, "namspace", " 400"],
    );
    has(&post(&list, &["--json", "{"]), &["invalid_argument", " 400"]);
    fs::write(site.lab.path("large"), " ".repeat((1 << 20) + 1)).unwrap();
    has(&post(&list, &["--json", "@large"]), &["over 1048576 bytes", " 400"]);
    has(&post(&list, &["-d", "{}"]), &["application/json", " 415"]);
    has(&post(&list, &[]), &["POST", " 405"]);
    has(&post(&format!("{MACHINES}/UpdateMachineStatus"), &["--json", "{}"]), &["unimplemented", " 501"]);
    has(&post(&format!("{MACHINES}/Install"), &["--json", r#"{"name": "m9"}"#]), &["not_found", " 404"]);

    // Upstream's field numbers: name 1, package 3 with name 1 and version 2; and result 2.
    fs::write(site.lab.path("message"), b"\x0a\x02m1\x1a\x08\x0a\x03bmc\x12\x017").unwrap();
    let binary = ["-H", "Content-Type: application/proto", "--data-binary", "@message"];
    assert_eq!(post(&format!("{MACHINES}/AddPackageVersion"), &binary), "\x10\x02 HTTP/2 200");
    assert_eq!(site.lab.get("machine", "m1")["spec"]["packages"], json!([{"name": "bmc", "version": "7"}]));

    let mut watch = site.curl("", &format!("{HEALTH}/Watch"));
    let mut watch = watch.args(["-N", "--json", "{}"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let first = std::io::BufRead::lines(std::io::BufReader::new(watch.stdout.take().unwrap())).next();
    assert_eq!(first.unwrap().unwrap(), r#"{"status":"SERVING"}"#);
    watch.kill().unwrap();
    watch.wait().unwrap();
}

pub fn reflection(site: &Site) {
    let run = |token, arguments: &[&str], input| site.lab.run(site.grpcurl(token).args(arguments), input);
    has(&run(&site.admin, &["127.0.0.1:8443", "list"], "").unwrap(), &[MACHINES, TYPES, STORAGE, HEALTH]);
    has(&run("", &["127.0.0.1:8443", "list"], "").unwrap_err(), &["Unauthenticated"]);
    let described = run(&site.admin, &["127.0.0.1:8443", "describe", MACHINES], "").unwrap();
    assert!(
        described.contains("rpc ScanMachine") && !described.contains("UpdateMachineStatus"),
        "{described}"
    );
    for version in ["v1", "v1alpha"] {
        let method = format!("grpc.reflection.{version}.ServerReflection/ServerReflectionInfo");
        let listed = run(&site.admin, &["-d", "@", "127.0.0.1:8443", &method], r#"{"listServices": ""}"#);
        has(&listed.unwrap(), &[MACHINES]);
    }
}
