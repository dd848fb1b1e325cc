//! A module for each kind of foreign input. Its `run` panics on a fault, and says whether the input was taken.

pub mod calls;
pub mod catalogue;
pub mod dhcp;
pub mod frames;
pub mod image;
pub mod redfish;
pub mod rmcp;
pub mod tftp;

use std::time::Duration;

use rackwright_protocol::bmc::Credentials;

/// A program for cargo-fuzz. Built without it, the program runs the files that it is given.
#[macro_export]
macro_rules! target {
    ($module:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| {
            $crate::$module::run(input);
        });

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            for path in std::env::args().skip(1) {
                println!("{path}: taken: {}", $crate::$module::run(&std::fs::read(&path)?));
            }
            Ok(())
        }
    };
    ($module:ident, mutated) => {
        $crate::target!($module);

        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::$module::mutate(input, size, seed)
                .filter(|size| *size <= most)
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(input, size, most))
        });
    };
}

pub fn credentials() -> Credentials {
    Credentials::new("admin", "factory-secret")
}

/// Splits an input into packets, each of which follows two bytes of length.
fn packets(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, tail) = rest.split_first_chunk()?;
        let (packet, next) = tail.split_at(tail.len().min(u16::from_be_bytes(*length).into()));
        rest = next;
        Some(packet)
    })
}

pub fn join_packets(packets: &[Vec<u8>]) -> Vec<u8> {
    packets.iter().flat_map(|packet| [&(packet.len() as u16).to_be_bytes()[..], packet].concat()).collect()
}

/// Runs a conversation over loopback with a clock that skips, so that pauses and time-outs take no time.
fn converse<T>(conversation: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
    runtime.expect("a runtime starts").block_on(async {
        // The clock skips to the next timer even while a packet is on its way, so one must always be near.
        tokio::spawn(async {
            loop {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        });
        conversation.await
    })
}

fn assert_is_text(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?} could drive a terminal");
}
