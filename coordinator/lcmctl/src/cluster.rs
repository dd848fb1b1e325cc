use std::path::PathBuf;

use anyhow::{Result, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

/// For the commands that go through Kubernetes, whose RBAC thereby says who may use them.
#[derive(clap::Args)]
pub struct Cluster {
    /// By default $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl Cluster {
    pub async fn connect(&self) -> Result<Client> {
        let config = match &self.kubeconfig {
            Some(path) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default())
                    .await?
            }
            None => Config::infer()
                .await
                .map_err(|_| anyhow!("found no cluster; set KUBECONFIG or give --kubeconfig"))?,
        };
        Ok(config.try_into()?)
    }
}
