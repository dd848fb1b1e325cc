//! Puts the installer's disc in a BMC's virtual drive, and takes it out again.

use std::time::Duration;

use rackwright_bmc::Error;
use rackwright_protocol::{ServerId, plan::ServerPlan, report::Problem};
use tokio::time::Instant;

use super::{Worker, fault::Fault};
use crate::boot::disc::{self, Disc};

const EJECT_RETRY: Duration = Duration::from_secs(15);

impl Worker {
    /// The URL of the running operation's disc. It is recorded first, so that no crash leaves it in the drive.
    pub(super) async fn serve_disc(&mut self, order: &ServerPlan) -> Result<Result<String, Problem>, Fault> {
        let (agent, record) = (self.agent.clone(), self.entry.record());
        let made = async {
            let server = record.server(order.id.slot);
            let (server, running) = server
                .and_then(|server| Some((server, server.running.as_ref()?)))
                .ok_or_else(|| Problem::new("Withdrawn", "the operation has ended"))?;
            let disc = Disc::new(&agent, order, running, disc::arch(server)).await?;
            Ok((disc::url(&agent, record.endpoint.address.ip(), &disc).await?, disc))
        };
        let (url, disc) = match made.await {
            Ok(made) => made,
            Err(problem) => return Ok(Err(problem)),
        };
        // It takes the place of whatever a task has left in the drive.
        agent
            .fleet
            .update_server(order.id, |server| (server.disc, server.media) = (Some(disc), None))
            .await?;
        Ok(Ok(url))
    }

    /// Ejects a disc that the host is no longer to boot.
    pub(super) async fn eject_spent_disc(&mut self, id: ServerId, path: &str) -> Result<(), Fault> {
        let is_spent = self.entry.record().server(id.slot).is_some_and(|server| server.has_spent_disc());
        if !is_spent || self.next_eject.get(&id.slot).is_some_and(|next| *next > Instant::now()) {
            return Ok(());
        }
        let result = self.bmc()?.set_media(path, None).await;
        self.did(id, "ejected the installer's disc", &result);
        match result {
            Ok(()) | Err(Error::Unsupported(_)) => {
                self.next_eject.remove(&id.slot);
                self.agent.fleet.update_server(id, |server| server.disc = None).await?;
            }
            // The gate no longer serves the disc, so the host's work need not wait for this.
            Err(error) if error.is_answer() => {
                if self.next_eject.insert(id.slot, Instant::now() + EJECT_RETRY).is_none() {
                    let message = format!("cannot eject the installer's disc, and will keep trying: {error}");
                    self.agent.tell(id, true, Problem::new("EjectFailed", message));
                }
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
