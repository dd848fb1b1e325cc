//! The simulator on its sockets, against a stand-in for the agent.

mod agent;
mod bmc;
mod boot;
mod command;
mod faults;
mod firmware;
mod quirks;
mod repository;
mod rig;
mod sushy;
