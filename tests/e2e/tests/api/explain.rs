//! `lcmctl explain`, with nothing but a kubeconfig.

use std::process::Command;

use rackwright_e2e::{Lab, Stuck, binary, netns};
use serde_json::Value;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn it_names_the_cause_of_each_stuck_server() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let stuck = Stuck::new(&lab);
    let lcmctl = |arguments: &[&str]| {
        let mut command = Command::new(binary("lcmctl"));
        command.args(arguments).env("NO_PROXY", "*").env("KUBECONFIG", lab.path("cluster/kubeconfig"));
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for case in &stuck.cases {
        let (code, said) = lcmctl(&["explain", &case.server, "--exit-code"]);
        eprintln!("{said}");
        let first = said.split("\n\n").nth(1).unwrap();
        assert!(
            first.starts_with(case.reason) && first.contains(case.cause) && first.contains(" ago)"),
            "{said}"
        );
        assert!(said.lines().next().unwrap().ends_with(case.standing), "{said}");
        assert_eq!(code, if case.standing == "working" { 0 } else { 4 });
    }
    assert!(lcmctl(&["explain", "127.1.1.10"]).1.contains("  bmc  "), "the failed login is in the timeline");
    assert!(
        lcmctl(&["explain", &stuck.cases[4].server]).1.contains("agent of rack-3 did and saw is missing")
    );

    let truth = stuck.racks[1].truth(0);
    let by_name: Value =
        serde_json::from_str(&lcmctl(&["explain", &stuck.cases[2].server, "-o", "json"]).1).unwrap();
    let mac = by_name["server"]["macs"][0].as_str().unwrap().replace(':', "-").to_uppercase();
    for alias in [&truth.serial.to_lowercase(), &mac, "127.2.1.10", "127.2.2.64"] {
        assert!(lcmctl(&["explain", alias]).1.starts_with(&format!("default/{} is", truth.uuid)), "{alias}");
    }
    let (code, said) = lcmctl(&["explain", "127.2.1.1"]);
    assert!(code == 1 && said.contains("no server or host"), "{said}");
    for arguments in [&["explain", "127.1.1.12"][..], &["servers"]] {
        let (_, said) = lcmctl(arguments);
        assert!(said.contains(Stuck::SERIAL) && !said.contains('\u{1b}'), "{said}");
    }
    assert_eq!(lcmctl(&["get", "servers", "--state=failing"]).1.lines().count(), 1 + 3);

    lab.apply(
        "---\n{apiVersion: metal3.io/v1alpha1, kind: BareMetalHost, metadata: {name: lost}, spec: {bmc: {address: 'ipmi://192.0.2.7', credentialsName: a}}}",
    );
    lab.wait("bmh", "lost", "a status", |host| host["status"].is_object());
    assert!(lcmctl(&["explain", "192.0.2.7"]).1.contains("on baremetalhost/lost"));

    // Another context is another caller.
    lab.kubectl(&["config", "set-credentials", "nobody", "--token=guess"]);
    let cluster = lab.kubectl(&["config", "view", "-o", "jsonpath={.clusters[0].name}"]);
    lab.kubectl(&["config", "set-context", "nobody", "--user=nobody", "--cluster", &cluster]);
    assert!(lcmctl(&["get", "racks", "--context=nobody"]).1.contains("Unauthorized"));
}
