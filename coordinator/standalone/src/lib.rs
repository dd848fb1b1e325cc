//! A supervised Kubernetes control plane for a coordinator that has no cluster: etcd, the API server
//! and the controller manager, as child processes on 127.0.0.1, with all their state in one folder.

mod accounts;
mod credentials;
mod error;
mod folder;
mod health;
mod log;
mod pki;
mod ports;
mod program;
mod service;
mod spawner;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use futures::future::select_all;
use tracing::{debug, info};

pub use crate::{accounts::Account, error::Error};
use crate::{
    folder::Folder, health::Health, ports::Ports, program::Program, service::Service, spawner::Spawner,
};

/// Generous, because etcd replays its log first and the machine may be busy booting.
const START_TIMEOUT: Duration = Duration::from_secs(180);
/// Another process can take a port between our look at it and the child's bind.
const PORT_ATTEMPTS: usize = 5;

/// Dropping it kills the children; [`ControlPlane::stop`] ends them in order.
pub struct ControlPlane {
    /// In the order of their start.
    services: Vec<Service>,
    spawner: Spawner,
    kubeconfig: PathBuf,
    folder: Folder,
}

impl ControlPlane {
    /// Returns once the API server is ready and the namespace `default` exists. No [`Account`] is given a right.
    pub async fn start(dir: &Path) -> Result<ControlPlane, Error> {
        Ok(Self::bring_up(dir, accounts::NAMESPACE).await?.0)
    }

    /// Also installs the chart's RBAC in `namespace`, less that of the `disabled` families of controllers.
    pub async fn start_with_rights(
        dir: &Path,
        namespace: &str,
        disabled: &[&str],
    ) -> Result<ControlPlane, Error> {
        let (plane, health, ports) = Self::bring_up(dir, namespace).await?;
        let began = std::time::Instant::now();
        accounts::Administrator { health: &health, ports }.install(namespace, disabled).await?;
        debug!(took = ?began.elapsed(), "the accounts have their rights");
        Ok(plane)
    }

    async fn bring_up(dir: &Path, namespace: &str) -> Result<(ControlPlane, Health, Ports), Error> {
        let executables = Program::find_all()?;
        let folder = Folder::claim(dir).await?;
        pki::prepare(&folder, time::OffsetDateTime::now_utc())?;
        let tokens = credentials::prepare(&folder, namespace)?;
        let health = Health::new(&folder, &tokens.admin)?;
        let kept = Ports::load(&folder)?;
        let kubeconfig = folder.join(credentials::KUBECONFIG);
        let mut plane = ControlPlane { services: Vec::new(), spawner: Spawner::new()?, kubeconfig, folder };

        let mut attempts = 1..PORT_ATTEMPTS;
        let ports = loop {
            let ports = match kept {
                Some(ports) => ports.wait_until_free(&plane.folder).await?,
                None => Ports::choose()?,
            };
            credentials::write_kubeconfigs(&plane.folder, &tokens, ports.api_server)?;
            let Err(error) = plane.launch(&executables, ports, &health).await else { break ports };
            plane.stop_services().await;
            if !error.is_port_clash() || attempts.next().is_none() {
                return Err(error);
            }
            debug!(?ports, "another process took a port; trying again");
        };
        ports.save(&plane.folder)?;
        info!(port = ports.api_server, kubeconfig = %plane.kubeconfig.display(), "the control plane is ready");
        Ok((plane, health, ports))
    }

    /// An administrator's kubeconfig, which refers to no other file.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn kubeconfig_of(&self, account: Account) -> PathBuf {
        self.folder.join(&account.kubeconfig())
    }

    /// Restarts children that die, and returns only when one keeps dying. Cancel-safe.
    pub async fn supervise(&mut self) -> Error {
        let spawner = &self.spawner;
        select_all(self.services.iter_mut().map(|service| Box::pin(service.supervise(spawner)))).await.0
    }

    /// Takes a few seconds at most.
    pub async fn stop(mut self) {
        self.stop_services().await;
    }

    async fn launch(
        &mut self,
        executables: &[(Program, PathBuf)],
        ports: Ports,
        health: &Health,
    ) -> Result<(), Error> {
        for (program, executable) in executables {
            let mut service = Service::start(*program, executable, &self.folder, ports, &self.spawner)?;
            service.await_ready(health.ready(*program, ports), START_TIMEOUT).await?;
            self.services.push(service);
        }
        Ok(())
    }

    async fn stop_services(&mut self) {
        while let Some(mut service) = self.services.pop() {
            service.stop().await;
        }
    }
}
