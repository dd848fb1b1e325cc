//! Requests for changes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The change has been asked for. The lists and the event stream show how it goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    /// False if it had been asked for already.
    pub changed: bool,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PowerRequest {
    pub action: PowerAction,
}

/// `off` and `reset` ask the OS. `none` keeps the server neither on nor off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PowerAction {
    On,
    Off,
    OffImmediate,
    Reset,
    ResetImmediate,
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FirmwareRequest {
    /// Consent to reboot a claimed host outside its maintenance windows.
    #[serde(default)]
    pub allow_reboot: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ImageRequest {
    /// Of a raw or qcow2 image.
    #[schema(max_length = 2048, example = "https://images.example/debian-13.qcow2")]
    pub url: String,
    /// Its MD5, SHA-256 or SHA-512, or the URL of a checksum file.
    #[schema(max_length = 2048, example = "https://images.example/SHA512SUMS")]
    pub checksum: String,
    /// Consent to overwrite the image that the host has, or is to have.
    #[serde(default)]
    pub replace: bool,
}
