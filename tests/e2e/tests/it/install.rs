use rackwright_e2e::{Lab, SimRack, netns, wait_for, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::{Value, json};

#[test]
fn setting_an_image_installs_it_once_and_removing_it_cleans() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 2, json!({"defaults": {"pxeFirst": true}}));
    let host = rack.server(0);
    lab.apply_secret(
        "data",
        json!({"userData": "#cloud-config\r\nruncmd: [hello]\r\n", "metaData": "local-hostname: web-1"}),
    );
    lab.patch("bmh", &host, json!({"userData": {"name": "data"}, "metaData": {"name": "data"}}));

    let truth = rack.install(&lab, 0, &host);
    assert_eq!(truth.image.as_deref(), Some("demo.raw.gz"));
    assert_eq!(truth.hostname.as_deref(), Some("web-1"));
    assert_eq!(truth.user_data.as_deref(), Some("#cloud-config\nruncmd: [hello]\n"));
    let status = &lab.get("bmh", &host)["status"];
    assert_eq!(status["provisioning"], json!({"state": "provisioned", "image": rack.image("demo")}));
    assert_eq!((&status["poweredOn"], &status["operationalStatus"]), (&json!(true), &json!("OK")));
    assert_eq!(status["address"], truth.address.unwrap().to_string());

    rack.set(0, json!({"reboot": true}));
    let again = rack.wait(0, "a second boot", |truth| truth.os_boots == 2 && truth.address.is_some());
    assert_eq!((again.installer_boots, again.power_ons, again.address), (1, 1, truth.address));

    lab.patch("bmh", &host, json!({"image": rack.image("other")}));
    rack.wait(0, "the other image", |truth| {
        truth.phase == Phase::Os && truth.image.as_deref() == Some("other.raw.gz")
    });

    lab.patch("bmh", &host, json!({"image": null}));
    lab.wait_reason("bmh", &host, "Available");
    let cleaned = rack.truth(0);
    assert_eq!((cleaned.power, cleaned.installer_boots), (Power::Off, 3));
    assert!(std::fs::read(cleaned.disk).unwrap()[..1 << 20].iter().all(|byte| *byte == 0));
    wait_until("the address to be free", || {
        lab.get("addresspool", "rack-1-hosts")["status"]["addressAllocation"].is_null()
    });

    let neighbour = rack.truth(1);
    assert_eq!((neighbour.power_ons, neighbour.boot_changes, neighbour.disk_touched), (0, 0, false));
    let events = lab.kubectl(&["get", "events", "-o", "jsonpath={.items[*].reason}"]);
    for reason in
        ["AccountCreated", "Provisioning", "NetworkBoot", "DiskWrite", "Provisioned", "Deprovisioned"]
    {
        assert!(events.contains(reason), "{reason} is not among {events}");
    }
}

#[test]
fn nothing_is_touched_without_approval_or_with_a_bad_image() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({}));
    rack.declare(&lab, "Manual");
    let _agent = rack.agent(&lab, "agent");
    let (host, good) = (rack.server(0), rack.image("demo"));
    lab.wait_reason("bmh", &host, "NotApproved");
    let wrong = json!({"url": good["url"], "checksum": rack.image("other")["checksum"]});
    lab.patch("bmh", &host, json!({"image": wrong}));
    assert!(lab.wait_reason("bmh", &host, "NotApproved").contains("kubectl patch oob"));
    lab.patch("oob", &host, json!({"approved": true}));

    for (spec, reason, remedy) in [
        (json!({"image": wrong}), "ChecksumMismatch", "correct spec.image.checksum"),
        (json!({"image": {"url": "http://127.0.0.1:9/a.raw"}}), "ImageUnreachable", "check spec.image.url"),
        (json!({"image": {"format": "vmdk"}}), "UnsupportedImage", "qemu-img convert"),
        (
            json!({"image": {"url": format!("{}.missing", good["url"].as_str().unwrap()), "format": null}}),
            "ImageUnreachable",
            "HTTP 404",
        ),
        (json!({"image": good, "userData": {"name": "absent"}}), "SecretMissing", "create the Secret absent"),
        (json!({"userData": {"namespace": "kube-system"}}), "ForeignNamespace", "copy it to default"),
    ] {
        lab.patch("bmh", &host, spec);
        assert!(lab.wait_reason("bmh", &host, reason).contains(remedy), "{reason}");
        let (status, truth) = (&lab.get("bmh", &host)["status"], rack.truth(0));
        assert!(
            status["operationalStatus"] == "error"
                && status["errorMessage"].as_str().unwrap().contains(remedy)
        );
        assert_eq!((truth.power_ons, truth.boot_changes, truth.disk_touched), (0, 0, false), "{reason}");
    }

    lab.patch("bmh", &host, json!({"userData": null, "rootDeviceHints": {"model": "no-such-disk"}}));
    lab.wait_reason("bmh", &host, "InstallerFailed");
    assert_eq!((rack.wait_phase(0, Phase::Off).installer_boots, rack.truth(0).disk_touched), (1, false));
    lab.annotate("bmh", &host, "rackwright.dev/retry=true");
    rack.wait(0, "a second try", |truth| truth.installer_boots == 2 && truth.power == Power::Off);
    lab.patch("bmh", &host, json!({"rootDeviceHints": null}));
    lab.wait_reason("bmh", &host, "Provisioned");
    assert_eq!(rack.truth(0).installer_boots, 3);
}

