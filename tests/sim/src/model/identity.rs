//! Identifiers, derived from a server's place so that they are the same in every run.

use rackwright_protocol::{Mac, Uuid};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub uuid: Uuid,
    pub serial: String,
    pub macs: [Mac; 2],
    pub bmc_uuid: Uuid,
    pub bmc_mac: Mac,
    pub disk_serial: String,
}

impl Identity {
    /// `board` counts replacements of the mainboard, which the BMC and the disk outlive.
    pub fn new(rack: &str, index: u32, board: u32) -> Self {
        let digest = |part: &str| -> [u8; 32] { Sha256::digest(format!("{rack}/{index}/{part}")).into() };
        let (host, bmc) = (digest(&format!("board{board}")), digest("bmc"));
        let uuid =
            |seed: &[u8; 32]| uuid::Builder::from_random_bytes(std::array::from_fn(|i| seed[i])).into_uuid();
        // Locally administered, with 40 bits of hash: fewer would collide among thousands of servers.
        let mac = |first: u8, seed: &[u8; 32]| Mac([first, seed[16], seed[17], seed[18], seed[19], seed[20]]);
        Self {
            uuid: uuid(&host),
            serial: format!("FM{}", hex::encode_upper(&host[21..26])),
            macs: [mac(0x06, &host), mac(0x0a, &host)],
            bmc_uuid: uuid(&bmc),
            bmc_mac: mac(0x02, &bmc),
            disk_serial: format!("FD{}", hex::encode_upper(&bmc[21..26])),
        }
    }
}
