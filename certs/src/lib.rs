//! Rackwright's certificate authority, join tokens and TLS configurations.
//!
//! An agent proves itself twice: TLS shows that the [`Authority`] certified its key for a rack, and
//! that rack's [`Roster`] says whether the key is still the rack's agent.

mod agent;
mod authority;
mod client;
mod early;
pub mod quic;
mod roster;
mod token;

pub use agent::{AgentCertificate, AgentKey, SigningRequest};
pub use authority::{Authority, ServerIdentity};
pub use client::{ClientCertificate, HTTP2};
pub use roster::{Refusal, Roster};
pub use token::{JoinToken, TokenError};

/// The name in the coordinator's certificate. Agents trust the CA, not DNS, so any address will do.
pub const COORDINATOR_NAME: &str = "coordinator.rackwright.internal";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("unusable certificate authority: {0}")]
    Authority(String),
    #[error("unusable certificate: {0}")]
    Certificate(String),
    #[error("cannot make a key or certificate")]
    Generate(#[from] rcgen::Error),
    #[error("cannot set up TLS")]
    Tls(#[from] rustls::Error),
}

/// Makes ring the process's TLS provider, for libraries that take the default. Call it first in `main`.
pub fn install_provider() {
    // Fails only if there is one already.
    let _ = rustls::crypto::CryptoProvider::install_default((*provider()).clone());
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, and is the one provider here")]
fn provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
