//! OperatedAssets: an operator from OLM and an object for it, on this cluster or on a provisioned one.
//!
//! Nothing here but [`grants`] uses the [`crate::world::World`], which holds every Secret. So the controller can
//! also run as a process of its own, with rights of its own.

mod act;
mod decide;
mod grants;
mod manifests;
mod observe;
mod pass;
mod policy;
mod remote;
mod survey;
mod view;
mod watches;

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use futures::StreamExt;
pub use grants::Account;
use kube::{
    Api, Client,
    core::DeserializeGuard,
    runtime::{
        WatchStreamExt,
        watcher::{self, watcher},
    },
};
pub use policy::Policy;
use rackwright_api::OperatedAsset;
use rackwright_protocol::text;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use self::{view::Site, watches::Watches};
use crate::{cluster::describe, context::Context, queue::Queue, world::Availability};

const AT_ONCE: usize = 16;
/// Between two passes over a site, which bounds a fight with another controller over a field.
const BREATH: Duration = Duration::from_millis(200);
const PASS_TIMEOUT: Duration = Duration::from_secs(300);
/// An unsettled site is looked at again after a pause that doubles from the first to the last.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LAST_PAUSE: Duration = Duration::from_secs(30);
const AT_REST: Duration = Duration::from_secs(600);

struct Timer {
    pause: Duration,
    due: Option<Instant>,
}

/// The coordinator's part: the controller, or else the grants for one that runs on its own.
pub async fn run_in(context: &Context) -> Result<()> {
    while context.world().assets != Availability::Ready {
        sleep(BREATH).await;
    }
    let options = &context.options;
    match (&options.asset_controller, &options.asset_kubeconfig) {
        (Some(account), _) => grants::run(context, account).await,
        (None, Some(kubeconfig)) => {
            let client = crate::configure(Some(kubeconfig)).await?.try_into()?;
            let account = Account::shipped(&options.system_namespace);
            tokio::try_join!(grants::run(context, &account), run(&client, &options.assets)).map(drop)
        }
        (None, None) => run(&context.client, &options.assets).await,
    }
}

pub async fn run(client: &Client, policy: &Policy) -> Result<()> {
    let (policy, queue) = (Arc::new(policy.clone()), Queue::<Site>::default());
    let (mut watches, mut passes) = (Watches::default(), JoinSet::new());
    let mut timers = BTreeMap::<Site, Timer>::new();
    let api = Api::<DeserializeGuard<OperatedAsset>>::all(client.clone());
    let mut objects = pin!(watcher(api, watcher::Config::default()).default_backoff().touched_objects());
    let mut ticks = tokio::time::interval(FIRST_PAUSE / 2);
    loop {
        tokio::select! {
            object = objects.next() => match object.context("the watch of OperatedAssets ended")? {
                Ok(DeserializeGuard(Ok(object))) => {
                    // It may have left any site of its namespace.
                    let namespace = object.metadata.namespace.clone().unwrap_or_default();
                    let beside = timers.range_mut(Site { namespace: namespace.clone(), cluster: None }..);
                    for (site, timer) in beside.take_while(|(site, _)| site.namespace == namespace) {
                        timer.pause = FIRST_PAUSE;
                        queue.add(site.clone());
                    }
                    Site::all_of(&object).for_each(|site| queue.add(site));
                }
                Ok(DeserializeGuard(Err(invalid))) => {
                    let (namespace, name) = (invalid.metadata.namespace, invalid.metadata.name);
                    tracing::warn!(namespace, name, "ignoring an OperatedAsset: {}", text::clean(&invalid.error, 200));
                }
                Err(error) => tracing::warn!("cannot watch operatedassets: {}", text::chain(&error)),
            },
            sites = watches.next() => sites.into_iter().for_each(|site| queue.add(site)),
            now = ticks.tick() => {
                for (site, timer) in &mut timers {
                    if timer.due.take_if(|due| *due <= now).is_some() {
                        timer.pause = LAST_PAUSE.min(timer.pause * 2);
                        queue.add(site.clone());
                    }
                }
            }
            site = queue.next(), if passes.len() < AT_ONCE => {
                let (client, policy) = (client.clone(), policy.clone());
                passes.spawn(async move {
                    let outcome = timeout(PASS_TIMEOUT, pass::run(&client, &policy, &site)).await;
                    sleep(BREATH).await;
                    (site, outcome.map_or_else(|_| Err("it took too long".into()), |done| done.map_err(|error| describe(&error))))
                });
            }
            Some(ended) = passes.join_next() => {
                let (site, outcome) = ended?;
                queue.done(&site);
                let timer = timers.entry(site.clone()).or_insert(Timer { pause: FIRST_PAUSE, due: None });
                timer.due = Some(Instant::now() + timer.pause);
                match outcome {
                    Err(cause) => tracing::warn!(namespace = site.namespace, "cannot reconcile OperatedAssets: {cause}"),
                    Ok(outcome) => {
                        if outcome.is_empty {
                            timers.remove(&site);
                        } else if outcome.is_settled {
                            *timer = Timer { pause: FIRST_PAUSE, due: Some(Instant::now() + AT_REST) };
                        }
                        if watches.set(&site, outcome.watches) {
                            queue.add(site);
                        }
                    }
                }
            }
        }
    }
}