#[test]
fn a_host_is_known_by_mac_else_by_uuid_else_by_its_declared_mac() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let overrides = json!({"0": {"firmware": "bios", "hideUuid": true}, "1": {"hideMacs": true}, "2": {"hideMacs": true, "hideUuid": true}});
    let rack = SimRack::new(&lab, 1, 3, json!({"overrides": overrides}));
    rack.declare(&lab, "Automatic");
    let _agent = rack.agent(&lab, "agent");
    let [bios, by_uuid, nameless] = [0, 1, 2].map(|index| {
        let is_it = |host: &Value| {
            host["status"]["hardware"]["systemVendor"]["serialNumber"] == rack.truth(index).serial
        };
        wait_for("its host", || lab.list("bmh").into_iter().find(is_it))["metadata"]["name"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    lab.patch("bmh", &bios, json!({"bootMode": "legacy"}));
    assert!(rack.install(&lab, 0, &bios).boot_file.unwrap().ends_with("undionly.kpxe"));
    assert!(rack.install(&lab, 1, &by_uuid).boot_file.unwrap().ends_with("snponly.efi"));

    lab.patch("bmh", &nameless, json!({"image": rack.image("demo")}));
    assert!(lab.wait_reason("bmh", &nameless, "BootMACAddressNeeded").contains("spec.bootMACAddress"));
    assert_eq!(rack.truth(2).power_ons, 0);
    lab.patch(
        "bmh",
        &nameless,
        json!({"bootMACAddress": rack.truth(2).macs[0].to_string().to_uppercase().replace(':', "-")}),
    );
    assert_eq!(rack.install(&lab, 2, &nameless).hostname, Some(nameless));
}

#[test]
fn installs_wait_for_a_slot_and_for_an_address() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 3, json!({"overrides": {"0": {"stallInstall": true}}}));
    lab.patch("rack", "rack-1", json!({"limits": {"concurrentOperations": 1}}));
    lab.patch("addresspool", "rack-1-hosts", json!({"cidr": "127.1.2.64/31"}));
    for (index, reason) in [(0, "Writing"), (1, "Queued"), (2, "PoolExhausted")] {
        lab.patch("bmh", &rack.server(index), json!({"image": rack.image("demo")}));
        lab.wait_reason("bmh", &rack.server(index), reason);
    }
    assert_eq!([1, 2].map(|index| rack.truth(index).power_ons), [0, 0]);
    assert_eq!(lab.get("addresspool", "rack-1-hosts")["status"]["status"], "poolExhausted");

    rack.set(0, json!({"stallInstall": false}));
    lab.patch("addresspool", "rack-1-hosts", json!({"cidr": "127.1.2.64/30"}));
    let addresses =
        [0, 1, 2].map(|index| rack.install(&lab, index, &rack.server(index)).address.unwrap().octets()[3]);
    assert_eq!(addresses, [64, 65, 66]);
}
