//! Sends firmware packages to an admitted agent, each on a stream of its own.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use anyhow::{Context as _, Result};
use futures::{StreamExt, TryStreamExt, stream::FuturesUnordered};
use rackwright_certs::quic::{AGENT_STREAMS, DOWNLOADS};
use rackwright_protocol::{
    bmc::Fingerprint,
    codec::{Channel, VERSIONS},
    firmware::{Fetch, FetchAnswer},
    text,
};
use tokio::{
    sync::{Semaphore, watch},
    time::timeout,
};

use super::Delivery;
use crate::store::Store;

/// In the whole fleet. Each may hold a stream's window in memory.
static PLACES: Semaphore = Semaphore::const_new(16);
static SENT: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

const MAX_FRAME: usize = 256;
/// For the request, for the session's first Plan, and for a place.
const PATIENCE: Duration = Duration::from_secs(10);
/// For the agent to take one chunk.
const STALL: Duration = Duration::from_secs(120);

/// Of packages, since the coordinator started.
pub fn sent_bytes(rack: &str) -> u64 {
    SENT.lock().expect("panics abort").get(rack).copied().unwrap_or(0)
}

pub fn names(delivery: &Delivery, sha256: Fingerprint) -> bool {
    let servers = delivery.iter().flat_map(|(_, plan)| &plan.servers);
    servers
        .filter_map(|server| server.firmware.as_ref()?.flash.as_ref())
        .any(|flash| flash.package.sha256 == sha256)
}

/// Ends only with the connection.
pub async fn serve(
    store: &Store,
    rack: &str,
    connection: &quinn::Connection,
    plans: watch::Receiver<Delivery>,
) -> Result<()> {
    connection.set_max_concurrent_bi_streams(AGENT_STREAMS.into());
    let (places, mut streams) = (Semaphore::new(DOWNLOADS), FuturesUnordered::new());
    loop {
        // Both waits are cancel-safe.
        tokio::select! {
            stream = connection.accept_bi() => streams.push(answer(store, rack, &places, plans.clone(), stream?)),
            Some(ended) = streams.next() => {
                if let Err(error) = ended {
                    tracing::warn!(rack, "a package was not sent: {}", text::clean(&format!("{error:#}"), 500));
                }
            }
        }
    }
}

