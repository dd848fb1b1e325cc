//! What each action comes to, for an object as it is.

use kube::{Resource, ResourceExt};
use rackwright_api::{
    BareMetalHost, FirmwareRollout, Machine, Oob, condition,
    http::{ImageRequest, PowerAction},
    keys,
    oob::{PowerSpec, ResetSpec},
    rollout::Phase,
    rpc::common::RequestResult,
};
use serde_json::{Value, json};

use crate::{
    conditions::READY,
    firmware,
    hosts::{Disk, Record},
    http::edit::{Decision, annotate},
    meta::Meta,
};

fn unless(is_so: bool, spec: Value, reason: &str, deed: impl AsRef<str>) -> Decision {
    if is_so { already() } else { Decision::change(json!({"spec": spec}), reason, deed) }
}

fn already() -> Decision {
    Decision::unchanged(RequestResult::Scheduled)
}

fn flag(object: &impl Resource, key: &str, reason: &str, deed: &str) -> Decision {
    let is_set = object.annotations().get(key).is_some_and(|value| value == "true");
    if is_set { already() } else { Decision::change(annotate(key, "true"), reason, deed) }
}

pub fn approve(oob: &Oob) -> Decision {
    unless(oob.spec.approved == Some(true), json!({"approved": true}), "Approved", "approved the server")
}

pub fn power(oob: &Oob, action: PowerAction) -> Decision {
    let overruled = oob.status.as_ref().and_then(|status| condition(&status.conditions, "PowerOverruled"));
    let keep = |power: Option<PowerSpec>, deed: &str| {
        if let Some(overruled) = overruled.filter(|_| power.is_some() && oob.spec.power == power) {
            return Decision::refused(format!("that is asked for already, but {}", overruled.message));
        }
        unless(oob.spec.power == power, json!({"power": power}), "PowerRequested", deed)
    };
    let reset = |reset: ResetSpec, deed: &str| {
        if oob.status.as_ref().and_then(|status| status.power.as_deref()) != Some("On") {
            return Decision::refused("the server is not on; power it on instead");
        }
        unless(oob.spec.reset == Some(reset), json!({"reset": reset}), "ResetRequested", deed)
    };
    match action {
        PowerAction::On => keep(Some(PowerSpec::On), "asked for the power to be on"),
        PowerAction::Off => keep(Some(PowerSpec::Off), "asked for a shutdown"),
        PowerAction::OffImmediate => keep(Some(PowerSpec::OffImmediate), "asked for the power to be cut"),
        PowerAction::None => keep(None, "withdrew the wish for power"),
        PowerAction::Reset => reset(ResetSpec::Reset, "asked for a restart"),
        PowerAction::ResetImmediate => reset(ResetSpec::ResetImmediate, "asked for a forced restart"),
    }
}

/// Why its image is not for a caller to set.
fn spoken_for(host: &BareMetalHost) -> Option<Decision> {
    let why = if host.is_deleted() {
        "the host is being deleted".into()
    } else if let Some(consumer) = &host.spec.consumer_ref {
        let [kind, name] = [&consumer.kind, &consumer.name].map(|part| part.as_deref().unwrap_or("?"));
        format!("{kind} {name} has claimed the host; change or delete that instead")
    } else if host.spec.externally_provisioned == Some(true) {
        "the host is externallyProvisioned; unset that first".into()
    } else {
        return None;
    };
    Some(Decision::refused(why))
}

/// Nothing of the image before it is left.
fn image(url: &str, checksum: &str) -> Value {
    json!({"url": url, "checksum": checksum, "checksumType": null, "format": null, "cloudInit": null})
}

pub fn install(host: &BareMetalHost, request: &ImageRequest) -> Decision {
    let (url, checksum) = (request.url.trim(), request.checksum.trim());
    let wanted = host.spec.image.as_ref();
    let installed = host.status.as_ref().and_then(|status| status.provisioning.image.as_ref());
    if let Some(refusal) = spoken_for(host) {
        refusal
    } else if wanted.is_some_and(|it| it.url == url && it.checksum == checksum) {
        already()
    } else if installed.is_some_and(|it| it.url == url) {
        Decision::refused("the image of that URL is installed, and only another URL installs again")
    } else if !request.replace && (wanted.is_some() || installed.is_some()) {
        Decision::refused("the host has an image, or is getting one; set replace to overwrite it")
    } else {
        // The rest of a URL may be a secret.
        let file =
            url.split(['?', '#']).next().and_then(|path| path.splitn(4, '/').nth(3)).unwrap_or_default();
        let patch = json!({"spec": {"image": image(url, checksum)}});
        Decision::change(patch, "InstallRequested", format!("asked for an install of /{file}"))
    }
}

