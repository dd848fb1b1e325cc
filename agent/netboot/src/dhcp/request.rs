//! Reads a client's message.
//!
//! dhcproto's owned decoder drops every option after one that it dislikes, and panics on some lengths,
//! so only its raw view is used.

use std::{net::Ipv4Addr, ops::Range};

use dhcproto::v4::{
    HType, MAGIC, Opcode,
    borrowed::{DhcpOptionIterator, Message},
};
use rackwright_protocol::Mac;

use super::{Ignored, option};

pub(super) const SNAME: Range<usize> = 44..108;
pub(super) const FILE: Range<usize> = 108..236;
pub(super) const COOKIE: Range<usize> = 236..240;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Discover,
    Request,
    Decline,
    Release,
    Inform,
}

pub struct Request {
    /// What identifies a client here. Its ROM, iPXE and OS each send a different option 61.
    pub mac: Mac,
    pub(super) kind: Kind,
    pub(super) xid: u32,
    pub(super) flags: u16,
    pub(super) ciaddr: Option<Ipv4Addr>,
    pub(super) giaddr: Option<Ipv4Addr>,
    pub(super) options: Options,
}

impl Request {
    pub fn parse(packet: &[u8]) -> Result<Self, Ignored> {
        use Ignored::Malformed;

        let message = Message::new(packet).map_err(|_| Malformed("shorter than a DHCP header"))?;
        if message.opcode() != Opcode::BootRequest || packet[COOKIE] != MAGIC {
            return Err(Malformed("not a DHCP request"));
        }
        let mac = (message.htype() == HType::Eth && message.hlen() == 6)
            .then(|| message.chaddr().try_into().ok().map(Mac))
            .flatten()
            .filter(|mac| mac.is_usable())
            .ok_or(Malformed("no Ethernet address"))?;

        let mut options = Options::default();
        options.read(&packet[COOKIE.end..]);
        if let Some(&[overload]) = options.get(option::OVERLOAD) {
            for (bit, field) in [(1, FILE), (2, SNAME)] {
                if overload & bit != 0 {
                    options.read(&packet[field]);
                }
            }
        }

        let kind = match options.get(option::MESSAGE_TYPE) {
            Some([1]) => Kind::Discover,
            Some([3]) => Kind::Request,
            Some([4]) => Kind::Decline,
            Some([7]) => Kind::Release,
            Some([8]) => Kind::Inform,
            _ => return Err(Malformed("no message type that a client sends")),
        };
        let field = |address: Ipv4Addr| match address {
            Ipv4Addr::UNSPECIFIED => Ok(None),
            _ if address.is_broadcast() || address.is_multicast() => Err(Malformed("a group address")),
            _ => Ok(Some(address)),
        };
        Ok(Self {
            mac,
            kind,
            xid: message.xid(),
            flags: message.flags().into(),
            ciaddr: field(message.ciaddr())?,
            giaddr: field(message.giaddr())?,
            options,
        })
    }

    pub(super) fn server_id(&self) -> Option<Ipv4Addr> {
        self.options.get(option::SERVER_ID).and_then(address)
    }

    /// The address that the message is about.
    pub(super) fn subject(&self) -> Result<Ipv4Addr, Ignored> {
        let requested = self.options.get(option::REQUESTED_ADDRESS).and_then(address);
        match self.kind {
            Kind::Release | Kind::Inform => self.ciaddr,
            _ => requested.or(self.ciaddr),
        }
        .ok_or(Ignored::Malformed("it names no address"))
    }
}

pub(super) fn address(data: &[u8]) -> Option<Ipv4Addr> {
    <[u8; 4]>::try_from(data).ok().map(Ipv4Addr::from).filter(|address| !address.is_unspecified())
}

#[derive(Default)]
pub(super) struct Options(Vec<(u8, Vec<u8>)>);

impl Options {
    /// A repeated option continues the earlier one (RFC 3396).
    fn read(&mut self, field: &[u8]) {
        for option in DhcpOptionIterator::new(field) {
            let code = u8::from(option.code());
            match self.0.iter_mut().find(|(known, _)| *known == code) {
                Some((_, data)) => data.extend_from_slice(option.data()),
                None => self.0.push((code, option.data().to_vec())),
            }
        }
    }

    pub fn get(&self, code: u8) -> Option<&[u8]> {
        self.0.iter().find(|(known, _)| *known == code).map(|(_, data)| data.as_slice())
    }

    /// A sub-option of an option that encapsulates others.
    pub fn nested(&self, outer: u8, inner: u8) -> Option<&[u8]> {
        let mut rest = self.get(outer)?;
        while let [code, length, tail @ ..] = rest {
            let (data, next) = tail.split_at_checked(usize::from(*length))?;
            if *code == inner {
                return Some(data);
            }
            rest = next;
        }
        None
    }
}
