//! The TFTP server on loopback, with atftp and with bare sockets as its clients.

use std::{
    collections::HashSet,
    env, fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use rackwright_netboot::{Admission, Client, Gate, Scope, Server};
use tempfile::TempDir;
use tokio::{
    net::UdpSocket,
    process::Command,
    sync::{mpsc, watch},
    time::timeout,
};

use super::content;
use crate::rack::{ManualStore, OneHost, loopback_config};

const FILE: &str = "x86_64/snponly.efi";
/// More than 65,535 blocks of 8 bytes, and a whole number of those.
const SIZE: usize = 530_000;
const PATIENCE: Duration = Duration::from_secs(120);
const INSIDE: &str = "RACKWRIGHT_TEST_NAMESPACE";

struct Everyone;

impl Gate for Everyone {
    fn admit(&self, _: &Client) -> Option<Admission> {
        OneHost::new("127.0.1").0.into_inner().ok()
    }
}

struct Running {
    address: SocketAddr,
    assets: TempDir,
}

async fn start() -> Running {
    let assets = TempDir::new().unwrap();
    fs::create_dir(assets.path().join("x86_64")).unwrap();
    fs::write(assets.path().join(FILE), content(SIZE)).unwrap();
    let server = Server::bind(loopback_config(assets.path())).await.unwrap();
    let address = (server.config().listen, server.config().tftp_port).into();
    let store = Arc::new(ManualStore(mpsc::unbounded_channel().0));
    tokio::spawn(async move {
        let (_sender, scope) = watch::channel(Scope::default());
        server.run(scope, Arc::new(Everyone), store, vec![]).await
    });
    Running { address, assets }
}

impl Running {
    fn path(&self, name: &str) -> PathBuf {
        self.assets.path().join(name)
    }

    /// Checks the download, and returns atftp's list of packets.
    async fn atftp(&self, options: &[&str]) -> String {
        let output = Command::new("atftp")
            .args(["--trace", "--get", "--remote-file", FILE, "--local-file"])
            .arg(self.path("download"))
            .args(options.iter().flat_map(|option| ["--option", option]))
            .args([self.address.ip().to_string(), self.address.port().to_string()])
            .kill_on_drop(true)
            .output();
        let output = timeout(PATIENCE, output).await.unwrap().expect("atftp is missing; run tests/run");
        let trace = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{options:?}: {:?}", trace.lines().last());
        assert!(fs::read(self.path("download")).unwrap() == content(SIZE), "{options:?}");
        fs::remove_file(self.path("download")).unwrap();
        trace
    }

    async fn host(&self, number: u8) -> Host {
        let socket = UdpSocket::bind((Ipv4Addr::new(127, 0, 1, number), 0)).await.unwrap();
        Host { socket, server: self.address }
    }
}

struct Host {
    socket: UdpSocket,
    server: SocketAddr,
}

impl Host {
    async fn send(&self, packet: &[u8], to: SocketAddr) {
        self.socket.send_to(packet, to).await.unwrap();
    }

    async fn ask(&self, file: &str, options: &str) {
        let request = format!("\0\x01{file}\0octet\0{}\0", options.replace(' ', "\0"));
        self.send(request.as_bytes(), self.server).await;
    }

    async fn receive(&self) -> (Vec<u8>, SocketAddr) {
        let mut buffer = [0; 1500];
        let (length, from) = timeout(PATIENCE, self.socket.recv_from(&mut buffer)).await.unwrap().unwrap();
        (buffer[..length].to_vec(), from)
    }

    /// Skips what other transfers repeat.
    async fn receive_from_new(&self, known: &mut HashSet<SocketAddr>) -> (Vec<u8>, SocketAddr) {
        loop {
            let (packet, from) = self.receive().await;
            if known.insert(from) {
                return (packet, from);
            }
        }
    }

    /// Requests are handled in order, so once this is refused, the earlier ones have been too.
    async fn ping(&self) {
        self.ask("autoexec.ipxe", "").await;
        while self.receive().await.1 != self.server {}
    }
}

#[tokio::test]
async fn atftp_gets_the_options_of_uefi_and_acknowledges_once_a_window() {
    let server = start().await;
    let trace = server.atftp(&["tsize 0", "blksize 1468", "windowsize 4"]).await;
    let answer = trace.lines().find(|line| line.starts_with("received OACK")).unwrap();
    for option in [&format!("tsize: {SIZE},"), "blksize: 1468,", "windowsize: 4,"] {
        assert!(answer.contains(option), "{answer}");
    }
    let acks = trace.matches("sent ACK").count();
    assert!(acks < SIZE / 1468 / 2, "{acks}");
    server.atftp(&["blksize 9000", "windowsize 64"]).await;
    server.atftp(&[]).await;
}

#[tokio::test]
async fn atftp_follows_the_block_number_as_it_wraps_inside_a_window() {
    let trace = start().await.atftp(&["blksize 8", "windowsize 7"]).await;
    assert!(trace.matches("DATA <").count() > 65_536);
}

#[tokio::test]
async fn atftp_recovers_from_lost_and_repeated_packets() {
    let mut server = start().await;
    let link = UdpSocket::bind((server.address.ip(), 0)).await.unwrap();
    let mut far = std::mem::replace(&mut server.address, link.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut buffer, mut client) = ([0; 1500], None);
        for count in 0.. {
            let (length, from) = link.recv_from(&mut buffer).await.unwrap();
            let client = *client.get_or_insert(from);
            if from != client {
                far = from;
            }
            let copies = match count {
                8 | 40 | 71 | 102 => 0,
                130..140 => 2,
                _ => 1,
            };
            for _ in 0..copies {
                link.send_to(&buffer[..length], if from == client { far } else { client }).await.unwrap();
            }
        }
    });
    let blocks = server.atftp(&["blksize 1468", "windowsize 4"]).await.matches("DATA <").count();
    assert!(blocks < SIZE / 1468 * 3 / 2, "{blocks}");
}

