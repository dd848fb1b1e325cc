//! Decides what is wrong with an installation, and what to do about it.

mod fleet;

use std::collections::BTreeMap;

use k8s_openapi::{api::coordination::v1::Lease, jiff::Timestamp};
use kube::CustomResourceExt;
use rackwright_api::{AddressPool, BareMetalHost, Oob, Rack, keys};
use rackwright_protocol::{UnixTime, text};
use serde::Serialize;

use super::facts::{Coordinator, CrdState, Facts, Installation, Read};

const DAY: u64 = 86_400;
/// A new CA means a new token for every agent, which takes planning.
const AUTHORITY_NOTICE: u64 = 180 * DAY;
/// Four times the Lease's length, since this machine's clock is compared with the leader's.
const STALE_LEASE: u64 = 60;
/// Of objects with the same fault.
const MOST_NAMED: usize = 5;
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Ok,
    Warning,
    Error,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub subject: String,
    /// One word in CamelCase. That of a condition, where the finding rests on one.
    pub reason: String,
    pub message: String,
    /// Only what is in order has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn ok(&mut self, subject: &str, message: &str) {
        self.add(Severity::Ok, subject, "Ok", message, "");
    }

    /// Much of the text is foreign.
    fn add(&mut self, severity: Severity, subject: &str, reason: &str, message: &str, remedy: &str) {
        let [subject, reason, message, remedy] =
            [subject, reason, message, remedy].map(|part| text::clean(part, 2500));
        self.0.push(Finding {
            severity,
            subject,
            reason,
            message,
            remedy: Some(remedy).filter(|it| !it.is_empty()),
        });
    }

    /// What could not be read is not thereby in order.
    fn seen<'a, T>(&mut self, subject: &str, read: &'a Read<T>) -> Option<&'a T> {
        let remedy = "run the doctor as somebody who may read that, or try again";
        read.as_ref()
            .map_err(|why| {
                self.add(Severity::Warning, subject, "NotChecked", &format!("not checked: {why}"), remedy)
            })
            .ok()
    }
}

/// A server that has been busy for over `stuck_after` seconds counts as stuck.
pub fn judge(facts: &Facts, now: UnixTime, stuck_after: u64) -> Vec<Finding> {
    let mut out = Findings::default();
    match &facts.cluster {
        Ok(installation) => out.ok("Kubernetes", &format!("{} answers", installation.kubernetes)),
        Err(why) => {
            let remedy = "check KUBECONFIG and --context; in standalone mode, start the coordinator";
            out.add(Severity::Error, "Kubernetes", "Unreachable", why, remedy);
        }
    }
    coordinator(&mut out, &facts.api);
    let Ok(installation) = &facts.cluster else { return out.0 };
    crds(&mut out, installation);
    authority(&mut out, installation, now);
    if let Some(Some(lease)) = out.seen("Leader", &installation.lease) {
        leader(&mut out, lease, &facts.api, now);
    }
    fleet::judge(&mut out, installation, now, stuck_after);
    out.0
}

fn coordinator(out: &mut Findings, api: &Coordinator) {
    let (severity, reason, message, remedy) = match api {
        Coordinator::Ready => return out.ok("Coordinator", "its API is ready, and takes your credentials"),
        Coordinator::Misconfigured(why) => (
            Severity::Error,
            "Misconfigured",
            why.as_str(),
            "set all of LCMCTL_SERVER, LCMCTL_CA and LCMCTL_TOKEN, or none and use a working kubeconfig",
        ),
        Coordinator::Unreachable(why) => (
            Severity::Error,
            "Unreachable",
            why.as_str(),
            "check that it runs, that its --api-name has a name that you can reach, and any LCMCTL_SERVER and LCMCTL_CA",
        ),
        Coordinator::NotReady => (
            Severity::Error,
            "NotReady",
            "it answers, and is starting, standing by or cut off from Kubernetes",
            "read its log, or point LCMCTL_SERVER at the leader",
        ),
        Coordinator::Refuses(why) => (
            Severity::Error,
            "Refused",
            why.as_str(),
            "log in, by kubeconfig or LCMCTL_TOKEN, as somebody who may list oobs and baremetalhosts",
        ),
    };
    out.add(severity, "Coordinator", reason, message, remedy);
}

