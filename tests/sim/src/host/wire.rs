//! The installer's network: a pass-through to the agent that gives its requests the host's address,
//! breaks when the power goes, and can hold back or damage the second half of the image.

use std::{
    net::{Ipv4Addr, SocketAddrV4},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use futures::{StreamExt, stream};
use hyper::{HeaderMap, Request, Response, body::Incoming, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rackwright_protocol::install::BootArgs;
use tokio::{net::TcpListener, task::JoinSet};

use super::Host;
use crate::{net::http, truth::Phase};

const WATCH_DISK_EVERY: Duration = Duration::from_millis(100);

pub struct Wire {
    listener: TcpListener,
    route: Arc<Route>,
}

struct Route {
    host: Host,
    from: Ipv4Addr,
    agent: SocketAddrV4,
    written_before: Option<SystemTime>,
}

impl Wire {
    /// Also returns the URL that stands in for the agent's.
    pub async fn open(host: Host, args: &BootArgs) -> Result<(Self, String)> {
        let (from, reach) = (args.address.addr(), host.node.site.reach);
        reach.check(from).context("rackwright.ip")?;
        let (agent, path) = http::locate(&args.url, reach).context("rackwright.url")?;
        let listener = TcpListener::bind((from, 0)).await.with_context(|| format!("cannot bind {from}"))?;
        let url = format!("http://{}{path}", listener.local_addr()?);
        let route = Route { written_before: host.node.disk.last_write(), host, from, agent };
        Ok((Self { listener, route: Arc::new(route) }, url))
    }

    /// Dropping the future ends every connection.
    pub async fn carry(self) -> anyhow::Error {
        let mut connections = JoinSet::new();
        loop {
            let stream = match self.listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    return anyhow::Error::new(error).context("cannot accept the installer's connection");
                }
            };
            while connections.try_join_next().is_some() {}
            let route = self.route.clone();
            // An error closes the connection, which is what the installer would see without the wire.
            let service = service_fn(move |request| route.clone().forward(request));
            connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }
}

impl Route {
    async fn forward(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>> {
        let is_image = request.uri().path().ends_with("/image");
        let mut response = http::send(self.from, self.agent, request.map(Body::new)).await?;
        // A redirect would lead the installer around the check of addresses.
        response.headers_mut().remove(header::LOCATION);
        let wanted = is_image && response.status().is_success();
        let Some(mut before_half) = bytes_before_half(response.headers()).filter(|_| wanted) else {
            return Ok(response);
        };
        Ok(response.map(|body| {
            let pieces = body.into_data_stream().flat_map(move |chunk| {
                stream::iter(match chunk {
                    Ok(mut late) => {
                        let early = late.split_to(late.len().min(before_half));
                        before_half -= early.len();
                        vec![Ok((early, false)), Ok((late, true))]
                    }
                    Err(error) => vec![Err(error)],
                })
            });
            Body::from_stream(pieces.then(move |piece| self.clone().pass(piece)))
        }))
    }

    async fn pass(self: Arc<Self>, piece: Result<(Bytes, bool), axum::Error>) -> Result<Bytes, axum::Error> {
        let (bytes, late) = piece?;
        if late && !bytes.is_empty() {
            self.stall().await;
            if self.host.node.read(|server| server.profile.corrupt_image) {
                let mut damaged = bytes.to_vec();
                damaged[0] ^= 1;
                return Ok(damaged.into());
            }
        }
        Ok(bytes)
    }

    /// Waits while `stallInstall` is set. The phase follows only when the installer has written what it got.
    async fn stall(&self) {
        let node = &self.host.node;
        let mut seen = self.written_before;
        loop {
            // Made before the look, so that no release falls between the two.
            let changed = node.changed.notified();
            if !node.read(|server| server.profile.stall_install) {
                return self.host.record(|server| server.phase = Phase::Installer);
            }
            let written = node.disk.last_write();
            if written == seen && written != self.written_before {
                self.host.record(|server| server.phase = Phase::Stalled);
                changed.await;
            } else {
                seen = written;
                tokio::time::sleep(WATCH_DISK_EVERY).await;
            }
        }
    }
}

/// How much of this response's body lies in the first half of the whole file.
fn bytes_before_half(headers: &HeaderMap) -> Option<usize> {
    let text = |name| headers.get(name)?.to_str().ok();
    let (start, size) = match text(header::CONTENT_RANGE) {
        Some(range) => (range.strip_prefix("bytes ")?.split_once('-')?.0, range.split_once('/')?.1),
        None => ("0", text(header::CONTENT_LENGTH)?),
    };
    Some((size.parse::<usize>().ok()? / 2).saturating_sub(start.parse().ok()?))
}
