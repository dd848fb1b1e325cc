//! Harvester's side of a Cluster: its files, its installer, and what answers at the VIP.

pub mod guest;
pub mod installer;
pub mod site;
