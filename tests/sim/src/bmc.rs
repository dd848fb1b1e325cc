//! A BMC's ports: HTTPS, and IPMI's.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use futures::StreamExt;
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream, UdpSocket},
    sync::Mutex,
    task::{JoinHandle, JoinSet},
};
use tokio_rustls::TlsAcceptor;

use crate::{
    config::Tls,
    ipmi, mishaps,
    node::Node,
    redfish::{self, Reply},
    tls,
};

const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_CONNECTIONS: usize = 64;
/// For a handshake, and for a body.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Made at the first connection, so that an idle BMC has no key to pay for.
type Certificate = Arc<OnceLock<TlsAcceptor>>;

#[derive(Default)]
pub struct Port(Mutex<PortState>);

#[derive(Default)]
struct PortState {
    certificate: Certificate,
    https: Listener,
    ipmi: Listener,
    /// The BMC's count of them. Each ends all connections, however short it was.
    outages: u64,
}

/// A task that owns a socket, and the socket's address.
#[derive(Default)]
struct Listener(Option<(SocketAddr, JoinHandle<Option<()>>)>);

impl Listener {
    /// Closes the socket unless it is at `wanted`. Returns the address that has yet to be bound.
    async fn keep_only(&mut self, wanted: Option<SocketAddr>) -> Option<SocketAddr> {
        if let Some((_, task)) = self.0.take_if(|(address, _)| Some(*address) != wanted) {
            task.abort();
            let _cancelled = task.await;
        }
        wanted.filter(|_| self.0.is_none())
    }

    fn run(&mut self, node: &Node, address: SocketAddr, serve: impl Future + Send + 'static) {
        let serve = node.site.shutdown.clone().run_until_cancelled_owned(async move { drop(serve.await) });
        self.0 = Some((address, node.site.tasks.spawn(serve)));
    }
}

/// Opens, moves or closes the ports to match the server. Closing them, or a new certificate, ends
/// all connections.
pub async fn sync_port(node: &Arc<Node>, new_certificate: bool) -> Result<()> {
    let port = &mut *node.port.0.lock().await;
    let (address, redfish, speaks_ipmi, outages) = node.read(|server| {
        (
            server.bmc_address.filter(|_| server.is_reachable()),
            server.profile.redfish,
            server.profile.ipmi,
            server.flash.outages,
        )
    });
    let at = |port: Option<u16>| address.zip(port).map(SocketAddr::from);
    let refused = |address| format!("the BMC of {} cannot listen on {address}", node.name());
    if std::mem::replace(&mut port.outages, outages) != outages {
        port.https.keep_only(None).await;
        port.ipmi.keep_only(None).await;
    }
    if new_certificate {
        port.certificate = Certificate::default();
        port.https.keep_only(None).await;
    }
    let https = port.https.keep_only(at(redfish.then_some(node.rack.bmc_port))).await;
    let served_ipmi = port.ipmi.0.is_some();
    let ipmi = port.ipmi.keep_only(at(node.rack.ipmi_port.filter(|_| speaks_ipmi))).await;
    if served_ipmi && port.ipmi.0.is_none() {
        // They ended with the task that held them.
        node.update(|server| server.ipmi_sessions = 0);
    }
    if let Some(address) = ipmi {
        let socket = UdpSocket::bind(address).await.with_context(|| refused(address))?;
        port.ipmi.run(node, address, ipmi::serve(socket, node.clone()));
    }
    if let Some(address) = https {
        let listener = TcpListener::bind(address).await.with_context(|| refused(address))?;
        port.https.run(node, address, accept(node.clone(), listener, port.certificate.clone()));
    }
    Ok(())
}

/// Stays where it was if the address is taken.
pub async fn move_to(node: &Arc<Node>, address: Ipv4Addr) -> Result<()> {
    let old = node.update(|server| server.bmc_address.replace(address));
    let moved = sync_port(node, false).await;
    if moved.is_err() {
        node.update(|server| server.bmc_address = old);
        sync_port(node, false).await?;
    }
    moved
}

/// Leaves the IPMI port closed until the next [`sync_port`].
pub async fn drop_sessions(node: &Arc<Node>) {
    node.port.0.lock().await.ipmi.keep_only(None).await;
    node.update(|server| {
        server.users.sessions.clear();
        server.ipmi_sessions = 0;
    });
}

async fn accept(node: Arc<Node>, listener: TcpListener, certificate: Certificate) {
    let mut connections = JoinSet::new();
    loop {
        // Both arms are cancel safe.
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    let tls = certificate.get_or_init(|| tls::self_signed(&node).expect("ring makes P-384 keys"));
                    connections.spawn(serve(node.clone(), stream, tls.clone()));
                }
                Err(error) => {
                    tracing::warn!(server = node.name(), %error, "cannot accept; is `ulimit -Hn` too low?");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            },
            // A client that hangs up or fails its handshake is not the BMC's concern.
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn serve(node: Arc<Node>, stream: TcpStream, acceptor: TlsAcceptor) -> Result<()> {
    stream.set_nodelay(true)?;
    let source = stream.peer_addr()?.ip();
    let (kind, idle) = node.read(|server| (server.profile.tls, server.profile.idle_seconds));
    if kind != Tls::Modern {
        return tokio::time::timeout(TIMEOUT, tls::refuse(stream, kind)).await?;
    }
    let stream = tokio::time::timeout(TIMEOUT, acceptor.accept(stream)).await??;
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(idle.into()))
        .serve_connection(TokioIo::new(stream), service_fn(|request| answer(node.clone(), source, request)))
        .await?;
    Ok(())
}

async fn answer(node: Arc<Node>, source: IpAddr, request: Request<Incoming>) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
    // An image is not held in memory, but read by whoever takes it.
    let (mut upload, mut small) = (Body::empty().into_data_stream(), Bytes::new());
    if node.read(|server| redfish::upload_way(server, head.method.as_str(), head.uri.path())).is_some() {
        upload = Body::new(body).into_data_stream();
    } else {
        let body = axum::body::to_bytes(Body::new(body), MAX_BODY_BYTES);
        let Ok(body) = tokio::time::timeout(TIMEOUT, body).await? else {
            return Reply::error(413, "PayloadTooLarge", &[]).into_response();
        };
        small = body;
    }
    let request = redfish::Request {
        method: head.method.as_str(),
        path: head.uri.path(),
        query: head.uri.query().unwrap_or_default(),
        source,
        accepts_gzip: header("accept-encoding").is_some_and(|codings| codings.contains("gzip")),
        authorization: header("authorization"),
        token: header("x-auth-token"),
        if_match: header("if-match"),
        content_type: header("content-type"),
        chunked: header("content-length").is_none(),
        body: &small,
    };
    let response = mishaps::answer(&node, &request, &mut upload).await?;
    if header("expect").is_none() {
        // Closing on a client that is still sending could cost it the refusal.
        while let Some(Ok(_)) = tokio::time::timeout(TIMEOUT, upload.next()).await? {}
    }
    let status = response.status().as_u16();
    tracing::debug!(server = node.name(), method = %head.method, path = ?head.uri.path(), status);
    Ok(response)
}
