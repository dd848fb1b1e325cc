//! Open Session and RAKP (IPMI 2.0, 13.17 to 13.24 and 13.31), and the count of failed logins.
//!
//! RAKP 2 shows a client that its password is wrong, and many then just leave. So every challenge that is
//! not answered correctly is a failed login, whether it is aborted or runs out.

use std::{
    net::{IpAddr, SocketAddr},
    time::{Duration, Instant},
};

use super::{
    channel,
    crypto::{Keys, Suite},
    device,
    message::{ADMINISTRATOR, privilege},
    packet::u32_at,
    session::Session,
    users::{Access, MAX_NAME, key},
};
use crate::model::Server;

/// Longer than a client waits before it repeats a step, and short enough for a test to wait out.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// Table 13-15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoResources = 0x01,
    InvalidRole = 0x09,
    UnauthorizedRole = 0x0a,
    InvalidNameLength = 0x0c,
    UnauthorizedName = 0x0d,
    InvalidCheckValue = 0x0f,
    NoSuchSuite = 0x11,
    IllegalParameter = 0x12,
}

/// The reply to any step. `rest` follows the console's session id.
pub fn reply(tag: u8, console: u32, rest: Result<&[u8], Refusal>) -> Vec<u8> {
    let status = rest.err().map_or(0, |refusal| refusal as u8);
    [&[tag, status, 0, 0], &console.to_le_bytes(), rest.unwrap_or_default()].concat()
}

/// An Open Session request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Proposal {
    pub peer: SocketAddr,
    pub console: u32,
    suite: Suite,
    ceiling: u8,
}

impl Proposal {
    pub fn parse(server: &Server, peer: SocketAddr, console: u32, payload: &[u8]) -> Result<Self, Refusal> {
        if payload.len() != 32 || console == 0 {
            return Err(Refusal::IllegalParameter);
        }
        let ceiling = match payload[1] & 0x0f {
            0 => ADMINISTRATOR,
            level @ ..=ADMINISTRATOR => level,
            _ => return Err(Refusal::InvalidRole),
        };
        let fits = |suite: &Suite| {
            (0..).zip(payload[8..].chunks(8)).zip(suite.algorithms()).all(|((kind, record), algorithm)| {
                // A record of no length leaves the choice to the BMC.
                record[0] == kind && (record[3] == 0 || (record[3] == 8 && record[4] & 0x3f == algorithm))
            })
        };
        let suite = channel::suites(server).find(fits).ok_or(Refusal::NoSuchSuite)?;
        Ok(Self { peer, console, suite, ceiling })
    }
}

pub struct Handshake {
    pub id: u32,
    pub proposal: Proposal,
    pub deadline: Instant,
    /// The latest RAKP 1 or 3 and its reply, to answer a repeat without counting it again.
    last: Option<(Vec<u8>, Vec<u8>)>,
    stage: Stage,
}

enum Stage {
    Opened,
    Challenged(Challenge),
    Over,
}

struct Challenge {
    source: IpAddr,
    slot: u8,
    name: String,
    password: String,
    role: u8,
    console_random: [u8; 16],
    bmc_random: [u8; 16],
    guid: [u8; 16],
    /// A later login succeeded, which ended the run of failures that this one belongs to.
    forgiven: bool,
}

impl Challenge {
    fn user(&self) -> Vec<u8> {
        [&[self.role, self.name.len() as u8], self.name.as_bytes()].concat()
    }

    fn fail(&self, server: &mut Server) {
        fail_login(server, self.source, if self.forgiven { "" } else { &self.name });
    }
}

fn fail_login(server: &mut Server, source: IpAddr, name: &str) {
    // No account has an empty password.
    server.log_in(source, name, "");
}

impl Handshake {
    pub fn new(id: u32, proposal: Proposal, now: Instant) -> Self {
        Self { id, proposal, deadline: now + TIMEOUT, last: None, stage: Stage::Opened }
    }

