use std::process::Command;

use rackwright_e2e::Process;
use rackwright_sim::{BootTarget, Phase};
use serde_json::{Value, json};

use super::{Check, Server, boot_once};
use crate::jobs::{power, wait_end};

pub fn checks() -> Vec<Check> {
    let one = |traits: Value, check: fn(&[Server])| Check(vec![traits], check);
    vec![
        one(json!({"bootWrites": {"lateMs": 1500}}), it_installs),
        one(json!({"bootWrites": "settings", "bootNeedsMode": true}), it_installs),
        one(json!({"bootWrites": "ignored"}), an_override_that_never_shows_boots_nothing),
        one(json!({"profile": "supermicro"}), it_boots_the_virtual_cd),
        one(json!({"profile": "dell"}), it_boots_the_virtual_cd),
        one(json!({"fetchMedia": true}), the_agent_serves_an_image_with_a_checksum),
        one(json!({"profile": "lenovo"}), bios_settings_wait_for_a_boot),
        one(json!({"profile": "dell"}), bios_settings_wait_for_a_boot),
    ]
}

fn it_installs(servers: &[Server]) {
    let server = &servers[0];
    server.declare(None);
    // Without the override, only a blank disk would lead to the network.
    assert_eq!(server.run("pxe", json!([boot_once("pxe"), power("on")])).booted_with, BootTarget::Pxe);
    server.install();
}

fn an_override_that_never_shows_boots_nothing(servers: &[Server]) {
    let server = &servers[0];
    server.declare(None);
    let job = server.begin("pxe", json!([boot_once("pxe"), power("on")]));
    assert!(server.lab.wait_reason("oob", &server.name, "BmcBusy").contains("does not show yet"));
    assert_eq!(server.truth().power_ons, 0);
    server.rack.set(server.index, json!({"bootWrites": "direct"}));
    wait_end(server.lab, "bmcjob", &job, "Completed");
    assert_eq!(server.truth().booted_with, BootTarget::Pxe);
    server.lab.wait_reason("oob", &server.name, "Ready");
}

fn media(url: &Value, checksum: &Value) -> Value {
    json!({"virtualMediaAction": {"mediaURL": url, "checksum": checksum}})
}

fn it_boots_the_virtual_cd(servers: &[Server]) {
    let (server, url) = (&servers[0], "http://images.example/rescue.iso");
    server.declare(None);
    server.run("cd", json!([media(&json!(url), &Value::Null), boot_once("cdrom"), power("on")]));
    assert_eq!(server.wait("the CD", |truth| truth.phase == Phase::Media).booted_media.as_deref(), Some(url));
    // Only once.
    let truth = server.run("again", json!([power("cycle")]));
    assert_eq!((truth.power_ons, truth.booted_media), (2, None));
}

fn the_agent_serves_an_image_with_a_checksum(servers: &[Server]) {
    let (server, image) = (&servers[0], servers[0].rack.image("demo"));
    server.declare(None);
    let why = server.fail("wrong", json!([media(&image["url"], &json!("a".repeat(64)))]));
    assert!(why.contains("checksum") && server.truth().media.is_none(), "{why}");

    server.run("cd", json!([media(&image["url"], &image["checksum"]), boot_once("cdrom"), power("on")]));
    let truth = server.wait("the CD", |truth| truth.phase == Phase::Media);
    let url = truth.booted_media.unwrap();
    assert!(url.starts_with("http://127.1.2.2:") && url.ends_with("/demo.raw.gz"), "{url}");
    assert!(truth.media_reads.iter().all(|read| read.url == url && read.error.is_none()));
    assert!(truth.media_reads.iter().any(|read| read.method == "HEAD"));
    assert!(truth.media_reads.iter().any(|read| read.range.is_some()));

    let copy = server.lab.path("served.iso");
    let fetch = || {
        let mut curl = Command::new("curl");
        curl.args([
            "-fsS",
            "--noproxy",
            "*",
            "--interface",
            &server.truth().bmc_address.unwrap().to_string(),
        ]);
        server.lab.run(curl.arg("-o").arg(&copy).arg(&url), "")
    };
    fetch().unwrap();
    let sum = server.lab.run(Command::new("sha256sum").arg(&copy), "").unwrap();
    assert_eq!(sum[..64], image["checksum"]);
    assert_eq!(server.run("eject", json!([{"virtualMediaAction": {}}])).media, None);
    assert!(fetch().unwrap_err().contains("403"));
}

fn bios(attributes: Value) -> Value {
    json!({"biosSettingsAction": {"attributes": attributes}})
}

fn bios_settings_wait_for_a_boot(servers: &[Server]) {
    let server = &servers[0];
    server.declare(None);
    let why = server.fail("typo", json!([bios(json!({"QuietBoot": "false", "Sriov": "Enabled"}))]));
    assert!(why.contains(r#""Sriov" does not exist"#) && server.truth().bios_pending.is_empty(), "{why}");

    let before = server.truth().bios;
    let written = json!({"SriovGlobalEnable": "Enabled", "PowerOnDelaySeconds": "30", "QuietBoot": "false"});
    let staged = server.run("stage", json!([bios(written)]));
    let typed = json!({"SriovGlobalEnable": "Enabled", "PowerOnDelaySeconds": 30, "QuietBoot": false});
    assert_eq!((json!(staged.bios_pending), staged.bios, staged.power_ons), (typed.clone(), before, 0));

    server.run("boot", json!([power("on")]));
    let applied = json!(server.wait("the settings", |truth| truth.bios_pending.is_empty()).bios);
    assert!(typed.as_object().unwrap().iter().all(|(name, value)| applied[name] == *value), "{applied}");
}

pub fn interrupted() -> Value {
    json!({"profile": "dell"})
}

pub fn bios_settings_get_one_job_across_a_crash(server: &Server, agent: &mut Process) {
    server.declare(None);
    let rule = json!({"method": "PATCH", "path": "Bios", "times": 1, "effect": {"hang": "after"}});
    server.rack.set(server.index, json!({"faults": [rule]}));
    let job = server.begin("bios", json!([bios(json!({"AssetTag": "row-a"})), power("on")]));
    server.wait("the request", |truth| truth.hanging == 1);
    agent.kill();
    agent.start();
    wait_end(server.lab, "bmcjob", &job, "Completed");
    let truth = server.wait("the setting", |truth| json!(truth.bios)["AssetTag"] == "row-a");
    assert_eq!((truth.tasks.len(), truth.power_ons), (1, 1), "{:?}", truth.tasks);
}
