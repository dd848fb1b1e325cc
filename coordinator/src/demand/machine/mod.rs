//! Decides a Metal3Host's next step.

mod data;
mod lend;
mod prepare;
mod release;
mod status;

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, Metal3Host, demand::Metal3HostSpec, keys};
use rackwright_protocol::report::Problem;
use serde_json::json;
pub use status::{BOOTING, FAILED, RUNNING};

use self::{data::Slots, status::Standing};
use super::{Pass, Record, choose, choose::Market, invalid, render, selector};
use crate::{
    hosts,
    meta::Meta,
    write::{Verb, Write},
};

/// A host name's, and a label's.
const MAX_NAME: usize = 63;

/// Why a Metal3Host gets no further in this round.
enum Halt {
    /// It goes on once these are done.
    Writes(Vec<Write>),
    Stands(Standing),
}

impl From<Write> for Halt {
    fn from(write: Write) -> Self {
        Self::Writes(vec![write])
    }
}

impl From<Standing> for Halt {
    fn from(standing: Standing) -> Self {
        Self::Stands(standing)
    }
}

/// Halts for these, if there are any.
fn first(writes: impl IntoIterator<Item = Write>) -> Result<(), Halt> {
    let writes: Vec<Write> = writes.into_iter().collect();
    if writes.is_empty() { Ok(()) } else { Err(Halt::Writes(writes)) }
}

/// A Metal3Host with what it holds.
struct Site<'a> {
    pass: &'a Pass<'a>,
    machine: &'a Metal3Host,
    name: String,
    record: Option<Record>,
    host: Option<&'a BareMetalHost>,
    /// That host's own.
    disk: Option<hosts::Record>,
}

/// The oldest get their hosts first.
pub fn writes(pass: &Pass) -> Vec<Write> {
    let mut machines: Vec<&Metal3Host> = pass.world.demands.within(pass.namespace).collect();
    machines.sort_by_key(|machine| machine.creation_timestamp());
    let (mut market, mut slots, missing) = (Market::new(pass), Slots::new(pass), pass.missing_kind());
    let decide = |machine| {
        let site = Site::new(pass, machine);
        let outcome = match &missing {
            _ if machine.is_deleted() => release::step(&site, missing.as_ref()),
            Some(why) => Ok(Standing::failed(why.clone())),
            None => advance(&site, &mut market, &mut slots),
        };
        match outcome {
            Ok(standing) | Err(Halt::Stands(standing)) => {
                status::write(&site, standing).into_iter().collect()
            }
            Err(Halt::Writes(writes)) => writes,
        }
    };
    machines.into_iter().flat_map(decide).collect()
}

/// The faults of a spec that need no host to show.
pub fn check(pass: &Pass, spec: &Metal3HostSpec) -> Result<(), Problem> {
    hosts::image(&spec.image)?;
    selector::requirements(spec.host_selector.as_ref())?;
    let mut namespaces = spec.data_template.iter().flat_map(|template| &template.namespace);
    if namespaces.any(|named| !named.is_empty() && named != pass.namespace) {
        let message = format!("dataTemplate is in another namespace; copy it to {}", pass.namespace);
        return Err(Problem::new("ForeignNamespace", message));
    }
    render::check(pass, Some(spec), None, None)
}

/// Those, and the faults of the DataTemplate that it names.
pub fn check_with_template(pass: &Pass, spec: &Metal3HostSpec) -> Result<(), Problem> {
    check(pass, spec)?;
    let Some(named) = &spec.data_template else { return Ok(()) };
    render::check(pass, Some(spec), Some(prepare::template(pass, &named.name)?), None)
}

impl<'a> Site<'a> {
    fn new(pass: &'a Pass<'a>, machine: &'a Metal3Host) -> Self {
        let record = Record::of(machine);
        let host = choose::held(pass, machine, record.as_ref());
        Self { pass, machine, name: machine.name_any(), record, host, disk: host.and_then(hosts::Record::of) }
    }

    fn has(&self, annotation: &str) -> bool {
        self.machine.annotations().contains_key(annotation)
    }