/// Reasons that show a running install not to have written yet. Others, such as a silent rack, leave that open.
const BEFORE_WRITING: [&str; 12] = [
    "Starting",
    "Provisioning",
    "Retrying",
    "FetchingImage",
    "Preparing",
    "Queued",
    "SecureBootEnabled",
    "NoTargetVolume",
    "NoVirtualMedia",
    "PoweringOff",
    "Booting",
    "ImageUnreachable",
];

/// Back to what was wanted before. Removing the image of an installed host would clean it.
pub fn abort_install(host: &BareMetalHost) -> Decision {
    let record = Record::of(host);
    let known = record.as_ref().map(|record| (&record.disk, record.is_running()));
    spoken_for(host).unwrap_or_else(|| match earlier_image(host, known) {
        Ok(back) => {
            let patch =
                json!({"spec": {"image": back}, "metadata": {"annotations": {keys::CONFIRM_WIPE: null}}});
            Decision::change(patch, "AbortRequested", "called the install off")
        }
        Err(why) => Decision::refused(why),
    })
}

/// `known` is what the disk holds, and whether an operation is under way.
fn earlier_image(host: &BareMetalHost, known: Option<(&Disk, bool)>) -> Result<Value, &'static str> {
    const NONE: &str = "no install is under way or asked for";
    let (wanted, status) = host.spec.image.as_ref().zip(host.status.as_ref()).ok_or(NONE)?;
    let ready =
        condition(&status.conditions, READY).filter(|it| it.observed_generation == host.metadata.generation);
    let ready = ready.ok_or("the host's spec has only just changed; try again")?;
    let state = status.provisioning.state.as_str();
    match known {
        // The clean was asked for before this install.
        Some((_, true)) if state == "deprovisioning" => Ok(Value::Null),
        Some((_, true)) if !BEFORE_WRITING.contains(&ready.reason.as_str()) => {
            Err("the installer is writing, or may be, and is not interrupted; see `lcmctl explain`")
        }
        Some((Disk::Installed { url, .. }, _)) if *url == wanted.url => Err(NONE),
        Some((Disk::Installed { url, checksum }, _)) if url.starts_with("http") => {
            Ok(image(url, if checksum.is_empty() { &wanted.checksum } else { checksum }))
        }
        // Naming an unexplained system would make it this host's to wipe.
        Some((Disk::Untouched | Disk::Damaged | Disk::Unexplained { .. }, _)) => Ok(Value::Null),
        None if status.provisioning.image.is_none() && state == "available" => Ok(Value::Null),
        _ => Err("what the disk holds is not known; edit the host's spec.image instead"),
    }
}

pub fn retry_host(host: &BareMetalHost) -> Decision {
    if Record::of(host).is_none_or(|record| !record.has_failed()) {
        return Decision::refused("nothing has failed on this host");
    }
    flag(host, keys::RETRY, "RetryRequested", "asked for another attempt")
}

/// Set any earlier, the annotation would lie in wait and spare a later deletion its cleaning.
pub fn abandon(object: &impl Resource) -> Decision {
    if !object.is_deleted() {
        return Decision::refused("only what is being deleted can be abandoned; delete it first");
    }
    flag(object, keys::ABANDON, "AbandonRequested", "abandoned it, with the servers left as they are")
}

pub fn abandon_firmware(machine: &Machine) -> Decision {
    if !firmware::unfinished_install(machine) {
        return Decision::refused("it has no unfinished install");
    }
    flag(machine, keys::ABANDON, "AbandonRequested", "abandoned the install")
}

fn has_ended(rollout: &FirmwareRollout) -> Option<Decision> {
    let is_complete = rollout.status.as_ref().is_some_and(|status| status.phase == Phase::Complete);
    (rollout.spec.aborted || is_complete).then(|| Decision::refused("the rollout has ended; start another"))
}

