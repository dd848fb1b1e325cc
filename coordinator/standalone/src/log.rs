//! A child's output, in two files of bounded size.

use std::{
    fs::{self, File},
    io::{self, PipeWriter, Read, Write},
    path::{Path, PathBuf},
    thread,
};

use rackwright_protocol::text::clean;
use tokio::sync::watch;

const MAX_FILE: u64 = 8 << 20;
const TAIL_BYTES: usize = 16 << 10;
const TAIL_LINES: usize = 10;
const TAIL_LINE_LENGTH: usize = 600;

/// The end of one run's output.
pub struct Tail(watch::Receiver<Vec<u8>>);

/// Copies a pipe to `path`. It has a thread of its own, because a child stalls while its pipe is full.
pub fn capture(path: PathBuf) -> io::Result<(PipeWriter, Tail)> {
    let (mut reader, writer) = io::pipe()?;
    let (tail, receiver) = watch::channel(Vec::new());
    thread::Builder::new().name("standalone-log".into()).spawn(move || {
        let mut buffer = [0; 8192];
        loop {
            let chunk = match reader.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => &buffer[..length],
            };
            // A full disk loses the log, but must not end the child with a broken pipe.
            let _ = append(&path, chunk, MAX_FILE);
            tail.send_modify(|tail| {
                tail.extend(chunk);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            });
        }
    })?;
    Ok((writer, Tail(receiver)))
}

fn append(path: &Path, chunk: &[u8], limit: u64) -> io::Result<()> {
    if path.metadata().is_ok_and(|file| file.len() + chunk.len() as u64 > limit) {
        fs::rename(path, path.with_extension("log.1"))?;
    }
    File::options().append(true).create(true).open(path)?.write_all(chunk)
}

impl Tail {
    /// The last lines of a child that has ended. Cancel-safe.
    pub async fn text(&mut self) -> String {
        // The pipe stays open if the program was a wrapper that left a process behind.
        let closed = async { while self.0.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(2), closed).await;
        let text = String::from_utf8_lossy(&self.0.borrow()).into_owned();
        let lines: Vec<_> = text.lines().map(|line| format!("  {}", clean(line, TAIL_LINE_LENGTH))).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_two_newest_files_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        for chunk in ["aa", "bb", "cc", "dd", "ee"] {
            append(&dir.path().join("x.log"), chunk.as_bytes(), 4).unwrap();
        }
        let read = |name| fs::read_to_string(dir.path().join(name)).unwrap();
        assert_eq!([read("x.log.1"), read("x.log")], ["ccdd", "ee"]);
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    }
}
