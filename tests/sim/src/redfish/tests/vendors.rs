use serde_json::{Value, json};

use super::{FACTORY, GOOD, SYSTEM, client};
use crate::{Led, Overrides, Phase, Vendor, model::Persistence};

#[test]
fn every_vendor_links_to_all_that_it_has() {
    for profile in ["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"] {
        let all = client(&format!("profile: {profile}, gpus: 2")).crawl();
        for text in ["processors/gpu2", "ntpservers", "logentrycollection", "fan 2", "psu 2", "inlet temp"] {
            assert!(all.contains(text), "{profile} lacks {text}");
        }
    }
}

#[test]
fn a_key_outranks_a_profile_that_is_chosen_later() {
    let mut bmc = client("passwordLength: [1, 2]");
    bmc.server.apply(&Overrides { profile: Some(Vendor::Openbmc), ..Overrides::default() });
    assert_eq!((bmc.server.profile.password_length, bmc.server.profile.cipher_suites), ([1, 2], vec![17]));
}

#[test]
fn each_vendor_has_its_own_way_to_light_the_led() {
    let (old, new) = ("IndicatorLED", "LocationIndicatorActive");
    for (profile, id, property, value, status, led) in [
        ("generic", "1", old, json!("Blinking"), 204, Led::Blinking),
        ("generic", "1", old, json!("Lit"), 204, Led::On),
        ("dell", "System.Embedded.1", old, json!("Lit"), 204, Led::Off),
        ("lenovo", "1", new, json!(true), 400, Led::Off),
        ("openbmc", "system", old, json!("Lit"), 400, Led::Off),
        ("openbmc", "system", new, json!(true), 204, Led::On),
    ] {
        let (mut bmc, path) = (client(&format!("profile: {profile}")), format!("/Systems/{id}"));
        assert_eq!((bmc.send("PATCH", &path, json!({property: value})), bmc.server.led), (status, led));
        assert_eq!(bmc.get(&path)[property], if status == 204 { value } else { Value::Null });
        assert_eq!(bmc.server.counters.led_changes, u64::from(status == 204));
    }
}

#[test]
fn dell_has_its_own_ids_service_tag_and_message() {
    const DELL: &str = "/Systems/System.Embedded.1";
    let mut bmc = client("profile: dell, forcePasswordChange: true");
    assert_eq!(bmc.get(DELL)["error"]["code"], "IDRAC.2.8.SWC1908");
    assert_eq!(bmc.send("PATCH", FACTORY, json!({"Password": GOOD})), 200);
    assert_eq!(bmc.status_as(&format!("admin:{GOOD}")), 404);
    let (system, tag) = (bmc.get(DELL), json!(bmc.server.identity.serial));
    assert!(system["SKU"] == tag && system["SerialNumber"] != tag && system["Id"] == "System.Embedded.1");
}

#[test]
fn hpe_refuses_a_boot_override_while_the_firmware_runs() {
    let mut bmc = client("profile: hpe, poweredOn: true");
    assert_eq!(bmc.get("/Systems")["Members"][0]["@odata.id"], "/redfish/v1/systems/1/");
    let boot = json!({"Boot": {"BootSourceOverrideTarget": "Pxe"}});
    assert_eq!(bmc.send("PATCH", SYSTEM, boot.clone()), 400);
    bmc.server.phase = Phase::Os;
    assert_eq!(bmc.send("PATCH", SYSTEM, boot), 204);
}

#[test]
fn supermicro_forgets_an_enablement_that_is_not_repeated() {
    for (profile, persistence) in [("generic", Persistence::Continuous), ("supermicro", Persistence::Once)] {
        let mut bmc = client(&format!("profile: {profile}"));
        bmc.send("PATCH", SYSTEM, json!({"Boot": {"BootSourceOverrideEnabled": "Continuous"}}));
        bmc.send("PATCH", SYSTEM, json!({"Boot": {"BootSourceOverrideTarget": "Pxe"}}));
        assert_eq!(bmc.server.boot_override.persistence, persistence);
    }
}

#[test]
fn each_vendor_has_its_own_way_to_take_an_image() {
    const URL: &str = "http://127.0.0.1/a.iso";
    const INSERT: &str = "/Actions/VirtualMedia.InsertMedia";
    let (least, full) = (json!({"Image": URL}), json!({"Image": URL, "Inserted": true}));
    let with_protocol = json!({"Image": URL, "TransferProtocolType": "HTTP"});
    for (profile, owner, refused, taken) in [
        ("generic", "Systems/1", ("PATCH", "", &full), ("POST", INSERT, &full)),
        ("lenovo", "Managers/1", ("POST", INSERT, &full), ("PATCH", "", &full)),
        ("supermicro", "Managers/1", ("POST", INSERT, &full), ("POST", INSERT, &least)),
        ("openbmc", "Managers/bmc", ("POST", INSERT, &full), ("POST", INSERT, &with_protocol)),
    ] {
        let (mut bmc, slot) = (client(&format!("profile: {profile}")), format!("/{owner}/VirtualMedia/CD"));
        let statuses = [refused, taken, taken]
            .map(|(method, below, body)| bmc.send(method, &format!("{slot}{below}"), body.clone()));
        assert!(matches!(statuses, [400 | 405, 204, 409]), "{profile}: {statuses:?}");
        assert_eq!((bmc.get(&slot)["Image"].as_str(), bmc.server.media.as_deref()), (Some(URL), Some(URL)));
    }
}

#[test]
fn a_shared_identity_is_the_uuid_and_serial_but_not_the_macs() {
    let shared = Overrides { shared_identity: Some(true), ..Overrides::default() };
    let [mut first, mut second] = [client("").server, client("").server];
    second.index = 1;
    first.apply(&shared);
    second.apply(&shared);
    let (first, second) = (first.identity, second.identity);
    assert!(first.uuid == second.uuid && first.serial == second.serial && first.macs != second.macs);
}
