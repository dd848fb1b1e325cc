//! Whether all is there for an operation to begin.

use rackwright_protocol::{
    bmc::Power,
    image::Image,
    plan::{Operation, ServerPlan, Work},
    report::Problem,
    source::{Digest, ImageSource},
};

use super::{Worker, orders::Orders};
use crate::{boot, cache::Fetch, record::Kind};

pub struct Readiness {
    pub state: Fetch,
    /// An install's, once its digest is known.
    pub image: Option<Image>,
    /// The BMC was asked a moment ago.
    pub is_fresh: bool,
}

impl Default for Readiness {
    fn default() -> Self {
        Self { state: Fetch::Pending(None), image: None, is_fresh: false }
    }
}

impl Worker {
    /// Whether the server has an operation that has yet to touch it.
    pub(super) fn may_begin(&self, order: &ServerPlan) -> bool {
        let record = self.entry.record();
        record.server(order.id.slot).zip(order.operation.as_ref()).is_some_and(|(server, operation)| {
            server.running.as_ref().is_none_or(|running| !running.holds_slot())
                && server.facts.operation(operation.id).is_none()
        })
    }

    pub(super) fn has_free_slot(&self, orders: &Orders) -> bool {
        let records = self.agent.fleet.records();
        let running =
            records.iter().flat_map(|record| &record.servers).filter_map(|server| server.running.as_ref());
        running.filter(|running| running.holds_slot()).count() < orders.limits.operations.into()
    }

    pub(super) fn readiness(&self, order: &ServerPlan, power: Option<Power>) -> Readiness {
        let Some(operation) = &order.operation else { return Readiness::default() };
        let (supplies, image) = self.supplies(order, operation);
        let verdict = self.verdict(order.id.slot, operation);
        let record = self.entry.record();
        let unseen =
            || {
                let known = record.problem.as_ref().or(record.server(order.id.slot)?.facts.problem.as_ref());
                Some(known.cloned().unwrap_or_else(|| {
                    Problem::new("PowerUnknown", "the BMC shows no power state; check it")
                }))
            };
        let is_fresh = matches!(verdict, Some((_, true)));
        let state = match (supplies, verdict) {
            (Fetch::Ready, _) if power.is_none() => Fetch::Pending(unseen()),
            (Fetch::Ready, None) => Fetch::Pending(None),
            (Fetch::Ready, Some((Some(obstacle), _))) => awaiting_operator(operation, obstacle),
            (supplies, _) => supplies,
        };
        Readiness { state, image, is_fresh }
    }

    /// Whether the agent has all that the host will ask for. It starts fetching what it has not.
    pub(super) fn supplies(&self, order: &ServerPlan, operation: &Operation) -> (Fetch, Option<Image>) {
        let (files, image) = match &operation.work {
            Work::Install { image, .. } => match self.resolve(order, operation, image) {
                Ok(image) => (self.agent.cache.installable(&image, operation.id), Some(image)),
                Err(unknown) => (unknown, None),
            },
            Work::Handover(handover) => (boot::readiness(&self.agent.cache, handover, operation.id), None),
            _ => (Fetch::Ready, None),
        };
        let record = self.entry.record();
        let Some(server) = record.server(order.id.slot).filter(|_| files == Fetch::Ready) else {
            return (files, image);
        };
        let state = match (
            boot::missing_assets(&self.agent, server, operation),
            boot::obstacle(&self.agent, order, operation),
        ) {
            (Some(missing), _) => awaiting_operator(operation, missing),
            (None, Some(obstacle)) => Fetch::Pending(Some(obstacle)),
            (None, None) => Fetch::Ready,
        };
        (state, image)
    }

    /// A checksum file is read once for an operation, which then keeps to that digest.
    fn resolve(
        &self,
        order: &ServerPlan,
        operation: &Operation,
        planned: &ImageSource,
    ) -> Result<Image, Fetch> {
        let record = self.entry.record();
        let running = record.server(order.id.slot).and_then(|server| server.running.as_ref());
        let source = match running.filter(|running| running.id == operation.id).map(|running| &running.kind) {
            Some(Kind::Install(recorded)) => recorded,
            _ => planned,
        };
        let checksum = match &source.checksum {
            Digest::Given(checksum) => checksum.clone(),
            Digest::Listed(list) => self.agent.cache.checksum_at(list, &source.url, operation.id)?,
        };
        Ok(Image { url: source.url.clone(), checksum })
    }
}

/// An inspection does not wait for that, since its host would not be available meanwhile.
fn awaiting_operator(operation: &Operation, obstacle: Problem) -> Fetch {
    if operation.work == Work::Inspect { Fetch::Failed(obstacle) } else { Fetch::Pending(Some(obstacle)) }
}
