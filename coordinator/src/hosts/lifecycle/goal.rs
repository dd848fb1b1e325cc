//! What a host is to become, given what is on its disk.

use rackwright_api::keys;
use rackwright_protocol::{bmc::Fingerprint, report::Problem};

use super::inspection;
use crate::{
    demand,
    hosts::{
        Host, Node, Stage,
        record::{Disk, Goal, Record},
        spec,
    },
    scene::Scene,
    seeder,
};

pub fn goal(scene: &Scene, host: &Host, record: &Record) -> Result<Option<Goal>, Problem> {
    let wanted = &host.object.spec;
    if wanted.externally_provisioned == Some(true) {
        return Ok(None);
    }
    if let Some(node) = host.node.as_ref().filter(|_| !host.is_deleted()) {
        return of_node(scene, host, node, record);
    }
    // Which disk Harvester wrote is known only by a name that may have changed since.
    let is_harvesters = record.is_harvesters();
    let keeps_data =
        is_harvesters || spec::keeps_data(wanted) || demand::keeps_data(scene.world, host.object);
    let deprovision = if keeps_data { Goal::Release } else { Goal::Clean };
    let confirmed = host.annotation(keys::CONFIRM_WIPE) == Some(&host.name);
    let releasing = record.operation.as_ref().is_some_and(|last| last.goal == Goal::Release);
    Ok(match (wanted.image.as_ref().filter(|_| !host.is_deleted()), &record.disk) {
        (Some(image), Disk::Installed { url, .. }) if image.url == *url => None,
        (Some(image), _) => Some(Goal::Install(spec::image(image)?)),
        // A node never had an image in its spec, so the lack of one asks for nothing.
        (None, Disk::Installed { .. } | Disk::Damaged)
            if is_harvesters && !host.is_deleted() && !releasing =>
        {
            None
        }
        (None, Disk::Installed { .. } | Disk::Damaged) => Some(deprovision),
        (None, Disk::Unexplained { .. }) if confirmed => Some(deprovision),
        (None, Disk::Untouched) => inspection::is_wanted(scene, host, record).then_some(Goal::Inspect),
        (None, Disk::Unexplained { .. }) => None,
    })
}

fn of_node(scene: &Scene, host: &Host, node: &Node, record: &Record) -> Result<Option<Goal>, Problem> {
    match node.stage {
        Stage::Leaving => Ok(record.is_occupied().then_some(Goal::Release)),
        Stage::Withdrawn | Stage::Abandoned => Ok(None),
        _ if host.object.spec.image.is_some() => {
            let remedy = "remove spec.image, or take the host's Inventory out of that Cluster";
            Err(Problem::new(
                "ClaimedByCluster",
                format!("the host is a node of Cluster {}; {remedy}", node.cluster),
            ))
        }
        Stage::Claimed => Ok(None),
        Stage::Started if record.holds(&node.cluster) => Ok(None),
        Stage::Started => {
            let handover = seeder::handover(scene.world, scene.namespace, node, record)?;
            let order =
                serde_json::to_vec(&handover).expect("a handover holds only types that JSON can write");
            let (cluster, digest) = (node.cluster.clone(), hex::encode(&Fingerprint::of(&order).0[..8]));
            Ok(Some(Goal::Join { cluster, claim: node.claim, digest }))
        }
    }
}
