//! What hosts boot besides Rackwright's own installer.

use serde::{Deserialize, Serialize};

use crate::{Mac, Secret, plan::Assignment};

/// In a [`Handover`]'s arguments and configuration, the agent replaces this with the URL of the routes below.
pub const AGENT_URL: &str = "http://rackwright-agent.invalid";
/// `GET files/NAME`: one of the [`Artifacts`].
pub const FILES: &str = "files";
/// `GET`: the configuration, as YAML. From then on the disk counts as written.
pub const CONFIG: &str = "config.yaml";
/// `POST` or `PUT`: the installer's last word.
pub const SUCCEEDED: &str = "succeeded";
pub const FAILED: &str = "failed";
/// The step that a handover reports while it waits for a task to restart the host.
pub const AWAITING_REBOOT: &str = "AwaitingReboot";

/// A NIC that is served whether or not it is a known server's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    pub mac: Mac,
    pub assignment: Option<Assignment>,
    pub hostname: Option<String>,
    pub lease_seconds: Option<u32>,
    pub boot: InterfaceBoot,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InterfaceBoot {
    Nothing,
    Disk,
    /// For iPXE. Such scripts often hold passwords.
    Script(Secret),
}

/// An install by a product's own installer. Tasks restart the host; the agent serves it and hears how it ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    /// What the disk is recorded to hold afterwards.
    pub system: String,
    pub arch: Arch,
    pub artifacts: Artifacts,
    /// For the kernel, besides its initrd and its network.
    pub arguments: Vec<String>,
    /// A JSON object.
    pub config: Secret,
    /// The URL of a YAML file that `config` is laid over.
    pub base_config: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arch {
    X86_64,
    Arm64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifacts {
    /// The URL that the names are relative to, with its last slash.
    pub base: String,
    pub kernel: String,
    pub initrd: String,
    pub others: Vec<String>,
    /// A list as `sha512sum` prints it. If the server has it, the files that it names are checked.
    pub checksums: String,
    /// Files of one URL are shared between installs of the same edition.
    pub edition: String,
}

impl Artifacts {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.kernel, &self.initrd].into_iter().chain(&self.others)
    }
}
