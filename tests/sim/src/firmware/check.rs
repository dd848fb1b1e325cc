//! Checks an image as it streams by, in constant memory.

use sha2::{Digest, Sha256};

use super::{
    Image,
    image::{HEADER_BYTES, Header, MAGIC},
};

const ZIP_MEMBER: &[u8] = b"PK\x03\x04";
const ZIP_MEMBER_BYTES: usize = 30;
const ZIP_END: &[u8] = b"PK\x05\x06";
const ZIP_END_BYTES: usize = 22;
const MAX_TRAILER: usize = 4096;

#[derive(Default)]
pub struct Checker {
    /// Up to the end of the header.
    front: Vec<u8>,
    header: Option<Header>,
    payload: u64,
    digest: Sha256,
    trailer: Vec<u8>,
}

impl Checker {
    /// How long the front is, as far as what has come of it tells.
    fn front_bytes(&self) -> usize {
        let length = |at: usize| usize::from(u16::from_le_bytes([self.front[at], self.front[at + 1]]));
        match self.front.len() {
            ..ZIP_MEMBER_BYTES => ZIP_MEMBER_BYTES,
            _ if self.front.starts_with(ZIP_MEMBER) => {
                ZIP_MEMBER_BYTES + length(26) + length(28) + HEADER_BYTES
            }
            _ => HEADER_BYTES,
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let count @ 1.. = (self.front_bytes() - self.front.len()).min(bytes.len()) {
            self.front.extend(&bytes[..count]);
            bytes = &bytes[count..];
            if self.front.len() == self.front_bytes() {
                let json = self.front[self.front.len() - HEADER_BYTES..].strip_prefix(MAGIC);
                let header = json.and_then(|json| serde_json::from_slice::<Header>(json).ok());
                self.header = header.filter(|header| header.image.validate().is_ok());
            }
        }
        let Some(header) = &self.header else { return };
        let count = (header.image.payload_bytes - self.payload).min(bytes.len() as u64);
        let (payload, rest) = bytes.split_at(count as usize);
        self.payload += count;
        self.digest.update(payload);
        self.trailer.extend(rest.iter().take(MAX_TRAILER - self.trailer.len()));
    }

    /// What the header says, if there is one, and whether the file is whole.
    pub fn finish(self) -> (Option<Image>, bool) {
        let Some(Header { image, sha256 }) = self.header else { return (None, false) };
        let end = self.trailer.len().checked_sub(ZIP_END_BYTES).map(|at| &self.trailer[at..]);
        let ends_well = match self.front.starts_with(ZIP_MEMBER) {
            true => end.is_some_and(|end| end.starts_with(ZIP_END)),
            false => self.trailer.is_empty(),
        };
        let whole =
            ends_well && self.payload == image.payload_bytes && hex::encode(self.digest.finalize()) == sha256;
        (Some(image), whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Vendor, firmware::Component};

    fn check(bytes: &[u8], piece: usize) -> (Option<Image>, bool) {
        let mut checker = Checker::default();
        bytes.chunks(piece).for_each(|piece| checker.feed(piece));
        checker.finish()
    }

    #[test]
    fn only_the_whole_file_passes_however_it_is_split() {
        for (vendor, payload_bytes) in [(Vendor::Dell, 0), (Vendor::Dell, 700), (Vendor::Hpe, 700)] {
            let image = Image { payload_bytes, ..Image::new(vendor, Component::Bios, "2.5.0") };
            let bytes = image.bytes().unwrap();
            for piece in [1, 29, 30, 31, 512, 5000] {
                assert_eq!(check(&bytes, piece), (Some(image.clone()), true));
            }
            for length in 0..bytes.len() {
                assert!(!check(&bytes[..length], 100).1, "cut at {length}");
            }
            assert!(!check(&[&bytes[..], b"\r\n"].concat(), 100).1);
            let mut damaged = bytes.clone();
            damaged[bytes.len().min(900) - 1] ^= 1;
            assert!(!check(&damaged, 100).1);
        }
    }
}
