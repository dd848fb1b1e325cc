//! What hosts contribute to the Plan.

use std::collections::BTreeMap;

use rackwright_api::BareMetalHost;
use rackwright_protocol::{
    bmc::{BootMode, Credentials},
    plan::{Declaration, Operation, Reservation, Work},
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
    servers::{Server, Vault},
};

/// How long an agent that is cut off may still begin an operation.
const VALID_SECONDS: u64 = 3600;

pub fn credentials(scene: &Scene, host: &BareMetalHost) -> Result<Credentials, Problem> {
    let name = &host.spec.bmc.credentials_name;
    scene.world.secrets.get(scene.namespace, name).and_then(|secret| Vault::read(secret).current).ok_or_else(
        || {
            Problem::new(
                "SecretMissing",
                format!(
                    "spec.bmc.credentialsName: create the Secret {name} with the keys username and password"
                ),
            )
        },
    )
}

/// One for each address. The hosts are in order of precedence.
pub fn declarations(scene: &Scene) -> Vec<Declaration> {
    let mut declarations = BTreeMap::new();
    for (host, address) in scene.hosts.iter().filter_map(|host| Some((host, host.declared.as_ref()?))) {
        let declaration = declarations.entry(&address.target).or_insert_with(|| Declaration {
            target: address.target.clone(),
            credentials: None,
            verify_certificate: host.object.spec.bmc.disable_certificate_verification != Some(true),
        });
        declaration.credentials =
            declaration.credentials.take().or_else(|| credentials(scene, host.object).ok());
    }
    declarations.into_values().collect()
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
        address,
        subnet: Layout::of(&pool.spec).ok()?.subnet,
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
