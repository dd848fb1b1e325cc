//! A rack's pass: its changes, then its Plan, then its statuses.

use super::{RECONNECT_GRACE, Tally};
use crate::{
    cluster, context::Context, firmware, hardware, hosts, jobs, meta::Meta, plan, racks, scene::Scene,
    seeder, servers, world::Tag,
};
use kube::{CustomResourceExt, ResourceExt};
use rackwright_api::{BareMetalHost, Rack};
use rackwright_protocol::{now, report::Problem};

/// Rounds of changes before a rack's Plan and statuses get their turn. A new server takes three.
const ROUNDS: usize = 4;

pub async fn pass(context: &Context, name: &str, tally: &mut Tally) {
    evict_if_replaced(context, name);
    // Only hosts seen deleted before the API server was asked may be wiped for it.
    let mut deletions = hosts::Deletions::default();
    if let Some((namespace, hosts)) = deleted_hosts(context, name) {
        match cluster::doomed(context, &namespace, &[BareMetalHost::crd_name(), Rack::crd_name()], Some(name))
            .await
        {
            Ok(wholesale) => deletions = hosts::Deletions { hosts, wholesale },
            Err(error) => tally.error = Some(error),
        }
    }
    for _ in 0..ROUNDS {
        let changes = look(context, name, &deletions, |scene| {
            // A task, an install and a flash that were let go in one round would not have seen each other.
            let tasks = jobs::changes(scene);
            let hosts = if tasks.is_empty() { hosts::changes(scene, &context.wipes) } else { Vec::new() };
            let flashes =
                if tasks.is_empty() && hosts.is_empty() { firmware::changes(scene) } else { Vec::new() };
            [servers::changes(scene), firmware::onboard(scene), seeder::changes(scene), tasks, hosts, flashes]
                .concat()
        });
        let before = tally.done;
        tally.apply(context, changes.unwrap_or_default()).await;
        if tally.done == before || tally.error.is_some() {
            break;
        }
    }

    // The stamp is in the Rack's status before the agent sees it, so no restart hands it out twice.
    let trouble = tally.error.as_ref().map(|error| Problem::new("WriteFailed", error));
    let decided =
        look(context, name, &deletions, |scene| racks::decide(scene, plan::compile(scene), trouble));
    let Some(racks::Decision { write, delivery }) = decided else { return };
    let (before, needed) = (tally.done, usize::from(write.is_some()));
    tally.apply(context, write.into_iter().collect()).await;
    if let Some((session, stamp, plan)) = delivery.filter(|_| tally.done == before + needed) {
        context.links.deliver(name, session, stamp, plan);
    }

    let statuses = look(context, name, &deletions, |scene| {
        [
            servers::statuses(scene),
            hosts::statuses(scene),
            jobs::statuses(scene),
            firmware::statuses(scene),
            seeder::statuses(scene),
            hardware::statuses(scene),
        ]
        .concat()
    });
    tally.apply(context, statuses.unwrap_or_default()).await;
}

fn look<T>(
    context: &Context,
    name: &str,
    deletions: &hosts::Deletions,
    decide: impl FnOnce(&Scene) -> T,
) -> Option<T> {
    let world = context.world();
    let rack = world.rack(name).filter(|_| world.is_synced())?;
    let scene = Scene::new(&world, rack, &context.options.system_namespace, deletions, now());
    let awaited = scene.agent.is_none() && scene.enrolled && context.started.elapsed() < RECONNECT_GRACE;
    // A host that is being deleted must not wait for that.
    (!awaited || !deletions.hosts.is_empty()).then(|| decide(&scene))
}

fn deleted_hosts(context: &Context, name: &str) -> Option<(String, Vec<String>)> {
    let world = context.world();
    let deleted = world.hosts.tagged(&Tag::Rack(name.into())).filter(|host| host.is_deleted());
    let uids: Vec<String> = deleted.filter_map(ResourceExt::uid).collect();
    Some((world.rack(name).filter(|_| !uids.is_empty())?.spec.namespace.clone(), uids))
}

/// Cuts off an agent whose Rack is gone or has another agent now, and drops what it said.
fn evict_if_replaced(context: &Context, name: &str) {
    let session = {
        let world = context.world();
        let Some(agent) = world.agents.get(name).filter(|_| world.is_synced()) else { return };
        let enrolled = world
            .rack(name)
            .and_then(|rack| racks::agent_key(&world, rack, &context.options.system_namespace));
        if enrolled == Some(agent.certificate.key) {
            return;
        }
        agent.session
    };
    context.links.hang_up(name, session);
    context.change(|world| world.agents.retain(|_, agent| agent.session != session));
}
