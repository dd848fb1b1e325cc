//! `lcmctl doctor`: [`facts`] reads an installation and changes nothing, and [`judge`] says what is wrong with it.

mod facts;
mod judge;

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_protocol::{now, text};
use serde::Serialize;

use self::judge::{Finding, Severity};
use crate::{api, output::Format};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    api: api::Arguments,
    /// How long a server may be busy before it counts as stuck
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = text::duration)]
    stuck_after: Duration,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
}

#[derive(Serialize)]
struct Report {
    errors: usize,
    warnings: usize,
    findings: Vec<Finding>,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { api, stuck_after, strict, output } = arguments;
    let facts = facts::gather(api).await;
    let findings = judge::judge(&facts, now(), stuck_after.as_secs());
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let report = Report { errors, warnings, findings };
    let printed = output.print(&report, || report.findings.iter().map(for_people).collect());
    // Before the printing's own result, lest a closed pipe pass for good health.
    ensure!(errors == 0 && (warnings == 0 || !strict), "errors: {errors}, warnings: {warnings}");
    printed
}

fn for_people(Finding { severity, subject, message, remedy, .. }: &Finding) -> String {
    let mark = match severity {
        Severity::Ok => "ok",
        Severity::Warning => "WARNING",
        Severity::Error => "ERROR",
    };
    let remedy = remedy.as_ref().map(|remedy| format!("         Remedy: {remedy}\n")).unwrap_or_default();
    format!("{mark:8} {subject}: {message}\n{remedy}")
}
