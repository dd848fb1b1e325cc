//! Collections as events, rendered once for all streams.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use kube::ResourceExt;
use rackwright_api::http::{Change, Collection};

use super::lists;
use crate::{
    context::Context,
    overview::{Item, Sight},
    world::Key,
};

/// Between two looks at the fleet.
pub const TICK: Duration = Duration::from_secs(1);

/// Each item's `put`.
#[derive(Default)]
pub struct Snapshot {
    pub puts: BTreeMap<Key, String>,
    revision: u64,
}

type Held = (Weak<Snapshot>, Instant);

/// A snapshot lives only while a stream holds it.
#[derive(Default)]
pub struct Feeds(Mutex<BTreeMap<(Collection, Sight), Held>>);

pub fn encode<T: serde::Serialize>(change: &Change<T>) -> String {
    serde_json::to_string(change).expect("a change holds only types that JSON can write")
}

impl Feeds {
    /// None while the cache cannot be trusted. It blocks.
    pub fn latest<I: Item>(&self, context: &Context, sight: Sight) -> Option<Arc<Snapshot>> {
        let mut all = self.0.lock().expect("panics abort");
        let held = all.get(&(I::COLLECTION, sight)).and_then(|(held, made)| Some((held.upgrade()?, *made)));
        let world = context.world();
        let (cache, revision) = (lists::cache::<I>(&world).ok()?, I::revision(&world));
        if let Some((held, _)) =
            held.filter(|(held, made)| held.revision == revision || made.elapsed() < TICK)
        {
            return Some(held);
        }
        let began = Instant::now();
        let item =
            |source| ((I::namespace(source).to_owned(), source.name_any()), I::of(&world, source, sight));
        let items: Vec<(Key, I)> = cache.all().map(item).collect();
        drop(world);
        let puts = items
            .into_iter()
            .map(|(key, item)| (key, encode(&Change::Put { collection: I::COLLECTION, item })));
        let snapshot = Arc::new(Snapshot { puts: puts.collect(), revision });
        all.insert((I::COLLECTION, sight), (Arc::downgrade(&snapshot), began));
        Some(snapshot)
    }
}

/// The events that lead from `old` to `new`, for those who see `scope`.
pub fn changes<'a>(
    collection: Collection,
    (old, new): (&'a Snapshot, &'a Snapshot),
    scope: Option<&'a str>,
) -> impl Iterator<Item = String> + 'a {
    let is_seen = move |key: &Key| scope.is_none_or(|scope| scope == key.0);
    let gone = old.puts.keys().filter(move |key| is_seen(key) && !new.puts.contains_key(key)).cloned();
    let puts = new.puts.iter().filter(move |(key, put)| is_seen(key) && old.puts.get(key) != Some(put));
    gone.map(move |(namespace, name)| encode(&Change::<()>::Delete { collection, namespace, name }))
        .chain(puts.map(|(_, put)| put.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_hears_only_of_changes_and_only_in_its_namespace() {
        let snapshot = |items: &[(&str, &str, &str)]| Snapshot {
            puts: items.iter().map(|it| ((it.0.into(), it.1.into()), it.2.into())).collect(),
            revision: 0,
        };
        let old =
            snapshot(&[("a", "same", "1"), ("a", "changed", "2"), ("a", "gone", "3"), ("b", "gone", "4")]);
        let new =
            snapshot(&[("a", "same", "1"), ("a", "changed", "5"), ("a", "new", "6"), ("b", "new", "7")]);
        let deletion = r#"{"type":"delete","collection":"pools","namespace":"a","name":"gone"}"#;
        assert_eq!(
            changes(Collection::Pools, (&old, &new), Some("a")).collect::<Vec<_>>(),
            [deletion, "5", "6"]
        );
        assert_eq!(changes(Collection::Pools, (&old, &new), None).count(), 5);
    }
}
