//! Firmware, from catalogue to BMC, judged by the simulator's ground truth.

mod installs;
mod rollouts;
mod support;
