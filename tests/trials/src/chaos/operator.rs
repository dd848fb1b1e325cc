//! Keeps the racks busy, and enters in the ledger all that it asks for before it asks.

use anyhow::Result;
use rackwright_e2e::reason;
use rackwright_sim::Power;
use rand::{RngExt, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};
use serde_json::json;

use super::{
    ledger::{Deed, Ground},
    manifests, remedies, schedule,
    servers::{NODE, RACKS, Role, label},
    site::{Site, lock},
    view::View,
    wishes::{Edit, Wishes},
};
use crate::kubernetes::{self, DEMAND, OOB};

/// The chance in each turn.
const ROTATIONS: f64 = 0.2;

pub struct Operator {
    pub wishes: Wishes,
    /// It asks for nothing new.
    pub is_winding_down: bool,
    /// The hosts' wishes have a generator of their own, so that their order does not depend on timing.
    pool_rng: Xoshiro256PlusPlus,
    rotation_rng: Xoshiro256PlusPlus,
    /// How many wishes have been met.
    pub finished: u64,
    pub remedies: u64,
}

impl Operator {
    pub fn start(site: &Site, seed: u64) -> Result<Self> {
        manifests::declare_rest(&site.kubernetes, Role::Node.among(&site.ground()?.truths))?;
        let (mut wishes, mut pool_rng) = (Wishes::default(), schedule::random(!seed));
        let mut ledger = lock(&site.ledger);
        ledger.grant(Role::Pet, &[(Deed::Install, RACKS as u64)]);
        Role::ALL.into_iter().for_each(|role| wishes.advance(role, &mut ledger, &mut pool_rng));
        let rotation_rng = schedule::random(seed.rotate_left(32));
        Ok(Self { wishes, is_winding_down: false, pool_rng, rotation_rng, finished: 0, remedies: 0 })
    }

    /// Makes the specs say what is wished. Returns what it saw, if they did already.
    pub fn correct(&self, site: &Site) -> Result<Option<(View, Ground)>> {
        let (view, ground) = (View::read(&site.kubernetes)?, site.ground()?);
        let edits = self.wishes.edits(&view, &ground);
        for edit in &edits {
            match edit {
                Edit::Apply(kind, name, object) => site.kubernetes.apply(*kind, name, object.clone())?,
                Edit::Patch(kind, name, patch) => site.kubernetes.patch(*kind, name, patch)?,
                Edit::Delete(kind, name) => site.kubernetes.delete(*kind, name)?,
            }
        }
        Ok(edits.is_empty().then_some((view, ground)))
    }

    /// Returns whether all is as wished, and at rest.
    pub fn turn(&mut self, site: &Site) -> Result<bool> {
        let Some((view, ground)) = self.correct(site)? else { return Ok(false) };
        // The manual says to resume no Rack until all agents are back.
        let is_suspended = view.racks.iter().any(|rack| reason(rack) == "Suspended");
        let remedies = remedies::find(&view, &ground, is_suspended && site.hears_all_agents());
        for remedy in &remedies {
            // Held meanwhile, so that nothing is judged between the request and its entry.
            let mut ledger = lock(&site.ledger);
            let outcome = site.kubernetes.patch(remedy.kind, &remedy.name, &remedy.patch);
            if outcome.as_ref().is_err_and(kubernetes::is_refusal) {
                continue;
            }
            remedy.grant.iter().for_each(|(role, deeds)| ledger.grant(*role, deeds));
            site.say(format_args!("operator: {}: {}", remedy.name, remedy.why));
            self.remedies += 1;
        }
        for (kind, name) in remedies::deletions(&view) {
            site.kubernetes.delete(kind, name)?;
            site.say(format_args!("operator: deleted {} {name}", kind.1));
            self.remedies += 1;
        }
        if let Some(name) = remedies::unheard(&view, &ground).next().filter(|_| self.is_winding_down) {
            return self.replace(site, name).map(|()| false);
        }
        self.power_forgotten_nodes_on(site, &view, &ground)?;
        self.delete_stray_jobs(site, &view, &ground);
        let is_sound = |object| reason(object) == "Ready";
        if !remedies.is_empty() || lock(&site.ledger).is_restoring {
            return Ok(false);
        }
        self.move_on(site, &view, &ground);
        self.rotate(site, &view, &ground)?;
        Ok(lock(&site.ledger).open().is_empty()
            && Role::ALL.into_iter().all(|role| self.wishes.is_met(role, &view, &ground))
            && view.racks.iter().chain(&view.oobs).all(is_sound))
    }

    fn replace(&mut self, site: &Site, demand: &str) -> Result<()> {
        let mut ledger = lock(&site.ledger);
        ledger.grant(Role::Pool, &[(Deed::Stop, 1), (Deed::Clean, 1), (Deed::Install, 1)]);
        ledger.floor = ledger.floor.saturating_sub(1);
        site.say(format_args!("operator: replacing {demand}, whose call was lost"));
        self.remedies += 1;
        site.kubernetes.delete(DEMAND, demand)
    }

    /// Those of a Cluster that a restore has brought back, as the manual says.
    fn power_forgotten_nodes_on(&mut self, site: &Site, view: &View, ground: &Ground) -> Result<()> {
        let is_awaited = view.clusters.iter().any(|cluster| reason(cluster) == "AwaitingCluster");
        let is_due = is_awaited && self.wishes.cluster && lock(&site.ledger).was_restored;
        for side in (0..RACKS).filter(|_| is_due) {
            if Role::Node.among(&ground.truths).nth(side).is_some_and(|node| node.power == Power::Off) {
                site.set(side, NODE, &json!({"power": "On"}))?;
                site.say(format_args!("operator: powered a node on"));
                self.remedies += 1;
            }
        }
        Ok(())
    }

    fn delete_stray_jobs(&mut self, site: &Site, view: &View, ground: &Ground) {
        for truth in ground.truths.iter().filter(|truth| !truth.firmware.staged.is_empty()) {
            let job = view.machine(truth).and_then(remedies::job_in_the_way);
            if let Some(job) = job.filter(|job| site.delete_job(truth, job).is_some()) {
                site.say(format_args!("operator: deleted job {job} of {}", label(truth)));
                self.remedies += 1;
            }
        }
    }

    fn move_on(&mut self, site: &Site, view: &View, ground: &Ground) {
        let mut ledger = lock(&site.ledger);
        for role in ledger.open() {
            if !self.wishes.is_met(role, view, ground) {
                continue;
            }
            ledger.close(role, ground);
            self.finished += 1;
            if role == Role::Pool {
                ledger.floor = self.wishes.replicas();
            }
            if !self.is_winding_down {
                self.wishes.advance(role, &mut ledger, &mut self.pool_rng);
            }
            site.say(format_args!("operator: {role:?} is done; now {:?}", self.wishes));
        }
    }

    fn rotate(&mut self, site: &Site, view: &View, ground: &Ground) -> Result<()> {
        let truth = ground.truths.choose(&mut self.rotation_rng).expect("there are servers");
        let is_due = self.rotation_rng.random_bool(ROTATIONS) && !self.is_winding_down;
        if let Some(oob) = view.oob(truth).filter(|_| is_due) {
            let request = self.rotation_rng.random::<u32>().to_string();
            let patch = json!({"metadata": {"annotations": {"rackwright.dev/rotate": request}}});
            site.kubernetes.patch(OOB, kubernetes::name(oob), &patch)?;
            site.say(format_args!("operator: rotate {}", label(truth)));
        }
        Ok(())
    }
}
