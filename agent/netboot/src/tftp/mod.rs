//! Read-only TFTP (RFC 1350) with `blksize`, `tsize` and `windowsize` (RFC 2347 to 2349, 7440). It
//! serves iPXE, which fetches the rest by HTTP.

mod connection;
pub(crate) mod driver;
mod files;
mod request;
mod transfer;

pub use request::{ReadRequest, Refusal};
pub use transfer::{Ended, Transfer};

mod opcode {
    pub const READ: u8 = 1;
    pub const WRITE: u8 = 2;
    pub const DATA: u8 = 3;
    pub const ACK: u8 = 4;
    pub const ERROR: u8 = 5;
    pub const OPTION_ACK: u8 = 6;
}
