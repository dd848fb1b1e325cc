//! All that talks to Kubernetes.

mod apply;
mod authority;
mod crds;
mod deletions;
mod endpoints;
mod events;
mod rights;
mod watch;

use std::time::Duration;

pub use apply::apply;
pub use authority::authority;
pub use deletions::{doomed, is_orphaning};
pub use endpoints::attract;
pub use events::{record_event, tell};
pub use rights::telling_of_missing_rights;
pub use watch::watch;

/// kube's own time-out is that of a watch, minutes long.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

pub fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// Somebody else was first.
pub fn is_conflict(error: &kube::Error) -> bool {
    has_code(error, 409)
}

/// The API server's own words, where it gave any.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => rackwright_protocol::text::chain(other),
    }
}
