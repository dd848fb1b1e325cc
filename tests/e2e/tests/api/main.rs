//! The fleet's HTTP API, and the commands that use it.

mod access;
mod actions;
mod client;
mod explain;
mod freshness;
mod schema;
