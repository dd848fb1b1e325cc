//! Installs Rackwright outside the checkout, and runs the manual's own commands against a simulated rack.

use std::{fs, path::Path, process::Command};

use rackwright_e2e::{SimRack, binary, checkout, netns, wait_until};
use rackwright_sim::Phase;
use serde_json::json;

use crate::{
    machine::{Machine, blocks, is_root, target},
    output,
};

const SERVICES: [&str; 2] = ["rackwright-agent", "rackwright-coordinator"];

/// Steps 3 to 5, with `start_agent` for step 4, which puts the boot assets in `assets`.
fn provision(machine: &Machine, start_agent: &str, assets: &Path) -> SimRack {
    let settings = json!({
        "firstBmc": "192.0.2.10", "bmcPort": 443, "factory": {"username": "ADMIN", "password": "ADMIN"},
        "hostRelay": "198.51.100.1", "dhcpServer": "198.51.100.2:67", "tftpPort": 69,
    });
    let rack = SimRack::in_folder(&machine.home, 1, 3, settings);
    let [declare] = blocks("first-rack", "3.");
    machine.run(&declare);
    machine.run(start_agent);
    let [_, list] = blocks("first-rack", "4.");
    wait_until("three servers", || machine.run(&list).matches(" available ").count() == 3);

    // A simulated host runs no real kernel, and takes only stand-ins.
    assert!(fs::metadata(assets.join("x86_64/initrd")).unwrap().len() > 1 << 20);
    rackwright_sim::assets::write(assets).unwrap();
    let ([_, install], image) = (blocks("first-rack", "5."), rack.image("demo"));
    machine.run(&format!(
        "SERVER={} IMAGE={} CHECKSUM={} KEY='ssh-ed25519 AAAA'",
        rack.server(1),
        image["url"],
        image["checksum"]
    ));
    let shown = machine.run(&install);
    let running = rack.wait(1, "its OS", |truth| truth.phase == Phase::Os && truth.address.is_some());
    assert!(shown.contains(&running.address.unwrap().to_string()), "{shown}");
    assert!(json!(running).to_string().contains("ssh-ed25519 AAAA"), "{running:?}");
    assert_eq!(
        rack.truths().iter().map(|truth| truth.disk_touched).collect::<Vec<_>>(),
        [false, true, false]
    );
    assert!(!machine.run("cat ./*coordinator.log").contains("lacks a right"));
    rack
}

