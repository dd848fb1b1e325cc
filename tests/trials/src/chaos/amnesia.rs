//! Faults that take away what an agent or the cluster has stored, with the manual's steps to recover.
//!
//! Only one is under way at a time: each side is the other's only copy of a new password.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    process::Command,
    thread,
    time::Duration,
};

use anyhow::Result;
use rackwright_e2e::Cluster;
use rand::{Rng, RngExt};
use serde_json::Value;

use super::{
    Run,
    ledger::Deed,
    schedule::{Fault, Planned},
    servers::{RACKS, Role},
    site::{self, Site, lock},
};
use crate::{
    kubernetes::RACK,
    programs::{self, output},
};

const PATIENCE: Duration = Duration::from_secs(240);
const POLL: Duration = Duration::from_millis(500);
/// An agent that refuses its store does so within this.
const START: Duration = Duration::from_secs(3);

pub fn inflict(run: &Run, planned: &Planned, rng: &mut impl Rng) -> Result<bool> {
    let Ok(_alone) = run.amnesia.try_lock() else { return Ok(false) };
    if lock(&run.site.ledger).is_restoring {
        return Ok(false);
    }
    match planned.fault {
        Fault::RestoreEtcd => restore(run, planned.lasts)?,
        _ => lose_store(&run.site, planned, rng)?,
    }
    Ok(true)
}

fn lose_store(site: &Site, planned: &Planned, rng: &mut impl Rng) -> Result<()> {
    let rack = &site.racks[planned.side];
    let (mut process, state) = (lock(&rack.agent.process), rack.disk.join("state"));
    process.kill();
    thread::sleep(planned.lasts);
    if planned.fault == Fault::CorruptStore {
        let file = File::options().read(true).write(true).open(state.join("store/db"))?;
        let bytes = fs::read(state.join("store/db"))?;
        let used: Vec<usize> = (0..bytes.len()).step_by(64).filter(|at| bytes[*at] != 0).collect();
        let at = used.get((rng.random::<f64>() * used.len() as f64) as usize).unwrap_or(&0);
        file.write_all_at(&rng.random::<[u8; 32]>(), *at as u64)?;
        process.start();
        thread::sleep(START);
        if !process.revive() {
            return Ok(());
        }
        site.say(format_args!("operator: the agent of {} refuses its store", rack.name));
        process.kill();
    }
    fs::remove_dir_all(&state)?;
    let key =
        || anyhow::Ok(site.kubernetes.get(RACK, &rack.name)?["status"]["agent"]["certificateExpires"].take());
    let mut former = Value::Null;
    programs::wait("a join token", PATIENCE, POLL, || {
        former = key()?;
        site::enrol(&site.dir, planned.side).map(|()| true)
    })?;
    process.start();
    drop(process);
    // A snapshot from before that would shut the new agent out.
    programs::wait("the new agent", PATIENCE, POLL, || Ok(key()? != former))
}

/// Takes a snapshot, and after `age` puts it back.
fn restore(run: &Run, age: Duration) -> Result<()> {
    let (site, folder) = (&run.site, run.site.dir.join("cluster"));
    let ports: Value = serde_json::from_slice(&fs::read(folder.join("ports.json"))?)?;
    let etcdctl =
        |arguments: String| output(Command::new("etcdctl").args(arguments.split(' ')).current_dir(&folder));
    let mut cluster = lock(&site.cluster);
    etcdctl(format!(
        "--endpoints=https://127.0.0.1:{} --cacert=pki/etcd-ca.crt --cert=pki/etcd-client.pem --key=pki/etcd-client.pem \
         snapshot save snapshot.db",
        ports["etcd"]
    ))?;
    thread::sleep(age);

    let operator = lock(&run.operator);
    let mut coordinators: Vec<_> = site.coordinators.iter().map(|service| lock(&service.process)).collect();
    site.say("restoring the snapshot");
    authorise_again(site);
    coordinators.iter_mut().for_each(|process| process.kill());
    *cluster = None;
    fs::remove_dir_all(folder.join("etcd"))?;
    let peer = format!("https://127.0.0.1:{}", ports["etcdPeer"]);
    etcdctl(format!(
        "snapshot restore snapshot.db --data-dir=etcd --name=standalone --initial-cluster=standalone={peer} \
         --initial-advertise-peer-urls={peer}"
    ))?;
    *cluster = Some(Cluster::start(&site.dir));
    programs::wait("the specs to be corrected", PATIENCE, POLL, || Ok(operator.correct(site)?.is_some()))?;
    coordinators.iter_mut().for_each(|process| process.start());
    Ok(())
}

/// Whoever restores and resumes asks once more for the deployments and the Cluster. The pets, the bystanders and
/// the firmware get no such leave.
fn authorise_again(site: &Site) {
    let mut ledger = lock(&site.ledger);
    (ledger.is_restoring, ledger.was_restored, ledger.floor) = (true, true, 0);
    let hosts = 3 * RACKS as u64;
    ledger.grant(Role::Pool, &[(Deed::Install, hosts), (Deed::Clean, hosts), (Deed::Stop, hosts)]);
    ledger.grant(Role::Node, &[(Deed::Install, RACKS as u64)]);
}
