//! Notices a store that has gone back in time.
//!
//! sled takes damage for the end of its log, and silently drops all that follows. An agent that has forgotten a finished
//! install would run it again. So commits are counted, both in sled and in a file beside it.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path};

use anyhow::{Result, ensure};

use super::{decode, encode};

const NAME: &str = "commits";

pub struct Witness {
    file: File,
    commits: u64,
}

impl Witness {
    pub fn open(db: &sled::Db, folder: &Path) -> Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(folder.join(NAME))?;
        let mut bytes = [0; 8];
        file.read_at(&mut bytes, 0)?;
        let confirmed = u64::from_le_bytes(bytes);
        let commits = db.get(NAME)?.map_or(Ok(0), |record| decode(&record))?;
        ensure!(
            commits >= confirmed,
            "it is damaged, and holds only {commits} of the {confirmed} commits that were made"
        );
        Ok(Self { file, commits })
    }

    /// The last change of a commit.
    pub fn count(&mut self, db: &sled::Db) -> sled::Result<()> {
        self.commits += 1;
        db.insert(NAME, encode(&self.commits)).map(drop)
    }

    /// Once the commit is on disk. It needs no sync of its own: a count that is behind accuses nobody.
    pub fn confirm(&self) -> io::Result<()> {
        self.file.write_all_at(&self.commits.to_le_bytes(), 0)
    }
}