fn package(version: &str, folder: &Path) {
    let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut command = Command::new(checkout("deploy/package"));
    command.arg("--binaries").arg(binary("lcmctl").parent().unwrap());
    command.arg("--installer").arg(target(&host).join("release/rackwright-installer"));
    command.args(["--version", version, "--output"]).arg(folder).env("DPKG_DEB_COMPRESSOR_TYPE", "none");
    output(&mut command).unwrap();
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn from_the_debian_packages() {
    if !is_root() || !netns::enter() {
        return;
    }
    let machine = Machine::new(None);
    package("0.1.0", &machine.home);
    let ([_, install], [start], [start_agent, _]) =
        (blocks("first-rack", "1."), blocks("first-rack", "2."), blocks("first-rack", "4."));
    machine.run(&install);
    for service in SERVICES {
        assert_eq!(machine.run(&format!("systemd-analyze verify {service}.service")), "");
        // 2.0 of 10.
        machine.run(&format!("systemd-analyze security --offline=true --threshold=20 {service}.service"));
    }
    machine.run(&start);
    let rack = provision(&machine, &start_agent, Path::new("/var/lib/rackwright/boot"));
    assert!(machine.run("kubectl lcm --version").contains(env!("CARGO_PKG_VERSION")));
    machine.run(". /usr/share/bash-completion/completions/lcmctl; complete -p lcmctl");
    assert!(machine.run("rackwright-agent status").contains("row-a-07"));

    // CAP_NET_BIND_SERVICE is bit 10, and CAP_NET_RAW bit 13. Each is put to use.
    for (service, capabilities) in SERVICES.into_iter().zip(["0000000000002400", "0000000000000000"]) {
        let status = machine.run(&format!("cat /proc/$(cat /run/{service}.pid)/status"));
        assert!(
            status.contains(&format!("CapEff:\t{capabilities}")) && !status.contains("Uid:\t0"),
            "{status}"
        );
    }
    let packet_sockets = || fs::read_to_string("/proc/net/packet").unwrap().lines().skip(1).count();
    assert_eq!(packet_sockets(), 1);
    machine.run("sed -i 's/CAP_NET_BIND_SERVICE //' /lib/systemd/system/rackwright-agent.service");
    machine.run("systemctl restart rackwright-agent");
    wait_until("the Rack to name what is missing", || {
        machine.run("kubectl get rack row-a-07 -o json").contains("CAP_NET_BIND_SERVICE")
    });

    // An upgrade keeps the token, and who may read it.
    let configuration = "stat -c '%a %U %G' /etc/rackwright/agent.yaml; cat /etc/rackwright/agent.yaml";
    let before = machine.run(configuration);
    assert!(before.starts_with("640 root rackwright-agent") && before.contains("\ntoken: rw1."));
    machine.run("rm ./*.deb");
    package("0.1.0-2", &machine.home);
    machine.run("apt install ./*.deb; systemctl restart rackwright-agent");
    assert_eq!(machine.run(configuration), before);
    machine.run("kubectl wait rack row-a-07 --for=condition=Ready --timeout=2m");
    rack.set(1, json!({"reboot": true}));
    rack.wait(1, "its address after a reboot", |truth| truth.os_boots == 2 && truth.address.is_some());

    machine.run("systemctl stop rackwright-agent; systemctl stop rackwright-coordinator");
    let purged = machine.run("dpkg --purge rackwright-agent rackwright-coordinator lcmctl");
    assert_eq!(purged.matches("only copy of BMCs' passwords").count(), 2, "{purged}");
    for (path, stays) in [
        ("/var/lib/rackwright/store/db", true),
        ("/var/lib/rackwright-coordinator/cluster/etcd", true),
        ("/etc/rackwright", false),
        ("/etc/default/rackwright-coordinator", false),
        ("/usr/lib/rackwright", false),
    ] {
        assert_eq!(Path::new(path).exists(), stays, "{path}");
    }
}

/// A repository of the checkout as it is, with what is not yet committed.
fn snapshot(folder: &Path) {
    let script = r#"
        rm -rf "$1" && mkdir -p "$1"
        git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -xC "$1"
        cd "$1" && git init --quiet && git add .
        git -c user.name=test -c user.email=test@example.invalid commit --quiet --no-gpg-sign --message=Snapshot"#;
    output(Command::new("bash").args(["-ec", script, "bash"]).arg(folder).current_dir(checkout(""))).unwrap();
}

/// Unoptimised, which saves most of the time.
#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn by_cargo_install() {
    if !is_root() {
        return;
    }
    let ([install, start, start_agent], note) =
        (blocks("installing", "With cargo"), target("cargo-install/root"));
    let source = target("cargo-install/source");
    let repository = format!("file://{}", source.display());
    // Before the namespace, in which cargo could fetch nothing.
    if !netns::is_inside() {
        snapshot(&source);
        let root = tempfile::tempdir().unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("cargo() {{ command cargo \"$@\" --debug; }}\n{install}")])
            .current_dir(&root);
        bash.env("REPOSITORY", &repository).env("CARGO_INSTALL_ROOT", root.path());
        // Not the tests' own target folder, whose programs it would replace.
        output(bash.env("CARGO_TARGET_DIR", target("cargo-install"))).unwrap();
        fs::write(note, root.path().join("bin").to_str().unwrap()).unwrap();
        netns::enter();
        return;
    }
    netns::enter();
    let machine = Machine::new(Some(fs::read_to_string(note).unwrap().as_ref()));
    machine.run(&format!("REPOSITORY='{repository}'\n{start}"));
    provision(&machine, &start_agent, &machine.home.join("state/boot"));
}
