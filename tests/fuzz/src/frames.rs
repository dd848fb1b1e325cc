//! The body of a frame, read as each message that either end of the link takes.

use rackwright_protocol::{
    codec, console,
    firmware::{Fetch, FetchAnswer},
    message::{Enrol, EnrolAnswer, InstallerLog, Request, ToAgent, ToCoordinator},
    timeline,
};
use serde::{Serialize, de::DeserializeOwned};

pub fn run(body: &[u8]) -> bool {
    let frame = [&(body.len() as u32).to_be_bytes()[..], &[0, 1], body].concat();
    let taken = [
        read::<ToAgent>(&frame),
        read::<ToCoordinator>(&frame),
        read::<Enrol>(&frame),
        read::<EnrolAnswer>(&frame),
        read::<Fetch>(&frame),
        read::<FetchAnswer>(&frame),
        read::<Request>(&frame),
        read::<Option<InstallerLog>>(&frame),
        read::<Vec<timeline::Entry>>(&frame),
        read::<console::Input>(&frame),
        read::<console::Output>(&frame),
        read::<ToCoordinator>(body),
    ];
    taken.contains(&true)
}

/// What is taken once must come through a second time, since the agent stores a Plan as a frame.
fn read<T: Serialize + DeserializeOwned>(frame: &[u8]) -> bool {
    let Ok(message) = codec::decode::<T>(1, frame) else { return false };
    let write = |message: &T| codec::encode(1, message).expect("it is small");
    let written = write(&message);
    assert_eq!(write(&codec::decode(1, &written).expect("its own frame")), written);
    true
}
