//! Writes a stream to the disk on a thread of its own, so that the decoder, which is the slowest part,
//! does nothing but decode.

use std::{
    sync::mpsc::{self, Receiver, Sender},
    thread::{Scope, ScopedJoinHandle},
};

use crate::{
    Error, MIB,
    disk::{ALIGNMENT, Disk, ZERO_STEP, is_zero},
    image::search::Search,
};

const CHUNK: usize = MIB as usize;
/// All the memory that the stream takes between the decoder and the disk.
const CHUNKS: usize = 6;
/// Where writes pass through the page cache, that could otherwise hold minutes of them, and the last flush
/// would look like a hang.
const SYNC_EVERY: u64 = 256 * MIB;

/// A buffer that the disk can read directly.
pub struct Chunk {
    memory: Vec<u8>,
    start: usize,
    pub length: usize,
}

impl Chunk {
    fn new() -> Self {
        let memory = vec![0; CHUNK + ALIGNMENT];
        Self { start: memory.as_ptr().addr().wrapping_neg() % ALIGNMENT, memory, length: 0 }
    }

    pub fn space(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..][..CHUNK]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..][..self.length]
    }
}

pub struct Writer<'scope> {
    full: Sender<Chunk>,
    spare: Receiver<Chunk>,
    thread: ScopedJoinHandle<'scope, Result<Search, Error>>,
}

impl<'scope> Writer<'scope> {
    /// The stream also passes through `search`.
    pub fn start(scope: &'scope Scope<'scope, '_>, disk: &'scope Disk, offset: u64, search: Search) -> Self {
        let ((full, queue), (done, spare)) = (mpsc::channel(), mpsc::channel());
        for _ in 0..CHUNKS {
            done.send(Chunk::new()).ok();
        }
        Self { full, spare, thread: scope.spawn(move || write_all(disk, offset, search, &queue, &done)) }
    }

    /// Waits for a chunk to fill. There is none after a failure, which [`Self::finish`] names.
    pub fn spare(&self) -> Option<Chunk> {
        self.spare.recv().ok()
    }

    pub fn write(&self, chunk: Chunk) {
        self.full.send(chunk).ok();
    }

    /// Waits until all is written and flushed.
    pub fn finish(self) -> Result<Search, Error> {
        drop(self.full);
        self.thread.join().unwrap_or(Err(Error::Crashed))
    }
}

/// Chunks of zeros are gathered and left to the disk, which is often much faster at those.
fn write_all(
    disk: &Disk,
    mut offset: u64,
    mut search: Search,
    queue: &Receiver<Chunk>,
    done: &Sender<Chunk>,
) -> Result<Search, Error> {
    let (mut zeros_from, mut synced) = (offset, offset);
    for chunk in queue {
        let end = offset + chunk.length as u64;
        search.feed(chunk.bytes());
        if chunk.length < CHUNK || !is_zero(chunk.bytes()) {
            disk.zero(zeros_from..offset)?;
            disk.write(offset, chunk.bytes())?;
            zeros_from = end;
        } else if end - zeros_from >= ZERO_STEP {
            disk.zero(zeros_from..end)?;
            zeros_from = end;
        }
        offset = end;
        done.send(chunk).ok();
        if offset - synced >= SYNC_EVERY {
            disk.sync()?;
            synced = offset;
        }
    }
    disk.zero(zeros_from..offset)?;
    disk.sync().map(|()| search)
}
