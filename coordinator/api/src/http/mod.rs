//! The bodies of the coordinator's HTTP API. Their comments become its OpenAPI document.
//!
//! Times are as RFC 3339 has them.

mod actions;
mod items;
mod server;

pub use actions::*;
pub use items::*;
use serde::{Deserialize, Serialize};
pub use server::*;
use utoipa::ToSchema;

/// A page of a list, in the order of namespace and name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// How many pass the filters, on all pages together.
    #[serde(default)]
    pub total: usize,
    /// Send this as `continue` to get the next page. The last has none.
    #[serde(default, rename = "continue", skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A list, by the last part of its route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Collection {
    Racks,
    Servers,
    Hosts,
    Pools,
    Clusters,
    Jobs,
    Rollouts,
    Firmware,
}

impl Collection {
    pub const ALL: [Self; 8] = [
        Self::Racks,
        Self::Servers,
        Self::Hosts,
        Self::Pools,
        Self::Clusters,
        Self::Jobs,
        Self::Rollouts,
        Self::Firmware,
    ];
}

/// The data of one server-sent event of `/api/v1/events`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Change<T> {
    /// An item is new or has changed. A stream begins with one for each item.
    Put { collection: Collection, item: T },
    /// It is gone.
    Delete { collection: Collection, namespace: String, name: String },
    /// All that exists in these collections has been sent.
    Synced { collections: Vec<Collection> },
}

/// Who the caller is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub user: String,
    /// The coordinator's.
    pub version: String,
}

/// An error, as RFC 9457 has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub status: u16,
    pub title: String,
    /// The cause and the remedy.
    pub detail: String,
}

/// What the installer logged when it last ran on a host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostLog {
    /// When the agent last heard from that installer.
    pub time: String,
    /// It has no control characters but line feeds.
    pub text: String,
}
