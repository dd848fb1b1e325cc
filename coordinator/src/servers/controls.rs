//! An OOB's `reset` and `locatorLED`.

use rackwright_api::{
    keys,
    oob::{LedSpec, ResetSpec},
};
use rackwright_protocol::{
    OperationId,
    bmc::{Led, Power},
    plan::{PowerWish, Reset},
    report::Problem,
    text,
};
use serde_json::json;

use super::{Record, Server, power, record::PendingReset};
use crate::{
    firmware, jobs,
    meta::to_annotation,
    scene::Scene,
    write::{Notice, Verb, Write},
};

/// A restart that comes later than this would be a surprise.
const VALID_SECONDS: u64 = 300;

pub fn led(server: &Server) -> Option<Led> {
    match server.oob.spec.locator_led? {
        LedSpec::None => None,
        LedSpec::On => Some(Led::On),
        LedSpec::Off => Some(Led::Off),
        LedSpec::Blinking => Some(Led::Blinking),
    }
}

pub fn reset(scene: &Scene, server: &Server) -> Option<Reset> {
    let pending =
        server.record.reset.as_ref().filter(|pending| Some(pending.kind) == server.oob.spec.reset)?;
    let grace_seconds =
        if pending.kind == ResetSpec::Reset { scene.config.shutdown_grace_seconds } else { 0 };
    Some(Reset {
        id: pending.id,
        store: pending.store,
        expires: pending.at.saturating_add(VALID_SECONDS),
        grace_seconds,
    })
}

pub fn update(scene: &Scene, server: &Server) -> Option<Write> {
    update_reset(scene, server).or_else(|| update_led(server))
}

fn update_led(server: &Server) -> Option<Write> {
    let wish = server.oob.spec.locator_led?;
    let unsupported = server.facts.is_some_and(|facts| facts.lacks_led) && wish != LedSpec::None;
    let notice = unsupported.then(|| {
        Notice::warning(Problem::new(
            "NoLocatorLED",
            "the BMC has no LED to set, so spec.locatorLED was removed",
        ))
    });
    let patch = Verb::Patch(json!({"spec": {"locatorLED": null}}));
    (unsupported || wish == LedSpec::None).then(|| Write::new(patch, server.oob.clone()).telling(notice))
}

/// Gives a request an id, by which the agent does it at most once, and removes it when that is over.
fn update_reset(scene: &Scene, server: &Server) -> Option<Write> {
    let (wish, pending) = (server.oob.spec.reset, server.record.reset.as_ref());
    let store = |reset: Option<PendingReset>, dropped: Option<String>| {
        let spec = json!({"reset": reset.as_ref().map(|reset| reset.kind)});
        let record = to_annotation(&Record { reset, ..server.record.clone() });
        let patch = json!({"metadata": {"annotations": {keys::SERVER: record, keys::RESET_DROPPED: dropped}}, "spec": spec});
        let notice = dropped.map(|why| {
            Notice::warning(Problem::new("ResetDropped", format!("spec.reset was removed: {why}")))
        });
        Some(Write::new(Verb::Patch(patch), server.oob.clone()).telling(notice))
    };
    let kind = match (wish, pending) {
        (None, None) => return None,
        (None | Some(ResetSpec::None), _) => return store(None, None),
        (Some(kind), _) => kind,
    };
    let pending = pending.filter(|pending| pending.kind == kind);
    if let Some(pending) = pending {
        let done = server.facts.and_then(|facts| facts.reset.as_ref()).filter(|done| done.id == pending.id);
        if let Some(done) = done {
            return store(None, done.failure.as_ref().map(|why| text::clean(&why.message, 1000)));
        }
        // An agent that is cut off may have the request, and carries it out until it expires.
        if scene.halt.is_some() {
            let expired = scene.now > pending.at.saturating_add(VALID_SECONDS);
            return expired
                .then(|| store(None, Some("the agent fell silent, and may have done it".into())))?;
        }
    }
    match (hindrance(scene, server, pending), scene.agent) {
        (Some(why), _) => store(None, Some(why)),
        (None, Some(agent)) if pending.is_none() => store(
            Some(PendingReset {
                id: OperationId(rand::random()),
                store: agent.hello.store,
                at: scene.now,
                kind,
            }),
            None,
        ),
        _ => None,
    }
}

fn hindrance(scene: &Scene, server: &Server, pending: Option<&PendingReset>) -> Option<String> {
    let host = scene.host_of(server.record.id);
    let flashing = || firmware::obstacle(scene, server.record.id);
    let blocked = scene.halt.clone().or_else(|| server.obstacle()).or_else(flashing);
    if let Some(problem) = blocked.or_else(|| server.protection(scene, host.and_then(|host| host.boot_mac())))
    {
        return Some(problem.message);
    }
    let why = if host.and_then(|host| host.record.as_ref()).is_some_and(|record| record.is_running()) {
        "the server is being installed or cleaned"
    } else if jobs::is_busy(scene, server.record.id) {
        "a BMCJob or BMCTask is running on the server"
    } else if matches!(power(scene, server).wish, Some(PowerWish::Off { .. })) {
        "the server is meant to be off"
    } else if server.facts.and_then(|facts| facts.power) != Some(Power::On) {
        "the server is not on"
    } else if pending
        .is_some_and(|pending| scene.agent.is_some_and(|agent| agent.hello.store != pending.store))
    {
        "it was given to an agent whose store is gone, so it may have been done"
    } else if pending.is_some_and(|pending| scene.now > pending.at.saturating_add(VALID_SECONDS)) {
        "it was not carried out within five minutes"
    } else {
        return None;
    };
    Some(why.into())
}
