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

use crate::{Gate, Lease, LeaseStore, Scope, Status, dhcp, http, tftp, udp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// 0.0.0.0 for every interface.
    pub listen: Ipv4Addr,
    pub dhcp_port: u16,
    /// Bound only while the scope has a proxy network.
    pub proxy_port: u16,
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

fn cannot_bind(service: &'static str, address: SocketAddrV4) -> impl Fn(io::Error) -> Error {
    move |source| Error::Bind { service, address, source }
}

/// DHCP and TFTP.
pub struct Server {
    config: Config,
    dhcp: dhcp::sockets::Sockets,
    tftp: udp::Socket,
    status: watch::Sender<Status>,
}

impl Server {
    /// Hosts are sent to `config.http_port`, where an [`HttpServer`] has to listen.
    pub async fn bind(mut config: Config) -> Result<Server, Error> {
        let address = SocketAddrV4::new(config.listen, config.dhcp_port);
        let dhcp = dhcp::sockets::Sockets::bind(address).map_err(cannot_bind("DHCP", address))?;
        config.dhcp_port = dhcp.address().port();

        let address = SocketAddrV4::new(config.listen, config.tftp_port);
        let tftp = udp::Socket::bind(address).map_err(cannot_bind("TFTP", address))?;
        config.tftp_port = tftp.address().port();

        Ok(Server { config, dhcp, tftp, status: watch::Sender::default() })
    }

    /// The configuration, with each port 0 but the proxy's replaced by the one that was bound.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn status(&self) -> watch::Receiver<Status> {
        self.status.subscribe()
    }

    /// Serves until it is dropped. `leases` is what `store` held at the start.
    pub async fn run(
        self,
        scope: watch::Receiver<Scope>,
        gate: Arc<dyn Gate>,
        store: Arc<dyn LeaseStore>,
        leases: Vec<Lease>,
    ) -> Result<Infallible, Error> {
        let Self { config, dhcp, tftp, status } = self;
        let responder = dhcp::Responder::new(scope.borrow().clone(), leases, config.http_port);
        let mut services = JoinSet::new();
        let driver =
            dhcp::driver::Driver::new(dhcp, config.proxy_port, responder, scope, gate.clone(), store, status);
        services.spawn(driver.run());
        services.spawn(tftp::driver::serve(tftp, gate, config.assets));
        services.join_next().await.expect("two services were spawned")?
    }
}

pub struct HttpServer {
    listener: TcpListener,
    port: u16,
    assets: PathBuf,
}

impl HttpServer {
    pub async fn bind(config: &Config) -> Result<Self, Error> {
        let address = SocketAddrV4::new(config.listen, config.http_port);
        let listener = TcpListener::bind(address).await.map_err(cannot_bind("boot HTTP", address))?;
        let port = listener.local_addr().map_err(cannot_bind("boot HTTP", address))?.port();
        Ok(Self { listener, port, assets: config.assets.clone() })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Serves until it is dropped. `routes` join its own. Their requests carry the extension
    /// [`crate::Peer`], and they do their own authorisation.
    pub async fn run(self, gate: Arc<dyn Gate>, routes: axum::Router) -> Result<Infallible, Error> {
        http::serve(self.listener, gate, self.assets, routes).await
    }
}
