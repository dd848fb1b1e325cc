//! An uplink that can be cut: a relay of UDP between one agent and the coordinator.

use std::{
    net::{SocketAddr, UdpSocket},
    sync::{Arc, Mutex},
    thread,
};

/// What the agent dials.
pub const ADDRESS: &str = "127.0.0.1:7444";
const COORDINATOR: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 7443);

type IsCut = Box<dyn Fn() -> bool + Send>;

pub struct Uplink(Arc<Mutex<IsCut>>);

impl Uplink {
    /// Its thread ends with the test's process.
    pub fn start() -> Self {
        let is_cut: Arc<Mutex<IsCut>> = Arc::new(Mutex::new(Box::new(|| false)));
        let (socket, uplink) = (UdpSocket::bind(ADDRESS).unwrap(), Self(is_cut.clone()));
        thread::spawn(move || {
            let (mut packet, mut agent) = (vec![0; 1 << 16], None);
            while let Ok((length, from)) = socket.recv_from(&mut packet) {
                // The agent dials from a new port each time.
                agent = if from == COORDINATOR { agent } else { Some(from) };
                let to = if from == COORDINATOR { agent } else { Some(COORDINATOR) };
                if let Some(to) = to.filter(|_| !is_cut.lock().unwrap()()) {
                    socket.send_to(&packet[..length], to).ok();
                }
            }
        });
        uplink
    }

    /// It is asked for each packet, in both directions.
    pub fn cut_while(&self, is_cut: impl Fn() -> bool + Send + 'static) {
        *self.0.lock().unwrap() = Box::new(is_cut);
    }
}
