//! The whole server on loopback, with curl as the TFTP and HTTP client.

use std::{fs, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{Extension, Router, routing::get};
use dhcproto::v4::MessageType::{self, Ack, Decline, Discover, Offer, Release, Request};
use rackwright_netboot::{Boot, Config, HttpServer, Peer, ProxyGate, Scope, Server, Status};
use rackwright_protocol::{Mac, install::BootArgs};
use tempfile::TempDir;
use tokio::{
    io::AsyncReadExt,
    net::UdpSocket,
    process::Command,
    sync::{mpsc, watch},
    time::timeout,
};

use crate::{
    packet::{Packet, decode, file, ip},
    rack::{Commit, HOST, ManualStore, OneHost, Shared, bmc, scope, subnet},
    tftp::content,
};

const ADMITTED: &str = "127.0.1.10";
const STRANGER: &str = "127.0.1.11";
/// More than 65,535 blocks of 8 bytes.
const SIZE: usize = 530_000;
const PATIENCE: Duration = Duration::from_secs(60);

struct Running {
    config: Config,
    gate: Arc<OneHost>,
    scope: watch::Sender<Scope>,
    status: watch::Receiver<Status>,
    commits: mpsc::UnboundedReceiver<Commit>,
    _assets: TempDir,
}

async fn start() -> Running {
    let assets = TempDir::new().unwrap();
    fs::create_dir(assets.path().join("x86_64")).unwrap();
    for name in ["snponly.efi", "vmlinuz", "initrd", "other"] {
        fs::write(assets.path().join("x86_64").join(name), content(SIZE)).unwrap();
    }
    let config = Config {
        listen: ip("127.0.0.2"),
        dhcp_port: 0,
        proxy_port: 0,
        tftp_port: 0,
        http_port: 0,
        assets: assets.path().into(),
    };
    let http = HttpServer::bind(&config).await.unwrap();
    let server = Server::bind(Config { http_port: http.port(), ..config }).await.unwrap();
    let config = server.config().clone();
    let gate = Arc::new(OneHost::new("127.0.1"));
    let (scope, scopes) = watch::channel(scope("127.0.1", "127.0.2"));
    let (store, commits) = mpsc::unbounded_channel();
    let ends =
        |Extension(peer): Extension<Peer>| async move { format!("{} {}", peer.remote.ip(), peer.local) };
    let client = |Extension(peer): Extension<Peer>| async move { format!("{:?}", peer.client) };
    let routes = Router::new().route("/install/ends", get(ends)).route("/install/client", get(client));
    let (outer, status) = (Arc::new(ProxyGate::new(Shared(gate.clone()), scopes.clone())), server.status());
    tokio::spawn(server.run(scopes, outer.clone(), Arc::new(ManualStore(store)), vec![]));
    tokio::spawn(http.run(outer, routes));
    Running { config, gate, scope, status, commits, _assets: assets }
}

/// The body, or curl's complaint.
async fn curl(from: &str, url: &str, options: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new("curl")
        .args(["-q", "-fsS", "--noproxy", "*", "--path-as-is", "--max-time", "120", "--interface", from, url])
        .args(options)
        .output()
        .await
        .expect("curl is missing; run tests/run");
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

impl Running {
    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.2:{}{path}", self.config.http_port)
    }

    /// curl cannot choose its TFTP source address, so the host moves to the one that curl has.
    async fn tftp(&self, file: &str, options: &[&str]) -> Result<Vec<u8>, String> {
        self.gate.edit(|host| host.assignment.as_mut().unwrap().address = ip("127.0.0.1"));
        curl("127.0.0.1", &format!("tftp://127.0.0.2:{}/{file}", self.config.tftp_port), options).await
    }

    async fn relay(&self, address: &'static str) -> Relay {
        let socket = UdpSocket::bind((address, 0)).await.unwrap();
        socket.connect((self.config.listen, self.config.dhcp_port)).await.unwrap();
        Relay { socket, address }
    }

    async fn status(&mut self, holds: impl FnMut(&Status) -> bool) -> Status {
        timeout(PATIENCE, self.status.wait_for(holds)).await.unwrap().unwrap().clone()
    }

    async fn next_commit(&mut self) -> Commit {
        timeout(PATIENCE, self.commits.recv()).await.unwrap().unwrap()
    }
}

struct Relay {
    socket: UdpSocket,
    address: &'static str,
}

impl Relay {
    async fn send(&self, packet: Packet) {
        self.socket.send(&packet.giaddr(self.address).option(82, &[19, 0]).0).await.unwrap();
    }

    async fn receive(&self) -> (MessageType, Mac) {
        let mut buffer = [0; 1500];
        let length = timeout(PATIENCE, self.socket.recv(&mut buffer)).await.unwrap().unwrap();
        let message = decode(&buffer[..length]);
        (message.opts().msg_type().unwrap(), Mac(message.chaddr().try_into().unwrap()))
    }

    /// Replies keep their order, so this also shows that no other reply was on its way.
    async fn ping(&self) {
        self.send(Packet::new(Discover, bmc(9))).await;
        assert_eq!(self.receive().await, (Offer, bmc(9)));
    }
}

#[tokio::test]
async fn an_ack_waits_for_the_store_and_other_clients_do_not() {
    let mut server = start().await;
    let relay = server.relay("127.0.2.254").await;
    let request = |number| Packet::new(Request, bmc(number)).requested("127.0.2.103");

    relay.send(request(1)).await;
    let (_, done) = server.next_commit().await;
    relay.ping().await;
    done.send(Err(io::Error::other("disk full"))).unwrap();

    relay.send(request(1)).await;
    let (leases, done) = server.next_commit().await;
    assert_eq!((leases[0].address, leases[0].mac), (ip("127.0.2.103"), Some(bmc(1))));
    relay.ping().await;
    done.send(Ok(())).unwrap();
    assert_eq!(relay.receive().await, (Ack, bmc(1)));

    // Later leases must not overtake the release, and share a commit.
    relay.send(Packet::new(Release, bmc(1)).ciaddr("127.0.2.103")).await;
    let (released, done) = server.next_commit().await;
    assert!(released[0].expires < rackwright_protocol::now());
    relay.send(request(2)).await;
    relay.send(Packet::new(Request, bmc(3)).requested("127.0.2.102")).await;
    relay.ping().await;
    assert!(server.commits.is_empty());
    done.send(Ok(())).unwrap();
    server.next_commit().await.1.send(Ok(())).unwrap();
    assert_eq!([relay.receive().await, relay.receive().await], [(Ack, bmc(2)), (Ack, bmc(3))]);
}

#[tokio::test]
async fn a_large_commit_is_acknowledged_without_further_packets() {
    let mut server = start().await;
    let relay = server.relay("127.0.2.254").await;
    for count in [64, 128] {
        for _ in 0..count {
            relay.send(Packet::new(Request, bmc(1)).requested("127.0.2.103")).await;
        }
        relay.ping().await;
        let mut stored = 0;
        while stored < count {
            let (leases, done) = server.next_commit().await;
            stored += leases.len();
            done.send(Ok(())).unwrap();
        }
        for _ in 0..count {
            assert_eq!(relay.receive().await, (Ack, bmc(1)));
        }
    }
}

#[tokio::test]
async fn a_withdrawn_network_is_no_longer_answered() {
    let server = start().await;
    let (hosts, bmcs) = (server.relay("127.0.1.254").await, server.relay("127.0.2.254").await);
    hosts.send(Packet::new(Discover, HOST)).await;
    assert_eq!(hosts.receive().await, (Offer, HOST));

    server.scope.send_modify(|scope| scope.boot.clear());
    hosts.send(Packet::new(Discover, HOST)).await;
    bmcs.ping().await;
    let silence = hosts.socket.into_std().unwrap().recv(&mut [0; 1500]).unwrap_err();
    assert_eq!(silence.kind(), io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn curl_reads_ipxe_by_tftp_while_the_gate_allows() {
    let server = start().await;
    for options in [&["--tftp-no-options"][..], &["--tftp-blksize", "1468"], &["--tftp-blksize", "8"]] {
        assert!(server.tftp("x86_64/snponly.efi", options).await.unwrap() == content(SIZE), "{options:?}");
    }
    for file in ["x86_64/undionly.kpxe", "x86_64/vmlinuz", "x86_64/other", "autoexec.ipxe"] {
        assert!(server.tftp(file, &[]).await.unwrap_err().contains("(68)"), "{file}");
    }
    server.gate.edit(|host| host.boot = Boot::Nothing);
    assert!(server.tftp("x86_64/snponly.efi", &[]).await.unwrap_err().contains("(69)"));
}

#[tokio::test]
async fn tftp_refuses_strangers_and_bounds_a_host() {
    let server = start().await;
    let ask = async |from: &str, requests: &[&[u8]]| {
        let socket = UdpSocket::bind((from, 0)).await.unwrap();
        for request in requests {
            socket.send_to(request, (server.config.listen, server.config.tftp_port)).await.unwrap();
        }
        socket
    };
    let answer = async |socket: &UdpSocket| -> (u8, SocketAddr) {
        let mut buffer = [0; 600];
        let (_, from) = timeout(PATIENCE, socket.recv_from(&mut buffer)).await.unwrap().unwrap();
        (buffer[1], from)
    };
    let request: &[u8] = b"\0\x01x86_64/snponly.efi\0octet\0";
    assert_eq!(answer(&ask(STRANGER, &[request]).await).await.0, 5);

    // Each transfer has its own port. They have all begun by the time that they retransmit.
    let host = ask(ADMITTED, &[request; 20]).await;
    let mut ports = std::collections::HashSet::new();
    for _ in 0..20 {
        ports.insert(answer(&host).await.1);
    }
    assert_eq!(ports.len(), 8);
}

#[tokio::test]
async fn the_installer_is_served_only_while_the_gate_says_so() {
    let server = start().await;
    let script_url = server.url(&format!("/boot/{HOST}/script.ipxe"));
    let script = String::from_utf8(curl(ADMITTED, &script_url, &[]).await.unwrap()).unwrap();
    let line = |command| script.lines().find_map(|line| line.strip_prefix(command)).unwrap();
    let url = |command| line(command).split(' ').next().unwrap();
    let (kernel, initrd) = (url("kernel "), url("initrd "));
    let arguments = BootArgs {
        url: server.url("/install/t0ken"),
        mac: Some(HOST),
        address: "127.0.1.10/24".parse().unwrap(),
        gateway: Some(ip("127.0.1.254")),
    };
    assert_eq!(BootArgs::from_command_line(line("kernel ")), Ok(arguments));

    assert!(curl(ADMITTED, kernel, &[]).await.unwrap() == content(SIZE));
    assert_eq!(curl(ADMITTED, initrd, &["-r", "300-309"]).await.unwrap(), content(SIZE)[300..310]);
    let arm64 = script.split_once("\n:arm64\n").unwrap().1;
    assert!(arm64.starts_with(&format!("kernel {}", server.url("/boot/arm64/vmlinuz "))), "{script}");
    let head = String::from_utf8(curl(ADMITTED, initrd, &["-I"]).await.unwrap()).unwrap();
    assert!(head.contains(&format!("content-length: {SIZE}")), "{head}");

    let fails = async |from, url: &str, status| {
        let complaint = curl(from, url, &[]).await.unwrap_err();
        assert!(complaint.trim_end().ends_with(status), "{url}: {complaint}");
    };
    for path in ["/boot/arm64/vmlinuz", "/boot/x86_64/other", "/boot/x86_64/../x86_64/other"] {
        fails(ADMITTED, &server.url(path), "404").await;
    }
    fails(ADMITTED, &server.url("/boot/x%0Ashell/script.ipxe"), "400").await;
    for url in [&script_url, kernel, initrd] {
        fails(STRANGER, url, "403").await;
    }
    server.gate.edit(|host| host.boot = Boot::Installer { token: "x\nshell".into() });
    fails(ADMITTED, &script_url, "500").await;

    server.gate.edit(|host| host.boot = Boot::Disk);
    let disk = String::from_utf8(curl(ADMITTED, &script_url, &[]).await.unwrap()).unwrap();
    assert!(disk.contains("sanboot") && !disk.contains("kernel"), "{disk}");
    fails(ADMITTED, kernel, "403").await;
    fails(ADMITTED, initrd, "403").await;
    server.gate.edit(|host| host.boot = Boot::Script("#!ipxe\r\necho ${mac} {}".into()));
    assert_eq!(curl(ADMITTED, &script_url, &[]).await.unwrap(), b"#!ipxe\r\necho ${mac} {}");
    fails(ADMITTED, kernel, "403").await;
    server.gate.edit(|host| host.boot = Boot::Nothing);
    fails(ADMITTED, &script_url, "403").await;
}

#[tokio::test]
async fn http_boot_gets_ipxe_with_head_and_ranges() {
    let server = start().await;
    let url = server.url(&format!("/boot/{HOST}/x86_64/snponly.efi"));
    let head = String::from_utf8(curl(ADMITTED, &url, &["-I"]).await.unwrap()).unwrap();
    for line in ["HTTP/1.1 200", "content-type: application/efi", &format!("content-length: {SIZE}")] {
        assert!(head.contains(line), "{head}");
    }
    assert!(curl(ADMITTED, &url, &[]).await.unwrap() == content(SIZE));
    assert_eq!(curl(ADMITTED, &url, &["-r", "529990-"]).await.unwrap(), content(SIZE)[529_990..]);
    assert!(curl(STRANGER, &url, &[]).await.unwrap_err().contains("403"));
    for absent in [url.replace("x86_64", "arm64"), url.replace("snponly.efi", "autoexec.ipxe")] {
        assert!(curl(ADMITTED, &absent, &[]).await.unwrap_err().contains("404"), "{absent}");
    }
}

#[tokio::test]
async fn a_host_on_a_proxy_network_is_served_at_the_address_that_it_turns_up_with() {
    let mut server = start().await;
    server.gate.edit(|host| host.assignment = None);
    assert_eq!(server.status.borrow().proxy_port, None);
    server.scope.send_modify(|scope| scope.proxy = vec![subnet("127.0.0").network]);
    let port = server.status(|status| status.proxy_port.is_some()).await.proxy_port.unwrap().unwrap();

    // curl's TFTP comes from this address.
    let rom = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    rom.connect((server.config.listen, port)).await.unwrap();
    let tftp = format!("tftp://127.0.0.2:{}/x86_64/snponly.efi", server.config.tftp_port);
    assert!(curl("127.0.0.1", &tftp, &[]).await.unwrap_err().contains("(69)"));
    rom.send(&Packet::new(Request, HOST).pxe(7).ciaddr("127.0.0.1").0).await.unwrap();
    let mut reply = [0; 1500];
    timeout(PATIENCE, rom.recv(&mut reply)).await.unwrap().unwrap();
    assert_eq!(file(&reply), "x86_64/snponly.efi");
    assert!(curl("127.0.0.1", &tftp, &["--tftp-blksize", "1468"]).await.unwrap() == content(SIZE));

    // iPXE has another address, and skips that port.
    let (ipxe, stranger) = ("127.0.0.50", "127.0.0.51");
    let url = server.url(&format!("/boot/{HOST}/script.ipxe"));
    assert!(curl(ipxe, &url, &[]).await.unwrap_err().contains("403"));
    let relay = server.relay("127.0.0.254").await;
    relay.send(Packet::new(Discover, HOST).pxe(7).option(77, b"iPXE")).await;
    assert_eq!(relay.receive().await, (Offer, HOST));
    assert!(curl(STRANGER, &url, &[]).await.unwrap_err().contains("403"));
    let script = String::from_utf8(curl(ipxe, &url, &[]).await.unwrap()).unwrap();
    assert!(curl(stranger, &url, &[]).await.unwrap_err().contains("403"));

    let expanded = script.replace("${netX/ip}", ipxe).replace("${netX/netmask}", "255.255.255.0");
    let arguments = BootArgs::from_command_line(&expanded.replace("${netX/gateway}", "")).unwrap();
    assert_eq!((arguments.address.to_string(), arguments.gateway), (format!("{ipxe}/24"), None));
    curl(ipxe, &server.url("/boot/x86_64/vmlinuz"), &["-I"]).await.unwrap();
    let client =
        async |from| String::from_utf8(curl(from, &server.url("/install/client"), &[]).await.unwrap());
    assert_eq!(client(ipxe).await.unwrap(), format!("Dhcp {{ mac: {HOST}, uuid: None }}"));
    assert_eq!(client(stranger).await.unwrap(), format!("Address({stranger})"));

    server.scope.send_modify(|scope| scope.proxy.clear());
    server.status(|status| status.proxy_port.is_none()).await;
}

#[tokio::test]
async fn an_operator_sees_a_declined_reservation_and_a_lease_that_was_not_stored() {
    let mut server = start().await;
    server.relay("127.0.1.254").await.send(Packet::new(Decline, HOST).requested(ADMITTED)).await;
    server.relay("127.0.2.254").await.send(Packet::new(Request, bmc(1)).requested("127.0.2.103")).await;
    server.next_commit().await.1.send(Err(io::Error::other("disk full"))).unwrap();
    let ignored = server.status(|status| status.ignored.len() == 2).await.ignored;
    let shown: Vec<_> =
        ignored.iter().map(|client| (client.mac, &*client.via, &*client.why.reason)).collect();
    assert_eq!(
        shown,
        [(HOST, "relay 127.0.1.254", "AddressConflict"), (bmc(1), "relay 127.0.2.254", "LeaseNotStored")]
    );
}

#[tokio::test]
async fn idle_strangers_do_not_keep_a_host_from_the_merged_routes() {
    let server = start().await;
    let mut idle = Vec::new();
    let url = server.url("/install/ends");
    for last in [101, 102] {
        curl(STRANGER, &url, &[]).await.unwrap();
        for _ in 0..65 {
            let socket = tokio::net::TcpSocket::new_v4().unwrap();
            socket.bind(([127, 0, 0, last], 0).into()).unwrap();
            idle.push(socket.connect((server.config.listen, server.config.http_port).into()).await.unwrap());
        }
        curl(&format!("127.0.0.{last}"), &url, &[]).await.unwrap_err();
    }
    curl(STRANGER, &url, &[]).await.unwrap_err();
    let ends = format!("{ADMITTED} 127.0.0.2:{}", server.config.http_port);
    assert_eq!(curl(ADMITTED, &url, &[]).await.unwrap(), ends.as_bytes());

    // The header time-out closes them.
    for stream in &mut idle {
        timeout(PATIENCE, stream.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
    }
    curl(STRANGER, &url, &[]).await.unwrap();
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let server = start().await;
    let Config { dhcp_port, tftp_port, http_port, .. } = server.config;
    let free = || Config { dhcp_port: 0, tftp_port: 0, http_port: 0, ..server.config.clone() };
    for (config, port) in [
        (Config { dhcp_port, ..free() }, dhcp_port),
        (Config { tftp_port, ..free() }, tftp_port),
        (Config { http_port, ..free() }, http_port),
    ] {
        let error =
            HttpServer::bind(&config).await.err().or(Server::bind(config).await.err()).unwrap().to_string();
        assert!(error.contains(&format!("port {port}: it is in use")), "{error}");
    }

    let second = Server::bind(Config { proxy_port: dhcp_port, ..free() }).await.unwrap();
    let (_sender, scope) =
        watch::channel(Scope { proxy: vec![subnet("127.0.3").network], ..Scope::default() });
    let (mut status, store) = (second.status(), Arc::new(ManualStore(mpsc::unbounded_channel().0)));
    tokio::spawn(second.run(scope, server.gate.clone(), store, vec![]));
    timeout(PATIENCE, status.changed()).await.unwrap().unwrap();
    let error = status.borrow().proxy_port.clone().unwrap().unwrap_err();
    assert!(error.contains("proxyDHCP") && error.contains("it is in use"), "{error}");
}

#[tokio::test]
async fn a_dhcp_packet_may_have_1500_bytes() {
    let server = start().await;
    let relay = server.relay("127.0.2.254").await;
    let padded = |size: usize| {
        let mut packet = Packet::new(Discover, bmc(1));
        // The relay adds an option of four bytes.
        packet.0.resize(size - 4, 0);
        packet
    };
    relay.send(padded(1500)).await;
    assert_eq!(relay.receive().await, (Offer, bmc(1)));
    relay.send(padded(1501)).await;
    relay.ping().await;
}

#[tokio::test]
async fn a_request_header_may_have_64_kib() {
    use tokio::{io::AsyncWriteExt, net::TcpStream};

    let server = start().await;
    for (size, expected) in [(64 << 10, b"HTTP/1.1 200"), ((64 << 10) + 1, b"HTTP/1.1 431")] {
        let start = "GET /install/ends HTTP/1.1\r\nHost: a\r\nPadding: ";
        let header = format!("{start}{}\r\n\r\n", "a".repeat(size - start.len() - 4));
        let mut stream = TcpStream::connect((server.config.listen, server.config.http_port)).await.unwrap();
        // A byte that the server leaves unread would reset the connection.
        stream.write_all(&header.as_bytes()[..64 << 10]).await.unwrap();
        let mut status = [0; 12];
        timeout(PATIENCE, stream.read_exact(&mut status)).await.unwrap().unwrap();
        assert_eq!(&status, expected, "{size}");
    }
}
