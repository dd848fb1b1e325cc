//! How a BMC is reached and logged in to.

use std::{fmt, net::SocketAddr, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Secret;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Protocol {
    /// Redfish over HTTPS.
    Redfish,
    /// Redfish without TLS, only where an operator asks for it.
    RedfishHttp,
    /// IPMI 2.0 over LAN.
    Ipmi,
}

impl Protocol {
    pub fn default_port(self) -> u16 {
        match self {
            Self::Redfish => 443,
            Self::RedfishHttp => 80,
            Self::Ipmi => 623,
        }
    }

    /// The scheme of a BareMetalHost's `bmc.address`.
    pub fn scheme(self) -> &'static str {
        match self {
            Self::Redfish => "redfish",
            Self::RedfishHttp => "redfish+http",
            Self::Ipmi => "ipmi",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Endpoint {
    pub protocol: Protocol,
    pub address: SocketAddr,
}

impl Endpoint {
    /// Whether both lead to one BMC. Emulators put many BMCs on one address, each on a port of its own,
    /// but IPMI on its standard port belongs to the device that also serves Redfish there.
    pub fn same_bmc(self, other: Self) -> bool {
        let standard_ipmi = |e: Self| e.protocol == Protocol::Ipmi && e.address.port() == 623;
        let is_ipmi = |e: Self| e.protocol == Protocol::Ipmi;
        self.address.ip() == other.address.ip()
            && if is_ipmi(self) == is_ipmi(other) {
                self.address.port() == other.address.port() || self.protocol != other.protocol
            } else {
                standard_ipmi(self) || standard_ipmi(other)
            }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}://{}", self.protocol.scheme(), self.address)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    pub username: String,
    pub password: Secret,
}

impl Credentials {
    pub fn new(username: &str, password: &str) -> Self {
        Self { username: username.to_owned(), password: password.into() }
    }
}

/// The lengths of password that a BMC says it accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PasswordRules {
    pub min_length: Option<u16>,
    pub max_length: Option<u16>,
}

/// The SHA-256 of a certificate or key, printed in hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl FromStr for Fingerprint {
    type Err = hex::FromHexError;

    /// Also takes OpenSSL's spelling, with colons.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim().replace(':', ""), &mut bytes)?;
        Ok(Self(bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Power {
    On,
    Off,
}

/// The locator LED.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Led {
    On,
    Off,
    Blinking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BootMode {
    Uefi,
    Legacy,
}

#[cfg(test)]
mod tests {
    use super::{Protocol::*, *};

    #[test]
    fn endpoints_of_one_bmc_are_told_from_emulators_that_share_an_address() {
        let at = |protocol, address: &str| Endpoint { protocol, address: address.parse().unwrap() };
        for (a, b, same) in [
            (at(Redfish, "192.0.2.1:443"), at(Ipmi, "192.0.2.1:623"), true),
            (at(Redfish, "192.0.2.1:443"), at(RedfishHttp, "192.0.2.1:80"), true),
            (at(Redfish, "192.0.2.1:443"), at(Redfish, "192.0.2.2:443"), false),
            (at(Redfish, "192.0.2.1:8000"), at(Redfish, "192.0.2.1:8001"), false),
            (at(Ipmi, "192.0.2.1:623"), at(Ipmi, "192.0.2.1:6231"), false),
            (at(Redfish, "192.0.2.1:443"), at(Ipmi, "192.0.2.1:6231"), false),
        ] {
            assert_eq!((a.same_bmc(b), b.same_bmc(a)), (same, same), "{a} {b}");
        }
    }

    #[test]
    fn debug_output_hides_the_password() {
        assert!(!format!("{:?}", Credentials::new("root", "calvin")).contains("calvin"));
    }
}