pub fn pause(rollout: &FirmwareRollout, paused: bool) -> Decision {
    let (reason, deed) =
        if paused { ("PauseRequested", "paused it") } else { ("ResumeRequested", "resumed it") };
    has_ended(rollout)
        .unwrap_or_else(|| unless(rollout.spec.paused == paused, json!({"paused": paused}), reason, deed))
}

pub fn abort_rollout(rollout: &FirmwareRollout) -> Decision {
    has_ended(rollout).filter(|_| !rollout.spec.aborted).unwrap_or_else(|| {
        unless(rollout.spec.aborted, json!({"aborted": true}), "AbortRequested", "aborted it")
    })
}

pub fn retry_rollout(rollout: &FirmwareRollout) -> Decision {
    if rollout.spec.aborted {
        Decision::refused("an abort is final; start another rollout")
    } else if rollout.status.as_ref().is_none_or(|status| status.failed == 0) {
        Decision::refused("nothing has failed in this rollout")
    } else {
        flag(rollout, keys::RETRY, "RetryRequested", "asked for another attempt at its failures")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(wanted: Option<&str>, installed: Option<&str>, state: &str, reason: &str) -> BareMetalHost {
        let image =
            |url: Option<&str>| url.map(|url| json!({"url": format!("http://a/{url}"), "checksum": url}));
        let ready = json!({"type": READY, "status": "False", "reason": reason, "message": "",
            "observedGeneration": 2, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        serde_json::from_value(json!({
            "metadata": {"generation": 2},
            "spec": {"bmc": {"address": "", "credentialsName": ""}, "image": image(wanted)},
            "status": {"provisioning": {"state": state, "image": image(installed)}, "conditions": [ready]},
        }))
        .unwrap()
    }

    fn new_image(decision: Decision) -> Option<Value> {
        Some(decision.change?.0["spec"]["image"]["url"].clone())
    }

    #[test]
    fn an_abort_never_asks_for_an_installed_system_to_be_wiped() {
        let abort = |wanted, state, reason, known| {
            earlier_image(&host(Some(wanted), None, state, reason), known)
                .ok()
                .map(|back| back["url"].clone())
        };
        let (url, checksum) = ("http://a/old".to_owned(), "c".to_owned());
        let foreign = Disk::Unexplained { url: url.clone(), checksum: checksum.clone() };
        let (old, removed) = (Disk::Installed { url, checksum }, Some(Value::Null));
        assert_eq!(abort("new", "provisioning", "Booting", Some((&Disk::Untouched, true))), removed);
        assert_eq!(abort("new", "provisioning", "Booting", Some((&old, true))), Some(json!("http://a/old")));
        assert_eq!(abort("old", "provisioned", "Provisioned", Some((&old, false))), None);
        assert_eq!(abort("new", "provisioning", "UnexplainedInstall", Some((&foreign, false))), removed);
        assert_eq!(abort("new", "deprovisioning", "Cleaning", Some((&old, true))), removed);
        for reason in ["Writing", "RackSilent", "BmcUnreachable"] {
            assert_eq!(
                abort("new", "provisioning", reason, Some((&Disk::Untouched, true))),
                None,
                "{reason}"
            );
        }
        // A restore drops statuses.
        assert_eq!(abort("old", "registering", "RackSilent", None), None);
        let mut stale = host(Some("new"), None, "available", "Available");
        assert_eq!(new_image(abort_install(&stale)), removed);
        stale.metadata.generation = Some(3);
        assert_eq!(new_image(abort_install(&stale)), None);
    }

    #[test]
    fn an_install_overwrites_only_with_consent_and_never_a_claimed_host() {
        let url = "http://user:secret@a/b.raw?secret";
        let ask = |host: &BareMetalHost, replace| {
            install(host, &ImageRequest { url: url.into(), checksum: "c".into(), replace })
        };
        let (_, deed) = ask(&host(None, None, "available", ""), false).change.unwrap();
        assert_eq!(deed.message, "asked for an install of /b.raw");
        for mut used in [host(Some("old"), None, "", ""), host(None, Some("old"), "", "")] {
            assert_eq!([false, true].map(|replace| new_image(ask(&used, replace))), [None, Some(json!(url))]);
            used.spec.consumer_ref = Some(Default::default());
            assert_eq!(new_image(ask(&used, true)), None);
        }
    }
}
