//! The part of the Plan that concerns one BMC, and which credentials follow from it.

use std::sync::Arc;

use rackwright_bmc::{Route, Trust};
use rackwright_protocol::{
    Secret,
    bmc::Credentials,
    plan::{BmcPlan, Declaration, Limits, Plan, ServerPlan},
    report::Origin,
};

use crate::{lookup, record::BmcRecord};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Orders {
    /// Whether the Rack covers the BMC's address.
    pub allowed: bool,
    pub legacy_tls: bool,
    pub bmc: Option<BmcPlan>,
    pub declaration: Option<Declaration>,
    pub factory: Vec<Credentials>,
    pub temporary_password: Option<Secret>,
    pub servers: Vec<ServerPlan>,
    pub limits: Limits,
    pub authorities: Option<Arc<Vec<Vec<u8>>>>,
    pub disable_factory_accounts: bool,
    pub ntp_servers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub credentials: Credentials,
    pub origin: Origin,
    /// Not worth the last failure in the budget.
    pub guess: bool,
}

impl Orders {
    pub fn of(plan: &Plan, record: &BmcRecord) -> Self {
        let address = record.endpoint.address.ip();
        let bmc = lookup::bmc(plan, record.id).cloned();
        let declarations = if record.targets.is_empty() { &[] } else { &plan.declarations[..] };
        let declarations =
            declarations.iter().filter(|declaration| record.targets.contains(&declaration.target));
        let declaration = declarations.min_by_key(|declaration| declaration.credentials.is_none()).cloned();
        let has_secret = bmc.as_ref().is_some_and(|bmc| bmc.credentials.is_some());
        let discovered = has_secret || ((plan.scan || record.leased) && record.targets.is_empty());
        // A factory login would work on a lookalike too, and prove nothing.
        let discovered = discovered
            && (record.moved_from.is_none()
                || record.login.as_ref().is_none_or(|login| login.origin == Origin::Factory));
        let filter = plan
            .filters
            .select(address, record.mac, record.vendor.as_deref())
            .filter(|filter| discovered && !filter.disregard);
        Self {
            allowed: plan.may_contact(address),
            legacy_tls: plan.legacy_tls.contains(&address),
            bmc,
            declaration,
            factory: filter.map(|filter| filter.credentials.clone()).unwrap_or_default(),
            temporary_password: filter.and(plan.filters.temporary_password.clone()),
            servers: lookup::servers(plan, record.id).to_vec(),
            limits: plan.limits,
            authorities: plan.bmc_authorities.clone(),
            disable_factory_accounts: plan.disable_factory_accounts,
            ntp_servers: filter.map(|_| plan.filters.ntp_servers.clone()).unwrap_or_default(),
        }
    }

    pub fn server(&self, slot: u8) -> Option<&ServerPlan> {
        self.servers.iter().find(|server| server.id.slot == slot)
    }

    /// Whether the BMC's hosts are the machines that these orders are for.
    pub fn fit(&self, record: &BmcRecord) -> bool {
        let facts = record.servers.iter().map(|server| &server.facts);
        facts.into_iter().all(|facts| {
            self.server(facts.slot).is_none_or(|order| !order.identity.contradicts(&facts.identity))
        })
    }

    pub fn next_account(&self) -> Option<&Credentials> {
        self.bmc.as_ref()?.next.as_ref()
    }

    /// What the operator or the coordinator says the credentials are.
    pub fn wanted(&self) -> Option<&Credentials> {
        self.stored().or(self.declared())
    }

    pub fn has_credentials(&self) -> bool {
        self.wanted().is_some()
    }

    pub fn stored(&self) -> Option<&Credentials> {
        self.bmc.as_ref()?.credentials.as_ref()
    }

    pub fn declared(&self) -> Option<&Credentials> {
        self.declaration.as_ref()?.credentials.as_ref()
    }

    pub fn verifies_certificate(&self) -> bool {
        self.declaration.as_ref().is_none_or(|declaration| declaration.verify_certificate)
    }

