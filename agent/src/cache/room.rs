//! Keeps the cache within its size, and within the disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rackwright_protocol::report::Problem;

use super::{Cache, Fault, PARTIAL};

/// Left free on the disk, so that a download cannot starve the store.
const RESERVE: u64 = 256 << 20;

/// The space promised to one file, for as long as it is being written.
pub struct Room<'a> {
    cache: &'a Cache,
    path: PathBuf,
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.cache.0.promised.lock().expect("panics abort").remove(&self.path);
    }
}

impl Cache {
    pub(super) fn room_for(&self, path: &Path) -> Room<'_> {
        self.0.promised.lock().expect("panics abort").insert(path.into(), 0);
        Room { cache: self, path: path.into() }
    }
}

impl Room<'_> {
    /// Evicts the least recently used files until this one can grow to `size`.
    pub(super) fn make(&self, size: u64) -> Result<(), Fault> {
        let cache = &self.cache.0;
        let mut promised = cache.promised.lock().expect("panics abort");
        let entries = [cache.dir.clone(), cache.dir.join(PARTIAL)].into_iter().flat_map(fs::read_dir);
        let describe =
            |entry: fs::DirEntry| Some((entry.path(), entry.metadata().ok().filter(fs::Metadata::is_file)?));
        let mut files: Vec<_> = entries.flatten().flatten().filter_map(describe).collect();

        let growth = promised.iter().map(|(path, theirs)| {
            let written = files.iter().find(|(file, _)| file == path).map_or(0, |(_, file)| file.len());
            if *path == self.path { size } else { *theirs }.saturating_sub(written)
        });
        let more = growth.fold(0, u64::saturating_add);
        let used: u64 = files.iter().map(|(_, file)| file.len()).sum();
        let disk = nix::sys::statvfs::statvfs(&cache.dir);
        let free = disk.map_or(0, |disk| disk.blocks_available().saturating_mul(disk.fragment_size()));
        let over_capacity = used.saturating_add(more).saturating_sub(cache.capacity);
        let mut lacking = over_capacity.max(more.saturating_add(RESERVE).saturating_sub(free));

        let needed = cache.needed.lock().expect("panics abort");
        // What was made of a file bears its name, with an extension.
        let is_needed =
            |path: &Path| path.file_prefix().is_some_and(|name| needed.contains(&*name.to_string_lossy()));
        files.retain(|(path, _)| !is_needed(path) && !promised.contains_key(path));
        if files.iter().map(|(_, file)| file.len()).sum::<u64>() < lacking {
            let remedy = if lacking == over_capacity {
                "raise imageCacheGibibytes in its configuration"
            } else {
                "free some of its disk"
            };
            let message = format!("{} MiB do not fit the agent's cache; {remedy}", size.div_ceil(1 << 20));
            return Err(Fault::Passing(Problem::new("CacheFull", message)));
        }
        files.sort_by_key(|(_, file)| file.accessed().ok().max(file.modified().ok()));
        for (path, file) in files {
            if lacking > 0 && fs::remove_file(path).is_ok() {
                lacking = lacking.saturating_sub(file.len());
            }
        }
        promised.insert(self.path.clone(), size);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_oldest_file_that_nothing_needs_is_evicted_and_no_room_is_promised_twice() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::open(dir.path().into(), 30).unwrap();
        let names = ["needed", "partial/old", "new"];
        for (age, name) in (1..).zip(names) {
            let (file, time) = (
                fs::File::create(dir.path().join(name)).unwrap(),
                SystemTime::UNIX_EPOCH + Duration::from_secs(age),
            );
            file.set_len(10).unwrap();
            file.set_times(fs::FileTimes::new().set_accessed(time).set_modified(time)).unwrap();
        }
        cache.0.needed.lock().unwrap().insert("needed".into());
        let kept = || names.map(|name| dir.path().join(name).exists());
        let [first, second] =
            ["partial/first", "partial/second"].map(|name| cache.room_for(&dir.path().join(name)));

        assert!(first.make(21).is_err());
        assert_eq!(kept(), [true; 3]);
        assert!(first.make(10).is_ok());
        assert_eq!(kept(), [true, false, true]);
        assert!(second.make(11).is_err());
        drop(first);
        assert!(second.make(11).is_ok());
    }
}
