use rackwright_e2e::{Lab, SimRack, netns, object, wait_until};
use rackwright_sim::Phase;
use serde_json::{Value, json};

use crate::support::{delete, owners, pool, template, text, wait_message};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn only_a_deletion_that_is_meant_wipes_a_host() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&["--wipes-per-hour", "1"]);
    let (rack, _agent) = SimRack::available(&lab, 5, json!({}));
    lab.apply(pool("data", "192.0.2.0/28", "192.0.2.1"));
    lab.apply(template("web", "data"));
    let spec = json!({"image": rack.image("demo"), "dataTemplate": {"name": "web"}});
    let deployment = |replicas| {
        object("Metal3HostDeployment", "web", json!({"replicas": replicas, "template": {"spec": spec}}))
    };
    lab.apply(deployment(5));
    lab.wait_reason("m3hd", "web", "Ready");
    let running =
        || rack.truths().iter().filter(|it| (it.phase, it.installer_boots) == (Phase::Os, 1)).count();

    // Beyond the limit, wipes wait. One confirmation covers this change and no other.
    lab.kubectl(&["scale", "m3hd", "web", "--replicas=2"]);
    wait_message(&lab, "m3hd", "web", "WipeLimit", "2 of its hosts");
    wait_until("the one wipe", || lab.list("m3h").len() == 4);
    assert_eq!(running(), 4);
    lab.annotate("m3hd", "web", "rackwright.dev/confirm-wipe=web");
    lab.wait("m3hd", "web", "the end of the confirmation", |web| {
        web["status"]["phase"] == "Running"
            && !web["metadata"]["annotations"].to_string().contains("rackwright.dev/confirm")
    });
    assert_eq!((running(), owners(&lab, "data").len()), (2, 2));

    // Its hosts outlive an orphaning and its CRD, and a deployment of the same name takes them back.
    let machines = lab.resource_versions("m3h");
    lab.kubectl(&["delete", "m3hd", "web", "--cascade=orphan", "--timeout=120s"]);
    lab.apply(deployment(2));
    lab.wait_reason("m3hd", "web", "Ready");
    lab.kubectl(&["delete", "crd", "metal3hostdeployments.rackwright.dev", "--timeout=120s"]);
    wait_until("the CRD's return", || lab.try_apply(deployment(2)).is_ok());
    lab.wait_reason("m3hd", "web", "Ready");
    assert_eq!((lab.resource_versions("m3h"), running()), (machines, 2));

    // A dead BMC leaves its host ready. Deleted, that is replaced at once, and waits to be abandoned.
    let doomed = lab.list("m3h").remove(0);
    let (name, host) = (text(&doomed["metadata"]["name"]), text(&doomed["status"]["host"]));
    let index = (0..5).find(|index| rack.server(*index) == host).unwrap();
    rack.set(index, json!({"unreachable": true}));
    lab.kubectl(&["delete", "m3h", &name, "--wait=false"]);
    lab.annotate("m3h", &name, &format!("rackwright.dev/confirm-wipe={name}"));
    wait_message(
        &lab,
        "m3h",
        &name,
        "BmcUnreachable",
        "annotate the Metal3Host with rackwright.dev/abandon=true",
    );
    lab.annotate("m3h", &name, "rackwright.dev/abandon=true");
    lab.wait("m3h", &name, "its end", Value::is_null);
    lab.wait_reason("m3hd", "web", "Ready");
    let abandoned = lab.get("bmh", &host);
    assert!(text(&abandoned["metadata"]["annotations"]["rackwright.dev/abandoned"]).contains(&name));
    let address = text(&doomed["status"]["addresses"][0]["address"]);
    lab.wait("addresspool", "data", "a quarantine", |pool| {
        pool["status"]["addressAllocation"][&address]["kind"] == "quarantined"
    });
    rack.set(index, json!({"unreachable": false}));
    lab.wait_reason("bmh", &host, "ExternallyProvisioned");
    assert_eq!((rack.truth(index).phase, rack.truth(index).installer_boots), (Phase::Os, 1));

    // Removing the CRD of Metal3Hosts leaves their hosts running, and only one of the same name and image takes one back.
    let boots = || rack.truths().iter().map(|it| (it.installer_boots, it.power_offs)).collect::<Vec<_>>();
    lab.kubectl(&["delete", "m3hd", "web", "--cascade=orphan", "--timeout=120s"]);
    let (before, kept) = (boots(), lab.list("m3h").remove(0));
    lab.kubectl(&["delete", "crd", "metal3hosts.rackwright.dev", "--timeout=120s"]);
    let name = text(&kept["metadata"]["name"]);
    let stranger = json!({"image": rack.image("other"), "hostSelector": {"matchLabels": {"no": "host"}}});
    wait_until("the CRD's return", || lab.try_apply(object("Metal3Host", &name, stranger.clone())).is_ok());
    lab.wait_reason("m3h", &name, "NoHost");
    delete(&lab, "m3h", &name);
    lab.apply(object("Metal3Host", &name, spec.clone()));
    let back = wait_message(&lab, "m3h", &name, "CalledHome", "");
    for field in ["host", "addresses", "data"] {
        assert_eq!(back["status"][field], kept["status"][field]);
    }
    lab.wait_converged("rack-1");
    assert_eq!(boots(), before);

    // With cleaning disabled no confirmation is needed, as nothing is wiped.
    lab.patch("m3h", &name, json!({"automatedCleaningMode": "disabled"}));
    delete(&lab, "m3h", &name);
    assert!(boots().iter().zip(&before).all(|(now, before)| now.0 == before.0));
}
