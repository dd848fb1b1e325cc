//! Firmware, from catalogue to BMC, judged by the simulator's ground truth.

mod crashes;
mod crowd;
mod installs;
mod leaders;
mod quirks;
mod rollouts;
mod support;
mod syncs;
mod uplink;
