//! Runs OpenIPMI's simulator, and relays packets to it.

use std::{fs, net::SocketAddr, os::unix::fs::PermissionsExt, path::Path, process::Command};

use rackwright_bmc::{Bmc, Error, Trust, probe};
use rackwright_protocol::bmc::{Credentials, Endpoint, Protocol};
use tempfile::TempDir;
use tokio::net::UdpSocket;

use crate::support::{Program, free_udp_address, output, until};

const CHASSIS: &str = r#"#!/bin/sh
case "$1 $2" in
"get power") echo "power:$(cat power)" ;;
"get boot") echo "boot:$(tail -n 1 boot)" ;;
"set power") echo "$3" >power ;;
"set shutdown") echo 0 >power; touch shutdown ;;
"set reset") echo "$3" >>reset ;;
"set identify") echo "$3 $4" >>identify ;;
"set boot") echo "$3" >>boot ;;
esac
"#;

pub struct Simulator {
    pub endpoint: Endpoint,
    folder: TempDir,
    program: Option<Program>,
}

/// Returns once it answers at `address`. `folder` holds `lan.conf` and `sim.emu`.
pub async fn launch(folder: &Path, address: SocketAddr) -> Program {
    let arguments = ["-c", "lan.conf", "-f", "sim.emu", "-s", ".", "-n"];
    let program = Program::start(Command::new("ipmi_sim").current_dir(folder).args(arguments));
    let endpoint = Endpoint { protocol: Protocol::Ipmi, address };
    until("ipmi_sim answers", async || probe(endpoint).await.is_ok()).await;
    program
}

/// A header and a product area.
fn fru() -> String {
    let with_checksum = |mut bytes: Vec<u8>| {
        bytes.push(bytes.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte)));
        bytes
    };
    let mut product = vec![1, 8, 0];
    for field in ["Acme Computers", "Rack Server 1", "P-77", "v1", "SN0042", "", ""] {
        product.extend([0xc0 | field.len() as u8].into_iter().chain(field.bytes()));
    }
    product.push(0xc1);
    product.resize(63, 0);
    let bytes = [with_checksum(vec![1, 0, 0, 0, 1, 0, 0]), with_checksum(product)].concat();
    format!("{} data {}", bytes.len(), bytes.iter().map(|byte| format!("{byte:#04x} ")).collect::<String>())
}

impl Simulator {
    pub async fn start() -> Self {
        Self::with("").await
    }

    /// `setup` holds further commands for the emulator.
    pub async fn with(setup: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = free_udp_address();
        let lan = format!(
            r#"name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 {}
  priv_limit admin
  allowed_auths_admin md5
  guid 00112233445566778899aabbccddeeff
endlan
chassis_control "./chassis"
user 1 false "" "" user 10 md5
user 2 true "admin" "labpass" admin 10 md5
user 3 false "retired" "oldpass" operator 10 md5
"#,
            address.port()
        );
        let emu = format!(
            "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\n\
             mc_add_fru_data 0x20 0 {}\n{setup}mc_enable 0x20\n",
            fru()
        );
        let files = [
            ("lan.conf", &*lan),
            ("sim.emu", &emu),
            ("chassis", CHASSIS),
            ("power", "0"),
            ("boot", "none\n"),
        ];
        for (name, content) in files {
            fs::write(folder.path().join(name), content).unwrap();
        }
        fs::set_permissions(folder.path().join("chassis"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut simulator =
            Self { endpoint: Endpoint { protocol: Protocol::Ipmi, address }, folder, program: None };
        simulator.restart().await;
        simulator
    }

    pub fn stop(&mut self) {
        self.program = None;
    }

    pub async fn restart(&mut self) {
        self.stop();
        self.program = Some(launch(self.folder.path(), self.endpoint.address).await);
    }

    pub async fn login(&self, credentials: &Credentials) -> Result<Bmc, Error> {
        Bmc::login(self.endpoint, Trust::Any, credentials).await
    }

    pub async fn ipmitool(&self, account: &Credentials, command: &str) -> Option<String> {
        let port = self.endpoint.address.port().to_string();
        let mut ipmitool = tokio::process::Command::new("ipmitool");
        ipmitool.args(["-I", "lanplus", "-C", "3", "-H", "127.0.0.1", "-p", &port, "-U", &account.username]);
        output(ipmitool.args(["-P", account.password.expose()]).args(command.split(' '))).await
    }

    pub fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.folder.path().join(file)).ok()
    }
}

/// Passes packets on, delivering as many copies of each answer as `copies` says.
pub async fn relay(to: SocketAddr, copies: impl FnMut(&[u8]) -> usize + Send + 'static) -> Endpoint {
    watched_relay(to, |_| {}, copies).await
}

/// A [`relay`] that shows each request to `watch` first.
pub async fn watched_relay(
    to: SocketAddr,
    mut watch: impl FnMut(&[u8]) + Send + 'static,
    mut copies: impl FnMut(&[u8]) -> usize + Send + 'static,
) -> Endpoint {
    let (front, back) =
        (UdpSocket::bind("127.0.0.1:0").await.unwrap(), UdpSocket::bind("127.0.0.1:0").await.unwrap());
    let address = front.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut request, mut answer, mut client) = ([0; 512], [0; 512], address);
        loop {
            tokio::select! {
                Ok((length, from)) = front.recv_from(&mut request) => {
                    watch(&request[..length]);
                    client = from;
                    back.send_to(&request[..length], to).await.unwrap();
                }
                Ok(length) = back.recv(&mut answer) => for _ in 0..copies(&answer[..length]) {
                    front.send_to(&answer[..length], client).await.unwrap();
                }
            }
        }
    });
    Endpoint { protocol: Protocol::Ipmi, address }
}
