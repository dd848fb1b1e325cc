//! Leases on disk.

use std::{fs, path::Path};

use rackwright_netboot::{Journal, Lease, LeaseStore, Role};

use crate::rack::bmc;

fn lease(last: u8, expires: u64) -> Lease {
    let role = if last == 1 { Role::Bmc } else { Role::Host };
    Lease { address: [192, 0, 2, last].into(), mac: (last != 2).then(|| bmc(last)), expires, role }
}

fn stored(path: &Path) -> Vec<Lease> {
    let mut leases = Journal::open(path).unwrap().leases();
    leases.sort_by_key(|lease| lease.address);
    leases
}

#[tokio::test]
async fn a_crash_at_any_byte_loses_only_what_was_being_written() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("leases");
    let journal = Journal::open(&path).unwrap();
    journal.commit(vec![lease(1, 5), lease(2, 6), lease(1, 7)]).await.unwrap();
    let durable = fs::read(&path).unwrap().len();
    journal.commit(vec![lease(1, 8)]).await.unwrap();
    assert_eq!(stored(&path), [lease(1, 8), lease(2, 6)]);

    let whole = fs::read(&path).unwrap();
    for length in durable..whole.len() {
        for filler in [0, 100] {
            fs::write(&path, [&whole[..length], &vec![0; filler]].concat()).unwrap();
            Journal::open(&path).unwrap().commit(vec![lease(3, 9)]).await.unwrap();
            assert_eq!(stored(&path), [lease(1, 7), lease(2, 6), lease(3, 9)], "{length}");
        }
    }
}

#[tokio::test]
async fn renewals_do_not_grow_the_file_without_end() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("leases");
    let journal = Journal::open(&path).unwrap();
    for round in 0..20 {
        journal.commit((0..2000).map(|count| lease(1, round * 2000 + count)).collect()).await.unwrap();
        assert!(fs::metadata(&path).unwrap().len() < 200_000);
    }
    assert_eq!(stored(&path), [lease(1, 39_999)]);
}

#[tokio::test]
async fn it_recovers_from_a_failed_write_and_refuses_another_format() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("absent/leases");
    let journal = Journal::open(&path).unwrap();
    journal.commit(vec![lease(1, 5)]).await.unwrap_err();
    fs::create_dir(path.parent().unwrap()).unwrap();
    journal.commit(vec![lease(2, 6)]).await.unwrap();
    assert!(stored(&path).contains(&lease(2, 6)));

    fs::write(&path, b"RWLEASE\x02").unwrap();
    assert!(Journal::open(&path).err().unwrap().to_string().contains("newer agent"));
}
