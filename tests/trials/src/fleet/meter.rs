//! What a stretch of time has cost: the API server's own count of requests, and each program's CPU time.

use std::{collections::BTreeMap, time::Instant};

use anyhow::Result;
use serde::Serialize;

use super::site::Site;
use crate::{kubernetes::Kubernetes, programs};

/// By resource, verb and status code.
#[derive(Default, PartialEq, Serialize)]
pub struct Requests {
    /// Refused ones included. Those of leases are left out.
    pub writes: BTreeMap<String, u64>,
    /// Of any verb. A read that finds nothing has not failed.
    pub failed: BTreeMap<String, u64>,
}

impl Requests {
    pub fn read(kubernetes: &Kubernetes) -> Result<Self> {
        Ok(Self::parse(&kubernetes.text("/metrics")?))
    }

    fn parse(metrics: &str) -> Self {
        let mut requests = Self::default();
        for line in metrics.lines().filter_map(|line| line.strip_prefix("apiserver_request_total{")) {
            let Some((labels, count)) = line.split_once("} ") else { continue };
            let label = |name: &str| {
                let value = labels.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
                value.unwrap_or_default().trim_matches('"')
            };
            let [resource, part, verb, code] = ["resource", "subresource", "verb", "code"].map(label);
            if ["", "leases"].contains(&resource) {
                continue;
            }
            let key = format!("{} {verb} {code}", format!("{resource}/{part}").trim_end_matches('/'));
            let count = count.parse::<f64>().unwrap_or_default() as u64;
            let is_write = ["POST", "PUT", "PATCH", "APPLY", "DELETE"].contains(&verb);
            if code >= "400" && (is_write || code != "404") {
                *requests.failed.entry(key.clone()).or_default() += count;
            }
            if is_write {
                *requests.writes.entry(key).or_default() += count;
            }
        }
        requests
    }

    pub fn write_count(&self) -> u64 {
        self.writes.values().sum()
    }

    fn since(self, before: &Self) -> Self {
        let less = |now: BTreeMap<String, u64>, before: &BTreeMap<String, u64>| {
            let added = now.into_iter().map(|(key, count)| (count - before.get(&key).unwrap_or(&0), key));
            added.filter(|(count, _)| *count > 0).map(|(count, key)| (key, count)).collect()
        };
        Self { writes: less(self.writes, &before.writes), failed: less(self.failed, &before.failed) }
    }
}

pub struct Meter {
    pub began: Instant,
    requests: Requests,
    cpu: BTreeMap<u32, f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: BTreeMap<&'static str, f64>,
    #[serde(flatten)]
    pub requests: Requests,
}

impl Meter {
    pub fn start(site: &Site) -> Result<Self> {
        let requests = Requests::read(&site.kubernetes)?;
        let ids = site.processes()?.into_values().flatten();
        let cpu = ids.map(|id| Ok((id, programs::cpu_seconds(id)?))).collect::<Result<_>>()?;
        Ok(Self { began: Instant::now(), requests, cpu })
    }

    pub fn read(&self, site: &Site) -> Result<Cost> {
        let seconds = self.began.elapsed().as_secs_f64();
        let used = |id: &u32| Ok(programs::cpu_seconds(*id)? - self.cpu.get(id).unwrap_or(&0.0));
        let sum = |(name, ids): (_, Vec<u32>)| Ok((name, ids.iter().map(used).sum::<Result<f64>>()?));
        let cpu_seconds = site.processes()?.into_iter().map(sum).collect::<Result<_>>()?;
        Ok(Cost { seconds, cpu_seconds, requests: Requests::read(&site.kubernetes)?.since(&self.requests) })
    }
}

#[test]
fn writes_and_failures_are_told_from_reads_and_leases() {
    let line = |code, resource, part, verb, count| {
        format!(
            "apiserver_request_total{{code=\"{code}\",resource=\"{resource}\",subresource=\"{part}\",verb=\"{verb}\"}} {count}\n"
        )
    };
    let before = line(200, "oobs", "status", "PUT", "5");
    let after = [
        line(200, "oobs", "status", "PUT", "1e+06"),
        line(409, "oobs", "", "PATCH", "2"),
        line(200, "leases", "", "PUT", "7"),
        line(404, "secrets", "", "GET", "3"),
        line(429, "secrets", "", "LIST", "4"),
    ];
    assert_eq!(
        serde_json::json!(Requests::parse(&after.concat()).since(&Requests::parse(&before))),
        serde_json::json!({
            "writes": {"oobs PATCH 409": 2, "oobs/status PUT 200": 999_995},
            "failed": {"oobs PATCH 409": 2, "secrets LIST 429": 4},
        })
    );
}
