//! What the agent keeps across restarts: small records in sled, and the Plan in a file.
//!
//! A record is one byte of version, then JSON. Every write but a deferred one is on disk when it returns.

mod witness;
mod writer;

use std::{
    fs::{self, File},
    io::{self},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::mpsc,
};

use anyhow::{Context, Result, anyhow, bail};
use rackwright_protocol::{
    codec, local,
    plan::{Plan, Stamp},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::oneshot;

use self::{
    witness::Witness,
    writer::{Change, write},
};

const RECORD_VERSION: u8 = 1;
const PLAN_VERSION: u16 = 1;
const CACHE_BYTES: u64 = 1 << 20;

pub struct Store {
    db: sled::Db,
    dir: PathBuf,
    writer: mpsc::Sender<Change>,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self> {
        let folder = dir.join("store");
        // It holds BMC passwords.
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .and_then(|()| fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)))
            .with_context(|| {
                format!("cannot create {}; set stateDir to a writable folder", folder.display())
            })?;
        remove_unfinished_snapshots(&folder)
            .with_context(|| format!("cannot tidy {}; check the agent's disk", folder.display()))?;
        let config = sled::Config::new().path(&folder).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let open = || {
            let db = config.open()?;
            anyhow::Ok((Witness::open(&db, &folder)?, db))
        };
        let (witness, db) = open().with_context(|| {
            format!(
                "cannot open {}; stop any other agent that uses it, or if it is damaged move it away and \
                 enrol again with a new token",
                folder.display()
            )
        })?;
        File::open(&folder)?.sync_all()?;
        let (writer, changes) = mpsc::channel();
        let (thread_db, thread_folder) = (db.clone(), folder.clone());
        std::thread::Builder::new()
            .name("store".into())
            .spawn(move || write(&thread_db, &thread_folder, witness, &changes))?;
        Ok(Self { db, dir: folder, writer })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.db.get(key)?.map(|bytes| decode(&bytes).with_context(|| format!("record {key}"))).transpose()
    }

    /// Every record whose key starts with `prefix`, in the keys' order.
    pub fn list<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        let read = |(key, bytes): (sled::IVec, sled::IVec)| {
            decode(&bytes).with_context(|| format!("record {}", String::from_utf8_lossy(&key)))
        };
        self.db.scan_prefix(prefix).map(|entry| read(entry?)).collect()
    }

    /// Writes happen in the order of the calls, whether or not the futures are awaited.
    pub fn put<T: Serialize>(&self, key: &str, value: &T) -> impl Future<Output = Result<()>> + use<T> {
        self.change(key, Some(encode(value)))
    }

    /// Puts or removes without a sync of its own, for what a crash may lose. It keeps its place in the order.
    pub fn defer<T: Serialize>(&self, key: &str, value: Option<&T>) {
        let _ = self.writer.send(Change { key: key.to_owned(), value: value.map(encode), done: None });
    }

    /// Waits until the deferred writes are on disk.
    pub async fn sync(&self) -> Result<()> {
        self.remove("").await
    }

    pub fn remove(&self, key: &str) -> impl Future<Output = Result<()>> + use<> {
        self.change(key, None)
    }

    fn change(&self, key: &str, value: Option<Vec<u8>>) -> impl Future<Output = Result<()>> + use<> {
        let (done, result) = oneshot::channel();
        // If the thread is gone, so is `done`, which fails the wait below.
        let _ = self.writer.send(Change { key: key.to_owned(), value, done: Some(done) });
        async {
            result.await?.map_err(|error| anyhow!("cannot write the agent's store: {error}; check its disk"))
        }
    }

    /// Leases come too fast for sled, and have a file of their own.
    pub fn lease_journal(&self) -> PathBuf {
        self.dir.join("leases")
    }

    pub fn plan(&self) -> Result<Option<(Stamp, Plan)>> {
        let path = self.dir.join("plan");
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => match codec::decode::<(Stamp, Plan)>(PLAN_VERSION, &bytes?) {
                Ok((stamp, plan)) if plan.hash() == stamp.hash => Ok(Some((stamp, plan))),
                _ => bail!(
                    "{} is damaged or from a newer agent; remove it to fetch the Plan anew",
                    path.display()
                ),
            },
        }
    }

    /// A Plan is too large for sled, which never syncs large values.
    pub async fn put_plan(&self, stamp: &Stamp, plan: &Plan) -> Result<()> {
        let (bytes, dir) = (codec::encode(PLAN_VERSION, &(stamp, plan))?, self.dir.clone());
        let replace = move || local::replace_file(&dir.join("plan"), &bytes).map(drop);
        tokio::task::spawn_blocking(replace).await?.context("cannot store the Plan; check the agent's disk")
    }
}

