//! Flashes firmware: asks the BMC what [`decide::advance`] wants to know, and does what it says.

mod decide;
mod follow;
mod news;
mod requests;
mod restart;
mod returning;
mod rivals;
mod send;
mod situation;
mod state;
mod verdict;

use std::{sync::atomic::Ordering, time::Duration};

use rackwright_bmc::Error;
use rackwright_protocol::{ServerId, firmware::FlashState, now, report::Problem};
pub use returning::{Returning, absence};
pub use situation::Watch;
pub use state::Flashing;

use self::{
    requests::{Offer, answer},
    rivals::Rivals,
    situation::{Next, Question, Seen, Situation},
};
use super::{INVENTORY_EVERY, Worker, fault::Fault, operation::Effect, orders::Orders};
use crate::record::ServerRecord;

/// New firmware may show the hardware differently, but shows only part of it while the host starts.
const INVENTORY_AFTER: u64 = 20 * 60;

impl Worker {
    pub(super) async fn tend_flash(&mut self, orders: &Orders, id: ServerId) -> Result<(), Fault> {
        let Some(path) = self.path_to_flash(orders, id) else { return Ok(()) };
        let last = self.work_on_flash(orders, id, &path).await?;
        // Only now, or a slow BMC's answers would use up the pause.
        if let Some(seconds) =
            self.flash(id).and_then(|flash| last.pause(&flash, &self.agent.config.firmware))
        {
            self.again_in(Duration::from_secs(seconds));
        }
        Ok(())
    }

    /// Returns the last decision.
    async fn work_on_flash(&mut self, orders: &Orders, id: ServerId, path: &str) -> Result<Next, Fault> {
        let (mut seen, mut offer) = (Seen::default(), None);
        if orders.server(id.slot).is_none_or(|order| !order.suspended) {
            self.observe_for_flash(id, path, &mut seen).await?;
        }
        loop {
            // A scan or a hash takes time, and the Plan may have withdrawn something meanwhile.
            let record = self.entry.record();
            let orders = &Orders::of(&self.agent.plan(), &record);
            let is_there = self.session.as_ref().is_some_and(|session| session.endpoint == record.endpoint);
            if !orders.allowed || record.displaced || !is_there {
                return Err(Error::SessionLost.into());
            }
            let served = offer.as_ref().and_then(|(_, pull): &Offer| Some(pull.as_ref()?.0.clone()));
            let next = self.decide_flash(orders, id, &seen, |server, watch, at| {
                let next = decide::advance(server, watch, at);
                if let (Next::Send(_), Some(sent)) =
                    (next, server.flash.as_mut().and_then(|flash| flash.sent.as_mut()))
                {
                    sent.served = served;
                }
                next
            });
            let (next, flash) = (next.await?, self.flash(id));
            let Some(flash) = flash else { return Ok(next) };
            let (order, ticket) =
                (&flash.order, flash.sent.as_ref().map(|sent| sent.ticket.clone()).unwrap_or_default());
            match next {
                Next::Ask(Question::Package) => {
                    let cache = &self.agent.cache;
                    seen.package =
                        Some((cache.fetch(&order.package, order.id), cache.percent(&order.package)));
                }
                Next::Ask(Question::Soundness) => {
                    seen.is_sound = Some(self.agent.cache.verify(&order.package).await);
                    self.agent.cache.fetch(&order.package, order.id);
                }
                Next::Ask(Question::Inventory) => {
                    if !self.scan_for_flash(orders, id, path, &flash, &mut seen).await? {
                        return Ok(next);
                    }
                }
                Next::Ask(Question::Way) => {
                    match self.bmc()?.plan_update(path, &order.component, order.package.size).await {
                        Ok(plan) => offer = self.first_offer(Some(plan), order, &mut seen).await,
                        Err(error) if error.is_answer() => seen.way = Some(Err(send::snag(&error))),
                        Err(error) => return Err(error.into()),
                    }
                }
                Next::Ask(Question::Activity) => {
                    seen.activity = Some(answer(self.activity(id, ticket).await?)?)
                }
                Next::Send(apply) => {
                    let taken = offer.take().expect("a flash is sent only once it has a way");
                    let rest = self.send_package(orders, id, order, taken, apply).await?;
                    let Some(rest) = rest else { return Ok(next) };
                    offer = self.first_offer(Some(rest), order, &mut seen).await;
                }
                Next::Power(action) => {
                    return self.cause(orders, id, path, Effect::Power(action)).await.map(|()| next);
                }
                Next::RestartBmc => return self.restart_bmc(orders, id, path).await.map(|()| next),
                Next::RemoveJob => return self.remove_job(id, &ticket).await.map(|()| next),
                Next::Hold | Next::Wait | Next::Rest => {
                    self.held |= next == Next::Hold;
                    if flash.holds_bmc() && seen.power.is_some() {
                        self.pacing.remove(&id.slot);
                        self.set_problem(id, None).await?;
                    }
                    return Ok(next);
                }
            }
        }
    }

