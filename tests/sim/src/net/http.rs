//! Plain HTTP from a host's own address, by which the agent knows it.

use std::{
    net::{Ipv4Addr, SocketAddrV4},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use hyper::{Request, Response, Uri, header};
use hyper_util::rt::TokioIo;
use tokio::net::TcpSocket;

use super::Reach;

const MAX_DOWNLOAD_BYTES: usize = 4 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// Splits a URL into server and path. Errors leave the URL out, as it may hold a token.
pub fn locate(url: &str, reach: Reach) -> Result<(SocketAddrV4, String)> {
    let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
    let uri = uri.context("not an absolute http:// URL")?;
    let address: Ipv4Addr =
        uri.host().and_then(|host| host.parse().ok()).context("the URL's host is not an IPv4 address")?;
    reach.check(address)?;
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    Ok((SocketAddrV4::new(address, uri.port_u16().unwrap_or(80)), path.to_owned()))
}

/// One request on a connection of its own.
pub async fn send(
    from: Ipv4Addr,
    server: SocketAddrV4,
    mut request: Request<Body>,
) -> Result<Response<Body>> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((from, 0).into()).with_context(|| format!("cannot bind {from}"))?;
    let stream =
        socket.connect(server.into()).await.with_context(|| format!("cannot connect to {server}"))?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // It ends when the response's body is finished or dropped.
    tokio::spawn(connection);
    request.headers_mut().insert(header::HOST, server.to_string().try_into()?);
    Ok(sender.send_request(request).await?.map(Body::new))
}

pub async fn download(from: Ipv4Addr, url: &str, reach: Reach) -> Result<Bytes> {
    let (server, path) = locate(url, reach)?;
    let request = Request::get(path).header(header::USER_AGENT, "iPXE/1.21.1").body(Body::empty())?;
    let transfer = async {
        let response = send(from, server, request).await?;
        ensure!(response.status() == 200, "{server} answered {}", response.status());
        Ok(axum::body::to_bytes(response.into_body(), MAX_DOWNLOAD_BYTES).await?)
    };
    tokio::time::timeout(DOWNLOAD_TIMEOUT, transfer).await.with_context(|| format!("{server} is too slow"))?
}
