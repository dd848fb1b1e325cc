//! Serial consoles. Each has an IPMI session of its own, so that the BMC's worker never waits for it.

mod permission;

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rackwright_bmc::{Error, Sol, SolEvent};
use rackwright_protocol::{
    BmcId, ServerId,
    codec::{Channel, Receiver, Sender},
    console::{Answer, Input, MAX_CONSOLES, Output},
    now, text,
};
use tokio::{sync::mpsc, time::timeout};

use crate::{agent::Agent, record::BmcRecord};

/// For the other end to take a frame. The BMC hears no keep-alive meanwhile.
const PATIENCE: Duration = Duration::from_secs(20);

/// The BMCs that have a console open.
#[derive(Clone, Default)]
pub struct Consoles(Arc<Mutex<BTreeSet<BmcId>>>);

struct Place(Consoles, BmcId);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.0.lock().expect("panics abort").remove(&self.1);
    }
}

impl Consoles {
    fn take(&self, bmc: BmcId) -> Result<Place> {
        let mut open = self.0.lock().expect("panics abort");
        ensure!(!open.contains(&bmc), "its console is already open; the OOB's Events say who has it");
        ensure!(open.len() < MAX_CONSOLES, "its rack has {MAX_CONSOLES} consoles open already; close one");
        open.insert(bmc);
        Ok(Place(self.clone(), bmc))
    }

    /// `deserted` ends when the other end stops reading.
    pub async fn converse(
        &self,
        agent: &Agent,
        server: ServerId,
        Channel { receiver, mut sender }: Channel<quinn::RecvStream, quinn::SendStream>,
        deserted: impl Future,
    ) -> Result<()> {
        let mut console = match self.open(agent, server).await {
            Ok(console) => console,
            Err(error) => return Ok(sender.send(&Answer::Err(reason(&error))).await?),
        };
        tracing::info!(%server, "opened a console");
        let (inputs, typed) = mpsc::channel(1);
        let ended = tokio::select! {
            ended = console.relay(typed, &mut sender) => ended,
            Err(error) = listen(receiver, inputs) => Err(error),
            _ = deserted => Err(anyhow!("its user has gone")),
        };
        console.close().await;
        let why = ended.err().map(|error| reason(&error));
        tracing::info!(%server, why, "closed a console");
        say(&mut sender, &Output::Ended(why)).await
    }

    async fn open<'a>(&self, agent: &'a Agent, server: ServerId) -> Result<Console<'a>> {
        let address = permission::address(&*record(agent, server)?);
        let place = self.take(server.bmc)?;
        // One step, so that the worker cannot spend the budget between the check and the charge.
        let charged = agent.fleet.update(server.bmc, |record| {
            let credentials = permission::to_open(&agent.plan(), record, server, address, now())?;
            record.budget.charge(now());
            anyhow::Ok(credentials)
        });
        let credentials = charged.await??;
        let login = tokio::select! {
            biased;
            // The charge stays, as the BMC may have seen the attempt.
            error = withdrawal(agent, server, |record| permission::to_contact(&agent.plan(), record, address)) => {
                return Err(error);
            }
            login = Sol::login(address, &credentials) => login,
        };
        if !matches!(login, Err(Error::Rejected | Error::LoginUnanswered(_))) {
            agent.fleet.update(server.bmc, |record| record.budget.refund()).await?;
            // The charge may have held up a login of the worker's.
            agent.fleet.wake(server.bmc);
        }
        let sol = login.context("a console needs IPMI over LAN, for the BMC and for its account")?;
        let mut console = Console { agent, server, address, sol, _place: place };
        let activated = tokio::select! {
            biased;
            error = forbidden(agent, server, address) => Err(error),
            activated = console.sol.activate() => activated.map_err(Into::into),
        };
        match activated {
            Ok(()) => Ok(console),
            Err(error) => {
                console.close().await;
                Err(error)
            }
        }
    }
}

