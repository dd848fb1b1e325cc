//! A Metal3Host that is being deleted: its host is cleaned, then its addresses and the host go back.

use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{report::Problem, text};

use super::{Halt, Site, Standing, first, lend, prepare, status};
use crate::{conditions::READY, demand::deployment, hosts, meta::Meta, write::Notice, write::Write};

pub fn step(site: &Site, missing_kind: Option<&Problem>) -> Result<Standing, Halt> {
    let waits = |message: &str| Standing::deleting(Problem::new("Deleting", message), false);
    let Some(end) = Write::finalizer(site.machine, false) else {
        return Ok(waits("another finalizer holds it"));
    };
    let Some(is_meant) = site.pass.is_meant(site.machine) else {
        return Err(Halt::Writes(Vec::new()));
    };
    let is_abandoned = site.machine.is_true(keys::ABANDON);
    let untouched = |why: &str| {
        let message = format!("{why}, so its server is left as it is and its addresses are quarantined");
        Halt::from(end.clone().telling(Some(Notice::warning(Problem::new("Abandoned", message)))))
    };
    if !is_meant || site.host.is_some_and(|host| hosts::placement(host, site.pass.world).is_err()) {
        return Err(untouched("it is deleted along with its namespace, a CRD or its Rack"));
    }
    if let Some(why) = missing_kind {
        return if is_abandoned { Err(untouched("it was abandoned")) } else { Ok(stuck(why.clone(), true)) };
    }
    first(lend::surplus(site))?;

    if !site.record.as_ref().is_some_and(|record| record.done) {
        match site.host {
            // Whether it is cleaned cannot be followed to the end, as the host is then gone.
            Some(host) if host.is_deleted() => return forsake(site, untouched("its host is being deleted")),
            Some(host) if is_used(site, host) && !is_clean(site, host) => {
                first(is_abandoned.then(|| lend::abandon(site, host)))?;
                first(lend::take_back(site, host))?;
                first(lend::pass_on(site, host, deployment::confirms_wipes(site.pass, site.machine)))?;
                let why = site.pass.silence(host).unwrap_or_else(|| status::host_wait(host));
                let failure = site.disk.as_ref().and_then(hosts::Record::given_up);
                let has_failed = failure.is_some_and(|failure| failure.reason == why.reason);
                return Ok(stuck(why, has_failed));
            }
            None if site.record.as_ref().is_some_and(|record| record.given.is_some()) => {
                return forsake(site, untouched("its host was abandoned or taken away"));
            }
            _ => {}
        }
    }
    if let Some(mut record) = site.record.clone() {
        record.done = true;
        record.lease(site.pass.world, site.pass.namespace, &[], false);
        site.keep(&record)?;
        if !record.leases.is_empty() {
            return Ok(waits("its addresses are going back to their pools"));
        }
    }
    first(site.host.filter(|host| !host.is_deleted()).map(|host| lend::free(site, host)))?;
    first(prepare::removals(site))?;
    Err(end.into())
}

/// Its addresses are not released.
fn forsake(site: &Site, end: Halt) -> Result<Standing, Halt> {
    first(prepare::removals(site))?;
    Err(end)
}

fn is_used(site: &Site, host: &BareMetalHost) -> bool {
    site.record.as_ref().is_some_and(|record| record.given.is_some())
        || host.spec.image.is_some()
        || site.disk.as_ref().is_some_and(hosts::Record::is_live)
}

/// The status has to agree, as a host that has lost its record may yet be told of an install by its agent.
fn is_clean(site: &Site, host: &BareMetalHost) -> bool {
    let is_available = host.status.as_ref().is_some_and(|status| {
        let ready = rackwright_api::condition(&status.conditions, READY);
        status.provisioning.state == "available"
            && ready.is_some_and(|ready| ready.observed_generation == host.metadata.generation)
    });
    is_available
        && host.spec.image.is_none()
        && site.disk.as_ref().is_none_or(|it| !it.is_live() && !it.is_occupied())
}

fn stuck(why: Problem, is_fault: bool) -> Standing {
    let remedy = format!("To leave the server as it is, annotate the Metal3Host with {}=true", keys::ABANDON);
    Standing::deleting(
        Problem::new(&why.reason, format!("{}. {remedy}", text::clean(&why.message, 880))),
        is_fault,
    )
}
