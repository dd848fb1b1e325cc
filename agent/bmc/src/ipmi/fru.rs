//! Identity from FRU 0, in the format of the Platform Management FRU Information Storage Definition.

use rackwright_protocol::hardware::Identity;

use super::{commands, link::Link};
use crate::{Error, error::tolerate, placeholder};

/// Areas are placed and sized in multiples of this.
const UNIT: usize = 8;
const END_OF_FIELDS: u8 = 0xc1;

/// Empty if there is no FRU. A busy one is an error, so that an identity does not come and go.
pub async fn read(link: &mut Link) -> Result<Identity, Error> {
    let info = tolerate(link.run(commands::fru_info()).await, Error::is_lasting_answer)?;
    let Some(&[low, high, access, ..]) = info.as_deref() else { return Ok(Identity::default()) };
    let size = u16::from_le_bytes([low, high]).into();
    let mut device = Device { link, size, word: 1 + usize::from(access & 1), chunk: 32 };
    let [1, _, chassis, board, product, ..] = device.bytes(0, UNIT).await?[..] else {
        return Ok(Identity::default());
    };
    Ok(identity(&device.area(chassis).await?, &device.area(board).await?, &device.area(product).await?))
}

struct Device<'a> {
    link: &'a mut Link,
    size: usize,
    /// The bytes in each addressed unit.
    word: usize,
    chunk: usize,
}

impl Device<'_> {
    async fn area(&mut self, place: u8) -> Result<Vec<u8>, Error> {
        if place == 0 {
            return Ok(Vec::new());
        }
        let start = usize::from(place) * UNIT;
        let [1, length, ..] = self.bytes(start, 2).await?[..] else { return Ok(Vec::new()) };
        self.bytes(start, usize::from(length) * UNIT).await
    }

    /// As many of the bytes as can be read.
    async fn bytes(&mut self, start: usize, length: usize) -> Result<Vec<u8>, Error> {
        let length = length.min(self.size.saturating_sub(start));
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let count = self.chunk.min(length - bytes.len()).div_ceil(self.word);
            let command = commands::read_fru(((start + bytes.len()) / self.word) as u16, count as u8);
            let response = self.link.send(&command).await?;
            match response.code {
                // The request is larger than the BMC's buffer.
                0xc7 | 0xc8 | 0xca if self.chunk > UNIT => self.chunk /= 2,
                0x81 => return Err(Error::Busy("its FRU is in use".into())),
                _ => match tolerate(commands::accepted(command.name, response), Error::is_lasting_answer)?
                    .as_deref()
                {
                    Some([_, data @ ..]) if !data.is_empty() => bytes.extend(data),
                    _ => break,
                },
            }
        }
        bytes.truncate(length);
        Ok(bytes)
    }
}

/// Checksums are ignored: vendors' tools often leave them wrong.
pub(super) fn identity(chassis: &[u8], board: &[u8], product: &[u8]) -> Identity {
    let (chassis, board, product) = (fields(chassis, 3), fields(board, 6), fields(product, 3));
    let text = |area: &[String], index: usize| placeholder::meaningful(area.get(index)?);
    let serial = |area: &[String], index: usize| placeholder::serial(area.get(index)?);
    Identity {
        uuid: None,
        manufacturer: text(&product, 0).or_else(|| text(&board, 0)),
        model: text(&product, 1).or_else(|| text(&board, 1)),
        serial: serial(&product, 4).or_else(|| serial(&chassis, 1)).or_else(|| serial(&board, 2)),
        sku: serial(&product, 2),
    }
}

fn fields(area: &[u8], header: usize) -> Vec<String> {
    let mut rest = area.get(header..).unwrap_or_default();
    let mut fields = Vec::new();
    while let [kind, tail @ ..] = rest
        && *kind != END_OF_FIELDS
        && let Some((bytes, tail)) = tail.split_at_checked(usize::from(kind & 0x3f))
    {
        fields.push(decode(kind >> 6, bytes));
        rest = tail;
    }
    fields
}

fn decode(encoding: u8, bytes: &[u8]) -> String {
    match encoding {
        0 => hex::encode(bytes),
        1 => {
            let digit = |nibble: u8| char::from(b"0123456789 -.???"[usize::from(nibble)]);
            bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 0x0f)]).collect()
        }
        2 => (bytes.chunks(3))
            .flat_map(|group| {
                let bits = group.iter().rev().fold(0u32, |bits, byte| bits << 8 | u32::from(*byte));
                (0..group.len() * 8 / 6).map(move |i| char::from(b' ' + (bits >> (6 * i) & 0x3f) as u8))
            })
            .collect(),
        _ => bytes.iter().copied().map(char::from).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_encodings_decode() {
        assert_eq!(decode(2, &[0x29, 0xdc, 0xa6]), "IPMI");
        assert_eq!(decode(1, &[0x12, 0xb3, 0xc4]), "12-3.4");
    }

    #[test]
    fn the_board_stands_in_for_a_blank_product() {
        let board = b"\x01\x03\x00\x00\x00\x00\xc4Acme\xc2X1\xc3B42\xc1";
        let product = b"\x01\x03\x00\xc0\xc3N/A\xc0\xc0\xca0123456789\xc1";
        let found = identity(&[], board, product);
        assert_eq!(
            [found.manufacturer, found.model, found.serial],
            ["Acme", "X1", "B42"].map(|s| Some(s.into()))
        );
    }
}
