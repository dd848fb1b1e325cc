//! Why a client got no answer.

use std::net::Ipv4Addr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ignored {
    #[error("the packet is malformed: {0}")]
    Malformed(&'static str),
    #[error(
        "it asks on a network that the Rack does not name; to serve it, add that network to spec.boot.cidrs, \
         spec.boot.proxyCidrs or spec.oob.cidrs"
    )]
    OutOfScope,
    #[error(
        "it has no reservation, and its network has no dynamic pool; declare it as a Hardware, or set the \
         Rack's spec.boot.dynamicPools (for a BMC, spec.oob.pool)"
    )]
    Unknown,
    #[error(
        "it tries to boot from the network, but is not a host with anything to boot; declare it as a \
         Hardware, or give its BareMetalHost an image and this bootMACAddress"
    )]
    UnknownBootClient,
    #[error("it tries to boot from the network, which it is not allowed to; set allowPXE in its Hardware")]
    NothingToBoot,
    #[error(
        "it is a known host without an address; give it one, or list its network in the Rack's \
         spec.boot.proxyCidrs if another server does"
    )]
    NoAddress,
    #[error("its address {0} belongs to another network than the one it asks on; check its cable and VLAN")]
    WrongLink(Ipv4Addr),
    #[error(
        "its address {0} is still leased to another client; wait for that lease to end, or give it another address"
    )]
    AddressLeased(Ipv4Addr),
    #[error(
        "its firmware (architecture {0}) is not supported; set it to boot by BIOS or 64-bit UEFI, over IPv4"
    )]
    UnsupportedFirmware(u16),
    #[error("it chose the server {0}")]
    OtherServer(Ipv4Addr),
    #[error("it asks about an address on a proxy network, which is the other server's business")]
    LeftToOtherServer,
    #[error("it speaks of {0}, which this server did not give it")]
    ForeignAddress(Ipv4Addr),
    #[error(
        "it declined its address {0}, because another machine uses it; find that machine, or give the host \
         another address"
    )]
    Conflict(Ipv4Addr),
    #[error("it released a reserved address, which stays its own")]
    Reserved,
    #[error("its network's dynamic pools have no free address; enlarge one or add another")]
    RangeExhausted,
    #[error("its lease cannot be stored, or not fast enough; check the agent's disk")]
    NotStored,
}

/// Which clients keep their place when the list is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Bystander,
    Stranger,
    KnownHost,
}

impl Ignored {
    /// The reason that an operator sees. `None` for what happens on a healthy network.
    pub(super) fn listed_as(self) -> Option<(&'static str, Rank)> {
        Some(match self {
            Self::OutOfScope => ("OutOfScope", Rank::Bystander),
            Self::Malformed(_) => ("Malformed", Rank::Bystander),
            Self::Unknown => ("Unknown", Rank::Stranger),
            Self::UnknownBootClient => ("UnknownBootClient", Rank::Stranger),
            Self::RangeExhausted => ("PoolExhausted", Rank::Stranger),
            Self::NotStored => ("LeaseNotStored", Rank::Stranger),
            Self::NothingToBoot => ("NothingToBoot", Rank::KnownHost),
            Self::NoAddress => ("NoAddress", Rank::KnownHost),
            Self::WrongLink(_) => ("WrongNetwork", Rank::KnownHost),
            Self::AddressLeased(_) => ("AddressLeased", Rank::KnownHost),
            Self::UnsupportedFirmware(_) => ("UnsupportedFirmware", Rank::KnownHost),
            Self::Conflict(_) => ("AddressConflict", Rank::KnownHost),
            Self::OtherServer(_) | Self::LeftToOtherServer | Self::ForeignAddress(_) | Self::Reserved => {
                return None;
            }
        })
    }
}
