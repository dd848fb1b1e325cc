use rackwright_e2e::{Lab, SimRack, netns, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::json;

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