fn crds(out: &mut Findings, installation: &Installation) {
    let Some(crds) = out.seen("CRDs", &installation.crds) else { return };
    let essential = [Rack::crd_name(), Oob::crd_name(), BareMetalHost::crd_name(), AddressPool::crd_name()];
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    crds.iter().for_each(|(name, state)| groups.entry(*state).or_default().push(name));
    for (state, names) in groups {
        let is_essential = names.iter().any(|name| essential.contains(name));
        let severity =
            if is_essential && state != CrdState::Other { Severity::Error } else { Severity::Warning };
        let (reason, what, remedy) = match state {
            CrdState::Current => {
                out.ok("CRDs", &format!("{} of {} are current", names.len(), crds.len()));
                continue;
            }
            CrdState::Missing => (
                "CrdMissing",
                "missing".into(),
                "start the coordinator, which installs them, and read its log. A family that it has switched off needs none".into(),
            ),
            CrdState::Foreign => (
                "CrdForeign",
                "another product's, so their controllers are off".into(),
                format!("stop that product, then run `kubectl label crd {} {}={} --overwrite`", names.join(" "), keys::CRD_OWNER, keys::PRODUCT),
            ),
            CrdState::Other => (
                "CrdDiffers",
                format!("not installed by a coordinator of this lcmctl's version, {VERSION}"),
                "run a coordinator and an lcmctl of one version. A family that it has switched off is left as it is".to_owned(),
            ),
        };
        out.add(severity, "CRDs", reason, &format!("{what}: {}", some_of(&names)), &remedy);
    }
}

fn authority(out: &mut Findings, installation: &Installation, now: UnixTime) {
    match out.seen("CA", &installation.authority) {
        None => {}
        Some(None) => {
            let message = format!(
                "no certificate is in the ConfigMap {}/{}",
                installation.system_namespace,
                keys::AUTHORITY
            );
            out.add(
                Severity::Error,
                "CA",
                "CaMissing",
                &message,
                "start or restart the coordinator, or give its --system-namespace",
            );
        }
        Some(Some(expires)) if *expires > now + AUTHORITY_NOTICE => {
            out.ok("CA", &format!("valid until {}", text::time(*expires)))
        }
        Some(Some(expires)) => {
            let severity = if *expires <= now { Severity::Error } else { Severity::Warning };
            let remedy =
                "give the coordinator a new CA, and then every agent a new token from `lcmctl rack token`";
            out.add(
                severity,
                "CA",
                "CaExpiry",
                &format!("it is valid only until {}", text::time(*expires)),
                remedy,
            );
        }
    }
}

fn leader(out: &mut Findings, lease: &Lease, api: &Coordinator, now: UnixTime) {
    let spec = lease.spec.clone().unwrap_or_default();
    let renewed = spec.renew_time.map_or(0, |time| seconds(time.0));
    match spec.holder_identity.filter(|holder| !holder.is_empty() && renewed + STALE_LEASE >= now) {
        Some(holder) => out.ok("Leader", &format!("{holder} holds the Lease")),
        None => {
            // A ready coordinator leads, or takes no part in elections.
            let is_led = matches!(api, Coordinator::Ready | Coordinator::Refuses(_));
            let message =
                format!("nobody holds the Lease, which was last renewed at {}", text::time(renewed));
            let remedy = format!(
                "read the coordinators' logs, and check this machine's clock. If none has --leader-elect any more, delete the Lease {}",
                keys::LEASE
            );
            out.add(
                if is_led { Severity::Warning } else { Severity::Error },
                "Leader",
                "NoLeader",
                &message,
                &remedy,
            );
        }
    }
}

fn seconds(time: Timestamp) -> UnixTime {
    time.as_second().try_into().unwrap_or(0)
}

fn some_of(names: &[&str]) -> String {
    let named = names[..names.len().min(MOST_NAMED)].join(", ");
    if names.len() > MOST_NAMED { format!("{named} and {} more", names.len() - MOST_NAMED) } else { named }
}

#[cfg(test)]
mod tests;
