//! Brings one host to what the Plan says: observe, decide and store, then act.

use std::{sync::atomic::Ordering, time::Duration};

use rackwright_bmc::{BootDevice, Error, PowerAction};
use rackwright_protocol::{
    Secret, ServerId,
    bmc::Power,
    now,
    report::{OperationState, Outcome},
};

use super::{
    Flashing, Worker,
    effects::{BUSY_POLL, REPEAT_AFTER, WAITING_POLL},
    fault::{self, Fault},
    inventory,
    operation::{self, Effect, SILENCE_SECONDS, Situation},
    orders::Orders,
    power,
    readiness::Readiness,
    reset,
    task::{self, Step},
};
use crate::{boot, record::Stage};

impl Worker {
    pub(super) async fn tend(&mut self, orders: &Orders, id: ServerId) -> Result<(), Fault> {
        let record = self.entry.record();
        let Some(before) = record.server(id.slot) else { return Ok(()) };
        let order = orders.server(id.slot);
        if order.is_some_and(|order| order.suspended)
            || before.flash.as_ref().is_some_and(Flashing::holds_bmc)
        {
            return Ok(self.decide(orders, id, None).await.map(drop)?);
        }
        let path = &before.facts.path;
        // These can take long, so they come before the reading that the next step rests on.
        if !self.is_held() {
            self.eject_spent_disc(id, path).await?;
        }
        if let Some(order) = order {
            self.preflight(orders, order, path).await?;
        }
        let system = match self.bmc()?.state(path).await {
            Ok(system) => system,
            Err(error) if error.is_answer() => {
                self.set_problem(id, Some(fault::problem(&error))).await?;
                return Ok(self.decide(orders, id, None).await.map(drop)?);
            }
            Err(error) => return Err(error.into()),
        };
        // The installer may have reported meanwhile, and then a reading from before says nothing.
        let stage = |server: &crate::record::ServerRecord| {
            server.running.as_ref().map(|running| running.stage.clone())
        };
        let observed = self.agent.fleet.update_server(id, |server| {
            (inventory::observe(server, &system), stage(server) == stage(before))
        });
        let (replaced, current) = observed.await?;
        // A BMC can take long to answer, and the Plan may have withdrawn something since this pass began.
        if replaced || !current || Orders::of(&self.agent.plan(), &self.entry.record()) != *orders {
            self.update(|record| record.inventoried = record.inventoried.filter(|_| !replaced)).await?;
            self.again_in(Duration::ZERO);
            return Ok(());
        }
        if self.is_held() {
            return Ok(self.decide(orders, id, None).await.map(drop)?);
        }
        let is_meant = order.is_none_or(|order| !order.identity.contradicts(&system.identity));
        if let Some(order) = order.filter(|_| is_meant) {
            self.set_led(order, &system).await?;
            if self.reset(order, &system).await? {
                self.again_in(BUSY_POLL);
                return Ok(());
            }
        }
        let effect = self.decide(orders, id, system.power.filter(|_| is_meant)).await?;

        if let Some(mode) = before.boot_from_disk.filter(|_| is_meant && before.running.is_none()) {
            // A courtesy: the boot gate sends the host to its disk in any case.
            match self.bmc()?.set_boot(path, BootDevice::Disk, mode).await {
                Err(Error::Busy(_)) => self.again_in(REPEAT_AFTER),
                Err(error) if !error.is_answer() => return Err(error.into()),
                result => {
                    self.did(id, "set the host to boot its disk", &result);
                    self.agent.fleet.update_server(id, |server| server.boot_from_disk = None).await?
                }
            }
        }
        let unasked = self.pacing.get(&id.slot).is_some_and(|pacing| pacing.unasked);
        let is_stopping = self
            .entry
            .record()
            .server(id.slot)
            .is_some_and(|server| server.facts.shutdown_deadline.is_some());
        let ask_again = unasked && is_stopping && is_meant && system.power == Some(Power::On);
        match effect.or(ask_again.then_some(Effect::Power(PowerAction::Shutdown))) {
            Some(Effect::Task) => self.send_task(order.and_then(|order| order.task.as_ref()), id, path).await,
            Some(effect) => self.cause(orders, id, path, effect).await,
            None => {
                self.pacing.remove(&id.slot);
                Ok(self.set_problem(id, None).await?)
            }
        }
    }

