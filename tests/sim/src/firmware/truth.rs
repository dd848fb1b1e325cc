//! What really happened to a server's firmware.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Component, Image};
use crate::Truth;

/// How an image gets to a BMC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Way {
    Multipart,
    SimpleUpdate,
    /// The image is the body of a request to `HttpPushUri`.
    Push,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ApplyTime {
    Immediate,
    OnReset,
}

/// Where an update is, and where `holdAt` can stop it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Receiving,
    /// The request is accepted, and its answer not yet sent.
    Reply,
    /// The task is `Pending`.
    Queued,
    Running,
    /// The image waits for the host, or the BMC, to restart.
    Staged,
    /// The host has restarted, and installs what was staged before it boots.
    Applying,
    /// The BMC is restarting.
    Away,
    /// The BMC answers, with its old version, but will go away once more.
    Flapping,
}

/// What a BMC made of the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// The transfer is under way, or broke off.
    Incomplete,
    Valid,
    /// No image, or a cut or damaged one.
    Corrupt,
    WrongModel,
    TooLarge,
    /// The request around it was not well formed.
    BadRequest,
}

/// How an update ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// Nothing was written, because of the verdict or the `error`.
    Rejected,
    Installed,
    /// As the image's behaviour says.
    Failed,
    KeptOld,
    Bricked,
    /// By an interruption.
    Ruined,
    /// It was staged, and then its job was deleted or another image took its place.
    Withdrawn,
}

/// One transfer that the BMC let begin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Received {
    /// From 1.
    pub number: u64,
    pub way: Way,
    /// Of the file, so far.
    pub bytes: u64,
    /// From the multipart request, or the URL of SimpleUpdate.
    pub name: Option<String>,
    /// As the client stated it.
    pub apply_time: Option<ApplyTime>,
    /// What its header says.
    pub image: Option<Image>,
    pub verdict: Verdict,
    /// `None` until the update has ended.
    pub outcome: Option<Outcome>,
    pub error: Option<String>,
}

/// Why an update was refused before any of it was received.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Refusal {
    Busy,
    Unlicensed,
    Chunked,
    StaleJob,
    /// `HttpPushUri` is advertised, but takes only the vendor's own protocol.
    VendorOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    PowerOff,
    HostReset,
    BmcRestart,
}

/// Something that was asked for in mid-flash, and ruined the flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interruption {
    pub cause: Cause,
    pub step: Step,
}

/// In microseconds since 1970, so that those of several processes can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: i64,
    pub end: Option<i64>,
}

/// Each list keeps its last 256 entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FirmwareTruth {
    /// Without any vendor's decoration.
    pub running: BTreeMap<Component, String>,
    pub staged: BTreeMap<Component, String>,
    pub step: Option<Step>,
    /// `step`, if `holdAt` keeps it there.
    pub held: Option<Step>,
    pub bricked: bool,
    pub images: Vec<Received>,
    pub refusals: Vec<(Way, Refusal)>,
    /// How often the writing of each version began.
    pub flashes: BTreeMap<Component, BTreeMap<String, u64>>,
    pub interruptions: Vec<Interruption>,
    /// How often the BMC started or restarted the host by itself, to apply an image.
    pub own_reboots: u64,
    /// From any cause. A flap is no further one.
    pub bmc_restarts: u64,
    /// When it was being flashed: from the start of a transfer on, but not while an image is only staged.
    pub busy: Vec<Span>,
}

impl FirmwareTruth {
    pub fn flashes_of(&self, component: Component, version: &str) -> u64 {
        self.flashes.get(&component).and_then(|versions| versions.get(version)).copied().unwrap_or(0)
    }
}

/// The most of these servers, which may be of several simulators, that were being flashed at once.
pub fn peak_flashing<'a>(servers: impl IntoIterator<Item = &'a Truth>) -> usize {
    peak(servers.into_iter().flat_map(|server| server.firmware.busy.iter().copied()))
}

pub(crate) fn peak(spans: impl Iterator<Item = Span>) -> usize {
    let edges = |span: Span| [(span.start, 1), (span.end.unwrap_or(i64::MAX).max(span.start + 1), -1)];
    let mut edges: Vec<(i64, isize)> = spans.flat_map(edges).collect();
    edges.sort_unstable();
    let levels = edges.into_iter().scan(0, |level: &mut usize, (_, change)| {
        *level = level.saturating_add_signed(change);
        Some(*level)
    });
    levels.max().unwrap_or(0)
}

#[test]
fn spans_that_only_touch_do_not_overlap() {
    let of = |spans: &[(i64, Option<i64>)]| peak(spans.iter().map(|&(start, end)| Span { start, end }));
    assert_eq!(of(&[]), 0);
    assert_eq!(of(&[(5, Some(9)), (1, Some(5)), (9, None)]), 1);
    assert_eq!(of(&[(1, None), (2, Some(6)), (5, Some(7)), (6, Some(8))]), 3);
}
