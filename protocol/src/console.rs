//! A serial console's stream.
//!
//! The coordinator opens a QUIC stream for each console. After the negotiation it sends a
//! [`crate::message::Request`] and the agent gives its [`Answer`]. Then [`Input`] goes one way and
//! [`Output`] the other. An upgraded HTTP connection has a negotiation of its own, and then those two alone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The name of this protocol in HTTP's `Upgrade` header.
pub const UPGRADE: &str = "rackwright-console";
/// The most consoles that one rack has open.
pub const MAX_CONSOLES: usize = 32;
/// The most bytes in one `Data`.
pub const MAX_DATA: usize = 4096;
/// The largest frame on a console's stream.
pub const MAX_FRAME: usize = MAX_DATA + 16;
/// A client that has nothing to say sends empty `Data` this often.
pub const HEARTBEAT: Duration = Duration::from_secs(15);

/// The error says why not, for a person.
pub type Answer = Result<(), String>;

/// It has no `Debug`, because people type passwords.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    Data(Vec<u8>),
    /// Asks for [`Output::Flushed`].
    Flush,
    /// Asks for [`Output::Ended`].
    Close,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    Data(Vec<u8>),
    /// No input from before the `Flush` is still on its way.
    Flushed,
    /// The host did not take this many bytes of input.
    Dropped(u32),
    /// The last frame, with the reason unless the client asked for it. The console is free again.
    Ended(Option<String>),
}
