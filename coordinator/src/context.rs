//! What the coordinator's tasks share.

use std::{
    sync::{RwLock, RwLockReadGuard},
    time::Instant,
};

use rackwright_certs::Authority;
use rackwright_protocol::local::Machine;

use crate::{
    hosts::Wipes, http::Sessions, leader::Term, link::Links, options::Options, queue::Queue, store::Store,
    world::World,
};

pub struct Context {
    pub client: kube::Client,
    pub authority: Authority,
    pub options: Options,
    pub started: Instant,
    pub queue: Queue,
    pub links: Links,
    pub wipes: Wipes,
    pub store: Store,
    pub sessions: Sessions,
    /// `client` is fenced by it. Whatever else acts must ask it first.
    pub term: Term,
    world: RwLock<World>,
}

impl Context {
    pub fn new(
        client: kube::Client,
        authority: Authority,
        store: Store,
        term: Term,
        options: Options,
    ) -> Self {
        let mut world = World::new(Machine::read("/sys".as_ref()), options.hide_cluster_secrets);
        world.rack_namespaces = options.rack_namespace.clone();
        Self {
            client: crate::cluster::telling_of_missing_rights(client),
            authority,
            store,
            term,
            started: Instant::now(),
            queue: Queue::default(),
            links: Links::default(),
            sessions: Sessions::default(),
            wipes: Wipes::new(options.wipes_per_hour),
            world: RwLock::new(world),
            options,
        }
    }

    pub fn world(&self) -> RwLockReadGuard<'_, World> {
        self.world.read().expect("panics abort")
    }

    /// Changes the world, and queues the work that follows from the change.
    pub fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.world.write().expect("panics abort");
        let result = change(&mut world);
        world.take_work().into_iter().for_each(|work| self.queue.add(work));
        result
    }
}
