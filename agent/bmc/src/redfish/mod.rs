//! A thin, lenient Redfish client. It follows links and capabilities. A vendor's name counts only where
//! nothing else shows what a BMC needs.

mod accounts;
mod authority;
mod bios;
mod boot;
mod client;
mod collection;
mod connection;
mod dell;
mod exchange;
mod firmware;
mod gpus;
mod health;
mod inventory;
mod json;
mod led;
mod legacy;
mod link;
mod log;
mod login;
mod managers;
mod media;
mod ntp;
mod power;
mod preflight;
mod record;
mod reply;
mod sessions;
mod systems;
mod task;
mod tls;
mod transport;
mod update;
mod upload;

pub use client::Client;
pub use login::{change_initial_password, login, probe};
pub use record::Recording;
pub use update::Details;
