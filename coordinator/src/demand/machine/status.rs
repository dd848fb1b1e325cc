//! Where a Metal3Host stands, and its status.

use kube::ResourceExt;
use rackwright_api::{
    BareMetalHost, Condition,
    demand::{HostAddress, Metal3HostStatus},
};
use rackwright_protocol::report::Problem;

use super::{Site, prepare};
use crate::{
    conditions::{Conditions, READY},
    demand::record::Slot,
    hosts,
    write::{Notice, Write},
};

const PENDING: &str = "Pending";
const PROVISIONING: &str = "Provisioning";
pub const BOOTING: &str = "Booting";
pub const RUNNING: &str = "Running";
pub const FAILED: &str = "Failed";
const DELETING: &str = "Deleting";

pub struct Standing {
    phase: &'static str,
    is_ready: bool,
    is_fault: bool,
    why: Problem,
}

impl Standing {
    fn new(phase: &'static str, why: Problem) -> Self {
        Self { phase, is_ready: false, is_fault: phase == FAILED, why }
    }

    pub fn pending(why: Problem) -> Self {
        Self::new(PENDING, why)
    }

    pub fn failed(why: Problem) -> Self {
        Self::new(FAILED, why)
    }

    pub fn deleting(why: Problem, is_fault: bool) -> Self {
        Self { is_fault, ..Self::new(DELETING, why) }
    }
}

fn condition<'a>(host: &'a BareMetalHost, kind: &str) -> Option<&'a Condition> {
    rackwright_api::condition(&host.status.as_ref()?.conditions, kind)
}

fn quote(host: &BareMetalHost, condition: &Condition) -> Problem {
    Problem::new(&condition.reason, format!("BareMetalHost {}: {}", host.name_any(), condition.message))
}

fn current_wait(host: &BareMetalHost) -> Option<Problem> {
    let ready = condition(host, READY).filter(|ready| ready.observed_generation == host.metadata.generation);
    ready.filter(|ready| ready.status != "True").map(|ready| quote(host, ready))
}

/// What the host waits for.
pub fn host_wait(host: &BareMetalHost) -> Problem {
    current_wait(host).unwrap_or_else(|| {
        let (name, is_external) = (host.name_any(), host.spec.externally_provisioned == Some(true));
        match is_external {
            true => Problem::new(
                "ExternallyProvisioned",
                format!("BareMetalHost {name} is externallyProvisioned; unset that"),
            ),
            false => Problem::new("Starting", format!("BareMetalHost {name} is about to take its next step")),
        }
    })
}

/// For a host that has been given its image. A system that runs is ready whatever becomes of its BMC or its
/// rack's uplink.
pub fn of_host(site: &Site, host: &BareMetalHost) -> Standing {
    let (url, disk, status) = (&site.machine.spec.image.url, site.disk.as_ref(), host.status.as_ref());
    let is_shown =
        status.and_then(|status| status.provisioning.image.as_ref()).is_some_and(|it| it.url == *url);
    let is_installed = is_shown && disk.is_some_and(|disk| disk.has_installed(url));
    let Some(booted) = condition(host, hosts::BOOTED).filter(|_| is_installed) else {
        let wait = current_wait(host);
        let failure = disk.and_then(hosts::Record::given_up);
        let has_failed =
            wait.as_ref().zip(failure).is_some_and(|(wait, failure)| wait.reason == failure.reason);
        let why = site.pass.silence(host).filter(|_| !has_failed).unwrap_or_else(|| host_wait(host));
        return Standing::new(if has_failed { FAILED } else { PROVISIONING }, why);
    };
    let oob = status.and_then(|status| site.pass.world.oobs.get(site.pass.namespace, status.oob.as_ref()?));
    let is_off = oob.and_then(|oob| oob.status.as_ref()?.power.as_deref()) == Some("Off");
    match (booted.status.as_str(), booted.reason.as_str()) {
        ("False", "NoCall") => Standing::failed(quote(host, booted)),
        ("False", _) => Standing::new(BOOTING, quote(host, booted)),
        _ if is_off => {
            let message =
                format!("BareMetalHost {} is powered off; see its conditions and its OOB", host.name_any());
            Standing::new(RUNNING, Problem::new("PoweredOff", message))
        }
        _ => Standing { is_ready: true, ..Standing::new(RUNNING, quote(host, booted)) },
    }
}

pub fn write(site: &Site, Standing { phase, is_ready, is_fault, why }: Standing) -> Option<Write> {
    let (machine, record) = (site.machine, site.record.as_ref());
    let old = machine.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let conditions = Conditions::new(machine, old, site.pass.now);
    let given = record.and_then(|record| record.given.as_ref());
    let outdated = given.filter(|given| given.digest != prepare::digest(&machine.spec)).map(|_| {
        let message = "user, bootScript or dataTemplate has changed since the install; to bring that to the host, \
                       change image.url, or delete this Metal3Host and create it again";
        conditions.make("Outdated", true, &Problem::new("NotReinstalled", message))
    });
    let boot_lease = site
        .disk
        .as_ref()
        .and_then(|disk| Some((disk.lease.as_ref()?.pool.as_str(), disk.address()?.into())));
    let addresses =
        record.iter().flat_map(|record| record.addresses()).chain(boot_lease).map(|(pool, address)| {
            HostAddress { kind: "InternalIP".into(), address: address.to_string(), pool: pool.into() }
        });
    let status = Metal3HostStatus {
        phase: phase.into(),
        ready: is_ready,
        host: site.host.map(ResourceExt::name_any),
        rack: site.host.and_then(|host| hosts::placement(host, site.pass.world).ok()),
        addresses: addresses.collect(),
        data: record.and_then(|record| record.data.as_ref()).map(Slot::name),
        conditions: [conditions.make(READY, is_ready, &why)].into_iter().chain(outdated).collect(),
    };
    let notice = ((is_fault || is_ready) && conditions.is_news(READY, &why))
        .then_some(Notice { warning: is_fault, what: why });
    Write::status(machine, status).map(|write| write.telling(notice))
}
