//! The product as an operator uses it: real binaries, a real API server, and simulated racks.

mod cluster;
mod declared;
mod deletion;
mod dhcp;
mod discovery;
mod enrolment;
mod health;
mod install;
mod interruptions;
mod jobs;
mod moves;
mod odd_bmcs;
mod outages;
mod power;
mod quirks;
mod rotation;
