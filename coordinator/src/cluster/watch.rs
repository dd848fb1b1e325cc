//! Keeps the world's caches current.

use std::{
    collections::{BTreeMap, BTreeSet},
    pin::pin,
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Result, bail};
use futures::{
    FutureExt, StreamExt,
    stream::{self, FuturesUnordered},
};
use k8s_openapi::{
    api::core::v1::Secret,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd,
};
use kube::{
    Api, CustomResourceExt, ResourceExt,
    core::{DeserializeGuard, PartialObjectMeta},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};
use rackwright_api::{
    AddressClaim, AddressPool, BareMetalHost, BaseboardManagement, BmcJob, BmcTask, Cluster, Data,
    DataTemplate, FirmwareCatalog, FirmwarePackage, FirmwareRollout, Hardware, Inventory, Machine,
    MachineType, Metal3Host, Metal3HostDeployment, Oob, OperatedAsset, Rack,
};
use rackwright_protocol::text;
use tokio::{sync::watch, time::timeout};

use super::{crds, describe, has_code};
use crate::{
    context::Context,
    world::{Availability, Kind, key_of},
};

/// Large and of no use here.
const OTHER_SECRETS: &str = "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token";
const RETRY: Duration = Duration::from_secs(2);
const RECHECK_OFF: Duration = Duration::from_secs(60);

/// Making them anew for each kind would hold up a new leader's first renewal of its Lease.
static CRDS: LazyLock<Vec<Crd>> = LazyLock::new(rackwright_api::crds);

pub async fn watch(context: &Context) -> Result<()> {
    // Unlike `select!`, this polls only the watch that has news.
    let mut watches = FuturesUnordered::from_iter([
        while_ours::<Rack>(context).boxed(),
        while_ours::<Oob>(context).boxed(),
        while_ours::<BareMetalHost>(context).boxed(),
        while_ours::<AddressPool>(context).boxed(),
        while_ours::<BaseboardManagement>(context).boxed(),
        while_ours::<BmcJob>(context).boxed(),
        while_ours::<BmcTask>(context).boxed(),
        while_ours::<Machine>(context).boxed(),
        while_ours::<MachineType>(context).boxed(),
        while_ours::<FirmwareCatalog>(context).boxed(),
        while_ours::<FirmwarePackage>(context).boxed(),
        while_ours::<FirmwareRollout>(context).boxed(),
        while_ours::<AddressClaim>(context).boxed(),
        while_ours::<Hardware>(context).boxed(),
        while_ours::<Inventory>(context).boxed(),
        while_ours::<Cluster>(context).boxed(),
        while_ours::<Metal3Host>(context).boxed(),
        while_ours::<Metal3HostDeployment>(context).boxed(),
        while_ours::<DataTemplate>(context).boxed(),
        while_ours::<Data>(context).boxed(),
        assets(context).boxed(),
        secrets(context).boxed(),
    ]);
    watches.select_next_some().await
}

async fn secrets(context: &Context) -> Result<()> {
    let (config, options) = (watcher::Config::default().fields(OTHER_SECRETS), &context.options);
    if options.rack_namespace.is_empty() {
        return follow::<Secret>(context, config, everywhere(context)).await;
    }
    let namespaces = options.rack_namespace.iter().chain([&options.system_namespace]);
    let parts = namespaces.map(|name| (Some(name.as_str()), Api::namespaced(context.client.clone(), name)));
    follow::<Secret>(context, config, parts.collect()).await
}

/// What each watch of a kind covers: one namespace, or all.
type Parts<'a, K> = BTreeMap<Option<&'a str>, Api<DeserializeGuard<K>>>;

fn everywhere<K: Kind>(context: &Context) -> Parts<'_, K> {
    [(None, Api::all(context.client.clone()))].into()
}

/// Follows a kind for as long as its CRD is Rackwright's.
async fn while_ours<K: Kind + CustomResourceExt>(context: &Context) -> Result<()> {
    let (sender, mut availability) = watch::channel(Availability::Pending);
    let follow_objects = async {
        loop {
            let state = availability.borrow_and_update().clone();
            if state == Availability::Ready {
                tokio::select! {
                    result = follow::<K>(context, watcher::Config::default(), everywhere(context)) => return result,
                    changed = availability.changed() => changed?,
                }
            } else {
                if let Availability::Off(why) = &state {
                    tracing::warn!("{why}");
                }
                context.change(|world| world.reset::<K>(state, Vec::new()));
                availability.changed().await?;
            }
        }
    };
    tokio::select! {
        result = follow_objects => result,
        result = follow_crd(context, K::crd_name(), &sender) => result,
    }
}

/// Keeps the CRD installed for their controller, wherever that runs.
async fn assets(context: &Context) -> Result<()> {
    let (sender, mut availability) = watch::channel(Availability::Pending);
    let note = async {
        loop {
            availability.changed().await?;
            let state = availability.borrow_and_update().clone();
            if let Availability::Off(why) = &state {
                tracing::warn!("{why}");
            }
            context.change(|world| {
                world.assets = state;
                world.reconsider();
            });
        }
    };
    tokio::select! {
        result = note => result,
        result = follow_crd(context, OperatedAsset::crd_name(), &sender) => result,
    }
}

