//! The way into a provisioned Cluster.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use rackwright_api::Cluster;
use rackwright_protocol::{bmc::Fingerprint, report::Problem};
use serde_json::{Value, json};
use url::Url;

use super::view::Absence;
use crate::{
    cluster::{describe, has_code},
    meta::Meta,
    seeder,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    /// Of a Cluster's kubeconfig, so that watches follow a new one.
    pub identity: Option<Fingerprint>,
}

/// The outer error is that of this cluster. A Cluster that `is_in_use` still counts while it gains a node.
pub async fn connect(
    client: &Client,
    namespace: &str,
    name: &str,
    is_in_use: bool,
) -> kube::Result<Result<Connection, Absence>> {
    let away = |reason: &str, message: String| Ok(Err(Absence::Away(Problem::new(reason, message))));
    let cluster = Api::<Cluster>::namespaced(client.clone(), namespace).get_opt(name).await?;
    let Some(cluster) = cluster.filter(|cluster| !cluster.is_deleted()) else {
        let message = format!(
            "the Cluster {name} does not exist, or is being deleted; create it, or change spec.clusterRef"
        );
        return Ok(Err(Absence::Gone(Problem::new("ClusterMissing", message))));
    };
    let status = cluster.status.unwrap_or_default();
    let runs = is_in_use || status.status.as_deref() == Some(seeder::RUNNING);
    let (true, Some(secret), Some(address)) = (runs, status.kubeconfig_secret, status.cluster_address) else {
        return away(
            "AwaitingCluster",
            format!("the Cluster {name} does not run yet; its Ready condition says why"),
        );
    };
    let data = match Api::<Secret>::namespaced(client.clone(), namespace).get_opt(&secret).await {
        Ok(found) => found.and_then(|found| found.data?.remove(seeder::KUBECONFIG)).unwrap_or_default().0,
        Err(error) if has_code(&error, 403) => {
            let remedy = "the coordinator grants that if it runs with --asset-controller";
            return away(
                "KubeconfigForbidden",
                format!("the controller may not read the Secret {secret}; {remedy}"),
            );
        }
        Err(error) => return Err(error),
    };
    match open(&data, &address).await {
        Some(client) => Ok(Ok(Connection { client, identity: Some(Fingerprint::of(&data)) })),
        None => away(
            "KubeconfigInvalid",
            format!(
                "the Secret {secret} has no kubeconfig for {address}; delete it, and the coordinator writes it anew"
            ),
        ),
    }
}

pub fn unreachable(cluster: &str, error: Option<&kube::Error>) -> Problem {
    let cause = error.map_or_else(|| "it does not answer".into(), describe);
    Problem::new(
        "ClusterUnreachable",
        format!("cannot read from the Cluster {cluster} ({cause}); see its Ready condition"),
    )
}

async fn open(kubeconfig: &[u8], address: &str) -> Option<Client> {
    let kubeconfig = harmless(kubeconfig, address)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.ok()?;
    (config.proxy_url, config.connect_timeout) = (None, Some(CONNECT_TIMEOUT));
    config.try_into().ok()
}

/// The namespace's users can edit the Secret, and a kubeconfig can name programs to run and files to send. So
/// only its port and its inline certificates are taken.
fn harmless(kubeconfig: &[u8], address: &str) -> Option<Kubeconfig> {
    let given: Value = serde_json::from_slice(kubeconfig).ok()?;
    let (cluster, user) = (&given["clusters"][0]["cluster"], &given["users"][0]["user"]);
    let port = Url::parse(cluster["server"].as_str()?).ok()?.port_or_known_default()?;
    let cluster = json!({
        "server": format!("https://{address}:{port}"),
        "certificate-authority-data": cluster["certificate-authority-data"].as_str()?,
    });
    let user = json!({
        "client-certificate-data": user["client-certificate-data"].as_str()?,
        "client-key-data": user["client-key-data"].as_str()?,
    });
    serde_json::from_value(json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "c", "user": user}],
    }))
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edited_kubeconfig_runs_nothing_and_leads_nowhere_else() {
        let cluster = json!({"server": "http://other.invalid:99", "certificate-authority-data": "YQ==", "proxy-url": "http://a.invalid"});
        let user = json!({"client-certificate-data": "YQ==", "client-key-data": "YQ==", "tokenFile": "token", "exec": {"command": "true"}});
        let given = json!({"clusters": [{"cluster": cluster}], "users": [{"user": user}]}).to_string();
        let kept = harmless(given.as_bytes(), "192.0.2.1").unwrap();
        let (cluster, user) =
            (kept.clusters[0].cluster.as_ref().unwrap(), kept.auth_infos[0].auth_info.as_ref().unwrap());
        assert_eq!((cluster.server.as_deref(), &cluster.proxy_url), (Some("https://192.0.2.1:99"), &None));
        assert!(user.exec.is_none() && user.token_file.is_none() && user.client_key_data.is_some());
        assert!(harmless(b"clusters: [", "192.0.2.1").is_none());
    }
}
