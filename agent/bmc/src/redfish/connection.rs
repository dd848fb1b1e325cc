//! Connections to one socket address. No names are resolved and no proxy is used.

use std::{sync::Arc, time::Duration};

use rackwright_protocol::bmc::{Endpoint, Fingerprint, Protocol};
use rustls::pki_types::CertificateDer;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    process::Child,
    time::timeout,
};

use super::{authority, legacy, tls};
use crate::{Error, Route, Trust};

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// A stream, and the process that carries it if its TLS is old.
pub type Carried = (Box<dyn Stream>, Option<Child>);

#[derive(Clone, Copy)]
pub struct Patience {
    connect: Duration,
    /// For the TLS handshake, and again for each reply.
    pub reply: Duration,
}

impl Patience {
    /// A sweep meets mostly empty addresses.
    pub const PROBE: Self = Self { connect: Duration::from_secs(2), reply: Duration::from_secs(10) };
    /// An iDRAC can take over ten seconds to create a session.
    pub const SESSION: Self = Self { connect: Duration::from_secs(5), reply: Duration::from_secs(30) };
}

#[derive(Clone, Copy, PartialEq)]
enum Legacy {
    Forbidden,
    Allowed,
    InUse,
}

/// Gives a stream out only once the peer's certificate has passed.
#[derive(Clone)]
pub struct Dialler {
    pub endpoint: Endpoint,
    pub certificate: Option<Fingerprint>,
    pub patience: Patience,
    roots: Option<Arc<Vec<Vec<u8>>>>,
    legacy: Legacy,
}

impl Dialler {
    pub fn new(Route { endpoint, legacy_tls, .. }: Route, trust: Trust, patience: Patience) -> Self {
        let (certificate, roots) = match trust {
            Trust::Pinned(pin) if endpoint.protocol == Protocol::Redfish => (Some(pin), None),
            Trust::Authority(roots) => (None, Some(roots)),
            _ => (None, None),
        };
        let legacy = if legacy_tls { Legacy::Allowed } else { Legacy::Forbidden };
        Self { endpoint, certificate, patience, roots, legacy }
    }

    pub async fn dial(&mut self) -> Result<Carried, Error> {
        let (address, patience) = (self.endpoint.address, self.patience);
        let late = |_| Error::Unreachable(format!("the TLS handshake with {address} timed out"));
        if self.legacy != Legacy::InUse {
            let tcp = timeout(patience.connect, TcpStream::connect(address))
                .await
                .map_err(|_| Error::Unreachable(format!("connecting to {address} timed out")))?
                .and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp))
                .map_err(|error| Error::Unreachable(format!("connecting to {address} failed ({error})")))?;
            if self.endpoint.protocol == Protocol::RedfishHttp {
                return Ok((Box::new(tcp), None));
            }
            match timeout(patience.reply, Box::pin(tls::connect(tcp, address.ip()))).await.map_err(late)? {
                Ok(stream) => {
                    self.judge(stream.get_ref().1.peer_certificates().unwrap_or_default())?;
                    return Ok((Box::new(stream), None));
                }
                // Some old servers hang up on a greeting that they do not understand.
                Err(Error::UnsupportedTls(_) | Error::Unreachable(_)) if self.legacy == Legacy::Allowed => {}
                Err(error) => return Err(error),
            }
        }
        timeout(patience.reply, Box::pin(self.dial_legacy())).await.map_err(late)?
    }

    async fn dial_legacy(&mut self) -> Result<Carried, Error> {
        let address = self.endpoint.address;
        let (pin, is_fresh) = match self.certificate {
            Some(pin) => (pin, false),
            None => (self.judge(&legacy::chain(address).await?)?, true),
        };
        let outcome = legacy::connect(address, pin).await;
        if outcome.is_err() && !is_fresh {
            // Another certificate has an error of its own.
            self.judge(&legacy::chain(address).await?)?;
        }
        let (stream, child) = outcome?;
        self.legacy = Legacy::InUse;
        Ok((stream, Some(child)))
    }

    /// Checks a chain against the authorities and the pin. Its first certificate becomes the pin.
    fn judge(&mut self, chain: &[CertificateDer<'_>]) -> Result<Fingerprint, Error> {
        let none = || Error::CertificateUntrusted("it showed none".into());
        let seen = Fingerprint::of(chain.first().ok_or_else(none)?);
        if let Some(roots) = &self.roots {
            authority::verify(chain, roots, self.endpoint.address.ip())?;
        }
        match self.certificate {
            // It may have been renewed, or be another BMC's. A new session finds out.
            Some(pin) if pin != seen && self.roots.is_some() => Err(Error::SessionLost),
            Some(pin) if pin != seen => Err(Error::CertificateChanged { seen }),
            _ => Ok(*self.certificate.insert(seen)),
        }
    }
}
