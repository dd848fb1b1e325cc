//! The BMCs of a delivery, each with a factory password of its own. A Rack's are in one Secret, as JSON.

use std::net::IpAddr;

use rackwright_protocol::{Mac, Secret};
use serde::{Deserialize, Serialize};

/// Of one rack, as many as it may have BMCs.
pub const MAX_UNITS: usize = rackwright_protocol::plan::MAX_BMCS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub serial: String,
    /// The BMC's. It has this, an address, or both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mac: Option<Mac>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    pub username: String,
    pub password: Secret,
    pub protocol: rackwright_protocol::bmc::Protocol,
    pub port: u16,
}

pub fn secret_name(rack: &str) -> String {
    format!("{rack}-units")
}

impl Unit {
    /// Its key in the Secret: the serial number in upper case, with what a key may not hold in hex.
    pub fn key(&self) -> String {
        let spell = |byte: u8| match byte.to_ascii_uppercase() {
            plain @ (b'A'..=b'Z' | b'0'..=b'9' | b'-') => char::from(plain).to_string(),
            other => format!("_{other:02x}"),
        };
        self.serial.bytes().map(spell).collect()
    }
}