/// The kernel refuses to cut a window into packets that are larger than the MTU.
#[tokio::test]
async fn windows_cross_a_link_with_a_small_mtu() {
    if env::var_os(INSIDE).is_some() {
        start().await.atftp(&["blksize 1468", "windowsize 4"]).await;
        return;
    }
    let output = Command::new("unshare")
        .args([
            "-Urn",
            "sh",
            "-c",
            r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up mtu 1400 && exec "$@""#,
            "sh",
        ])
        .arg(env::current_exe().unwrap())
        .args(["--exact", "tftp::server::windows_cross_a_link_with_a_small_mtu"])
        .env(INSIDE, "1")
        .output();
    let output = output.await.expect("unshare is missing; run tests/run");
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
}

#[tokio::test]
async fn uefi_asks_aborts_and_asks_again_from_the_same_port() {
    let server = start().await;
    let host = server.host(1).await;
    let mut known = HashSet::new();
    host.ask(FILE, "tsize 0 blksize 1468 windowsize 4").await;
    let (answer, probe) = host.receive_from_new(&mut known).await;
    assert_eq!(answer, format!("\0\x06tsize\0{SIZE}\0blksize\x001468\0windowsize\x004\0").as_bytes());
    host.send(b"\0\x05\0\x08User aborted the transfer\0", probe).await;

    host.ask(FILE, "blksize 1468 windowsize 4").await;
    let (answer, transfer) = host.receive_from_new(&mut known).await;
    assert_eq!(answer, b"\0\x06blksize\x001468\0windowsize\x004\0");
    // Another host cannot end it.
    server.host(2).await.send(b"\0\x05\0\0\0", transfer).await;
    host.send(&[0, 4, 0, 0], transfer).await;
    // Unacknowledged, the window comes again.
    for block in [1, 2, 3, 4, 1, 2, 3, 4] {
        let mut packet = answer.clone();
        while packet[1] != 3 {
            packet = host.receive().await.0;
        }
        assert_eq!(packet[..4], [0, 3, 0, block]);
        assert_eq!(packet[4..], content(SIZE)[usize::from(block - 1) * 1468..][..1468]);
    }
}

