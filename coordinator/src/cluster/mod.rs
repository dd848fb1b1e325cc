//! All that talks to Kubernetes.

mod apply;
mod authority;
mod crds;
mod endpoints;
mod orphan;
mod rights;
mod watch;

pub use apply::{apply, doomed, record_event};
pub use authority::authority;
pub use endpoints::attract;
pub use orphan::is_orphaning;
pub use rights::telling_of_missing_rights;
pub use watch::watch;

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
