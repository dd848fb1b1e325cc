//! Logging in within the budget.

use rackwright_bmc::{Bmc, Error};
use rackwright_protocol::{
    bmc::Credentials,
    now,
    report::{Login, Origin, Problem},
};

use super::{
    Session, Worker,
    fault::{self, Fault},
    orders::{Candidate, Orders},
};

impl Worker {
    /// Leaves `self.session` open, with the best credentials that work.
    pub(super) async fn log_in(&mut self, orders: &Orders) -> Result<(), Fault> {
        self.update(|record| {
            record.budget.clamp(now());
            record.budget.want(orders.wanted());
        })
        .await?;
        // Each turn either opens a session, spends budget, or changes the initial password.
        loop {
            let record = self.entry.record();
            let candidates = orders.candidates(&record);
            let open = self.session.as_ref().filter(|session| session.endpoint == record.endpoint);
            let current =
                open.and_then(|open| candidates.iter().position(|c| c.credentials == open.credentials));
            if current.is_none() {
                self.log_out().await;
            }
            let due =
                |candidate: &Candidate| record.budget.next_attempt(&candidate.credentials, candidate.guess);
            let better = &candidates[..current.unwrap_or(candidates.len())];
            // With a session open, a rotation is carried on through that instead of being guessed at.
            let is_moot = |candidate: &Candidate| {
                current.is_some() && record.rotating.as_ref() == Some(&candidate.credentials)
            };
            let Some(candidate) =
                better.iter().find(|candidate| due(candidate) <= now() && !is_moot(candidate))
            else {
                return match (current, candidates.iter().map(due).min()) {
                    (Some(current), _) => Ok(self.note_standing(orders, candidates[current].origin).await?),
                    (None, Some(until)) => {
                        let refused = candidates
                            .iter()
                            .any(|candidate| record.budget.was_refused(&candidate.credentials));
                        Err(Fault::Blocked(fault::logins_paused(until, refused.then(|| remedy(orders)))))
                    }
                    (None, None) => {
                        self.update(|record| (record.login, record.reachable) = (None, false)).await?;
                        Err(Fault::Blocked(no_credentials(orders)))
                    }
                };
            };
            match self.attempt(orders, candidate).await {
                Ok(()) | Err(Fault::Bmc(Error::Rejected)) => {}
                Err(Fault::Bmc(Error::PasswordChangeRequired)) => {
                    self.change_initial_password(orders, candidate).await?
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    /// One login. If it works, it replaces the session and its credentials are the proven ones.
    pub(super) async fn attempt(&mut self, orders: &Orders, candidate: &Candidate) -> Result<(), Fault> {
        let (record, credentials) = (self.entry.record(), &candidate.credentials);
        let proven = record.login.as_ref().filter(|login| login.credentials == *credentials);
        // Some BMCs answer a password that has gone wrong with silence.
        let charged = proven.is_none() || record.budget.was_refused(credentials) || self.unanswered;
        if charged {
            self.update(|record| record.budget.charge(now())).await?;
        }
        let result = Bmc::login(record.endpoint, orders.trust(&record), credentials).await;
        let error = result.as_ref().err();
        self.unanswered = matches!(error, Some(Error::LoginUnanswered(_)));
        let settled = self.update(|record| {
            match error {
                Some(Error::Rejected) => {
                    if !charged {
                        record.budget.charge(now());
                    }
                    record.budget.refuse(credentials, now());
                    record.reachable = true;
                }
                Some(Error::LoginUnanswered(_)) => {}
                _ if charged => record.budget.refund(),
                _ => {}
            }
            if error.is_none() {
                record.budget.accept(credentials);
            }
        });
        settled.await?;

        let mut bmc = result?;
        let rules = match proven {
            Some(login) => login.rules,
            None => match bmc.password_rules().await {
                Ok(rules) => rules,
                // Declared accounts may lack the right to see this, and nothing depends on it for them.
                Err(error) if candidate.origin != Origin::Factory && fault::is_local(&error) => None,
                Err(error) => {
                    bmc.logout().await;
                    return Err(error.into());
                }
            },
        };
        let problem = proven.and_then(|login| login.problem.clone());
        let factory_disabled = candidate.origin == Origin::Own
            && record.login.as_ref().is_some_and(|login| login.factory_disabled);
        let login = Login {
            credentials: credentials.clone(),
            origin: candidate.origin,
            rules,
            refused: None,
            problem,
            factory_disabled,
        };
        let pin = bmc.certificate().filter(|_| orders.verifies_certificate());
        self.log_out().await;
        self.session = Some(Session { bmc, endpoint: record.endpoint, credentials: credentials.clone() });
        let is_news = proven.is_none();
        let stored = self.update(|record| {
            (record.login, record.certificate, record.presented) =
                (Some(login), pin.or(record.certificate), None);
            record.rotating.take_if(|rotating| rotating == credentials);
            // Other credentials may mean that another machine has this address.
            record.inventoried = record.inventoried.filter(|_| !is_news || candidate.origin == Origin::Own);
        });
        Ok(stored.await?)
    }

    /// Records where the session's credentials come from, and whether the wanted ones are wrong.
    async fn note_standing(&self, orders: &Orders, origin: Origin) -> anyhow::Result<()> {
        let noted = self.update(|record| {
            let refused = orders.wanted().filter(|wanted| record.budget.was_refused(wanted)).cloned();
            if let Some(login) = &mut record.login {
                (login.origin, login.refused) = (origin, refused);
            }
        });
        noted.await
    }

    async fn change_initial_password(&mut self, orders: &Orders, candidate: &Candidate) -> Result<(), Fault> {
        let old = &candidate.credentials;
        let new = orders
            .temporary_password
            .as_ref()
            .filter(|new| candidate.origin == Origin::Factory && **new != old.password);
        let Some(new) = new else {
            self.update(|record| record.reachable = true).await?;
            let remedy = match candidate.origin {
                Origin::Factory => "set temporaryPassword in the Rack's filters to one that it accepts",
                _ => "change it on the BMC and in its Secret",
            };
            let message = format!("the BMC demands a new password for {}; {remedy}", old.username);
            return Err(Fault::Blocked(Problem::new("PasswordChangeRequired", message)));
        };
        let changed = Credentials { username: old.username.clone(), password: new.clone() };
        let intent = self.update(|record| {
            record.budget.accept(&changed);
            record.temporary = Some(changed);
        });
        intent.await?;
        let record = self.entry.record();
        let result = Bmc::change_initial_password(record.endpoint, orders.trust(&record), old, new).await;
        if result.as_ref().is_err_and(fault::is_local) {
            self.update(|record| record.temporary = None).await?;
        }
        Ok(result?)
    }

    pub(super) async fn log_out(&mut self) {
        if let Some(session) = self.session.take() {
            session.bmc.logout().await;
        }
    }
}

fn remedy(orders: &Orders) -> &'static str {
    if orders.wanted().is_some() {
        "correct username and password in its Secret"
    } else {
        "correct defaultCredentials in the Rack's filters, or declare the server with a BareMetalHost"
    }
}

fn no_credentials(orders: &Orders) -> Problem {
    let message = match orders.declaration {
        Some(_) => "the declared Secret is missing; create it with username and password",
        None => "no filter or BareMetalHost gives credentials for this BMC; add one, or delete its OOB",
    };
    Problem::new("NoCredentials", message)
}
