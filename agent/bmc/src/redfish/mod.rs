//! A thin, lenient Redfish client. It follows links and capabilities, never a vendor's name.

mod accounts;
mod authority;
mod boot;
mod client;
mod firmware;
mod health;
mod inventory;
mod json;
mod led;
mod link;
mod log;
mod login;
mod media;
mod ntp;
mod power;
mod record;
mod reply;
mod sessions;
mod systems;
mod tls;
mod transport;

pub use client::Client;
pub use login::{change_initial_password, login, probe};
pub use record::Recording;
