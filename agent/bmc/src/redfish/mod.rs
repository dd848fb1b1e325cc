//! A thin, lenient Redfish client. It follows links and capabilities, never a vendor's name.

mod accounts;
mod boot;
mod client;
mod firmware;
mod inventory;
mod json;
mod link;
mod login;
mod power;
mod reply;
mod systems;
mod tls;
mod transport;

pub use client::Client;
pub use login::{change_initial_password, login, probe};