    /// Stores the next step, and returns what the BMC has to do for it. Without `power` only
    /// deadlines, aborts and downloads move on.
    pub(super) async fn decide(
        &mut self,
        orders: &Orders,
        id: ServerId,
        power: Option<Power>,
    ) -> anyhow::Result<Option<Effect>> {
        let (agent, order) = (self.agent.clone(), orders.server(id.slot));
        let record = self.entry.record();
        let Some(before) = record.server(id.slot) else { return Ok(None) };

        let operation = order.and_then(|order| order.operation.as_ref());
        let waiting = order.filter(|order| self.may_begin(order));
        let slots = if waiting.is_some() { Some(agent.slots.lock().await) } else { None };
        let Readiness { state, image, is_fresh } =
            waiting.map(|order| self.readiness(order, power)).unwrap_or_default();
        let situation = Situation {
            now: now(),
            just_started: agent.started.elapsed().as_secs() < SILENCE_SECONDS,
            linked: agent.linked.load(Ordering::Relaxed),
            store_id: agent.store_id,
            flashing: self.is_held(),
            power,
            readiness: state,
            image,
            slot_free: is_fresh && self.has_free_slot(orders),
            token: Secret::new(hex::encode(rand::random::<[u8; 16]>())),
        };
        let decided = agent.fleet.update_server(id, |server| {
            if server.running.is_none()
                && server.facts.operations.is_empty()
                && server.facts.installed.is_none()
            {
                server.facts.installed = order.and_then(|order| order.installed.clone());
            }
            if order.is_none_or(|order| order.suspended && order.task.is_none()) {
                server.cycle = None;
            }
            if let Some(call) = server.call_mut() {
                call.overdue |= !call.heard && situation.now > call.deadline;
            }
            if let Some((running, (operation, reach))) = server.running.as_mut().zip(agent.reaches.take(id))
                && operation == running.id
                && reach > running.reach
            {
                running.reach = reach;
            }
            let effect = operation::advance(server, operation, &situation);
            let task = order.and_then(|order| order.task.as_ref());
            let step = task::advance(server, task, situation.store_id, power, situation.now);
            let effect = effect.or((step == Step::Send).then_some(Effect::Task));
            let effect = effect.or_else(|| {
                let planned = order.and_then(|order| order.power);
                let wish = if let Step::Power(wish) = step {
                    Some(wish)
                } else {
                    reset::wish(&mut server.cycle, planned, power, situation.now)
                };
                let idle = server.running.is_none() || matches!(step, Step::Power(_));
                idle.then(|| power::decide(wish, power, &mut server.facts.shutdown_deadline, situation.now))?
                    .map(Effect::Power)
            });
            (
                effect,
                server.running.as_ref().map(|running| running.stage.clone()),
                server.facts.shutdown_deadline.is_some() || server.task.is_some() || server.cycle.is_some(),
            )
        });
        let (effect, stage, is_changing) = decided.await?;
        drop(slots);
        if let Some(after) = self.entry.record().server(id.slot) {
            if after.needs_http() {
                boot::want_http(&agent);
            }
            let watched = before.running.as_ref().filter(|running| running.installer().is_some());
            if let Some(OperationState::Finished(Outcome::Failed { .. })) =
                watched.and_then(|running| after.facts.operation(running.id))
            {
                agent.offer_log(id);
            }
            // The operation may have ended just now.
            if after.has_spent_disc() && power.is_some() && !self.next_eject.contains_key(&id.slot) {
                self.again_in(WAITING_POLL);
            }
        }
        match (stage, is_changing) {
            (Some(Stage::Preparing | Stage::Stopping), _) if power.is_some() => self.again_in(BUSY_POLL * 2),
            (Some(_), _) | (_, true) => self.again_in(WAITING_POLL),
            _ => {}
        }
        Ok(effect)
    }
}
