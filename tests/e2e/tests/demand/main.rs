//! Metal3Hosts, deployments and templates, on simulated racks.

mod deletion;
mod fleet;
mod hosts;
mod sample;
mod support;
mod switch;
