//! Firmware updates. [`steps`] takes an image from its arrival to its end; this file has the state, and
//! what clients do to it.

mod outage;
mod steps;

use std::{collections::BTreeMap, time::Instant};

use outage::Outage;

use super::{
    Server, keep_last,
    tasks::{TaskState, Work},
};
use crate::firmware::{
    ApplyTime, Cause, Component, FirmwareTruth, Image, Interruption, Outcome, Received, Refusal, Span, Step,
    Verdict, Way,
};

const MAX_RECORDS: usize = 256;
const DELIVERED: [(Component, &str); 3] =
    [(Component::Bios, "2.4.1"), (Component::Bmc, "1.12.0"), (Component::Nic, "22.31.6")];

/// An update's number among those received, and its task's.
#[derive(Clone, Copy, Debug)]
struct Ticket {
    number: u64,
    task: Option<u32>,
}

/// The update that is at one of the steps from `Receiving` to `Running`.
#[derive(Clone, Copy, Debug)]
struct Update {
    ticket: Ticket,
    step: Step,
    /// `None` while it waits for bytes.
    until: Option<Instant>,
}

/// An image that has been written, and does not run yet.
#[derive(Clone, Debug)]
struct Staged {
    ticket: Ticket,
    image: Image,
}

#[derive(Debug, Default)]
pub struct Flash {
    /// Of `running`, only what has changed. Its `staged`, `step`, `held` and `bricked` are not kept here.
    record: FirmwareTruth,
    pub previous: BTreeMap<Component, String>,
    /// For images that come to `HttpPushUri`.
    pub push_apply_time: Option<ApplyTime>,
    /// How often the ports have closed.
    pub outages: u64,
    update: Option<Update>,
    staged: BTreeMap<Component, Staged>,
    /// The BMC is about to restart the host by itself.
    wants_reboot: bool,
    /// Until when a boot installs these.
    applying: Option<(Instant, Vec<Staged>)>,
    outage: Option<Outage>,
}

impl Flash {
    pub fn version(&self, component: Component) -> &str {
        self.record.running.get(&component).map_or(DELIVERED[component as usize].1, String::as_str)
    }

    pub fn set_version(&mut self, component: Component, version: &str) {
        self.record.running.insert(component, version.to_owned());
    }

    pub fn staged_version(&self, component: Component) -> Option<&str> {
        self.staged.get(&component).map(|staged| staged.image.version.as_str())
    }

    pub fn step(&self) -> Option<Step> {
        let applying = self.applying.as_ref().map(|_| Step::Applying);
        let staged = (!self.staged.is_empty()).then_some(Step::Staged);
        self.update
            .map(|update| update.step)
            .or(applying)
            .or(self.outage.as_ref().map(Outage::step))
            .or(staged)
    }

    /// The host does not boot meanwhile.
    pub fn is_applying(&self) -> bool {
        self.applying.is_some()
    }

    pub fn is_busy(&self) -> bool {
        let installs_itself = self.outage.as_ref().is_some_and(|outage| outage.image.is_some());
        self.update.is_some() || self.wants_reboot || self.is_applying() || installs_itself
    }

    /// To be called after every change, with a source of the time of day.
    pub fn note_span(&mut self, microseconds: impl FnOnce() -> i64) {
        let busy = self.is_busy();
        match self.record.busy.last_mut().filter(|span| span.end.is_none()) {
            Some(span) if !busy => span.end = Some(microseconds()),
            None if busy => {
                keep_last(&mut self.record.busy, MAX_RECORDS, Span { start: microseconds(), end: None })
            }
            _ => {}
        }
    }

    pub fn spans(&self) -> &[Span] {
        &self.record.busy
    }

    pub fn refuse(&mut self, way: Way, refusal: Refusal) {
        keep_last(&mut self.record.refusals, MAX_RECORDS, (way, refusal));
    }

    /// The record of this update, as long as it waits for bytes.
    pub fn receiving(&mut self, number: u64) -> Option<&mut Received> {
        self.update.filter(|update| update.ticket.number == number && update.until.is_none())?;
        self.received(number)
    }

    fn received(&mut self, number: u64) -> Option<&mut Received> {
        self.record.images.iter_mut().rfind(|received| received.number == number)
    }
}

impl Server {
    pub fn held_at(&self) -> Option<Step> {
        self.flash.step().filter(|step| self.profile.hold_at.contains(step))
    }

