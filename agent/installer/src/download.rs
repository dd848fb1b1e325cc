//! The image file as one verified stream, however often the connection breaks. A thread of its own fetches
//! and hashes it, ahead of the decoder.

use std::{
    cell::{Cell, RefCell},
    io::{self, Cursor, Read},
    sync::{
        Arc,
        mpsc::{self, Receiver, SyncSender},
    },
    thread::Scope,
};

use rackwright_protocol::image::{Checksum, Hasher};
use ureq::{BodyReader, http::StatusCode};

use crate::{
    Error,
    agent::{Agent, Failure, IMAGE, PIECE},
};

/// How many pieces may wait for the decoder.
const AHEAD: usize = 8;

/// An empty piece ends a file whose checksum is right.
type Piece = Result<Vec<u8>, Error>;

/// Read through a shared reference, so that progress can be asked while a decoder holds the stream.
/// It ends without an error only if the checksum is right.
pub struct Download {
    size: u64,
    offset: Cell<u64>,
    pieces: Receiver<Piece>,
    current: RefCell<Cursor<Vec<u8>>>,
    verified: Cell<bool>,
    /// Decoders do not pass their input's errors on intact.
    failure: RefCell<Option<Error>>,
    /// The thread gives up on an absent agent once this is dropped.
    _wanted: Arc<()>,
}

impl Download {
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        agent: &'scope Agent,
        size: u64,
        expected: &'scope Checksum,
    ) -> Self {
        let (sender, pieces) = mpsc::sync_channel(AHEAD);
        let wanted = Arc::new(());
        let reader = Arc::downgrade(&wanted);
        scope.spawn(move || {
            let mut fetcher = Fetcher { agent, size, offset: 0, body: None };
            let end = fetcher.send_all(expected, &sender, || reader.strong_count() > 0);
            sender.send(end.map(|()| Vec::new())).ok();
        });
        Self {
            size,
            offset: Cell::new(0),
            pieces,
            current: RefCell::default(),
            verified: Cell::new(false),
            failure: RefCell::new(None),
            _wanted: wanted,
        }
    }

    pub fn percent(&self) -> u8 {
        (u128::from(self.offset.get()) * 100 / u128::from(self.size.max(1))) as u8
    }

    /// The real cause of an error from a decoder that reads this stream. A file that was damaged on its way
    /// upsets the decoder before its checksum is known, so this reads the rest.
    pub fn explain(&self, error: io::Error) -> Error {
        self.verify().err().unwrap_or(Error::Decompress(error))
    }

    /// Reads whatever the decoder left, and compares the checksum.
    pub fn verify(&self) -> Result<(), Error> {
        match io::copy(&mut &*self, &mut io::sink()) {
            Ok(_) => Ok(()),
            Err(_) => Err(self.failure.take().unwrap_or(Error::Crashed)),
        }
    }
}

impl Read for &Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut current = self.current.borrow_mut();
        if current.position() == current.get_ref().len() as u64 && !self.verified.get() {
            let piece = self.pieces.recv().map_err(io::Error::other)?.map_err(|error| {
                self.failure.replace(Some(error));
                io::Error::other("the download failed")
            })?;
            self.verified.set(piece.is_empty());
            self.offset.set(self.offset.get() + piece.len() as u64);
            *current = Cursor::new(piece);
        }
        current.read(buffer)
    }
}

struct Fetcher<'a> {
    agent: &'a Agent<'a>,
    size: u64,
    offset: u64,
    body: Option<BodyReader<'static>>,
}

impl Fetcher<'_> {
    fn send_all(
        &mut self,
        expected: &Checksum,
        pieces: &SyncSender<Piece>,
        is_wanted: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let (agent, mut hasher) = (self.agent, Hasher::new(expected.algorithm()));
        while self.offset < self.size {
            let piece = agent.retry(IMAGE, || {
                if is_wanted() { self.read_once() } else { Err(Failure::Final(Error::Stopped)) }
            })?;
            hasher.update(&piece);
            self.offset += piece.len() as u64;
            pieces.send(Ok(piece)).map_err(|_| Error::Stopped)?;
        }
        let actual = hasher.finish();
        if actual != *expected {
            return Err(Error::Checksum { expected: expected.clone(), actual });
        }
        Ok(())
    }

    fn connect(&self) -> Result<BodyReader<'static>, Failure> {
        let (offset, size) = (self.offset, self.size);
        let response = self.agent.image_from(offset)?;
        let fits = if response.status() == StatusCode::PARTIAL_CONTENT {
            let expected = format!("bytes {offset}-{}/{size}", size - 1);
            response.headers().get("Content-Range").is_some_and(|range| *range == *expected)
        } else {
            offset == 0 && response.body().content_length().is_none_or(|length| length == size)
        };
        if !fits {
            return Err(Failure::Final(Error::Answer(format!(
                "is not bytes {offset} to {size} of the image"
            ))));
        }
        Ok(response.into_body().into_reader())
    }

    fn read_once(&mut self) -> Result<Vec<u8>, Failure> {
        let mut body = self.body.take().map_or_else(|| self.connect(), Ok)?;
        let mut piece = vec![0; (self.size - self.offset).min(PIECE as u64) as usize];
        match body.read(&mut piece) {
            Ok(0) => Err(Failure::Passing("the connection closed early".into())),
            Ok(count) => {
                self.body = Some(body);
                piece.truncate(count);
                Ok(piece)
            }
            Err(error) => Err(Failure::Passing(error.to_string())),
        }
    }
}
