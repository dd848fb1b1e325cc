//! What the controllers read from any object's metadata.

use kube::{Resource, ResourceExt};
use serde::{Serialize, de::DeserializeOwned};

pub trait Meta: Resource + Sized {
    fn is_deleted(&self) -> bool {
        self.meta().deletion_timestamp.is_some()
    }

    /// Whether this annotation says `true`, in any case.
    fn is_true(&self, key: &str) -> bool {
        self.annotations().get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// What the coordinator keeps in this annotation. `None` also if that cannot be read.
    fn record<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.annotations().get(key)?).ok()
    }
}

impl<K: Resource> Meta for K {}

pub fn to_annotation(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("a record holds only types that JSON can write")
}
