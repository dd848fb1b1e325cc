//! Serial over LAN against OpenIPMI's simulator, whose serial port is a TCP connection to the test.

use std::{fs, net::SocketAddr, time::Duration};

use rackwright_bmc::{Error, Sol, SolEvent};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    time::timeout,
};

use crate::{
    openipmi::launch,
    support::{Program, admin, free_udp_address},
};

async fn start(serial_port: Option<SocketAddr>) -> (SocketAddr, Program, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let address = free_udp_address();
    let sol = serial_port.map(|port| format!("sol \"telnet:{port}\" 115200\n")).unwrap_or_default();
    let lan = format!(
        "name \"bmc\"\nset_working_mc 0x20\nstartlan 1\naddr 127.0.0.1 {}\npriv_limit admin\n\
         allowed_auths_admin md5\nguid 00112233445566778899aabbccddeeff\nendlan\n{sol}\
         user 2 true \"admin\" \"labpass\" admin 10 md5\n",
        address.port()
    );
    fs::write(folder.path().join("lan.conf"), lan).unwrap();
    let emu = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n";
    fs::write(folder.path().join("sim.emu"), emu).unwrap();
    (address, launch(folder.path(), address).await, folder)
}

async fn open(address: SocketAddr) -> Result<Sol, Error> {
    let mut sol = Sol::login(address, &admin()).await?;
    sol.activate().await.map(|()| sol)
}

#[tokio::test]
async fn bytes_pass_both_ways_for_one_session_at_a_time() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, _program, _folder) = start(listener.local_addr().ok()).await;
    let mut sol = open(address).await.unwrap();
    let (mut host, _) = listener.accept().await.unwrap();
    assert!(open(address).await.err().unwrap().to_string().contains("in use"));

    // Enough for the payloads' numbers to come round.
    let text: Vec<u8> = (0..1500).flat_map(|number| format!("{number},").into_bytes()).collect();
    sol.write(&text);
    let host = async {
        let mut typed = Vec::new();
        // Telnet's negotiation may come first.
        while !typed.ends_with(&text) {
            assert_ne!(host.read_buf(&mut typed).await.unwrap(), 0);
        }
        host.write_all(&text).await.unwrap();
    };
    let user = async {
        let mut shown = Vec::new();
        while shown.len() < text.len() {
            match sol.next().await.unwrap() {
                SolEvent::Output(bytes) => shown.extend(bytes),
                SolEvent::Dropped(count) => panic!("{count} bytes were dropped"),
                SolEvent::Idle => {}
            }
        }
        shown
    };
    let ((), shown) = timeout(Duration::from_secs(60), async { tokio::join!(host, user) }).await.unwrap();
    assert!(shown == text && sol.is_idle());

    sol.close().await;
    drop(open(address).await.unwrap());
    open(address).await.unwrap().close().await;
}

#[tokio::test]
async fn a_bmc_without_a_serial_port_says_so() {
    let (address, _program, _folder) = start(None).await;
    let error = open(address).await.err().unwrap().to_string();
    assert!(error.contains("serial over LAN"), "{error}");
}
