use std::net::Ipv4Addr;

use dhcproto::v4::{DhcpOption, OptionCode};
use rackwright_protocol::{
    Secret,
    image::{Checksum, ConfigDrive},
    install::Job,
};
use rackwright_sim::{Phase, Power};
use serde_json::json;

use crate::rig::Rig;

/// A server that is off, and an agent that would install `image` on it.
async fn rig(defaults: serde_json::Value, image: &str) -> Rig {
    let rig = Rig::start(|_| json!({"defaults": defaults})).await;
    let bytes = rig.get(&format!("/images/{image}")).await.bytes().await.unwrap();
    let digest = rig.get(&format!("/images/{image}.sha256")).await.text().await.unwrap();
    rig.agent.notes().job = Some(Job::Install {
        keep_data: false,
        checksum: Checksum::parse(&digest).unwrap(),
        size: bytes.len() as u64,
        disk_bytes: 0,
        disk: None,
        hints: Default::default(),
        config_drive: ConfigDrive {
            vendor_data: None,
            meta_data: r#"{"hostname": "web-1"}"#.into(),
            user_data: Some(Secret::new(b"#cloud-config\n".to_vec())),
            network_data: None,
        },
    });
    rig.agent.notes().image = bytes;
    rig
}

#[tokio::test]
async fn a_uefi_host_is_installed_boots_its_disk_and_is_cleaned() {
    let rig = rig(json!({}), "demo.raw.gz").await;
    assert!(!rig.change(json!({"power": "On"})).await.disk_touched);
    let truth = rig.until(|truth| truth.phase == Phase::Os && truth.address.is_some()).await;
    assert_eq!(truth.image.as_deref(), Some("demo.raw.gz"));
    assert_eq!(
        (truth.hostname.as_deref(), truth.user_data.as_deref()),
        (Some("web-1"), Some("#cloud-config\n"))
    );
    assert_eq!((truth.power_ons, truth.installer_boots, truth.os_boots), (1, 1, 1));
    {
        let notes = rig.agent.notes();
        assert!(notes.requests.iter().all(|(from, _)| *from == rig.network.host(100)));
        let mut asked: Vec<&str> = notes.requests.iter().map(|(_, request)| request.as_str()).collect();
        asked.dedup();
        let tftp = ["snponly.efi octet tsize 0 blksize 1468", "abort 8", "snponly.efi octet blksize 1468"];
        assert_eq!(asked[..6], [tftp, ["/script", "/kernel", "/initrd"]].concat());
        let uuid = truth.uuid.as_bytes();
        let swapped = [0, uuid[3], uuid[2], uuid[1], uuid[0], uuid[5], uuid[4], uuid[7], uuid[6]];
        let sent = DhcpOption::ClientMachineIdentifier([&swapped, &uuid[8..]].concat());
        assert_eq!(notes.dhcp[0].opts().get(OptionCode::ClientMachineIdentifier), Some(&sent));
        assert_eq!(notes.dhcp.last().unwrap().opts().get(OptionCode::ClientMachineIdentifier), None);
    }

    rig.change(json!({"reboot": true})).await;
    rig.until(|truth| truth.os_boots == 2).await;
    assert_eq!(rig.agent.saw("/script"), 1);
    rig.change(json!({"pxeFirst": true, "reboot": true})).await;
    assert_eq!(rig.until(|truth| truth.os_boots == 3).await.installer_boots, 1);
    assert_eq!(rig.agent.saw("/script"), 2);

    rig.agent.notes().job =
        Some(Job::Clean { hints: Default::default(), disk: None, erase: Default::default() });
    rig.change(json!({"reboot": true})).await;
    let truth = rig.until(|truth| truth.power == Power::Off).await;
    assert_eq!((truth.image, truth.boot_error, truth.disk_touched), (None, None, true));
}

#[tokio::test]
async fn a_stalled_install_survives_a_broken_download_and_goes_on_when_released() {
    let rig = rig(json!({"firmware": "bios", "stallInstall": true}), "other.raw.gz").await;
    rig.agent.notes().cut_image_at = Some(1 << 20);
    rig.change(json!({"power": "On"})).await;
    let truth = rig.until(|truth| truth.phase == Phase::Stalled && rig.agent.saw("/install/image") > 1).await;
    assert_eq!(
        (truth.disk_touched, truth.image, truth.boot_file),
        (true, None, Some("undionly.kpxe".into()))
    );
    assert_eq!((rig.agent.saw("/install/begin"), rig.agent.saw("/install/result")), (1, 0));

    rig.change(json!({"stallInstall": false})).await;
    let truth = rig.until(|truth| truth.phase == Phase::Os).await;
    assert_eq!((truth.image.as_deref(), truth.installer_boots), (Some("other.raw.gz"), 1));
}

#[tokio::test]
async fn losing_power_ends_an_install_without_a_word() {
    let rig = rig(json!({"stallInstall": true}), "demo.raw.gz").await;
    rig.change(json!({"power": "On"})).await;
    rig.until(|truth| truth.phase == Phase::Stalled).await;
    assert_eq!(rig.change(json!({"power": "Off"})).await.phase, Phase::Off);
    rig.agent.notes().job = None;
    rig.change(json!({"power": "On", "stallInstall": false})).await;
    let truth = rig.until(|truth| truth.phase == Phase::NoBootDevice).await;
    assert_eq!((truth.disk_touched, truth.image, rig.agent.saw("/install/result")), (true, None, 0));
}

#[tokio::test]
async fn a_network_boot_that_goes_wrong_falls_through_and_says_why() {
    let rig = rig(json!({}), "demo.raw.gz").await;
    rig.agent.notes().wrong_kernel = true;
    for (lease, seconds, cause) in [
        (Some(rig.network.host(100)), 60, "is not the vmlinuz"),
        (Some(Ipv4Addr::UNSPECIFIED), 60, "0.0.0.0 is not a loopback address"),
        (None, 1, "no DHCP lease"),
    ] {
        rig.agent.notes().lease = lease;
        rig.change(json!({"pxeSeconds": seconds, "reboot": true, "power": "On"})).await;
        let truth = rig.until(|truth| truth.phase == Phase::NoBootDevice).await;
        assert!(truth.boot_error.as_ref().unwrap().contains(cause), "{truth:?}");
        assert_eq!((truth.installer_boots, truth.disk_touched, truth.address), (0, false, None));
    }
}
