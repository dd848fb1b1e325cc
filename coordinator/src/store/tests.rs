use std::{
    fs,
    io::Read,
    net::TcpListener,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use object_store::{aws::AmazonS3Builder, multipart::MultipartStore};
use rackwright_protocol::{firmware::MAX_PACKAGE_BYTES, image::Checksum, now};

use super::*;

const DAY: u64 = 86_400;

fn in_folder(dir: &tempfile::TempDir) -> Store {
    Store::new(dir.path().join("a folder #1"), 0, None)
}

/// It does not repeat with the length of a piece or a part.
fn content(size: usize) -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(size / 251 + 1)[..size].to_vec()
}

async fn written(store: &Store, bytes: &[u8]) -> Writer {
    let mut writer = store.begin(None).await.unwrap();
    for chunk in bytes.chunks(300_001) {
        writer.write(chunk).await.unwrap();
    }
    writer
}

async fn put(store: &Store, bytes: &[u8]) -> Fingerprint {
    written(store, bytes).await.finish(None, None).await.unwrap().sha256
}

async fn get(store: &Store, sha256: Fingerprint, offset: usize) -> Result<Vec<u8>, Error> {
    Ok(store.read(sha256, offset as u64).await?.try_collect::<Vec<_>>().await?.concat())
}

fn incoming(store: &Store) -> usize {
    fs::read_dir(store.0.folder.join(INCOMING)).unwrap().count()
}

async fn eventually<F: Future<Output = bool>>(what: &str, holds: impl Fn() -> F) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// What holds for a folder and for a bucket alike. The store must be empty.
async fn keeps_its_promises(store: &Store) {
    let bytes = content(2 * bucket::PART as usize + 12_345);
    let (sha256, size) = (Fingerprint::of(&bytes), bytes.len() as u64);
    let md5 = Checksum::parse("900150983cd24fb0d6963f7d28e17f72").unwrap();

    assert!(matches!(get(store, sha256, 0).await, Err(Error::Missing(_))));
    let wrong = written(store, b"abd").await.finish(Some(&md5), Some(3)).await;
    assert!(matches!(wrong, Err(Error::WrongChecksum { .. })));
    let wrong = written(store, b"abc").await.finish(Some(&writer::as_checksum(sha256)), None).await;
    assert!(matches!(wrong, Err(Error::WrongChecksum { .. })));
    let short = written(store, &bytes[..9]).await.finish(None, Some(size)).await;
    assert!(matches!(short, Err(Error::WrongSize { found: 9, .. })));
    assert!(matches!(written(store, b"").await.finish(None, None).await, Err(Error::Empty)));
    assert!(matches!(store.begin(Some(MAX_PACKAGE_BYTES + 1)).await, Err(Error::TooLarge)));
    drop(written(store, &bytes).await);
    eventually("the dropped file to go", || async { incoming(store) == 0 }).await;
    assert_eq!(store.sizes().await.unwrap(), HashMap::new());

    let small = written(store, b"abc").await.finish(Some(&md5), Some(3)).await.unwrap().sha256;
    assert_eq!(tokio::join!(put(store, &bytes), put(store, &bytes)), (sha256, sha256));
    assert_eq!(store.sizes().await.unwrap(), [(sha256, size), (Fingerprint::of(b"abc"), 3)].into());
    for offset in [0, 1, PIECE + 7, bytes.len() - 1, bytes.len()] {
        assert!(get(store, sha256, offset).await.unwrap() == bytes[offset..], "from {offset}");
    }
    assert!(matches!(get(store, sha256, bytes.len() + 1).await, Err(Error::BeyondEnd { .. })));
    let mut text = String::new();
    store.open(small).await.unwrap().read_to_string(&mut text).unwrap();
    assert_eq!((&*text, incoming(store)), ("abc", 0));

    let objects = store.objects().await.unwrap();
    for (rot, as_file) in [("abd", false), ("ab", true), ("", false)] {
        objects.put(&store.path(BLOBS, small), rot.into()).await.unwrap();
        let read = if as_file { store.open(small).await.err() } else { get(store, small, 0).await.err() };
        assert!(matches!(read, Some(Error::Damaged(_))), "{rot}: {read:?}");
        assert_eq!(store.size(small).await.unwrap(), None);
        put(store, b"abc").await;
        assert_eq!(get(store, small, 0).await.unwrap(), b"abc");
    }

    let foreign = store.section(BLOBS).join("notes.txt");
    objects.put(&foreign, "mine".into()).await.unwrap();
    let left = async |used: Option<bool>, days: u64| {
        let is_used = |blob| if blob == sha256 { Some(true) } else { used };
        store.collect(is_used, Duration::from_secs(14 * DAY), now() + days * DAY).await.unwrap();
        store.sizes().await.unwrap().len()
    };
    assert_eq!(left(Some(false), 99).await, 2, "an old file that has just lost its use stays");
    assert_eq!(left(Some(false), 13).await, 2);
    assert_eq!(left(None, 99).await, 2);
    assert_eq!(left(Some(true), 99).await, 2);
    assert_eq!(left(Some(false), 99).await, 2, "a use starts the grace anew");
    assert_eq!(left(Some(false), 15).await, 1);
    assert_eq!(store.size(sha256).await.unwrap(), Some(size));
    assert!(objects.head(&foreign).await.is_ok());
}

