//! A Cluster's token and passwords, and its hold on the Secrets with its BMCs' credentials.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use rackwright_api::Cluster;
use rackwright_protocol::report::Problem;
use rand::distr::{Alphanumeric, SampleString};
use serde_json::json;

use super::{is_kept_by, kept_by, members::Member};
use crate::{
    meta::Meta,
    world::{Key, Tag, World},
    write::{Verb, Write},
};

const TOKEN: &str = "token";
const PASSWORD: &str = "password.";
const LENGTH: usize = 16;
/// After a Cluster's name, it is the finalizer with which that Cluster keeps a Secret.
const HOLD: &str = ".clusters.rackwright.dev/credentials";

pub fn name(cluster: &Cluster) -> String {
    format!("{}-credentials", cluster.name_any())
}

/// The Secret of this name, unless it is somebody else's.
pub fn own<'a>(world: &'a World, cluster: &Cluster, name: &str) -> Result<Option<&'a Secret>, Problem> {
    match world.secrets.get(&cluster.namespace().unwrap_or_default(), name) {
        Some(secret) if !is_kept_by(secret, cluster) => Err(Problem::new(
            "NameTaken",
            format!("the Secret {name} is not this Cluster's; rename one of the two"),
        )),
        secret => Ok(secret),
    }
}

fn value(world: &World, cluster: &Cluster, key: &str) -> Option<String> {
    let bytes = own(world, cluster, &name(cluster)).ok()??.data.as_ref()?.get(key)?.0.clone();
    String::from_utf8(bytes).ok().filter(|text| !text.is_empty())
}

pub fn token(world: &World, cluster: &Cluster) -> Option<String> {
    value(world, cluster, TOKEN)
}

pub fn password(world: &World, cluster: &Cluster, inventory: &str) -> Option<String> {
    value(world, cluster, &format!("{PASSWORD}{inventory}"))
}

/// Brings the Secret to hold the token, and a password for each member. Nothing that a node may already have
/// is made up anew; the statuses are a second memory of it.
pub fn upkeep(
    world: &World,
    cluster: &Cluster,
    members: &[Member],
    is_founded: bool,
) -> Result<Option<Write>, Problem> {
    let (name, fresh) = (name(cluster), || Alphanumeric.sample_string(&mut rand::rng(), LENGTH));
    let old = own(world, cluster, &name)?;
    let token = token(world, cluster).or_else(|| cluster.status.as_ref()?.token.clone());
    let token = token.or_else(|| (!is_founded).then(fresh)).ok_or_else(|| {
        let remedy = format!(
            "restore the Secret {name}, with the annotation {}={} and the key {TOKEN}",
            rackwright_api::keys::CLUSTER,
            cluster.name_any()
        );
        Problem::new("TokenLost", format!("the token that the nodes were given is gone; {remedy}"))
    })?;
    let passwords = members.iter().filter_map(|member| {
        let inventory = &member.node.inventory;
        let shown = || {
            let found = world.inventories.get(cluster.metadata.namespace.as_ref()?, inventory)?;
            found.status.as_ref()?.generated_password.clone().filter(|_| member.has_begun())
        };
        let known = password(world, cluster, inventory).or_else(shown);
        Some((
            format!("{PASSWORD}{inventory}"),
            known.or_else(|| (!member.is_installed() && !member.is_being_installed()).then(fresh))?,
        ))
    });
    let mut data: BTreeMap<_, _> = old.and_then(|old| old.data.clone()).unwrap_or_default();
    // A node that was installed keeps its password for as long as it is in the spec, even while its host is away.
    let is_named = |name: &str| cluster.spec.nodes.iter().any(|node| node.inventory_reference.name == name);
    data.retain(|key, _| key.strip_prefix(PASSWORD).is_none_or(is_named));
    data.extend(passwords.chain([(TOKEN.into(), token)]).map(|(key, text)| (key, ByteString(text.into()))));
    let data = Some(data);
    Ok(match old {
        Some(old) => (old.data != data).then(|| Write::new(Verb::Replace, Secret { data, ..old.clone() })),
        None => Some(Write::new(
            Verb::Create,
            Secret { metadata: kept_by(cluster, name), data, ..Secret::default() },
        )),
    })
}

/// The Clusters that hold this Secret.
pub fn holders(secret: &Secret) -> impl Iterator<Item = Key> {
    let names = secret.finalizers().iter().filter_map(|finalizer| finalizer.strip_suffix(HOLD));
    names.map(|name| (secret.namespace().unwrap_or_default(), name.into()))
}

/// Deleting a whole manifest deletes the BMCs' Secrets too, and they are needed to power the nodes off.
pub fn holds(world: &World, cluster: &Key, members: &[Member]) -> Vec<Write> {
    let secret_of = |member: &Member| {
        let inventory = world.inventories.get(&cluster.0, &member.node.inventory)?;
        Some(inventory.spec.baseboard_spec.connection.auth_secret_ref.name.clone())
    };
    let (needed, hold): (BTreeSet<String>, _) =
        (members.iter().filter_map(secret_of).collect(), format!("{}{HOLD}", cluster.1));
    let set = |secret: &Secret, finalizers: Vec<&String>| {
        Write::new(Verb::Patch(json!({"metadata": {"finalizers": finalizers}})), secret.clone())
    };
    let spare = world
        .secrets
        .tagged(&Tag::Cluster(cluster.clone()))
        .filter(|held| !needed.contains(&held.name_any()));
    let spare =
        spare.map(|held| set(held, held.finalizers().iter().filter(|other| **other != hold).collect()));
    let loose = needed.iter().filter_map(|name| world.secrets.get(&cluster.0, name));
    let loose = loose.filter(|secret| !secret.is_deleted() && !secret.finalizers().contains(&hold));
    spare
        .chain(loose.map(|secret| set(secret, secret.finalizers().iter().chain([&hold]).collect())))
        .collect()
}
