//! Frames: a big-endian `u32` length and `u16` version, then that many bytes of bincode.
//!
//! Version 0 is the negotiation, which never changes: the agent sends the lowest and highest version
//! that it speaks, the coordinator answers with its own, and both take the highest that they share.

use std::{io, ops::RangeInclusive};

use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The protocol versions that this build speaks.
pub const VERSIONS: RangeInclusive<u16> = 1..=1;
/// The largest frame, in bytes.
pub const MAX_FRAME: usize = 32 << 20;
/// The largest frame taken from a peer that has no certificate yet.
pub const MAX_ENROL_FRAME: usize = 16 << 10;

const NEGOTIATION: u16 = 0;
const HEADER: usize = 6;
/// bincode counts decoded bytes against its limit, and a one-byte varint can decode to eight.
const DECODE_LIMIT: usize = 2 * MAX_FRAME;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a frame of {size} bytes is over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("expected a frame of version {expected}, got version {found}")]
    WrongVersion { expected: u16, found: u16 },
    #[error(
        "the peer speaks protocol versions {theirs:?} and this program {ours:?}; upgrade the older of the two"
    )]
    NoCommonVersion { ours: RangeInclusive<u16>, theirs: RangeInclusive<u16> },
    #[error("malformed frame: {0}")]
    Malformed(String),
    #[error("the stream broke")]
    Io(#[from] io::Error),
}

pub(crate) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .expect("messages hold only types that bincode can write")
}

/// What `value` takes in a frame.
pub fn size(value: &impl Serialize) -> usize {
    to_bytes(value).len()
}

pub fn encode(version: u16, value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let body = to_bytes(value);
    if body.len() > MAX_FRAME {
        return Err(Error::TooLarge { size: body.len(), limit: MAX_FRAME });
    }
    Ok([&(body.len() as u32).to_be_bytes()[..], &version.to_be_bytes(), &body].concat())
}

/// Decodes one whole frame.
pub fn decode<T: DeserializeOwned>(version: u16, frame: &[u8]) -> Result<T, Error> {
    let cut_short = || Error::Malformed("its length is wrong".into());
    let (header, body) = frame.split_first_chunk().ok_or_else(cut_short)?;
    if body_size(*header, version, MAX_FRAME)? != body.len() {
        return Err(cut_short());
    }
    decode_body(body)
}

fn body_size([a, b, c, d, high, low]: [u8; HEADER], expected: u16, limit: usize) -> Result<usize, Error> {
    let (size, found) = (u32::from_be_bytes([a, b, c, d]) as usize, u16::from_be_bytes([high, low]));
    if found != expected {
        return Err(Error::WrongVersion { expected, found });
    }
    if size > limit { Err(Error::TooLarge { size, limit }) } else { Ok(size) }
}

fn decode_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    let config = bincode::config::standard().with_limit::<DECODE_LIMIT>();
    match bincode::serde::decode_from_slice(body, config) {
        Ok((value, used)) if used == body.len() => Ok(value),
        Ok(_) => Err(Error::Malformed("it has bytes left over".into())),
        Err(error) => Err(Error::Malformed(error.to_string())),
    }
}

