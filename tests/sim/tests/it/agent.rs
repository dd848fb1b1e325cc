//! The least that boots a host, with a record of what it saw. DHCP goes through `dhcproto`, which the
//! simulator does not use.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    body::Bytes,
    extract::{ConnectInfo, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use dhcproto::{
    Decodable, Decoder, Encodable,
    v4::{DhcpOption, Message, MessageType, Opcode, OptionCode},
};
use rackwright_protocol::{
    Mac,
    install::{BootArgs, Job},
};
use rackwright_sim::assets::Asset;
use tokio::net::{TcpListener, UdpSocket};

use crate::rig::Network;

pub const DHCP_PORT: u16 = 26767;
pub const TFTP_PORT: u16 = 26969;
const HTTP_PORT: u16 = 28080;

#[derive(Default)]
pub struct Notes {
    pub lease: Option<Ipv4Addr>,
    pub job: Option<Job>,
    pub image: Bytes,
    pub wrong_kernel: bool,
    /// Ends the next download of the image after this many bytes.
    pub cut_image_at: Option<usize>,
    pub dhcp: Vec<Message>,
    /// Who asked for what, by TFTP and HTTP.
    pub requests: Vec<(IpAddr, String)>,
}

#[derive(Clone)]
pub struct Agent {
    address: Ipv4Addr,
    notes: Arc<Mutex<Notes>>,
}

impl Agent {
    pub async fn start(network: Network) -> Self {
        let notes = Notes { lease: Some(network.host(100)), ..Notes::default() };
        let agent = Self { address: network.host(2), notes: Arc::new(Mutex::new(notes)) };
        tokio::spawn(agent.clone().dhcp(UdpSocket::bind((agent.address, DHCP_PORT)).await.unwrap()));
        tokio::spawn(agent.clone().tftp(UdpSocket::bind((agent.address, TFTP_PORT)).await.unwrap()));
        let router = axum::Router::new().fallback(http).with_state(agent.clone());
        let listener = TcpListener::bind((agent.address, HTTP_PORT)).await.unwrap();
        tokio::spawn(
            axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future(),
        );
        agent
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap()
    }

    pub fn saw(&self, request: &str) -> usize {
        self.notes().requests.iter().filter(|(_, seen)| seen == request).count()
    }

    async fn dhcp(self, socket: UdpSocket) {
        let mut buffer = [0; 1500];
        while let Ok((length, relay)) = socket.recv_from(&mut buffer).await {
            let request = Message::decode(&mut Decoder::new(&buffer[..length])).unwrap();
            assert_eq!(relay.ip(), request.giaddr());
            self.notes().dhcp.push(request.clone());
            let Some(lease) = self.notes().lease else { continue };
            let kind = match request.opts().msg_type().unwrap() {
                MessageType::Discover => MessageType::Offer,
                _ if request.ciaddr().is_unspecified() || request.ciaddr() == lease => MessageType::Ack,
                _ => MessageType::Nak,
            };
            let file = match request.opts().get(OptionCode::ClientSystemArchitecture) {
                _ if request.opts().get(OptionCode::UserClass).is_some() => {
                    format!("http://{}:{HTTP_PORT}/script", self.address)
                }
                Some(DhcpOption::ClientSystemArchitecture(code)) if u16::from(*code) == 7 => {
                    "snponly.efi".into()
                }
                _ => "undionly.kpxe".into(),
            };
            let mut reply = request;
            reply
                .set_opcode(Opcode::BootReply)
                .set_yiaddr(lease)
                .set_siaddr(self.address)
                .set_fname_str(file);
            reply.opts_mut().insert(DhcpOption::MessageType(kind));
            reply.opts_mut().insert(DhcpOption::ServerIdentifier(self.address));
            reply.opts_mut().insert(DhcpOption::AddressLeaseTime(600));
            reply.opts_mut().insert(DhcpOption::Renewal(1));
            socket.send_to(&reply.to_vec().unwrap(), relay).await.unwrap();
        }
    }

    /// Takes `tsize`, and declines `blksize`.
    async fn tftp(self, socket: UdpSocket) {
        let (mut buffer, mut file) = ([0; 600], Vec::new());
        while let Ok((length, client)) = socket.recv_from(&mut buffer).await {
            let text = String::from_utf8_lossy(&buffer[2..length]).replace('\0', " ").trim().to_owned();
            let block = match buffer[1] {
                4 => u16::from_be_bytes([buffer[2], buffer[3]]),
                5 => {
                    self.notes().requests.push((client.ip(), format!("abort {}", buffer[3])));
                    continue;
                }
                _ => {
                    file = if text.starts_with("snponly") { Asset::UefiLoader } else { Asset::BiosLoader }
                        .bytes();
                    self.notes().requests.push((client.ip(), text.clone()));
                    0
                }
            };
            let reply = match file.get(usize::from(block) * 512..) {
                _ if text.contains("tsize") => format!("\0\x06tsize\0{}\0", file.len()).into_bytes(),
                Some(rest) => [&[0, 3], &(block + 1).to_be_bytes(), &rest[..rest.len().min(512)]].concat(),
                None => continue,
            };
            socket.send_to(&reply, client).await.unwrap();
        }
    }
}

async fn http(
    State(agent): State<Agent>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let mut notes = agent.notes();
    notes.requests.push((peer.ip(), uri.path().to_owned()));
    let base = format!("http://{}:{HTTP_PORT}", agent.address);
    match uri.path() {
        "/script" if notes.job.is_none() => "#!ipxe\nexit 1\n".into_response(),
        "/script" => {
            let args = BootArgs {
                url: format!("{base}/install"),
                mac: Some(Mac(notes.dhcp.last().unwrap().chaddr().try_into().unwrap())),
                address: notes.lease.unwrap().into(),
                gateway: None,
            };
            format!("#!ipxe\nkernel {base}/kernel {}\ninitrd {base}/initrd\nboot\n", args.to_command_line())
                .into_response()
        }
        "/kernel" if !notes.wrong_kernel => Asset::Kernel.bytes().into_response(),
        "/kernel" | "/initrd" => Asset::Initrd.bytes().into_response(),
        "/install/job" => axum::Json(notes.job.clone()).into_response(),
        "/install/image" => {
            let range = headers.get("range").and_then(|range| range.to_str().ok()?.strip_prefix("bytes="));
            let start = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
            let size = notes.image.len();
            let end = notes.cut_image_at.take().unwrap_or(size);
            let range = [("content-range", format!("bytes {start}-{}/{size}", size - 1))];
            (StatusCode::PARTIAL_CONTENT, range, notes.image.slice(start..end)).into_response()
        }
        path => {
            notes.job.take_if(|_| path == "/install/result");
            StatusCode::NO_CONTENT.into_response()
        }
    }
}
