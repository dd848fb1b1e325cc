//! How far a host has got towards the installer, by what it has asked of the agent.

use std::net::Ipv4Addr;

use rackwright_netboot::{Sighting, dhcp::Ignored};
use rackwright_protocol::{Mac, plan::BootFrom};
use serde::{Deserialize, Serialize};

/// In the order of progress. A host has several NICs and tries again, so the furthest counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    #[default]
    Nothing,
    /// With why.
    Unanswered(String),
    /// It was answered without a boot file.
    NoBootFile,
    /// For a cause that lies with the host or its address, which says more than what another NIC got.
    TurnedAway(String),
    Offered,
    OtherServer(Ipv4Addr),
    /// A proxy has named its boot file.
    Directed,
    Leased,
    Declined(Ipv4Addr),
    Loader,
    Script,
    Kernel,
    /// Its BMC has read the disc.
    Disc,
    /// An installer has come with its token, through this NIC.
    Refused(Mac),
}

impl Reach {
    pub fn of(sighting: Sighting) -> Self {
        match sighting {
            Sighting::Ignored(Ignored::OtherServer(server)) => Self::OtherServer(server),
            Sighting::Ignored(Ignored::Conflict(address)) => Self::Declined(address),
            Sighting::Ignored(Ignored::LeftToOtherServer) => Self::NoBootFile,
            Sighting::Ignored(
                why @ (Ignored::NoAddress
                | Ignored::WrongLink(_)
                | Ignored::AddressLeased(_)
                | Ignored::UnsupportedFirmware(_)),
            ) => Self::TurnedAway(why.to_string()),
            Sighting::Ignored(why) => Self::Unanswered(why.to_string()),
            Sighting::Offered { file: None, .. } | Sighting::Leased { file: None, .. } => Self::NoBootFile,
            Sighting::Offered { .. } | Sighting::Denied => Self::Offered,
            Sighting::Directed { .. } => Self::Directed,
            Sighting::Leased { .. } => Self::Leased,
            Sighting::TftpSent(_) | Sighting::Loader(_) => Self::Loader,
            Sighting::Script { disk: false } => Self::Script,
            Sighting::Installer(_) => Self::Kernel,
            _ => Self::Nothing,
        }
    }

    /// How far it got, and the remedy. The Inventory of a `handover` has other fields than a BareMetalHost.
    pub fn describe(&self, from: BootFrom, handover: bool) -> String {
        let fields = if handover {
            "the Inventory's MAC and efiBoot"
        } else {
            "spec.bootMode, and set spec.bootMACAddress to the NIC that boots"
        };
        match (from, self) {
            (_, Self::Refused(mac)) => format!(
                "an installer has asked through {mac}, and was refused as another machine's; check {fields}"
            ),
            (_, Self::Disc) => {
                "its BMC has read the disc, and the installer has not reached the agent; check the host's \
                 console, that it boots by UEFI, and its cable and VLAN"
                    .into()
            }
            (BootFrom::VirtualMedia, _) => {
                "its BMC has not read the disc; check that the BMC can fetch from the agent's HTTP port"
                    .into()
            }
            (_, Self::Nothing) => format!(
                "it has sent no DHCP request that the agent has heard; check its console, cable, VLAN, DHCP relay, PXE \
                 setting and {fields}. A NIC that its BMC does not list shows in the Rack's status.ignoredClients"
            ),
            (_, Self::Unanswered(why) | Self::TurnedAway(why)) => {
                format!("its DHCP request got no answer, as {why}")
            }
            (_, Self::NoBootFile) => format!(
                "it has asked for an address, but not to boot through the expected NIC, and may be running from its disk; \
                 check its boot order, PXE setting and {fields}"
            ),
            (_, Self::Offered) => {
                "it has not taken the address that it was offered; check that the agent's DHCP replies \
                 reach it, through any relay and DHCP snooping"
                    .into()
            }
            (_, Self::OtherServer(server)) => format!(
                "it has taken its address from the DHCP server {server}; stop that server, or move this network to the \
                 Rack's spec.boot.proxyCidrs"
            ),
            (_, Self::Directed) => {
                "it was told what to boot, and has fetched no loader; check that the other DHCP server \
                 gives it an address, and that it reaches the agent's UDP port 4011 and TFTP port"
                    .into()
            }
            (_, Self::Leased) => {
                "it has got a lease, and has fetched no loader; check that no firewall keeps it from the \
                 agent's TFTP port, or for UEFI HTTP boot the HTTP port"
                    .into()
            }
            (_, Self::Declined(address)) => Ignored::Conflict(*address).to_string(),
            (_, Self::Loader) => {
                "it has fetched iPXE, which has not asked for its script; check its console, that Secure \
                 Boot is off, and that it reaches the agent's HTTP port"
                    .into()
            }
            (_, Self::Script) => {
                "iPXE has its script, and has fetched no kernel; check its console and the agent's log".into()
            }
            (_, Self::Kernel) => {
                "it has fetched the kernel, and the installer has not reached the agent; check its console, \
                 and that the kernel has a driver for its NIC"
                    .into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_of_a_boot_moves_it_on_and_another_nic_does_not_set_it_back() {
        let (address, file) = (Ipv4Addr::new(192, 0, 2, 1), Some("ipxe"));
        let mut reach = Reach::Nothing;
        for (sighting, expected) in [
            (Sighting::HttpRefused, "no DHCP request"),
            (Sighting::Ignored(Ignored::LeftToOtherServer), "may be running from its disk"),
            (Sighting::Ignored(Ignored::WrongLink(address)), "check its cable and VLAN"),
            (Sighting::Leased { address, file: None }, "check its cable and VLAN"),
            (Sighting::Offered { address, file }, "has not taken the address"),
            (Sighting::Leased { address, file }, "fetched no loader"),
            (Sighting::TftpStalled("ipxe"), "fetched no loader"),
            (Sighting::TftpSent("ipxe"), "has not asked for its script"),
            (Sighting::Ignored(Ignored::UnknownBootClient), "has not asked for its script"),
            (Sighting::Script { disk: false }, "fetched no kernel"),
            (Sighting::Installer("vmlinuz"), "has fetched the kernel"),
            (Sighting::Leased { address, file: None }, "has fetched the kernel"),
        ] {
            reach = reach.max(Reach::of(sighting));
            assert!(reach.describe(BootFrom::Network, false).contains(expected), "{sighting:?}: {reach:?}");
        }
        assert!(reach.describe(BootFrom::VirtualMedia, false).contains("has not read the disc"));
        assert!(
            reach
                .max(Reach::Refused(Mac([2; 6])))
                .describe(BootFrom::VirtualMedia, false)
                .contains("refused")
        );
    }
}
