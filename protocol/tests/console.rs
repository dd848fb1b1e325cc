//! The bytes of version 1 on the streams of consoles and logs. They must never change.

use rackwright_protocol::{
    BmcId, ServerId,
    codec::{decode, encode},
    console::{Answer, Input, MAX_DATA, MAX_FRAME, Output},
    message::{InstallerLog, Request},
    timeline,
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
    let server = ServerId { bmc: BmcId(0x1234), slot: 2 };
    pinned(Request::Console(server), b"\0\xfb\x34\x12\x02");
    pinned(Request::Log(server), b"\x01\xfb\x34\x12\x02");
    pinned(Request::Timeline(server), b"\x02\xfb\x34\x12\x02");
    let entry = timeline::Entry { time: 7, source: timeline::Source::Agent, text: "a".into(), count: 2 };
    pinned(vec![entry], b"\x01\x07\x05\x01a\x02");
    pinned(Some(InstallerLog::new(7, "a")), b"\x01\x07\x01a");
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
    let log = InstallerLog::new(u64::MAX, &"ä".repeat(1 << 20));
    assert!(encode(1, &Some(log)).unwrap().len() <= InstallerLog::MAX_FRAME);
}

#[test]
fn an_installers_log_keeps_its_last_64_kib() {
    let kept = |text: &str| InstallerLog::new(0, text).text;
    let whole = "a".repeat(64 << 10);
    assert!(kept(&whole) == whole && kept(&format!("b{whole}")) == whole);
}
