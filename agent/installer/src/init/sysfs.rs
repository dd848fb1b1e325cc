//! What the kernel knows about the hardware. Devices come and go, so an unreadable file is an unknown value.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rackwright_installer::BlockDevice;
use rackwright_protocol::{Uuid, text};

pub fn children(folder: PathBuf) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn tidy(bytes: &[u8]) -> Option<String> {
    Some(text::clean(&String::from_utf8_lossy(bytes), 256)).filter(|value| !value.is_empty())
}

pub fn read(folder: &Path, file: &str) -> Option<String> {
    tidy(&fs::read(folder.join(file)).ok()?)
}

pub fn name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

pub fn modaliases(sys: &Path) -> Vec<String> {
    let devices = children(sys.join("bus")).into_iter().flat_map(|bus| children(bus.join("devices")));
    devices.filter_map(|device| read(&device, "modalias")).collect()
}

pub fn uuid(sys: &Path) -> Option<Uuid> {
    read(sys, "class/dmi/id/product_uuid")?.parse().ok()
}

/// NVMe controllers start in the background, and show their disks only when they are live.
pub fn nvme_is_starting(sys: &Path) -> bool {
    let mut states =
        children(sys.join("class/nvme")).into_iter().filter_map(|controller| read(&controller, "state"));
    states.any(|state| matches!(&*state, "new" | "resetting" | "connecting"))
}

pub fn disks(sys: &Path) -> Vec<BlockDevice> {
    children(sys.join("block")).iter().filter_map(|block| disk(block)).collect()
}

fn disk(block: &Path) -> Option<BlockDevice> {
    let is_set = |file| read(block, file).is_some_and(|value| value == "1");
    // Loop, RAM and mapped devices have no hardware behind them.
    let device = block.join("device").canonicalize().ok()?;
    // One path to a multipath NVMe namespace, which has an entry of its own.
    if is_set("hidden") {
        return None;
    }
    let node = format!("/dev/{}", name(block)?);
    let hctl = name(&device).filter(|name| name.split(':').count() == 4).map(String::from);
    let wwid = read(block, "wwid").or_else(|| read(&device, "wwid"));
    Some(BlockDevice {
        path: node.clone().into(),
        name: node,
        aliases: by_path(block, &device, hctl.as_deref()).unwrap_or_default(),
        // This file counts 512 bytes whatever the sector size.
        size_bytes: read(block, "size")?.parse::<u64>().ok()?.checked_mul(512)?,
        sector_size: read(block, "queue/logical_block_size")?.parse().ok()?,
        model: ata_model(&device).or_else(|| read(&device, "model")),
        vendor: read(&device, "vendor"),
        serial: read(block, "serial")
            .or_else(|| read(&device, "serial"))
            .or_else(|| tidy(fs::read(device.join("vpd_pg80")).ok()?.get(4..)?)),
        // For a disk without a WWN, the kernel makes an identifier up from its model and serial.
        wwn: wwid.filter(|wwid| wwid.starts_with("naa.") || wwid.starts_with("eui.")),
        hctl,
        rotational: is_set("queue/rotational"),
        // USB hard disks and some BMCs' virtual media claim to be fixed.
        removable: (is_set("removable") && !is_adaptec_array(&device))
            || device.ancestors().filter_map(name).any(|part| numbered(part, "usb")),
        read_only: is_set("ro"),
    })
}

/// Their driver marks them removable, so that the kernel keeps no partition table of theirs.
fn is_adaptec_array(device: &Path) -> bool {
    let host = device.ancestors().find(|part| name(part).is_some_and(|name| numbered(name, "host")));
    let driver = host.and_then(|host| read(&host.join("scsi_host").join(name(host)?), "proc_name"));
    driver.as_deref() == Some("aacraid") && read(device, "type").as_deref() == Some("0")
}

fn numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// SCSI cuts a SATA disk's model to 16 characters. Its IDENTIFY data has all 40, in swapped pairs.
fn ata_model(device: &Path) -> Option<String> {
    let page = fs::read(device.join("vpd_pg89")).ok()?;
    let (pairs, _) = page.get(60 + 54..60 + 94)?.as_chunks();
    tidy(&pairs.iter().flat_map(|[low, high]| [*high, *low]).collect::<Vec<_>>())
}

