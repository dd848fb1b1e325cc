//! The BMC's time servers.

use serde_json::{Value, json};

use super::{client::Client, json::Json};
use crate::{Error, error::if_present};

/// Bounds the writes that it takes to find out how many fit.
const MAX_SERVERS: usize = 8;

impl Client {
    pub async fn set_ntp(&mut self, servers: &[String]) -> Result<(), Error> {
        let mut wanted: Vec<&str> = servers.iter().map(|server| server.trim()).collect();
        if wanted.is_empty() || wanted.contains(&"") {
            return Err(Error::Refused("NTP needs at least one server, and none may be blank".into()));
        }
        wanted.truncate(self.learned.ntp_room.unwrap_or(MAX_SERVERS));
        let (path, now) = self.ntp().await?;
        let mut first_refusal = None;
        // No property says how many servers fit. A BMC refuses too many, or drops the last ones.
        for count in (1..=wanted.len()).rev() {
            match self.try_ntp(&path, &now, &wanted[..count]).await {
                Ok(kept) => {
                    if kept < wanted.len() {
                        self.learned.ntp_room = Some(kept);
                    }
                    return Ok(());
                }
                Err(error @ Error::Refused(_)) => first_refusal.get_or_insert(error),
                Err(error) => return Err(error),
            };
        }
        first_refusal.map_or(Ok(()), Err)
    }

    /// How many of the servers the BMC then has.
    async fn try_ntp(&mut self, path: &str, before: &Value, wanted: &[&str]) -> Result<usize, Error> {
        if kept(before, wanted) == Some(wanted.len()) {
            return Ok(wanted.len());
        }
        // With fixed slots, those that a request leaves out keep their servers.
        let mut padded = wanted.to_vec();
        padded.resize(before["NTPServers"].items().len().clamp(wanted.len(), MAX_SERVERS), "");
        let mut lists = vec![wanted, &padded];
        lists.dedup();
        for list in lists {
            self.patch(path, &json!({"NTP": {"ProtocolEnabled": true, "NTPServers": list}}), |_| true)
                .await?;
            if let Some(count) = kept(&self.get(path).await?["NTP"], wanted) {
                return Ok(count);
            }
        }
        Err(Error::Refused(format!("{path} accepted the NTP servers but does not show them")))
    }

    /// Where the settings are, and what they are. A GPU board's manager can have its own.
    async fn ntp(&mut self) -> Result<(String, Value), Error> {
        let host = match self.systems().await?.first() {
            Some(system) => self.get(&system.path).await?,
            None => Value::Null,
        };
        for manager in self.managers_of(&host).await? {
            let manager = if_present(self.get(&manager).await)?.unwrap_or_default();
            let Some(path) = self.follow(&manager["NetworkProtocol"]) else { continue };
            let mut protocols = if_present(self.get(&path).await)?.unwrap_or_default();
            if protocols["NTP"].is_object() {
                return Ok((path, protocols["NTP"].take()));
            }
        }
        Err(Error::Unsupported("its manager has no standard setting for NTP".into()))
    }
}

/// How many servers are in use, if they are the first of those wanted and no others.
fn kept(ntp: &Value, wanted: &[&str]) -> Option<usize> {
    let slots = ntp["NTPServers"].strings().into_iter().map(str::trim);
    let shown: Vec<&str> = slots.filter(|server| !["", "0.0.0.0", "::"].contains(server)).collect();
    let agree = shown.iter().zip(wanted).all(|(shown, wanted)| shown.eq_ignore_ascii_case(wanted));
    (agree && ntp["ProtocolEnabled"] != false && (1..=wanted.len()).contains(&shown.len()))
        .then_some(shown.len())
}
