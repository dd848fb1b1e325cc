use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{program} is not on PATH; run deploy/install-kubernetes and add the folder that it prints to PATH, or \
         with the Debian package run `/usr/lib/rackwright/install-kubernetes /opt/rackwright`"
    )]
    Missing { program: &'static str },
    #[error("another coordinator is using {dir}; stop it, or give this one another folder")]
    Locked { dir: PathBuf },
    #[error("{dir} is shared or belongs to another user; name a folder that only this coordinator uses")]
    NotPrivate { dir: PathBuf },
    #[error("cannot use {path}")]
    File { path: PathBuf, source: io::Error },
    #[error("{path} is damaged; restore it from a backup, or delete it to have a new one made")]
    Damaged { path: PathBuf },
    #[error("cannot make the control plane's certificates")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up a client for the control plane's health checks")]
    Client(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot listen on 127.0.0.1; check that the loopback interface is up")]
    Loopback(#[source] io::Error),
    #[error(
        "port {port} of 127.0.0.1 is in use; stop the program that holds it, or delete {file} to have new \
         ports chosen, after which copies of the kubeconfig no longer work"
    )]
    PortTaken { port: u16, file: PathBuf },
    #[error("cannot give the coordinator its rights; the API server's last answer at {path} was: {cause}")]
    Rights { path: String, cause: String },
    #[error("cannot start {program}")]
    Spawn { program: &'static str, source: io::Error },
    #[error("{program} {what}; its log, {log}, ends:\n{tail}")]
    Failed { program: &'static str, what: String, log: PathBuf, tail: String },
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }

    pub(crate) fn is_port_clash(&self) -> bool {
        matches!(self, Self::Failed { tail, .. } if tail.contains("address already in use"))
    }
}
