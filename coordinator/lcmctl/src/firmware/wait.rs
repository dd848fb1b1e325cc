//! Waiting, and showing progress meanwhile.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rackwright_protocol::text;
use tokio::signal::unix::{SignalKind, signal};

use crate::api::Refusal;

#[derive(clap::Args)]
pub struct Wait {
    /// Wait for the end, and fail unless it is a good one. A duration is short for --timeout
    #[arg(long, value_name = "DURATION", num_args = 0..=1, require_equals = true, value_parser = text::duration)]
    wait: Option<Option<Duration>>,
    /// Give up waiting after this long, with exit code 3. The work goes on
    #[arg(long, value_name = "DURATION", requires = "wait", value_parser = text::duration)]
    timeout: Option<Duration>,
}

#[derive(Debug)]
pub struct TimedOut(pub String);

impl std::fmt::Display for TimedOut {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "not done in time: {}", self.0)
    }
}

impl std::error::Error for TimedOut {}

impl Wait {
    /// None without `--wait`.
    pub fn limit(&self, default: Duration) -> Option<Duration> {
        self.wait.map(|limit| self.timeout.or(limit).unwrap_or(default))
    }
}

/// Whether `is_done` came true in time. It outlasts a restart of the coordinator or of Kubernetes.
pub async fn until(limit: Duration, mut is_done: impl AsyncFnMut() -> Result<bool>) -> Result<bool> {
    let (began, mut outage) = (Instant::now(), None);
    let polling = async {
        loop {
            match is_done().await {
                Ok(true) => return Ok(true),
                Ok(false) => outage = None,
                Err(error) if may_pass(&error) => outage = Some(error),
                Err(error) => return Err(error),
            }
            tokio::time::sleep(
                (began.elapsed() / 8).clamp(Duration::from_millis(100), Duration::from_secs(2)),
            )
            .await;
        }
    };
    let ended = tokio::time::timeout(limit, polling).await;
    ended.unwrap_or_else(|_| outage.map_or(Ok(false), |error| Err(TimedOut(format!("{error:#}")).into())))
}

fn may_pass(error: &anyhow::Error) -> bool {
    match (error.downcast_ref::<Refusal>(), error.downcast_ref::<kube::Error>()) {
        (Some(refusal), _) => refusal.status.is_server_error() || refusal.status == 429,
        (_, Some(kube::Error::Api(status))) => status.code >= 500 || status.code == 429,
        (_, Some(_)) => true,
        _ => error.is::<reqwest::Error>(),
    }
}

/// From now on the usual signals do not end the process but this future, so that it can tidy up.
pub fn interruption() -> Result<impl Future<Output = anyhow::Error>> {
    let [interrupt, terminate, hang_up] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let (mut interrupt, mut terminate, mut hang_up) = (interrupt?, terminate?, hang_up?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
        anyhow!("interrupted")
    })
}

pub fn count_bar(length: usize) -> ProgressBar {
    bar(length as u64, "{elapsed:>4} [{bar:30}] {pos}/{len} {wide_msg}")
}

pub fn byte_bar(length: u64, doing: &'static str) -> ProgressBar {
    bar(length, "{msg:11} [{bar:30}] {bytes}/{total_bytes} {bytes_per_sec} {eta}").with_message(doing)
}

/// It is drawn on standard error, and only if that is a terminal.
fn bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("it is a constant").progress_chars("=> ");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}
