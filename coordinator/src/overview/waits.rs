//! Why a server is stuck: the conditions of its objects that are not in order, with the root cause first.

use kube::{Resource, ResourceExt};
use rackwright_api::{
    BareMetalHost, Condition, Machine, Oob, Rack, condition,
    http::{Server, Standing, Wait},
};

use super::{Parts, text};
use crate::{conditions::READY, firmware, hosts};

/// Reasons that pass by themselves.
const PASSING: [&str; 8] = [
    "SettingUp",
    "Starting",
    "Inspecting",
    "Provisioning",
    "Deprovisioning",
    "AwaitingAddress",
    "ReleasingAddress",
    "Deleting",
];

fn wait<K: Resource<DynamicType = ()>>(object: &K, condition: &Condition, standing: Standing) -> Wait {
    Wait {
        standing,
        object: format!("{}/{}", K::kind(&()).to_lowercase(), object.name_any()),
        reason: condition.reason.clone(),
        message: condition.message.clone(),
        since: Some(text(&condition.last_transition_time)),
    }
}

fn unmet<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    condition(conditions, kind).filter(|it| it.status == "False")
}

pub fn waits(parts: &Parts) -> Vec<Wait> {
    let lone = parts.oob.filter(|_| parts.host.is_none()).map(|oob| Wait {
        standing: Standing::Waiting,
        object: format!("oob/{}", oob.name_any()),
        reason: "NoHost".into(),
        message: "no BareMetalHost speaks for this server yet, so nothing can be installed on it".into(),
        since: None,
    });
    let of_oob = parts.oob.and_then(of_oob);
    let found = [
        parts.rack.and_then(of_rack),
        of_oob.or(lone),
        parts.host.and_then(of_host),
        parts.host.and_then(of_boot),
        parts.machine.and_then(of_machine),
        parts.oob.and_then(of_hardware),
    ];
    let mut waits: Vec<Wait> = Vec::new();
    for wait in found.into_iter().flatten() {
        // A host repeats what its server and its rack say.
        if waits.iter().all(|earlier| earlier.reason != wait.reason) {
            waits.push(wait);
        }
    }
    waits
}

fn of_rack(rack: &Rack) -> Option<Wait> {
    let conditions = &rack.status.as_ref()?.conditions;
    let suspended = || unmet(conditions, READY).filter(|ready| ready.reason == "Suspended");
    (unmet(conditions, "Connected").map(|it| wait(rack, it, Standing::Silent)))
        .or_else(|| suspended().map(|it| wait(rack, it, Standing::Waiting)))
}

fn of_oob(oob: &Oob) -> Option<Wait> {
    let ready = condition(&oob.status.as_ref()?.conditions, READY).filter(|it| it.status != "True")?;
    let standing = match ready.reason.as_str() {
        "SettingUp" => Standing::Working,
        "Maintenance" | "NotDiscovered" => Standing::Waiting,
        _ => Standing::Failing,
    };
    // The CRD's default has no true time.
    let since = oob.creation_timestamp().max(Some(ready.last_transition_time.clone()));
    Some(Wait { since: since.as_ref().map(text), ..wait(oob, ready, standing) })
}

fn of_host(host: &BareMetalHost) -> Option<Wait> {
    let status = host.status.as_ref()?;
    let ready = unmet(&status.conditions, READY)?;
    let is_running = || hosts::Record::of(host).is_some_and(|record| record.is_running());
    let standing = if !status.error_message.is_empty() {
        Standing::Failing
    } else if PASSING.contains(&ready.reason.as_str()) || is_running() {
        Standing::Working
    } else {
        Standing::Waiting
    };
    Some(wait(host, ready, standing))
}

fn of_boot(host: &BareMetalHost) -> Option<Wait> {
    let booted = unmet(&host.status.as_ref()?.conditions, hosts::BOOTED)?;
    Some(wait(host, booted, if booted.reason == "NoCall" { Standing::Failing } else { Standing::Working }))
}

fn of_machine(machine: &Machine) -> Option<Wait> {
    let status = machine.status.as_ref()?;
    let installing = condition(&status.conditions, "Installing")?;
    let standing = match (installing.status.as_str(), installing.reason.as_str()) {
        ("True", "Staged" | "AwaitingWindow" | "Paused") => Standing::Waiting,
        ("True", _) => Standing::Working,
        // A failure is history once nothing is left to install.
        _ if !status.drift.is_empty() && firmware::failed_install(machine) => Standing::Failing,
        _ => return None,
    };
    Some(wait(machine, installing, standing))
}

fn of_hardware(oob: &Oob) -> Option<Wait> {
    let healthy = unmet(&oob.status.as_ref()?.conditions, "Healthy").filter(|it| it.reason == "Critical")?;
    Some(wait(oob, healthy, Standing::Failing))
}

