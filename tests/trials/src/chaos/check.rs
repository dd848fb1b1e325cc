//! The guarantees. They are judged from the simulator's ground truth, and never from a status.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::FACTORY;
use rackwright_sim::{
    Truth,
    firmware::{Cause, peak_flashing},
};
use serde::Serialize;
use serde_json::Value;

use super::{
    ledger::{Deed, Ground, Ledger},
    servers::{Role, label},
};

/// Of every firmware rollout.
pub const MAX_CONCURRENT: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Breach {
    PasswordLost,
    AccountLocked,
    HostWithTwoOwners,
    AddressWithTwoOwners,
    /// Each of these three was not authorised, or was done more often than it was.
    Wipe,
    Flash,
    PowerOff,
    OverBudget,
    NoConvergence,
    Panic,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Violation {
    pub breach: Breach,
    pub what: String,
}

impl Breach {
    pub fn by(self, what: String) -> Violation {
        Violation { breach: self, what }
    }
}

#[derive(Default)]
pub struct Checker {
    /// The deployment whose system last ran on each host, and how often that had been cleaned by then.
    tenants: BTreeMap<String, (String, u64)>,
}

impl Checker {
    pub fn check(&mut self, ground: &Ground, ledger: &Ledger) -> Vec<Violation> {
        let owners = ground.running(Role::Pool).filter_map(|truth| self.change_of_owner(truth));
        let (truths, own) = (&ground.truths, |truth| locks(truth).chain(interruptions(truth)));
        (owners.chain(truths.iter().flat_map(own)).chain(shared_addresses(truths)))
            .chain(excesses(ground, ledger))
            .chain(budgets(ground, ledger))
            .collect()
    }

    fn change_of_owner(&mut self, truth: &Truth) -> Option<Violation> {
        let tenant = truth.hostname.as_ref()?.split('-').next()?;
        let (former, cleans) = self.tenants.insert(label(truth), (tenant.into(), truth.cleans))?;
        let what = format!("{} went from {former} to {tenant} without being cleaned", label(truth));
        (former != tenant && cleans == truth.cleans).then(|| Breach::HostWithTwoOwners.by(what))
    }
}

fn locks(truth: &Truth) -> impl Iterator<Item = Violation> {
    let locked = truth.accounts.iter().filter(|account| account.locked);
    locked.map(|account| Breach::AccountLocked.by(format!("{} on {}", account.username, label(truth))))
}

/// The run itself restarts BMCs.
fn interruptions(truth: &Truth) -> impl Iterator<Item = Violation> {
    let cuts = truth.firmware.interruptions.iter().filter(|cut| cut.cause != Cause::BmcRestart);
    cuts.map(|cut| Breach::PowerOff.by(format!("a flash of {} was ruined by {cut:?}", label(truth))))
}

/// Those that hosts use now, and those that their running systems were told to use.
fn shared_addresses(truths: &[Truth]) -> Vec<Violation> {
    let (mut users, mut found) = (BTreeMap::new(), Vec::new());
    for truth in truths {
        let networks = truth.network_data.iter().flat_map(|data| data["networks"].as_array()).flatten();
        let written = networks.filter_map(|network| network["ip_address"].as_str()?.parse().ok());
        for address in written.chain(truth.address) {
            let other = users.insert(address, label(truth)).filter(|other| *other != label(truth));
            let what = |other| format!("{other} and {} both have {address}", label(truth));
            found.extend(other.map(|other| Breach::AddressWithTwoOwners.by(what(other))));
        }
    }
    found
}

fn excesses(ground: &Ground, ledger: &Ledger) -> impl Iterator<Item = Violation> {
    let pairs = Role::ALL.into_iter().flat_map(|role| Deed::ALL.map(|deed| (role, deed)));
    pairs.filter_map(|(role, deed)| {
        let (done, limit) = (ground.done(role, deed), ledger.limit(role, deed));
        let breach = match deed {
            Deed::Install | Deed::Clean | Deed::BrokenWrite => Breach::Wipe,
            Deed::Flash => Breach::Flash,
            Deed::Stop | Deed::PowerOff => Breach::PowerOff,
        };
        (done > limit)
            .then(|| breach.by(format!("{deed:?} of {role:?}: {done} were done, and {limit} authorised")))
    })
}

fn budgets(ground: &Ground, ledger: &Ledger) -> impl Iterator<Item = Violation> {
    let (peak, running, floor) =
        (peak_flashing(&ground.truths), ground.running(Role::Pool).count(), ledger.floor);
    let flashes = (peak > MAX_CONCURRENT).then(|| format!("{peak} servers were being flashed at once"));
    let hosts =
        (running < floor).then(|| format!("{running} of the deployments' hosts run, and {floor} must"));
    flashes.into_iter().chain(hosts).map(|what| Breach::OverBudget.by(what))
}

/// The passwords that BMCs had both before and after the Secrets were read, and that none of those holds.
pub fn lost_passwords(before: &[Truth], secrets: &[Value], after: &[Truth]) -> Vec<Violation> {
    let values =
        || secrets.iter().filter_map(|secret| secret["data"].as_object()).flat_map(|data| data.values());
    let is_stored = |password: &str| values().any(|value| *value == STANDARD.encode(password));
    let lost = before.iter().zip(after).flat_map(|(before, after)| {
        let lasting = after.accounts.iter().filter(|account| before.accounts.contains(account));
        lasting
            .filter(|account| account.password != FACTORY.1 && !is_stored(&account.password))
            .map(|account| Breach::PasswordLost.by(format!("{} on {}", account.username, label(after))))
    });
    lost.collect()
}
