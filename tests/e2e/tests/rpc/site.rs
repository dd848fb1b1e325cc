use std::{
    fs,
    process::{Command, Output},
};

use rackwright_e2e::{Lab, binary, wait_for, wait_until};
use serde_json::{Value, json};

pub const MACHINES: &str = "machine.v1alpha1.MachineService";
pub const TYPES: &str = "machinetype.v1alpha1.MachineTypeService";
pub const STORAGE: &str = "common.v1alpha1.FirmwareStorageService";
pub const SERVER: &str = "https://127.0.0.1:8443";
pub const INDEX: &str = "packages:\n- {manufacturer: Acme, type: A1, name: bios, version: '3.0', url: b.bin, \
    sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08}\n";

pub struct Site {
    pub lab: Lab,
    pub admin: String,
    /// The coordinator's, on a disk with 76 MiB to spare.
    pub store: std::path::PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Grpcurl,
    Curl,
}

#[derive(Clone)]
pub struct Client<'a> {
    pub site: &'a Site,
    pub tool: Tool,
    pub token: String,
}

impl Site {
    pub fn start() -> Self {
        // It covers the folder only in this test's mount namespace.
        let store = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("rpc-store");
        fs::create_dir_all(&store).unwrap();
        let mounted =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=1100m", "tmpfs"]).arg(&store).status();
        assert!(mounted.unwrap().success());
        let lab = Lab::start(&["--queue-capacity=2", "--firmware-dir", store.to_str().unwrap()]);
        let get = ["-n", "rackwright-system", "get", "cm/rackwright-ca", "-o", r"jsonpath={.data.ca\.crt}"];
        fs::write(lab.path("ca.crt"), wait_for("the CA", || lab.try_kubectl(&get).ok())).unwrap();
        let admin = fs::read_to_string(lab.path("cluster/admin-token")).unwrap().trim().into();
        lab.kubectl(&["create", "serviceaccount", "guest"]);
        Self { lab, admin, store }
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
        self.lab.apply(json!({"apiVersion": "v1", "kind": "List", "items": items}));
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
        self.lab.apply(json!({"apiVersion": "v1", "kind": "List", "items": [role, binding]}));
        let object = [resource].iter().chain(names.first()).copied().collect::<Vec<_>>().join("/");
        let ask = ["auth", "can-i", verb, &object, "--as=system:serviceaccount:default:guest"];
        wait_until("the right", || self.lab.try_kubectl(&ask).is_ok());
    }

    /// Stands in for a scan.
    pub fn set_status(&self, machine: &str, status: Value) {
        let patch = json!({"status": status}).to_string();
        self.lab.kubectl(&[
            "patch",
            "machine",
            machine,
            "--subresource=status",
            "--type=merge",
            "-p",
            &patch,
        ]);
    }

    pub fn curl(&self, token: &str, path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args(["-sS", "--noproxy", "*", "--cacert", "ca.crt"]).arg(format!("{SERVER}/{path}"));
        command.current_dir(self.lab.path("")).arg("-H").arg(format!("Authorization: Bearer {token}"));
        command
    }

    pub fn grpcurl(&self, token: &str) -> Command {
        let mut command = Command::new("grpcurl");
        command.current_dir(self.lab.path("")).args(["-cacert", "ca.crt"]);
        if !token.is_empty() {
            command.arg("-H").arg(format!("Authorization: Bearer {token}"));
        }
        command
    }

    /// The arguments are separated by spaces, and a `~` stands for a space within one.
    pub fn lcmctl(&self, arguments: &str) -> Output {
        let mut command = Command::new(binary("lcmctl"));
        command.args(arguments.split(' ').map(|word| word.replace('~', " "))).current_dir(self.lab.path(""));
        let variables = [
            ("LCMCTL_SERVER", SERVER),
            ("LCMCTL_TOKEN", &self.admin),
            ("LCMCTL_CA", "ca.crt"),
            ("NO_PROXY", "*"),
        ];
        command.envs(variables).env("KUBECONFIG", self.lab.path("cluster/kubeconfig")).output().unwrap()
    }

    /// Files that are stored, and that are half written.
    pub fn files(&self) -> [usize; 2] {
        ["sha256", "incoming"].map(|folder| fs::read_dir(self.store.join(folder)).map_or(0, Iterator::count))
    }
}

impl Client<'_> {
    pub fn guest(&self) -> Self {
        Self { token: self.site.lab.kubectl(&["create", "token", "guest"]), ..self.clone() }
    }

    /// The replies, or the error's code as Connect spells it, a colon and its message.
    pub fn stream(&self, service: &str, method: &str, messages: &[Value]) -> Result<Vec<Value>, String> {
        let (path, lab) = (format!("{service}/{method}"), &self.site.lab);
        let input: String = messages.iter().map(|message| format!("{message}\n")).collect();
        let output = match self.tool {
            Tool::Curl => lab.run(self.site.curl(&self.token, &path).args(["--json", "@-"]), &input).unwrap(),
            Tool::Grpcurl => {
                // Reflection needs a login even where the call is to be made without one.
                let mut command = self.site.grpcurl("");
                command.arg("-reflect-header").arg(format!("Authorization: Bearer {}", self.site.admin));
                command.arg("-rpc-header").arg(format!("Authorization: Bearer {}", self.token));
                lab.run(command.args(["-d", "@", "127.0.0.1:8443", &path]), &input).map_err(|error| {
                    let (code, message) =
                        error.split_once("Code: ").expect(&error).1.split_once("Message: ").unwrap();
                    let snake = |c: char| if c.is_uppercase() { format!("_{c}") } else { c.into() };
                    format!(
                        "{}: {message}",
                        &code.trim().chars().map(snake).collect::<String>().to_lowercase()[1..]
                    )
                })?
            }
        };
        let replies = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
        let check = |reply: Value| match (reply["code"].as_str(), reply["message"].as_str()) {
            (Some(code), Some(message)) => Err(format!("{code}: {message}")),
            _ => Ok(reply),
        };
        replies.map(|reply| check(reply.unwrap())).collect()
    }

    #[track_caller]
    pub fn call(&self, service: &str, method: &str, message: Value) -> Value {
        self.stream(service, method, &[message])
            .unwrap_or_else(|error| panic!("{:?}: {error}", self.tool))
            .remove(0)
    }

    #[track_caller]
    pub fn refused(&self, service: &str, method: &str, message: Value, expected: &[&str]) {
        has(&self.stream(service, method, &[message]).expect_err(method), expected);
    }

    /// The result without its prefix, and the reason after a colon.
    #[track_caller]
    pub fn result(&self, service: &str, method: &str, message: Value) -> String {
        let reply = self.call(service, method, message);
        let result = reply["result"].as_str().unwrap().trim_start_matches("REQUEST_RESULT_");
        reply["reason"].as_str().map_or(result.into(), |reason| format!("{result}: {reason}"))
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
