//! A limit on how much each holder has open at once, so that one cannot crowd out the others.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

#[derive(Clone)]
pub struct Quota<K> {
    held: Arc<Mutex<Held<K>>>,
    all: usize,
    each: usize,
}

struct Held<K> {
    all: usize,
    /// Only those who hold a place, since strangers choose their keys.
    each: HashMap<K, usize>,
}

/// Given back when it is dropped.
pub struct Place<K: Eq + Hash> {
    quota: Quota<K>,
    holder: K,
}

impl<K> Quota<K> {
    pub fn new(all: usize, each: usize) -> Self {
        Self { held: Arc::new(Mutex::new(Held { all: 0, each: HashMap::new() })), all, each }
    }

    fn held(&self) -> MutexGuard<'_, Held<K>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Clone + Eq + Hash> Quota<K> {
    /// A place, or else how many `holder` has already.
    pub fn take(&self, holder: K) -> Result<Place<K>, usize> {
        let mut held = self.held();
        let own = held.each.get(&holder).copied().unwrap_or(0);
        if own >= self.each || held.all >= self.all {
            return Err(own);
        }
        held.all += 1;
        held.each.insert(holder.clone(), own + 1);
        Ok(Place { quota: self.clone(), holder })
    }
}

impl<K: Eq + Hash> Drop for Place<K> {
    fn drop(&mut self) {
        let mut held = self.quota.held();
        held.all -= 1;
        if let Some((holder, own @ 2..)) = held.each.remove_entry(&self.holder) {
            held.each.insert(holder, own - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_limited_for_each_and_for_all_and_nobody_is_remembered() {
        let quota = Quota::new(3, 2);
        let mut places = Vec::from(["a", "a"].map(|holder| quota.take(holder).unwrap()));
        assert_eq!(quota.take("a").err(), Some(2));
        places.push(quota.take("b").unwrap());
        assert_eq!(["b", "c"].map(|holder| quota.take(holder).err()), [Some(1), Some(0)]);

        drop(places.remove(0));
        assert!(quota.take("a").is_ok() && quota.take("c").is_ok());
        drop(places);
        let held = quota.held();
        assert_eq!((held.all, held.each.len()), (0, 0));
    }
}
