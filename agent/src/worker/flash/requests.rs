//! What a flash asks and tells the BMC.

use std::time::Duration;

use rackwright_bmc::{Apply, Error, Progress, SendError, Ticket, UpdatePlan, Upload, Way};
use rackwright_protocol::{
    ServerId,
    firmware::{Flash, Inventory},
    report::Problem,
};

use super::{
    Flashing, absence, restart, send,
    situation::{Activity, Seen, Situation, Snag},
    state::{Census, Stage},
};
use crate::{
    boot::{self, Served},
    cache,
    worker::{
        Worker,
        fault::{self, Fault},
        inventory,
        orders::Orders,
    },
};

/// A way to hand the package over, with the file and its URL if the BMC fetches it.
pub type Offer = (UpdatePlan, Option<(Served, String)>);

impl Worker {
    pub(super) async fn observe_for_flash(
        &mut self,
        id: ServerId,
        path: &str,
        seen: &mut Seen,
    ) -> Result<(), Fault> {
        match self.bmc()?.state(path).await {
            Ok(system) => {
                seen.power = system.power;
                let observed = self.update(|record| {
                    let replaced =
                        record.server_mut(id.slot).is_some_and(|server| inventory::observe(server, &system));
                    record.inventoried = record.inventoried.filter(|_| !replaced);
                });
                observed.await?;
            }
            Err(error) if error.is_answer() => {
                let is_under_way = self.flash(id).is_some_and(|flash| flash.is_under_way());
                let problem = fault::problem(&error);
                seen.absence =
                    Some(if is_under_way { absence(&problem, None).unwrap_or(problem) } else { problem });
                // A BMC's new firmware may have renamed its host.
                if is_under_way
                    && matches!(error, Error::Unsupported(_))
                    && let Ok(systems) = answer(self.bmc()?.systems().await)?
                {
                    self.update(|record| inventory::assign_slots(record, &systems)).await?;
                }
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Returns false if the scan has to wait for its turn.
    pub(super) async fn scan_for_flash(
        &mut self,
        orders: &Orders,
        id: ServerId,
        path: &str,
        flash: &Flashing,
        seen: &mut Seen,
    ) -> Result<bool, Fault> {
        let Flash { component, version, .. } = &flash.order;
        // Whether the BMC is writing will be old news.
        (seen.activity, seen.census) = (None, None);
        // Those that hold a slot are few, and must not wait. So are those that are about to end.
        if !flash.holds_bmc() {
            let Some(scanned) = self.scan_in_turn(orders, id, path, true).await else { return Ok(false) };
            let ends_it = |inventory: &Inventory| {
                inventory.runs(component, version)
                    || inventory.components.iter().all(|listed| listed.name != *component)
            };
            if !scanned.as_ref().is_ok_and(ends_it) {
                seen.inventory = Some(answer(scanned)?);
                return Ok(true);
            }
        }
        let scanned = answer(self.bmc()?.scan_for(path, component).await)?;
        seen.census = scanned.as_ref().ok().map(|&(_, devices, unread)| Census { devices, unread });
        seen.inventory = Some(scanned.map(|(inventory, ..)| inventory));
        Ok(true)
    }

    /// The first of these ways that the agent can serve.
    pub(super) async fn first_offer(
        &self,
        mut plan: Option<UpdatePlan>,
        order: &Flash,
        seen: &mut Seen,
    ) -> Option<Offer> {
        while let Some(way) = plan {
            let file = Served::new(order.id, cache::checksum_of(&order.package), &order.package.filename);
            let url = match way.way {
                Way::Pull => {
                    boot::url(&self.agent, self.entry.record().endpoint.address, &file).await.map(Some)
                }
                Way::Multipart | Way::Push => Ok(None),
            };
            seen.way =
                Some(url.as_ref().map(|_| way.can_stage).map_err(|problem| Snag::Passing(problem.clone())));
            match url {
                Ok(url) => return Some((way, url.map(|url| (file, url)))),
                Err(_) => plan = way.fall_back(),
            }
        }
        None
    }

    /// Returns the next way, if the BMC lacks this one.
    pub(super) async fn send_package(
        &mut self,
        orders: &Orders,
        id: ServerId,
        order: &Flash,
        (plan, pull): Offer,
        apply: Apply,
    ) -> Result<Option<UpdatePlan>, Fault> {
        let file = self.agent.cache.path(&cache::checksum_of(&order.package));
        let url = pull.as_ref().map(|(_, url)| url.as_str());
        let upload = Upload { file: &file, filename: &order.package.filename, url, apply };
        let result = self.bmc()?.send_update(&plan, upload).await;
        let error = result
            .as_ref()
            .err()
            .map(|(SendError::NotTaken(error) | SendError::Unknown(error))| error.clone());
        let rest =
            plan.fall_back().filter(|_| matches!(result, Err(SendError::NotTaken(Error::Unsupported(_)))));
        if let Err(SendError::Unknown(error)) = &result {
            let message =
                format!("the BMC may or may not have the package, which is not sent again: {error}");
            self.agent.tell(id, true, Problem::new("FlashUnconfirmed", message));
        }
        let has_other_way = rest.is_some();
        let answered = |server: &mut _, watch: &mut _, at: &Situation| {
            send::answered(server, watch, at, result, has_other_way)
        };
        self.decide_flash(orders, id, &Seen::default(), answered).await?;
        match error {
            Some(error) if !error.is_answer() => Err(error.into()),
            _ => Ok(rest),
        }
    }

    pub(super) async fn activity(
        &mut self,
        id: ServerId,
        before: Ticket,
    ) -> Result<Result<Activity, Error>, Fault> {
        let mut ticket = before.clone();
        let progress = match ticket == Ticket::default() {
            true => Ok(Progress::Vanished),
            false => self.bmc()?.update_progress(&mut ticket).await,
        };
        if ticket != before {
            let learnt = self.agent.fleet.update_server(id, |server| {
                server
                    .flash
                    .iter_mut()
                    .flat_map(|flash| &mut flash.sent)
                    .for_each(|sent| sent.ticket = ticket.clone())
            });
            learnt.await?;
        }
        let is_updating = match &progress {
            Ok(Progress::Running { .. }) | Err(_) => Ok(true),
            Ok(progress) => match self.bmc()?.is_updating().await {
                // It keeps no list, or its word on this task is all that can be had.
                Err(Error::Unsupported(_)) => Ok(false),
                Err(Error::Refused(_) | Error::Malformed(_)) if !matches!(progress, Progress::Vanished) => {
                    Ok(false)
                }
                result => result,
            },
        };
        Ok(progress.and_then(|progress| Ok(Activity { progress, is_updating: is_updating? })))
    }

    /// It is recorded afterwards: a crash in between costs at most one more restart of an idle BMC.
    pub(super) async fn restart_bmc(
        &mut self,
        orders: &Orders,
        id: ServerId,
        path: &str,
    ) -> Result<(), Fault> {
        let result = self.bmc()?.restart_manager(path).await;
        let answered =
            |server: &mut _, watch: &mut _, at: &Situation| restart::answered(server, watch, at, &result);
        self.decide_flash(orders, id, &Seen::default(), answered).await?;
        let news = match &result {
            Ok(()) => Some((false, "restarted the BMC, to run its new firmware".into())),
            Err(SendError::Unknown(error)) => {
                Some((true, format!("the BMC may or may not restart to run its new firmware: {error}")))
            }
            Err(SendError::NotTaken(_)) => None,
        };
        if let Some((warning, message)) = news {
            self.agent.tell(id, warning, Problem::new("BmcRestart", message));
        }
        match result {
            Err(SendError::NotTaken(error) | SendError::Unknown(error)) if !error.is_answer() => {
                Err(error.into())
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn remove_job(&mut self, id: ServerId, ticket: &Ticket) -> Result<(), Fault> {
        match self.bmc()?.remove_job(ticket).await {
            Ok(()) | Err(Error::Unsupported(_)) => {}
            Err(Error::Busy(_)) => return Ok(()),
            Err(error) if error.is_answer() => {
                let message =
                    format!("cannot remove the failed update's job, which may block the next: {error}");
                self.agent.tell(id, true, Problem::new("JobLeft", message));
            }
            Err(error) => return Err(error.into()),
        }
        let removed = self.agent.fleet.update_server(id, |server| {
            if let Some(Flashing { stage: Stage::Ending { has_job, .. }, .. }) = &mut server.flash {
                *has_job = false;
            }
        });
        removed.await?;
        self.again_in(Duration::ZERO);
        Ok(())
    }
}

/// The outer error ends the pass. The inner is the BMC's answer to this one request.
pub fn answer<T>(result: Result<T, Error>) -> Result<Result<T, Problem>, Error> {
    match result {
        Err(error) if !error.is_answer() => Err(error),
        result => Ok(result.map_err(|error| fault::problem(&error))),
    }
}
