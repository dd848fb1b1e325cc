//! The whole server on loopback, with curl as the TFTP and HTTP client.

mod dhcp;
mod http;

use std::{fs, net::SocketAddr, sync::Arc, time::Duration};

use axum::{Extension, Router, routing::get};
use dhcproto::v4::MessageType::{self, Discover, Offer, Request};
use rackwright_netboot::{Boot, Config, HttpServer, Peer, ProxyGate, Scope, Server, Status};
use rackwright_protocol::{Mac, install::BootArgs};
use tempfile::TempDir;
use tokio::{
    net::UdpSocket,
    process::Command,
    sync::{mpsc, watch},
    time::timeout,
};

use crate::{
    packet::{Packet, decode, file, ip},
    rack::{Commit, HOST, ManualStore, OneHost, Shared, bmc, loopback_config, scope, subnet},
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
    let config = loopback_config(assets.path());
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
