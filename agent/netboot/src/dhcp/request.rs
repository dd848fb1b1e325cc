//! Reads a client's message.
//!
//! dhcproto's owned decoder drops every option after one that it dislikes, and panics on some lengths,
//! so only its raw view of the header is used.

use std::{borrow::Cow, net::Ipv4Addr, ops::Range};

use dhcproto::v4::{HType, MAGIC, Opcode, borrowed::Message};
use rackwright_protocol::Mac;

use super::{Ignored, option};

pub(super) const SNAME: Range<usize> = 44..108;
pub(super) const FILE: Range<usize> = 108..236;
pub(super) const COOKIE: Range<usize> = 236..240;
pub(super) const BROADCAST_FLAG: u16 = 0x8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Discover,
    Request,
    Decline,
    Release,
    Inform,
}

pub struct Request<'a> {
    /// What identifies a client here. Its ROM, iPXE and OS each send a different option 61.
    pub mac: Mac,
    pub(super) kind: Kind,
    pub(super) xid: u32,
    pub(super) wants_broadcast: bool,
    pub(super) ciaddr: Option<Ipv4Addr>,
    pub(super) giaddr: Option<Ipv4Addr>,
    pub(super) options: Options<'a>,
}

impl<'a> Request<'a> {
    pub fn parse(packet: &'a [u8]) -> Result<Self, Ignored> {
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

        let mut options = Options(Vec::with_capacity(16));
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
            wants_broadcast: u16::from(message.flags()) & BROADCAST_FLAG != 0,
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

pub(super) struct Options<'a>(Vec<(u8, Cow<'a, [u8]>)>);

impl<'a> Options<'a> {
    /// A repeated option continues the earlier one (RFC 3396).
    fn read(&mut self, field: &'a [u8]) {
        for (code, data) in entries(field).take_while(|(code, _)| *code != option::END) {
            match self.0.iter_mut().find(|(known, _)| *known == code) {
                Some((_, earlier)) => earlier.to_mut().extend_from_slice(data),
                None => self.0.push((code, data.into())),
            }
        }
    }

    pub fn get(&self, code: u8) -> Option<&[u8]> {
        self.0.iter().find(|(known, _)| *known == code).map(|(_, data)| &**data)
    }

    /// A sub-option of an option that encapsulates others.
    pub fn nested(&self, outer: u8, inner: u8) -> Option<&[u8]> {
        entries(self.get(outer)?).find(|(code, _)| *code == inner).map(|(_, data)| data)
    }
}

/// Codes and their data, without padding, up to the first that is cut short.
fn entries(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let [code, length, tail @ ..] = &rest[rest.iter().position(|byte| *byte != 0)?..] else {
            return None;
        };
        let (data, next) = tail.split_at_checked(usize::from(*length))?;
        rest = next;
        Some((*code, data))
    })
}
