//! Installers' logs. Agents hold the latest of each server, and that of a failure is copied to a ConfigMap.

use anyhow::{Context as _, Result, anyhow};
use k8s_openapi::api::core::v1::{ConfigMap, ObjectReference};
use kube::{
    Api,
    api::{Patch, PatchParams},
};
use rackwright_api::keys;
use rackwright_protocol::{
    ServerId,
    message::{InstallerLog, Request},
};
use serde_json::json;
use tokio::time::timeout;

use super::PATIENCE;
use crate::{cluster, context::Context};

pub async fn ask(context: &Context, rack: &str, server: ServerId) -> Result<Option<InstallerLog>> {
    let log: Option<InstallerLog> =
        super::request(context, rack, Request::Log(server), InstallerLog::MAX_FRAME).await?;
    Ok(log.map(|log| InstallerLog::new(log.time, &log.text)))
}

/// Copies the agent's log to the server's ConfigMap, which goes when its OOB does.
pub async fn keep(context: &Context, rack: &str, server: ServerId, oob: &ObjectReference) -> Result<()> {
    let Some(log) = ask(context, rack, server).await? else { return Ok(()) };
    let owner = json!({"apiVersion": oob.api_version, "kind": oob.kind, "name": oob.name, "uid": oob.uid});
    let map = Patch::Apply(json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": name(server), "labels": {keys::RACK: rack}, "ownerReferences": [owner]},
        "data": {"time": log.time.to_string(), "log": log.text},
    }));
    let api = maps(context, oob.namespace.as_deref().unwrap_or_default());
    let written =
        timeout(PATIENCE, api.patch(&name(server), &PatchParams::apply(keys::PRODUCT).force(), &map)).await;
    written
        .context("the API server does not answer")?
        .map(drop)
        .map_err(|error| anyhow!(cluster::describe(&error)))
}

/// That of the server's last failure.
pub async fn kept(context: &Context, namespace: &str, server: ServerId) -> Option<InstallerLog> {
    let data = timeout(PATIENCE, maps(context, namespace).get(&name(server))).await.ok()?.ok()?.data?;
    Some(InstallerLog::new(data.get("time")?.parse().ok()?, data.get("log")?))
}

fn name(server: ServerId) -> String {
    format!("installer-log-{server}")
}

fn maps(context: &Context, namespace: &str) -> Api<ConfigMap> {
    Api::namespaced(context.client.clone(), namespace)
}
