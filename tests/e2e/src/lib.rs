//! Support for the end-to-end tests of Rackwright's binaries.
//!
//! Each test runs in namespaces of its own ([`netns::enter`]), so all use the same ports and addresses,
//! and nothing that a test starts outlives it. The binaries must be built first, as `tests/run` does.

mod checkout;
mod cluster;
mod front;
mod lab;
pub mod netns;
mod objects;
mod process;
mod proxy;
mod rack;
pub mod seeder;
pub mod strace;
mod stuck;
pub mod vm;

use std::time::{Duration, Instant};

pub use checkout::{checkout, has_program, shared_path};
pub use cluster::Cluster;
pub use front::tls_front;
pub use lab::{API, Lab};
pub use objects::{condition, list, object, reason};
pub use process::{Process, binary};
pub use rack::{FACTORY, SimRack, overrides};
pub use stuck::{Case, Stuck};

/// Generous, since tests share two cores with virtual machines. Nothing asserts on speed.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `probe` has a value.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait_up_to(PATIENCE, what, probe)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub fn wait_up_to<T>(limit: Duration, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(began.elapsed() < limit, "gave up waiting for {what}");
        std::thread::sleep(
            (began.elapsed() / 8).clamp(Duration::from_millis(50), Duration::from_millis(500)),
        );
    }
}
