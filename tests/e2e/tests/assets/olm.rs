//! OLM's part, played by writing what it would.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use rackwright_e2e::{Lab, shared_path};
use serde_json::{Value, json};

use crate::api::Api;

/// The folder with OLM's CRDs, without which a test skips.
pub fn crds() -> Option<PathBuf> {
    shared_path("data/olm-crds")
}

pub fn install(lab: &Lab, kubeconfig: &Path) {
    let mut kubectl = Command::new("kubectl");
    kubectl
        .arg("--kubeconfig")
        .arg(kubeconfig)
        .args(["create", "--validate=false", "-f"])
        .arg(crds().unwrap());
    lab.run(&mut kubectl, "").unwrap();
}

/// The package `db` owns Database, and any other `x` owns X. All own the cluster-scoped Region.
fn kinds(package: &str) -> [(String, &'static str); 2] {
    let own = if package == "db" { "Database".into() } else { package[..1].to_uppercase() + &package[1..] };
    [(own, "Namespaced"), ("Region".into(), "Cluster")]
}

/// A CRD, with the role that OLM makes for it.
pub fn define(api: &Api, kind: &str, scope: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let name = format!("{plural}.db.example.com");
    let fields = json!({"size": {"type": "integer", "minimum": 1}, "note": {"type": "string"}, "engine": {"type": "string", "default": "a"}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": "db.example.com", "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
    api.apply(("CustomResourceDefinition", "", &name), json!({"spec": spec}));
    let labels = json!({"olm.managed": "true", "rbac.authorization.k8s.io/aggregate-to-admin": "true"});
    let rules = json!([{"apiGroups": ["db.example.com"], "resources": [plural], "verbs": ["*"]}]);
    api.apply(
        ("ClusterRole", "", &format!("{name}-v1-admin")),
        json!({"metadata": {"labels": labels}, "rules": rules}),
    );
    name
}

pub struct Operator<'a> {
    api: &'a Api,
    package: &'a str,
    namespace: String,
    subscription: String,
}

impl<'a> Operator<'a> {
    /// Waits for the Subscription.
    #[track_caller]
    pub fn of(api: &'a Api, namespace: &str, package: &'a str) -> Self {
        let (namespace, subscription) = (format!("{namespace}-operators"), format!("{package}-operators"));
        api.wait_there(("Subscription", &namespace, &subscription));
        Self { api, package, namespace, subscription }
    }

    pub fn says(&self, mut status: Value) {
        status["lastUpdated"] = "2099-01-01T00:00:00Z".into();
        self.api.merge(("Subscription", &self.namespace, &self.subscription), json!({"status": status}));
    }

    pub fn plans(&self, version: &str) {
        let csv = format!("{}.v{version}", self.package);
        let plan = ("InstallPlan", &*self.namespace, "install-1");
        let subscription = self.api.get(("Subscription", &self.namespace, &self.subscription));
        let owner = json!({"apiVersion": subscription["apiVersion"], "kind": "Subscription", "name": self.subscription, "uid": subscription["metadata"]["uid"]});
        let spec = json!({"approval": "Manual", "approved": false, "clusterServiceVersionNames": [csv]});
        self.api.apply(plan, json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}));
        self.api.merge(plan, json!({"status": {"catalogSources": [], "phase": "RequiresApproval"}}));
        let pending = json!({"type": "InstallPlanPending", "status": "True", "reason": "RequiresApproval"});
        self.says(
            json!({"currentCSV": csv, "installPlanRef": {"name": "install-1"}, "conditions": [pending]}),
        );
    }

    pub fn reaches(&self, version: &str, phase: &str, reason: &str) {
        let csv = format!("{}.v{version}", self.package);
        let owned = kinds(self.package).map(
            |(kind, scope)| json!({"name": define(self.api, &kind, scope), "kind": kind, "version": "v1"}),
        );
        let spec = json!({"displayName": "x", "version": version, "install": {"strategy": "deployment"}, "customresourcedefinitions": {"owned": owned}});
        let at = ("ClusterServiceVersion", &*self.namespace, &*csv);
        self.api.apply(at, json!({"spec": spec}));
        self.api.merge(at, json!({"status": {"phase": phase, "reason": reason, "message": "as OLM says"}}));
        self.says(json!({"state": "AtLatestKnown", "currentCSV": csv, "installedCSV": csv, "installPlanRef": null, "conditions": null}));
    }

    pub fn succeeds(&self) {
        self.reaches("1.0.0", "Succeeded", "InstallSucceeded");
    }
}
