//! The simulator's vendor profiles, which share no code with this client.

use std::{
    net::Ipv4Addr,
    sync::atomic::{AtomicU8, Ordering},
};

use rackwright_bmc::{Apply, Bmc, BootDevice, Error, PowerAction, Progress, SendError, Trust, Upload, Way};
use rackwright_protocol::bmc::{BootMode, Credentials, Endpoint, Protocol};
use rackwright_sim::{
    Config, Reach, Simulator, Truth,
    firmware::{Behaviour, Component, Image},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::until;

const PROFILES: [&str; 6] = ["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"];

/// One server.
struct Rig {
    simulator: Simulator,
    address: Ipv4Addr,
    profile: Value,
    folder: TempDir,
}

impl Rig {
    async fn start(traits: Value) -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let host = |last| Ipv4Addr::new(127, 100 + number, std::process::id() as u8, last);
        let rack = json!({
            "name": "a", "servers": 1, "bmcPort": 28543, "ipmiPort": 28623, "firstBmc": host(10),
            "hostRelay": host(1), "dhcpServer": format!("{}:28567", host(2)), "tftpPort": 28569,
            "factory": {"username": "admin", "password": "factory-secret"}, "defaults": traits,
        });
        let config =
            Config::parse(&json!({"control": format!("{}:0", host(3)), "racks": [rack]}).to_string());
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("repository")).unwrap();
        let simulator = Simulator::start(config.unwrap(), folder.path(), Reach::Loopback).await.unwrap();
        Self { simulator, address: host(10), profile: traits["profile"].clone(), folder }
    }

    async fn login_by(&self, protocol: Protocol) -> Result<(Bmc, String), Error> {
        let address = (self.address, if protocol == Protocol::Ipmi { 28623 } else { 28543 }).into();
        let credentials = Credentials::new("admin", "factory-secret");
        let mut bmc = Bmc::login(Endpoint { protocol, address }, Trust::Any, &credentials).await?;
        let path = bmc.systems().await?.remove(0).path;
        Ok((bmc, path))
    }

    async fn login(&self) -> (Bmc, String) {
        self.login_by(Protocol::Redfish).await.unwrap()
    }

    fn truth(&self) -> Truth {
        self.simulator.truths().remove(0)
    }

    /// Sends version 9.1 by the first way, from `from` on, that the BMC has. Gives how its task ends.
    async fn flash(&self, name: &str, component: Component, behaviour: Behaviour, from: Way) -> Progress {
        let vendor = serde_json::from_value(self.profile.clone()).unwrap();
        let image = Image { behaviour, ..Image::new(vendor, component, "9.1") };
        let (filename, (mut bmc, path)) = (image.filename(), self.login().await);
        let file = self.folder.path().join("repository").join(&filename);
        let url = format!("http://{}/repository/{filename}", self.simulator.control());
        let mut plan = bmc.plan_update(&path, name, image.write(&file).unwrap().size).await.unwrap();
        while (plan.way as u8) < from as u8 {
            plan = plan.fall_back().unwrap();
        }
        let mut ticket = loop {
            let apply = if plan.can_stage { Apply::OnReset } else { Apply::Immediate };
            match bmc
                .send_update(&plan, Upload { file: &file, filename: &filename, url: Some(&url), apply })
                .await
            {
                Err(SendError::NotTaken(Error::Unsupported(_))) => plan = plan.fall_back().unwrap(),
                outcome => break outcome.unwrap(),
            }
        };
        let mut end = Progress::Vanished;
        until("the task ends", async || {
            // A BMC that updates itself goes away.
            end = bmc.update_progress(&mut ticket).await.unwrap_or(Progress::Vanished);
            !matches!(end, Progress::Running { .. })
        })
        .await;
        bmc.logout().await;
        end
    }

    /// Restarts what has to restart, until a scan shows version 9.1.
    async fn activate(&self, name: &str, component: Component) {
        until("the new version runs", async || {
            let Ok((mut bmc, path)) = self.login_by(Protocol::Redfish).await else { return false };
            let runs = bmc.scan(&path).await.is_ok_and(|inventory| inventory.runs(name, "9.1"));
            let firmware = self.truth().firmware;
            if firmware.step == Some(rackwright_sim::firmware::Step::Staged) {
                match component {
                    Component::Bmc => drop(bmc.restart_manager(&path).await),
                    _ => drop(bmc.set_power(&path, PowerAction::On).await),
                }
            }
            bmc.logout().await;
            runs
        })
        .await;
    }
}