/// Both directions of a stream, at the version that its two ends agreed on.
pub struct Channel<R, W> {
    pub receiver: Receiver<R>,
    pub sender: Sender<W>,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Channel<R, W> {
    /// Both ends call this. `limit` is the largest frame that this end will read.
    pub async fn negotiate(
        read: R,
        write: W,
        ours: RangeInclusive<u16>,
        limit: usize,
    ) -> Result<Self, Error> {
        let mut sender = Sender { stream: write, version: NEGOTIATION };
        let mut receiver = Receiver { stream: read, version: NEGOTIATION, limit: 16 };
        sender.send(&(ours.start(), ours.end())).await?;
        let (lowest, highest): (u16, u16) = receiver.receive().await?;
        let version = highest.min(*ours.end());
        if version < lowest.max(*ours.start()) {
            return Err(Error::NoCommonVersion { ours, theirs: lowest..=highest });
        }
        Ok(Self { receiver: Receiver { version, limit, ..receiver }, sender: Sender { version, ..sender } })
    }

    pub fn version(&self) -> u16 {
        self.sender.version
    }
}

pub struct Sender<W> {
    stream: W,
    version: u16,
}

impl<W: AsyncWrite + Unpin> Sender<W> {
    /// Not cancel-safe: a half-written frame ruins the stream.
    pub async fn send(&mut self, value: &impl Serialize) -> Result<(), Error> {
        self.stream.write_all(&encode(self.version, value)?).await?;
        // TLS over TCP holds back what the socket had no room for.
        Ok(self.stream.flush().await?)
    }
}

pub struct Receiver<R> {
    stream: R,
    version: u16,
    limit: usize,
}

impl<R: AsyncRead + Unpin> Receiver<R> {
    /// Not cancel-safe: a half-read frame ruins the stream.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let mut header = [0; HEADER];
        self.stream.read_exact(&mut header).await?;
        let size = body_size(header, self.version, self.limit)?;
        // Grows with what arrives, so that a claimed length alone costs nothing.
        let mut body = Vec::new();
        if (&mut self.stream).take(size as u64).read_to_end(&mut body).await? < size {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        decode_body(&body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn agree(a: RangeInclusive<u16>, b: RangeInclusive<u16>) -> [Option<u16>; 2] {
        let end = |stream, versions| async {
            let (read, write) = tokio::io::split(stream);
            Channel::negotiate(read, write, versions, MAX_FRAME).await.ok().map(|channel| channel.version())
        };
        let (left, right) = tokio::io::duplex(64);
        tokio::join!(end(left, a), end(right, b)).into()
    }

    #[tokio::test]
    async fn both_ends_take_the_highest_shared_version() {
        assert_eq!(agree(1..=1, 1..=2).await, [Some(1); 2]);
        assert_eq!(agree(2..=5, 1..=3).await, [Some(3); 2]);
        assert_eq!(agree(1..=1, 2..=3).await, [None; 2]);
    }

    #[tokio::test]
    async fn an_oversized_frame_is_refused_at_its_header() {
        let header = [&(MAX_FRAME as u32 + 1).to_be_bytes()[..], &[0, 1]].concat();
        let mut receiver = Receiver { stream: &header[..], version: 1, limit: MAX_FRAME };
        assert!(matches!(receiver.receive::<String>().await, Err(Error::TooLarge { .. })));
        assert!(matches!(encode(1, &"x".repeat(MAX_FRAME)), Err(Error::TooLarge { .. })));
    }

    #[test]
    fn a_length_inside_a_frame_cannot_claim_memory() {
        let frame = [&[0, 0, 0, 9, 0, 1, 253][..], &(1u64 << 50).to_le_bytes()].concat();
        assert!(matches!(decode::<String>(1, &frame), Err(Error::Malformed(_))));
        assert!(matches!(decode::<Vec<u64>>(1, &frame), Err(Error::Malformed(_))));
    }

    #[test]
    fn another_version_or_extra_bytes_are_refused() {
        assert!(matches!(decode::<u8>(1, &encode(2, &7u8).unwrap()), Err(Error::WrongVersion { .. })));
        assert!(matches!(decode::<u8>(1, &encode(1, &(7u8, 8u8)).unwrap()), Err(Error::Malformed(_))));
    }

    #[tokio::test]
    async fn a_frame_may_have_32_mib_and_before_enrolment_16_kib() {
        // A text's length takes five bytes, or three below 64 KiB.
        let largest = encode(1, &"x".repeat((32 << 20) - 5)).unwrap();
        assert_eq!(decode::<String>(1, &largest).unwrap().len(), (32 << 20) - 5);
        drop(largest);
        assert!(matches!(encode(1, &"x".repeat((32 << 20) - 4)), Err(Error::TooLarge { .. })));

        for over in [0, 1] {
            let frame = encode(1, &"x".repeat((16 << 10) - 3 + over)).unwrap();
            let mut receiver = Receiver { stream: &frame[..], version: 1, limit: MAX_ENROL_FRAME };
            match receiver.receive::<String>().await {
                Ok(_) => assert_eq!(over, 0),
                Err(error) => assert!(matches!(error, Error::TooLarge { size: 16_385, .. }), "{error}"),
            }
        }
    }
}
