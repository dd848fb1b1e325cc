//! The three programs and their command lines.

use std::{env, ffi::OsString, path::PathBuf, time::Duration};

use nix::unistd::{AccessFlags, access};

use crate::{Error, credentials, folder::Folder, pki, ports::Ports};

/// What a cluster without nodes needs.
const CONTROLLERS: &str = "garbage-collector-controller,namespace-controller,serviceaccount-controller,\
                           serviceaccount-token-controller,clusterrole-aggregation-controller";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Etcd,
    ApiServer,
    ControllerManager,
}

impl Program {
    /// Each one's executable, in the order of their start.
    pub fn find_all() -> Result<Vec<(Self, PathBuf)>, Error> {
        let path = env::var_os("PATH").unwrap_or_default();
        let find = |program: Self| {
            env::split_paths(&path)
                .map(|dir| dir.join(program.name()))
                .find(|file| file.is_file() && access(file, AccessFlags::X_OK).is_ok())
                .map(|file| (program, file))
                .ok_or(Error::Missing { program: program.name() })
        };
        [Self::Etcd, Self::ApiServer, Self::ControllerManager].into_iter().map(find).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
        }
    }

    /// The time from SIGTERM to SIGKILL. Only etcd has state, and the API server would wait for its
    /// clients' watches.
    pub fn grace(self) -> Duration {
        Duration::from_secs(if self == Self::Etcd { 3 } else { 1 })
    }

    pub fn arguments(self, folder: &Folder, ports: Ports) -> Vec<OsString> {
        let url = |port| format!("https://127.0.0.1:{port}");
        let (values, files): (Vec<String>, &[(&str, &str)]) = match self {
            Self::Etcd => (
                vec![
                    "--name=standalone".into(),
                    format!("--listen-client-urls={}", url(ports.etcd)),
                    format!("--advertise-client-urls={}", url(ports.etcd)),
                    format!("--listen-peer-urls={}", url(ports.etcd_peer)),
                    format!("--initial-advertise-peer-urls={}", url(ports.etcd_peer)),
                    format!("--initial-cluster=standalone={}", url(ports.etcd_peer)),
                    "--client-cert-auth".into(),
                    "--peer-client-cert-auth".into(),
                    // etcd holds this many writes in memory; before 3.6 its default is ten times as many.
                    "--snapshot-count=10000".into(),
                    "--logger=zap".into(),
                ],
                &[
                    ("data-dir", "etcd"),
                    ("trusted-ca-file", pki::ETCD_CA),
                    ("cert-file", pki::ETCD_SERVER),
                    ("key-file", pki::ETCD_SERVER),
                    ("peer-trusted-ca-file", pki::ETCD_CA),
                    ("peer-cert-file", pki::ETCD_SERVER),
                    ("peer-key-file", pki::ETCD_SERVER),
                ],
            ),
            Self::ApiServer => (
                vec![
                    format!("--etcd-servers={}", url(ports.etcd)),
                    format!("--secure-port={}", ports.api_server),
                    "--bind-address=127.0.0.1".into(),
                    // Otherwise it looks for a default route, and refuses loopback as its own endpoint.
                    "--advertise-address=127.0.0.1".into(),
                    "--endpoint-reconciler-type=none".into(),
                    "--service-cluster-ip-range=10.96.0.0/24".into(),
                    "--service-account-issuer=https://kubernetes.default.svc".into(),
                    "--authorization-mode=RBAC".into(),
                    "--anonymous-auth=false".into(),
                    "--profiling=false".into(),
                ],
                &[
                    ("etcd-cafile", pki::ETCD_CA),
                    ("etcd-certfile", pki::ETCD_CLIENT),
                    ("etcd-keyfile", pki::ETCD_CLIENT),
                    ("tls-cert-file", pki::API_SERVER),
                    ("tls-private-key-file", pki::API_SERVER),
                    ("client-ca-file", pki::CA),
                    ("token-auth-file", credentials::TOKEN_LIST),
                    ("service-account-key-file", pki::SERVICE_ACCOUNT_PUBLIC_KEY),
                    ("service-account-signing-key-file", pki::SERVICE_ACCOUNT_KEY),
                ],
            ),
            Self::ControllerManager => (
                vec![
                    format!("--controllers={CONTROLLERS}"),
                    "--secure-port=0".into(),
                    "--leader-elect=false".into(),
                ],
                &[
                    ("kubeconfig", credentials::CONTROLLER_MANAGER_KUBECONFIG),
                    ("root-ca-file", pki::CA),
                    ("service-account-private-key-file", pki::SERVICE_ACCOUNT_KEY),
                ],
            ),
        };
        let files = files.iter().map(|(flag, file)| {
            let mut argument = OsString::from(format!("--{flag}="));
            argument.push(folder.join(file));
            argument
        });
        values.into_iter().map(OsString::from).chain(files).collect()
    }
}