    pub fn is_fresh(&self) -> bool {
        matches!(self.stage, Stage::Opened)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over)
    }

    /// The account whose lock-out this would count towards, if it were never finished.
    pub fn guessing(&self) -> Option<u8> {
        match &self.stage {
            Stage::Challenged(challenge) if !challenge.forgiven => Some(challenge.slot),
            _ => None,
        }
    }

    pub fn forgive(&mut self, slot: u8) {
        if let Stage::Challenged(challenge) = &mut self.stage {
            challenge.forgiven |= challenge.slot == slot;
        }
    }

    pub fn abandon(&mut self, server: &mut Server) {
        if let Stage::Challenged(challenge) = std::mem::replace(&mut self.stage, Stage::Over) {
            challenge.fail(server);
        }
    }

    pub fn accept(&self, tag: u8) -> Vec<u8> {
        let mut rest = self.id.to_le_bytes().to_vec();
        for (kind, algorithm) in (0..).zip(self.proposal.suite.algorithms()) {
            rest.extend([kind, 0, 0, 8, algorithm, 0, 0, 0]);
        }
        let mut reply = reply(tag, self.proposal.console, Ok(&rest));
        reply[2] = self.proposal.ceiling;
        reply
    }

    /// The earlier reply, if `payload` repeats the latest step. Its tag may be new.
    pub fn repeat(&self, payload: &[u8]) -> Option<Vec<u8>> {
        let (request, reply) = self.last.as_ref()?;
        let (tag, rest) = payload.split_first()?;
        (request[1..] == *rest).then(|| [&[*tag], &reply[1..]].concat())
    }

    fn answer(&mut self, payload: &[u8], rest: Result<Vec<u8>, Refusal>) -> Vec<u8> {
        let reply = reply(payload[0], self.proposal.console, rest.as_deref().map_err(|refusal| *refusal));
        self.last = Some((payload.to_vec(), reply.clone()));
        reply
    }

    /// Answers RAKP 1. `guesses` holds the account of every other unanswered challenge.
    pub fn challenge(
        &mut self,
        server: &mut Server,
        access: &Access,
        guesses: &[u8],
        bmc_random: [u8; 16],
        payload: &[u8],
    ) -> Option<Vec<u8>> {
        let console_random = *payload.get(8..)?.first_chunk()?;
        let [role, _, _, length, ref name @ ..] = *payload.get(24..)? else { return None };
        if self.is_over() {
            return None;
        }
        // A client may start again with another random number, as long as it names the same account.
        if !matches!(&self.stage, Stage::Challenged(old) if old.name.as_bytes() == name) {
            self.abandon(server);
        }
        let admitted = match name.get(..length.into()).filter(|name| name.len() <= MAX_NAME) {
            Some(name) => self.admit(server, access, guesses, name, role & 0x0f),
            None => Err(Refusal::InvalidNameLength),
        };
        if admitted.is_err() {
            self.abandon(server);
        }
        let rest = admitted.map(|(slot, name, password)| {
            let (source, guid) = (self.proposal.peer.ip(), device::system_guid(server));
            let challenge = Challenge {
                source,
                slot,
                name,
                password,
                role,
                console_random,
                bmc_random,
                guid,
                forgiven: false,
            };
            let ids = [self.proposal.console.to_le_bytes(), self.id.to_le_bytes()].concat();
            let signed = [&ids[..], &console_random, &bmc_random, &guid, &challenge.user()];
            let code = self.proposal.suite.hmac(key(server, &challenge.password), &signed);
            self.stage = Stage::Challenged(challenge);
            [&bmc_random[..], &guid, &code].concat()
        });
        Some(self.answer(payload, rest))
    }

    /// The slot, name and password of an account that may try to log in at `level`.
    fn admit(
        &self,
        server: &mut Server,
        access: &Access,
        guesses: &[u8],
        name: &[u8],
        level: u8,
    ) -> Result<(u8, String, String), Refusal> {
        if !(1..=ADMINISTRATOR).contains(&level) {
            return Err(Refusal::InvalidRole);
        }
        let name = str::from_utf8(name).unwrap_or_default();
        let found = server.users.slot_of(name).and_then(|slot| server.users.accounts.get_key_value(&slot));
        let Some((&slot, account)) =
            found.filter(|(_, account)| account.enabled && !account.locked && !account.password.is_empty())
        else {
            fail_login(server, self.proposal.peer.ip(), name);
            return Err(Refusal::UnauthorizedName);
        };
        if level > privilege(account.role_in_ipmi()).min(self.proposal.ceiling) || !access.allows(slot) {
            return Err(Refusal::UnauthorizedRole);
        }
        // Guessing faster than challenges run out must not win more tries than the threshold.
        let open = guesses.iter().filter(|guess| **guess == slot).count() as u32;
        let threshold = server.profile.lockout_threshold;
        if threshold > 0 && open > 0 && account.failures.saturating_add(open) >= threshold {
            return Err(Refusal::NoResources);
        }
        Ok((slot, name.to_owned(), account.password.clone()))
    }

    /// Answers RAKP 3, unless that reports the client's own refusal.
    pub fn finish(
        &mut self,
        server: &mut Server,
        payload: &[u8],
        now: Instant,
    ) -> Option<(Vec<u8>, Option<Session>)> {
        let (status, code) = (*payload.get(1)?, payload.get(8..)?);
        let Stage::Challenged(challenge) = std::mem::replace(&mut self.stage, Stage::Over) else {
            return None;
        };
        let Proposal { console, suite, .. } = self.proposal;
        let (key, user) = (key(server, &challenge.password), challenge.user());
        if status != 0 || suite.hmac(key, &[&challenge.bmc_random, &console.to_le_bytes(), &user]) != code {
            challenge.fail(server);
            return (status == 0).then(|| (self.answer(payload, Err(Refusal::InvalidCheckValue)), None));
        }
        // The account may have changed since RAKP 1.
        let Some(slot) = server.log_in(challenge.source, &challenge.name, &challenge.password) else {
            return Some((self.answer(payload, Err(Refusal::UnauthorizedName)), None));
        };
        let secret = suite.hmac(key, &[&challenge.console_random, &challenge.bmc_random, &user]);
        let proof =
            suite.check_value(&secret, &[&challenge.console_random, &self.id.to_le_bytes(), &challenge.guid]);
        let keys = Keys::derive(suite, &secret);
        let session = Session::new(self.id, console, keys, slot, challenge.role & 0x0f, now);
        Some((self.answer(payload, Ok(proof)), Some(session)))
    }
}

/// The suite that an Open Session request proposes, or 255.
pub fn suite_number(payload: &[u8]) -> u8 {
    let algorithms = [12, 20, 28].map(|at| payload.get(at).map_or(u8::MAX, |algorithm| algorithm & 0x3f));
    let known = channel::STANDARD_SUITES.iter().find(|(_, standard)| *standard == algorithms);
    known.map_or(u8::MAX, |(number, _)| *number)
}

/// The console's session id in Open Session, and the BMC's in RAKP 1 and 3.
pub fn session_id(payload: &[u8]) -> Option<u32> {
    u32_at(payload, 4)
}