    pub fn route(&self, record: &BmcRecord) -> Route {
        Route { endpoint: record.endpoint, legacy_tls: self.legacy_tls, cipher_suite: record.cipher_suite }
    }

    pub fn trust(&self, record: &BmcRecord) -> Trust {
        let pin = self.bmc.as_ref().and_then(|bmc| bmc.certificate).or(record.certificate);
        let trust = self.authorities.clone().map(Trust::Authority).or(pin.map(Trust::Pinned));
        trust.filter(|_| self.verifies_certificate()).unwrap_or(Trust::Any)
    }

    /// The credentials to try, best first.
    pub fn candidates(&self, record: &BmcRecord) -> Vec<Candidate> {
        // Declared credentials were lent, and go with their declaration.
        let proven = record
            .login
            .as_ref()
            .filter(|login| login.origin != Origin::Declared || self.declaration.is_some());
        let proven_credentials = proven.map(|login| &login.credentials);
        let awaits_promotion = proven.is_some() && proven_credentials == self.next_account();
        let temporary = self.factory.iter().filter_map(|account| {
            Some(Credentials {
                username: account.username.clone(),
                password: self.temporary_password.clone()?,
            })
        });
        let temporary: Vec<Credentials> = temporary.collect();

        // An account that is being created leaves the old one working, and needs no guessing at.
        let rotating = record
            .rotating
            .as_ref()
            .filter(|next| proven_credentials.is_some_and(|proven| proven.username == next.username));
        let likely = (rotating.into_iter())
            .chain(self.wanted().filter(|_| !awaits_promotion))
            .chain(proven_credentials)
            .chain(self.next_account().filter(|next| {
                proven.is_none() && self.stored().is_some_and(|stored| stored.username == next.username)
            }))
            .chain(self.declared())
            .chain(&record.temporary)
            .chain(&self.factory);
        let unlikely = self.next_account().into_iter().chain(&temporary);
        let working = proven_credentials.filter(|credentials| !record.budget.was_refused(credentials));
        let mut candidates: Vec<Candidate> = Vec::new();
        for (credentials, unlikely) in likely.map(|c| (c, false)).chain(unlikely.map(|c| (c, true))) {
            if candidates.iter().any(|candidate| candidate.credentials == *credentials) {
                continue;
            }
            let is_factory =
                self.factory.iter().chain(&temporary).chain(&record.temporary).any(|c| c == credentials);
            let origin = match proven {
                _ if self.declared() == Some(credentials) && self.stored() != Some(credentials) => {
                    Origin::Declared
                }
                _ if is_factory => Origin::Factory,
                Some(login) if login.credentials == *credentials => login.origin,
                _ => Origin::Own,
            };
            // After a rotation whose outcome is unknown, either password is as likely as the other.
            let is_rotating = rotating == Some(credentials);
            let guess = !is_rotating && working.map_or(unlikely, |working| working != credentials);
            candidates.push(Candidate { credentials: credentials.clone(), origin, guess });
        }
        candidates
    }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        BmcId,
        bmc::{Endpoint, Protocol},
        filters::{Filter, Filters},
        plan::Target,
        report::Login,
    };

    use super::*;

    fn account(password: &str) -> Credentials {
        Credentials::new("admin", password)
    }

    fn scene() -> (Plan, BmcRecord) {
        let filter = Filter {
            mac_prefix: None,
            range: Some(([192, 0, 2, 0].into(), [192, 0, 2, 255].into())),
            vendor: None,
            protocol: Protocol::Redfish,
            port: 443,
            credentials: vec![account("factory")],
            tags: vec![],
            disregard: false,
        };
        let plan = Plan {
            oob_cidrs: vec!["192.0.2.0/24".parse().unwrap()],
            scan: true,
            filters: Filters {
                temporary_password: Some("temporary".into()),
                entries: vec![filter],
                ntp_servers: vec![],
            },
            ..Plan::default()
        };
        let endpoint = Endpoint { protocol: Protocol::Redfish, address: "192.0.2.7:443".parse().unwrap() };
        (plan, BmcRecord::new(BmcId(1), endpoint))
    }

    fn prove(record: &mut BmcRecord, password: &str, origin: Origin) {
        record.login = Some(Login {
            credentials: account(password),
            origin,
            rules: None,
            refused: None,
            problem: None,
            factory_disabled: false,
        });
    }

    fn store(plan: &mut Plan, record: &BmcRecord, password: &str, next: Option<&str>) {
        plan.bmcs = vec![BmcPlan {
            id: record.id,
            endpoint: record.endpoint,
            mac: None,
            certificate: None,
            credentials: Some(account(password)),
            next: next.map(account),
            suspended: false,
        }];
    }

    /// Guesses end in a question mark.
    fn tried(plan: &Plan, record: &BmcRecord) -> Vec<String> {
        let show =
            |c: Candidate| format!("{}{}", c.credentials.password.expose(), if c.guess { "?" } else { "" });
        Orders::of(plan, record).candidates(record).into_iter().map(show).collect()
    }

    #[test]
    fn candidates_follow_a_takeover() {
        let (mut plan, mut record) = scene();
        assert_eq!(tried(&plan, &record), ["factory", "temporary?"]);
        record.temporary = Some(account("temporary"));
        assert_eq!(tried(&plan, &record), ["temporary", "factory"]);

        record.temporary = None;
        store(&mut plan, &record, "factory", Some("own"));
        prove(&mut record, "own", Origin::Own);
        assert_eq!(tried(&plan, &record), ["own", "factory?", "temporary?"]);

        store(&mut plan, &record, "edited", None);
        assert_eq!(tried(&plan, &record), ["edited?", "own", "factory?", "temporary?"]);
        record.budget.refuse(&account("own"), 0);
        assert_eq!(tried(&plan, &record), ["edited", "own", "factory", "temporary?"]);
    }

    #[test]
    fn a_rotation_in_doubt_tries_the_new_password_and_then_the_old() {
        let (mut plan, mut record) = scene();
        store(&mut plan, &record, "old", Some("new"));
        prove(&mut record, "old", Origin::Own);
        assert_eq!(tried(&plan, &record)[..3], ["old", "factory?", "new?"]);
        record.rotating = Some(account("new"));
        assert_eq!(tried(&plan, &record)[..3], ["new", "old", "factory?"]);
        // An agent with a new store knows only what the Secret holds.
        assert_eq!(tried(&plan, &scene().1)[..3], ["old", "new", "factory"]);
    }

    #[test]
    fn a_declared_bmc_gets_only_its_declared_credentials_and_only_while_declared() {
        let (mut plan, mut record) = scene();
        let target = Target { protocol: Protocol::Redfish, host: "192.0.2.7".into(), port: 443 };
        record.targets = vec![target.clone()];
        plan.declarations = vec![Declaration {
            target,
            credentials: Some(account("given")),
            verify_certificate: true,
            or_redfish: false,
        }];
        assert_eq!(tried(&plan, &record), ["given"]);

        prove(&mut record, "given", Origin::Declared);
        (plan.declarations, plan.scan, record.targets) = (vec![], false, vec![]);
        assert_eq!(tried(&plan, &record), [""; 0]);
    }

    #[test]
    fn old_tls_is_spoken_only_at_the_listed_addresses() {
        let (mut plan, record) = scene();
        for (listed, expected) in [([192, 0, 2, 8], false), ([192, 0, 2, 7], true)] {
            plan.legacy_tls = vec![listed.into()];
            assert_eq!(Orders::of(&plan, &record).route(&record).legacy_tls, expected);
        }
    }

    #[test]
    fn an_address_outside_the_rack_is_not_allowed() {
        let (mut plan, record) = scene();
        assert!(Orders::of(&plan, &record).allowed);
        plan.oob_cidrs = vec!["192.0.2.128/25".parse().unwrap()];
        assert!(!Orders::of(&plan, &record).allowed);
    }
}
