//! The IPMI service against the real `ipmitool`.

use std::{
    net::{Ipv4Addr, SocketAddrV4},
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use rackwright_sim::{Config, Power, Reach, Simulator, Truth};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

const IPMI_PORT: u16 = 26230;
const HTTPS_PORT: u16 = 26443;
const ADMIN: &str = "-U admin -P factory-secret";

struct Bmc {
    simulator: Simulator,
    address: Ipv4Addr,
    http: reqwest::Client,
    _dir: TempDir,
}

impl Bmc {
    async fn start(defaults: Value) -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(1);
        let address = Ipv4Addr::new(127, 199, std::process::id() as u8, NEXT.fetch_add(1, Ordering::Relaxed));
        let config = json!({"control": SocketAddrV4::new(address, 0), "racks": [{
            "name": "a",
            "servers": 1,
            "bmcPort": HTTPS_PORT,
            "ipmiPort": IPMI_PORT,
            "firstBmc": address,
            "hostRelay": address,
            "dhcpServer": SocketAddrV4::new(address, 26767),
            "tftpPort": 26969,
            "factory": {"username": "admin", "password": "factory-secret"},
            "defaults": defaults,
        }]});
        let (config, dir) = (Config::parse(&config.to_string()).unwrap(), TempDir::new().unwrap());
        let simulator = Simulator::start(config, dir.path(), Reach::Loopback).await.unwrap();
        #[allow(deprecated, reason = "ring is the project's TLS provider")]
        let _already_installed = rustls::crypto::ring::default_provider().install_default();
        let http =
            reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
        Self { simulator, address, http, _dir: dir }
    }

    /// What `ipmitool` printed, with runs of white space as one space.
    async fn ipmitool(&self, arguments: &str) -> Result<String, String> {
        let arguments = format!("-I lanplus -H {} -p {IPMI_PORT} {arguments}", self.address);
        let output = Command::new("ipmitool").args(arguments.split(' ')).kill_on_drop(true).output().await;
        let output = output.expect("cannot run ipmitool; tests/run installs it");
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if output.status.success() { Ok(text) } else { Err(text) }
    }

    async fn shows(&self, arguments: &str, expected: &[&str]) {
        let text = self.ipmitool(arguments).await.unwrap_or_else(|text| panic!("{arguments}: {text}"));
        for part in expected {
            assert!(text.contains(part), "{arguments}: no {part:?} in {text}");
        }
    }

    async fn refuses(&self, arguments: &str, reason: &str) {
        let text = self.ipmitool(&format!("-v {arguments}")).await.expect_err(arguments);
        assert!(text.contains(reason), "{arguments}: no {reason:?} in {text}");
    }

    async fn redfish(&self, username: &str, password: &str) -> reqwest::Response {
        let url = format!("https://{}:{HTTPS_PORT}/redfish/v1/Systems/1", self.address);
        self.http.get(url).basic_auth(username, Some(password)).send().await.unwrap()
    }

    async fn system(&self) -> Value {
        self.redfish("admin", "factory-secret").await.json().await.unwrap()
    }

    fn url(&self) -> String {
        format!("http://{}/servers/a/0", self.simulator.control())
    }

    async fn change(&self, change: Value) {
        self.http.post(self.url()).json(&change).send().await.unwrap().error_for_status().unwrap();
    }

    async fn truth(&self) -> Truth {
        self.http.get(self.url()).send().await.unwrap().json().await.unwrap()
    }

    async fn until(&self, holds: impl Fn(&Truth) -> bool) -> Truth {
        let deadline = tokio::time::Instant::now() + Duration::from_secs(120);
        loop {
            let truth = self.truth().await;
            if holds(&truth) {
                return truth;
            }
            assert!(tokio::time::Instant::now() < deadline, "gave up at {truth:#?}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

/// Runs `check` on a new BMC for each suite, with the arguments that log in.
async fn with_each_suite(check: impl AsyncFn(&Bmc, &str)) {
    for suite in [17, 3] {
        let bmc = Bmc::start(json!({"cipherSuites": [suite]})).await;
        check(&bmc, &format!("-C {suite} {ADMIN}")).await;
        assert_eq!(bmc.truth().await.ipmi_sessions, 0);
    }
}

#[tokio::test]
async fn it_describes_the_server_that_redfish_describes() {
    with_each_suite(async |bmc, admin| {
        let (truth, system) = (bmc.truth().await, bmc.system().await);
        let identity = ["Firmware Revision : 1.12", "IPMI Version : 2.0", "Manufacturer ID : 32473"];
        bmc.shows(&format!("{admin} mc info"), &identity).await;
        bmc.shows(&format!("{admin} mc guid smbios"), &[&truth.uuid.to_string()]).await;
        let product = [
            &format!("Product Manufacturer : {}", system["Manufacturer"].as_str().unwrap()),
            &format!("Product Name : {}", system["Model"].as_str().unwrap()),
            &format!("Product Serial : {}", truth.serial),
            "Board Product : FS-1100 mainboard",
        ];
        bmc.shows(&format!("{admin} fru print"), &product).await;
        bmc.shows(&format!("{admin} channel info 1"), &["802.3 LAN", "Active Session Count : 1"]).await;
        bmc.shows(&format!("{admin} lan print 1"), &[&truth.bmc_mac.to_string()]).await;
        bmc.refuses(&format!("{admin} raw 0x30 0x01"), "rsp=0xc1").await;
    })
    .await;
}

#[tokio::test]
async fn it_controls_power_the_boot_device_and_the_led() {
    with_each_suite(async |bmc, admin| {
        let chassis = async |arguments: &str, expected: &[&str]| {
            bmc.shows(&format!("{admin} chassis {arguments}"), expected).await;
        };
        let boot = async || {
            let boot = &bmc.system().await["Boot"];
            json!(["Target", "Enabled", "Mode"].map(|name| &boot[format!("BootSourceOverride{name}")]))
        };
        chassis("bootdev disk options=persistent", &[]).await;
        assert_eq!(boot().await, json!(["Hdd", "Continuous", "Legacy"]));
        chassis("bootdev pxe options=efiboot", &[]).await;
        assert_eq!(boot().await, json!(["Pxe", "Once", "UEFI"]));
        chassis("bootparam get 5", &["Boot Flag Valid", "EFI boot", "Force PXE"]).await;

        bmc.refuses(&format!("{admin} chassis power cycle"), "not supported in present state").await;
        chassis("power on", &[]).await;
        chassis("power status", &["Chassis Power is on"]).await;
        chassis("bootparam get 5", &["Boot Flag Invalid"]).await;
        chassis("power off", &[]).await;
        chassis("status", &["System Power : off"]).await;
        let truth = bmc.truth().await;
        assert_eq!(
            (truth.power, truth.power_ons, truth.power_offs, truth.boot_changes),
            (Power::Off, 1, 1, 2)
        );

        for (interval, lit) in [("force", true), ("0", false)] {
            chassis(&format!("identify {interval}"), &[]).await;
            assert_eq!(bmc.system().await["LocationIndicatorActive"], lit);
        }
    })
    .await;
}

#[tokio::test]
async fn sensors_and_the_log_follow_the_servers_health() {
    with_each_suite(async |bmc, admin| {
        let (sensors, log) = (format!("{admin} sensor"), format!("{admin} sel list"));
        bmc.shows(&sensors, &["Inlet Temp | 22.000 | degrees C | ok", "Fan 2 | na"]).await;
        bmc.shows(&log, &["SEL has no entries"]).await;
        for (health, fan) in [
            ("Warning", "1200.000 | RPM | nc"),
            ("Critical", "0.000 | RPM | cr"),
            ("OK", "6000.000 | RPM | ok"),
        ] {
            let entry = json!({"severity": health, "message": "Fan 2"});
            bmc.change(json!({"power": "On", "health": health, "log": entry})).await;
            let fan = format!("Fan 2 | {fan} | na | 500.000 | 1500.000 | na");
            bmc.shows(&sensors, &["CPU 1 Temp | 54.000", "Fan 1 | 6000.000 | RPM | ok", &fan]).await;
        }
        let events = [
            "Fan #0x04 | Lower Non-critical going low | Asserted 2 |",
            "Fan #0x04 | Lower Critical going low | Asserted 3 |",
            "Fan #0x04 | Lower Non-critical going low | Deasserted",
        ];
        bmc.shows(&log, &events).await;
    })
    .await;
}

#[tokio::test]
async fn a_new_user_logs_in_once_it_has_every_right() {
    with_each_suite(async |bmc, admin| {
        let run = async |arguments: &str| bmc.shows(&format!("{admin} {arguments}"), &[]).await;
        let user = |password: &str| admin.replace(ADMIN, &format!("-U robot -P {password} -L OPERATOR"));
        let (long, short) = ("exactly-twenty-bytes", "sixteen-bytes-ok");
        run("user set name 3 robot").await;
        run(&format!("user set password 3 {long} 20")).await;
        bmc.refuses(&format!("{} mc info", user(long)), "unauthorized name").await;
        run("user enable 3").await;
        run("user priv 3 3 1").await;
        bmc.refuses(&format!("{} mc info", user(long)), "unauthorized role").await;
        run("channel setaccess 1 3 ipmi=on privilege=3").await;
        let list = ["2 admin true false true ADMINISTRATOR", "3 robot true false true OPERATOR"];
        bmc.shows(&format!("{admin} user list 1"), &list).await;

        bmc.shows(&format!("{} chassis power status", user(long)), &["is off"]).await;
        bmc.refuses(&format!("{} user set name 4 other", user(long)), "Insufficient privilege").await;
        assert_eq!(bmc.redfish("robot", long).await.status(), 200);

        bmc.refuses(&format!("{admin} user set password 3 too-short"), "Invalid data field").await;
        run(&format!("user set password 3 {short} 16")).await;
        run(&format!("user test 3 16 {short}")).await;
        bmc.shows(&format!("{} chassis power status", user(short)), &["is off"]).await;
        assert_eq!(bmc.truth().await.accounts[1].password, short);
    })
    .await;
}

#[tokio::test]
async fn a_wrong_password_counts_once_and_three_lock_the_account() {
    let bmc = Bmc::start(json!({})).await;
    let guess =
        async |suite| bmc.refuses(&format!("-C {suite} -U admin -P wrong mc info"), "HMAC is invalid").await;
    guess(17).await;
    let truth = bmc.until(|truth| truth.failed_logins > 0).await;
    assert_eq!((truth.failed_logins, truth.accounts[0].locked), (1, false));
    guess(3).await;
    guess(17).await;
    let truth = bmc.until(|truth| truth.accounts[0].locked).await;
    assert_eq!((truth.failed_logins, truth.ipmi_sessions), (3, 0));
    bmc.refuses(&format!("-C 17 {ADMIN} mc info"), "unauthorized name").await;
    assert_eq!(bmc.redfish("admin", "factory-secret").await.status(), 401);

    bmc.change(json!({"password": "factory-secret"})).await;
    bmc.shows(&format!("-C 17 {ADMIN} mc info"), &[]).await;
}

#[tokio::test]
async fn a_suite_that_is_not_offered_is_refused() {
    let bmc = Bmc::start(json!({"cipherSuites": [3], "redfish": false})).await;
    for suite in [17, 0, 1, 2] {
        bmc.refuses(&format!("-C {suite} {ADMIN} mc info"), "no matching cipher suite").await;
    }
    // Left to choose, it reads the list.
    let list = bmc.ipmitool(&format!("{ADMIN} channel getciphers ipmi")).await.unwrap();
    assert!(list.ends_with("Alg 3 N/A hmac_sha1 hmac_sha1_96 aes_cbc_128"), "{list}");
    assert_eq!(bmc.truth().await.failed_logins, 0);
}

#[tokio::test]
async fn ipmitool_reads_the_guid_in_each_byte_order() {
    for order in ["smbios", "ipmi"] {
        let bmc = Bmc::start(json!({"guidOrder": order})).await;
        bmc.shows(&format!("-C 3 {ADMIN} mc guid {order}"), &[&bmc.truth().await.uuid.to_string()]).await;
        let mut tried = bmc.truth().await.ipmi.suites_tried;
        tried.dedup();
        assert_eq!(tried, [3]);
    }
    let bmc = Bmc::start(json!({"guidOrder": "rfc4122"})).await;
    let truth = bmc.truth().await;
    let bytes = truth.uuid.into_bytes().map(|byte| format!("{byte:02x}")).join(" ");
    bmc.shows(&format!("-C 17 {ADMIN} raw 6 0x37"), &[&bytes]).await;
    assert_eq!(bmc.truth().await.ipmi.suites_tried, [17]);
}

#[tokio::test]
async fn a_client_is_held_at_one_command_until_the_rules_change() {
    let bmc = Bmc::start(json!({})).await;
    let rule = json!({"command": "chassisControl", "times": 1, "effect": {"hang": "after"}});
    bmc.change(json!({"ipmiFaults": [rule]})).await;
    let release = async {
        assert_eq!(bmc.until(|truth| truth.hanging == 1).await.power, Power::On);
        bmc.change(json!({"ipmiFaults": []})).await;
    };
    let command = format!("-C 17 -N 60 {ADMIN} chassis power on");
    tokio::join!(bmc.shows(&command, &["Up/On"]), release);
    assert_eq!(bmc.until(|truth| truth.hanging == 0).await.ipmi.commands["chassisControl"], 1);
}

#[tokio::test]
async fn ipmi_can_be_off_while_redfish_works() {
    let bmc = Bmc::start(json!({"ipmi": false})).await;
    drop(std::net::UdpSocket::bind((bmc.address, IPMI_PORT)).unwrap());
    assert_eq!(bmc.system().await["PowerState"], "Off");
    bmc.change(json!({"ipmi": true})).await;
    bmc.shows(&format!("-C 17 {ADMIN} chassis power status"), &["is off"]).await;
}
