//! The logs of the agent and the coordinator: text or JSON, on standard error.
//!
//! A line names what it is about in the fields `rack`, `server` and `operation`, its own or those of a span
//! around it. Such a span is an `error_span!`, so that no level in `RUST_LOG` hides it.

mod json;

use std::{io::IsTerminal, sync::OnceLock};

use tracing_subscriber::{EnvFilter, layer::SubscriberExt, util::SubscriberInitExt};

static RACK: OnceLock<String> = OnceLock::new();

#[derive(Clone, Copy, clap::Args)]
#[group(id = "logging")]
pub struct Options {
    /// How to write the log. RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", value_enum, default_value = "text", env = "RACKWRIGHT_LOG_FORMAT")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// One flat object a line
    Json,
}

impl Options {
    /// `default_filter` applies without `RUST_LOG`.
    pub fn start(self, default_filter: &str) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| default_filter.into());
        let (registry, stderr) = (tracing_subscriber::registry().with(filter), std::io::stderr);
        match self.log_format {
            Format::Text => registry
                .with(tracing_subscriber::fmt::layer().with_writer(stderr).with_ansi(stderr().is_terminal()))
                .init(),
            Format::Json => registry.with(json::Lines(stderr)).init(),
        }
    }
}

/// For a process that serves one rack: every later JSON line names it, whichever task writes it.
pub fn set_rack(name: &str) {
    RACK.get_or_init(|| name.into());
}
