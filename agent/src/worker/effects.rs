//! Sends a host's power commands, at a pace that the BMC and the rack can bear.

use std::time::Duration;

use rackwright_bmc::{BootDevice, Error, PowerAction};
use rackwright_protocol::{ServerId, plan::BootFrom, report::Problem, timeline::Source};
use tokio::time::Instant;

use super::{
    Worker,
    fault::{self, Fault},
    operation::Effect,
    orders::Orders,
};

/// A BMC takes some seconds to show a change, and asking again meanwhile can confuse it.
pub const REPEAT_AFTER: Duration = Duration::from_secs(15);
pub const BUSY_POLL: Duration = Duration::from_millis(500);
pub const WAITING_POLL: Duration = Duration::from_secs(2);

/// What a worker remembers of one host between passes.
#[derive(Default)]
pub struct Pacing {
    /// Sent to the BMC, and not yet seen to have worked.
    sent: Option<(Effect, Instant)>,
    /// This host's turn in the rack's sequence of power-ons.
    turn: Option<Instant>,
    /// The BMC turned down the last request to shut down, so the OS has yet to be asked.
    pub unasked: bool,
}

impl Worker {
    pub(super) async fn cause(
        &mut self,
        orders: &Orders,
        id: ServerId,
        path: &str,
        effect: Effect,
    ) -> Result<(), Fault> {
        let pacing = self.pacing.entry(id.slot).or_default();
        let repeats = pacing.sent.filter(|(sent, _)| *sent == effect).map(|(_, at)| at.elapsed());
        if let Some(since) = repeats.filter(|since| *since < REPEAT_AFTER) {
            self.again_in((since / 2).clamp(BUSY_POLL, WAITING_POLL));
            return Ok(());
        }
        if matches!(effect, Effect::Boot(..) | Effect::Power(PowerAction::On)) {
            let turn = *pacing.turn.get_or_insert_with(|| {
                let mut next = self.agent.next_power_on.lock().expect("panics abort");
                let turn = Instant::now().max(*next);
                *next = turn + Duration::from_millis(orders.limits.power_on_interval_ms.into());
                turn
            });
            if turn > Instant::now() {
                self.due = self.due.min(turn);
                return Ok(());
            }
        }
        let is_stuck = repeats.is_some() && !pacing.unasked;
        *pacing = Pacing { sent: Some((effect, Instant::now())), ..Pacing::default() };
        if matches!(effect, Effect::Boot(..) | Effect::Power(PowerAction::On)) {
            self.expect_boot(id).await?;
        }

        let disc = match (effect, orders.server(id.slot)) {
            (Effect::Boot(BootFrom::VirtualMedia, _), Some(order)) => match self.serve_disc(order).await? {
                Ok(url) => Some(url),
                Err(problem) => return Ok(self.set_problem(id, Some(problem)).await?),
            },
            _ => None,
        };

        let (agent, entry) = (self.agent.clone(), self.entry.clone());
        let mut is_withdrawn = false;
        let bmc = self.bmc()?;
        let (result, reason, message) = match effect {
            Effect::Boot(_, mode) => {
                let (device, reason) = if disc.is_some() {
                    (BootDevice::Cdrom, "MediaBoot")
                } else {
                    (BootDevice::Network, "NetworkBoot")
                };
                let booted = async {
                    if let Some(url) = &disc {
                        bmc.set_media(path, Some(url)).await?;
                        agent.fleet.timeline.step(id, Source::Bmc, "inserted the installer's disc");
                        // That can take minutes, in which the Plan may have changed.
                        is_withdrawn = Orders::of(&agent.plan(), &entry.record()) != *orders;
                        if is_withdrawn {
                            return Ok(());
                        }
                    }
                    bmc.set_boot(path, device, mode).await?;
                    let source = if disc.is_some() { "virtual CD" } else { "network" };
                    agent.fleet.timeline.step(id, Source::Bmc, &format!("set the next boot to the {source}"));
                    bmc.set_power(path, PowerAction::On).await
                };
                (booted.await, reason, "powered on to boot the installer")
            }
            Effect::Task => return Ok(()),
            Effect::Power(action) => {
                let (reason, message) = match action {
                    PowerAction::On => ("PowerOn", "powered on"),
                    PowerAction::Shutdown => ("Shutdown", "asked the operating system to shut down"),
                    PowerAction::ForceOff => ("PowerOff", "cut the power"),
                };
                (bmc.set_power(path, action).await, reason, message)
            }
        };
        if is_withdrawn {
            self.pacing.remove(&id.slot);
            self.again_in(Duration::ZERO);
            return Ok(());
        }
        // A BMC that copies the whole disc first can take longer than the pause between two tries.
        self.pacing.entry(id.slot).or_default().sent = Some((effect, Instant::now()));
        self.again_in(BUSY_POLL / 5);
        match result.as_ref().err().filter(|_| effect == Effect::Power(PowerAction::Shutdown)) {
            None | Some(Error::Unsupported(_)) => {}
            Some(error) if error.is_answer() => self.pacing.entry(id.slot).or_default().unasked = true,
            // The BMC is away, for who knows how long, so the OS's time to shut down has not begun.
            Some(_) => {
                self.agent.fleet.update_server(id, |server| server.facts.shutdown_deadline = None).await?
            }
        }
        let problem = match result {
            Ok(()) if is_stuck => Some(Problem::new(
                "PowerStuck",
                "the BMC takes the power command and nothing changes; check the power supplies",
            )),
            Ok(()) => {
                self.agent.tell(id, false, Problem::new(reason, message));
                None
            }
            Err(error) if error.is_answer() => Some(fault::problem(&error)),
            Err(error) => {
                self.pacing.remove(&id.slot);
                return Err(error.into());
            }
        };
        Ok(self.set_problem(id, problem).await?)
    }

    pub(super) async fn set_problem(&self, id: ServerId, problem: Option<Problem>) -> anyhow::Result<()> {
        let set = self.agent.fleet.update_server(id, |server| {
            if let Some(running) = server.running.as_mut().filter(|running| running.holds_slot()) {
                running.trouble.clone_from(&problem);
            }
            server.facts.problem = problem;
        });
        set.await
    }
}