    /// Lets a flash be called off and miss its deadlines while the BMC cannot be asked.
    pub(super) async fn flash_without_bmc(
        &mut self,
        orders: &Orders,
        id: ServerId,
        why: Option<&Problem>,
    ) -> anyhow::Result<()> {
        if self.path_to_flash(orders, id).is_some() {
            let seen = Seen { absence: why.cloned(), ..Seen::default() };
            self.decide_flash(orders, id, &seen, decide::advance).await?;
        }
        Ok(())
    }

    /// Whether nothing but a flash may change the hosts' power or the BMC's settings now.
    pub(super) fn is_held(&self) -> bool {
        self.held || self.entry.record().flashes().any(Flashing::holds_bmc)
    }

    /// A staged image is applied in any boot, which must then be left alone.
    pub(super) async fn expect_boot(&self, id: ServerId) -> anyhow::Result<()> {
        self.agent
            .fleet
            .update_server(id, |server| server.flash.iter_mut().for_each(Flashing::expect_boot))
            .await
    }

    fn flash(&self, id: ServerId) -> Option<Flashing> {
        self.entry.record().server(id.slot)?.flash.clone()
    }

    /// The host's path, if it has or is to get a flash.
    fn path_to_flash(&self, orders: &Orders, id: ServerId) -> Option<String> {
        let record = self.entry.record();
        let server = record.server(id.slot)?;
        (server.flash.is_some() || decide::open_order(server, orders.server(id.slot)).is_some())
            .then(|| server.facts.path.clone())
    }

    /// Stores one decision, and tells of what it has changed.
    async fn decide_flash<T>(
        &mut self,
        orders: &Orders,
        id: ServerId,
        seen: &Seen,
        decide: impl FnOnce(&mut ServerRecord, &mut Watch, &Situation) -> T,
    ) -> anyhow::Result<T> {
        let agent = self.agent.clone();
        let may_claim = seen.power.is_some() && self.flash(id).is_none_or(|flash| !flash.holds_bmc());
        let _slots = if may_claim { Some(agent.slots.lock().await) } else { None };
        let taken = || {
            agent
                .fleet
                .records()
                .iter()
                .flat_map(|record| record.flashes())
                .filter(|flash| flash.holds_bmc())
                .count()
        };
        let slot_free = may_claim && taken() < orders.limits.flashes.into();
        let unasked = self.pacing.get(&id.slot).is_some_and(|pacing| pacing.unasked);
        let (watch, before) = (self.watches.entry(id.slot).or_default(), self.entry.record());
        let decided = agent.fleet.update(id.bmc, |record| {
            let at = Situation {
                now: now(),
                linked: agent.linked.load(Ordering::Relaxed),
                store_id: agent.store_id,
                patience: &agent.config.firmware,
                order: orders.server(id.slot),
                rivals: Rivals::of(record, &orders.servers, id.slot, agent.store_id, now()),
                slot_free,
                unasked,
                seen,
            };
            let server = record.server_mut(id.slot).expect("no slot is given up");
            let was_sent = server.flash.as_ref().is_some_and(|flash| flash.sent.is_some());
            let result = decide(server, watch, &at);
            if was_sent
                && server.flash.is_none()
                && server
                    .facts
                    .firmware
                    .flashes
                    .last()
                    .is_some_and(|last| last.state == FlashState::Succeeded)
            {
                record
                    .inventoried
                    .iter_mut()
                    .for_each(|at| *at = (*at).min(now().saturating_sub(INVENTORY_EVERY - INVENTORY_AFTER)));
            }
            result
        });
        let (result, after) = (decided.await?, self.entry.record());
        if let Some((before, after)) = before.server(id.slot).zip(after.server(id.slot)) {
            // The record no longer names a flash that has ended.
            let ended = before.flash.as_ref().filter(|_| after.flash.is_none());
            let _span =
                ended.map(|flash| tracing::error_span!("operation", operation = %flash.order.id).entered());
            for (warning, what) in news::between(before, after, now()) {
                agent.tell(id, warning, what);
                self.again_in(Duration::ZERO);
            }
        }
        Ok(result)
    }
}

#[cfg(test)]
mod tests;
