//! The Secret of each discovered BMC.
//!
//! `username` and `password` are credentials that have logged in. A new account waits under `next…`
//! until the agent has proved it, and credentials that stopped working are kept under `previous…`.
//! The Secret has no owner: no deletion of an OOB or a Rack takes a password with it.

use k8s_openapi::{ByteString, api::core::v1::Secret, jiff::Timestamp};
use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::keys;
use rackwright_protocol::{
    BmcId, UnixTime,
    bmc::Credentials,
    report::{BmcReport, Login, Origin},
    text,
};

use super::{password, rotation};
use crate::{
    scene::Scene,
    write::{Verb, Write},
};

const CURRENT: [&str; 2] = ["username", "password"];
const NEXT: [&str; 2] = ["nextUsername", "nextPassword"];
const CHANGED: &str = "changed";
const PREVIOUS: [&str; 2] = ["previousUsername", "previousPassword"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vault {
    pub current: Option<Credentials>,
    pub next: Option<Credentials>,
    previous: Option<Credentials>,
    /// When `current` became the BMC's own password.
    pub changed: Option<UnixTime>,
    /// The last request to rotate that was heeded.
    pub request: Option<String>,
}

impl Vault {
    pub fn name(scene: &Scene, bmc: BmcId) -> String {
        format!("bmc-{}-{bmc}", scene.name)
    }

    pub fn of(scene: &Scene, bmc: BmcId) -> Option<Self> {
        scene.world.secrets.get(scene.namespace, &Self::name(scene, bmc)).map(Self::read)
    }

    /// Also reads a Secret that an operator declared.
    pub fn read(secret: &Secret) -> Self {
        // `echo password | base64` leaves a line break, which no BMC's password has.
        let value = |key: &str| {
            let text = std::str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok()?;
            Some(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))
        };
        let pair =
            |[username, password]: [&str; 2]| Some(Credentials::new(value(username)?, value(password)?));
        let changed =
            value(CHANGED).and_then(|time| time.parse::<Timestamp>().ok()?.as_second().try_into().ok());
        let request = secret.annotations().get(keys::ROTATE).cloned();
        Self { current: pair(CURRENT), next: pair(NEXT), previous: pair(PREVIOUS), changed, request }
    }

    fn write(&self, secret: &mut Secret) {
        secret
            .annotations_mut()
            .extend(self.request.clone().map(|request| (keys::ROTATE.to_owned(), request)));
        let data = secret.data.get_or_insert_default();
        data.extend(self.changed.map(|at| (CHANGED.to_owned(), ByteString(text::time(at).into_bytes()))));
        for (keys, credentials) in [(CURRENT, &self.current), (NEXT, &self.next), (PREVIOUS, &self.previous)]
        {
            data.retain(|key, _| !keys.contains(&key.as_str()));
            let values = credentials
                .iter()
                .flat_map(|credentials| [&credentials.username, credentials.password.expose()]);
            data.extend(
                keys.into_iter()
                    .zip(values)
                    .map(|(key, value)| (key.to_owned(), ByteString(value.clone().into_bytes()))),
            );
        }
    }

    /// Takes in what the agent has proved. `new_account` is called if one is due.
    fn advance(&self, login: &Login, new_account: impl FnOnce() -> Option<Credentials>) -> Self {
        let (mut vault, proven) = (self.clone(), Some(login.credentials.clone()));
        if vault.next == proven {
            return Self { current: proven, next: None, ..vault };
        }
        // Credentials that the agent has not tried yet may be an operator's correction, and stay.
        if vault.current != proven && (vault.current.is_none() || vault.current == login.refused) {
            vault.previous = vault.current.take().or(vault.previous);
            vault.current.clone_from(&proven);
        }
        if vault.current == proven {
            vault.next =
                if login.origin == Origin::Factory { vault.next.or_else(new_account) } else { vault.next };
        }
        vault
    }
}

