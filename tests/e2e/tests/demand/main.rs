//! Metal3Hosts, deployments and templates, on simulated racks.

mod deletion;
mod fleet;
mod hosts;
mod restore;
mod sample;
mod support;
mod switch;
