//! The BMC client. The first group of modules holds what the tests in the second run against.

mod openipmi;
mod recorded;
mod server;
mod support;
mod updatable;

mod accounts;
mod bios;
mod control;
mod ipmi_monitoring;
mod ipmi_sim;
mod legacy_tls;
mod login;
mod media;
mod monitoring;
mod reading;
mod recorder;
mod recordings;
mod scans;
mod simulator;
mod sol;
mod sushy;
mod tls;
mod updates;
mod upkeep;
mod vendor_updates;