struct Console<'a> {
    agent: &'a Agent,
    server: ServerId,
    address: SocketAddr,
    sol: Sol,
    _place: Place,
}

impl Console<'_> {
    /// `Ok` if the client asked for the end.
    async fn relay(
        &mut self,
        mut typed: mpsc::Receiver<Input>,
        sender: &mut Sender<quinn::SendStream>,
    ) -> Result<()> {
        sender.send(&Answer::Ok(())).await?;
        let mut forbidden = std::pin::pin!(forbidden(self.agent, self.server, self.address));
        loop {
            let output = tokio::select! {
                biased;
                error = &mut forbidden => return Err(error),
                // Input waits in the stream until the BMC has taken what came before.
                Some(input) = typed.recv(), if self.sol.is_idle() => match input {
                    Input::Data(bytes) => {
                        self.sol.write(&bytes);
                        continue;
                    }
                    Input::Flush => Output::Flushed,
                    Input::Close => return Ok(()),
                },
                event = self.sol.next() => match event? {
                    SolEvent::Output(bytes) => Output::Data(bytes),
                    SolEvent::Dropped(count) => Output::Dropped(count as u32),
                    SolEvent::Idle => continue,
                },
            };
            say(sender, &output).await?;
        }
    }

    async fn close(self) {
        let may_contact =
            |record: Arc<BmcRecord>| permission::to_contact(&self.agent.plan(), &record, self.address);
        match record(self.agent, self.server).and_then(may_contact) {
            Ok(()) => self.sol.close().await,
            // Not even a logout may go there.
            Err(_) => self.sol.abandon(),
        }
    }
}

/// Apart from the relay, because reading a frame is not cancel-safe.
async fn listen(mut receiver: Receiver<quinn::RecvStream>, inputs: mpsc::Sender<Input>) -> Result<()> {
    while inputs.send(receiver.receive().await.context("its user has gone")?).await.is_ok() {}
    Ok(())
}

async fn say(sender: &mut Sender<quinn::SendStream>, output: &Output) -> Result<()> {
    match timeout(PATIENCE, sender.send(output)).await {
        Ok(sent) => Ok(sent?),
        Err(_) => bail!("its output was not read for {} s", PATIENCE.as_secs()),
    }
}

/// Returns once the console may not stay open.
async fn forbidden(agent: &Agent, server: ServerId, address: SocketAddr) -> anyhow::Error {
    withdrawal(agent, server, |record| permission::to_stay(&agent.plan(), record, server, address)).await
}

/// Checks anew at each change of the Plan or the records, until the check fails.
async fn withdrawal(
    agent: &Agent,
    server: ServerId,
    check: impl Fn(&BmcRecord) -> Result<()>,
) -> anyhow::Error {
    let (mut plans, mut records) = (agent.plan.subscribe(), agent.fleet.subscribe());
    loop {
        if let Err(error) = record(agent, server).and_then(|record| check(&record)) {
            return error;
        }
        tokio::select! {
            _ = plans.changed() => {}
            _ = records.changed() => {}
        }
    }
}

fn record(agent: &Agent, server: ServerId) -> Result<Arc<BmcRecord>> {
    let entry = agent.fleet.entry(server.bmc);
    Ok(entry.context("the agent does not know its BMC; see the OOB's conditions")?.record())
}

fn reason(error: &anyhow::Error) -> String {
    text::clean(&format!("{error:#}"), 500)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bmc_has_one_console_and_a_rack_a_limited_number() {
        let consoles = Consoles::default();
        let refusal = |id| consoles.take(BmcId(id)).err().map(|error| error.to_string());
        let mut places: Vec<_> =
            (0..MAX_CONSOLES as u64).map(|id| consoles.take(BmcId(id)).unwrap()).collect();
        assert!(refusal(0).unwrap().contains("already open"));
        assert!(refusal(1000).unwrap().contains("32 consoles"));
        places.remove(0);
        assert_eq!([refusal(0), refusal(1000)], [None, None]);
    }
}
