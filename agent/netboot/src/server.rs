//! Binds the three services and runs them.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddrV4},
    path::PathBuf,
    sync::Arc,
};

use tokio::{
    net::TcpListener,
    sync::watch,
    task::{JoinError, JoinSet},
};

use crate::{Gate, Lease, LeaseStore, Scope, dhcp, http, tftp, udp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// 0.0.0.0 for every interface.
    pub listen: Ipv4Addr,
    pub dhcp_port: u16,
    pub tftp_port: u16,
    pub http_port: u16,
    pub assets: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen for {service} on {} port {}: {}", address.ip(), address.port(), remedy(source))]
    Bind { service: &'static str, address: SocketAddrV4, source: io::Error },
    #[error("cannot receive {service} requests")]
    Receive { service: &'static str, source: io::Error },
    #[error("a task of the boot service died")]
    Task(#[from] JoinError),
}

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::AddrInUse => {
            "it is in use; stop the program that holds it (`ss -lntup` names it) or choose another port"
        }
        io::ErrorKind::PermissionDenied => {
            "it needs CAP_NET_BIND_SERVICE; grant that capability or choose a port above 1023"
        }
        io::ErrorKind::AddrNotAvailable => "no interface has that address; choose one that does, or 0.0.0.0",
        _ => "check the listen address and the port",
    }
}

pub struct Server {
    config: Config,
    dhcp: dhcp::driver::Sockets,
    tftp: udp::Socket,
    http: TcpListener,
}

impl Server {
    pub async fn bind(mut config: Config) -> Result<Server, Error> {
        let at = |port| SocketAddrV4::new(config.listen, port);
        let failed = |service, address| move |source| Error::Bind { service, address, source };

        let address = at(config.dhcp_port);
        let dhcp = dhcp::driver::Sockets::bind(address).map_err(failed("DHCP", address))?;
        config.dhcp_port = dhcp.port();

        let address = at(config.tftp_port);
        let tftp = udp::Socket::bind(address).map_err(failed("TFTP", address))?;
        config.tftp_port = tftp.address().port();

        let address = at(config.http_port);
        let http = TcpListener::bind(address).await.map_err(failed("boot HTTP", address))?;
        config.http_port = http.local_addr().map_err(failed("boot HTTP", address))?.port();

        Ok(Server { config, dhcp, tftp, http })
    }

    /// The configuration, with each port 0 replaced by the one that was bound.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Serves until it is dropped. `leases` is what `store` held at the start. `routes` join the HTTP
    /// server, whose requests carry the extension [`crate::Peer`]; they do their own authorisation.
    pub async fn run(
        self,
        scope: watch::Receiver<Scope>,
        gate: Arc<dyn Gate>,
        store: Arc<dyn LeaseStore>,
        leases: Vec<Lease>,
        routes: axum::Router,
    ) -> Result<Infallible, Error> {
        let Self { config, dhcp, tftp, http } = self;
        let responder = dhcp::Responder::new(scope.borrow().clone(), leases, config.http_port);
        let mut services = JoinSet::new();
        services.spawn(dhcp::driver::serve(dhcp, responder, scope, gate.clone(), store));
        services.spawn(tftp::driver::serve(tftp, gate.clone(), config.assets.clone()));
        services.spawn(http::serve(http, gate, config.assets, routes));
        services.join_next().await.expect("three services were spawned")?
    }
}
