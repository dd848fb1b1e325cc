//! The values that traits take.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Firmware {
    /// Also boots as a BIOS when a boot override asks for `Legacy`.
    Uefi,
    Bios,
}

/// What stands between the host and its drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Raid {
    None,
    /// A RAID controller without a volume, so that the host sees no disk.
    Unconfigured,
    Volume,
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

/// Where a resource shows its ETag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Etags {
    Both,
    Header,
    Body,
    /// In both places, as an empty string.
    Empty,
    None,
}

/// Which `If-Match` a PATCH may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum IfMatch {
    Exact,
    /// The ETag is weak, but matches only without its `W/`.
    StrongOnly,
    /// Every one gets 412.
    Refused,
}

/// What becomes of a PATCH of the boot override.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BootWrites {
    Direct,
    /// Accepted with 202, and applied this much later.
    LateMs(u32),
    /// Accepted with 202, and never applied.
    Ignored,
    /// Refused at the system, and taken at its `@Redfish.Settings` object.
    Settings,
}

/// What makes a host boot its virtual CD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MediaBoot {
    Cd,
    /// Both targets are listed, and `Cd` is a drive that is not there.
    UsbCd,
    /// Only the iDRAC's attribute `ServerBoot.1#FirstBootDevice`.
    DellOem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GpuPlace {
    Processors,
    PcieDevices,
    /// A system, chassis and manager of their own, which come first and answer 503 while the host is off.
    Board,
}

/// With the old kinds, every handshake fails as it does when a modern client meets such a BMC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Tls {
    Modern,
    /// TLS 1.0.
    OldVersion,
    /// Only RSA key exchange and CBC.
    OldCiphers,
}

/// A change to what Redfish shows of a resource. The ground truth stays as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// What the resource's path ends with.
    pub path: String,
    /// By JSON pointer.
    #[serde(default)]
    pub set: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    pub remove: Vec<String>,
}

/// Where the answer to an update names its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskLink {
    Both,
    Location,
    Body,
    /// There is a task, but the answer is a bare 204.
    None,
}

/// What is left of an update's task once it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FinishedTasks {
    Kept,
    MonitorGone,
    Gone,
}
