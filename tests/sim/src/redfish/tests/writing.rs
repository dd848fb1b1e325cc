use serde_json::{Value, json};

use super::{Client, SYSTEM, client};
use crate::{BootTarget, Power};

const DELL: &str = "/Systems/System.Embedded.1";
const JOBS: &str = "/Managers/iDRAC.Embedded.1/Oem/Dell/Jobs";

fn boot(target: &str) -> Value {
    json!({"Boot": {"BootSourceOverrideTarget": target, "BootSourceOverrideEnabled": "Once"}})
}

/// Whether a boot begins with the virtual CD.
fn boots_media(bmc: &mut Client) -> bool {
    bmc.server.media = Some("http://127.0.0.1/a.iso".into());
    bmc.server.restart();
    bmc.server.boot.as_ref().unwrap().media.is_some()
}

#[test]
fn each_kind_of_etag_has_its_own_way_to_patch() {
    // With the header's tag, the body's, that without `W/`, and none.
    for (overrides, expected) in [
        ("", [204, 204, 412, 428]),
        ("etags: header", [204, 428, 428, 428]),
        ("etags: body", [428, 204, 412, 428]),
        ("etags: empty", [412, 412, 412, 204]),
        ("etags: none", [204; 4]),
        ("ifMatch: strongOnly", [412, 412, 204, 428]),
        ("ifMatch: refused", [412, 412, 412, 204]),
        ("compress: true", [412, 204, 412, 428]),
    ] {
        let mut bmc = client(overrides);
        let reply = bmc.reply("GET", SYSTEM, Value::Null);
        let header = reply.headers.iter().find(|(name, _)| *name == "etag").map(|(_, tag)| tag.clone());
        let body = reply.body.unwrap()["@odata.etag"].as_str().map(str::to_owned);
        let statuses = [header, body.clone(), body.map(|tag| tag.replace("W/", "")), None].map(|tag| {
            bmc.if_match = tag;
            bmc.send("PATCH", SYSTEM, json!({"IndicatorLED": "Off"}))
        });
        assert_eq!(statuses, expected, "{overrides}");
    }
}

#[test]
fn power_takes_time_and_needs_a_pause() {
    let mut bmc = client("poweredOn: true, powerDelayMs: 1000, powerOnPauseMs: 500");
    assert_eq!(bmc.reset("ForceOff"), 204);
    bmc.pass(999);
    assert_eq!((&bmc.get(SYSTEM)["PowerState"], bmc.server.power()), (&json!("PoweringOff"), Power::On));
    bmc.pass(1);
    assert_eq!((bmc.server.power(), bmc.reset("On")), (Power::Off, 409));
    bmc.pass(500);
    assert_eq!(bmc.reset("On"), 204);
    bmc.pass(1000);
    assert_eq!((bmc.server.power(), bmc.server.deadline()), (Power::On, None));
}

#[test]
fn an_accepted_override_may_come_late_or_never() {
    let mut bmc = client("bootWrites: {lateMs: 700}");
    let monitor = bmc.location("PATCH", SYSTEM, boot("Pxe"));
    assert_eq!(
        (bmc.send("GET", &monitor, Value::Null), bmc.server.boot_override.target),
        (202, BootTarget::None)
    );
    bmc.pass(700);
    assert_eq!(
        (bmc.send("GET", &monitor, Value::Null), bmc.server.boot_override.target),
        (200, BootTarget::Pxe)
    );

    let mut bmc = client("bootWrites: ignored");
    assert_eq!(bmc.send("PATCH", SYSTEM, boot("Pxe")), 202);
    assert_eq!((bmc.server.deadline(), bmc.server.boot_override.target), (None, BootTarget::None));
}

#[test]
fn an_override_may_need_the_settings_object_or_its_mode() {
    let mut bmc = client("bootWrites: settings");
    let object = bmc.get(SYSTEM)["@Redfish.Settings"]["SettingsObject"]["@odata.id"].as_str().unwrap()[11..]
        .to_owned();
    assert_eq!([SYSTEM, &object].map(|path| bmc.send("PATCH", path, boot("Pxe"))), [400, 204]);
    assert_eq!(
        [SYSTEM, &object].map(|path| bmc.get(path)["Boot"]["BootSourceOverrideTarget"].take()),
        ["None", "Pxe"]
    );
    bmc.reset("On");
    assert!(bmc.server.boot.unwrap().network_first);

    let mut bmc = client("profile: dell");
    assert_eq!(
        [DELL, &format!("{DELL}/Settings")].map(|path| bmc.send("PATCH", path, boot("Pxe"))),
        [204, 400]
    );

    let (mut bmc, mut with_mode) = (client("bootNeedsMode: true"), boot("Pxe"));
    with_mode["Boot"]["BootSourceOverrideMode"] = "UEFI".into();
    assert_eq!([boot("Pxe"), with_mode].map(|body| bmc.send("PATCH", SYSTEM, body)), [400, 204]);
}

