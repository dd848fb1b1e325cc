//! One connection to the API, in HTTP/2 or HTTP/1.1 as TLS has settled.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{Extension, Router};
use hyper::{
    server::conn::{http1, http2},
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use nix::sys::socket::{setsockopt, sockopt::TcpUserTimeout};
use rackwright_certs::{ClientCertificate, HTTP2};
use tokio::{
    net::TcpStream,
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::PATIENCE;

const MAX_HEADER_BYTES: u32 = 64 << 10;
const MAX_STREAMS: u32 = 32;
/// What a client may send ahead. It bounds a connection's memory, and an upload's bytes for each round trip.
const WINDOW: u32 = 4 << 20;
/// After this long without a new request, an HTTP/2 connection closes once its last one has ended.
const IDLE: Duration = Duration::from_secs(60);
const STALL_MILLISECONDS: u32 = 120_000;

pub async fn serve(tls: TlsAcceptor, stream: TcpStream, router: Router) {
    // A console sends a key at a time.
    let _ = stream.set_nodelay(true);
    // A client that reads nothing would hold its place for ever.
    let _ = setsockopt(&stream, TcpUserTimeout, &STALL_MILLISECONDS);
    let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await else { return };
    let session = stream.get_ref().1;
    let certificate = session.peer_certificates().and_then(|chain| ClientCertificate::parse(chain.first()?));
    let service = TowerToHyperService::new(router.layer(Extension(certificate)));
    if session.alpn_protocol() == Some(HTTP2) {
        return serve_http2(stream, service).await;
    }
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MAX_HEADER_BYTES as usize)
        .max_header_size(MAX_HEADER_BYTES as usize);
    let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

async fn serve_http2(stream: TlsStream<TcpStream>, service: TowerToHyperService<Router>) {
    let asked = Arc::new(Notify::new());
    let service = service_fn(|request| {
        asked.notify_one();
        service.call(request)
    });
    let mut http = http2::Builder::new(TokioExecutor::new());
    http.timer(TokioTimer::new())
        .keep_alive_interval(IDLE)
        .keep_alive_timeout(IDLE)
        .max_header_list_size(MAX_HEADER_BYTES)
        .max_concurrent_streams(MAX_STREAMS)
        .max_frame_size(256 << 10)
        .initial_connection_window_size(WINDOW)
        .initial_stream_window_size(WINDOW / 2);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    // A graceful shutdown would wait for ever for a client that never greets.
    tokio::select! {
        _ = &mut connection => return,
        () = sleep(PATIENCE) => return,
        () = asked.notified() => {}
    }
    tokio::select! {
        _ = &mut connection => return,
        () = async { while timeout(IDLE, asked.notified()).await.is_ok() {} } => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
