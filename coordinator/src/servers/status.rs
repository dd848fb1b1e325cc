use kube::ResourceExt;
use rackwright_api::{
    Oob, keys,
    oob::{OobStatus, Tag as OobTag},
};
use rackwright_protocol::{
    UnixTime,
    bmc::Protocol,
    hardware::MAX_TEXT,
    health::Severity,
    report::{Login, Origin, Problem},
    text,
};

use super::{Record, Server, Vault, power};
use crate::{
    conditions::{self, Conditions, READY},
    scene::Scene,
    world::{Tag, World},
    write::{Notice, Write},
};

const OWN_CREDENTIALS: &str = "OwnCredentials";
const SETTING_UP: &str = "SettingUp";
/// A set-up that ends within this time costs one write of the status, and not one for each step.
const SET_UP_SECONDS: u64 = 600;

/// Without a word from the agent, statuses stay as they are. The Rack says that it is silent.
pub fn statuses(scene: &Scene) -> Vec<Write> {
    scene
        .servers
        .values()
        .filter(|_| scene.agent.is_some())
        .filter_map(|server| status(scene, server))
        .collect()
}

impl Server<'_> {
    /// Why the OOB is not Ready.
    pub fn unready(&self, scene: &Scene) -> Option<Problem> {
        let taking_over = || {
            let standing = standing(scene, self, self.bmc?.login.as_ref()?);
            standing.err().filter(|problem| problem.reason == SETTING_UP)
        };
        self.obstacle().or_else(taking_over)
    }

    /// The Secret whose credentials are in use.
    pub fn credentials_name(&self, scene: &Scene) -> Option<String> {
        let (bmc, own) = (self.bmc?, Vault::name(scene, self.record.id.bmc));
        if bmc.login.as_ref()?.origin != Origin::Declared {
            return scene.world.secrets.get(scene.namespace, &own).map(|_| own);
        }
        bmc.targets.iter().find_map(|target| Some(scene.declarations.get(target)?.1.to_owned()))
    }
}

/// Whether the BMC has an account of its own, with its password in the Secret.
fn standing(scene: &Scene, server: &Server, login: &Login) -> Result<Problem, Problem> {
    let vault = Vault::of(scene, server.record.id.bmc).unwrap_or_default();
    let stored = vault.current.as_ref() == Some(&login.credentials);
    Err(match (login.origin, &login.problem) {
        (Origin::Declared, _) if login.refused.is_some() => Problem::new(
            "CredentialsRejected",
            "the BMC rejected the credentials now in the declared Secret, and the earlier ones still work; correct the Secret",
        ),
        (Origin::Declared, None) => Problem::new("Declared", "the declared credentials are used as they are"),
        (Origin::Own, Some(problem)) => problem.clone(),
        (Origin::Own, _)
            if stored && vault.next.is_some()
                || vault.next.as_ref() == Some(&login.credentials) && vault.changed.is_some() =>
        {
            return Ok(Problem::new("Rotating", "the BMC is getting a new password"));
        }
        (Origin::Own, _) if stored && login.factory_disabled => {
            return Ok(Problem::new(
                "FactoryAccountsDisabled",
                "the BMC has an account of its own, and its factory accounts are disabled",
            ));
        }
        (Origin::Own, _) if stored => {
            return Ok(Problem::new("AccountCreated", "the BMC has an account and a password of its own"));
        }
        (Origin::Own, _) if vault.current.is_some() && vault.next.is_none() => Problem::new(
            "SecretChanged",
            "the Secret holds credentials that have not logged in yet; the earlier ones are in use",
        ),
        (Origin::Factory, _) if login.rules.is_none() && stored => Problem::new(
            "NoAccounts",
            "the BMC has no accounts to add to, so it keeps its factory credentials",
        ),
        (_, Some(problem)) => problem.clone(),
        _ => Problem::new(SETTING_UP, "the agent is giving the BMC an account of its own"),
    })
}

