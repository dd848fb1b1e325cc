use rackwright_e2e::{Lab, SimRack, netns};
use rackwright_sim::{Phase, Power};
use serde_json::{Value, json};

#[test]
fn a_restored_cluster_suspends_the_rack_until_an_operator_resumes_it() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let name = rack.server(0);
    lab.patch("oob", &name, json!({"power": "Off"}));
    lab.wait_reason("oob", &name, "Ready");
    lab.back_up();
    lab.patch("oob", &name, json!({"power": "On"}));
    rack.wait(0, "power", |truth| truth.power == Power::On);
    let installed = rack.install(&lab, 0, &name);

    lab.restore();
    lab.wait_reason("rack", "rack-1", "Suspended");
    lab.patch("bmh", &name, json!({"image": rack.image("other")}));
    lab.wait_reason("bmh", &name, "Suspended");
    assert_eq!((rack.truth(0).power_offs, rack.truth(0).phase), (installed.power_offs, Phase::Os));

    lab.patch("oob", &name, json!({"power": "On"}));
    lab.resume("rack-1");
    lab.wait_reason("bmh", &name, "UnexplainedInstall");
    lab.wait_converged("rack-1");
    assert_eq!(
        (rack.truth(0).installer_boots, &lab.get("rack", "rack-1")["status"]["plan"]["epoch"]),
        (1, &json!(2))
    );
    lab.annotate("bmh", &name, &format!("rackwright.dev/confirm-wipe={name}"));
    rack.wait(0, "the other image", |truth| truth.image.as_deref() == Some("other.raw.gz"));
}

#[test]
fn a_release_that_a_restore_has_forgotten_is_not_taken_for_done() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let host = rack.server(0);
    let release = json!({"image": null, "automatedCleaningMode": "disabled"});
    rack.install(&lab, 0, &host);
    lab.back_up();
    lab.patch("bmh", &host, release.clone());
    lab.wait_reason("bmh", &host, "Available");
    rack.set(0, json!({"power": "On"}));
    rack.wait_phase(0, Phase::Os);

    lab.restore();
    lab.wait_reason("rack", "rack-1", "Suspended");
    lab.patch("bmh", &host, release);
    lab.resume("rack-1");
    lab.wait_reason("bmh", &host, "UnexplainedInstall");
    lab.annotate("bmh", &host, &format!("rackwright.dev/confirm-wipe={host}"));
    lab.wait_reason("bmh", &host, "Available");
    assert_eq!(rack.truth(0).power, Power::Off);

    let record = lab.get("bmh", &host)["metadata"]["annotations"]["rackwright.dev/operation"].take();
    let record: Value = serde_json::from_str(record.as_str().unwrap()).unwrap();
    let (id, log) = (record["operation"]["id"].as_str().unwrap(), lab.coordinator.log());
    assert!(log.lines().any(|line| line.contains("authorised powering off") && line.contains(id)));
}

#[test]
fn a_clean_that_a_restore_has_forgotten_shows_although_the_agent_never_saw_the_install() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 1, json!({}));
    let host = rack.server(0);
    rack.install(&lab, 0, &host);
    agent.stop();
    let successor = rack.agent(&lab, "successor");
    successor.wait_for_log("linked to the coordinator");
    lab.wait_converged("rack-1");
    lab.back_up();
    lab.patch("bmh", &host, json!({"image": null}));
    lab.wait_reason("bmh", &host, "Available");
    let cleaned = rack.truth(0);
    assert_eq!(cleaned.image, None);

    lab.restore();
    lab.resume("rack-1");
    lab.wait_reason("bmh", &host, "UnexplainedInstall");
    lab.wait_converged("rack-1");
    assert_eq!(rack.truth(0).installer_boots, cleaned.installer_boots);
    lab.annotate("bmh", &host, &format!("rackwright.dev/confirm-wipe={host}"));
    rack.wait(0, "a second install", |truth| truth.installs == 2);
}