/// sled writes a snapshot whenever it opens. One that a full disk or a kill cut short would make it refuse the store.
fn remove_unfinished_snapshots(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    let mut bytes = vec![RECORD_VERSION];
    serde_json::to_writer(&mut bytes, value).expect("records hold only types that JSON can write");
    bytes
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match bytes {
        // serde's message could quote a password.
        [RECORD_VERSION, json @ ..] => {
            serde_json::from_slice(json).map_err(|error| anyhow!("it is damaged at byte {}", error.column()))
        }
        _ => bail!("it was written by a newer agent; run that version again"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_deferred_write_keeps_its_place_and_lands_with_the_next() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        store.defer("a/1", Some(&1));
        store.defer("a/2", Some(&2));
        store.put("a/1", &3).await.unwrap();
        assert_eq!(store.list::<u8>("a/").unwrap(), [3, 2]);
        store.defer::<u8>("a/1", None);
        store.sync().await.unwrap();
        assert_eq!(store.list::<u8>("a/").unwrap(), [2]);
    }

    /// sled lets go of its lock only some time after it is dropped, so a copy is what gets opened.
    fn reopen(store: &Store, damage: impl FnOnce(&Path)) -> Result<Vec<u8>> {
        let copy = tempfile::tempdir().unwrap();
        assert!(
            std::process::Command::new("cp").arg("-r").args([&store.dir, copy.path()]).status()?.success()
        );
        damage(&copy.path().join("store"));
        Store::open(copy.path())?.list("a/")
    }

    #[tokio::test]
    async fn a_start_that_was_cut_short_loses_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        store.put("a/1", &7).await.unwrap();
        for (file, what) in [("snap.0000000000FFFFFF.generating", "a snapshot"), ("commits", "the count")] {
            assert_eq!(reopen(&store, |copy| fs::write(copy.join(file), "").unwrap()).expect(what), [7]);
        }
    }

    #[tokio::test]
    async fn a_store_that_has_forgotten_its_latest_writes_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        for (key, value) in [("a/first", 1), ("a/second", 2), ("a/third", 3)] {
            store.put(key, &value).await.unwrap();
        }
        let refusal = reopen(&store, |copy| {
            let mut bytes = fs::read(copy.join("db")).unwrap();
            let at = bytes.windows(6).position(|window| window == b"second").unwrap();
            bytes[at] ^= 1;
            fs::write(copy.join("db"), bytes).unwrap();
        });
        let refusal = format!("{:#}", refusal.unwrap_err());
        assert!(refusal.contains("new token") && refusal.contains("only 1 of the 3"), "{refusal}");
    }

    #[tokio::test]
    async fn records_of_a_newer_version_and_damaged_plans_are_refused() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        store.put("a/1", &7).await.unwrap();
        assert_eq!(store.list::<u8>("a/").unwrap(), [7]);
        store.db.insert("a/2", b"\x027").unwrap();
        assert!(format!("{:#}", store.list::<u8>("a/").unwrap_err()).contains("newer agent"));

        let plan = Plan::default();
        let stamp = Stamp { epoch: 1, generation: 1, hash: plan.hash() };
        store.put_plan(&stamp, &plan).await.unwrap();
        assert_eq!(store.plan().unwrap(), Some((stamp, plan.clone())));
        store.put_plan(&stamp, &Plan { scan: true, ..plan }).await.unwrap();
        assert!(store.plan().unwrap_err().to_string().contains("damaged"));
    }
}
