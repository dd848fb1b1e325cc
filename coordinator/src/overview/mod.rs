//! The fleet as the HTTP API shows it: pure functions of the [`World`].

mod filter;
mod items;
mod server;
mod waits;

pub use filter::Filter;
use kube::ResourceExt;
use rackwright_api::{
    BareMetalHost, Condition, Time,
    http::{Collection, Verdict},
    keys,
};
pub use server::Parts;

use crate::world::{Cache, Kind, World};

/// What a caller may see beyond the list that they ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sight {
    pub machines: bool,
}

/// An entry of one of the API's lists, made from one object and what is joined to it.
pub trait Item: serde::Serialize + Send + Sized + 'static {
    type Source: Kind;
    const COLLECTION: Collection;

    fn cache(world: &World) -> &Cache<Self::Source>;
    fn of(world: &World, source: &Self::Source, sight: Sight) -> Self;
    fn facets(&self) -> Facets<'_>;

    fn namespace(source: &Self::Source) -> &str {
        kube::Resource::meta(source).namespace.as_deref().unwrap_or_default()
    }

    /// It changes whenever an item may have.
    fn revision(world: &World) -> u64 {
        Self::cache(world).revision()
    }
}

/// What filters look at.
#[derive(Default)]
pub struct Facets<'a> {
    pub rack: Option<&'a str>,
    pub states: Vec<&'a str>,
    /// All that somebody may know it by.
    pub names: Vec<&'a str>,
}

fn text(time: &Time) -> String {
    time.0.to_string()
}

fn verdict(conditions: &[Condition], kind: &str) -> Option<Verdict> {
    rackwright_api::condition(conditions, kind).map(|it| Verdict {
        holds: it.status == "True",
        reason: it.reason.clone(),
        message: it.message.clone(),
        since: text(&it.last_transition_time),
    })
}

fn rack_label(object: &impl ResourceExt) -> Option<String> {
    object.labels().get(keys::RACK).cloned()
}

fn claim(host: &BareMetalHost) -> Option<String> {
    let consumer = host.spec.consumer_ref.as_ref()?;
    let [kind, name] = [&consumer.kind, &consumer.name].map(|part| part.as_deref().unwrap_or("?"));
    Some(format!("{kind}/{name}"))
}
