//! The product as an operator uses it: real binaries, a real API server, and simulated racks.

mod cluster;
mod declared;
mod deletion;
mod discovery;
mod enrolment;
mod health;
mod install;
mod outages;
mod power;
mod rotation;
