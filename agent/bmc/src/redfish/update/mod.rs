//! Installing firmware: choosing a way, sending the package once, and following the BMC's work.

mod plan;
mod progress;
mod push;
mod send;

pub use plan::{Details, is_offered};
