//! The order of one pass over a BMC, and what follows when it fails.

use super::{
    INVENTORY_EVERY, Worker,
    fault::{self, Fault},
    flash,
    orders::Orders,
};
use anyhow::Result;
use rackwright_bmc::Error;
use rackwright_protocol::{ServerId, now, report::Problem};
use std::time::Duration;
use tokio::time::Instant;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

impl Worker {
    pub(super) async fn pass(&mut self, orders: &Orders) -> Result<()> {
        self.held = false;
        if orders.bmc.as_ref().is_some_and(|bmc| bmc.suspended) && orders.allowed {
            self.log_out().await;
            return self.pass_without_bmc(orders, None).await;
        }
        let (problem, error) = match self.contact(orders).await {
            Err(Fault::HandedOver) => {
                self.handed_over = true;
                return Ok(());
            }
            Ok(()) => {
                self.failures = 0;
                return self.note(|record| (record.problem, record.reachable) = (None, true)).await;
            }
            Err(Fault::Store(error)) => return Err(error),
            Err(Fault::Blocked(problem)) => (problem, None),
            Err(Fault::Bmc(error)) => (fault::problem(&error), Some(error)),
        };
        self.watches.values_mut().for_each(|watch| watch.quiet = None);
        let absence =
            flash::absence(&problem, error.as_ref()).filter(|_| self.entry.record().is_being_flashed());
        if let Some(error) = &error {
            self.failures += 1;
            // The session is kept through an outage, or each would leak one of the BMC's few.
            if matches!(error, Error::SessionLost | Error::CertificateChanged { .. }) {
                self.session = None;
            }
            let pause = FIRST_RETRY.saturating_mul(1 << (self.failures - 1).min(8)).min(LAST_RETRY);
            self.due = Instant::now() + pause.mul_f64(rand::random_range(0.5..1.0));
            if absence.is_some() {
                self.again_in(Duration::from_secs(self.agent.config.firmware.poll_seconds));
            }
            // One lost reply is not news.
            if self.failures == 1 {
                return Ok(());
            }
        }
        // It is the flash's step, and no fault of the BMC's.
        if absence.is_some() {
            return self.pass_without_bmc(orders, absence).await;
        }
        if self.entry.record().problem.as_ref().is_none_or(|known| known.reason != problem.reason) {
            tracing::warn!(endpoint = %self.entry.record().endpoint, "{}", problem.message);
        }
        let noted = self.update(|record| {
            record.reachable =
                error.as_ref().map_or(record.reachable, |_| problem.reason != "BmcUnreachable");
            record.presented =
                if let Some(Error::CertificateChanged { seen }) = error { Some(seen) } else { None };
            // The wording of one outage varies from attempt to attempt.
            if error.is_none()
                || record.presented.is_some()
                || record.problem.as_ref().is_none_or(|known| known.reason != problem.reason)
            {
                record.problem = Some(problem);
            }
        });
        noted.await?;
        self.pass_without_bmc(orders, self.entry.record().problem.clone()).await
    }

    /// Lets operations and flashes be aborted and miss their deadlines, so that none holds its slot for ever.
    async fn pass_without_bmc(&mut self, orders: &Orders, why: Option<Problem>) -> Result<()> {
        let (record, backoff) = (self.entry.record(), self.due);
        for server in &record.servers {
            self.flash_without_bmc(orders, record.server_id(server), why.as_ref()).await?;
            self.decide(orders, record.server_id(server), None).await?;
        }
        if let Some(why) = why.filter(|_| !record.is_being_flashed()) {
            self.fail_requested_scans(orders, &why).await?;
        }
        self.due = backoff;
        Ok(())
    }

    async fn contact(&mut self, orders: &Orders) -> Result<(), Fault> {
        if !orders.allowed || self.entry.record().displaced {
            let record = self.entry.record();
            // Not even a logout may go there.
            self.session.take().into_iter().for_each(|session| session.bmc.abandon());
            self.update(|record| record.reachable = false).await?;
            let address = record.endpoint.address.ip();
            return Err(Fault::Blocked(if record.displaced {
                Problem::new(
                    "AddressTaken",
                    format!("another device now has {address}; waiting for this BMC to appear elsewhere"),
                )
            } else {
                Problem::new(
                    "OutsideRack",
                    format!("{address} is not in the Rack's spec.oob.cidrs; add its network there"),
                )
            }));
        }
        match self.log_in_gently(orders).await {
            Err(Fault::Bmc(Error::Unreachable(_))) if self.try_other_protocol(orders).await? => {
                self.log_in_gently(orders).await?
            }
            result => result?,
        }
        let inventoried = self.entry.record().inventoried;
        match inventoried {
            None => self.take_inventory().await?,
            Some(at) if now().abs_diff(at) > INVENTORY_EVERY && !self.is_held() => {
                match self.take_inventory().await {
                    // Yesterday's will do, and must not keep the hosts from being tended.
                    Err(Fault::Bmc(error)) if error.is_answer() => {
                        self.update(|record| record.inventoried = Some(now())).await?
                    }
                    result => result?,
                }
            }
            Some(_) => {}
        }
        // A record that was held through the pass would be a second copy after its first change.
        let servers: Vec<ServerId> = {
            let record = self.entry.record();
            record.servers.iter().map(|server| record.server_id(server)).collect()
        };
        // First, since it finds out whether the rest has to wait.
        for &server in &servers {
            Box::pin(self.tend_flash(orders, server)).await?;
        }
        self.set_up_next_account(orders).await?;
        for &server in &servers {
            self.tend(orders, server).await?;
        }
        if self.is_held() {
            return Ok(());
        }
        self.disable_factory_accounts(orders).await?;
        self.set_ntp(orders).await?;
        self.scan_if_due(orders).await?;
        self.read_health(orders).await
    }
}
