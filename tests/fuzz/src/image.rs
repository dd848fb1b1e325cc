//! A disk image as the agent prepares it, and the same bytes as a disk that an installer reads.

use std::{
    io::{self, Seek, Write},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use rackwright_installer::{BlockDevice, image};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IteratorRandom};

/// A small qcow2 may rightly stand for a terabyte.
const LONGEST: Duration = Duration::from_millis(20);

pub fn run(input: &[u8]) -> bool {
    read(input).expect("scratch files can be written")
}

fn read(input: &[u8]) -> io::Result<bool> {
    let mut bytes = input.to_vec();
    [512, 4096].into_iter().for_each(|sector| _ = mend_gpt(&mut bytes, sector));
    let mut file = tempfile::NamedTempFile::new_in("/dev/shm")?;
    file.write_all(&bytes)?;
    file.rewind()?;

    let (stop, mut scratch) = (&AtomicBool::new(false), tempfile::tempfile_in("/dev/shm")?);
    let prepared = thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || stop.store(ended.recv_timeout(LONGEST).is_err(), Ordering::SeqCst));
        image::prepare(file.as_file(), &mut scratch, io::sink(), stop)
    });
    for sector_size in [512, 4096] {
        let device = BlockDevice { path: file.path().into(), sector_size, ..BlockDevice::default() };
        let partitions = rackwright_installer::survey(&device).map_err(io::Error::other)?.partitions;
        assert!(partitions.iter().all(|partition| partition.end <= bytes.len() as u64));
    }
    Ok(matches!(prepared, Ok(_) | Err(image::PrepareError::Unusable(rackwright_installer::Error::Stopped))))
}

/// Puts its checksums right, or no change would get past them.
fn mend_gpt(disk: &mut [u8], sector: usize) -> Option<()> {
    let header = disk.get(sector..sector + 92).filter(|header| header.starts_with(b"EFI PART"))?;
    let number = |at: usize| Some(u32::from_le_bytes(*header[at..].first_chunk()?) as usize);
    let entries = disk.get(number(72)? * sector..).and_then(|rest| rest.get(..number(80)? * number(84)?));
    let sum = crc32fast::hash(entries.unwrap_or_default());
    let header = &mut disk[sector..sector + 92];
    header[88..].copy_from_slice(&sum.to_le_bytes());
    header[16..20].fill(0);
    let sum = crc32fast::hash(header);
    header[16..20].copy_from_slice(&sum.to_le_bytes());
    Some(())
}

/// Most of an image is zeros, and moving any of it ruins the rest. So this changes a field near something, in place.
pub fn mutate(input: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.into());
    let near = (0..size).filter(|at| input[*at] != 0).choose(&mut rng).filter(|_| rng.random_bool(0.8))?;
    let at = (near + rng.random_range(0..16)).saturating_sub(8);
    let field = input[..size].get_mut(at..at + (1 << rng.random_range(0..4)))?;
    match rng.random_range(0..4) {
        0 => field.fill(0),
        1 => field.fill(0xff),
        2 => field[0] = field[0].wrapping_add_signed(rng.random_range(-4..=4)),
        _ => rng.fill(field),
    }
    Some(size)
}