/// udev's names for the disk by its place.
fn by_path(block: &Path, device: &Path, hctl: Option<&str>) -> Option<Vec<String>> {
    let is_pci = |name: &&str| name.len() == 12 && name.split([':', '.']).map(str::len).eq([4, 2, 2, 1]);
    let pci = device.ancestors().filter_map(name).find(is_pci)?;
    let below = |prefix: &str| {
        device.ancestors().find(|part| name(part).is_some_and(|name| name.starts_with(prefix)))
    };
    let places = if ["usb", "rport-", "session"].into_iter().any(|bus| below(bus).is_some()) {
        return None;
    } else if let Some(end) = below("end_device-") {
        vec![format!("-sas-{}-lun-{}", sas_place(end)?, hctl?.rsplit(':').next()?)]
    } else if let Some(port) = below("ata") {
        let port = read(&port.join("ata_port").join(name(port)?), "port_no")?;
        // Since version 246, udev also names the device on the port, or its place behind a multiplier.
        let newer = match hctl?.split(':').collect::<Vec<_>>()[..] {
            [_, "0", target, _] => format!("-ata-{port}.{target}"),
            [_, bus, ..] => format!("-ata-{port}.{bus}.0"),
            _ => return None,
        };
        vec![format!("-ata-{port}"), newer]
    } else if let Some(hctl) = hctl {
        // udev numbers hosts from the first of their controller.
        let host = below("host")?;
        let hosts = children(host.parent()?.into());
        let first =
            hosts.iter().filter_map(|host| name(host)?.strip_prefix("host")?.parse::<u32>().ok()).min()?;
        let (number, rest) = hctl.split_once(':')?;
        vec![format!("-scsi-{}:{rest}", number.parse::<u32>().ok()?.checked_sub(first)?)]
    } else if let Some(namespace) = read(block, "nsid") {
        vec![format!("-nvme-{namespace}")]
    } else {
        below("virtio").map(|_| vec![String::new()])?
    };
    Some(places.iter().map(|place| format!("/dev/disk/by-path/pci-{pci}{place}")).collect())
}

