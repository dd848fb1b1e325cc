//! A pass over a namespace's Metal3Hosts and deployments.

use super::{CLAIM_ROUNDS, RECONNECT_GRACE, Tally};
use crate::{cluster, context::Context, demand, racks, world::World, write::Write};
use anyhow::Result;
use kube::{CustomResourceExt, ResourceExt};
use rackwright_api::{BareMetalHost, Metal3Host, Metal3HostDeployment, Rack};
use rackwright_protocol::now;

pub async fn pass(context: &Context, namespace: &str, tally: &mut Tally) {
    let deletions = deleted_demands(context, namespace).await.map_err(|error| tally.error = Some(error));
    let deletions = deletions.unwrap_or_default();
    let system_namespace = &context.options.system_namespace;
    let decide = |world: &World, stage: fn(&demand::Pass) -> Vec<Write>| {
        // The rack whose agent dials first must not get all the hosts.
        let is_awaited = |rack: &Rack| {
            rack.spec.namespace == namespace
                && !world.agents.contains_key(&rack.name_any())
                && racks::agent_key(world, rack, system_namespace).is_some()
        };
        let is_early = context.started.elapsed() < RECONNECT_GRACE && world.racks.all().any(is_awaited);
        let pass = demand::Pass { world, namespace, system_namespace, deletions: &deletions, now: now() };
        if is_early { Vec::new() } else { stage(&pass) }
    };
    for _ in 0..CLAIM_ROUNDS {
        let before = tally.done;
        for stage in demand::STAGES {
            let writes = tally.think(context, |world| decide(world, stage));
            tally.apply(context, writes.unwrap_or_default()).await;
        }
        if tally.done == before {
            break;
        }
    }
}

/// Only what was seen deleted before the API server was asked may have its hosts wiped.
async fn deleted_demands(context: &Context, namespace: &str) -> Result<demand::Deletions, String> {
    let (machines, deployments) = {
        let world = context.world();
        (
            demand::deleted(world.demands.within(namespace)),
            demand::deleted(world.deployments.within(namespace)),
        )
    };
    if machines.is_empty() && deployments.is_empty() {
        return Ok(demand::Deletions::new());
    }
    let crds = [Metal3Host::crd_name(), BareMetalHost::crd_name(), Rack::crd_name()];
    let is_wholesale = cluster::doomed(context, namespace, &crds, None).await?;
    let mut deletions: demand::Deletions =
        machines.into_iter().map(|(_, uid)| (uid, !is_wholesale)).collect();
    for (name, uid) in deployments {
        let spares_hosts = is_wholesale
            || cluster::doomed(context, namespace, &[Metal3HostDeployment::crd_name()], None).await?
            || cluster::is_orphaning(context, namespace, &name).await?;
        deletions.insert(uid, !spares_hosts);
    }
    Ok(deletions)
}
