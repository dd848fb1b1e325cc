//! Reads the files to send. Each is read when it is first asked for or has changed, and transfers share
//! that copy. To free it would save nothing: each thread's allocator would keep a copy's worth instead.

use std::{
    collections::HashMap,
    fs::{File, Metadata},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::{sync::Mutex, task::spawn_blocking};
use tracing::warn;

/// A copy in memory, unlike a mapping, stays whole while the assets are rebuilt.
const MAX_FILE: u64 = 4 << 20;

pub struct Files {
    assets: PathBuf,
    known: Arc<Mutex<HashMap<&'static str, Known>>>,
}

enum Known {
    Read(Version, Arc<Vec<u8>>),
    /// The operator has been told.
    Unreadable,
}

#[derive(PartialEq, Eq)]
struct Version {
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

impl Version {
    fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), length: file.len(), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

impl Files {
    pub fn new(assets: PathBuf) -> Self {
        Self { assets, known: Arc::default() }
    }

    /// What the file holds now. A failure is logged once, until the file has been read again.
    pub async fn read(&self, name: &'static str) -> Option<Arc<Vec<u8>>> {
        let path = self.assets.join(name);
        // Held while reading, so that a rack that powers on at once takes one thread and one read.
        let mut known = self.known.clone().lock_owned().await;
        let read = move || match refresh(&path, known.get(name)) {
            Ok((version, content)) => {
                known.insert(name, Known::Read(version, content.clone()));
                Some(content)
            }
            Err(error) => {
                if !matches!(known.insert(name, Known::Unreadable), Some(Known::Unreadable)) {
                    warn!(path = %path.display(), %error, "cannot read iPXE; run `lcmctl boot-assets build`");
                }
                None
            }
        };
        spawn_blocking(read).await.ok()?
    }
}

fn refresh(path: &Path, known: Option<&Known>) -> io::Result<(Version, Arc<Vec<u8>>)> {
    let file = path.metadata()?;
    let version = Version::of(&file);
    if let Some(Known::Read(shared, content)) = known
        && *shared == version
    {
        return Ok((version, content.clone()));
    }
    if !file.is_file() || !(1..=MAX_FILE).contains(&file.len()) {
        return Err(io::Error::other(format!("it is not a file of 1 byte to {} MiB", MAX_FILE >> 20)));
    }
    let mut content = vec![0; file.len() as usize];
    File::open(path)?.read_exact(&mut content)?;
    Ok((version, Arc::new(content)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn a_copy_is_shared_until_the_file_changes() {
        let dir = tempfile::tempdir().unwrap();
        let files = Files::new(dir.path().into());
        fs::write(dir.path().join("ipxe"), "old").unwrap();
        let old = files.read("ipxe").await.unwrap();
        assert!(Arc::ptr_eq(&old, &files.read("ipxe").await.unwrap()));

        fs::write(dir.path().join("next"), "new").unwrap();
        fs::rename(dir.path().join("next"), dir.path().join("ipxe")).unwrap();
        let new = files.read("ipxe").await.unwrap();
        assert_eq!((&old[..], &new[..]), (&b"old"[..], &b"new"[..]));
        assert_eq!(Arc::strong_count(&old), 1);

        fs::remove_file(dir.path().join("ipxe")).unwrap();
        assert_eq!(files.read("ipxe").await, None);
    }
}
