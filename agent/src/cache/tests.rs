//! An image's way from a web server to the installer.

use std::process::Command;

use rackwright_protocol::{
    bmc::Fingerprint,
    image::{Algorithm, Hasher},
};
use tempfile::TempDir;

use super::*;

const FIRST: OperationId = OperationId(1);
const SECOND: OperationId = OperationId(2);

struct Site {
    dir: TempDir,
    url: String,
    cache: Cache,
}

impl Site {
    /// Serves `os.raw`, of 4 MiB, and whatever the shell line makes.
    async fn new(line: &str) -> Self {
        rackwright_certs::install_provider();
        let dir = tempfile::tempdir().unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let files = axum::Router::new().fallback_service(tower_http::services::ServeDir::new(dir.path()));
        tokio::spawn(axum::serve(listener, files).into_future());
        let site = Self { cache: Cache::open(dir.path().join("cache"), 1 << 30).unwrap(), dir, url };
        site.sh(&format!("truncate -s 4M os.raw; echo 1M,2M | sfdisk -q --no-tell-kernel os.raw; {line}"));
        site
    }

    fn sh(&self, line: &str) {
        let mut command = Command::new("sh");
        let output =
            command.args(["-ec", &format!("PATH=$PATH:/usr/sbin; {line}")]).current_dir(&self.dir).output();
        assert!(output.as_ref().unwrap().status.success(), "tests/run installs the tools: {output:?}");
    }

    fn image(&self, name: &str) -> Image {
        let mut hasher = Hasher::new(Algorithm::Sha512);
        hasher.update(&fs::read(self.dir.path().join(name)).unwrap());
        Image { url: format!("{}/{name}", self.url), checksum: hasher.finish() }
    }

    async fn install(&self, image: &Image, operation: OperationId) -> Fetch {
        until(|| {
            Some(self.cache.installable(image, operation)).filter(|state| !matches!(state, Fetch::Pending(_)))
        })
        .await
    }

    async fn look_up(&self, list: &str, operation: OperationId) -> Result<Checksum, Fetch> {
        let (list, image) = (format!("{}/{list}", self.url), format!("{}/os.raw", self.url));
        until(|| {
            Some(self.cache.checksum_at(&list, &image, operation))
                .filter(|state| *state != Err(Fetch::Pending(None)))
        })
        .await
    }
}

async fn until<T>(mut condition: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(Instant::now() < deadline, "the cache never settled");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn failure(state: Fetch) -> String {
    let Fetch::Failed(problem) = state else { panic!("{state:?}") };
    format!("{}: {}", problem.reason, problem.message)
}

#[tokio::test]
async fn a_raw_image_is_served_as_it_came_and_a_qcow2_as_raw_even_after_a_restart() {
    let site = Site::new("gzip -k os.raw; qemu-img convert -O qcow2 os.raw os.qcow2; xz -0 os.qcow2").await;
    let (raw, qcow2) = (site.image("os.raw.gz"), site.image("os.qcow2.xz"));
    for image in [&raw, &qcow2] {
        assert!(site.cache.payload(image).is_none());
        assert_eq!(site.install(image, FIRST).await, Fetch::Ready);
    }
    site.sh("rm os.raw.gz os.qcow2.xz; test -z \"$(ls cache/partial)\"");

    let cache = Cache::open(site.dir.path().join("cache"), 1 << 30).unwrap();
    assert_eq!([&raw, &qcow2].map(|image| cache.installable(image, SECOND)), [Fetch::Ready, Fetch::Ready]);
    let [plain, converted] = [&raw, &qcow2].map(|image| cache.payload(image).unwrap());
    assert_eq!((&plain.checksum, plain.disk_bytes, converted.disk_bytes), (&raw.checksum, 4 << 20, 4 << 20));
    let bytes = fs::read(&converted.path).unwrap();
    assert_eq!(
        (converted.checksum.hex(), converted.size),
        (&*Fingerprint::of(&bytes).to_string(), bytes.len() as u64)
    );
    site.sh(&format!("zstd -dc {} | cmp - os.raw", converted.path.display()));

    for (image, path) in [(&raw, plain.path), (&qcow2, converted.path)] {
        cache.clone().recheck(image.clone()).await;
        assert!(cache.payload(image).is_some(), "a sound copy stays");
        let mut bytes = fs::read(&path).unwrap();
        bytes[100] ^= 1;
        fs::write(&path, bytes).unwrap();
        cache.clone().recheck(image.clone()).await;
        assert!(cache.payload(image).is_none() && !path.exists());
    }
}

#[tokio::test]
async fn an_unusable_image_fails_with_its_remedy() {
    let site = Site::new("qemu-img create -f qcow2 -b os.raw -F raw os.qcow2").await;
    let image = site.image("os.qcow2");
    let said = failure(site.install(&image, FIRST).await);
    assert!(
        said.starts_with("ImageUnusable: the qcow2 image has a backing file") && said.contains("qemu-img"),
        "{said}"
    );
    assert!(site.cache.payload(&image).is_none());
}

#[tokio::test]
async fn a_qcow2_that_went_bad_in_the_cache_gets_no_checksum_of_its_own() {
    let site = Site::new("qemu-img convert -O qcow2 os.raw os.qcow2").await;
    let image = site.image("os.qcow2");
    let mut bytes = fs::read(site.dir.path().join("os.qcow2")).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(site.cache.path(&image.checksum), bytes).unwrap();
    assert_eq!(site.install(&image, FIRST).await, Fetch::Ready);
    site.sh(&format!("zstd -dc {} | cmp - os.raw", site.cache.payload(&image).unwrap().path.display()));
}

#[tokio::test]
async fn a_payload_gives_way_only_once_no_install_needs_it() {
    let site = Site::new("qemu-img convert -O qcow2 os.raw os.qcow2").await;
    let image = site.image("os.qcow2");
    site.install(&image, FIRST).await;
    let room = site.cache.room_for(Path::new("other"));
    assert!(room.make(1 << 30).is_err() && site.cache.payload(&image).is_some());
    site.cache.keep_for(&Plan::default(), &[]);
    assert!(room.make(1 << 30).is_ok() && site.cache.payload(&image).is_none());
}

#[tokio::test]
async fn each_operation_reads_the_checksum_file_anew_and_keeps_to_what_it_read() {
    let site = Site::new(r"printf '\357\273\277%s\r\n' $(sha512sum <os.raw | cut -c-128) >SUMS").await;
    let old = site.image("os.raw").checksum;
    assert_eq!(site.look_up("SUMS", FIRST).await, Ok(old.clone()));
    site.sh("echo more >>os.raw; sha512sum --tag os.raw >SUMS; md5sum SUMS >OTHER");
    assert_eq!(site.look_up("SUMS", FIRST).await, Ok(old));
    assert_eq!(site.look_up("SUMS", SECOND).await, Ok(site.image("os.raw").checksum));

    assert!(failure(site.look_up("OTHER", FIRST).await.unwrap_err()).contains("has no line for \"os.raw\""));
    assert!(failure(site.look_up("os.raw", FIRST).await.unwrap_err()).contains("larger than 1 MiB"));
    let missing = site.look_up("MISSING", FIRST).await;
    assert!(matches!(&missing, Err(Fetch::Pending(Some(why))) if why.message.contains("404")), "{missing:?}");
}
