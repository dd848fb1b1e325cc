//! Logging in within the budget.

use std::collections::BTreeSet;

use rackwright_bmc::{Bmc, Error};
use rackwright_protocol::{
    Uuid,
    bmc::{Credentials, Protocol},
    now,
    report::{Login, Origin, Problem},
    timeline::Source,
};

use super::{
    Session, Worker,
    fault::{self, Fault},
    orders::{Candidate, Orders},
};
use crate::record::BmcRecord;

/// No BMC has more.
const MOST_SESSIONS: usize = 16;

impl Worker {
    /// Leaves `self.session` open, with the best credentials that work.
    pub(super) async fn log_in(&mut self, orders: &Orders) -> Result<(), Fault> {
        self.note(|record| record.budget.want(orders.wanted())).await?;
        let endpoint = self.entry.record().endpoint;
        // Each turn either opens a session, spends budget, or changes the initial password.
        loop {
            let record = self.entry.record();
            if record.endpoint != endpoint {
                // These orders were checked for another address.
                return Err(Error::SessionLost.into());
            }
            let mut candidates = orders.candidates(&record);
            // A BMC that is starting may refuse any password, so it gets no guess and one try at a time.
            let is_fragile = record.is_being_flashed();
            let is_open = |candidate: &Candidate| {
                self.session.as_ref().is_some_and(|open| open.credentials == candidate.credentials)
            };
            candidates.retain(|candidate| !is_fragile || !candidate.guess || is_open(candidate));
            let open = self.session.as_ref().filter(|session| {
                (session.endpoint, session.legacy_tls) == (record.endpoint, orders.legacy_tls)
            });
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
                current.is_some()
                    && [record.rotating.as_ref(), orders.next_account()] == [Some(&candidate.credentials); 2]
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
                Err(fault) if is_fragile => return Err(fault),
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
        let intent = self.update(|record| {
            if charged {
                record.budget.charge(now());
            }
            expect_session(record, &credentials.username);
        });
        intent.await?;
        let result = Bmc::login(orders.route(&record), orders.trust(&record), credentials).await;
        let error = result.as_ref().err().cloned();
        self.unanswered = matches!(error, Some(Error::LoginUnanswered(_)));
        // An outage shows as the BMC's problem.
        if let Some(error) = error.as_ref().filter(|error| !matches!(error, Error::Unreachable(_))) {
            let text = format!("the login as {} failed: {error}", credentials.username);
            self.agent.fleet.timeline.attempt(self.id, Source::Bmc, &text);
        }
        let settle = |record: &mut BmcRecord| {
            match &error {
                Some(Error::Rejected) => {
                    if !charged {
                        record.budget.charge(now());
                    }
                    match record.moved_from.take_if(|_| proven.is_some() || record.login.is_none()) {
                        // It was another BMC. These looks are of no use, and no BMC's UUID is nil.
                        Some(before) => {
                            ((record.endpoint, record.displaced), record.service) =
                                (before, Some(Uuid::nil()))
                        }
                        None if proven.is_some()
                            && record.is_being_flashed()
                            && record.budget.has_room(now()) => {}
                        None => record.budget.refuse(credentials, now()),
                    }
                    record.reachable = true;
                }
                Some(Error::LoginUnanswered(_)) => {}
                _ if charged => record.budget.refund(),
                _ => {}
            }
            match &error {
                None => record.budget.accept(credentials),
                Some(Error::LoginUnanswered(_)) => {}
                Some(_) => drop(record.sessions.pop()),
            }
        };
        // A new account of its own is on the BMC whose rules were read for making it.
        let inherited = record
            .login
            .as_ref()
            .and_then(|login| login.rules)
            .filter(|_| record.rotating.as_ref() == Some(credentials));
        let known_rules = proven.map(|login| login.rules).or(inherited.map(Some));
        // The verdict is stored before the next request, lest a crash leave the charge standing.
        let is_settled_with_the_login = error.is_none() && known_rules.is_some();
        if !is_settled_with_the_login {
            self.update(settle).await?;
        }

        let mut bmc = result?;
        let rules = match known_rules {
            Some(rules) => rules,
            None => match bmc.password_rules().await {
                Ok(rules) => rules,
                // Declared accounts may lack the right to see this, and nothing depends on it for them.
                Err(error) if candidate.origin != Origin::Factory && error.is_answer() => None,
                Err(error) => {
                    if bmc.logout().await {
                        self.update(|record| record.sessions.pop()).await?;
                    }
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
        let (pin, cipher_suite) =
            (bmc.certificate().filter(|_| orders.verifies_certificate()), bmc.cipher_suite());
        let is_news = proven.is_none();
        let prove = |record: &mut BmcRecord| {
            if is_settled_with_the_login {
                settle(record);
            }
            (record.login, record.certificate, record.presented) =
                (Some(login), pin.or(record.certificate), None);
            record.rotating.take_if(|rotating| rotating == credentials);
            (record.moved_from, record.cipher_suite) = (None, cipher_suite);
            // IPMI has no looks that could be of no use, so it may be followed again.
            record.service.take_if(|service| service.is_nil() && record.endpoint.protocol == Protocol::Ipmi);
            // Other credentials may mean that another machine has this address.
            record.inventoried = record.inventoried.filter(|_| !is_news || candidate.origin == Origin::Own);
        };
        // A first login proves nothing that the Plan does not hold, and the inventory's write follows.
        if record.login.is_none() && candidate.origin != Origin::Own {
            self.note(prove).await?;
        } else {
            self.update(prove).await?;
        }
        self.log_out().await;
        let (endpoint, legacy_tls) = (record.endpoint, orders.legacy_tls);
        self.session = Some(Session { bmc, endpoint, legacy_tls, credentials: credentials.clone() });
        self.close_leftover_sessions(&credentials.username).await
    }

    /// A BMC has few sessions and keeps a forgotten one for half an hour, so a few crashes would fill it.
    async fn close_leftover_sessions(&mut self, own: &str) -> Result<(), Fault> {
        let mut left = self.entry.record().sessions.clone();
        if let Some(current) = left.iter().rposition(|user| user == own) {
            left.remove(current);
        }
        for user in left.iter().collect::<BTreeSet<_>>() {
            match self
                .bmc()?
                .close_other_sessions(user, left.iter().filter(|other| *other == user).count())
                .await
            {
                Err(error) if !error.is_answer() => return Err(error.into()),
                _ => {}
            }
        }
        Ok(self.update(|record| record.sessions = vec![own.to_owned()]).await?)
    }

    /// Records where the session's credentials come from, and whether the wanted ones are wrong.
    async fn note_standing(&self, orders: &Orders, origin: Origin) -> anyhow::Result<()> {
        let noted = self.note(|record| {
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
            // That of the change, and that of the login before it. Nobody else has a use for one yet.
            (0..2).for_each(|_| expect_session(record, &old.username));
        });
        intent.await?;
        let record = self.entry.record();
        let result =
            Bmc::change_initial_password(orders.route(&record), orders.trust(&record), old, new).await;
        if result.as_ref().is_err_and(Error::is_answer) {
            let refused = self.update(|record| {
                record.temporary = None;
                record.sessions.truncate(record.sessions.len().saturating_sub(2));
            });
            refused.await?;
        }
        result?;
        let text = format!("changed the initial password of {}", old.username);
        self.agent.fleet.timeline.step(self.id, Source::Bmc, &text);
        Ok(())
    }

    /// A session whose end the BMC does not confirm stays in the record, for the next login to close.
    pub(super) async fn log_out(&mut self) {
        if let Some(session) = self.session.take()
            && session.bmc.logout().await
        {
            // A BMC that has left that address has not heard this, so the next login closes the session.
            if session.endpoint.address.ip() != self.entry.record().endpoint.address.ip() {
                return;
            }
            let closed = self.note(|record| {
                let known = record.sessions.iter().position(|user| *user == session.credentials.username);
                known.map(|known| record.sessions.remove(known))
            });
            // It fails only once the record is gone.
            let _ = closed.await;
        }
    }
}

/// Notes a session that may stay open, for a later login to close.
fn expect_session(record: &mut BmcRecord, username: &str) {
    record.sessions.push(username.to_owned());
    record.sessions.drain(..record.sessions.len().saturating_sub(MOST_SESSIONS));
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
