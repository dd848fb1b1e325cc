//! Leases in a file: a header, then records of one size, of which an address's last one counts.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use futures::future::BoxFuture;
use rackwright_protocol::{Mac, local};
use tracing::warn;

use super::{Lease, LeaseStore, Role};

/// Its last byte is the version.
const HEADER: &[u8; 8] = b"RWLEASE\x01";
/// Address, MAC, role, a spare byte, expiry and checksum.
const RECORD: usize = 24;
const CHECKED: usize = RECORD - 4;
/// The file is rewritten once it has this many records more than twice the addresses.
const SLACK: usize = 4096;

pub struct Journal(Arc<Mutex<Writer>>);

struct Writer {
    path: PathBuf,
    leases: HashMap<Ipv4Addr, Lease>,
    /// With its count of records. `None` while the file's end cannot be trusted: at the start, and after an error.
    file: Option<(File, usize)>,
}

impl Journal {
    /// Writes nothing until the first commit.
    pub fn open(path: &Path) -> io::Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => HEADER.to_vec(),
            bytes => bytes?,
        };
        let records = bytes.strip_prefix(HEADER).ok_or_else(|| {
            io::Error::other("it is damaged or from a newer agent; remove it, and clients will ask anew")
        })?;
        let (mut leases, mut damaged) = (HashMap::new(), 0);
        for record in records.as_chunks().0 {
            match decode(record) {
                Some(lease) => _ = leases.insert(lease.address, lease),
                None => damaged += 1,
            }
        }
        if damaged > 0 {
            warn!(path = %path.display(), damaged, "skipped lease records, as after a loss of power");
        }
        Ok(Self(Arc::new(Mutex::new(Writer { path: path.into(), leases, file: None }))))
    }

    pub fn leases(&self) -> Vec<Lease> {
        self.0.lock().expect("panics abort").leases.values().copied().collect()
    }
}

impl LeaseStore for Journal {
    fn commit(&self, leases: Vec<Lease>) -> BoxFuture<'static, io::Result<()>> {
        let writer = self.0.clone();
        let written =
            tokio::task::spawn_blocking(move || writer.lock().expect("panics abort").write(&leases));
        Box::pin(async { written.await? })
    }
}

impl Writer {
    fn write(&mut self, leases: &[Lease]) -> io::Result<()> {
        self.leases.extend(leases.iter().map(|lease| (lease.address, *lease)));
        self.file = Some(match self.file.take() {
            Some((mut file, records)) if records < 2 * self.leases.len() + SLACK => {
                file.write_all(leases.iter().map(encode).collect::<Vec<_>>().as_flattened())?;
                file.sync_data()?;
                (file, records + leases.len())
            }
            _ => (self.rewrite()?, self.leases.len()),
        });
        Ok(())
    }

    fn rewrite(&self) -> io::Result<File> {
        let records: Vec<_> = self.leases.values().map(encode).collect();
        local::replace_file(&self.path, &[HEADER, records.as_flattened()].concat())
    }
}

fn encode(lease: &Lease) -> [u8; RECORD] {
    let mut record = [0; RECORD];
    record[..4].copy_from_slice(&lease.address.octets());
    record[4..10].copy_from_slice(&lease.mac.map_or([0; 6], |mac| mac.0));
    record[10] = u8::from(lease.role == Role::Host);
    record[12..CHECKED].copy_from_slice(&lease.expires.to_be_bytes());
    let sum = checksum(&record[..CHECKED]);
    record[CHECKED..].copy_from_slice(&sum);
    record
}

fn decode(record: &[u8; RECORD]) -> Option<Lease> {
    let lease = Lease {
        address: <[u8; 4]>::try_from(&record[..4]).ok()?.into(),
        mac: Some(Mac(record[4..10].try_into().ok()?)).filter(|mac| mac.is_usable()),
        role: if record[10] == 0 { Role::Bmc } else { Role::Host },
        expires: u64::from_be_bytes(record[12..CHECKED].try_into().ok()?),
    };
    (record[CHECKED..] == checksum(&record[..CHECKED])).then_some(lease)
}

/// FNV-1a.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    let step = |sum: u32, byte: &u8| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    bytes.iter().fold(0x811c_9dc5, step).to_be_bytes()
}
