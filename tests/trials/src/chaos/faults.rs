//! Inflicts one fault, and heals it.

use std::{
    fs::{self, File},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use nix::{
    fcntl::posix_fallocate,
    sys::{
        signal::{Signal, kill},
        statvfs::statvfs,
    },
    unistd::Pid,
};
use rackwright_e2e::Cluster;
use rand::{Rng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{
    Run, amnesia,
    schedule::{self, Fault, Planned},
    site::{CENTRE, CONTROL_PORT, Service, Site, lock},
};
use crate::programs::{self, output};

/// Returns whether it was inflicted.
pub fn inflict(run: &Run, planned: &Planned) -> Result<bool> {
    let (site, &Planned { side, lasts, .. }) = (&run.site, planned);
    let (agent, coordinator, rng) =
        (&site.racks[side].agent, &site.coordinators[side], &mut schedule::random(planned.seed));
    match planned.fault {
        Fault::KillAgent => crash(agent, lasts),
        Fault::KillCoordinator => crash(coordinator, lasts),
        Fault::FreezeAgent => freeze(lock(&agent.process).id(), lasts)?,
        Fault::FreezeCoordinator => freeze(lock(&coordinator.process).id(), lasts)?,
        Fault::FreezeApiServer => {
            let _cluster = lock(&site.cluster);
            freeze(programs::find("kube-apiserver")?, lasts)?;
        }
        Fault::KillKubernetes => {
            let mut cluster = lock(&site.cluster);
            *cluster = None;
            thread::sleep(lasts);
            *cluster = Some(Cluster::start(&site.dir));
        }
        Fault::SkewAgent => skew(agent, lasts, rng)?,
        Fault::SkewCoordinator => skew(coordinator, lasts, rng)?,
        Fault::FillDisk => fill_disk(site, planned)?,
        Fault::Partition => filter(site, planned, "drop", rng)?,
        Fault::DropPackets => filter(site, planned, "numgen random mod 100 < 30 drop", rng)?,
        Fault::DeleteStore | Fault::CorruptStore | Fault::RestoreEtcd => {
            return amnesia::inflict(run, planned, rng);
        }
        Fault::BmcHangs => {
            upset_bmc(site, planned, &[json!({"hang": "before"}), json!({"hang": "after"})], rng)?
        }
        Fault::BmcLosesReplies => upset_bmc(site, planned, &[json!("loseReply"), json!("malformed")], rng)?,
        // It says that it has done what it has not.
        Fault::BmcLies => upset_bmc(site, planned, &[json!({"status": 204}), json!({"status": 200})], rng)?,
        Fault::BmcReboots => site.set(side, planned.server, &json!({"restartBmc": true}))?,
    }
    Ok(true)
}

fn crash(service: &Service, lasts: Duration) {
    let mut process = lock(&service.process);
    process.kill();
    thread::sleep(lasts);
    process.start();
}

/// Its parent must not reap it meanwhile.
fn freeze(id: u32, lasts: Duration) -> Result<()> {
    let id = Pid::from_raw(id.try_into()?);
    kill(id, Signal::SIGSTOP)?;
    thread::sleep(lasts);
    Ok(kill(id, Signal::SIGCONT)?)
}

fn skew(service: &Service, lasts: Duration, rng: &mut impl Rng) -> Result<()> {
    service.set_clock(*[90, -90, 7200, -7200, 172_800].choose(rng).expect("there are some"))?;
    thread::sleep(lasts);
    service.set_clock(0)
}

fn fill_disk(site: &Site, planned: &Planned) -> Result<()> {
    let path = site.racks[planned.side].disk.join("filler");
    let (file, mut size) = (File::create(&path)?, 0);
    for piece in (12..=28).rev().map(|bits| 1 << bits) {
        while posix_fallocate(&file, size, piece).is_ok() {
            size += piece;
        }
    }
    ensure!(statvfs(&path)?.blocks_available() < 256, "cannot fill {}", path.display());
    thread::sleep(planned.lasts);
    Ok(fs::remove_file(path)?)
}

/// Applies `verdict` to what crosses a rack's uplink, one way or both. Packets are lost on arrival, so that no
/// sender hears of it. The simulator's control API is spared.
fn filter(site: &Site, planned: &Planned, verdict: &str, rng: &mut impl Rng) -> Result<()> {
    let (rack, table) = (&site.racks[planned.side], format!("ip chaos{}", planned.side));
    let ways = [&[true][..], &[false], &[true, false]].choose(rng).copied().expect("there are some");
    let nft = |inwards: bool| if inwards { rack.node.command("nft") } else { Command::new("nft") };
    for &inwards in ways {
        let (from, port) = if inwards { (CENTRE, "dport") } else { (rack.address.as_str(), "sport") };
        output(nft(inwards).arg(format!(
            "add table {table}; add chain {table} arrivals {{ type filter hook input priority 0; }}; \
             add rule {table} arrivals tcp {port} {CONTROL_PORT} accept; add rule {table} arrivals ip saddr {from} {verdict}"
        )))?;
    }
    thread::sleep(planned.lasts);
    ways.iter().try_for_each(|&inwards| output(nft(inwards).arg(format!("delete table {table}"))).map(drop))
}

fn upset_bmc(site: &Site, planned: &Planned, effects: &[Value], rng: &mut impl Rng) -> Result<()> {
    let methods =
        [&["PATCH"][..], &["POST"], &["PATCH", "POST", "GET"]].choose(rng).copied().expect("there are some");
    let effect = effects.choose(rng);
    let rules =
        Vec::from_iter(methods.iter().map(|method| json!({"method": method, "times": 3, "effect": effect})));
    site.set(planned.side, planned.server, &json!({"faults": rules}))?;
    thread::sleep(planned.lasts);
    site.set(planned.side, planned.server, &json!({"faults": []}))
}