    fn patch(&self, patch: serde_json::Value) -> Write {
        Write::new(Verb::Patch(patch), self.machine.clone())
    }

    /// Halts to store the record, if that has changed.
    fn keep(&self, record: &Record) -> Result<(), Halt> {
        first((Some(record) != self.record.as_ref()).then(|| record.store(self.machine)))
    }

    /// Whether the host has the image, or has been told to install it. Its data then stays as it was rendered.
    fn is_handed_over(&self, host: &BareMetalHost, record: &Record) -> bool {
        let (Some(given), url) = (&record.given, &self.machine.spec.image.url) else { return false };
        let disk = self.disk.as_ref();
        if disk.is_some_and(|disk| disk.has_installed(url)) {
            return true;
        }
        let is_reopened = disk.is_some_and(|disk| disk.given_up().is_some())
            && (self.has(keys::RETRY) || given.digest != prepare::digest(&self.machine.spec));
        host.spec.image.as_ref().is_some_and(|image| image.url == *url)
            && !is_reopened
            && prepare::has_secrets(self, given)
    }
}

fn advance<'a>(site: &Site<'a>, market: &mut Market<'a>, slots: &mut Slots) -> Result<Standing, Halt> {
    let Site { pass, machine, .. } = *site;
    if site.name.len() > MAX_NAME {
        return Ok(Standing::failed(invalid(format!("give it a name of at most {MAX_NAME} characters"))));
    }
    first(Write::finalizer(site.machine, true))?;
    first(lend::surplus(site))?;
    let (host, record) = match (site.host, &site.record) {
        (Some(host), Some(record)) => (host, record),
        (Some(host), None) => {
            let unknown = || Standing::pending(status::host_wait(host));
            let server = hosts::server_of(pass.world, host).ok_or_else(unknown)?;
            return Err(Record::new(site.name.clone(), host, server).store(machine).into());
        }
        (None, Some(record)) => return Ok(Standing::failed(lost(record))),
        (None, None) => {
            check(pass, &machine.spec).map_err(Standing::failed)?;
            return Err(lend::claim(machine, market.choose(machine).map_err(Standing::pending)?).into());
        }
    };
    if host.is_deleted() {
        return Ok(Standing::failed(lost(record)));
    }
    let id = Some(format!("metal3://{}", host.uid().unwrap_or_default()));
    first((machine.spec.provider_id != id).then(|| site.patch(json!({"spec": {"providerID": id}}))))?;
    if site.is_handed_over(host, record) {
        first(data::data(site, record, Some(Ok(()))))?;
    } else {
        check(pass, &machine.spec).map_err(Standing::failed)?;
        prepare::step(site, host, record, slots)?;
    }
    first(lend::hand_over(site, host, record))?;
    first(lend::pass_on(site, host, false))?;
    Ok(status::of_host(site, host))
}

/// No other host is installed in its place: the old one may still be running with its name and addresses.
fn lost(record: &Record) -> Problem {
    let remedy = format!(
        "for another, delete this Metal3Host and create it again without the annotation {}",
        keys::CLAIM
    );
    Problem::new("HostLost", format!("BareMetalHost {} was deleted or taken away; {remedy}", record.host))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{demand::Deletions, world::World};

    #[test]
    fn a_name_may_have_63_characters() {
        let (world, deletions) = (World::default(), Deletions::default());
        let pass =
            Pass { world: &world, namespace: "lab", system_namespace: "", deletions: &deletions, now: 0 };
        for (length, goes_on) in [(63, true), (64, false)] {
            let mut machine = Metal3Host::new(&"a".repeat(length), Metal3HostSpec::default());
            machine.metadata.namespace = Some("lab".into());
            let site = Site::new(&pass, &machine);
            // Its first step is to get its finalizer.
            let outcome = advance(&site, &mut Market::new(&pass), &mut Slots::new(&pass));
            assert_eq!(matches!(outcome, Err(Halt::Writes(_))), goes_on, "{length}");
        }
    }
}
