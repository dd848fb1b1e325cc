//! The image file as one stream, however often the connection breaks.

use std::{
    cell::{Cell, RefCell},
    io::{self, Read},
};

use rackwright_protocol::image::{Checksum, Hasher};
use ureq::{BodyReader, http::StatusCode};

use crate::{
    Error,
    agent::{Agent, Failure, IMAGE},
};

/// Read through a shared reference, so that progress can be asked while a decoder holds the stream.
pub struct Download<'a> {
    agent: &'a Agent<'a>,
    size: u64,
    expected: &'a Checksum,
    offset: Cell<u64>,
    body: RefCell<Option<BodyReader<'static>>>,
    hasher: RefCell<Hasher>,
    /// Decoders do not pass their input's errors on intact.
    failure: RefCell<Option<Error>>,
}

impl<'a> Download<'a> {
    pub fn new(agent: &'a Agent<'a>, size: u64, expected: &'a Checksum) -> Self {
        Self {
            agent,
            size,
            expected,
            offset: Cell::new(0),
            body: RefCell::new(None),
            hasher: RefCell::new(Hasher::new(expected.algorithm())),
            failure: RefCell::new(None),
        }
    }

    pub fn percent(&self) -> u8 {
        (u128::from(self.offset.get()) * 100 / u128::from(self.size.max(1))) as u8
    }

    /// The real cause of an error from a decoder that reads this stream.
    pub fn explain(&self, error: io::Error) -> Error {
        self.failure.take().unwrap_or(Error::Decompress(error))
    }

    /// Reads whatever the decoder left, and compares the checksum.
    pub fn verify(self) -> Result<(), Error> {
        io::copy(&mut &self, &mut io::sink()).map_err(|error| self.explain(error))?;
        let actual = self.hasher.into_inner().finish();
        if actual != *self.expected {
            return Err(Error::Checksum { expected: self.expected.clone(), actual });
        }
        Ok(())
    }

    fn connect(&self) -> Result<BodyReader<'static>, Failure> {
        let (offset, size) = (self.offset.get(), self.size);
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

    fn read_once(&self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let mut body = self.body.take().map_or_else(|| self.connect(), Ok)?;
        match body.read(buffer) {
            Ok(0) => Err(Failure::Passing("the connection closed early".into())),
            Ok(count) => {
                self.body.replace(Some(body));
                Ok(count)
            }
            Err(error) => Err(Failure::Passing(error.to_string())),
        }
    }
}

impl Read for &Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.size - self.offset.get()).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        match self.agent.retry(IMAGE, || self.read_once(&mut buffer[..wanted])) {
            Ok(count) => {
                self.hasher.borrow_mut().update(&buffer[..count]);
                self.offset.set(self.offset.get() + count as u64);
                Ok(count)
            }
            Err(error) => {
                self.failure.replace(Some(error));
                Err(io::Error::other("the download failed"))
            }
        }
    }
}