#[tokio::test]
async fn a_folder_keeps_its_promises() {
    keeps_its_promises(&in_folder(&tempfile::tempdir().unwrap())).await;
}

#[tokio::test]
async fn the_litter_of_a_crash_goes_and_a_living_writers_file_stays() {
    let dir = tempfile::tempdir().unwrap();
    let store = in_folder(&dir);
    let living = written(&store, b"abc").await;
    fs::write(store.0.folder.join(INCOMING).join("part-crash"), "half").unwrap();
    in_folder(&dir).sweep(now()).await.unwrap();
    assert_eq!(incoming(&store), 1);
    assert_eq!(living.finish(None, None).await.unwrap().sha256, Fingerprint::of(b"abc"));
}

#[tokio::test]
async fn a_full_busy_or_unusable_store_says_so() {
    let dir = tempfile::tempdir().unwrap();
    let full = Store::new(dir.path().into(), u64::MAX, None);
    assert!(matches!(full.begin(None).await, Err(Error::Full { .. })));
    assert_eq!(incoming(&full), 0);

    let store = in_folder(&dir);
    let all = futures::future::try_join_all((0..MAX_WRITERS).map(|_| store.begin(None))).await.unwrap();
    assert!(matches!(store.begin(None).await, Err(Error::Busy)));
    drop(all);
    put(&store, b"abc").await;

    fs::write(dir.path().join("file"), "").unwrap();
    let blocked = Store::new(dir.path().join("file/firmware"), 0, None);
    for error in [blocked.begin(None).await.err(), blocked.sizes().await.err()] {
        assert!(error.unwrap().to_string().contains("--firmware-dir"));
    }
}

#[test]
fn a_bucket_needs_a_proper_address_and_credentials() {
    let shown = |text: &str| text.parse::<Address>().ok().map(|address| address.to_string());
    assert_eq!(shown("s3://fw/a/b/").as_deref(), Some("s3://fw/a/b"));
    assert_eq!(["/srv/fw", "s3://", "s3://key:secret@fw", "s3://fw/../a"].map(shown), [const { None }; 4]);
    let refusal = Bucket::new(&"s3://fw".parse().unwrap(), AmazonS3Builder::new()).err().unwrap();
    assert!(refusal.to_string().contains("AWS_ACCESS_KEY_ID"));
}

/// SeaweedFS, on loopback.
struct Weed {
    child: Child,
    port: u16,
}