    /// Returns the update's number, and that of its task if it has one before its image has come.
    pub fn begin_update(
        &mut self,
        way: Way,
        name: Option<String>,
        apply_time: Option<ApplyTime>,
    ) -> (u64, Option<u32>) {
        let number = self.flash.record.images.last().map_or(1, |last| last.number + 1);
        let (verdict, image, outcome, error) = (Verdict::Incomplete, None, None, None);
        let received = Received { number, way, bytes: 0, name, apply_time, image, verdict, outcome, error };
        keep_last(&mut self.flash.record.images, MAX_RECORDS, received);
        let task = (way == Way::SimpleUpdate).then(|| self.open_update_task());
        let (step, until) =
            if task.is_some() { (Step::Reply, Some(self.now)) } else { (Step::Receiving, None) };
        self.flash.update = Some(Update { ticket: Ticket { number, task }, step, until });
        (number, task)
    }

    fn open_update_task(&mut self) -> u32 {
        self.tasks.open(Work::Firmware, "Firmware Update", TaskState::New).number
    }

    /// All of the file has come. Returns the task, unless the update is no more.
    pub fn take_image(&mut self, number: u64, image: Option<Image>, whole: bool) -> Option<u32> {
        let fits = |image: &Image| image.vendor == self.profile.profile && image.model == self.profile.model;
        let received = self.flash.receiving(number)?;
        received.verdict = match &image {
            Some(image) if whole && fits(image) => Verdict::Valid,
            Some(_) if whole => Verdict::WrongModel,
            _ => Verdict::Corrupt,
        };
        received.image = image;
        match self.flash.update?.ticket.task {
            Some(task) => {
                self.queue_update();
                Some(task)
            }
            None => {
                let task = Some(self.open_update_task());
                self.flash.update = Some(Update {
                    ticket: Ticket { number, task },
                    step: Step::Reply,
                    until: Some(self.now),
                });
                task
            }
        }
    }

    /// Ends this update, if it still waits for bytes.
    pub fn abandon_transfer(&mut self, number: u64, verdict: Verdict, error: &str) {
        let Some(received) = self.flash.receiving(number) else { return };
        received.verdict = verdict;
        if let Some(update) = self.flash.update.take() {
            self.end_update(update.ticket, Outcome::Rejected, Some(error));
        }
    }

    /// The task fails if there is an `error`.
    fn end_update(&mut self, ticket: Ticket, outcome: Outcome, error: Option<&str>) {
        if let Some(received) = self.flash.received(ticket.number) {
            (received.outcome, received.error) = (Some(outcome), error.map(str::to_owned));
        }
        if let Some(task) =
            ticket.task.and_then(|task| self.tasks.get_mut(task)).filter(|task| !task.state.has_ended())
        {
            task.state = if error.is_some() { TaskState::Failed } else { TaskState::Completed };
            task.failure = error.map(str::to_owned);
        }
    }

    /// A job has been deleted, and takes its staged image with it.
    pub fn withdraw_update(&mut self, task: u32) {
        let found = self.flash.staged.extract_if(.., |_, staged| staged.ticket.task == Some(task)).next();
        if let Some((_, staged)) = found {
            self.flash.wants_reboot = false;
            self.end_update(staged.ticket, Outcome::Withdrawn, None);
        }
    }

    /// Ruins whatever is in mid-flash.
    pub(super) fn interrupt(&mut self, cause: Cause) {
        let flash = &mut self.flash;
        let has_image = |update: &mut Update| match update.step {
            Step::Queued | Step::Running => true,
            _ => {
                update.step == Step::Reply
                    && flash.record.images.last().is_some_and(|it| it.verdict != Verdict::Incomplete)
            }
        };
        let update = flash.update.take_if(has_image).map(|update| (update.step, update.ticket));
        let applying = flash.applying.take().into_iter().flat_map(|(_, images)| images);
        let own = flash.outage.as_mut().and_then(|outage| Some((outage.step(), outage.image.take()?.ticket)));
        let ruined: Vec<_> =
            applying.map(|staged| (Step::Applying, staged.ticket)).chain(update).chain(own).collect();
        for (step, ticket) in ruined {
            keep_last(&mut self.flash.record.interruptions, MAX_RECORDS, Interruption { cause, step });
            self.end_update(ticket, Outcome::Ruined, Some("The update was interrupted."));
        }
    }

    pub(super) fn firmware_truth(&self) -> FirmwareTruth {
        let flash = &self.flash;
        FirmwareTruth {
            running: DELIVERED
                .iter()
                .map(|(component, _)| (*component, flash.version(*component).into()))
                .collect(),
            staged: flash
                .staged
                .iter()
                .map(|(component, staged)| (*component, staged.image.version.clone()))
                .collect(),
            step: flash.step(),
            held: self.held_at(),
            bricked: flash.outage.as_ref().is_some_and(Outage::is_for_ever),
            ..flash.record.clone()
        }
    }
}
