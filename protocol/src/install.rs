//! What the installer and the agent say to each other, as JSON over HTTP.
//!
//! Every route lies under [`BootArgs::url`], which holds a token for one operation:
//!
//! | Request | Body | Answer |
//! |---|---|---|
//! | `POST job` | [`Introduction`] | [`Job`] |
//! | `GET image` | | the image file; takes `Range` |
//! | `POST begin` | [`Begin`] | 204: the agent has recorded that the disk is about to change |
//! | `POST progress` | [`Progress`] | 204 |
//! | `POST log` | [`Log`] | 204; the installer goes on whatever the answer |
//! | `POST result` | [`Outcome`] | 204: recorded |
//!
//! The installer writes nothing until `begin` is answered. It repeats a request that got no answer or
//! a 5xx, because the agent may be restarting; all are idempotent for one [`Introduction::run`]. A 4xx
//! is final, and its body is the reason in plain text.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{
    Mac, Uuid,
    hardware::Hardware,
    image::{Checksum, ConfigDrive, Erase, RootDeviceHints},
};

/// The most that a [`Log`] holds, in bytes.
pub const MAX_LOG: usize = 64 << 10;

/// The installer's kernel arguments. They carry its address, so it needs no DHCP client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootArgs {
    /// `http://AGENT:PORT/install/TOKEN`.
    pub url: String,
    /// The NIC that booted. Without it the installer tries each until the agent answers.
    pub mac: Option<Mac>,
    pub address: Ipv4Net,
    pub gateway: Option<Ipv4Addr>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("kernel argument rackwright.{0} is missing or invalid; boot this ramdisk through a Rackwright agent")]
pub struct BootArgsError(&'static str);

impl BootArgs {
    pub fn to_command_line(&self) -> String {
        let Self { url, mac, address, gateway } = self;
        let gateway = gateway.map(|gateway| gateway.to_string());
        Self::template(url, *mac, &address.to_string(), gateway.as_deref())
    }

    /// For a boot loader to fill in. The address ends in a prefix length or a netmask; the gateway may
    /// turn out empty.
    pub fn template(url: &str, mac: Option<Mac>, address: &str, gateway: Option<&str>) -> String {
        let gateway = gateway.map(|gateway| format!(" rackwright.gateway={gateway}")).unwrap_or_default();
        let mac = mac.map(|mac| format!(" rackwright.mac={mac}")).unwrap_or_default();
        format!("rackwright.url={url}{mac} rackwright.ip={address}{gateway}")
    }

    pub fn from_command_line(line: &str) -> Result<Self, BootArgsError> {
        fn get<T: std::str::FromStr>(line: &str, key: &'static str) -> Result<Option<T>, BootArgsError> {
            let prefix = format!("rackwright.{key}=");
            let value = line.split_whitespace().find_map(|word| word.strip_prefix(&prefix));
            let value = value.filter(|value| !value.is_empty());
            value.map(|value| value.parse().map_err(|_| BootArgsError(key))).transpose()
        }
        Ok(Self {
            url: get(line, "url")?.ok_or(BootArgsError("url"))?,
            mac: get(line, "mac")?,
            address: get::<String>(line, "ip")?.and_then(|text| network(&text)).ok_or(BootArgsError("ip"))?,
            gateway: get(line, "gateway")?.filter(|gateway: &Ipv4Addr| !gateway.is_unspecified()),
        })
    }
}

fn network(text: &str) -> Option<Ipv4Net> {
    let (address, mask) = text.split_once('/')?;
    text.parse().ok().or_else(|| Ipv4Net::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok())
}

/// The machine that the installer finds itself on. The agent checks that it is the intended one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Introduction {
    /// Random for each start of the installer, to tell a repeated request from a repeated boot.
    pub run: u64,
    pub mac: Mac,
    /// From SMBIOS.
    pub uuid: Option<Uuid>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Job {
    /// Write the image and a config drive, then reboot.
    Install {
        checksum: Checksum,
        size: u64,
        /// How much of the disk the decoded image takes, so that too small a disk is refused untouched.
        #[serde(default)]
        disk_bytes: u64,
        hints: RootDeviceHints,
        /// The last [`Begin::disk`] on this machine.
        #[serde(default)]
        disk: Option<TargetDisk>,
        config_drive: ConfigDrive,
        /// Leave the old signatures that the image does not cover.
        #[serde(default)]
        keep_data: bool,
    },
    /// Erase the disk that was installed, then power off.
    Clean {
        hints: RootDeviceHints,
        /// The install's [`Begin::disk`]. Where it has a serial or WWN, those choose instead of `hints`.
        disk: Option<TargetDisk>,
        #[serde(default)]
        erase: Erase,
    },
    /// Report the hardware with the result, write nothing, and power off. There is no `begin`.
    Inspect,
}

/// The disk that an installer chose.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetDisk {
    /// Such as `/dev/sda`, which holds for one boot only.
    pub name: String,
    pub serial: Option<String>,
    pub wwn: Option<String>,
    pub size_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Begin {
    pub run: u64,
    pub disk: TargetDisk,
}

/// Sent at least once a minute while the disk is being written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub run: u64,
    pub percent: u8,
}

/// The end of all that the installer has logged, with the kernel's warnings. Each replaces the one before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    pub run: u64,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub run: u64,
    /// The cause and the remedy, if the job failed.
    pub error: Option<String>,
    /// The image that was written holds a cloud-init that reads config drives.
    #[serde(default)]
    pub cloud_init: bool,
    /// What an inspection found.
    #[serde(default)]
    pub hardware: Option<Hardware>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boot_arguments_are_found_among_others() {
        let args = BootArgs {
            url: "http://192.0.2.1:8080/install/abc".into(),
            mac: Some(Mac([2, 0, 0, 0, 0, 1])),
            address: "192.0.2.9/24".parse().unwrap(),
            gateway: Some(Ipv4Addr::new(192, 0, 2, 1)),
        };
        let line = format!("initrd=initrd {} console=ttyS0\n", args.to_command_line());
        assert_eq!(BootArgs::from_command_line(&line), Ok(args));
        assert_eq!(BootArgs::from_command_line(&line.replace("/24", "/99")), Err(BootArgsError("ip")));
    }

    #[test]
    fn a_boot_loaders_lease_has_a_netmask_and_perhaps_no_gateway() {
        let read = |address, gateway| {
            let line = BootArgs::template("http://a/b", Some(Mac([2; 6])), address, Some(gateway));
            BootArgs::from_command_line(&line).map(|args| (args.address.to_string(), args.gateway))
        };
        for gateway in ["", "0.0.0.0"] {
            assert_eq!(read("192.0.2.9/255.255.254.0", gateway), Ok(("192.0.2.9/23".into(), None)));
        }
        for address in ["/", "192.0.2.9/", "192.0.2.9/255.0.255.0"] {
            assert_eq!(read(address, ""), Err(BootArgsError("ip")));
        }
    }
}
