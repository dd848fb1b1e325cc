//! What the server is: its device id, its GUIDs and its FRU (IPMI 2.0, 20 and 34; FRU storage 1.0).

use rackwright_protocol::Uuid;

use super::message::{Code, Outcome, checksum, exactly};
use crate::{
    config::GuidOrder,
    firmware::{Component, ids},
    model::Server,
};

const PRODUCT: u16 = 1100;
/// The most bytes of a FRU or a sensor record in one response.
pub const MAX_PIECE: usize = 32;

pub fn id(server: &Server) -> Vec<u8> {
    const IPMI_2_0: u8 = 0x02;
    /// Chassis, FRU, event log, sensor records and sensors.
    const FUNCTIONS: u8 = 0x8f;
    let version = ids::numbers(server.flash.version(Component::Bmc));
    let [major, minor] = [0, 1].map(|at| version.get(at).map_or(0, |number| (number % 100) as u8));
    // The minor number is in BCD.
    let head = [0x20, 1, major, ((minor / 10) << 4) | (minor % 10), IPMI_2_0, FUNCTIONS];
    [&head[..], &server.profile.shape().enterprise.to_le_bytes()[..3], &PRODUCT.to_le_bytes()].concat()
}

pub fn guid(server: &Server, uuid: Uuid) -> [u8; 16] {
    match server.profile.guid_order {
        GuidOrder::Smbios => uuid.to_bytes_le(),
        GuidOrder::Ipmi => uuid.as_u128().to_le_bytes(),
        GuidOrder::Rfc4122 => uuid.into_bytes(),
    }
}

pub fn system_guid(server: &Server) -> [u8; 16] {
    guid(server, if server.profile.hide_uuid { Uuid::nil() } else { server.identity.uuid })
}

pub fn fru_info(server: &Server, data: &[u8]) -> Outcome {
    const READ_BY_BYTES: u8 = 0;
    let [low, high] = (fru(server, exactly::<1>(data)?[0])?.len() as u16).to_le_bytes();
    Ok(vec![low, high, READ_BY_BYTES])
}

pub fn read_fru(server: &Server, data: &[u8]) -> Outcome {
    let [device, low, high, count] = exactly(data)?;
    let fru = fru(server, device)?;
    let piece = piece(&fru, u16::from_le_bytes([low, high]).into(), count)?;
    Ok([&[piece.len() as u8], piece].concat())
}

/// Up to `count` bytes from `offset`.
pub fn piece(bytes: &[u8], offset: usize, count: u8) -> Outcome<&[u8]> {
    let rest = bytes.get(offset..).filter(|rest| !rest.is_empty()).ok_or(Code::OUT_OF_RANGE)?;
    let piece = &rest[..rest.len().min(count.into())];
    if piece.len() > MAX_PIECE { Err(Code::TOO_MANY_BYTES) } else { Ok(piece) }
}

fn fru(server: &Server, device: u8) -> Outcome {
    const ENGLISH: u8 = 0;
    if device != 0 {
        return Err(Code::NOT_PRESENT);
    }
    let (maker, serial) = (server.profile.shape().manufacturer, &server.identity.serial);
    let model = &server.profile.model;
    // No date of manufacture; then maker, name, serial, part number and file id.
    let board = area(
        &[ENGLISH, 0, 0, 0],
        &[maker, &format!("{model} mainboard"), &format!("B{serial}"), "FB-11", ""],
    );
    // Maker, name, part number, version, serial, asset tag and file id.
    let product = area(&[ENGLISH], &[maker, model, "FP-1100", "A1", serial, "", ""]);
    // Offsets and lengths count units of 8 bytes.
    let header = [1, 0, 0, 1, 1 + (board.len() / 8) as u8, 0, 0];
    Ok([&header[..], &[checksum(&header)], &board, &product].concat())
}

fn area(fixed: &[u8], fields: &[&str]) -> Vec<u8> {
    const END: u8 = 0xc1;
    let mut bytes = [&[1, 0], fixed].concat();
    bytes.extend(fields.iter().flat_map(|field| text_field(field)).chain([END]));
    let length = (bytes.len() + 1).next_multiple_of(8);
    bytes.resize(length - 1, 0);
    bytes[1] = (length / 8) as u8;
    bytes.push(checksum(&bytes));
    bytes
}

/// 8-bit text behind its type and length.
pub fn text_field(text: &str) -> Vec<u8> {
    [&[0xc0 | text.len() as u8], text.as_bytes()].concat()
}
