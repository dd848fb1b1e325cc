//! The control plane's folder: private, locked, and written atomically.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::Error;

/// A coordinator that was killed a moment ago may still hold the lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const STICKY: u32 = 0o1000;

pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub async fn claim(dir: &Path) -> Result<Self, Error> {
        let dir = std::path::absolute(dir).map_err(Error::file(dir))?;
        let create = |dir: &Path| DirBuilder::new().recursive(true).mode(0o700).create(dir);
        let metadata = create(&dir).and_then(|()| dir.metadata()).map_err(Error::file(&dir))?;
        // Closing a folder such as /tmp to everybody else would break the machine.
        if metadata.uid() != nix::unistd::geteuid().as_raw() || metadata.mode() & STICKY != 0 {
            return Err(Error::NotPrivate { dir });
        }
        fs::set_permissions(&dir, Permissions::from_mode(0o700)).map_err(Error::file(&dir))?;

        let lock = File::open(&dir).map_err(Error::file(&dir))?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(source)) => return Err(Error::File { path: dir, source }),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(Error::Locked { dir });
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
        for name in ["logs", "pki"] {
            create(&dir.join(name)).map_err(Error::file(dir.join(name)))?;
        }
        Ok(Self { path: dir, _lock: lock })
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// `None` if the file is absent.
    pub fn read(&self, name: &str) -> Result<Option<String>, Error> {
        match fs::read(self.join(name)) {
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(source) => Err(Error::File { path: self.join(name), source }),
        }
    }

    /// Reads a file that is made once and then kept. One that `parse` refuses is never replaced.
    pub fn keep<T>(
        &self,
        name: &str,
        make: impl FnOnce() -> Result<String, Error>,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, Error> {
        let text = match self.read(name)? {
            Some(text) => text,
            None => make().and_then(|text| self.write(name, &text).map(|()| text))?,
        };
        parse(&text).ok_or_else(|| Error::Damaged { path: self.join(name) })
    }

    /// Replaces a file durably, with mode 0600.
    pub fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        if self.read(name)?.as_deref() == Some(text) {
            return Ok(());
        }
        let path = self.join(name);
        rackwright_protocol::local::replace_file(&path, text.as_bytes()).map(drop).map_err(Error::file(&path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_shared_folder_is_left_as_it_is() {
        let dir = tempfile::tempdir().unwrap();
        fs::set_permissions(&dir, Permissions::from_mode(0o1777)).unwrap();
        assert!(matches!(Folder::claim(dir.path()).await, Err(Error::NotPrivate { .. })));
        assert_eq!(dir.path().metadata().unwrap().mode() & 0o7777, 0o1777);
    }
}