/// What holds nothing up by itself, and may yet be what somebody is looking for.
pub fn remarks(parts: &Parts, server: &Server, waits: &[Wait]) -> Vec<Wait> {
    let mut remarks = Vec::new();
    if let Some((rack, status)) = parts.rack.and_then(|rack| Some((rack, rack.status.as_ref()?))) {
        let ready = unmet(&status.conditions, READY).filter(|_| !waits.is_empty());
        remarks.extend(ready.map(|it| wait(rack, it, Standing::Waiting)));
        let ignored =
            status.ignored_clients.iter().filter(|it| !waits.is_empty() && server.macs.contains(&it.mac));
        remarks.extend(ignored.map(|client| Wait {
            standing: Standing::Waiting,
            object: format!("rack/{}", rack.name_any()),
            reason: client.reason.clone(),
            message: format!("DHCP from {} got no answer: {}", client.mac, client.message),
            since: Some(text(&client.since)),
        }));
    }
    if let Some((oob, status)) = parts.oob.and_then(|oob| Some((oob, oob.status.as_ref()?))) {
        let own = unmet(&status.conditions, "OwnCredentials")
            .filter(|it| !["Declared", "NoAccounts"].contains(&it.reason.as_str()));
        let found =
            [own, unmet(&status.conditions, "Healthy"), condition(&status.conditions, "PowerOverruled")];
        remarks.extend(found.into_iter().flatten().map(|it| wait(oob, it, Standing::Waiting)));
    }
    if let Some((host, status)) = parts.host.and_then(|host| Some((host, host.status.as_ref()?))) {
        remarks.extend(unmet(&status.conditions, "Inspected").map(|it| wait(host, it, Standing::Waiting)));
    }
    remarks.retain(|remark| waits.iter().all(|wait| wait.reason != remark.reason));
    remarks
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Standing::*, *};
    use crate::world::World;

    /// Each is TYPE=REASON, and False.
    fn unmet(conditions: &[&str]) -> Value {
        let one = |text: &&str| {
            let (kind, reason) = text.split_once('=').unwrap();
            json!({"type": kind, "status": "False", "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"})
        };
        conditions.iter().map(one).collect()
    }

    fn judge(rack: &[&str], oob: &[&str], host: &[&str], error: &str) -> (Standing, Vec<String>) {
        let object =
            |spec: Value, status: Value| json!({"metadata": {"name": "a"}, "spec": spec, "status": status});
        let rack: Rack =
            serde_json::from_value(object(json!({}), json!({"conditions": unmet(rack)}))).unwrap();
        let oob: Oob = serde_json::from_value(object(json!({}), json!({"conditions": unmet(oob)}))).unwrap();
        let host: BareMetalHost = serde_json::from_value(object(
            json!({"bmc": {"address": "", "credentialsName": ""}}),
            json!({"conditions": unmet(host), "errorMessage": error, "provisioning": {"state": "available"}}),
        ))
        .unwrap();
        let parts = Parts { rack: Some(&rack), oob: Some(&oob), host: Some(&host), machine: None };
        let server = parts.server(&World::default());
        let said = parts.waits(&server).into_iter().map(|wait| format!("{} {}", wait.object, wait.reason));
        (server.standing, said.collect())
    }

    #[test]
    fn the_root_cause_comes_first_and_once() {
        let rejected = ["Ready=CredentialsRejected"];
        assert_eq!(
            judge(&[], &rejected, &rejected, "!"),
            (Failing, vec!["oob/a CredentialsRejected".into()])
        );
        assert_eq!(
            judge(&["Connected=RackSilent", "Ready=RackSilent"], &rejected, &["Ready=RackSilent"], ""),
            (Silent, vec!["rack/a RackSilent".into(), "oob/a CredentialsRejected".into()])
        );
    }

    #[test]
    fn only_what_holds_a_server_up_changes_its_standing() {
        assert_eq!(judge(&["Ready=InvalidFilters"], &[], &[], ""), (Available, vec![]));
        assert_eq!(judge(&[], &["Healthy=Degraded"], &[], ""), (Available, vec!["oob/a Degraded".into()]));
        assert_eq!(judge(&[], &["Healthy=Critical"], &["Ready=NotApproved"], "").0, Failing);
        assert_eq!(judge(&[], &[], &["Ready=NotApproved"], "").0, Waiting);
        assert_eq!(judge(&[], &["Ready=SettingUp"], &["Ready=SettingUp"], "").0, Working);
        assert_eq!(judge(&[], &[], &["Booted=NoCall"], "").0, Failing);
    }
}
