//! The boot HTTP server.

mod routes;
mod script;

use std::{
    convert::Infallible,
    io,
    net::{IpAddr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use axum::Router;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rackwright_protocol::quota::Quota;
pub use routes::{SCRIPT, host_url};
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    task::JoinSet,
};
use tower::ServiceExt;
use tracing::{debug, warn};

use crate::{Admission, Client, Error, Gate};

/// Counted apart, so that strangers cannot crowd out the hosts.
const MAX_HOST_CONNECTIONS: usize = 512;
const MAX_BMC_CONNECTIONS: usize = 512;
const MAX_STRANGER_CONNECTIONS: usize = 128;
/// So that one host cannot crowd out the others.
const MAX_ADDRESS_CONNECTIONS: usize = 64;
/// Also ends an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HEADER: usize = 64 << 10;
/// Hosts reboot without closing their connections. An installer that waits for its disk stops reading
/// too, but not for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);
const PROBE_AFTER: Duration = Duration::from_secs(60);
/// Lets file descriptors come free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// The two ends of a request's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub remote: SocketAddr,
    pub local: SocketAddr,
    /// Whom to ask the gate about. On a proxy network that is the MAC which was seen to have `remote`.
    pub client: Client,
}

fn admit(gate: &dyn Gate, remote: SocketAddr) -> Option<Admission> {
    let IpAddr::V4(address) = remote.ip() else { return None };
    gate.admit(&Client::Address(address))
}

pub async fn serve(
    listener: TcpListener,
    gate: Arc<dyn Gate>,
    assets: PathBuf,
    other_routes: Router,
) -> Result<Infallible, Error> {
    let router = routes::router(gate.clone(), assets).merge(other_routes);
    let hosts = Arc::new(Semaphore::new(MAX_HOST_CONNECTIONS));
    let bmcs = Arc::new(Semaphore::new(MAX_BMC_CONNECTIONS));
    let strangers = Arc::new(Semaphore::new(MAX_STRANGER_CONNECTIONS));
    let (mut connections, addresses) = (JoinSet::new(), Quota::new(usize::MAX, MAX_ADDRESS_CONNECTIONS));
    loop {
        // Both arms are cancel-safe.
        let accepted = tokio::select! {
            biased;
            Some(finished) = connections.join_next() => {
                finished?;
                continue;
            }
            accepted = listener.accept() => accepted,
        };
        let (stream, remote) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                warn!(%error, "cannot accept a boot HTTP connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        let slots = match admit(&*gate, remote) {
            Some(_) => &hosts,
            None if gate.is_bmc(remote.ip()) => &bmcs,
            None => &strangers,
        };
        let Some(place) = slots.clone().try_acquire_owned().ok().zip(addresses.take(remote.ip()).ok()) else {
            debug!(%remote, "boot HTTP connection closed: too many are open");
            continue;
        };
        let (router, gate) = (router.clone(), gate.clone());
        connections.spawn(async move {
            if let Err(error) = converse(stream, remote, router, gate).await {
                debug!(%remote, %error, "boot HTTP connection failed");
            }
            drop(place);
        });
    }
}

async fn converse(
    stream: TcpStream,
    remote: SocketAddr,
    router: Router,
    gate: Arc<dyn Gate>,
) -> io::Result<()> {
    let IpAddr::V4(address) = remote.ip() else { return Ok(()) };
    let local = stream.local_addr()?;
    let socket = SockRef::from(&stream);
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_AFTER))?;
    socket.set_tcp_user_timeout(Some(STALL_TIMEOUT))?;

    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(Peer { remote, local, client: gate.client_at(address) });
        router.clone().oneshot(request)
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_HEADER)
        .max_header_size(MAX_HEADER)
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}
