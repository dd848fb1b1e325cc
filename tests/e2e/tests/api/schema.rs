//! The OpenAPI document against the real API.

use std::process::Command;

use rackwright_e2e::{API, Lab, SimRack, netns, object};
use serde_json::json;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn schemathesis_finds_no_answer_that_the_document_does_not_allow() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let name = rack.server(0);
    rack.install(&lab, 0, &name);
    // Every kind has an item of one name, so that answers with bodies are checked too.
    let reference = json!({"name": "none", "namespace": "default"});
    let address = json!({"addressPoolReference": reference});
    for (kind, spec) in [
        ("AddressPool", json!({"cidr": "192.0.2.0/24", "gateway": "192.0.2.1"})),
        ("FirmwareRollout", json!({"selector": {}, "paused": true})),
        ("BMCJob", json!({"baseboardManagementRef": reference, "tasks": [{"powerAction": "on"}]})),
        (
            "Cluster",
            json!({"version": "v1.4.1", "vipConfig": address,
            "nodes": [{"inventoryReference": reference, "addressPoolReference": reference}]}),
        ),
    ] {
        lab.apply(object(kind, &name, spec));
    }
    let known = format!("[parameters]\n'path.namespace' = 'default'\n'path.name' = '{name}'\n");
    for (config, phases) in [(known.as_str(), "coverage"), ("", "fuzzing")] {
        std::fs::write(lab.path("schemathesis.toml"), config).unwrap();
        let mut command = Command::new("schemathesis");
        command.args([
            "run",
            &format!("{API}/openapi.json"),
            "--tls-verify=false",
            "--seed=1",
            "--max-examples=10",
        ]);
        command.args(["--phases", phases, "--exclude-path=/api/v1/events", "--generation-database=none"]);
        // A schema cannot say which selectors, page tokens and URLs are well formed.
        command.args(["--checks=all", "--exclude-checks=positive_data_acceptance"]);
        command.arg(format!("--header=Authorization: Bearer {}", lab.admin_token()));
        let output = command
            .env("NO_PROXY", "*")
            .current_dir(lab.path(""))
            .output()
            .expect("tests/run --full installs it");
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        eprintln!("{said}");
        assert!(output.status.success() && said.contains("Tested: 35"));
    }
}
