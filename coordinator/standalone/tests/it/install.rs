//! `deploy/install-kubernetes`, with a PATH of its own and a mirror in a folder.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::support::{on_path, outcome, write_script};

const PROGRAMS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];

/// Lays out the makers' releases. Each program prints where it came from.
const MIRROR: &str = r#"
eval "$(grep -E '^(KUBERNETES|ETCD)_VERSION=' "$0")"
for arch in amd64 arm64; do
    kubernetes=kubernetes/v$KUBERNETES_VERSION/bin/linux/$arch
    etcd=etcd-v$ETCD_VERSION-linux-$arch
    mkdir -p $kubernetes $etcd etcd/v$ETCD_VERSION
    for file in $etcd/etcd $kubernetes/{kube-apiserver,kube-controller-manager,kubectl}; do
        printf '#!/bin/sh\necho %s\n' $arch >$file
        printf %s "$(sha256sum <$file | cut -c-64)" >$file.sha256
    done
    tar -czf etcd/v$ETCD_VERSION/$etcd.tar.gz $etcd
done
cd etcd/v$ETCD_VERSION && sha256sum *.tar.gz >SHA256SUMS
"#;

struct Machine(TempDir);

fn script() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/install-kubernetes")
}

impl Machine {
    fn new(architecture: &str) -> Self {
        let machine = Self(TempDir::new().unwrap());
        machine.program("uname", &format!("echo Linux {architecture}"));
        for tool in "bash cat chmod curl find flock gzip ln mkdir mv rm sha256sum tar".split(' ') {
            symlink(on_path(tool), machine.path("path").join(tool)).unwrap();
        }
        fs::create_dir(machine.path("mirror")).unwrap();
        machine.edit_mirror(MIRROR);
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn program(&self, name: &str, body: &str) {
        write_script(&self.path("path").join(name), body);
    }

    fn edit_mirror(&self, commands: &str) {
        let mut bash = Command::new("bash");
        outcome(
            bash.args(["-ec", commands]).arg(script()).current_dir(self.path("mirror")).output().unwrap(),
        )
        .unwrap();
    }

    /// Where each program came from.
    fn install(&self) -> Result<[String; 4], String> {
        let mirror = |name| format!("file://{}/{name}", self.path("mirror").display());
        let output = Command::new(script())
            .arg("my tools")
            .current_dir(self.path(""))
            .env("PATH", self.path("path"))
            .env("RACKWRIGHT_KUBERNETES_MIRROR", mirror("kubernetes"))
            .env("RACKWRIGHT_ETCD_MIRROR", mirror("etcd"))
            .output();
        let bin = PathBuf::from(outcome(output.unwrap())?);
        assert_eq!(bin, self.path("my tools/bin"));
        Ok(PROGRAMS.map(|program| outcome(Command::new(bin.join(program)).output().unwrap()).unwrap()))
    }
}

#[test]
fn releases_are_fetched_once_for_the_right_architecture() {
    for (architecture, release) in [("x86_64", "amd64"), ("aarch64", "arm64")] {
        let machine = Machine::new(architecture);
        assert_eq!(machine.install().unwrap(), [release; 4]);
        fs::remove_dir_all(machine.path("mirror")).unwrap();
        assert_eq!(machine.install().unwrap(), [release; 4]);
    }
    assert!(Machine::new("riscv64").install().unwrap_err().contains("put etcd on PATH"));
}

#[test]
fn a_download_that_is_not_verified_is_not_installed() {
    for (program, damage, complaint) in [
        ("etcd", "echo >>etcd/*/*amd64.tar.gz", "not the published"),
        ("etcd", "sed -i /amd64/d etcd/*/SHA256SUMS", "has no SHA-256 sum"),
        ("kubectl", "echo >>kubernetes/*/bin/linux/amd64/kubectl", "not the published"),
        ("kubectl", "rm kubernetes/*/bin/linux/amd64/kubectl.sha256", "cannot download"),
    ] {
        let machine = Machine::new("x86_64");
        machine.edit_mirror(damage);
        let error = machine.install().unwrap_err();
        assert!(error.contains(complaint), "{error}");
        assert!(!machine.path("my tools/bin").join(program).exists());
        machine.edit_mirror(MIRROR);
        assert_eq!(machine.install().unwrap(), ["amd64"; 4]);
    }
}

#[test]
fn path_comes_first_then_conda_forge_then_the_releases() {
    let machine = Machine::new("x86_64");
    machine.program("kubectl", "echo path");
    let conda = r#"echo chatter; mkdir -p "$5/bin"; cd "$5/bin"; shift 5
        printf '#!/bin/sh\necho %s\n' "$1 $2 $3" >etcd; chmod +x etcd"#;
    machine.program("conda", conda);
    assert_eq!(
        machine.install().unwrap(),
        ["--override-channels --channel conda-forge", "amd64", "amd64", "path"]
    );

    // A link whose program has gone is replaced, even when the conda client fails.
    fs::remove_file(machine.path("path/kubectl")).unwrap();
    machine.program("conda", "exit 1");
    assert_eq!(machine.install().unwrap()[3], "amd64");
}