#[tokio::test]
async fn every_profile_has_the_same_names_and_is_flashed_once() {
    let components =
        [("bios", Component::Bios), ("bmc", Component::Bmc), ("nic-figment-n25", Component::Nic)];
    let best = PROFILES.into_iter().flat_map(|profile| components.map(|it| (profile, it, Way::Multipart)));
    let others = [("generic", Way::Pull), ("generic", Way::Push), ("dell", Way::Pull), ("lenovo", Way::Push)];
    for (profile, (name, component), way) in
        best.chain(others.map(|(profile, way)| (profile, components[0], way)))
    {
        let rig =
            Rig::start(json!({"profile": profile, "flashMs": 20, "queueMs": 20, "bmcRestartMs": 20})).await;
        let (mut bmc, path) = rig.login().await;
        let before = bmc.scan(&path).await.unwrap();
        for ((name, _), version) in components.into_iter().zip(["2.4.1", "1.12.0", "22.31.6"]) {
            assert!(before.runs(name, version), "{profile}, {name}: {before:?}");
        }
        let end = rig.flash(name, component, Behaviour::Good, way).await;
        assert!(!matches!(end, Progress::Failed(_)), "{profile}, {name}: {end:?}");
        assert!(end != Progress::Vanished || component == Component::Bmc, "{profile}, {name}");
        rig.activate(name, component).await;
        let firmware = rig.truth().firmware;
        assert_eq!(
            (firmware.flashes_of(component, "9.1"), firmware.images.len()),
            (1, 1),
            "{profile}, {name}"
        );
        assert!(firmware.interruptions.is_empty(), "{profile}, {name}");
    }
}

#[tokio::test]
async fn a_bad_image_fails_an_unlicensed_way_gives_way_and_a_stale_job_is_named() {
    for profile in PROFILES {
        let rig = Rig::start(json!({"profile": profile})).await;
        let end = rig.flash("bmc", Component::Bmc, Behaviour::Fails, Way::Multipart).await;
        assert!(matches!(end, Progress::Failed(_)), "{profile}: {end:?}");
    }
    for profile in ["generic", "dell", "lenovo"] {
        let rig = Rig::start(json!({"profile": profile, "unlicensed": ["multipart"]})).await;
        rig.flash("bios", Component::Bios, Behaviour::Good, Way::Multipart).await;
        assert_eq!(
            rig.truth().firmware.images[0].way,
            rackwright_sim::firmware::Way::SimpleUpdate,
            "{profile}"
        );
    }
    let rig = Rig::start(json!({"profile": "dell", "staleJob": true})).await;
    let (mut bmc, path) = rig.login().await;
    assert!(
        matches!(bmc.plan_update(&path, "bios", 1).await, Err(Error::Busy(text)) if text.contains("JID_"))
    );
    assert_eq!(bmc.is_updating().await, Ok(false));
}

#[tokio::test]
async fn every_profile_boots_its_virtual_cd_with_new_bios_settings_and_shows_its_gpus() {
    const URL: &str = "http://127.0.0.1:1/a.iso";
    let quirks = [json!({"lateMs": 200}), json!("settings"), json!("direct")].into_iter().cycle();
    for (profile, writes) in PROFILES.into_iter().zip(quirks) {
        let traits = json!({"profile": profile, "gpus": 2, "gpuPlace": "pcieDevices", "bootWrites": writes});
        let rig = Rig::start(traits).await;
        let (mut bmc, path) = rig.login().await;
        assert_eq!(bmc.hardware(&path).await.unwrap().gpus.len(), 2, "{profile}");
        let settings = [("QuietBoot", "false"), ("PowerOnDelaySeconds", "7"), ("AssetTag", "12")];
        for _ in 0..2 {
            bmc.set_bios(&path, &settings.map(|(name, value)| (name.into(), value.into()))).await.unwrap();
        }
        bmc.set_media(&path, Some(URL)).await.unwrap();
        bmc.set_boot(&path, BootDevice::Cdrom, BootMode::Uefi).await.expect(profile);
        bmc.set_power(&path, PowerAction::On).await.unwrap();
        until("the CD boots", async || rig.truth().booted_media.as_deref() == Some(URL)).await;
        let bios = json!(rig.truth().bios);
        assert_eq!(json!(settings.map(|(name, _)| &bios[name])), json!([false, 7, "12"]), "{profile}");
    }
}

#[tokio::test]
async fn ipmi_commands_keep_their_distance() {
    let rig = Rig::start(json!({"profile": "ipmiOnly", "ipmiGapMs": 5, "cipherSuites": [3]})).await;
    let (mut bmc, path) = rig.login_by(Protocol::Ipmi).await.unwrap();
    bmc.set_boot(&path, BootDevice::Network, BootMode::Uefi).await.unwrap();
    assert_eq!((bmc.cipher_suite(), rig.truth().ipmi.too_fast), (Some(3), 0));
}