#[test]
fn only_the_vendors_own_target_boots_the_media() {
    for (profile, system, target, status, boots) in [
        ("generic", SYSTEM, "Cd", 204, true),
        ("generic", SYSTEM, "UsbCd", 400, false),
        ("supermicro", SYSTEM, "Cd", 204, false),
        ("supermicro", SYSTEM, "UsbCd", 204, true),
        ("dell", DELL, "Cd", 204, false),
    ] {
        let mut bmc = client(&format!("profile: {profile}"));
        assert_eq!(
            (bmc.send("PATCH", system, boot(target)), boots_media(&mut bmc)),
            (status, boots),
            "{profile}"
        );
    }
}

#[test]
fn dell_boots_the_media_once_after_an_import() {
    const IMPORT: &str = "/Managers/iDRAC.Embedded.1/Actions/Oem/EID_674_Manager.ImportSystemConfiguration";
    let profile = |gap: &str| {
        let attribute = "<Attribute Name=\"ServerBoot.1#FirstBootDevice\">VCD-DVD</Attribute>";
        let xml = format!(
            "<SystemConfiguration><Component FQDD=\"iDRAC.Embedded.1\">{gap}{attribute}</Component></SystemConfiguration>"
        );
        json!({"ShareParameters": {"Target": "ALL"}, "ImportBuffer": xml})
    };
    let mut bmc = client("profile: dell");
    let task = bmc.location("POST", IMPORT, profile("\n"));
    assert_eq!(bmc.get(&task)["TaskState"], "Exception");
    let task = bmc.location("POST", IMPORT, profile(""));
    assert_eq!((bmc.send("POST", IMPORT, profile("")), boots_media(&mut bmc)), (503, false));
    bmc.pass(100);
    assert_eq!(bmc.get(&task)["Oem"]["Dell"]["JobState"], "Completed");
    assert_eq!([boots_media(&mut bmc), boots_media(&mut bmc)], [true, false]);
}

#[test]
fn bios_settings_keep_their_types_and_wait_for_a_boot() {
    let wanted = json!({"SriovGlobalEnable": "Enabled", "PowerOnDelaySeconds": 30, "QuietBoot": false});
    for (profile, object) in
        [("generic", "Settings"), ("hpe", "Settings"), ("lenovo", "Pending"), ("supermicro", "SD")]
    {
        let (mut bmc, object) = (client(&format!("profile: {profile}")), format!("/Systems/1/Bios/{object}"));
        for wrong in [
            json!({"QuietBoot": "false"}),
            json!({"PowerOnDelaySeconds": "3"}),
            json!({"SriovGlobalEnable": "On"}),
            json!({"No": 1}),
        ] {
            assert_eq!(bmc.send("PATCH", &object, json!({"Attributes": wrong})), 400);
        }
        let statuses =
            ["/Systems/1/Bios", &object].map(|path| bmc.send("PATCH", path, json!({"Attributes": wanted})));
        assert_eq!(statuses, [405, 204]);
        assert_eq!(
            ["/Systems/1/Bios", &object].map(|path| bmc.get(path)["Attributes"]["QuietBoot"].take()),
            [true, false]
        );
        bmc.reset("On");
        assert_eq!(bmc.get("/Systems/1/Bios")["Attributes"]["PowerOnDelaySeconds"], 30);
        assert!(bmc.server.bios.pending.is_empty());
    }
}

#[test]
fn dell_applies_bios_settings_only_with_a_job() {
    let object = format!("{DELL}/Bios/Settings");
    let change = json!({"Attributes": {"QuietBoot": false}});
    let applied = |bmc: &mut Client| {
        bmc.server.restart();
        bmc.server.bios.current()["QuietBoot"] == false
    };
    for (method, path, body) in [
        ("PATCH", object.as_str(), json!({"@Redfish.SettingsApplyTime": {"ApplyTime": "OnReset"}})),
        ("POST", JOBS, json!({"TargetSettingsURI": format!("/redfish/v1{object}")})),
    ] {
        for deleted in [false, true] {
            let mut bmc = client("profile: dell");
            assert_eq!((bmc.send("PATCH", &object, change.clone()), applied(&mut bmc)), (204, false));
            let job =
                format!("{JOBS}/{}", bmc.location(method, path, body.clone()).rsplit('/').next().unwrap());
            assert_eq!(bmc.get(&job)["JobState"], "Scheduled");
            assert_eq!(bmc.send("PATCH", &object, change.clone()), 400);
            if deleted {
                assert_eq!(bmc.send("DELETE", &job, Value::Null), 200);
            }
            assert_eq!((applied(&mut bmc), bmc.get(&job)["JobState"] == "Completed"), (!deleted, !deleted));
        }
    }
}
