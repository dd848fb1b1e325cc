use std::{
    path::{Path, PathBuf},
    process::Command,
};

use rackwright_standalone::ControlPlane;
use tokio::runtime::Runtime;

use crate::binary;

/// Kubernetes in `dir/cluster`, which outlives any coordinator.
pub struct Cluster {
    _plane: ControlPlane,
    _runtime: Runtime,
}

impl Cluster {
    /// With the chart's RBAC.
    pub fn start(dir: &Path) -> Self {
        Self::run(ControlPlane::start_with_rights(&dir.join("cluster"), "rackwright-system", &[]))
    }

    /// With nothing of Rackwright's.
    pub fn empty(dir: &Path) -> Self {
        Self::run(ControlPlane::start(&dir.join("cluster")))
    }

    fn run(start: impl Future<Output = Result<ControlPlane, rackwright_standalone::Error>>) -> Self {
        rackwright_certs::install_provider();
        let runtime = Runtime::new().unwrap();
        Self { _plane: runtime.block_on(start).unwrap(), _runtime: runtime }
    }

    /// The kubeconfig of the coordinator's service account.
    pub fn account(dir: &Path) -> PathBuf {
        dir.join("cluster/pki/rackwright-coordinator.kubeconfig")
    }

    /// A coordinator with that account, and its firmware in `dir/firmware`.
    pub fn coordinator(dir: &Path) -> Command {
        let mut command = Command::new(binary("rackwright-coordinator"));
        command.arg("--kubeconfig").arg(Self::account(dir)).arg("--firmware-dir").arg(dir.join("firmware"));
        command.arg("--asset-controller=rackwright-system/rackwright-assets");
        command
    }
}