async fn follow_crd(context: &Context, name: &str, availability: &watch::Sender<Availability>) -> Result<()> {
    if let Some(family) = context.options.disable.iter().find(|family| family.crds().contains(&name)) {
        availability.send_replace(Availability::SwitchedOff(*family));
        return std::future::pending().await;
    }
    let Some(wanted) = CRDS.iter().find(|crd| crd.name_any() == name) else {
        bail!("there is no CRD {name}");
    };
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let mut changes =
        pin!(watcher(Api::<PartialObjectMeta<Crd>>::all(context.client.clone()), config).default_backoff());
    loop {
        let pause = match crds::ensure(&Api::all(context.client.clone()), wanted).await {
            Ok(state) => {
                let pause = if matches!(state, Availability::Off(_)) { RECHECK_OFF } else { Duration::MAX };
                availability.send_if_modified(|known| std::mem::replace(known, state) != *known);
                pause
            }
            Err(error) => {
                tracing::warn!("cannot check the CRD {name}: {}", describe(&error));
                RETRY
            }
        };
        let _ = timeout(pause, changes.next()).await;
    }
}

async fn follow<K: Kind>(context: &Context, config: watcher::Config, parts: Parts<'_, K>) -> Result<()> {
    // One object from before a hand-over that does not parse must not stop the rest.
    let readable = |guard: DeserializeGuard<K>| {
        guard.0.map_err(|invalid| {
            let (namespace, name) = (invalid.metadata.namespace.as_deref(), invalid.metadata.name.as_deref());
            tracing::warn!(
                namespace,
                name,
                "ignoring a {}: {}",
                K::kind(&()),
                text::clean(&invalid.error, 200)
            );
        })
    };
    let (mut watches, mut listing) = (stream::SelectAll::new(), BTreeSet::new());
    for (part, api) in parts {
        let part = part.map(String::from);
        listing.insert(part.clone());
        watches.push(watcher(api, config.clone()).default_backoff().zip(stream::repeat(part)).boxed());
    }
    let mut listed = BTreeMap::<Option<String>, Vec<K>>::new();
    while let Some((event, part)) = watches.next().await {
        let is_refused = |part: &Option<String>| {
            part.as_ref().is_some_and(|namespace| context.world().refused_namespaces.contains(namespace))
        };
        match event {
            Ok(Event::Init) if is_refused(&part) => drop(listed.remove(&part)),
            // One namespace that has been deleted, with its RoleBinding, must not stop the others.
            Err(watcher::Error::InitialListFailed(error))
                if has_code(&error, 403)
                    && part.as_ref().is_some_and(|it| *it != context.options.system_namespace) =>
            {
                if listing.remove(&part) {
                    context.change(|world| {
                        world.refused_namespaces.extend(part);
                        if listing.is_empty() {
                            K::cache(world).availability = Availability::Ready;
                            world.reconsider();
                        }
                    });
                }
            }
            // No decision may be taken while the list is under way: it would undo the answers to writes.
            Ok(Event::Init) => {
                listed.remove(&part);
                listing.insert(part);
                context.change(|world| {
                    let cache = K::cache(world);
                    if cache.is_ready() {
                        cache.availability = Availability::Renewing;
                    } else if !cache.availability.is_awaited() {
                        cache.availability = Availability::Pending;
                    }
                });
            }
            Ok(Event::InitApply(object)) => listed.entry(part).or_default().extend(readable(object)),
            Ok(Event::InitDone) => {
                listing.remove(&part);
                let mut objects = listed.remove(&part).unwrap_or_default();
                context.change(|world| {
                    let so_far = K::cache(world).availability.clone();
                    let state = if listing.is_empty() { Availability::Ready } else { so_far };
                    let is_elsewhere = |object: &&K| part.is_some() && object.meta().namespace != part;
                    objects.extend(K::cache(world).all().filter(is_elsewhere).cloned());
                    world.refused_namespaces.retain(|namespace| Some(namespace) != part.as_ref());
                    world.reset(state, objects);
                });
            }
            Ok(Event::Apply(object)) => {
                if let Ok(object) = readable(object) {
                    context.change(|world| world.put(object, true));
                }
            }
            Ok(Event::Delete(object)) => {
                let (key, metadata) = (key_of(&object), kube::Resource::meta(&object).clone());
                context.change(|world| {
                    if let Some(mut gone) =
                        object.0.ok().or_else(|| K::cache(world).get(&key.0, &key.1).cloned())
                    {
                        *gone.meta_mut() = metadata;
                        world.forget(&gone);
                    }
                });
            }
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {
                tracing::info!("the watch of {} has expired, so they are listed again", K::plural(&()));
            }
            Err(error) => {
                tracing::warn!("cannot watch {}: {}", K::plural(&()), text::chain(&error));
                // With no list in sight, what was last seen must not pass for current.
                if listing.contains(&part) {
                    context.change(|world| K::cache(world).availability = Availability::Pending);
                }
            }
        }
    }
    bail!("the watch of {} ended", K::plural(&()))
}
