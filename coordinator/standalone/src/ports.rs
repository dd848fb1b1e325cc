//! Ports are chosen once and kept, so that a kubeconfig outlives a restart.

use std::{
    fs, io,
    net::{Ipv4Addr, TcpListener},
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::{Error, folder::Folder};

const FILE: &str = "ports.json";
/// Above Kubernetes' own well-known ports, and below its node ports.
const PREFERRED: RangeInclusive<u16> = 12000..=29999;
/// The children of a coordinator that was killed a moment ago may still be dying.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ports {
    pub api_server: u16,
    pub etcd: u16,
    pub etcd_peer: u16,
}

impl Ports {
    pub fn load(folder: &Folder) -> Result<Option<Self>, Error> {
        let parse = |text: String| {
            let ports = serde_json::from_str(&text).ok().filter(|ports: &Self| !ports.all().contains(&0));
            ports.ok_or_else(|| Error::Damaged { path: folder.join(FILE) })
        };
        folder.read(FILE)?.map(parse).transpose()
    }

    pub fn save(self, folder: &Folder) -> Result<(), Error> {
        folder.write(FILE, &format!("{:#}\n", serde_json::json!(self)))
    }

    pub fn choose() -> Result<Self, Error> {
        let ephemeral = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
        let mut candidates = candidates(&ephemeral);
        candidates.shuffle(&mut rand::rng());
        let mut next = || {
            while let Some(port) = candidates.pop() {
                if is_free(port)? {
                    return Ok(port);
                }
            }
            Err(Error::Loopback(io::ErrorKind::AddrInUse.into()))
        };
        Ok(Self { api_server: next()?, etcd: next()?, etcd_peer: next()? })
    }

    pub async fn wait_until_free(self, folder: &Folder) -> Result<Self, Error> {
        let deadline = Instant::now() + PATIENCE;
        for port in self.all() {
            while !is_free(port)? {
                if Instant::now() > deadline {
                    return Err(Error::PortTaken { port, file: folder.join(FILE) });
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        Ok(self)
    }

    fn all(self) -> [u16; 3] {
        [self.api_server, self.etcd, self.etcd_peer]
    }
}

/// While we are down, any outgoing connection could take a port from the ephemeral range.
fn candidates(ephemeral: &str) -> Vec<u16> {
    let bounds: Vec<u16> = ephemeral.split_whitespace().flat_map(str::parse).collect();
    let outside = |port: &u16| !matches!(bounds[..], [low, high] if (low..=high).contains(port));
    let ports: Vec<u16> = PREFERRED.filter(outside).collect();
    if ports.len() < 100 { PREFERRED.collect() } else { ports }
}

fn is_free(port: u16) -> Result<bool, Error> {
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Ok(false),
        Err(error) => Err(Error::Loopback(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ephemeral_range_is_avoided_unless_it_leaves_nothing() {
        assert_eq!(candidates("15000\t60999\n").last(), Some(&14999));
        assert_eq!(candidates("1024\t65535\n").last(), Some(&29999));
    }
}
