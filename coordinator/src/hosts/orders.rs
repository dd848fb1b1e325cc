//! What hosts contribute to the Plan.

use rackwright_api::BareMetalHost;
use rackwright_protocol::{
    bmc::{BootMode, Credentials},
    plan::{Assignment, Declaration, Operation, Reservation, Work},
    report::{Installed, Problem},
};

use super::{
    Host, config_drive,
    record::{Disk, Goal, State},
    spec,
};
use crate::{
    ipam::{self, Layout},
    scene::Scene,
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
        };
        Some((declaration, bmc.credentials_name.as_str()))
    };
    scene.hosts.iter().filter_map(declare).collect()
}

pub fn reservation(scene: &Scene, host: &Host) -> Option<Reservation> {
    let record = host.record.as_ref()?;
    let (address, pool) =
        (record.address()?, scene.world.pools.get(scene.namespace, &record.lease.as_ref()?.pool)?);
    // A pool that has lost its status takes the record's word; one that names another owner does not.
    let allocated = pool
        .status
        .as_ref()
        .is_some_and(|status| status.address_allocation.contains_key(&address.to_string()));
    if allocated && ipam::address_of(pool, record.server) != Some(address) {
        return None;
    }
    let mac = host.boot_mac().or(record.mac.filter(|_| !record.is_running()));
    Some(Reservation {
        assignment: Some(Assignment { address, subnet: Layout::of(&pool.spec).ok()?.subnet }),
        hostname: host.name.clone(),
        mac,
    })
}

/// So that an agent with a new store becomes one of the memories of an install again.
pub fn installed(host: &Host) -> Option<Installed> {
    let record = host.record.as_ref().filter(|record| !record.is_running())?;
    let (Disk::Installed { url, checksum } | Disk::Unexplained { url, checksum }) = record.disk.clone()
    else {
        return None;
    };
    Some(Installed { url, checksum, mac: record.mac, address: record.address() })
}

pub fn operation(scene: &Scene, host: &Host, server: &Server) -> Option<Operation> {
    let record = host.record.as_ref().filter(|record| record.is_running())?;
    let (operation, wanted) = (record.operation.as_ref()?, &host.object.spec);
    let work = match &operation.goal {
        _ if operation.state == State::Aborting || operation.oob != server.name => Work::Abort,
        Goal::Install(image) => match config_drive::render(scene.world, host.object) {
            Ok(config_drive) => {
                Work::Install { image: image.clone(), hints: spec::hints(wanted), config_drive }
            }
            Err(_) => Work::Abort,
        },
        Goal::Clean => Work::Clean { hints: record.hints.clone().unwrap_or_else(|| spec::hints(wanted)) },
        Goal::Release => Work::Release,
    };
    let boot_mode = spec::boot_mode(wanted).unwrap_or(BootMode::Uefi);
    Some(Operation {
        id: operation.id,
        store: operation.store,
        expires: operation.at.saturating_add(VALID_SECONDS),
        boot_mode,
        work,
    })
}
