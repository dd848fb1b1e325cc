use rackwright_api::{
    BareMetalHost, Condition,
    host::{BareMetalHostStatus, InstalledImage, Provisioning},
    keys,
};
use rackwright_protocol::{UnixTime, bmc::Power, report::Problem, text};

use super::{
    Host, Record,
    booted::{self, BOOTED},
    config_drive, hardware, left_untouched,
    lifecycle::{self, Step, Wait, inspection},
    placement,
    record::{Disk, Goal},
};
use crate::{
    conditions::{Conditions, READY},
    meta::Meta,
    scene::Scene,
    servers::{self, Server},
    world::{Tag, World},
    write::{Notice, Write},
};

const REGISTERING: &str = "registering";
const PROVISIONED: &str = "provisioned";
const INSPECTED: &str = "Inspected";

pub fn statuses(scene: &Scene) -> Vec<Write> {
    scene.hosts.iter().filter_map(|host| status(scene, host)).collect()
}

fn status(scene: &Scene, host: &Host) -> Option<Write> {
    let (step, old) = (lifecycle::step(scene, host, None), host.object.status.clone().unwrap_or_default());
    if step.lets_go {
        return None;
    }
    // With no word from the agent, nothing is known that the status does not already say.
    if scene.agent.is_none() {
        let is_current = scene.enrolled
            && old.oob.is_some()
            && rackwright_api::condition(&old.conditions, READY)
                .is_some_and(|ready| ready.observed_generation == host.object.metadata.generation);
        let wait = Wait { why: scene.halt.clone()?, error: false };
        return (!is_current || step.goal.is_some())
            .then(|| waiting(host.object, &with_way_out(host, wait), scene.now))?;
    }
    let server = host.server.as_ref().ok().and_then(|id| scene.servers.get(id));
    let (facts, record) = (server.and_then(|server| server.facts), step.record.as_ref());
    let image = match record.map(|record| &record.disk) {
        Some(Disk::Installed { url, checksum } | Disk::Unexplained { url, checksum }) => {
            Some(InstalledImage { url: url.clone(), checksum: checksum.clone() })
        }
        Some(Disk::Untouched | Disk::Damaged) => None,
        // It is one of the memories of an install.
        None => old.provisioning.image.clone(),
    };
    let mut status = BareMetalHostStatus {
        provisioning: Provisioning { state: state(host, server, &step).into(), image },
        powered_on: facts.is_some_and(|facts| facts.power == Some(Power::On)),
        hardware: facts.and_then(|facts| hardware::details(facts, record)),
        // It outlasts the OOB, to show that there was one.
        oob: server.map(|server| server.name.clone()).or(old.oob.clone().filter(|_| host.server.is_ok())),
        address: record.and_then(|record| record.address()).map(|address| address.to_string()),
        ..BareMetalHostStatus::default()
    };
    let wait = step.wait.map(|wait| with_way_out(host, wait));
    let mut notice = set_ready(host.object, &mut status, wait.as_ref(), scene.now);
    if status.provisioning.state == PROVISIONED {
        let booted =
            booted::condition(host.object, record.and_then(|record| record.call.as_ref()), scene.now);
        let why = Problem::new(&booted.reason, &booted.message);
        let is_news = Conditions::new(host.object, &old.conditions, scene.now).is_news(BOOTED, &why);
        if is_news && ["CalledHome", "NoCall"].contains(&why.reason.as_str()) {
            notice = notice.or(Some(Notice { warning: booted.status != "True", what: why }));
        }
        status.conditions.push(booted);
    }
    status.conditions.extend(server.and_then(|server| inspected(scene, host, server, record)));
    if let Some(why) = server
        .filter(|_| host.object.spec.online.is_some())
        .and_then(|server| servers::power(scene, server).overruled)
    {
        status.conditions.push(Conditions::new(host.object, &old.conditions, scene.now).make(
            servers::OVERRULED,
            true,
            &why,
        ));
    }
    replace(host.object, status, notice)
}

/// Only where an inspection has been asked for or has ended.
fn inspected(scene: &Scene, host: &Host, server: &Server, record: Option<&Record>) -> Option<Condition> {
    let blank = Record::blank(host.name.clone(), scene.name.clone(), server.record.id);
    let record = record.unwrap_or(&blank);
    let (holds, why) = if record.is_running() && record.operation.as_ref()?.goal == Goal::Inspect {
        return None;
    } else if inspection::is_requested(host) {
        (false, inspection::obstacle(scene, host, server, record)?)
    } else if let Some(why) = &record.inspection_failed {
        let remedy = format!("To try again, annotate this host with {}=", keys::INSPECT);
        (false, Problem::new(&why.reason, format!("{}. {remedy}", why.message)))
    } else {
        record.inspected.as_ref()?;
        (true, Problem::new(INSPECTED, "the installer has listed the hardware"))
    };
    let old = host.object.status.as_ref().map_or(&[][..], |status| &status.conditions);
    Some(Conditions::new(host.object, old, scene.now).make(INSPECTED, holds, &why))
}

