//! The product as an operator uses it: real binaries, a real API server, and simulated racks.

mod cluster;
mod declared;
mod deletion;
mod discovery;
mod enrolment;
mod health;
mod install;
mod jobs;
mod odd_bmcs;
mod outages;
mod power;
mod rotation;
