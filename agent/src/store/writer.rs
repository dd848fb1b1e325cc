//! The thread that commits changes, and syncs what sled does not.

use super::witness::Witness;
use anyhow::Result;
use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File},
    io::{self},
    path::Path,
    sync::mpsc,
    time::{Duration, Instant},
};
use tokio::sync::oneshot;

/// The longest that a deferred write waits for another to share a sync with.
const DEFERRAL: Duration = Duration::from_secs(2);

/// The names and sizes of sled's files for large pages.
type Blobs = HashSet<(OsString, u64)>;

pub struct Change {
    pub key: String,
    pub value: Option<Vec<u8>>,
    /// `None` if it is deferred.
    pub done: Option<oneshot::Sender<Result<(), String>>>,
}

/// Commits all waiting changes with one sync.
pub fn write(db: &sled::Db, folder: &Path, mut witness: Witness, changes: &mpsc::Receiver<Change>) {
    let mut synced = Blobs::new();
    while let Ok(first) = changes.recv() {
        let (mut group, until) = (vec![first], Instant::now() + DEFERRAL);
        while group.last().is_some_and(|last| last.done.is_none())
            && let Some(left) = until.checked_duration_since(Instant::now())
            && let Ok(next) = changes.recv_timeout(left)
        {
            group.push(next);
        }
        group.extend(changes.try_iter());
        let result = commit(db, folder, &group, &mut synced, &mut witness).map_err(|error| error.to_string());
        for done in group.into_iter().filter_map(|change| change.done) {
            let _ = done.send(result.clone());
        }
    }
}

fn commit(
    db: &sled::Db,
    folder: &Path,
    group: &[Change],
    synced: &mut Blobs,
    witness: &mut Witness,
) -> Result<()> {
    let mut keys = HashSet::new();
    let latest: Vec<&Change> = group.iter().rev().filter(|change| keys.insert(&change.key)).collect();
    for Change { key, value, .. } in latest.into_iter().rev() {
        match value {
            Some(value) => db.insert(key, value.as_slice())?,
            None => db.remove(key)?,
        };
    }
    witness.count(db)?;
    db.flush()?;
    // sled's flush only starts the write-out, and pages that have grown large go to files of their own.
    *synced = sync_blobs(&folder.join("blobs"), synced)?;
    File::open(folder.join("db"))?.sync_data()?;
    Ok(witness.confirm()?)
}

/// Syncs the files that are new or have grown, and returns all. sled never rewrites one.
fn sync_blobs(folder: &Path, synced: &Blobs) -> io::Result<Blobs> {
    let mut found = Blobs::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let sync = || {
            let blob = (entry.file_name(), entry.metadata()?.len());
            if !synced.contains(&blob) {
                File::open(entry.path())?.sync_all()?;
            }
            io::Result::Ok(blob)
        };
        match sync() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            blob => _ = found.insert(blob?),
        }
    }
    if !found.is_subset(synced) {
        File::open(folder)?.sync_all()?;
    }
    Ok(found)
}
