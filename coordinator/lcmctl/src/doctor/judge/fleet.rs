//! Racks, pools and servers. The coordinator has judged most of them already, in their conditions.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use rackwright_api::{Condition, Rack, condition, keys, rack::RackStatus};
use rackwright_protocol::{UnixTime, report::STRANGERS, text};

use super::{DAY, Findings, Severity, VERSION, seconds, some_of};
use crate::doctor::facts::{Installation, Summary};

const READY: &str = "Ready";
/// As in the alert rules.
const CERTIFICATE_NOTICE: u64 = 14 * DAY;
const NO_COORDINATOR: &str = "check that a coordinator runs, and read its log";

pub(super) fn judge(out: &mut Findings, installation: &Installation, now: UnixTime, stuck_after: u64) {
    let racks = out.seen("Racks", &installation.racks);
    if racks.is_some_and(Vec::is_empty) {
        let remedy = "apply a Rack, and start its agent with a token from `lcmctl rack token`";
        out.add(Severity::Warning, "Racks", "NoRack", "there is none", remedy);
    }
    let racks = racks.map_or(&[][..], Vec::as_slice);
    racks.iter().for_each(|it| rack(out, it, now));
    if let Some(all) = out.seen("Pools", &installation.pools) {
        pools(out, all);
    }
    // All their servers wait for the same thing, which has been said.
    let halted: BTreeSet<String> =
        racks.iter().filter(|rack| is_halted(rack)).map(ResourceExt::name_any).collect();
    for (kind, read) in [("OOB", &installation.servers), ("BareMetalHost", &installation.hosts)] {
        if let Some(all) = out.seen(&format!("{kind}s"), read) {
            let heard = all.iter().filter(|it| it.rack.as_ref().is_none_or(|rack| !halted.contains(rack)));
            servers(out, kind, &heard.collect::<Vec<_>>(), now.saturating_sub(stuck_after));
        }
    }
}

fn failing<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    condition(conditions, kind).filter(|it| it.status != "True")
}

fn is_halted(rack: &Rack) -> bool {
    let conditions = rack.status.as_ref().map_or(&[][..], |status| &status.conditions);
    failing(conditions, "Connected").is_some()
        || failing(conditions, READY).is_some_and(|it| it.reason == "Suspended")
}

/// A condition's message is a cause, a semicolon and a remedy.
fn split(message: &str) -> (&str, Option<&str>) {
    message.split_once("; ").map_or((message, None), |(cause, remedy)| (cause, Some(remedy)))
}

fn rack(out: &mut Findings, rack: &Rack, now: UnixTime) {
    let (name, before) = (rack.name_any(), out.0.len());
    let (subject, status) = (format!("Rack {name}"), rack.status.clone().unwrap_or_default());
    let RackStatus { conditions, .. } = &status;
    if condition(conditions, READY).is_none_or(|it| it.observed_generation != rack.metadata.generation) {
        out.add(
            Severity::Warning,
            &subject,
            "NotReconciled",
            "no coordinator has seen its latest spec",
            NO_COORDINATOR,
        );
    }
    // Ready tells of every problem, and has the reason of the first.
    let (link, ready) = (failing(conditions, "Connected"), failing(conditions, READY));
    let others =
        ready.iter().flat_map(|ready| {
            ready.message.split(". Also: ").enumerate().map(|(index, message)| {
                (if index == 0 { ready.reason.as_str() } else { "NotReady" }, message)
            })
        });
    let others = others.filter(|(_, message)| link.is_none_or(|link| link.message != *message));
    for (reason, message) in
        link.map(|link| (link.reason.as_str(), link.message.as_str())).into_iter().chain(others)
    {
        let (cause, remedy) = split(message);
        let severity = if reason == "NotEnrolled" { Severity::Warning } else { Severity::Error };
        out.add(severity, &subject, reason, cause, remedy.unwrap_or("correct what that names"));
    }
    if let Some(assets) = failing(conditions, keys::BOOT_ASSETS) {
        let (cause, remedy) = split(&assets.message);
        out.add(
            Severity::Warning,
            &subject,
            &assets.reason,
            cause,
            remedy.unwrap_or("run `lcmctl boot-assets build`"),
        );
    }
    if rack.spec.oob.scan && rack.spec.oob.filters_secret.is_none() && status.servers == 0 {
        let remedy = "set spec.oob.filtersSecret, or declare its servers";
        out.add(
            Severity::Warning,
            &subject,
            "NoFilters",
            "it scans without filters, and has no server",
            remedy,
        );
    }
    let mut unanswered = BTreeMap::<_, Vec<_>>::new();
    for client in status.ignored_clients.iter().filter(|client| !STRANGERS.contains(&client.reason.as_str()))
    {
        unanswered.entry(&client.reason).or_default().push(client);
    }
    for (reason, clients) in unanswered {
        let (macs, (cause, remedy)) =
            (clients.iter().map(|it| it.mac.as_str()).collect::<Vec<_>>(), split(&clients[0].message));
        let message = format!("DHCP does not answer {}: {cause}", some_of(&macs));
        out.add(
            Severity::Warning,
            &subject,
            reason,
            &message,
            remedy.unwrap_or("see its status.ignoredClients"),
        );
    }
    let Some(agent) = &status.agent else { return };
    if agent.version != VERSION {
        let message = format!("its agent is of version {}, and this lcmctl of {VERSION}", agent.version);
        out.add(
            Severity::Warning,
            &subject,
            "VersionSkew",
            &message,
            "upgrade the older of the two; the coordinator goes before the agents",
        );
    }
    let expires = seconds(agent.certificate_expires.0);
    let message = format!("its agent's certificate is valid only until {}", text::time(expires));
    if expires <= now {
        let remedy = format!("give the agent a new token from `lcmctl rack token {name}`");
        out.add(Severity::Error, &subject, "CertificateExpired", &message, &remedy);
    } else if expires < now + CERTIFICATE_NOTICE {
        let remedy =
            "have the agent connect, which renews it; check the CA's expiry and --agent-certificate-lifetime";
        out.add(Severity::Warning, &subject, "CertificateExpiring", &message, remedy);
    }
    if out.0.len() == before {
        out.ok(&subject, &format!("agent {} is connected; servers: {}", agent.version, status.servers));
    }
}