/// `room` is for rotations that the schedule starts.
pub fn change(scene: &Scene, bmc: &BmcReport, room: &mut usize) -> Option<Write> {
    let name = Vault::name(scene, bmc.id);
    let stored = scene.world.secrets.get(scene.namespace, &name);
    let login = bmc.login.as_ref()?;
    let servers: Vec<_> = scene.servers.values().filter(|server| server.record.id.bmc == bmc.id).collect();
    // Until its hosts are read and found to be the recorded ones, this may be some other BMC.
    if (stored.is_some()
        && (bmc.problem.is_some() || !bmc.inventoried || servers.iter().any(|server| server.is_replaced())))
        || (stored.is_none() && servers.is_empty())
    {
        return None;
    }
    let may_take_over = scene.halt.is_none() && servers.iter().any(|server| server.obstacle().is_none());
    let before = stored.map(Vault::read).unwrap_or_default();
    let account = |username: String| {
        let password = password::generate(login.rules.filter(|_| may_take_over)?, &mut rand::rng());
        Some(Credentials { username, password })
    };
    let mut after =
        before.advance(login, || account(password::username(&scene.config.filters.username_prefix, bmc.id)));
    let is_own = login.origin == Origin::Own;
    if login.origin != Origin::Factory && after.current.as_ref() == Some(&login.credentials) {
        if is_own && (after.current != before.current || after.changed.is_none()) {
            // Never the same second twice, since `lcmctl rotate --wait` watches for it to change.
            after.changed = Some(scene.now + u64::from(before.changed == Some(scene.now)));
        }
        let request = rotation::request(&servers).filter(|request| after.request.as_ref() != Some(request));
        let is_due = is_own
            && *room > 0
            && after.changed.is_some_and(|changed| rotation::is_due(scene, bmc.id, changed));
        // A request also replaces a password that the BMC has turned down.
        let is_free = after.next.is_none() || (request.is_some() && login.problem.is_some());
        if is_free
            && (request.is_some() || is_due)
            && let Some(next) = account(login.credentials.username.clone())
        {
            (after.next, after.request, *room) =
                (Some(next), request.or(after.request), room.saturating_sub(1));
        }
    }
    // A declared Secret may serve many BMCs, so one that is asked to rotate gets a Secret of its own.
    if after == before || (login.origin == Origin::Declared && stored.is_none() && after.next.is_none()) {
        return None;
    }
    let mut secret = stored.cloned().unwrap_or_else(|| Secret {
        metadata: ObjectMeta {
            name: Some(name),
            namespace: Some(scene.namespace.to_owned()),
            labels: Some([(keys::RACK.to_owned(), scene.name.clone())].into()),
            ..ObjectMeta::default()
        },
        type_: Some("kubernetes.io/basic-auth".into()),
        data: bmc.mac.map(|mac| [("mac".to_owned(), ByteString(mac.to_hex().into_bytes()))].into()),
        ..Secret::default()
    });
    after.write(&mut secret);
    Some(Write::new(if stored.is_some() { Verb::Replace } else { Verb::Create }, secret))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(password: &str) -> Option<Credentials> {
        (!password.is_empty()).then(|| Credentials::new("user", password))
    }

    fn vault([current, next, previous]: [&str; 3]) -> Vault {
        Vault {
            current: account(current),
            next: account(next),
            previous: account(previous),
            ..Vault::default()
        }
    }

    #[test]
    fn no_password_leaves_the_secret_unless_another_has_logged_in() {
        for (case, before, proven, refused, after) in [
            ("discovered", ["", "", ""], "factory", "", ["factory", "new", ""]),
            ("not yet proved", ["factory", "own", ""], "factory", "", ["factory", "own", ""]),
            ("proved", ["factory", "own", ""], "own", "", ["own", "", ""]),
            ("rotated", ["own", "newer", ""], "newer", "", ["newer", "", ""]),
            ("Secret lost", ["", "", ""], "own", "", ["own", "", ""]),
            ("edited, not yet tried", ["edited", "", ""], "own", "", ["edited", "", ""]),
            ("edited wrongly", ["typo", "", ""], "own", "typo", ["own", "", "typo"]),
            ("BMC was reset", ["own", "", ""], "factory", "own", ["factory", "new", "own"]),
        ] {
            let origin = if proven == "factory" { Origin::Factory } else { Origin::Own };
            let login = Login {
                credentials: account(proven).unwrap(),
                origin,
                rules: None,
                refused: account(refused),
                problem: None,
                factory_disabled: false,
            };
            let advanced = vault(before).advance(&login, || account("new"));
            assert_eq!(advanced, vault(after), "{case}");
            assert_eq!(advanced.advance(&login, || account("newer")), advanced, "{case}, again");

            let mut secret = Secret::default();
            vault(before).write(&mut secret);
            advanced.write(&mut secret);
            assert_eq!(Vault::read(&secret), advanced, "{case}, stored");
        }
    }
}