async fn answer(
    store: &Store,
    rack: &str,
    places: &Semaphore,
    mut plans: watch::Receiver<Delivery>,
    (mut write, mut read): (quinn::SendStream, quinn::RecvStream),
) -> Result<()> {
    // Plans and consoles have priority 0.
    write.set_priority(-1)?;
    let request = async {
        let mut channel = Channel::negotiate(&mut read, &mut write, VERSIONS, MAX_FRAME).await?;
        anyhow::Ok((channel.receiver.receive().await?, channel.sender))
    };
    let (Fetch { sha256, offset }, mut sender) =
        timeout(PATIENCE, request).await.context("no request came")??;

    let granted = async {
        // An agent that has just dialled again asks by the Plan that it still holds.
        let _ = timeout(PATIENCE, plans.wait_for(Option::is_some)).await;
        if !names(&plans.borrow(), sha256) {
            return Err(format!("this rack's Plan names no package with the SHA-256 {sha256}"));
        }
        let both = timeout(PATIENCE, async { (places.acquire().await, PLACES.acquire().await) }).await;
        let both = both.map_err(|_| "the coordinator is sending other packages; this one follows")?;
        Ok((both, store.read(sha256, offset).await.map_err(|error| error.to_string())?))
    }
    .await;
    let verdict: FetchAnswer = granted.as_ref().map(drop).map_err(Clone::clone);
    sender.send(&verdict).await?;
    let (_places, mut chunks) = granted.map_err(anyhow::Error::msg)?;

    let sent = async {
        while let Some(chunk) = chunks.try_next().await? {
            let length = chunk.len() as u64;
            timeout(STALL, write.write_chunk(chunk)).await.context("the agent stopped reading")??;
            *SENT.lock().expect("panics abort").entry(rack.into()).or_default() += length;
        }
        write.finish()?;
        // The place is taken for as long as the last bytes are in memory.
        let _ = timeout(STALL, write.stopped()).await;
        anyhow::Ok(())
    }
    .await;
    if sent.is_err() {
        // Dropping the stream would end it as if it were whole.
        let _ = write.reset(1u8.into());
    }
    sent
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use rackwright_certs::{Authority, COORDINATOR_NAME, quic};
    use rackwright_protocol::{
        now,
        plan::{Plan, Stamp},
    };
    use serde_json::json;

    use super::*;
    use crate::options::Options;

    fn flashing(sha256: Fingerprint) -> Delivery {
        let flash = json!({
            "id": 1, "store": 1, "expires": 0, "called_off": false, "component": "bios", "version": "2",
            "package": {"sha256": sha256, "size": 1, "filename": "a"}, "power_off": false, "grace_seconds": 0,
        });
        let server = json!({
            "id": {"bmc": 1, "slot": 0}, "identity": rackwright_protocol::hardware::Identity::default(),
            "suspended": false, "firmware": {"scan_period_seconds": 60, "flash": flash},
        });
        let plan = Plan { servers: vec![serde_json::from_value(server).unwrap()], ..Plan::default() };
        Some((Stamp { epoch: 1, generation: 1, hash: sha256 }, plan.into()))
    }

    async fn fetch(agent: &quinn::Connection, sha256: Fingerprint, offset: u64) -> Result<Vec<u8>, String> {
        let (mut write, mut read) = agent.open_bi().await.unwrap();
        let mut channel = Channel::negotiate(&mut read, &mut write, VERSIONS, 4096).await.unwrap();
        channel.sender.send(&Fetch { sha256, offset }).await.unwrap();
        // A reset can overtake the answer.
        channel.receiver.receive::<FetchAnswer>().await.map_err(|error| text::chain(&error))??;
        read.read_to_end(usize::MAX).await.map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn a_rack_gets_what_its_plan_names_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let options = Options::parse_from(["test", "--firmware-dir", dir.path().to_str().unwrap()]);
        let (store, bytes) = (Store::configured(&options).unwrap(), b"firmware 1.2.3 ".repeat(200_000));
        for content in [&bytes[..], b"another rack's"] {
            let mut writer = store.begin(None).await.unwrap();
            writer.write(content).await.unwrap();
            writer.finish(None, None).await.unwrap();
        }
        let (ours, theirs) = (Fingerprint::of(&bytes), Fingerprint::of(b"another rack's"));

        let (certificate, key) = Authority::generate(now()).unwrap();
        let authority = Authority::from_pem(certificate.as_bytes(), key.expose().as_bytes(), now()).unwrap();
        let config = quic::coordinator(&authority, authority.issue_server(&[], now()).unwrap()).unwrap();
        let server = quinn::Endpoint::server(config, "127.0.0.1:0".parse().unwrap()).unwrap();
        let client = quinn::Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
        let config = quic::enrolling(Fingerprint::of(authority.certificate())).unwrap();
        let dial = client.connect_with(config, server.local_addr().unwrap(), COORDINATOR_NAME).unwrap();
        let (agent, connection) = tokio::join!(dial, async { server.accept().await.unwrap().await.unwrap() });
        let (agent, (plan, plans)) = (agent.unwrap(), watch::channel(flashing(ours)));

        let requests = async {
            assert!(fetch(&agent, theirs, 0).await.unwrap_err().contains("names no package"));
            assert!(fetch(&agent, ours, 0).await.unwrap() == bytes);
            // More than may be open at once, and far more than are served at once.
            let ends = (0..2 * AGENT_STREAMS).map(|_| fetch(&agent, ours, 2_999_990));
            let ends = futures::future::try_join_all(ends).await.unwrap();
            assert!(ends.iter().all(|end| *end == bytes[2_999_990..]));
            assert_eq!(sent_bytes("test-rack"), 3_000_000 + 20 * u64::from(AGENT_STREAMS));
            assert!(fetch(&agent, ours, 3_000_001).await.unwrap_err().contains("beyond"));

            plan.send_replace(flashing(theirs));
            assert!(fetch(&agent, ours, 0).await.unwrap_err().contains("names no package"));
            std::fs::write(dir.path().join(format!("sha256/{theirs}")), "rotten").unwrap();
            assert!(fetch(&agent, theirs, 0).await.unwrap_err().contains("reset"));
            assert!(fetch(&agent, theirs, 0).await.unwrap_err().contains("damaged"));
        };
        tokio::select! {
            ended = serve(&store, "test-rack", &connection, plans) => panic!("{ended:?}"),
            () = requests => {}
        }
    }
}
