//! Takes an update from step to step.

use std::time::{Duration, Instant};

use super::{Staged, Update};
use crate::{
    firmware::{ApplyTime, Behaviour, Component, Image, Outcome, Received, Step, Verdict, ids},
    model::{Server, tasks::TaskState},
    truth::Power,
};

const FAILURE: &str = "The image could not be written.";

impl Server {
    pub(super) fn in_ms(&self, milliseconds: u32) -> Instant {
        self.now + Duration::from_millis(milliseconds.into())
    }

    /// The step that ends next, and when.
    pub(in crate::model) fn next_flash_step(&self) -> Option<(Instant, Step)> {
        let flash = &self.flash;
        let ends = [
            flash.update.and_then(|update| Some((update.until?, update.step))),
            flash.wants_reboot.then_some((self.now, Step::Staged)),
            flash.applying.as_ref().map(|(until, _)| (*until, Step::Applying)),
            flash.outage.as_ref().and_then(|outage| Some((outage.until()?, Step::Away))),
        ];
        ends.into_iter()
            .flatten()
            .filter(|(_, step)| !self.profile.hold_at.contains(step))
            .min_by_key(|(due, _)| *due)
    }

    pub(in crate::model) fn advance_flash(&mut self) {
        while let Some((_, step)) = self.next_flash_step().filter(|(due, _)| *due <= self.now) {
            match step {
                Step::Staged => self.reboot_to_apply(),
                Step::Applying => {
                    for staged in self.flash.applying.take().into_iter().flat_map(|(_, images)| images) {
                        self.activate(staged);
                    }
                }
                Step::Away => self.come_back(),
                _ => self.advance_update(),
            }
        }
    }

    fn move_update(&mut self, step: Step, milliseconds: u32, state: TaskState) {
        let until = Some(self.in_ms(milliseconds));
        let Some(update) = &mut self.flash.update else { return };
        (update.step, update.until) = (step, until);
        update.ticket.task.inspect(|task| self.tasks.set(*task, state));
    }

    pub(super) fn queue_update(&mut self) {
        self.move_update(Step::Queued, self.profile.queue_ms, TaskState::Pending);
    }

    fn advance_update(&mut self) {
        let Some(update @ Update { ticket, .. }) = self.flash.update else { return };
        let received = self.flash.received(ticket.number).expect("the latest record is kept").clone();
        match (update.step, &received.image) {
            (Step::Reply, _) if received.verdict == Verdict::Incomplete => {
                self.flash.update = Some(Update { step: Step::Receiving, until: None, ..update });
            }
            (Step::Reply, _) => self.queue_update(),
            (Step::Running, Some(image)) => {
                self.flash.update = None;
                self.written(Staged { ticket, image: image.clone() }, received.apply_time);
            }
            _ => match self.admit_image(&received) {
                Ok(image) => {
                    if !self.writes_at_boot(image) {
                        self.count_flash(image);
                    }
                    self.move_update(Step::Running, self.profile.flash_ms, TaskState::Running);
                }
                Err(error) => {
                    self.flash.update = None;
                    self.end_update(ticket, Outcome::Rejected, Some(&error));
                }
            },
        }
    }

    fn admit_image<'a>(&self, received: &'a Received) -> Result<&'a Image, String> {
        let image = match (received.verdict, &received.image) {
            (Verdict::Valid, Some(image)) => image,
            (Verdict::WrongModel, _) => return Err("The image is not for this model.".into()),
            _ => return Err("The image failed its verification.".into()),
        };
        let running = ids::numbers(self.flash.version(image.component));
        if let Some(oldest) = image.oldest.as_ref().filter(|oldest| running < ids::numbers(oldest)) {
            Err(format!("Version {oldest} or later must be installed first."))
        } else if self.profile.flash_needs_power_off
            && image.component != Component::Bmc
            && self.power() == Power::On
        {
            Err("The host must be off.".into())
        } else if self.writes_at_boot(image) && self.flash.staged.contains_key(&image.component) {
            Err("A job for this device is already present.".into())
        } else {
            Ok(image)
        }
    }

    /// An iDRAC only stores an image for the host, and its job waits for the boot that writes it.
    fn writes_at_boot(&self, image: &Image) -> bool {
        self.profile.shape().jobs && image.component != Component::Bmc
    }

    fn count_flash(&mut self, image: &Image) {
        *self
            .flash
            .record
            .flashes
            .entry(image.component)
            .or_default()
            .entry(image.version.clone())
            .or_default() += 1;
    }

    /// The task has run.
    fn written(&mut self, staged: Staged, apply_time: Option<ApplyTime>) {
        let (component, at_boot) = (staged.image.component, self.writes_at_boot(&staged.image));
        if !at_boot && matches!(staged.image.behaviour, Behaviour::Fails | Behaviour::Bricks) {
            return self.activate(staged);
        }
        let state = if at_boot { TaskState::Scheduled } else { TaskState::Completed };
        staged.ticket.task.inspect(|task| self.tasks.set(*task, state));
        if let Some(replaced) = self.flash.staged.insert(component, staged) {
            self.end_update(replaced.ticket, Outcome::Withdrawn, None);
        }
        let immediate = apply_time != Some(ApplyTime::OnReset);
        match component {
            // An iDRAC installs itself at once, whatever it is told.
            Component::Bmc if immediate || self.profile.shape().jobs => self.go_away(),
            Component::Bmc => {}
            _ => self.flash.wants_reboot |= immediate && self.profile.immediate_reboots,
        }
    }

    fn reboot_to_apply(&mut self) {
        self.flash.wants_reboot = false;
        self.flash.record.own_reboots += 1;
        if self.power() == Power::On { self.restart() } else { self.set_power(Power::On) }
    }

    /// At the start of a boot.
    pub(in crate::model) fn apply_staged(&mut self) {
        let staged = self.flash.staged.extract_if(.., |component, _| *component != Component::Bmc);
        let images: Vec<Staged> = staged.map(|(_, staged)| staged).collect();
        if images.is_empty() {
            return;
        }
        for Staged { ticket, image } in &images {
            if self.writes_at_boot(image) {
                self.count_flash(image);
                ticket.task.inspect(|task| self.tasks.set(*task, TaskState::Running));
            }
        }
        let until = self.in_ms(self.profile.flash_ms);
        self.flash.applying.get_or_insert((until, Vec::new())).1.extend(images);
        self.flash.wants_reboot = false;
    }

    /// The image shows its behaviour.
    pub(super) fn activate(&mut self, Staged { ticket, image }: Staged) {
        match image.behaviour {
            Behaviour::Good => {
                self.flash.previous.insert(image.component, self.flash.version(image.component).to_owned());
                self.flash.set_version(image.component, &image.version);
                self.end_update(ticket, Outcome::Installed, None);
            }
            Behaviour::Fails => self.end_update(ticket, Outcome::Failed, Some(FAILURE)),
            Behaviour::KeepsOld => self.end_update(ticket, Outcome::KeptOld, None),
            Behaviour::Bricks => {
                self.end_update(ticket, Outcome::Bricked, Some(FAILURE));
                self.brick();
            }
        }
    }
}