impl Weed {
    fn start(dir: &std::path::Path) -> Option<Self> {
        let identity = r#"{"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}],
            "actions": ["Admin", "Read", "Write", "List"]}"#;
        fs::write(dir.join("s3.json"), format!(r#"{{"identities": [{identity}]}}"#)).unwrap();
        let mut command = Command::new("weed");
        command.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
        ]);
        command.args(["-master.volumeSizeLimitMB=64", "-master.peers=none", "-s3.port.iceberg=0"]);
        command.args(["-volume.max=64", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        let flags = ["s3", "master", "volume", "filer"].map(|part| ["", ".grpc"].map(|kind| (part, kind)));
        let sockets = flags.as_flattened().iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports: Vec<u16> =
            sockets.collect::<Vec<_>>().iter().map(|socket| socket.local_addr().unwrap().port()).collect();
        let flags = flags.as_flattened().iter().zip(&ports);
        command.args(flags.map(|((part, kind), port)| format!("-{part}.port{kind}={port}")));
        let child = command.current_dir(dir).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        assert!(child.is_ok() || std::env::var("CI").as_deref() != Ok("true"), "SeaweedFS is missing");
        let child = child.inspect_err(|_| eprintln!("skipped: SeaweedFS (weed) is not on PATH")).ok()?;
        Some(Self { child, port: ports[0] })
    }

    fn store(&self, dir: &tempfile::TempDir, secret: &str) -> Store {
        let builder = AmazonS3Builder::new()
            .with_endpoint(format!("http://127.0.0.1:{}", self.port))
            .with_access_key_id("key")
            .with_secret_access_key(secret);
        let bucket = Bucket::new(&"s3://firmware/site/a".parse().unwrap(), builder).unwrap();
        Store::new(dir.path().join("spool"), 0, Some(bucket))
    }
}

impl Drop for Weed {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[tokio::test]
async fn a_bucket_keeps_its_promises() {
    rackwright_certs::install_provider();
    let dir = tempfile::tempdir().unwrap();
    let Some(weed) = Weed::start(dir.path()) else { return };
    let store = weed.store(&dir, "secret");
    let client = &store.0.bucket.as_ref().unwrap().client;
    // SeaweedFS creates a bucket at an administrator's first write.
    eventually("SeaweedFS", || async { client.put(&"first".into(), "write".into()).await.is_ok() }).await;
    keeps_its_promises(&store).await;
    let notes = async || client.list(Some(&store.section(bucket::UPLOADS))).try_collect::<Vec<_>>().await;
    assert!(notes().await.unwrap().is_empty());

    // An upload that is dropped between two parts is as good as a crash.
    let bytes = content(6 * bucket::PART as usize);
    let draft = written(&store, &bytes).await.verify(None, None).await.unwrap();
    let path = store.path(BLOBS, draft.blob.sha256);
    let mut commit = Box::pin(draft.commit());
    let note = loop {
        assert!(futures::poll!(&mut commit).is_pending());
        if let Some(note) = notes().await.unwrap().pop() {
            break note;
        }
    };
    drop(commit);
    let id =
        String::from_utf8(client.get(&note.location).await.unwrap().bytes().await.unwrap().into()).unwrap();
    store.sweep(now()).await.unwrap();
    assert!(client.put_part(&path, &id, 0, "x".into()).await.is_ok(), "a young upload may be alive");
    // A part that was still on its way can bring an aborted upload back.
    eventually("the upload's end", || async {
        client.put(&note.location, id.clone().into()).await.unwrap();
        store.sweep(now() + 2 * DAY).await.unwrap();
        client.put_part(&path, &id, 0, "x".into()).await.is_err()
    })
    .await;
    assert!(notes().await.unwrap().is_empty() && client.head(&path).await.is_err());

    let refusal = weed.store(&dir, "hunter2").sizes().await.unwrap_err().to_string();
    assert!(refusal.contains("s3://firmware/site/a") && !refusal.contains("hunter2"), "{refusal}");
}
