use serde_json::json;

use crate::{Lab, Process, SimRack, condition};

/// Servers that are stuck, each for another cause.
pub struct Stuck {
    pub cases: Vec<Case>,
    /// In `rack-1`, whose server 2 is available and has [`Self::SERIAL`].
    pub racks: [SimRack; 3],
    _agents: [Process; 2],
}

pub struct Case {
    /// The name of its OOB.
    pub server: String,
    pub standing: &'static str,
    pub reason: &'static str,
    /// A part of the message.
    pub cause: &'static str,
}

impl Stuck {
    pub const SERIAL: &str = "<img src=x onerror=alert(1)>";

    /// A wrong BMC password, a wrong image checksum, a host that sends no DHCP, an exhausted pool and a silent rack.
    pub fn new(lab: &Lab) -> Self {
        let odd = json!({"0": {"password": "not-the-factorys"}, "2": {"serial": format!("{}\u{1b}[2J", Self::SERIAL)}});
        let racks = [
            SimRack::new(lab, 1, 3, json!({"overrides": odd})),
            // Its relay points at nobody.
            SimRack::new(
                lab,
                2,
                2,
                json!({"dhcpServer": "127.2.2.9:6767", "defaults": {"pxeSeconds": 3600}}),
            ),
            SimRack::new(lab, 3, 1, json!({})),
        ];
        racks.iter().for_each(|rack| rack.declare(lab, "Automatic"));
        lab.patch("addresspool", "rack-2-hosts", json!({"cidr": "127.2.2.64/32"}));
        let [first, second, third] = racks.each_ref().map(|rack| rack.agent(lab, &rack.name));
        let [checksum, sound, mute, late, silent] =
            [(0, 1), (0, 2), (1, 0), (1, 1), (2, 0)].map(|(rack, index)| {
                let name = racks[rack].server(index);
                lab.wait_reason("bmh", &name, "Available");
                name
            });
        drop((third, sound));

        let image = racks[0].image("demo");
        lab.patch("bmh", &checksum, json!({"image": {"url": image["url"], "checksum": "0".repeat(64)}}));
        lab.patch("bmh", &mute, json!({"image": image}));
        lab.wait("bmh", &mute, "its boot", |host| {
            condition(host, "Ready")["message"].as_str().is_some_and(|message| message.contains("no DHCP"))
        });
        lab.patch("bmh", &late, json!({"image": image}));
        lab.wait_reason("bmh", &late, "PoolExhausted");
        lab.wait_reason("bmh", &checksum, "ChecksumMismatch");
        let locked = lab.wait_rejected_login();
        lab.wait_reason("rack", "rack-3", "RackSilent");

        let cases = [
            (locked, "failing", "CredentialsRejected", "credentials"),
            (checksum, "failing", "ChecksumMismatch", "checksum"),
            (mute, "working", "Booting", "sent no DHCP request"),
            (late, "failing", "PoolExhausted", "rack-2-hosts"),
            (silent, "silent", "RackSilent", "check its log and its uplink"),
        ];
        let cases = cases.map(|(server, standing, reason, cause)| Case { server, standing, reason, cause });
        Self { cases: cases.into(), racks, _agents: [first, second] }
    }
}