#[tokio::test]
async fn the_first_answer_refuses_what_cannot_be_served() {
    let server = start().await;
    fs::write(server.path("secret"), "x").unwrap();
    fs::write(server.path("x86_64/undionly.kpxe"), "").unwrap();
    let absolute = server.path("secret").display().to_string();
    let host = server.host(1).await;
    let refused = async |file| {
        host.ask(file, "tsize 0").await;
        assert_eq!(host.receive().await.0, b"\0\x05\0\x01no such file\0", "{file}");
    };
    for file in ["autoexec.ipxe", "arm64/snponly.efi", "x86_64/undionly.kpxe", "x86_64/../secret", &absolute]
    {
        refused(file).await;
    }
    fs::write(server.path(FILE), vec![0; (4 << 20) + 1]).unwrap();
    refused(FILE).await;
}

#[tokio::test]
async fn junk_gets_no_answer_and_does_no_harm() {
    let server = start().await;
    let host = server.host(1).await;
    let oversized = [b"\0\x01x86_64/snponly.efi\0octet\0", &[b'x'; 600][..]].concat();
    for _ in 0..100 {
        for junk in [&[][..], &[0], &[0, 3, 0, 1], &[0, 4, 0, 0], &[0, 5, 0, 0, 0], &[255; 512], &oversized] {
            host.send(junk, server.address).await;
        }
        host.send(b"\0\x02x\0octet\0", server.address).await;
        assert_eq!(host.receive().await.0, b"\0\x05\0\x02read-only\0");
    }
    server.atftp(&["blksize 1468"]).await;
}

#[tokio::test]
async fn a_flood_from_one_host_leaves_room_for_the_others() {
    let server = start().await;
    let flooder = server.host(1).await;
    for _ in 0..40 {
        for _ in 0..25 {
            flooder.ask(FILE, "tsize 0").await;
        }
        server.host(2).await.ping().await;
    }
    let host = server.host(2).await;
    host.ask(FILE, "tsize 0").await;
    assert_eq!(host.receive().await.0[1], 6);
}

#[tokio::test]
async fn transfers_are_bounded_and_an_abort_frees_its_place() {
    let server = start().await;
    let mut holders = Vec::new();
    for number in 1..=32 {
        let (host, mut transfers) = (server.host(number).await, HashSet::new());
        for _ in 0..8 {
            host.ask(FILE, "tsize 0").await;
            host.receive_from_new(&mut transfers).await;
        }
        holders.push((host, transfers));
    }
    // This file is absent, which only a transfer would find out and say.
    let late = server.host(33).await;
    late.ask("arm64/snponly.efi", "").await;
    late.ask("autoexec.ipxe", "").await;
    assert_eq!(late.receive().await.1, server.address);

    let (host, transfers) = holders.pop().unwrap();
    host.send(b"\0\x05\0\x08\0", transfers.into_iter().next().unwrap()).await;
    let answer = loop {
        late.ask(FILE, "tsize 0").await;
        // As clients do, it asks again after silence.
        if let Ok((answer, _)) = timeout(Duration::from_millis(200), late.receive()).await {
            break answer;
        }
    };
    assert_eq!(answer[1], 6);
}

#[tokio::test]
async fn a_request_may_have_512_bytes() {
    let server = start().await;
    let host = server.host(1).await;
    let write = |size: usize| {
        let mut request = b"\0\x02x\0octet\0".to_vec();
        request.resize(size, 0);
        request
    };
    host.send(&write(512), server.address).await;
    assert_eq!(host.receive().await.0, b"\0\x05\0\x02read-only\0");
    host.send(&write(513), server.address).await;
    host.ask("autoexec.ipxe", "").await;
    assert_eq!(host.receive().await.0, b"\0\x05\0\x01no such file\0");
}
