//! OpenStack's Redfish emulator.

use std::process::Command;

use rackwright_bmc::{Bmc, BootDevice, Error, PowerAction, Trust, probe};
use rackwright_protocol::bmc::{BootMode, Credentials, Endpoint, Power, Protocol};

use crate::{
    server::{Answer, Server},
    support::{Program, admin, free_tcp_address, until},
};

/// `labpass`, hashed with bcrypt.
const HTPASSWD: &str = "admin:$2b$04$ExYhzrtgjLeEuXrps7Pfq.4U3i2zUrvyrnINDzq6ODJypf4hFz.3.\n";

#[tokio::test]
async fn sushy_tools_is_read_powered_and_told_what_to_boot() {
    let folder = tempfile::tempdir().unwrap();
    let (users, config) = (folder.path().join("users"), folder.path().join("sushy.conf"));
    std::fs::write(&users, HTPASSWD).unwrap();
    let settings =
        format!("SUSHY_EMULATOR_AUTH_FILE = {users:?}\nSUSHY_EMULATOR_STATE_DIR = {:?}\n", folder.path());
    std::fs::write(&config, settings).unwrap();
    let endpoint = Endpoint { protocol: Protocol::RedfishHttp, address: free_tcp_address() };
    let _emulator = Program::start(
        Command::new("sushy-emulator")
            .args(["--fake", "-i", "127.0.0.1", "-p", &endpoint.address.port().to_string(), "--config"])
            .arg(&config)
            .env("TMPDIR", folder.path())
            .env("no_proxy", "*"),
    );
    until("sushy-emulator answers", async || probe(endpoint).await.is_ok()).await;

    let wrong = Bmc::login(endpoint, Trust::Any, &Credentials::new("admin", "wrong")).await;
    assert_eq!(wrong.unwrap_err(), Error::Rejected);
    let mut bmc = Bmc::login(endpoint, Trust::Any, &admin()).await.unwrap();
    let [system] = &bmc.systems().await.unwrap()[..] else { panic!("the fake driver has one system") };
    assert!(system.identity.uuid.is_some_and(|uuid| system.path.ends_with(&uuid.to_string())));
    assert_eq!(system.power, Some(Power::Off));
    assert_eq!(bmc.hardware(&system.path).await.unwrap().nics.len(), 1);
    assert_eq!(bmc.password_rules().await, Ok(None));

    // Each call reads its override back.
    bmc.set_boot(&system.path, BootDevice::Network, BootMode::Uefi).await.unwrap();
    bmc.set_boot(&system.path, BootDevice::Disk, BootMode::Legacy).await.unwrap();
    bmc.set_boot(&system.path, BootDevice::Cdrom, BootMode::Uefi).await.unwrap();

    // It downloads what is inserted.
    let images = Server::start().await;
    let url = |name: &str| format!("http://{}{name}", images.endpoint.address);
    for name in ["/first.iso", "/second.iso"] {
        images.answer("GET", name, Answer::Reply(200, Vec::new(), vec![0; 2048]));
        bmc.set_media(&system.path, Some(&url(name))).await.unwrap();
        assert_eq!(images.requests("GET", name).len(), 1);
    }
    bmc.set_media(&system.path, None).await.unwrap();
    images.answer("GET", "/missing.iso", Answer::status(404));
    let missing = bmc.set_media(&system.path, Some(&url("/missing.iso"))).await;
    assert!(matches!(missing, Err(Error::Refused(_) | Error::Busy(_))), "{missing:?}");

    for (action, power) in [(PowerAction::On, Power::On), (PowerAction::Shutdown, Power::Off)] {
        bmc.set_power(&system.path, action).await.unwrap();
        until("the power changes", async || bmc.state(&system.path).await.unwrap().power == Some(power))
            .await;
    }
    bmc.logout().await;
}
