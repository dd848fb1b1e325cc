//! The API server, as its administrator.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use kube::{Client, Config, config::Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// Its API version, name and plural.
#[derive(Clone, Copy)]
pub struct Kind(&'static str, pub &'static str, &'static str);

pub const NAMESPACE: Kind = Kind("v1", "Namespace", "namespaces");
pub const SECRET: Kind = Kind("v1", "Secret", "secrets");
pub const EVENT: Kind = Kind("v1", "Event", "events");
pub const RACK: Kind = Kind("rackwright.dev/v1alpha1", "Rack", "racks");
pub const OOB: Kind = Kind("ironcore.dev/v1alpha1", "OOB", "oobs");
pub const HOST: Kind = Kind("metal3.io/v1alpha1", "BareMetalHost", "baremetalhosts");
pub const MACHINE: Kind = Kind("lifecycle.ironcore.dev/v1alpha1", "Machine", "machines");
pub const POOL: Kind = Kind("metal.harvesterhci.io/v1alpha1", "AddressPool", "addresspools");
pub const INVENTORY: Kind = Kind("metal.harvesterhci.io/v1alpha1", "Inventory", "inventories");
pub const CLUSTER: Kind = Kind("metal.harvesterhci.io/v1alpha1", "Cluster", "clusters");
pub const JOB: Kind = Kind("bmc.tinkerbell.org/v1alpha1", "BMCJob", "bmcjobs");
pub const TEMPLATE: Kind = Kind("rackwright.dev/v1alpha1", "DataTemplate", "datatemplates");
pub const DEMAND: Kind = Kind("rackwright.dev/v1alpha1", "Metal3Host", "metal3hosts");
pub const DEPLOYMENT: Kind = Kind("rackwright.dev/v1alpha1", "Metal3HostDeployment", "metal3hostdeployments");
pub const CATALOG: Kind = Kind("rackwright.dev/v1alpha1", "FirmwareCatalog", "firmwarecatalogs");
pub const ROLLOUT: Kind = Kind("rackwright.dev/v1alpha1", "FirmwareRollout", "firmwarerollouts");

impl Kind {
    pub fn path(self, namespace: &str) -> String {
        let Self(version, kind, plural) = self;
        let root = if version == "v1" { "api" } else { "apis" };
        match kind {
            "Rack" | "Namespace" => format!("/{root}/{version}/{plural}"),
            _ => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
        }
    }

    fn path_of(self, name: &str) -> String {
        format!("{}/{name}", self.path("default"))
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// All but [`Self::send`] block, and work in the namespace `default`.
pub struct Kubernetes {
    client: Client,
    timeout: Duration,
    pub runtime: Runtime,
}

impl Kubernetes {
    pub fn connect(dir: &Path, timeout: Duration) -> Result<Self> {
        let (runtime, file) = (Runtime::new()?, Kubeconfig::read_from(dir.join("cluster/kubeconfig"))?);
        let client = runtime.block_on(async {
            anyhow::Ok(Client::try_from(Config::from_custom_kubeconfig(file, &Default::default()).await?)?)
        })?;
        Ok(Self { client, timeout, runtime })
    }

    pub async fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<String> {
        let format = match method {
            "PATCH" if path.contains("fieldManager") => "application/apply-patch+yaml",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = http::Request::builder().method(method).uri(path).header("content-type", format);
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default())?;
        let answer = async {
            anyhow::Ok(tokio::time::timeout(self.timeout, self.client.request_text(request)).await??)
        };
        answer.await.with_context(|| format!("{method} {path}"))
    }

    pub fn text(&self, path: &str) -> Result<String> {
        self.runtime.block_on(self.send("GET", path, None))
    }

    pub fn get(&self, kind: Kind, name: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(&kind.path_of(name))?)?)
    }

    /// `query` follows a question mark.
    pub fn page(&self, kind: Kind, query: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(&format!("{}?{query}", kind.path("default")))?)?)
    }

    pub fn list(&self, kind: Kind) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.page(kind, "")?["items"].take())?)
    }

    pub fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        self.runtime.block_on(self.send("PATCH", &kind.path_of(name), Some(patch))).map(drop)
    }

    /// `object` needs no type and no name.
    pub fn apply(&self, kind: Kind, name: &str, mut object: Value) -> Result<()> {
        (object["apiVersion"], object["kind"]) = (json!(kind.0), json!(kind.1));
        object["metadata"]["name"] = json!(name);
        let path = format!("{}?fieldManager=trial&force=true", kind.path_of(name));
        self.runtime.block_on(self.send("PATCH", &path, Some(&object))).map(drop)
    }

    pub fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        self.runtime.block_on(self.send("DELETE", &kind.path_of(name), None)).map(drop)
    }
}

/// Whether a write is known not to have been made.
pub fn is_refusal(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code < 500)
}