fn pools(out: &mut Findings, pools: &[Summary]) {
    let mut sound = 0;
    for pool in pools {
        let subject = format!("AddressPool {}/{}", pool.namespace, pool.name);
        match condition(&pool.conditions, READY) {
            None => out.add(
                Severity::Warning,
                &subject,
                "NotReconciled",
                "no coordinator has seen it",
                NO_COORDINATOR,
            ),
            Some(ready) if ready.status == "True" => sound += 1,
            Some(ready) => {
                // Those that have their addresses lack nothing.
                let severity = if ["Exhausted", "InUse"].contains(&ready.reason.as_str()) {
                    Severity::Warning
                } else {
                    Severity::Error
                };
                let (cause, remedy) = split(&ready.message);
                out.add(severity, &subject, &ready.reason, cause, remedy.unwrap_or("correct its spec"));
            }
        }
    }
    if sound > 0 {
        out.ok("Pools", &format!("{sound} of {} have free addresses", pools.len()));
    }
}

/// One finding for each reason, however many servers share it.
fn servers(out: &mut Findings, kind: &str, all: &[&Summary], busy_before: UnixTime) {
    let mut stuck = BTreeMap::<_, Vec<_>>::new();
    for server in all {
        let Some(ready) = failing(&server.conditions, READY).filter(|it| it.reason != "Maintenance") else {
            continue;
        };
        let is_fault = server.has_error || (kind == "OOB" && ready.reason != "SettingUp");
        if is_fault || seconds(ready.last_transition_time.0) <= busy_before {
            stuck.entry((&server.namespace, &ready.reason)).or_default().push((server.name.as_str(), ready));
        }
    }
    if stuck.is_empty() && !all.is_empty() {
        out.ok(&format!("{kind}s"), &format!("none of {} is stuck", all.len()));
    }
    for ((namespace, reason), servers) in stuck {
        let (names, (first, ready)) = (servers.iter().map(|(name, _)| *name).collect::<Vec<_>>(), servers[0]);
        let explain = format!("`lcmctl explain -n {namespace} {first}` shows its timeline");
        let (cause, remedy) = split(&ready.message);
        let message = format!(
            "{}not ready since {}: {cause}",
            if names.len() > 1 { "the first is " } else { "" },
            ready.last_transition_time.0
        );
        let remedy = remedy.map_or(explain.clone(), |remedy| format!("{remedy}. {explain}"));
        out.add(
            Severity::Warning,
            &format!("{kind} {namespace}/{}", some_of(&names)),
            reason,
            &message,
            &remedy,
        );
    }
}
