use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{FACTORY, Process, binary, condition, netns, proxy::Proxy, reason, wait_for, wait_until};

/// Where a coordinator with the default flags serves HTTPS.
pub const API: &str = "https://127.0.0.1:8443";

/// A standalone coordinator, which has only the chart's rights, and the tools that an administrator uses with it.
pub struct Lab {
    pub coordinator: Process,
    proxy: Option<Proxy>,
    dir: tempfile::TempDir,
}

impl Lab {
    /// Call [`netns::enter`] first. `flags` go to the coordinator.
    pub fn start(flags: &[&str]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut command = Command::new(binary("rackwright-coordinator"));
        command.arg("--standalone").arg(dir.path().join("cluster")).args(flags);
        Self::around(dir, &command)
    }

    /// With a coordinator that `command` starts, on the cluster whose kubeconfig is in `dir/cluster`.
    pub fn around(dir: tempfile::TempDir, command: &Command) -> Self {
        // Panics outside a test's own namespace.
        netns::ip(&["link", "set", "lo", "up"]);
        let lab = Self {
            coordinator: Process::spawn(dir.path().join("coordinator.log"), command),
            proxy: None,
            dir,
        };
        lab.wait_ready();
        lab
    }

    /// Stops a standalone coordinator, and starts it with other flags.
    pub fn restart_with(&mut self, flags: &[&str]) {
        self.coordinator.stop();
        let mut command = Command::new(binary("rackwright-coordinator"));
        command.arg("--standalone").arg(self.path("cluster")).args(flags);
        self.coordinator = Process::spawn(self.path("coordinator.log"), &command);
        self.wait_ready();
    }

    /// Keeps a standalone coordinator's state for [`Self::restore`].
    pub fn back_up(&mut self) {
        self.coordinator.stop();
        self.run(Command::new("cp").args(["-a", "cluster", "backup"]).current_dir(self.path("")), "")
            .unwrap();
        self.coordinator.start();
        self.wait_ready();
    }

    pub fn restore(&mut self) {
        self.coordinator.stop();
        fs::remove_dir_all(self.path("cluster")).unwrap();
        fs::rename(self.path("backup"), self.path("cluster")).unwrap();
        self.coordinator.start();
    }

    /// Waits until a Rack is suspended, and does as its condition advises.
    pub fn resume(&self, rack: &str) {
        let advice = self.wait_reason("rack", rack, "Suspended");
        self.annotate("rack", rack, advice.trim_end_matches('`').rsplit(' ').next().unwrap());
    }

    /// Makes [`Self::get`] cheap enough for many threads to poll at once, in the namespace `default`.
    pub fn with_proxy(mut self) -> Self {
        self.proxy = Some(Proxy::start(&self));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn wait_ready(&self) {
        wait_until("the coordinator to be ready", || {
            let curl =
                Command::new("curl").args(["-fsk", "--noproxy", "*", &format!("{API}/readyz")]).output();
            curl.unwrap().status.success()
        });
    }

    /// Runs a program with the lab's kubeconfig. Returns what it printed, or its complaint.
    pub fn run(&self, command: &mut Command, input: &str) -> Result<String, String> {
        command.env("KUBECONFIG", self.path("cluster/kubeconfig")).env("KUBECACHEDIR", self.path("kubectl"));
        let mut child =
            netns::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    pub fn try_kubectl(&self, arguments: &[&str]) -> Result<String, String> {
        self.run(Command::new("kubectl").args(arguments), "")
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        self.try_kubectl(arguments).unwrap()
    }

    /// Changes when an object of these kinds is written, in any namespace. The order is fixed, which it is
    /// not with `{..resourceVersion}`.
    #[track_caller]
    pub fn resource_versions(&self, kinds: &str) -> String {
        self.kubectl(&["get", kinds, "-A", "-o", "jsonpath={.items[*].metadata.resourceVersion}"])
    }

    /// With nothing but the kubeconfig.
    pub fn lcmctl(&self, arguments: &[&str]) -> Result<String, String> {
        self.run(Command::new(binary("lcmctl")).args(arguments), "")
    }

    /// lcmctl with the kubeconfig and the administrator's `LCMCTL_*` variables.
    pub fn admin_lcmctl(&self) -> Command {
        let mut command = Command::new(binary("lcmctl"));
        command.envs([("LCMCTL_SERVER", API), ("LCMCTL_TOKEN", &self.admin_token()), ("NO_PROXY", "*")]);
        command.envs([("LCMCTL_CA", self.ca_file()), ("KUBECONFIG", self.path("cluster/kubeconfig"))]);
        command
    }

    pub fn admin_token(&self) -> String {
        fs::read_to_string(self.path("cluster/admin-token")).unwrap().trim().into()
    }

    /// A file with the CA that the coordinator publishes. Only the first call needs the API server.
    pub fn ca_file(&self) -> PathBuf {
        let path = self.path("ca.crt");
        if !path.exists() {
            let get =
                ["-n", "rackwright-system", "get", "cm/rackwright-ca", "-o", r"jsonpath={.data.ca\.crt}"];
            fs::write(&path, wait_for("the CA", || self.try_kubectl(&get).ok())).unwrap();
        }
        path
    }

    /// Takes YAML or JSON.
    pub fn try_apply(&self, manifest: impl ToString) -> Result<String, String> {
        self.run(Command::new("kubectl").args(["apply", "-f", "-"]), &manifest.to_string())
    }

    #[track_caller]
    pub fn apply(&self, manifest: impl ToString) {
        self.try_apply(manifest).unwrap();
    }

    #[track_caller]
    pub fn apply_secret(&self, name: &str, data: Value) {
        self.apply(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}),
        );
    }

