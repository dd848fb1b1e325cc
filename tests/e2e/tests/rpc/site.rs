use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use rackwright_e2e::{API, Lab, list, wait_until};
use serde_json::{Value, json};

pub const MACHINES: &str = "machine.v1alpha1.MachineService";
pub const TYPES: &str = "machinetype.v1alpha1.MachineTypeService";
pub const STORAGE: &str = "common.v1alpha1.FirmwareStorageService";
pub const INDEX: &str = "packages:\n- {manufacturer: Acme, type: A1, name: bios, version: '3.0', url: b.bin, \
    sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08}\n";

pub struct Site {
    pub lab: Lab,
    pub admin: String,
    /// The coordinator's, on a disk with 76 MiB to spare.
    pub store: PathBuf,
    ca: PathBuf,
}

impl Site {
    pub fn start() -> Self {
        // It covers the folder only in this test's mount namespace.
        let store = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rpc-store");
        fs::create_dir_all(&store).unwrap();
        let mounted =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=1100m", "tmpfs"]).arg(&store).status();
        assert!(mounted.unwrap().success());
        let lab = Lab::start(&["--queue-capacity=2", "--firmware-dir", store.to_str().unwrap()]);
        let (admin, ca) = (lab.admin_token(), lab.ca_file());
        lab.kubectl(&["create", "serviceaccount", "guest"]);
        Self { lab, admin, store, ca }
    }

    /// The MachineType acme with the Machines m1 to m3, each labelled with its number.
    pub fn furnish(&self) {
        let object = |kind: &str, metadata: Value, spec: Value| json!({"apiVersion": "lifecycle.ironcore.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec});
        let spec = json!({"manufacturer": "Acme Inc.", "type": "A1", "scanPeriod": "24h"});
        let mut items = vec![object("MachineType", json!({"name": "acme"}), spec)];
        items.extend(["1", "2", "3"].map(|number| {
            let name = json!({"name": format!("m{number}")});
            let spec =
                json!({"machineTypeRef": {"name": "acme"}, "oobMachineRef": name, "scanPeriod": "1h30m"});
            object("Machine", json!({"name": name["name"], "labels": {"n": number}}), spec)
        }));
        self.lab.apply(list(items));
        self.lab.wait("machine", "m3", "a status", |machine| machine["status"].is_object());
        wait_until("the coordinator to see the MachineType", || self.lcmctl("types acme").status.success());
    }

    pub fn grant(&self, group: &str, resource: &str, verb: &str, names: &[&str]) {
        let (api, metadata) = ("rbac.authorization.k8s.io", json!({"name": format!("{verb}-{resource}")}));
        let rule =
            json!({"apiGroups": [group], "resources": [resource], "verbs": [verb], "resourceNames": names});
        let role =
            json!({"apiVersion": format!("{api}/v1"), "kind": "Role", "metadata": metadata, "rules": [rule]});
        let binding = json!({"apiVersion": format!("{api}/v1"), "kind": "RoleBinding", "metadata": metadata,
            "roleRef": {"apiGroup": api, "kind": "Role", "name": metadata["name"]},
            "subjects": [{"kind": "ServiceAccount", "name": "guest", "namespace": "default"}]});
        self.lab.apply(list([role, binding]));
        let object = [resource].iter().chain(names.first()).copied().collect::<Vec<_>>().join("/");
        let ask = ["auth", "can-i", verb, &object, "--as=system:serviceaccount:default:guest"];
        wait_until("the right", || self.lab.try_kubectl(&ask).is_ok());
    }

    /// Stands in for a scan.
    pub fn set_status(&self, machine: &str, status: Value) {
        self.lab.patch_status("machine", machine, status);
    }

    pub fn curl(&self, token: &str, path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args(["-sS", "--noproxy", "*", "--cacert"]).arg(&self.ca).arg(format!("{API}/{path}"));
        command.current_dir(self.lab.path("")).arg("-H").arg(format!("Authorization: Bearer {token}"));
        command
    }

    pub fn grpcurl(&self, token: &str) -> Command {
        let mut command = Command::new("grpcurl");
        command.current_dir(self.lab.path("")).arg("-cacert").arg(&self.ca);
        if !token.is_empty() {
            command.arg("-H").arg(format!("Authorization: Bearer {token}"));
        }
        command
    }

    /// The arguments are separated by spaces, and a `~` stands for a space within one.
    pub fn lcmctl(&self, arguments: &str) -> Output {
        let mut command = self.lab.admin_lcmctl();
        command.args(arguments.split(' ').map(|word| word.replace('~', " "))).current_dir(self.lab.path(""));
        command.output().unwrap()
    }

    /// Files that are stored, and that are half written.
    pub fn files(&self) -> [usize; 2] {
        ["sha256", "incoming"].map(|folder| fs::read_dir(self.store.join(folder)).map_or(0, Iterator::count))
    }
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

/// It does not repeat with the length of a part.
pub fn content(size: usize) -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(size / 251 + 1)[..size].to_vec()
}
