use rackwright_bmc::{Bmc, Error};
use serde_json::{Value, json};

use crate::{recorded::serve, server::*};

const PENDING: &str = "/r/bios/next";
const JOBS: &str = "/r/jobs";

async fn with_bios(apply_times: Value) -> Server {
    let server = Server::start().await;
    server.set(HOST, json!({"Bios": link("/r/bios")}));
    let attributes = json!({"Mode": "Bios", "Cores": 0, "Turbo": false, "Tag": "1", "Password": null});
    let offer = json!({"SettingsObject": link(PENDING), "SupportedApplyTimes": apply_times});
    server.set("/r/bios", json!({"Attributes": attributes, "@Redfish.Settings": offer}));
    server.set(PENDING, json!({"Attributes": {}}));
    server
}

async fn set(bmc: &mut Bmc, path: &str, settings: &[(&str, &str)]) -> Result<(), Error> {
    let owned: Vec<_> = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    bmc.set_bios(path, &owned).await
}

#[tokio::test]
async fn settings_are_staged_once_in_the_attributes_own_types() {
    let server = with_bios(json!(["OnReset"])).await;
    let mut bmc = server.login().await;
    set(&mut bmc, HOST, &[("Mode", "Bios")]).await.unwrap();
    for _ in 0..2 {
        set(&mut bmc, HOST, &[("Mode", "Uefi"), ("Cores", "8"), ("Turbo", "True"), ("Tag", "42")])
            .await
            .unwrap();
    }
    let [patch] = &server.requests("PATCH", PENDING)[..] else { panic!("not one write") };
    let attributes = json!({"Mode": "Uefi", "Cores": 8, "Turbo": true, "Tag": "42"});
    assert_eq!(
        patch.body,
        json!({"Attributes": attributes, "@Redfish.SettingsApplyTime": {"ApplyTime": "OnReset"}})
    );

    // The present value, which has to undo the pending one.
    set(&mut bmc, HOST, &[("Mode", "Bios")]).await.unwrap();
    assert_eq!(server.get(PENDING)["Attributes"]["Mode"], "Bios");
}

#[tokio::test]
async fn a_bad_or_ignored_setting_is_refused_without_its_value() {
    let server = with_bios(Value::Null).await;
    let mut bmc = server.login().await;
    for (name, cause) in [
        ("Mood", "\"Mood\" does not exist"),
        ("Cores", "\"Cores\" takes a number"),
        ("Turbo", "true or false"),
        ("Mode", "two values"),
    ] {
        let error = set(&mut bmc, HOST, &[("Mode", "Uefi"), (name, "s3cret")]).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
    assert!(server.requests("PATCH", PENDING).is_empty());

    server.answer("PATCH", PENDING, Answer::status(204));
    assert!(matches!(set(&mut bmc, HOST, &[("Mode", "Uefi")]).await, Err(Error::Refused(_))));
    set(&mut bmc, HOST, &[("Password", "s3cret")]).await.unwrap();
}

#[tokio::test]
async fn an_idrac_gets_one_job_even_if_the_first_call_was_cut_short() {
    for (apply_times, posts) in [(Value::Null, 2), (json!(["OnReset"]), 0)] {
        let server = with_bios(apply_times).await;
        server.set(PENDING, json!({"Oem": {"Dell": {"Jobs": link(JOBS)}}}));
        server.set(JOBS, collection(&["/r/jobs/jid_1"]));
        server.set("/r/jobs/jid_1", json!({"JobType": "BIOSConfiguration", "JobState": "Completed"}));
        let mut hang_up = Some(Answer::HangUp);
        server.rule(move |request, tree| {
            let is_post = request.is("POST", JOBS) && request.body["TargetSettingsURI"] == PENDING;
            if !is_post && request.body["@Redfish.SettingsApplyTime"].is_null() {
                return None;
            }
            hang_up.take().or_else(|| {
                let job = json!({"Id": "JID_2", "JobType": "BIOSConfiguration", "JobState": "Scheduled"});
                assert!(tree.insert("/r/jobs/jid_2".into(), job).is_none(), "a second job");
                tree.insert(JOBS.into(), collection(&["/r/jobs/jid_1", "/r/jobs/jid_2"]));
                is_post.then(|| Answer::status(200))
            })
        });
        let mut bmc = server.login().await;
        assert!(matches!(set(&mut bmc, HOST, &[("Mode", "Uefi")]).await, Err(Error::Unreachable(_))));
        for _ in 0..2 {
            set(&mut bmc, HOST, &[("Mode", "Uefi")]).await.unwrap();
        }
        assert_eq!(server.get("/r/jobs/jid_2")["JobState"], "Scheduled");
        assert_eq!(server.requests("POST", JOBS).len(), posts);
        let other = set(&mut bmc, HOST, &[("Cores", "2")]).await;
        assert!(matches!(&other, Err(Error::Busy(text)) if text.contains("JID_2")), "{other:?}");
    }
}

#[tokio::test]
async fn each_recording_is_written_at_its_settings_object() {
    for (name, attribute, place, has_apply_time) in [
        ("dell-r750-idrac9", "BootMode", "system.embedded.1/bios/settings", true),
        ("dmtf-rackmount1", "BootMode", "437xr1138r2/bios/settings", false),
        ("hpe-dl385-ilo5", "BootMode", "1/bios/settings", false),
        ("lenovo-sr670v2-xcc", "BootModes_SystemBootMode", "1/bios/pending", true),
    ] {
        let Some(server) = serve(name).await else { return };
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        set(&mut bmc, &path, &[(attribute, "Other")]).await.unwrap();
        let sent = server.requests("PATCH", &format!("/redfish/v1/systems/{place}")).remove(0).body;
        assert_eq!(sent["Attributes"], json!({attribute: "Other"}), "{name}");
        assert_eq!(sent.get("@Redfish.SettingsApplyTime").is_some(), has_apply_time, "{name}");
    }
}

#[tokio::test]
async fn at_most_1024_settings_can_be_given() {
    let server = with_bios(Value::Null).await;
    let (mut bmc, settings) = (server.login().await, vec![("Mode", "Uefi"); 1025]);
    assert!(set(&mut bmc, HOST, &settings).await.unwrap_err().to_string().contains("at most 1024"));
    assert!(server.requests("PATCH", PENDING).is_empty());
    set(&mut bmc, HOST, &settings[..1024]).await.unwrap();
}
