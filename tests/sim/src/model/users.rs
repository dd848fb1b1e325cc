//! A BMC's accounts, lock-outs and sessions.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Server;
use crate::config::Credentials;

pub const SLOTS: u8 = 16;
/// Slot 1 is reserved, as in IPMI.
pub const FIRST_SLOT: u8 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    #[default]
    None,
    ReadOnly,
    Operator,
    Administrator,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Account {
    pub username: String,
    pub password: String,
    pub role: Role,
    /// If it is not `role`.
    pub ipmi_role: Option<Role>,
    pub enabled: bool,
    /// Until an administrator clears it, so that no test can miss a lock-out.
    pub locked: bool,
    pub must_change_password: bool,
    pub failures: u32,
    /// Earlier passwords, latest first.
    pub history: Vec<String>,
    /// Counts writes, so that the ETag also changes with the password.
    pub revision: u64,
}

impl Account {
    pub fn role_in_ipmi(&self) -> Role {
        self.ipmi_role.unwrap_or(self.role)
    }
}

#[derive(Clone, Debug)]
pub struct Session {
    pub id: u64,
    pub slot: u8,
    pub token: String,
    last_used: Instant,
}

#[derive(Debug)]
pub struct Users {
    pub accounts: BTreeMap<u8, Account>,
    pub sessions: Vec<Session>,
    pub failed_logins: u64,
    /// Failed logins in a row, by where they came from.
    pub failures_from: BTreeMap<IpAddr, u32>,
    /// So many of the next right passwords are taken for wrong.
    pub reject_good: u32,
    pub session_timeout: Duration,
    sessions_opened: u64,
    token_seed: u64,
}

impl Users {
    pub fn new(factory: &Credentials, token_seed: u64) -> Self {
        let account = Account {
            username: factory.username.clone(),
            password: factory.password.clone(),
            role: Role::Administrator,
            enabled: true,
            ..Account::default()
        };
        let accounts = BTreeMap::from([(FIRST_SLOT, account)]);
        Self {
            accounts,
            sessions: Vec::new(),
            failed_logins: 0,
            failures_from: BTreeMap::new(),
            reject_good: 0,
            session_timeout: Duration::MAX,
            sessions_opened: 0,
            token_seed,
        }
    }

    pub fn slot_of(&self, username: &str) -> Option<u8> {
        let named = |account: &Account| !username.is_empty() && account.username == username;
        self.accounts.iter().find(|(_, account)| named(account)).map(|(slot, _)| *slot)
    }

    /// The account's slot, if it may log in with this password.
    pub fn log_in(&mut self, username: &str, password: &str, lockout_threshold: u32) -> Option<u8> {
        let slot = self.slot_of(username);
        if let Some(account) = slot.and_then(|slot| self.accounts.get_mut(&slot)) {
            let right = !password.is_empty() && account.password == password;
            if right && account.enabled && !account.locked {
                if self.reject_good == 0 {
                    account.failures = 0;
                    return slot;
                }
                self.reject_good -= 1;
            }
            account.failures = account.failures.saturating_add(1);
            account.locked |= lockout_threshold > 0 && account.failures >= lockout_threshold;
        }
        self.failed_logins += 1;
        None
    }

    pub fn open_session(&mut self, slot: u8, limit: usize, now: Instant) -> Option<Session> {
        if self.sessions.len() >= limit {
            return None;
        }
        self.sessions_opened += 1;
        let id = self.sessions_opened;
        let token = hex::encode(&Sha256::digest(format!("{}/{id}", self.token_seed))[..16]);
        self.sessions.push(Session { id, slot, token, last_used: now });
        self.sessions.last().cloned()
    }

    pub fn resume_session(&mut self, token: &str, now: Instant) -> Option<u8> {
        let session = self.sessions.iter_mut().find(|session| session.token == token)?;
        session.last_used = now;
        Some(session.slot)
    }

    /// Ends idle sessions and those of accounts that are gone or disabled.
    pub fn expire_sessions(&mut self, now: Instant) {
        self.sessions.retain(|session| {
            now.saturating_duration_since(session.last_used) < self.session_timeout
                && self.accounts.get(&session.slot).is_some_and(|account| account.enabled)
        });
    }
}

impl Server {
    /// Every protocol's login ends here, so all count towards the same limits.
    pub fn log_in(&mut self, source: IpAddr, username: &str, password: &str) -> Option<u8> {
        let slot = self.users.log_in(username, password, self.profile.lockout_threshold);
        if slot.is_some() {
            self.users.failures_from.remove(&source);
        } else if self.profile.block_threshold > 0 {
            *self.users.failures_from.entry(source).or_default() += 1;
        }
        slot
    }

    /// Whether the account in `slot` may be given this password.
    pub fn accepts_password(&self, slot: u8, password: &str) -> bool {
        let [least, most] = self.profile.password_length;
        let class = |c: char| (c.is_lowercase(), c.is_uppercase(), c.is_numeric());
        (least..=most).contains(&password.chars().count())
            && password.chars().map(class).collect::<BTreeSet<_>>().len() >= self.profile.password_classes
            && !password.chars().any(|c| self.profile.password_forbids.contains(c))
            && !self
                .users
                .accounts
                .get(&slot)
                .is_some_and(|account| account.history.iter().any(|old| old == password))
    }

    pub fn is_blocked(&self, source: IpAddr) -> bool {
        let threshold = self.profile.block_threshold;
        threshold > 0 && self.users.failures_from.get(&source).is_some_and(|failures| *failures >= threshold)
    }
}
