//! The product as an operator uses it: real binaries, a real API server, and simulated racks.

mod booted;
mod cluster;
mod declared;
mod deletion;
mod delivery;
mod dhcp;
mod discovery;
mod enrolment;
mod health;
mod install;
mod interruptions;
mod jobs;
mod manifests;
mod manual;
mod media;
mod moves;
mod odd_bmcs;
mod operating;
mod outages;
mod power;
mod preflight;
mod quirks;
mod restore;
mod rotation;