fn state(host: &Host, server: Option<&Server>, step: &Step) -> &'static str {
    let record = step.record.as_ref();
    let inspected = server.and_then(|server| server.facts).is_some_and(|facts| facts.hardware.is_some());
    // An install that only waits for permission has not made the host any less available.
    let begun = record.is_some_and(|record| {
        record.is_running() || record.lease.is_some() || record.disk != Disk::Untouched
    });
    match (&step.goal, record.map_or(&Disk::Untouched, |record| &record.disk)) {
        _ if host.server.is_err() => REGISTERING,
        (Some(Goal::Install(_) | Goal::Join { .. }), _) if begun => "provisioning",
        (Some(Goal::Clean | Goal::Release), _) => "deprovisioning",
        (Some(Goal::Inspect), _) => "inspecting",
        (_, Disk::Installed { .. } | Disk::Unexplained { .. }) => PROVISIONED,
        _ if server.is_none() => REGISTERING,
        _ if !inspected => "inspecting",
        _ if host.object.spec.externally_provisioned == Some(true) => PROVISIONED,
        _ => "available",
    }
}

fn with_way_out(host: &Host, wait: Wait) -> Wait {
    let remedy =
        format!("To delete this host and leave its server as it is, annotate it with {}=true", keys::ABANDON);
    let why = Problem::new(&wait.why.reason, format!("{}. {remedy}", text::clean(&wait.why.message, 850)));
    if host.is_deleted() { Wait { why, ..wait } } else { wait }
}

fn set_ready(
    object: &BareMetalHost,
    status: &mut BareMetalHostStatus,
    wait: Option<&Wait>,
    now: UnixTime,
) -> Option<Notice> {
    let old = object.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let conditions = Conditions::new(object, old, now);
    let why = match (wait, status.provisioning.state.as_str()) {
        (Some(wait), _) => wait.why.clone(),
        (None, "available") => Problem::new("Available", "set spec.image to install this host"),
        (None, _) if object.spec.externally_provisioned == Some(true) => {
            Problem::new("ExternallyProvisioned", "only its power is managed")
        }
        (None, _) => Problem::new("Provisioned", "the image is installed"),
    };
    let (ready, error) = (conditions.make(READY, wait.is_none(), &why), wait.is_some_and(|wait| wait.error));
    status.operational_status = if error { "error" } else { "OK" }.into();
    status.error_message = if error { ready.message.clone() } else { String::new() };
    status.conditions = vec![ready];
    (error && conditions.is_news(READY, &why)).then(|| Notice::warning(why))
}

/// The old status with only a new reason to wait.
fn waiting(object: &BareMetalHost, wait: &Wait, now: UnixTime) -> Option<Write> {
    let mut status = object.status.clone().unwrap_or_default();
    if status.provisioning.state.is_empty() {
        status.provisioning.state = REGISTERING.into();
    }
    let lasting =
        status.conditions.iter().filter(|condition| [BOOTED, INSPECTED].contains(&condition.type_.as_str()));
    let lasting: Vec<_> = lasting.cloned().collect();
    let notice = set_ready(object, &mut status, Some(wait), now);
    status.conditions.extend(lasting);
    replace(object, status, notice)
}

fn replace(object: &BareMetalHost, status: BareMetalHostStatus, notice: Option<Notice>) -> Option<Write> {
    Write::status(object, status).map(|write| write.telling(notice))
}

/// Hosts that no Rack covers. They wait, and can be deleted with their servers untouched.
pub fn strays(world: &World, now: UnixTime) -> Vec<Write> {
    let stray = |object: &BareMetalHost| {
        if object.is_deleted() {
            return Some(
                Write::finalizer(object, false)?.telling(Some(left_untouched("the host's Rack is gone"))),
            );
        }
        let homeless = placement(object, world).err()?;
        let why = match config_drive::check_namespaces(object) {
            Err(foreign) => {
                Problem::new(&foreign.reason, format!("{}. Also, {}", foreign.message, homeless.message))
            }
            Ok(()) => homeless,
        };
        waiting(object, &Wait { why, error: true }, now)
    };
    world.hosts.tagged(&Tag::Stray).filter_map(stray).collect()
}
