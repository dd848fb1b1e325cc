//! Elects one of several coordinators, through a Lease.
//!
//! No clocks are compared. A standby takes a Lease that it has seen unchanged for [`LEASE`], and the leader's
//! [`Term`] ends [`TERM`] after it *began* its last renewal. So the term is over first, however long the leader
//! was frozen or cut off, as long as its machine's clock ran.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use tokio::time::{sleep, timeout};

use crate::cluster::{describe, is_conflict};

const NAME: &str = rackwright_api::keys::LEASE;
const LEASE: Duration = Duration::from_secs(15);
const TERM: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);

/// Whether this coordinator may act. Without an election it always may.
#[derive(Clone, Default)]
pub struct Term(Option<Arc<Mutex<Instant>>>);

impl Term {
    pub fn lasts(&self) -> bool {
        self.0.as_ref().is_none_or(|end| Instant::now() < *end.lock().expect("panics abort"))
    }

    async fn over(&self) {
        let Some(end) = &self.0 else { return std::future::pending().await };
        while self.lasts() {
            let at = *end.lock().expect("panics abort");
            tokio::time::sleep_until(at.into()).await;
        }
    }

    fn end_at(&self, at: Instant) {
        self.0.iter().for_each(|end| *end.lock().expect("panics abort") = at);
    }

    /// A client that sends nothing once the term is over.
    pub fn fence(&self, config: kube::Config) -> Result<Client> {
        let term = self.clone();
        let check =
            move |request| if term.lasts() { Ok(request) } else { Err("this coordinator no longer leads") };
        Ok(kube::client::ClientBuilder::try_from(config)?
            .with_layer(&tower::filter::FilterLayer::new(check))
            .build())
    }
}

pub struct Candidate {
    leases: Api<Lease>,
    identity: String,
    pub term: Term,
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

impl Candidate {
    pub fn new(client: Client, namespace: &str) -> Self {
        let host = nix::unistd::gethostname().unwrap_or_default();
        Self {
            leases: Api::namespaced(client, namespace),
            identity: format!("{}_{:08x}", host.to_string_lossy(), rand::random::<u32>()),
            term: Term(Some(Arc::new(Instant::now().into()))),
        }
    }

    /// Returns once it leads.
    pub async fn win(&self) {
        let (mut seen, mut last_news) = (None, String::new());
        loop {
            let news = match timeout(REQUEST_TIMEOUT, self.try_to_win(&mut seen)).await {
                Ok(Ok(None)) => return tracing::info!(identity = self.identity, "leading"),
                Ok(Ok(Some(leader))) => format!("standing by; {leader} leads"),
                Ok(Err(error)) if is_conflict(&error) => last_news.clone(),
                Ok(Err(error)) => format!("cannot use the Lease {NAME}: {}", describe(&error)),
                Err(_) => format!("cannot use the Lease {NAME}: the API server does not answer"),
            };
            if news != last_news {
                tracing::info!("{news}");
                last_news = news;
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Returns who else leads. `seen` is the Lease as last read, and since when it has been so.
    async fn try_to_win(&self, seen: &mut Option<(Option<Lease>, Instant)>) -> kube::Result<Option<String>> {
        let found = self.leases.get_opt(NAME).await?;
        seen.take_if(|(known, _)| *known != found);
        let since = seen.get_or_insert_with(|| (found.clone(), Instant::now())).1;
        let leader = match &found {
            Some(lease) => holder(lease).filter(|holder| *holder != self.identity),
            // It may have been deleted under a leader, which then makes it again.
            None => Some("nobody yet"),
        };
        if let Some(leader) = leader.filter(|_| since.elapsed() < LEASE) {
            return Ok(Some(leader.into()));
        }
        self.take(found).await.map(|began| self.term.end_at(began + TERM)).map(|()| None)
    }

    /// Writes the Lease, unless it has changed since it was read, and returns when it began to.
    async fn take(&self, found: Option<Lease>) -> kube::Result<Instant> {
        let (began, now) = (Instant::now(), Some(MicroTime(Timestamp::now())));
        let old = found.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let is_new = old.holder_identity.as_ref() != Some(&self.identity);
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(LEASE.as_secs() as i32),
            acquire_time: if is_new { now.clone() } else { old.acquire_time },
            renew_time: now,
            lease_transitions: Some(
                old.lease_transitions.map_or(0, |count| count.saturating_add(is_new.into())),
            ),
            ..LeaseSpec::default()
        });
        let post = PostParams::default();
        match found {
            Some(lease) => self.leases.replace(NAME, &post, &Lease { spec, ..lease }).await?,
            None => {
                let metadata = ObjectMeta { name: Some(NAME.into()), ..ObjectMeta::default() };
                self.leases.create(&post, &Lease { metadata, spec }).await?
            }
        };
        Ok(began)
    }

    /// Renews the Lease, and fails once the term is over. A term that has ended never resumes.
    pub async fn hold(&self) -> Result<()> {
        tokio::select! {
            () = self.renew() => {}
            () = self.term.over() => {}
        }
        bail!("this coordinator no longer leads, and stops; started again, it stands by")
    }

    async fn renew(&self) {
        let mut pause = RENEW_EVERY;
        while self.term.lasts() {
            sleep(pause).await;
            let renewal = async {
                let found = self.leases.get_opt(NAME).await?;
                let is_own = found.as_ref().is_none_or(|lease| holder(lease) == Some(&self.identity));
                if is_own && self.term.lasts() { self.take(found).await.map(Some) } else { Ok(None) }
            };
            pause = LOOK_EVERY;
            match timeout(REQUEST_TIMEOUT, renewal).await {
                Ok(Ok(Some(began))) if self.term.lasts() => {
                    self.term.end_at(began + TERM);
                    pause = RENEW_EVERY;
                }
                Ok(Ok(_)) => self.term.end_at(Instant::now()),
                Ok(Err(error)) => tracing::warn!("cannot renew the Lease {NAME}: {}", describe(&error)),
                Err(_) => tracing::warn!("cannot renew the Lease {NAME}: the API server does not answer"),
            }
        }
    }

    /// Ends the term, and spares the others their wait.
    pub async fn resign(&self) {
        self.term.end_at(Instant::now());
        let release = async {
            let mut lease = self.leases.get(NAME).await?;
            if holder(&lease) == Some(&self.identity) {
                lease.spec.iter_mut().for_each(|spec| spec.holder_identity = None);
                self.leases.replace(NAME, &PostParams::default(), &lease).await?;
            }
            kube::Result::Ok(())
        };
        let _: Result<kube::Result<()>, _> = timeout(REQUEST_TIMEOUT, release).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_client_sends_nothing_once_the_term_is_over() {
        rackwright_certs::install_provider();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let term = Term(Some(Arc::new((Instant::now() + Duration::from_secs(600)).into())));
        let url = format!("http://{}", listener.local_addr().unwrap());
        let client = term.fence(kube::Config::new(url.parse().unwrap())).unwrap();
        tokio::select! {
            accepted = listener.accept() => drop(accepted.unwrap()),
            answer = client.apiserver_version() => panic!("it did not connect: {answer:?}"),
        }
        term.end_at(Instant::now());
        assert!(describe(&client.apiserver_version().await.unwrap_err()).contains("no longer leads"));
    }
}
