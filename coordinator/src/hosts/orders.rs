//! What hosts contribute to the Plan.

use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{
    bmc::{BootMode, Credentials},
    image::RootDeviceHints,
    plan::{BootFrom, Declaration, Operation, Reservation, Work},
    report::{Installed, Problem},
};

use super::{
    Host, Stage,
    booted::Call,
    config_drive,
    lifecycle::{checks, retry},
    record::{Disk, Goal, State},
    spec,
};
use crate::{
    meta::Meta,
    scene::Scene,
    seeder,
    servers::{self, Server},
};

/// How long an agent that is cut off may still begin an operation.
const VALID_SECONDS: u64 = 3600;

pub fn credentials(scene: &Scene, host: &BareMetalHost) -> Result<Credentials, Problem> {
    servers::declared_credentials(scene, "spec.bmc.credentialsName", &host.spec.bmc.credentials_name)
}

/// In order of precedence, each with the name of its Secret.
pub fn declarations<'a>(scene: &Scene<'a>) -> Vec<(Declaration, &'a str)> {
    let declare = |host: &Host<'a>| {
        let bmc = &host.object.spec.bmc;
        let declaration = Declaration {
            target: host.declared.as_ref()?.target.clone(),
            credentials: credentials(scene, host.object).ok(),
            verify_certificate: bmc.disable_certificate_verification != Some(true),
            or_redfish: false,
        };
        Some((declaration, bmc.credentials_name.as_str()))
    };
    scene.hosts.iter().filter_map(declare).collect()
}

pub fn reservation(scene: &Scene, host: &Host) -> Option<Reservation> {
    let record = host.record.as_ref()?;
    let is_proxied = record.lease.is_none() && record.is_live() && !scene.config.proxy_cidrs.is_empty();
    let assignment = if is_proxied { None } else { Some(record.assignment(scene.world, scene.namespace)?) };
    let mac = host.boot_mac().or(record.mac.filter(|_| !record.is_running()));
    let Some(node) = &host.node else {
        return Some(Reservation { assignment, hostname: config_drive::default_hostname(host.object), mac });
    };
    let cluster = scene.world.clusters.get(scene.namespace, &node.cluster);
    let assignment = assignment
        .map(|own| cluster.map_or(own.clone(), |cluster| seeder::with_nameservers(&cluster.spec, own)));
    let hostname = seeder::hostname(&node.inventory, scene.namespace).ok()?;
    // Whatever runs on the server until then must not take an address that is given back unseen.
    node.has_begun(record).then_some(Reservation { assignment, hostname, mac })
}

/// So that an agent with a new store becomes one of the memories of an install again.
pub fn installed(host: &Host) -> Option<Installed> {
    let record = host.record.as_ref().filter(|record| !record.is_running())?;
    let (Disk::Installed { url, checksum } | Disk::Unexplained { url, checksum }) = record.disk.clone()
    else {
        return None;
    };
    Some(Installed {
        url,
        checksum,
        mac: record.mac,
        address: record.address(),
        call: record.call.as_ref().map(Call::for_agent),
        tenant: record.tenant.clone(),
    })
}

pub fn operation(scene: &Scene, host: &Host, server: &Server) -> Option<Operation> {
    let record = host.record.as_ref().filter(|record| record.is_running())?;
    let (operation, wanted) = (record.operation.as_ref()?, &host.object.spec);
    let is_dismissed =
        host.is_deleted() || host.node.as_ref().is_some_and(|node| node.stage == Stage::Leaving);
    let work = match &operation.goal {
        // Harvester's installer says nothing until it ends, and may never.
        Goal::Join { .. } if operation.state == State::Aborting && is_dismissed => Work::GiveUp,
        // Aborting it would power the host off.
        Goal::Inspect
            if operation.oob != server.name
                || server.in_maintenance()
                || wanted.externally_provisioned == Some(true)
                || host.annotation(keys::INSPECT).is_some_and(|value| !value.trim().is_empty())
                || checks::permission(scene, host, server).is_err() =>
        {
            Work::GiveUp
        }
        _ if operation.state == State::Aborting || operation.oob != server.name => Work::Abort,
        Goal::Install(image) => match config_drive::render(scene.world, host.object) {
            Ok(config_drive) => Work::Install {
                image: image.clone(),
                hints: spec::hints(wanted),
                config_drive,
                keep_data: spec::keeps_data(wanted),
                call_home: wanted.image.as_ref().is_none_or(|image| image.cloud_init != Some(false)),
                tenant: record.tenant.clone(),
            },
            Err(_) => Work::Abort,
        },
        Goal::Join { .. } => {
            let handover =
                host.node.as_ref().map(|node| seeder::handover(scene.world, scene.namespace, node, record));
            handover.and_then(Result::ok).map_or(Work::Abort, |handover| Work::Handover(handover.into()))
        }
        Goal::Clean => {
            // Those of the install, unless a disk has since been named for an agent that no longer knows it.
            let now = spec::hints(wanted);
            let names_disk = |hints: &RootDeviceHints| hints.serial_number.is_some() || hints.wwn.is_some();
            let then = record.hints.clone().filter(|then| names_disk(then) || !names_disk(&now));
            Work::Clean { hints: then.unwrap_or(now), erase: spec::erase(wanted) }
        }
        Goal::Release => Work::Release,
        Goal::Inspect => Work::Inspect,
    };
    let boot_mode = match &host.node {
        Some(node) if !node.efi => BootMode::Legacy,
        Some(_) => BootMode::Uefi,
        None => spec::boot_mode(wanted).unwrap_or(BootMode::Uefi),
    };
    Some(Operation {
        id: operation.id,
        store: operation.store,
        expires: operation.at.saturating_add(VALID_SECONDS),
        boot_mode,
        boot_from: if host.virtual_media && operation.goal.boots_installer() {
            BootFrom::VirtualMedia
        } else {
            BootFrom::Network
        },
        pause_seconds: if operation.retries > 0 { retry::PAUSE_SECONDS } else { 0 },
        skip_preflight: host.object.is_true(keys::SKIP_PREFLIGHT),
        work,
    })
}
