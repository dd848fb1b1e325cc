//! Asks the BMC, before the host is touched, whether booting the installer would be in vain.

mod storage;

use std::time::Duration;

use rackwright_bmc::Error;
use rackwright_protocol::{
    OperationId,
    bmc::BootMode,
    plan::{BootFrom, Operation, ServerPlan, Work},
    report::Problem,
};
use tokio::time::Instant;

use super::{Worker, fault::Fault, orders::Orders};
use crate::{boot::files, cache::Fetch};

/// A verdict that is older is neither acted on nor kept waiting on.
const FRESH: Duration = Duration::from_secs(10);
const OVERRIDE: &str = "If the BMC is mistaken, annotate this host with rackwright.dev/skip-preflight=true";

pub struct Verdict {
    /// The order that it was reached for, as far as that can change under one id.
    about: (OperationId, BootFrom, bool),
    at: Instant,
    obstacle: Option<Problem>,
}

fn about(operation: &Operation) -> (OperationId, BootFrom, bool) {
    (operation.id, operation.boot_from, operation.skip_preflight)
}

impl Worker {
    /// Renews the verdict on an operation that could otherwise begin. A long queue costs the BMC one look.
    pub(super) async fn preflight(
        &mut self,
        orders: &Orders,
        order: &ServerPlan,
        path: &str,
    ) -> Result<(), Fault> {
        let Some(operation) = order.operation.as_ref().filter(|_| self.may_begin(order) && !self.is_held())
        else {
            self.verdicts.remove(&order.id.slot);
            return Ok(());
        };
        let known = self.verdicts.get(&order.id.slot).filter(|verdict| verdict.about == about(operation));
        let stands = known.is_some_and(|verdict| {
            verdict.at.elapsed() < FRESH || (verdict.obstacle.is_none() && !self.has_free_slot(orders))
        });
        let (supplies, image) = self.supplies(order, operation);
        if stands || supplies != Fetch::Ready {
            return Ok(());
        }
        let needed =
            image.and_then(|image| self.agent.cache.payload(&image)).map(|payload| payload.disk_bytes);
        let obstacle = match self.find_obstacle(order, operation, path, needed.unwrap_or(0)).await {
            Ok(obstacle) => obstacle,
            // What a BMC cannot tell is no reason to wait.
            Err(error) if error.is_answer() => None,
            Err(error) => return Err(error.into()),
        };
        self.verdicts
            .insert(order.id.slot, Verdict { about: about(operation), at: Instant::now(), obstacle });
        Ok(())
    }

    /// `None` until the BMC has been asked. Otherwise what is in the way, and whether that was found just now.
    pub(super) fn verdict(&self, slot: u8, operation: &Operation) -> Option<(Option<Problem>, bool)> {
        let verdict = self.verdicts.get(&slot).filter(|verdict| verdict.about == about(operation))?;
        // With time for a slow BMC to give the power state in between.
        Some((verdict.obstacle.clone(), verdict.at.elapsed() < 6 * FRESH))
    }

    async fn find_obstacle(
        &mut self,
        order: &ServerPlan,
        operation: &Operation,
        path: &str,
        needed: u64,
    ) -> Result<Option<Problem>, Error> {
        if operation.work == Work::Release || operation.work.is_withdrawal() {
            return Ok(None);
        }
        if operation.boot_from == BootFrom::VirtualMedia {
            let host = order.assignment().map(|own| (own.address.into(), "host"));
            for (peer, what) in [(self.entry.record().endpoint.address.ip(), "BMC")].into_iter().chain(host) {
                if let Err(problem) = files::origin(&self.agent, peer, what).await {
                    return Ok(Some(problem));
                }
            }
        }
        let bmc = self.bmc()?;
        if operation.boot_from == BootFrom::VirtualMedia
            && let Err(error @ Error::Unsupported(_)) = bmc.check_media(path).await
        {
            return Ok(Some(Problem::new(
                "NoVirtualMedia",
                format!("{error}, or boot this host from the network"),
            )));
        }
        if operation.skip_preflight {
            return Ok(None);
        }
        let obstacle = if operation.boot_mode == BootMode::Uefi && bmc.enforces_secure_boot(path).await? {
            let message = "Secure Boot is on, and would reject the installer's unsigned loader; turn it off in the \
                           BMC or the BIOS setup";
            Some(Problem::new("SecureBootEnabled", message))
        } else if let Work::Install { hints, .. } = &operation.work {
            storage::obstacle(&bmc.storage(path).await?, hints, needed)
        } else {
            None
        };
        Ok(obstacle.map(|why| Problem::new(&why.reason, format!("{}. {OVERRIDE}", why.message))))
    }
}
