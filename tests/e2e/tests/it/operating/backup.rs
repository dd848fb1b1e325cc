//! The commands of `docs/backup.md`, as they stand there.

use std::{ffi::OsString, fs, os::unix::fs::PermissionsExt, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::{Cluster, Lab, SimRack, checkout, netns, wait_until};
use rackwright_sim::Phase;
use serde_json::{Value, json};

use super::doctor::{finds, remedy};

const PACKAGE: [&str; 8] =
    ["--manufacturer", "Figment Systems", "--type", "FS-1100", "--package", "bios", "--version", "2.0"];

/// Runs the block that begins with this comment. There is no systemd here, so the lab stands in for it.
#[track_caller]
fn follow(lab: &mut Lab, comment: &str, variables: &[(&str, OsString)]) {
    let page = fs::read_to_string(checkout("docs/backup.md")).unwrap();
    let block = page.split_once(&format!("```sh\n# {comment}\n")).unwrap().1.split("```").next().unwrap();
    for line in block.replace("\\\n", "").lines() {
        match line {
            "systemctl stop rackwright-coordinator" => lab.coordinator.stop(),
            "systemctl start rackwright-coordinator" => {
                lab.coordinator.start();
                lab.wait_ready();
            }
            _ => {
                assert!(!line.contains("systemctl"), "{line}");
                let mut shell = Command::new("bash");
                shell
                    .args(["-euc", line])
                    .envs(variables.iter().cloned())
                    .env("NO_PROXY", "*")
                    .current_dir(lab.path(""));
                lab.run(&mut shell, "").unwrap();
            }
        }
    }
}

fn upload(lab: &Lab) {
    wait_until("its MachineType", || !lab.list("machinetypes").is_empty());
    fs::write(lab.path("bios.bin"), "the only copy").unwrap();
    lab.run(lab.admin_lcmctl().args(["package", "upload"]).arg(lab.path("bios.bin")).args(PACKAGE), "")
        .unwrap();
}

fn assert_downloads(lab: &Lab) {
    fs::remove_file(lab.path("bios.bin")).unwrap();
    let mut download = lab.admin_lcmctl();
    download.args(["package", "download"]).args(PACKAGE).current_dir(lab.path(""));
    lab.run(&mut download, "").unwrap();
    assert_eq!(fs::read_to_string(lab.path("bios.bin")).unwrap(), "the only copy");
}

/// With the command that the doctor gives, which has nothing else to say.
fn resume(lab: &Lab) {
    let (_, faults) = finds(&mut lab.admin_lcmctl(), &["error Suspended"]);
    lab.kubectl(
        &remedy(&faults, "Suspended").split('`').nth(1).unwrap().split(' ').skip(1).collect::<Vec<_>>(),
    );
    lab.wait_converged("rack-1");
}

fn is_private(lab: &Lab, file: &str) -> bool {
    fs::metadata(lab.path(file)).unwrap().permissions().mode() & 0o077 == 0
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_standalone_backup_from_before_a_rotation_and_an_install_loses_neither() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 3, json!({}));
    let hosts = [0, 1, 2].map(|index| rack.server(index));
    rack.install(&lab, 0, &hosts[0]);
    rack.install(&lab, 2, &hosts[2]);
    upload(&lab);
    let secret = lab.credentials_name(&hosts[0]);
    let old_password = lab.secret(&secret, "password").unwrap();
    let variables = [("STATE", lab.path("cluster").into()), ("BACKUP", lab.path("backup.tar.gz").into())];
    follow(&mut lab, "Back up a standalone coordinator", &variables);
    assert!(is_private(&lab, "backup.tar.gz"));

    lab.lcmctl(&["rotate", &hosts[0], "--wait"]).unwrap();
    let new_password = lab.secret(&secret, "password").unwrap();
    let address = rack.install(&lab, 1, &hosts[1]).address.unwrap().to_string();
    lab.patch("bmh", &hosts[2], json!({"image": null}));
    lab.wait_reason("bmh", &hosts[2], "Available");
    let deeds = || {
        rack.truths().into_iter().map(|it| (it.phase, it.installer_boots, it.power_offs)).collect::<Vec<_>>()
    };
    let before = deeds();

    follow(&mut lab, "Restore a standalone coordinator", &variables);
    fs::remove_dir_all(lab.path("cluster.before-restore")).unwrap();
    assert_ne!(old_password, new_password);
    assert_eq!(lab.secret(&secret, "password").unwrap(), old_password);
    assert_downloads(&lab);
    resume(&lab);
    wait_until("the later password", || lab.secret(&secret, "password").unwrap() == new_password);
    lab.wait_reason("bmh", &hosts[0], "Provisioned");
    lab.wait("bmh", &hosts[1], "the later install", |host| {
        host["status"]["provisioning"]["state"] == "provisioned" && host["status"]["address"] == address
    });
    // It is neither taken for installed nor installed again.
    lab.wait_reason("bmh", &hosts[2], "UnexplainedInstall");
    lab.wait_converged("rack-1");
    assert_eq!(deeds(), before);
    // The restored password may be an operator's new one, so it gets one try.
    assert!(rack.truth(0).failed_logins <= 1 && rack.truth(1).failed_logins == 0);
    assert!(before[..2].iter().all(|deeds| (deeds.0, deeds.1) == (Phase::Os, 1)));

    // A new session shows that the account is neither lost nor locked.
    agent.stop();
    agent.start();
    lab.patch("oob", &hosts[0], json!({"locatorLED": "On"}));
    rack.wait(0, "its LED", |truth| truth.led_changes == 1);
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_snapshot_from_the_middle_of_an_install_does_not_repeat_it() {
    if !netns::enter() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let (cluster, coordinator) = (Cluster::start(dir.path()), Cluster::coordinator(dir.path()));
    let mut lab = Lab::around(dir, &coordinator);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({"defaults": {"stallInstall": true}}));
    let host = rack.server(0);
    upload(&lab);
    lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
    lab.wait_reason("bmh", &host, "Writing");

    let ports: Value = serde_json::from_slice(&fs::read(lab.path("cluster/ports.json")).unwrap()).unwrap();
    let url = |port: &str| format!("https://127.0.0.1:{}", ports[port]).into();
    let variables = [
        ("ETCDCTL_ENDPOINTS", url("etcd")),
        ("ETCDCTL_CACERT", lab.path("cluster/pki/etcd-ca.crt").into()),
        ("ETCDCTL_CERT", lab.path("cluster/pki/etcd-client.pem").into()),
        ("ETCDCTL_KEY", lab.path("cluster/pki/etcd-client.pem").into()),
        ("ETCD_DATA", lab.path("cluster/etcd").into()),
        ("MEMBER", "standalone".into()),
        ("PEER_URL", url("etcdPeer")),
        ("FIRMWARE", lab.path("firmware").into()),
    ];
    for block in ["Back up etcd", "Back up the firmware store", "Export the CA and the passwords"] {
        follow(&mut lab, block, &variables);
    }
    assert!(["etcd.db", "ca.yaml", "passwords.yaml"].iter().all(|file| is_private(&lab, file)));
    let password = lab.secret(&lab.credentials_name(&host), "password").unwrap();
    assert!(fs::read_to_string(lab.path("passwords.yaml")).unwrap().contains(&STANDARD.encode(password)));
    assert!(fs::read_to_string(lab.path("ca.yaml")).unwrap().contains("tls.key"));

    rack.set(0, json!({"stallInstall": false}));
    lab.wait_reason("bmh", &host, "Provisioned");
    rack.wait_phase(0, Phase::Os);
    lab.wait_converged("rack-1");
    lab.coordinator.stop();
    drop(cluster);
    fs::remove_dir_all(lab.path("firmware")).unwrap();
    for block in ["Restore etcd", "Restore the firmware store"] {
        follow(&mut lab, block, &variables);
    }
    let _cluster = Cluster::start(&lab.path(""));
    assert_eq!(rackwright_e2e::reason(&lab.get("bmh", &host)), "Writing");
    lab.coordinator.start();
    lab.wait_ready();
    assert_downloads(&lab);
    resume(&lab);
    lab.wait_reason("bmh", &host, "Provisioned");
    assert_eq!(finds(&mut lab.admin_lcmctl(), &[]).0, 0);
    let truth = rack.truth(0);
    assert_eq!((truth.phase, truth.installer_boots, truth.power_offs), (Phase::Os, 1, 0));
}
