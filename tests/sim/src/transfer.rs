//! Brings a firmware image into a BMC, by upload or by download, without keeping it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use axum::body::{Body, BodyDataStream, Bytes};
use futures::{Stream, StreamExt};
use rackwright_protocol::text::clean;
use tokio::time::timeout;

use crate::{
    firmware::{Step, Verdict, check::Checker},
    net::http,
    node::Node,
    redfish::{self, Reply},
};

/// For each piece.
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PARAMETERS: usize = 64 << 10;
/// Of a multipart body that has been read, and not yet found to belong to a part.
const MAX_UNPARSED: usize = 32 << 20;
const BROKE_OFF: &str = "The transfer broke off.";

/// Why a transfer ends early.
enum Stop {
    Broken(anyhow::Error),
    Refused(Verdict, Reply),
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(error)
    }
}

impl From<Reply> for Stop {
    fn from(reply: Reply) -> Self {
        Self::Refused(Verdict::BadRequest, reply)
    }
}

impl Stop {
    /// An error means that the BMC hangs up.
    fn settle(self, node: &Arc<Node>, number: u64) -> Result<Reply> {
        let (verdict, error) = match &self {
            Self::Broken(error) => (Verdict::Incomplete, format!("{BROKE_OFF} {error:#}")),
            Self::Refused(verdict, reply) => (*verdict, reply.summary().to_owned()),
        };
        node.update(|server| server.abandon_transfer(number, verdict, &clean(&error, 300)));
        match self {
            Self::Broken(error) => Err(error),
            Self::Refused(_, reply) => Ok(reply),
        }
    }
}

async fn held(node: &Node, step: Step) {
    node.until(|server| server.held_at() != Some(step)).await;
}

/// Reads the file to its end. With `pauses`, `holdAt` stops it after each piece.
async fn read(
    node: &Arc<Node>,
    number: u64,
    mut file: impl Stream<Item = Result<Bytes, Stop>> + Unpin,
    pauses: bool,
) -> Result<Checker, Stop> {
    let mut checker = Checker::default();
    while let Some(piece) = timeout(TIMEOUT, file.next()).await.context("nothing came")?.transpose()? {
        checker.feed(&piece);
        let too_large = node.update(|server| {
            let received = server.flash.receiving(number)?;
            received.bytes += piece.len() as u64;
            Some((1..received.bytes).contains(&server.profile.max_image_bytes))
        });
        if too_large.context("the BMC restarted")? {
            return Err(Stop::Refused(Verdict::TooLarge, Reply::error(413, "PayloadTooLarge", &[])));
        }
        if pauses {
            held(node, Step::Receiving).await;
        }
    }
    Ok(checker)
}

fn pieces(body: &mut BodyDataStream) -> impl Stream<Item = Result<Bytes, Stop>> + Unpin {
    body.map(|piece| piece.map_err(|error| Stop::Broken(error.into())))
}

/// Takes an upload, which is multipart if it has a `boundary`. The future is dropped if the client hangs up.
pub async fn receive(
    node: &Arc<Node>,
    number: u64,
    boundary: Option<String>,
    body: &mut BodyDataStream,
) -> Result<Reply> {
    let _unless_whole =
        node.on_drop(|server| server.abandon_transfer(number, Verdict::Incomplete, BROKE_OFF));
    let checked = match boundary {
        Some(boundary) => multipart(node, number, boundary, body).await,
        None => read(node, number, pieces(body), false).await,
    };
    let (image, whole) = match checked {
        Ok(checker) => checker.finish(),
        Err(stop) => return stop.settle(node, number),
    };
    // Only once the body is read does the connection show that the client has died, however small the image.
    held(node, Step::Receiving).await;
    let reply = node.update(|server| {
        let task = server.take_image(number, image, whole)?;
        Some(redfish::update_accepted(server, task))
    });
    release(node, reply.context("the BMC restarted")?).await
}

/// Gives the answer to an update that was accepted, unless it is held or lost.
pub async fn release(node: &Arc<Node>, reply: Reply) -> Result<Reply> {
    held(node, Step::Reply).await;
    if node.read(|server| server.profile.lose_update_reply) {
        bail!("losing the reply");
    }
    Ok(reply)
}

async fn multipart(
    node: &Arc<Node>,
    number: u64,
    boundary: String,
    body: &mut BodyDataStream,
) -> Result<Checker, Stop> {
    let malformed = |error| match error {
        multer::Error::StreamReadFailed(_) => Stop::Broken(error.into()),
        _ => Reply::error(400, "MissingOrMalformedPart", &[]).into(),
    };
    // The parser would hold a whole body that has the wrong boundary.
    let unparsed = AtomicUsize::new(0);
    let counted = body.by_ref().map(|piece| {
        let piece = piece?;
        ensure!(unparsed.fetch_add(piece.len(), Ordering::Relaxed) < MAX_UNPARSED, "no part was found");
        Ok(piece)
    });
    let limits = multer::SizeLimit::new().for_field("UpdateParameters", MAX_PARAMETERS as u64);
    let mut parts =
        multer::Multipart::with_constraints(counted, boundary, multer::Constraints::new().size_limit(limits));
    let (mut file, mut has_parameters) = (None, false);
    while let Some(part) =
        timeout(TIMEOUT, parts.next_field()).await.context("nothing came")?.map_err(malformed)?
    {
        match part.name() {
            Some("UpdateParameters") => {
                let json =
                    timeout(TIMEOUT, part.bytes()).await.context("nothing came")?.map_err(malformed)?;
                node.update(|server| redfish::update_parameters(server, number, &json))?;
                has_parameters = true;
            }
            Some("UpdateFile") if file.is_none() => {
                let name = part.file_name().map(|name| clean(name, 300));
                node.update(|server| server.flash.receiving(number).map(|received| received.name = name));
                let part = part.map(|piece| {
                    unparsed.store(0, Ordering::Relaxed);
                    piece.map_err(malformed)
                });
                file = Some(read(node, number, part, false).await?);
            }
            Some(name) if name.starts_with("Oem") => {}
            _ => return Err(Reply::error(400, "MissingOrMalformedPart", &[]).into()),
        }
    }
    drop(parts);
    // What follows the last boundary.
    while timeout(TIMEOUT, pieces(body).next()).await.context("nothing came")?.transpose()?.is_some() {}
    file.filter(|_| has_parameters).ok_or_else(|| Reply::error(400, "MissingOrMalformedPart", &[]).into())
}

/// SimpleUpdate's download, which begins once the request has been answered.
pub async fn fetch(node: Arc<Node>, number: u64, url: String) {
    held(&node, Step::Reply).await;
    let connect = async {
        let (server, path) = http::locate(&url, node.site.reach)?;
        let from = node.update(|server| server.bmc_address).context("the BMC has no address")?;
        let response = http::send(from, server, hyper::Request::get(path).body(Body::empty())?).await?;
        ensure!(response.status() == 200, "{server} answered {}", response.status());
        Ok(response.into_body().into_data_stream())
    };
    let checked = match timeout(TIMEOUT, connect).await.context("nothing came").flatten() {
        Ok(mut body) => read(&node, number, pieces(&mut body), true).await,
        Err(error) => Err(error.into()),
    };
    match checked.map(Checker::finish) {
        Ok((image, whole)) => drop(node.update(|server| server.take_image(number, image, whole))),
        Err(stop) => drop(stop.settle(&node, number)),
    }
}
