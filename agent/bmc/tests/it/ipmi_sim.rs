//! OpenIPMI's simulator, with ipmitool as a second opinion.

use std::{fs, net::SocketAddr, os::unix::fs::PermissionsExt, process::Command};

use rackwright_bmc::{Bmc, BootDevice, Error, PowerAction, Trust, probe};
use rackwright_protocol::{
    bmc::{BootMode, Credentials, Endpoint, Power, Protocol},
    hardware::same_uuid,
};
use tempfile::TempDir;
use tokio::net::UdpSocket;

use crate::support::{Program, admin, output, until};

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
        let address = std::net::UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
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

    async fn restart(&mut self) {
        self.program = None;
        let arguments = ["-c", "lan.conf", "-f", "sim.emu", "-s", ".", "-n"];
        self.program =
            Some(Program::start(Command::new("ipmi_sim").current_dir(&self.folder).args(arguments)));
        until("ipmi_sim answers", async || probe(self.endpoint).await.is_ok()).await;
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

#[tokio::test]
async fn identity_agrees_with_ipmitool() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    let [system] = &bmc.systems().await.unwrap()[..] else { panic!("IPMI has one system") };
    let theirs = simulator.ipmitool(&admin(), "fru print 0").await.unwrap();
    let identity = &system.identity;
    for (label, ours) in [
        ("Product Manufacturer", &identity.manufacturer),
        ("Product Name", &identity.model),
        ("Product Part Number", &identity.sku),
        ("Product Serial", &identity.serial),
    ] {
        let line = theirs.lines().find(|line| line.contains(label)).unwrap();
        assert_eq!(line.split_once(": ").map(|(_, value)| value), ours.as_deref());
    }
    assert!(same_uuid(identity.uuid.unwrap(), "00112233-4455-6677-8899-aabbccddeeff".parse().unwrap()));
    assert_eq!(bmc.hardware("").await.unwrap().bmc_version.as_deref(), Some("9.08"));
}

#[tokio::test]
async fn power_and_boot_device_reach_the_chassis() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    bmc.set_boot("", BootDevice::Network, BootMode::Uefi).await.unwrap();
    bmc.set_boot("", BootDevice::Disk, BootMode::Legacy).await.unwrap();
    assert_eq!(simulator.read("boot").unwrap(), "none\npxe\ndefault\n");
    for (action, power, was_asked) in [
        (PowerAction::Shutdown, Power::Off, false),
        (PowerAction::On, Power::On, false),
        (PowerAction::ForceOff, Power::Off, false),
        (PowerAction::On, Power::On, false),
        (PowerAction::Shutdown, Power::Off, true),
    ] {
        bmc.set_power("", action).await.unwrap();
        assert_eq!(bmc.state("").await.unwrap().power, Some(power));
        assert_eq!(simulator.read("shutdown").is_some(), was_asked);
    }
}

#[tokio::test]
async fn ipmitool_can_use_the_new_account_and_the_others_are_untouched() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    assert_eq!(bmc.password_rules().await.unwrap().unwrap().max_length, Some(16));
    let too_long = bmc.ensure_account(&Credentials::new("metal-abcdef", "seventeen-letters")).await;
    assert!(matches!(too_long, Err(Error::Refused(_))));

    let [first, second] =
        ["first", "sixteen-letters!"].map(|password| Credentials::new("metal-abcdef", password));
    bmc.ensure_account(&first).await.unwrap();
    simulator.login(&first).await.unwrap().ensure_account(&second).await.unwrap();
    assert_eq!(simulator.login(&first).await.unwrap_err(), Error::Rejected);

    let users = simulator.ipmitool(&second, "-c user list 1").await.unwrap();
    let names: Vec<&str> = users.lines().filter_map(|line| line.split(',').nth(1)).take(5).collect();
    assert_eq!(names, ["", "admin", "retired", "metal-abcdef", ""]);
    assert!(users.lines().nth(3).unwrap().ends_with("ADMINISTRATOR"), "{users}");
    simulator.login(&admin()).await.unwrap();
}

#[tokio::test]
async fn a_half_made_account_is_finished_in_its_slot() {
    let simulator = Simulator::start().await;
    simulator.ipmitool(&admin(), "user set name 6 metal").await.unwrap();
    let metal = Credentials::new("metal", "secret");
    simulator.login(&admin()).await.unwrap().ensure_account(&metal).await.unwrap();
    let users = simulator.ipmitool(&metal, "-c user list 1").await.unwrap();
    assert_eq!(
        Vec::from_iter(users.lines().filter(|line| line.contains("metal")).map(|line| &line[..2])),
        ["6,"]
    );
}