    /// A Secret with the account that simulated BMCs come with.
    #[track_caller]
    pub fn apply_factory_secret(&self, name: &str) {
        self.apply_secret(name, json!({"username": FACTORY.0, "password": FACTORY.1}));
    }

    /// Null if there is no such object, or no API server.
    pub fn get(&self, kind: &str, name: &str) -> Value {
        if let Some(object) = self.proxy.as_ref().and_then(|proxy| proxy.get(kind, name)) {
            return object;
        }
        self.try_kubectl(&["get", kind, name, "-o", "json"])
            .map_or(Value::Null, |json| serde_json::from_str(&json).unwrap())
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let list: Value = serde_json::from_str(&self.kubectl(&["get", kind, "-o", "json"])).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    /// One key of a Secret.
    pub fn secret(&self, name: &str, key: &str) -> Option<String> {
        Some(
            String::from_utf8(STANDARD.decode(self.get("secret", name)["data"][key].as_str()?).unwrap())
                .unwrap(),
        )
    }

    /// The name of an OOB's Secret.
    #[track_caller]
    pub fn credentials_name(&self, oob: &str) -> String {
        self.get("oob", oob)["status"]["credentialsName"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, spec: Value) {
        self.kubectl(&["patch", kind, name, "--type", "merge", "-p", &json!({"spec": spec}).to_string()]);
    }

    #[track_caller]
    pub fn patch_status(&self, kind: &str, name: &str, status: Value) {
        let patch = json!({"status": status}).to_string();
        self.kubectl(&["patch", kind, name, "--subresource=status", "--type=merge", "-p", &patch]);
    }

    /// As a backup tool that restores the object would.
    #[track_caller]
    pub fn lose_status(&self, kind: &str, name: &str) {
        self.patch_status(kind, name, Value::Null);
    }

    #[track_caller]
    pub fn annotate(&self, kind: &str, name: &str, annotation: &str) {
        self.kubectl(&["annotate", "--overwrite", kind, name, annotation]);
    }

    /// Waits until the object passes the test, and returns it.
    #[track_caller]
    pub fn wait(&self, kind: &str, name: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("{kind} {name}: {what}"), || Some(self.get(kind, name)).filter(&holds))
    }

    /// Waits for this reason of the Ready condition, and returns its message.
    #[track_caller]
    pub fn wait_reason(&self, kind: &str, name: &str, expected: &str) -> String {
        let object = self.wait(kind, name, expected, |object| reason(object) == expected);
        condition(&object, "Ready")["message"].as_str().unwrap().to_owned()
    }

    /// Waits until a BMC has rejected its password, and returns the name of its OOB.
    #[track_caller]
    pub fn wait_rejected_login(&self) -> String {
        wait_for("a rejected password", || {
            let oob = self.list("oobs").into_iter().find(|oob| reason(oob) == "CredentialsRejected")?;
            oob["metadata"]["name"].as_str().map(String::from)
        })
    }

    /// Waits until the agent has done all that the current objects ask. Call it once they have been reconciled.
    #[track_caller]
    pub fn wait_converged(&self, rack: &str) {
        self.wait("rack", rack, "convergence", |rack| {
            reason(rack) == "Ready"
                && rack["status"]["convergedGeneration"] == rack["status"]["plan"]["generation"]
        });
    }

    #[track_caller]
    pub fn token(&self, rack: &str) -> String {
        self.lcmctl(&["rack", "token", rack]).unwrap()
    }

    /// Starts an agent whose files are named after `name`. `boot` is that part of its configuration.
    pub fn agent(&self, name: &str, token: &str, boot: Value) -> Process {
        self.start_agent(name, &agent_config(name, token, boot))
    }

    /// Starts an agent with this configuration, which it keeps in `NAME.yaml`.
    pub fn start_agent(&self, name: &str, config: &Value) -> Process {
        let path = self.path(&format!("{name}.yaml"));
        fs::write(&path, config.to_string()).unwrap();
        Process::spawn(
            self.path(&format!("{name}.log")),
            Command::new(binary("rackwright-agent")).arg("--config").arg(path),
        )
    }
}

pub(crate) fn agent_config(name: &str, token: &str, boot: Value) -> Value {
    json!({"coordinator": "127.0.0.1", "token": token, "stateDir": format!("{name}-state"), "boot": boot})
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let columns = r#"custom-columns=KIND:.kind,NAME:.metadata.name,STATE:.status.provisioning.state,REASONS:.status.conditions[*].reason,MESSAGES:.status.conditions[*].message"#;
            eprintln!(
                "--- objects\n{}",
                self.try_kubectl(&["get", "rackwright", "-A", "-o", columns]).unwrap_or_else(|error| error)
            );
        }
    }
}
