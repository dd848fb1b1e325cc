use std::path::PathBuf;

use anyhow::{Result, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

/// For the commands that go through Kubernetes, whose RBAC thereby says who may use them.
#[derive(Clone, clap::Args)]
pub struct Cluster {
    /// By default $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use, instead of its current one
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
}

impl Cluster {
    pub fn is_chosen(&self) -> bool {
        self.context.is_some() || self.kubeconfig.is_some()
    }

    /// It contacts nothing, and runs no plugin.
    pub fn namespace(&self) -> Option<String> {
        let Ok(file) = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) else {
            return Some(Config::incluster().ok()?.default_namespace);
        };
        let wanted = self.context.as_ref().or(file.current_context.as_ref())?;
        file.contexts.iter().find(|it| it.name == *wanted)?.context.as_ref()?.namespace.clone()
    }

    pub async fn connect(&self) -> Result<Client> {
        Ok(self.config().await?.try_into()?)
    }

    pub async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Ok(match &self.kubeconfig {
            Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            None if self.context.is_some() => Config::from_kubeconfig(&options).await?,
            None => Config::infer()
                .await
                .map_err(|_| anyhow!("found no cluster; set KUBECONFIG or give --kubeconfig"))?,
        })
    }
}
