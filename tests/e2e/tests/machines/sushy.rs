use std::{fs, process::Command};

use rackwright_e2e::{
    Lab, Process, condition,
    netns::{self, Node},
    wait_for,
};
use serde_json::{Value, json};

use crate::site::{self, BMC_IP, BMC_MAC, OOB_BRIDGE, UUID};

pub const ACCOUNT: (&str, &str) = ("admin", "labpass");
/// The same, hashed with bcrypt.
const HTPASSWD: &str = "admin:$2b$04$ExYhzrtgjLeEuXrps7Pfq.4U3i2zUrvyrnINDzq6ODJypf4hFz.3.\n";
const HOST_MAC: &str = "52:54:00:00:00:10";

#[test]
fn a_bmc_without_accounts_is_discovered_and_powered() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    let node = Node::new(OOB_BRIDGE, BMC_MAC, &format!("{BMC_IP}/24"));
    let _emulator = emulator(&lab, &node);
    assert_eq!(wait_for("sushy-emulator to answer", || power(&lab, ACCOUNT.1)), "Off");
    assert_eq!(power(&lab, "wrong"), None, "the emulator checks no password");
    let _agent = site::rack(&lab, site::sweeping(&lab, "Redfish", ACCOUNT));

    let (name, oob) = site::ready_oob(&lab, "NoAccounts");
    assert_eq!(condition(&oob, "OwnCredentials")["status"], "False");
    assert_eq!(site::account(&lab, &oob), (ACCOUNT.0.into(), ACCOUNT.1.into()));
    assert_eq!(oob["status"]["uuid"], UUID.to_string());
    assert_eq!(oob["status"]["mac"], BMC_MAC.to_hex());
    assert_eq!(oob["status"]["power"], "Off");
    lab.wait("bmh", &name, "its NIC", |host| host["status"]["hardware"]["nics"][0]["mac"] == HOST_MAC);

    for wish in ["On", "Off"] {
        lab.patch("oob", &name, json!({"power": wish}));
        lab.wait("oob", &name, wish, |oob| oob["status"]["power"] == wish);
        assert_eq!(power(&lab, ACCOUNT.1).unwrap(), wish);
    }
}

pub fn emulator(lab: &Lab, node: &Node) -> Process {
    let dir = lab.path("sushy");
    fs::create_dir(&dir).unwrap();
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=bmc -keyout key.pem -out cert.pem";
    lab.run(Command::new("openssl").args(request.split(' ')).current_dir(&dir), "").unwrap();
    fs::write(dir.join("users"), HTPASSWD).unwrap();
    let system =
        json!({"uuid": UUID.to_string(), "name": "fake", "power_state": "Off", "nics": [{"mac": HOST_MAC}]});
    let settings = [
        ("AUTH_FILE", json!(dir.join("users"))),
        ("SSL_CERT", json!(dir.join("cert.pem"))),
        ("SSL_KEY", json!(dir.join("key.pem"))),
        ("STATE_DIR", json!(dir)),
        ("FAKE_SYSTEMS", json!([system])),
    ];
    let settings = settings.map(|(key, value)| format!("SUSHY_EMULATOR_{key} = {value}\n"));
    fs::write(dir.join("sushy.conf"), settings.concat()).unwrap();
    let mut command = node.command("env");
    command.arg(format!("TMPDIR={}", dir.display()));
    command
        .args(["sushy-emulator", "--fake", "-i", BMC_IP, "-p", "443", "--config"])
        .arg(dir.join("sushy.conf"));
    Process::spawn(lab.path("sushy.log"), &command)
}

/// What the emulator itself says, if it answers.
pub fn power(lab: &Lab, password: &str) -> Option<String> {
    let mut curl = Command::new("curl");
    curl.args(["-fsk", "--noproxy", "*", "--user", &format!("{}:{password}", ACCOUNT.0)]);
    let system = lab.run(curl.arg(format!("https://{BMC_IP}/redfish/v1/Systems/{UUID}")), "").ok()?;
    Some(serde_json::from_str::<Value>(&system).unwrap()["PowerState"].as_str().unwrap().into())
}
