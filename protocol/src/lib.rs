//! Messages and value types shared by Rackwright's programs.
//!
//! The coordinator sends each agent a [`plan::Plan`] and gets [`report::Report`]s back, as the
//! [`message`]s that [`codec`] frames. The installer and the agent speak [`install`].
//!
//! bincode is positional: any change to a type that a message contains, other than appending an enum
//! variant that old peers are never sent, needs a new protocol version. `tests/golden.rs` fails if
//! the bytes of a version change.

pub mod bmc;
pub mod boot;
pub mod codec;
pub mod console;
pub mod filters;
pub mod firmware;
pub mod hardware;
pub mod health;
mod id;
pub mod image;
pub mod install;
pub mod local;
mod mac;
pub mod message;
pub mod metrics;
pub mod plan;
pub mod quota;
pub mod report;
mod secret;
pub mod source;
pub mod task;
pub mod text;
pub mod timeline;
pub mod version;

pub use id::{BmcId, OperationId, ServerId};
pub use mac::{Mac, MacError};
pub use secret::Secret;
pub use uuid::Uuid;

/// Seconds since the Unix epoch.
pub type UnixTime = u64;

/// The wall clock. Decisions take the time as an argument; only their callers read it.
pub fn now() -> UnixTime {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}
