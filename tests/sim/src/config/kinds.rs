//! The values that traits take.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Firmware {
    /// Also boots as a BIOS when a boot override asks for `Legacy`.
    Uefi,
    Bios,
}

/// How a BMC lets accounts be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AccountStyle {
    /// By POST to the collection.
    Collection,
    /// By PATCH of one of sixteen slots, of which the first is reserved.
    FixedSlots,
    /// There is no account service.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResetType {
    On,
    ForceOn,
    ForceOff,
    GracefulShutdown,
    ForceRestart,
    GracefulRestart,
    PowerCycle,
}

/// How IPMI sends a UUID. All three are found in real BMCs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GuidOrder {
    /// The first three fields are reversed.
    Smbios,
    /// All 16 bytes are reversed, as IPMI 2.0 (20.8) says.
    Ipmi,
    Rfc4122,
}
