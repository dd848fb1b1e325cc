//! An administrator's way to an API server, through `kubectl proxy`, since a kubectl for each request is slow.

use std::{path::Path, process::Command};

use rackwright_e2e::{Lab, Process, condition, reason, wait_for, wait_until};
use serde_json::{Value, json};

/// A kind, a namespace and a name.
pub type At<'a> = (&'a str, &'a str, &'a str);

pub struct Api {
    port: u16,
    _proxy: Process,
}

fn api_version(kind: &str) -> &'static str {
    match kind {
        "Namespace" | "Secret" | "Event" => "v1",
        "OperatedAsset" => "aalm.altemista.com/v1alpha1",
        "OperatorGroup" => "operators.coreos.com/v1",
        "Subscription" | "ClusterServiceVersion" | "InstallPlan" => "operators.coreos.com/v1alpha1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        "ClusterRole" | "RoleBinding" => "rbac.authorization.k8s.io/v1",
        _ => "db.example.com/v1",
    }
}

impl Api {
    pub fn start(lab: &Lab, kubeconfig: &Path, port: u16) -> Self {
        let mut proxy = Command::new("kubectl");
        proxy.arg("--kubeconfig").arg(kubeconfig).args(["proxy", &format!("--port={port}")]);
        let _proxy = Process::spawn(lab.path(&format!("proxy-{port}.log")), &proxy);
        _proxy.wait_for_log("Starting to serve");
        Self { port, _proxy }
    }

    fn send(
        &self,
        method: &str,
        (kind, namespace, name): At,
        tail: &str,
        content: &str,
        body: &Value,
    ) -> (u16, Value) {
        let version = api_version(kind);
        let root = if version == "v1" { "api" } else { "apis" };
        let place = if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
        let url = format!(
            "http://127.0.0.1:{}/{root}/{version}/{place}{}s/{name}{tail}",
            self.port,
            kind.to_lowercase()
        );
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(url)
            .header("Content-Type", format!("application/{content}"));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut answer = agent.run(request.body(body).unwrap()).unwrap();
        (answer.status().as_u16(), answer.body_mut().read_json().unwrap_or_default())
    }

    /// Null if there is none. An empty name lists.
    #[track_caller]
    pub fn get(&self, at: At) -> Value {
        match self.send("GET", at, "", "json", &Value::Null) {
            (200, object) => object,
            (404, _) => Value::Null,
            other => panic!("{at:?}: {other:?}"),
        }
    }

    pub fn has(&self, at: At) -> bool {
        let object = self.get(at);
        !object.is_null() && object["metadata"]["deletionTimestamp"].is_null()
    }

    /// Waits for the kind to be served.
    #[track_caller]
    pub fn apply(&self, at: At, mut object: Value) {
        (object["apiVersion"], object["kind"], object["metadata"]["name"]) =
            (api_version(at.0).into(), at.0.into(), at.2.into());
        let send =
            || Some(self.send("PATCH", at, "?fieldManager=test&force=true", "apply-patch+yaml", &object));
        let (code, answer) =
            wait_for(&format!("a place for {at:?}"), || send().filter(|(code, _)| *code != 404));
        assert!(code < 300, "{answer}");
    }

    #[track_caller]
    pub fn merge(&self, at: At, patch: Value) {
        let tail = if patch.get("status").is_none() { "" } else { "/status" };
        let (code, answer) = self.send("PATCH", at, tail, "merge-patch+json", &patch);
        assert_eq!(code, 200, "{answer}");
    }

    #[track_caller]
    pub fn finalizers(&self, at: At, finalizers: &[&str]) {
        self.merge(at, json!({"metadata": {"finalizers": finalizers}}));
    }

    #[track_caller]
    pub fn delete(&self, at: At) {
        let (code, answer) = self.send("DELETE", at, "", "json", &Value::Null);
        assert!(code < 300, "{answer}");
    }

    #[track_caller]
    pub fn wait(&self, at: At, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("{at:?}: {what}"), || Some(self.get(at)).filter(&holds))
    }

    #[track_caller]
    pub fn wait_there(&self, at: At) -> Value {
        self.wait(at, "its being there", |object| !object.is_null())
    }

    #[track_caller]
    pub fn wait_gone(&self, at: At) {
        self.wait(at, "its end", Value::is_null);
    }

    /// Gone, or on its way.
    #[track_caller]
    pub fn wait_deleted(&self, at: At) {
        wait_until(&format!("the deletion of {at:?}"), || !self.has(at));
    }

    /// Waits for this reason of an OperatedAsset, checks its state, and returns its message.
    #[track_caller]
    pub fn wait_reason(&self, at: At, state: &str, expected: &str) -> String {
        let object = self.wait(at, expected, |object| reason(object) == expected);
        assert_eq!(object["status"]["state"], state, "{object}");
        condition(&object, "Ready")["message"].as_str().unwrap().to_owned()
    }
}
