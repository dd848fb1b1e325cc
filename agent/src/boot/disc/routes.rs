//! Serves a disc as BMCs read one: its length by HEAD, then pieces by Range.

use std::{net::IpAddr, ops::Range, sync::Arc};

use axum::{
    Extension, Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use futures::{StreamExt, stream};
use rackwright_netboot::Peer;
use rackwright_protocol::report::Problem;

use super::Disc;
use crate::{
    agent::Agent,
    boot::{
        Reach, files, gate,
        http::{Reply, Shared, refuse},
        witness,
    },
};

const CHUNK: usize = 256 << 10;

pub async fn url(agent: &Agent, bmc: IpAddr, disc: &Disc) -> Result<String, Problem> {
    Ok(format!("{}/disc/{}/installer.iso", files::origin(agent, bmc, "BMC").await?, disc.token.expose()))
}

pub fn router(agent: Arc<Agent>) -> Router {
    Router::new().route("/disc/{token}/installer.iso", get(disc)).with_state(agent)
}

async fn disc(
    State(agent): Shared,
    Extension(peer): Extension<Peer>,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply<Response> {
    let records = agent.fleet.records();
    let disc = gate::disc(&agent.plan(), &records, peer.remote.ip(), &token);
    if disc.is_some() {
        witness::served(
            &agent,
            |server| server.disc.as_ref() == disc,
            "the BMC read from the installer's disc",
            Reach::Disc,
        );
    }
    let layout = disc
        .ok_or_else(|| refuse("no such disc is served to this address"))?
        .open(&agent.config.netboot().assets);
    let layout = Arc::new(layout.map_err(|error| {
        tracing::warn!(remote = %peer.remote, "cannot serve the installer's disc: {error}");
        (StatusCode::GONE, error.to_string())
    })?);
    let length = layout.length;
    let asked = headers.get(header::RANGE).and_then(|value| range(value.to_str().ok()?, length));
    let Range { start, end } = asked.clone().unwrap_or(0..length);
    if start >= end {
        let whole = [(header::CONTENT_RANGE, format!("bytes */{length}"))];
        return Ok((StatusCode::RANGE_NOT_SATISFIABLE, whole).into_response());
    }
    let chunks = stream::iter((start..end).step_by(CHUNK)).then(move |offset| {
        let (layout, length) = (layout.clone(), CHUNK.min((end - offset) as usize));
        async move { tokio::task::spawn_blocking(move || layout.read(offset, length)).await? }
    });
    let described = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::ACCEPT_RANGES, "bytes".into()),
        (header::CONTENT_LENGTH, (end - start).to_string()),
    ];
    let status = if asked.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let part = asked.map(|_| [(header::CONTENT_RANGE, format!("bytes {start}-{}/{length}", end - 1))]);
    Ok((status, described, part, Body::from_stream(chunks)).into_response())
}

/// `None` for what is not one range of bytes, which RFC 9110 lets a server ignore.
fn range(header: &str, length: u64) -> Option<Range<u64>> {
    Some(match header.trim().strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => length.saturating_sub(count.parse().ok()?)..length,
        (first, "") => first.parse().ok()?..length,
        (first, last) => first.parse().ok()?..last.parse::<u64>().ok()?.saturating_add(1).min(length),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_never_ends_beyond_the_disc() {
        for (header, expected) in [
            ("bytes=2-4", Some(2..5)),
            ("bytes=2-", Some(2..10)),
            ("bytes=-3", Some(7..10)),
            ("bytes=-30", Some(0..10)),
            ("bytes=0-18446744073709551615", Some(0..10)),
            ("bytes=10-12", Some(10..10)),
            ("bytes=0-1,4-5", None),
            ("blocks=0-1", None),
        ] {
            assert_eq!(range(header, 10), expected, "{header}");
        }
    }
}