#[tokio::test]
async fn no_way_of_ending_leaks_one_of_the_63_sessions() {
    let simulator = Simulator::start().await;
    for _ in 0..70 {
        simulator.login(&admin()).await.unwrap().logout().await;
        drop(simulator.login(&admin()).await.unwrap());
        for wrong in [Credentials::new("admin", "wrong"), Credentials::new("nobody", "labpass")] {
            assert_eq!(simulator.login(&wrong).await.unwrap_err(), Error::Rejected);
        }
    }
}

#[tokio::test]
async fn a_forgotten_session_is_told_from_a_dead_bmc() {
    let mut simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    simulator.program = None;
    assert!(matches!(bmc.state("").await, Err(Error::Unreachable(_))));
    simulator.restart().await;
    assert_eq!(bmc.state("").await, Err(Error::SessionLost));
}

/// Passes packets on, delivering as many copies of each answer as `copies` says.
pub async fn relay(to: SocketAddr, mut copies: impl FnMut(&[u8]) -> usize + Send + 'static) -> Endpoint {
    let (front, back) =
        (UdpSocket::bind("127.0.0.1:0").await.unwrap(), UdpSocket::bind("127.0.0.1:0").await.unwrap());
    let address = front.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut request, mut answer, mut client) = ([0; 512], [0; 512], address);
        loop {
            tokio::select! {
                Ok((length, from)) = front.recv_from(&mut request) => {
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

#[tokio::test]
async fn lost_and_doubled_answers_change_nothing() {
    let simulator = Simulator::start().await;
    let expected = simulator.login(&admin()).await.unwrap().state("").await.unwrap();
    let mut count = 0;
    let lossy = relay(simulator.endpoint.address, move |packet| {
        count += 1;
        let is_in_session = packet[5] == 0xc0;
        if count == 1 || is_in_session && count % 5 == 0 { 0 } else { 2 }
    });
    let mut bmc = Bmc::login(lossy.await, Trust::Any, &admin()).await.unwrap();
    assert_eq!(bmc.state("").await.unwrap(), expected);
}

#[tokio::test]
async fn rakp_1_is_never_sent_twice() {
    let simulator = Simulator::start().await;
    let (sender, answers) = std::sync::mpsc::channel();
    let deaf = relay(simulator.endpoint.address, move |packet| {
        let is_rakp_2 = packet[5] == 0x13;
        sender.send(is_rakp_2).unwrap();
        usize::from(!is_rakp_2)
    });
    let outcome = Bmc::login(deaf.await, Trust::Any, &Credentials::new("admin", "wrong")).await;
    assert!(matches!(outcome, Err(Error::LoginUnanswered(_))), "{outcome:?}");
    assert_eq!(answers.try_iter().filter(|is_rakp_2| *is_rakp_2).count(), 1);
}

#[tokio::test]
async fn the_suite_that_worked_is_offered_first_and_a_scan_shows_the_bmc() {
    let simulator = Simulator::start().await;
    // A relay that notes the authentication algorithm of each Open Session request.
    let (near, far) =
        (UdpSocket::bind("127.0.0.1:0").await.unwrap(), UdpSocket::bind("127.0.0.1:0").await.unwrap());
    far.connect(simulator.endpoint.address).await.unwrap();
    let endpoint = Endpoint { address: near.local_addr().unwrap(), ..simulator.endpoint };
    let (note, offers) = std::sync::mpsc::channel();
    tokio::spawn(async move {
        let (mut up, mut down, mut client) = ([0; 512], [0; 512], endpoint.address);
        loop {
            tokio::select! {
                Ok((length, from)) = near.recv_from(&mut up) => {
                    if up[4..6] == [6, 0x10] {
                        note.send(up[28]).unwrap();
                    }
                    client = from;
                    far.send(&up[..length]).await.unwrap();
                }
                Ok(length) = far.recv(&mut down) => drop(near.send_to(&down[..length], client).await),
            }
        }
    });
    let mut route = rackwright_bmc::Route::from(endpoint);
    for wanted in [&[3, 1][..], &[1]] {
        let mut bmc = Bmc::login(route, Trust::Any, &admin()).await.unwrap();
        let mut offered = Vec::from_iter(offers.try_iter());
        offered.dedup();
        assert_eq!((&offered[..], bmc.cipher_suite()), (wanted, Some(3)));
        route.cipher_suite = bmc.cipher_suite();
        let inventory = bmc.scan("").await.unwrap();
        assert!(inventory.runs("bmc", "9.08") && !inventory.updatable, "{inventory:?}");
        bmc.logout().await;
    }
}
