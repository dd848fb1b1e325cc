//! The bytes of version 1 on a console's stream. They must never change.

use rackwright_protocol::{
    BmcId, ServerId,
    codec::{decode, encode},
    console::{Answer, Input, MAX_DATA, MAX_FRAME, Open, Output},
};
use serde::{Serialize, de::DeserializeOwned};

#[track_caller]
fn pinned<T: Serialize + DeserializeOwned + PartialEq>(value: T, body: &[u8]) {
    let frame = [&[0, 0, 0, body.len() as u8, 0, 1], body].concat();
    assert_eq!(encode(1, &value).unwrap(), frame);
    assert!(decode::<T>(1, &frame).unwrap() == value);
}

#[test]
fn version_1_keeps_its_bytes() {
    pinned(Open { server: ServerId { bmc: BmcId(0x1234), slot: 2 } }, b"\xfb\x34\x12\x02");
    pinned::<Answer>(Ok(()), b"\0");
    pinned::<Answer>(Err("no".into()), b"\x01\x02no");
    pinned(Input::Data(b"a\xff".into()), b"\0\x02a\xff");
    pinned(Input::Flush, b"\x01");
    pinned(Input::Close, b"\x02");
    pinned(Output::Data(b"b".into()), b"\0\x01b");
    pinned(Output::Flushed, b"\x01");
    pinned(Output::Dropped(7), b"\x02\x07");
    pinned(Output::Ended(None), b"\x03\0");
    pinned(Output::Ended(Some("x".into())), b"\x03\x01\x01x");
}

#[test]
fn the_most_data_fits_a_frame() {
    assert!(encode(1, &Input::Data(vec![0xff; MAX_DATA])).unwrap().len() <= MAX_FRAME);
}
