//! Declared BMCs, and the one-shot actions that run on them.
//!
//! A BMCJob only creates its BMCTasks, one after another. A BMCTask is a part of its rack's Plan.

mod board;
mod job;
mod run;
mod task;

pub use job::{board_of, reconcile};
use kube::{Resource, ResourceExt};
use rackwright_api::{BaseboardManagement, BmcJob, job::Connection};
use rackwright_protocol::{
    ServerId, UnixTime,
    bmc::{Credentials, Protocol},
    plan::{Declaration, Target},
    report::Problem,
};
pub use run::Run;
pub use task::{order, sets_power};

use crate::{
    meta::Meta,
    racks,
    scene::Scene,
    seeder, servers,
    world::{Tag, World, key_of},
    write::Write,
};

pub fn changes(scene: &Scene) -> Vec<Write> {
    task::changes(scene)
}

pub fn statuses(scene: &Scene) -> Vec<Write> {
    let rack = Tag::Rack(scene.name.clone());
    let boards = scene.world.boards.tagged(&rack).filter_map(|board| board::status(scene, board));
    boards.chain(scene.world.tasks.tagged(&rack).filter_map(|task| task::status(scene, task))).collect()
}

pub fn strays(world: &World, now: UnixTime) -> Vec<Write> {
    let boards = world.boards.tagged(&Tag::Stray).filter_map(|board| board::stray(world, board, now));
    boards.chain(world.tasks.tagged(&Tag::Stray).filter_map(|task| task::stray(world, task, now))).collect()
}

/// The name of the Rack that covers a connection's BMC.
pub fn placement(world: &World, object: &impl Resource, connection: &Connection) -> Result<String, Problem> {
    racks::covering(world, object, &connection.host)
}

/// Those of the rack's Inventories, BaseboardManagements and unfinished tasks, with the name of each one's Secret.
pub fn declarations<'a>(scene: &Scene<'a>) -> Vec<(Declaration, &'a str)> {
    let rack = Tag::Rack(scene.name.clone());
    let boards = scene.world.boards.tagged(&rack).map(|board| &board.spec.connection);
    let tasks = scene
        .world
        .tasks
        .tagged(&rack)
        .filter(|task| Run::of(*task).ended.is_none())
        .map(|task| &task.spec.connection);
    let declare = |connection: &'a Connection| {
        let credentials = credentials(scene, connection).ok();
        let declaration = Declaration {
            target: target(connection),
            credentials,
            verify_certificate: !connection.insecure_tls,
            or_redfish: target(connection).protocol == Protocol::Ipmi,
        };
        (declaration, connection.auth_secret_ref.name.as_str())
    };
    seeder::connections(scene).chain(boards).chain(tasks).map(declare).collect()
}

/// Whether a BaseboardManagement leads to this server.
pub fn declares(scene: &Scene, id: ServerId) -> bool {
    boards_of(scene, id).next().is_some()
}

fn boards_of<'a>(scene: &Scene<'a>, id: ServerId) -> impl Iterator<Item = &'a BaseboardManagement> {
    let targets = scene.bmcs.get(&id.bmc).map_or(&[][..], |bmc| &bmc.targets);
    let boards = scene.world.boards.tagged(&Tag::Rack(scene.name.clone()));
    boards.filter(move |board| {
        targets.contains(&target(&board.spec.connection)) && locate(scene, &board.spec.connection) == Ok(id)
    })
}

/// Whether a job or a task has begun on this server and has not ended.
pub fn is_busy(scene: &Scene, id: ServerId) -> bool {
    task::running(scene, id).is_some() || current_job(scene, id).is_some()
}

/// Of the jobs that have begun on this server, the one whose tasks may run.
fn current_job<'a>(scene: &Scene<'a>, id: ServerId) -> Option<&'a BmcJob> {
    let jobs = boards_of(scene, id).flat_map(|board| scene.world.jobs.tagged(&Tag::Board(key_of(board))));
    let running = jobs.filter(|job| !job.is_deleted() && Run::of(*job).is_running());
    running.min_by_key(|job| (Run::of(*job).started, job.creation_timestamp(), job.name_any()))
}

fn target(connection: &Connection) -> Target {
    let port = connection.port.unwrap_or(Protocol::Ipmi.default_port());
    let protocol = if port == Protocol::Ipmi.default_port() { Protocol::Ipmi } else { Protocol::Redfish };
    Target { protocol, host: connection.host.to_ascii_lowercase(), port }
}

fn credentials(scene: &Scene, connection: &Connection) -> Result<Credentials, Problem> {
    let secret = &connection.auth_secret_ref;
    if secret.namespace.as_ref().is_some_and(|other| !other.is_empty() && other != scene.namespace) {
        let message =
            format!("authSecretRef names a Secret in another namespace; copy it to {}", scene.namespace);
        return Err(Problem::new("ForeignNamespace", message));
    }
    servers::declared_credentials(scene, "authSecretRef", &secret.name)
}

pub fn locate(scene: &Scene, connection: &Connection) -> Result<ServerId, Problem> {
    credentials(scene, connection)?;
    servers::locate(
        scene,
        &target(connection),
        connection.system.as_deref().map(|path| path.trim_end_matches('/')),
    )
}
