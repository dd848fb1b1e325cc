//! The manual: its examples work, and its links lead somewhere.

mod examples;
mod links;
mod migrating;
mod page;
