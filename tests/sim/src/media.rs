//! Reads the image in a virtual CD drive as a BMC does: its size by HEAD, then pieces by Range.

use std::{ops::Range, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use hyper::{Request, header};
use rackwright_protocol::text::clean;

use crate::{model::keep_last, net::http, node::Node, redfish::Reply, truth::MediaRead};

const MAX_READS: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(30);
pub const SECTOR: u64 = 2048;
/// Where ISO 9660 has its first descriptor.
const DESCRIPTOR: u64 = 16 * SECTOR;

/// The error is the answer to the insertion.
pub async fn mount(node: &Arc<Node>, url: String) -> Result<(), Reply> {
    if read(node, &url).await.is_err() {
        return Err(Reply::error(400, "CouldNotEstablishConnection", &["Image"]));
    }
    node.update(|server| server.media = Some(url));
    Ok(())
}

/// The image's length, if it is ISO 9660. Does nothing without `fetchMedia`.
pub async fn read(node: &Arc<Node>, url: &str) -> Result<Option<u64>> {
    if !node.read(|server| server.profile.fetch_media) {
        return Ok(None);
    }
    let (length, _) = ask(node, url, None).await?;
    let descriptor = part(node, url, DESCRIPTOR.min(length - 1)..(DESCRIPTOR + SECTOR).min(length)).await?;
    Ok(descriptor.starts_with(b"\x01CD001").then_some(length))
}

pub async fn part(node: &Arc<Node>, url: &str, range: Range<u64>) -> Result<Vec<u8>> {
    ensure!(!range.is_empty(), "the image ends before byte {}", range.start);
    Ok(ask(node, url, Some([range.start, range.end - 1])).await?.1)
}

/// Returns the length of the image; or that of the range, with its bytes.
async fn ask(node: &Arc<Node>, url: &str, range: Option<[u64; 2]>) -> Result<(u64, Vec<u8>)> {
    let method = if range.is_some() { "GET" } else { "HEAD" };
    let exchange = async {
        let (server, path) = http::locate(url, node.site.reach)?;
        let from = node.bmc().read(|server| server.bmc_address).context("the BMC has no address")?;
        let request = Request::builder().method(method).uri(path);
        let Some([first, last]) = range else {
            let response = http::send(from, server, request.body(Body::empty())?).await?;
            ensure!(response.status() == 200, "{server} answered {}", response.status());
            let length = response.headers().get(header::CONTENT_LENGTH);
            let length = length.and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
            let length =
                length.filter(|length| *length > 0).with_context(|| format!("{server} gave no length"))?;
            return Ok((length, Vec::new()));
        };
        let request = request.header(header::RANGE, format!("bytes={first}-{last}"));
        let response = http::send(from, server, request.body(Body::empty())?).await?;
        ensure!(response.status() == 206, "{server} answered {} to a range", response.status());
        let bytes = axum::body::to_bytes(response.into_body(), (last - first + 1) as usize).await?;
        let length = bytes.len() as u64;
        ensure!(length == last - first + 1, "{server} sent {length} bytes of the range");
        Ok((length, bytes.into()))
    };
    let outcome = tokio::time::timeout(TIMEOUT, exchange).await.context("the server is too slow").flatten();
    let error = outcome.as_ref().err().map(|error| clean(&format!("{error:#}"), 300));
    let read = MediaRead { method: method.into(), url: url.into(), range, error };
    node.update(|server| keep_last(&mut server.media_reads, MAX_READS, read));
    outcome
}