/// A SAS disk's phy, on the controller or on an expander; on a wide port, its address.
fn sas_place(end_device: &Path) -> Option<String> {
    let attribute = |device: &Path, class, file| read(&device.join(class).join(name(device)?), file);
    let port = end_device.parent()?;
    if attribute(port, "sas_port", "num_phys")? != "1" {
        return attribute(end_device, "sas_device", "sas_address");
    }
    let expander = attribute(port.parent()?, "sas_device", "sas_address");
    let expander = expander.map(|address| format!("exp{address}-")).unwrap_or_default();
    Some(format!("{expander}phy{}", attribute(end_device, "sas_device", "phy_identifier")?))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn add(sys: &Path, name: &str, device: Option<&str>, files: &[(&str, &[u8])]) {
        let block = sys.join("block").join(name);
        fs::create_dir_all(block.join("queue")).unwrap();
        if let Some(device) = device {
            let device = sys.join("devices/pci0000:00").join(device);
            fs::create_dir_all(&device).unwrap();
            symlink(device, block.join("device")).unwrap();
        }
        fs::write(block.join("size"), "2048\n").unwrap();
        fs::write(block.join("queue/logical_block_size"), "512\n").unwrap();
        for (file, content) in files {
            fs::write(block.join(file), content).unwrap();
        }
    }

    #[test]
    fn disks_are_read_and_usb_ones_count_as_removable() {
        let sys = tempfile::tempdir().unwrap();
        let sys = sys.path();
        add(sys, "loop0", None, &[]);
        add(sys, "nvme0c0n1", Some("0000:00:04.0/nvme/nvme0"), &[("hidden", b"1\n")]);
        add(
            sys,
            "nvme1n1",
            Some("0000:00:05.0/nvme/nvme1"),
            &[("nsid", b"1\n"), ("wwid", b"nvme.8086-00\n")],
        );
        let raid: &[(&str, &[u8])] = &[
            ("device/model", b"PERC H730P      \n"),
            ("device/vpd_pg80", b"\0\x80\0\x06  S123"),
            ("device/wwid", b"naa.5000c500a1b2c3d4\n"),
            ("queue/logical_block_size", b"4096\n"),
        ];
        add(sys, "sda", Some("0000:00:02.0/0000:03:00.0/host6/target6:2:0/6:2:0:0"), raid);
        add(
            sys,
            "sdb",
            Some("0000:00:14.0/usb1/1-1/1-1:1.0/host7/target7:0:0/7:0:0:0"),
            &[("removable", b"0\n")],
        );

        let [nvme, raid, usb] = &disks(sys)[..] else { panic!("{:?}", disks(sys)) };
        assert_eq!((&*nvme.aliases[0], &nvme.wwn), ("/dev/disk/by-path/pci-0000:00:05.0-nvme-1", &None));
        let expected = BlockDevice {
            path: "/dev/sda".into(),
            name: "/dev/sda".into(),
            aliases: vec!["/dev/disk/by-path/pci-0000:03:00.0-scsi-0:2:0:0".into()],
            size_bytes: 1 << 20,
            sector_size: 4096,
            model: Some("PERC H730P".into()),
            serial: Some("S123".into()),
            wwn: Some("naa.5000c500a1b2c3d4".into()),
            hctl: Some("6:2:0:0".into()),
            ..BlockDevice::default()
        };
        assert_eq!(*raid, expected);
        assert!(usb.removable);
    }

    #[test]
    fn an_adaptec_array_is_fixed_whatever_it_says() {
        let sys = tempfile::tempdir().unwrap();
        let (sys, host) = (sys.path(), "0000:03:00.0/host0");
        add(
            sys,
            "sda",
            Some(&format!("{host}/target0:0:0/0:0:0:0")),
            &[("removable", b"1\n"), ("device/type", b"0\n")],
        );
        let class = sys.join("devices/pci0000:00").join(host).join("scsi_host/host0");
        fs::create_dir_all(&class).unwrap();
        for (driver, removable) in [("aacraid\n", false), ("ahci\n", true)] {
            fs::write(class.join("proc_name"), driver).unwrap();
            assert_eq!(disks(sys)[0].removable, removable);
        }
    }

    #[test]
    fn sata_and_sas_disks_have_udevs_paths() {
        let sys = tempfile::tempdir().unwrap();
        let sys = sys.path();
        let expander = "0000:18:00.0/host0/port-0:0/expander-0:0";
        let (port, direct) = (format!("{expander}/port-0:0:4"), "0000:18:00.0/host0/port-0:1");
        add(sys, "sda", Some("0000:00:17.0/ata3/host2/target2:0:0/2:0:0:0"), &[]);
        add(sys, "sdb", Some(&format!("{port}/end_device-0:0:4/target0:0:4/0:0:4:0")), &[]);
        add(sys, "sdc", Some(&format!("{direct}/end_device-0:1/target0:0:5/0:0:5:0")), &[]);
        for (file, value) in [
            ("0000:00:17.0/ata3/ata_port/ata3/port_no".into(), "1"),
            (format!("{expander}/sas_device/expander-0:0/sas_address"), "0x500056b3"),
            (format!("{port}/sas_port/port-0:0:4/num_phys"), "1"),
            (format!("{port}/end_device-0:0:4/sas_device/end_device-0:0:4/phy_identifier"), "12"),
            (format!("{direct}/sas_port/port-0:1/num_phys"), "1"),
            (format!("{direct}/end_device-0:1/sas_device/end_device-0:1/phy_identifier"), "7"),
        ] {
            let file = sys.join("devices/pci0000:00").join::<String>(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, value).unwrap();
        }
        let places = [
            "00:17.0-ata-1",
            "00:17.0-ata-1.0",
            "18:00.0-sas-exp0x500056b3-phy12-lun-0",
            "18:00.0-sas-phy7-lun-0",
        ];
        let aliases: Vec<_> = disks(sys).into_iter().flat_map(|disk| disk.aliases).collect();
        assert_eq!(aliases, places.map(|place| format!("/dev/disk/by-path/pci-0000:{place}")));
    }
}
