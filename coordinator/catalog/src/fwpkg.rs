//! HPE gives no checksums, but a `.fwpkg` is a zip archive, which has its own.

use std::io::{self, BufReader, Read, Seek};

use rackwright_protocol::{firmware::MAX_PACKAGE_BYTES, text};
use zip::ZipArchive;

const MAX_MEMBERS: usize = 10_000;

#[derive(Debug, PartialEq, Eq)]
pub enum Fwpkg {
    Whole,
    /// It does not even begin like a zip archive.
    NoZip,
    /// With what is wrong.
    Damaged(String),
}

pub fn is_fwpkg(filename: &str) -> bool {
    filename.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("fwpkg"))
}

/// Unpacks every member, to nowhere, and compares its CRC. The error is the disk's, not the file's.
pub fn check_fwpkg(mut file: impl Read + Seek) -> io::Result<Fwpkg> {
    let mut start = Vec::new();
    file.rewind()?;
    (&mut file).take(2).read_to_end(&mut start)?;
    if start != b"PK" {
        return Ok(Fwpkg::NoZip);
    }
    match unpack(BufReader::new(file)) {
        Ok(()) => Ok(Fwpkg::Whole),
        // A damaged offset makes a seek fail with an error of the system's.
        Err(error) if error.raw_os_error().is_some() && error.kind() != io::ErrorKind::InvalidInput => {
            Err(error)
        }
        Err(error) => Ok(Fwpkg::Damaged(text::clean(&error.to_string(), 200))),
    }
}

fn unpack(file: impl Read + Seek) -> io::Result<()> {
    let mut archive = ZipArchive::new(file)?;
    // A file that is cut after an archive inside it would pass for that archive.
    if archive.offset() != 0 {
        return Err(io::Error::other("its directory is missing"));
    } else if !(1..=MAX_MEMBERS).contains(&archive.len()) {
        return Err(io::Error::other(format!("it has no members, or over {MAX_MEMBERS}")));
    }
    let mut left = MAX_PACKAGE_BYTES;
    for number in 0..archive.len() {
        let size = io::copy(&mut archive.by_index(number)?.take(left + 1), &mut io::sink())?;
        let too_large = || io::Error::other(format!("it unpacks to over {} GiB", MAX_PACKAGE_BYTES >> 30));
        left = left.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}
