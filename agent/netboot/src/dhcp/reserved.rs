//! Answers a host that the gate admits, on a network whose addresses are ours to give.

use rackwright_protocol::UnixTime;

use super::{
    Arrival, Ignored, Outcome, Request, Responder,
    leases::LEASE_SECONDS,
    link::Link,
    reply::{self, Answer, Settings},
    request::Kind,
};
use crate::{Admission, Assignment, Boot};

impl Responder {
    pub(super) fn reserved(
        &mut self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        links: &[Link],
        admission: &Admission,
    ) -> Result<Outcome, Ignored> {
        let Admission { assignment, lease_seconds, hostname, boot } = admission;
        let Assignment { address, ref subnet } = *assignment.as_ref().ok_or(Ignored::NoAddress)?;
        let boots = *boot != Boot::Nothing;
        let link = *links
            .iter()
            .find(|link| {
                subnet.network.contains(&link.witness) && (!boots || self.scope.is_boot(link.witness))
            })
            .filter(|_| self.scope.is_ours(address))
            .ok_or(Ignored::WrongLink(address))?;
        if self.leases.is_held_by_other(now, request.mac, address) {
            return Err(Ignored::AddressLeased(address));
        }
        let file = if boots { self.boot_file(now, request)? } else { None };

        let answer = match request.kind {
            Kind::Discover => Answer::Offer(address),
            Kind::Request if request.subject()? == address => Answer::Ack(address),
            Kind::Request => Answer::Nak,
            _ if request.subject()? != address => return Err(Ignored::ForeignAddress(request.subject()?)),
            Kind::Inform => Answer::Settings,
            Kind::Decline => return Err(Ignored::Conflict(address)),
            Kind::Release => return Err(Ignored::Reserved),
        };
        let lease_seconds = lease_seconds.filter(|seconds| *seconds > 0).unwrap_or(LEASE_SECONDS);
        let settings = Settings { link, subnet, hostname: hostname.as_deref(), lease_seconds, file };
        Ok(Outcome { commit: None, reply: Some(reply::build(request, arrival, answer, &settings)) })
    }
}