fn status(scene: &Scene, server: &Server) -> Option<Write> {
    let old = server.oob.status.clone().unwrap_or_default();
    let conditions = Conditions::new(server.oob, &old.conditions, scene.now);
    let problem = server.unready(scene).or_else(|| server.facts?.problem.clone());
    let ready = problem
        .clone()
        .unwrap_or_else(|| Problem::new(READY, "the BMC is reachable and its server is inspected"));
    let login = server.bmc.and_then(|bmc| bmc.login.as_ref());
    let own = login.map(|login| standing(scene, server, login));
    let own =
        own.map(|own| conditions.make(OWN_CREDENTIALS, own.is_ok(), &own.unwrap_or_else(|problem| problem)));
    let health = server.facts.and_then(|facts| facts.health.as_ref());
    let health = health.map(|(severity, parts)| {
        conditions.make("Healthy", *severity == Severity::Ok, &severity.describe(parts))
    });
    let overruled = power(scene, server).overruled.map(|why| conditions.make(power::OVERRULED, true, &why));

    let (record, facts) = (&server.record, server.facts);
    let clean = |value: &Option<String>| value.as_ref().map(|value| text::clean(value, MAX_TEXT));
    let tags = server.bmc.iter().flat_map(|bmc| bmc.tags.iter().take(32));
    let capabilities = [
        ("credentials", login.is_some_and(|login| login.rules.is_some())),
        ("power", facts.is_some()),
        ("led", facts.is_some_and(|facts| facts.led.is_some() && !facts.lacks_led)),
    ];
    let status = OobStatus {
        uuid: record.uuid.map(|uuid| uuid.to_string()),
        mac: record.mac.map(|mac| mac.to_hex()),
        ip: Some(record.endpoint.address.ip().to_string()),
        port: Some(record.endpoint.address.port().into()),
        protocol: Some(if record.endpoint.protocol == Protocol::Ipmi { "IPMI" } else { "Redfish" }.into()),
        tags: tags
            .map(|(key, value)| OobTag {
                key: text::clean(key, MAX_TEXT),
                value: text::clean(value, MAX_TEXT),
            })
            .collect(),
        kind: Some("BMC".into()),
        capabilities: capabilities
            .iter()
            .filter(|(_, has)| *has)
            .map(|(name, _)| (*name).to_owned())
            .collect(),
        manufacturer: facts.and_then(|facts| clean(&facts.identity.manufacturer)),
        model: facts.and_then(|facts| clean(&facts.identity.model)),
        serial_number: record.serial.clone(),
        sku: facts.and_then(|facts| clean(&facts.identity.sku)),
        fw_version: facts.and_then(|facts| clean(&facts.hardware.as_ref()?.bmc_version)),
        power: facts.and_then(|facts| facts.power).map(|power| format!("{power:?}")),
        shutdown_deadline: facts.and_then(|facts| facts.shutdown_deadline).map(conditions::time),
        locator_led: facts.and_then(|facts| facts.led).map(|led| format!("{led:?}")),
        password_changed: Vault::of(scene, record.id.bmc)
            .and_then(|vault| vault.changed)
            .map(conditions::time),
        credentials_name: server.credentials_name(scene),
        conditions: [conditions.make(READY, problem.is_none(), &ready)]
            .into_iter()
            .chain(own)
            .chain(health)
            .chain(overruled)
            .collect(),
    };
    if ready.reason == SETTING_UP && is_new(server.oob, &old, scene.now) {
        return None;
    }
    // Coming up for the first time is told by the agent's own event.
    let was_troubled = !old.conditions.is_empty() && conditions.is_news(READY, &Problem::new(SETTING_UP, ""));
    let worth_telling = conditions.is_news(READY, &ready)
        && ready.reason != SETTING_UP
        && (problem.is_some() || was_troubled);
    let notice = worth_telling.then(|| Notice { warning: problem.is_some(), what: ready });
    Write::status(server.oob, status).map(|write| write.telling(notice))
}

/// Whether its status is still the CRD's default, which says that it is being set up, and may stay so.
fn is_new(oob: &Oob, status: &OobStatus, now: UnixTime) -> bool {
    let since = conditions::time(now.saturating_sub(SET_UP_SECONDS));
    status.conditions.iter().all(|condition| condition.status == "Unknown")
        && oob.creation_timestamp().is_some_and(|created| created > since)
}

/// OOBs that no Rack's agent stands behind.
pub fn strays(world: &World, now: UnixTime) -> Vec<Write> {
    let stray = |oob: &Oob| {
        let why = match oob.labels().get(keys::RACK).filter(|_| Record::of(oob).is_some()) {
            Some(rack) => Problem::new(
                "NoRack",
                format!("there is no Rack {rack} for this namespace; create it, or delete this OOB"),
            ),
            None => Problem::new(
                "NotDiscovered",
                "no agent has found a server with this name as its UUID; check the Racks",
            ),
        };
        let old = oob.status.clone().unwrap_or_default();
        let status = OobStatus {
            conditions: vec![Conditions::new(oob, &old.conditions, now).make(READY, false, &why)],
            ..old.clone()
        };
        Write::status(oob, status)
    };
    world.oobs.tagged(&Tag::Stray).filter_map(stray).collect()
}
