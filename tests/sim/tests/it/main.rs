//! The simulator on its sockets, against a stand-in for the agent.

mod agent;
mod bmc;
mod boot;
mod command;
mod faults;
mod quirks;
mod rig;
mod sushy;
