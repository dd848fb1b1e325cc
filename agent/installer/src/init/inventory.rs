//! The NICs, processors and memory that the kernel sees.

use std::{collections::BTreeSet, fs, path::Path};

use rackwright_protocol::hardware::{Cpu, Nic};

use super::sysfs::{children, name, read};

const ETHERNET: &str = "1";

/// The Ethernet ports, by name. A speed is known only while a port is up and has a link.
pub fn nics(sys: &Path) -> Vec<Nic> {
    let describe = |port: &Path| {
        let is_port = port.join("device").exists() && read(port, "type")? == ETHERNET;
        is_port.then_some(Nic {
            name: name(port)?.into(),
            mac: read(port, "address")?.parse().ok()?,
            speed_mbps: read(port, "speed").and_then(|speed| speed.parse().ok()).filter(|speed| *speed > 0),
        })
    };
    children(sys.join("class/net")).iter().filter_map(|port| describe(port)).collect()
}

pub fn has_link(sys: &Path, nic: &Nic) -> bool {
    read(&sys.join("class/net").join(&nic.name), "carrier").is_some_and(|carrier| carrier == "1")
}

pub fn cpu(cpuinfo: &str) -> Cpu {
    let values = |key: &'static str| {
        let fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.filter(move |(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    };
    let count = |count: usize| u32::try_from(count).ok().filter(|count| *count > 0);
    Cpu {
        arch: Some(std::env::consts::ARCH.into()),
        model: values("model name").next().map(String::from),
        sockets: count(values("physical id").collect::<BTreeSet<_>>().len()),
        threads: count(values("processor").count()),
    }
}

/// What is plugged in, as a BMC would count it. Without SMBIOS, what the kernel can use, which is a little less.
pub fn memory_mebibytes(sys: &Path, meminfo: &str) -> Option<u64> {
    let entries = children(sys.join("firmware/dmi/entries"));
    let modules = entries.iter().filter(|entry| name(entry).is_some_and(|name| name.starts_with("17-")));
    let installed: u64 =
        modules.filter_map(|entry| module_mebibytes(&fs::read(entry.join("raw")).ok()?)).sum();
    let total = meminfo.lines().find_map(|line| line.strip_prefix("MemTotal:")?.split_whitespace().next());
    let usable = total.and_then(|kib| kib.parse::<u64>().ok()).map_or(0, |kib| kib >> 10);
    Some(installed.max(usable)).filter(|size| *size > 0)
}

/// From an SMBIOS memory device (DSP0134, section 7.18.5). Sizes in KiB are those of flash chips.
fn module_mebibytes(record: &[u8]) -> Option<u64> {
    match u16::from_le_bytes(*record.get(0x0c..)?.first_chunk()?) {
        0x7fff => Some(u32::from_le_bytes(*record.get(0x1c..)?.first_chunk()?).into()),
        0x8000.. => None,
        size => Some(size.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(sys: &Path, file: &str, content: &[u8]) {
        fs::create_dir_all(sys.join(file).parent().unwrap()).unwrap();
        fs::write(sys.join(file), content).unwrap();
    }

    #[test]
    fn only_ethernet_ports_count_and_one_without_a_link_has_no_speed() {
        let sys = tempfile::tempdir().unwrap();
        for (port, kind, speed) in
            [("bond0", "1", "1"), ("eth0", "1", "-1"), ("eth1", "1", "25000"), ("ib0", "32", "1")]
        {
            let hardware = if port == "bond0" { "bonding" } else { "device" };
            for (file, value) in
                [("type", kind), ("speed", speed), ("address", "02:00:00:00:00:01"), (hardware, "")]
            {
                write(sys.path(), &format!("class/net/{port}/{file}"), value.as_bytes());
            }
        }
        let found: Vec<_> = nics(sys.path()).into_iter().map(|nic| (nic.name, nic.speed_mbps)).collect();
        assert_eq!(found, [("eth0".into(), None), ("eth1".into(), Some(25_000))]);
    }

    #[test]
    fn threads_and_sockets_are_counted() {
        let thread = |number| {
            format!("processor\t: {number}\nmodel name\t: Xeon: 8\nphysical id\t: {}\n\n", number / 3)
        };
        let Cpu { model, sockets, threads, .. } = cpu(&(0..6).map(thread).collect::<String>());
        assert_eq!((model.as_deref(), sockets, threads), (Some("Xeon: 8"), Some(2), Some(6)));
    }

    #[test]
    fn memory_is_the_sum_of_the_modules() {
        let (sys, meminfo) = (tempfile::tempdir().unwrap(), "MemTotal:  2048000 kB\n");
        assert_eq!(memory_mebibytes(sys.path(), meminfo), Some(2000));
        for (slot, size) in [16_384u16, 0, 0xffff, 0x7fff].into_iter().enumerate() {
            let record = [&[0; 12][..], &size.to_le_bytes(), &[0; 14], &65_536u32.to_le_bytes()].concat();
            write(sys.path(), &format!("firmware/dmi/entries/17-{slot}/raw"), &record);
        }
        assert_eq!(memory_mebibytes(sys.path(), meminfo), Some(16_384 + 65_536));
    }
}
