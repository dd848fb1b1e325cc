//! Firmware for simulated servers: images, repositories of them, and the truth about updates.
//! See `docs/simulator-firmware.md`.

pub(crate) mod check;
pub(crate) mod ids;
mod image;
mod repository;
mod truth;

pub use image::{Behaviour, Component, Image, Written};
pub use repository::write_repository;
pub use truth::*;
