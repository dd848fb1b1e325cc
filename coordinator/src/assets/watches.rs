//! The watches that wake sites. Each kind has one on each cluster, for as long as a site there needs it.

use std::collections::{HashMap, HashSet};

use futures::{
    StreamExt,
    stream::{AbortHandle, BoxStream, SelectAll, abortable},
};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject},
    core::PartialObjectMeta,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};
use rackwright_protocol::{bmc::Fingerprint, text};

use super::{
    manifests::SUFFIX,
    observe::NO_COPIES,
    remote::Connection,
    view::{Kind, Site},
};

pub struct Wanted {
    pub connection: Connection,
    pub resource: ApiResource,
}

type Key = (Option<Fingerprint>, ApiResource);
/// A watch, and the namespace in which something changed, or `None` for any.
type News = (Key, Option<String>);

#[derive(Default)]
pub struct Watches {
    streams: SelectAll<BoxStream<'static, News>>,
    running: HashMap<Key, (AbortHandle, HashSet<Site>)>,
}

impl Watches {
    /// Returns whether the site has come to a watch that was already running, and so may have missed its news.
    pub fn set(&mut self, site: &Site, wanted: Vec<Wanted>) -> bool {
        let wanted: HashMap<Key, Connection> = wanted
            .into_iter()
            .map(|Wanted { connection, resource }| ((connection.identity, resource), connection))
            .collect();
        self.running.retain(|key, (handle, sites)| {
            if !wanted.contains_key(key) && sites.remove(site) && sites.is_empty() {
                handle.abort();
            }
            !sites.is_empty()
        });
        let mut has_joined = false;
        for (key, connection) in wanted {
            let (_, sites) = self.running.entry(key.clone()).or_insert_with(|| {
                let (stream, handle) = abortable(follow(connection, key));
                self.streams.push(stream.boxed());
                (handle, HashSet::new())
            });
            has_joined |= sites.insert(site.clone()) && sites.len() > 1;
        }
        has_joined
    }

    /// The sites that the next change concerns. Cancel-safe.
    pub async fn next(&mut self) -> Vec<Site> {
        let Some((key, namespace)) = self.streams.next().await else { return std::future::pending().await };
        let concerns = |site: &&Site| {
            namespace.as_ref().is_none_or(|name| {
                *name == site.namespace || name.strip_suffix(SUFFIX) == Some(&site.namespace)
            })
        };
        self.running.get(&key).into_iter().flat_map(|(_, sites)| sites).filter(concerns).cloned().collect()
    }
}

fn follow(connection: Connection, key: Key) -> BoxStream<'static, News> {
    let api = Api::<PartialObjectMeta<DynamicObject>>::all_with(connection.client, &key.1);
    let config = if key.1 == Kind::Operator.resource() {
        watcher::Config::default().labels(NO_COPIES)
    } else {
        watcher::Config::default()
    };
    let news = move |event: watcher::Result<Event<PartialObjectMeta<DynamicObject>>>| {
        let namespace = match event {
            Ok(Event::Init | Event::InitApply(_)) => return None,
            Ok(Event::InitDone) => None,
            Ok(Event::Apply(object) | Event::Delete(object)) if key.1 == Kind::Namespace.resource() => {
                Some(object.name_any())
            }
            Ok(Event::Apply(object) | Event::Delete(object)) => object.namespace(),
            // The pass meets the same trouble, and puts it in a condition.
            Err(error) => {
                tracing::debug!("cannot watch {}: {}", key.1.plural, text::chain(&error));
                None
            }
        };
        Some((key.clone(), namespace))
    };
    watcher(api, config).default_backoff().map(news).filter_map(std::future::ready).boxed()
}
