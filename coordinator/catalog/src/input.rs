//! From a file as it was saved to UTF-8 text, within the limits of size.

use std::{
    cell::{Cell, RefCell},
    io::{self, BufRead, BufReader, Cursor, Read},
    rc::Rc,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, MAX_BYTES};

/// The most that a parser may take in for one entry, tag or text, all of which it may hold in memory.
const MAX_STEP: usize = 1 << 20;
const BUFFER: usize = 16 << 10;

pub enum Syntax {
    Xml,
    Json,
    Yaml,
}

/// Shared by a parser and the reader beneath it.
#[derive(Default)]
pub struct Gauge {
    step: Cell<usize>,
    fault: RefCell<Option<String>>,
}

impl Gauge {
    /// The parser has let go of what it has read so far.
    pub fn step(&self) {
        self.step.set(0);
    }

    /// Why the reader stopped, if it did, which explains more than the parser's `complaint`.
    pub fn explain(&self, complaint: impl ToString) -> String {
        self.fault.take().unwrap_or_else(|| complaint.to_string())
    }
}

struct Metered<R> {
    text: R,
    gauge: Rc<Gauge>,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.text.read(buffer).and_then(|length| {
            self.gauge.step.set(self.gauge.step.get() + length);
            if self.gauge.step.get() > MAX_STEP + BUFFER {
                return Err(io::Error::other(format!(
                    "an entry or a text is over {} MiB long",
                    MAX_STEP >> 20
                )));
            }
            Ok(length)
        });
        read.inspect_err(|error| drop(self.gauge.fault.replace(Some(error.to_string()))))
    }
}

struct Unpacked<'a> {
    bytes: Box<dyn Read + 'a>,
    is_gzip: bool,
    left: u64,
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer).map_err(|error| match error.raw_os_error() {
            None if self.is_gzip => io::Error::other(format!(
                "the gzip data is damaged or cut short ({error}); fetch the file again"
            )),
            _ => error,
        })?;
        let too_large =
            || io::Error::other(format!("the catalogue is over {} MiB, unpacked", MAX_BYTES >> 20));
        self.left = self.left.checked_sub(length as u64).ok_or_else(too_large)?;
        Ok(length)
    }
}

pub fn open<'a>(file: impl Read + 'a) -> Result<(Syntax, impl BufRead + 'a, Rc<Gauge>), Error> {
    let (start, file) = peek(file, 2)?;
    let is_gzip = start == [0x1f, 0x8b];
    let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };

    let (start, bytes) = peek(Unpacked { bytes, is_gzip, left: MAX_BYTES }, 4)?;
    let missing_mark: &[u8] = match start[..] {
        [b'M', b'S', b'C', b'F'] | [b'P', b'K', 3, 4] => {
            return Err(Error::new("this is a CAB or zip archive; give the catalogue in it, or its .gz"));
        }
        [1..0x80, 0, _, 0] => &[0xff, 0xfe],
        [0, 1..0x80, 0, _] => &[0xfe, 0xff],
        _ => &[],
    };
    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(missing_mark.chain(bytes));

    let (start, text) = peek(decoded, BUFFER)?;
    let syntax = match start.trim_ascii() {
        [] if start.len() < BUFFER => return Err(Error::new("the file is empty")),
        [b'`', b'`', b'`', ..] | [b'/', b'/' | b'*', ..] => {
            return Err(Error::new("the file begins with a Markdown fence or a // comment; remove that"));
        }
        [b'<', ..] => Syntax::Xml,
        [b'{', rest @ ..] if matches!(rest.trim_ascii(), [] | [b'"' | b'}', ..]) => Syntax::Json,
        _ => Syntax::Yaml,
    };
    let gauge = Rc::new(Gauge::default());
    Ok((syntax, BufReader::with_capacity(BUFFER, Metered { text, gauge: gauge.clone() }), gauge))
}

/// The first bytes, and a reader that still has them.
fn peek<R: Read>(mut reader: R, length: usize) -> Result<(Vec<u8>, impl Read + use<R>), Error> {
    let mut start = Vec::new();
    (&mut reader).take(length as u64).read_to_end(&mut start).map_err(Error::new)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_file_is_read_only_up_to_the_limit() {
        let (_, mut text, gauge) = open(io::repeat(b'a')).unwrap();
        let (mut buffer, mut total) = (vec![0; MAX_STEP / 2], 0);
        while let Ok(length) = text.read(&mut buffer) {
            total += length as u64;
            assert!(total <= MAX_BYTES);
            gauge.step();
        }
        assert_eq!(gauge.explain(""), "the catalogue is over 512 MiB, unpacked");
    }

    #[test]
    fn a_file_may_have_512_mib() {
        for (size, is_whole) in [(512 << 20, true), ((512 << 20) + 1, false)] {
            let (_, mut text, gauge) = open(std::fs::File::open("/dev/zero").unwrap().take(size)).unwrap();
            let mut buffer = vec![0; MAX_STEP / 2];
            let ended = loop {
                match text.read(&mut buffer) {
                    Ok(1..) => gauge.step(),
                    end => break end,
                }
            };
            assert_eq!(ended.is_ok(), is_whole, "{size}");
        }
    }
}
