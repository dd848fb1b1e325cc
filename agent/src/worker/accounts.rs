//! Changes to a BMC's accounts: its own account, new passwords for that, and the end of the factory's.
//!
//! None is begun while the agent is cut off, since the Secret could not follow.

use std::sync::atomic::Ordering;

use rackwright_bmc::Error;
use rackwright_protocol::{
    now,
    report::{Origin, Problem},
};

use super::{
    Worker,
    fault::Fault,
    orders::{Candidate, Orders},
};

const RETRY_BUSY_SECONDS: u64 = 5;
const RETRY_REFUSED_SECONDS: u64 = 300;

impl Worker {
    /// Gives the BMC the Plan's next credentials, and proves them with a login of their own.
    pub(super) async fn set_up_next_account(&mut self, orders: &Orders) -> Result<(), Fault> {
        let record = self.entry.record();
        let (Some(next), Some(session)) = (orders.next_account(), &self.session) else { return Ok(()) };
        // A takeover leaves the factory account as a way in. A rotation gives up the only password
        // known to work, so it begins only with the whole budget in hand for trying both.
        let rotates = session.credentials.username == next.username;
        let resumes = record.rotating.as_ref() == Some(next);
        let may_go_on = if resumes {
            // One refusal may only mean that the BMC had not heard the password yet.
            let keeps_refusing =
                record.budget.times_refused(next) > 1 && record.budget.next_attempt(next, true) > now();
            record.budget.has_room(now()) && !keeps_refusing
        } else {
            // An earlier password that the BMC may hold must not be forgotten for this one.
            let in_doubt =
                record.rotating.as_ref().is_some_and(|earlier| !record.budget.was_refused(earlier));
            let is_idle =
                !rotates || (!in_doubt && record.servers.iter().all(|server| server.running.is_none()));
            is_idle
                && record.budget.next_attempt(next, rotates) <= now()
                && self.agent.linked.load(Ordering::Relaxed)
        };
        if session.credentials == *next || !may_go_on || !self.may_change_accounts(orders) {
            return Ok(());
        }
        self.update(|record| record.rotating = Some(next.clone())).await?;
        let candidate = Candidate { credentials: next.clone(), origin: Origin::Own, guess: false };
        let result = match self.bmc()?.ensure_account(next).await {
            Ok(()) => self.attempt(orders, &candidate).await,
            // An earlier try may have worked, and some BMCs refuse a password that they already have.
            Err(Error::Refused(_)) if resumes && record.budget.next_attempt(next, false) <= now() => {
                self.attempt(orders, &candidate).await
            }
            Err(error) => {
                if !resumes && matches!(error, Error::Refused(_) | Error::Unsupported(_)) {
                    self.update(|record| record.rotating = None).await?;
                }
                Err(error.into())
            }
        };
        let (name, [done, failed]) = (
            &next.username,
            if rotates { ["PasswordRotated", "RotationFailed"] } else { ["AccountCreated", "AccountFailed"] },
        );
        let message = if rotates {
            format!("account {name} has a new password")
        } else {
            format!("the BMC has its own account {name}")
        };
        self.conclude_change(result, Problem::new(done, message), failed, &format!("set up account {name}"))
            .await
    }

    /// Only once the Secret holds the credentials of this very session, and no others are on their way.
    pub(super) async fn disable_factory_accounts(&mut self, orders: &Orders) -> Result<(), Fault> {
        let record = self.entry.record();
        let is_settled = record.login.as_ref().is_some_and(|login| {
            let is_stored = orders.stored() == Some(&login.credentials) && orders.next_account().is_none();
            login.origin == Origin::Own && is_stored && !login.factory_disabled
        });
        let wanted = orders.disable_factory_accounts
            && !orders.factory.is_empty()
            && self.agent.linked.load(Ordering::Relaxed);
        if orders.next_account().is_none() && !(wanted && is_settled) {
            self.update(|record| record.login.iter_mut().for_each(|login| login.problem = None)).await?;
        }
        if !wanted || !is_settled || !self.may_change_accounts(orders) {
            return Ok(());
        }
        let in_use = |name: &String| {
            orders.stored().into_iter().chain(orders.declared()).any(|used| used.username == *name)
        };
        let disabled = async {
            for name in orders.factory.iter().map(|account| &account.username).filter(|name| !in_use(name)) {
                self.bmc()?.disable_account(name).await?;
            }
            self.update(|record| record.login.iter_mut().for_each(|login| login.factory_disabled = true))
                .await?;
            Ok(())
        };
        let (result, done) =
            (disabled.await, Problem::new("FactoryAccountsDisabled", "disabled the factory accounts"));
        self.conclude_change(result, done, "DisablingFailed", "disable the factory accounts").await
    }

    fn may_change_accounts(&self, orders: &Orders) -> bool {
        self.next_account_change <= now() && !self.is_held() && orders.fit(&self.entry.record())
    }

    /// A change that the BMC turns down is a condition and is tried again later. All else goes on.
    async fn conclude_change(
        &mut self,
        result: Result<(), Fault>,
        done: Problem,
        failed: &str,
        what: &str,
    ) -> Result<(), Fault> {
        let problem = match result {
            Ok(()) => {
                self.agent.tell_of_bmc(self.id, false, done);
                None
            }
            Err(Fault::Bmc(error))
                if error.is_answer() || matches!(error, Error::Rejected | Error::PasswordChangeRequired) =>
            {
                let pause =
                    if matches!(error, Error::Busy(_)) { RETRY_BUSY_SECONDS } else { RETRY_REFUSED_SECONDS };
                self.next_account_change = now() + pause;
                self.again_in(std::time::Duration::from_secs(pause));
                Some(Problem::new(failed, format!("cannot {what}: {error}")))
            }
            Err(fault) => return Err(fault),
        };
        Ok(self
            .update(|record| record.login.iter_mut().for_each(|login| login.problem.clone_from(&problem)))
            .await?)
    }
}
