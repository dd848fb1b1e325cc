//! A host's processors, GPUs, memory, NICs and disks.

use std::collections::HashSet;

use rackwright_protocol::{
    Mac,
    hardware::{Cpu, Disk, Gpu, Hardware, MAX_DEVICES, Nic},
};
use serde_json::Value;

use super::{client::Client, json::Json, link};
use crate::{Error, placeholder};

impl Client {
    pub async fn hardware(&mut self, path: &str) -> Result<Hardware, Error> {
        let system = self.system_again(path).await?;
        self.learned.outline(path, &system);
        let sorted = self.parts(&system["Processors"], |it| Some((processor(it), gpu(it)))).await?;
        let (processors, gpus): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
        let processors: Vec<Cpu> = processors.into_iter().flatten().collect();
        let mut gpus: Vec<Gpu> = gpus.into_iter().flatten().collect();
        // The summary may count GPUs too.
        let mut cpu = cpu(&system["ProcessorSummary"], &processors);
        if !gpus.is_empty() && !processors.is_empty() {
            cpu.sockets = u32::try_from(processors.len()).ok();
        }
        // A host that lists GPUs lists those of its board.
        if gpus.is_empty() {
            for collection in self.board_processors(path, &system).await? {
                gpus.extend(self.parts(&collection, gpu).await?);
            }
            gpus.truncate(MAX_DEVICES);
        }
        if gpus.is_empty() {
            gpus = self.pcie_gpus(&system).await?;
        }
        let manager = self.own_manager(&system, Error::is_answer).await?;
        let mut nics = self.parts(&system["EthernetInterfaces"], nic).await?;
        let mut macs = HashSet::new();
        nics.retain(|nic| macs.insert(nic.mac));
        Ok(Hardware {
            bios_version: system["BiosVersion"].text(),
            bmc_version: manager.and_then(|(_, manager)| manager["FirmwareVersion"].text()),
            cpu,
            memory_mebibytes: self.memory(&system).await?,
            nics,
            disks: self.disks(&system).await?,
            gpus,
        })
    }

    async fn parts<T>(
        &mut self,
        collection: &Value,
        pick: impl Fn(&Value) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let mut members = self.members_leniently(self.follow(collection)).await?;
        members.truncate(MAX_DEVICES);
        self.gather(members, pick).await
    }

    async fn memory(&mut self, system: &Value) -> Result<Option<u64>, Error> {
        let total = &system["MemorySummary"]["TotalSystemMemoryGiB"];
        let gibibytes = total.as_f64().or_else(|| total.positive::<u32>().map(f64::from));
        if let Some(gibibytes) = gibibytes.filter(|gibibytes| (0.001..1e9).contains(gibibytes)) {
            return Ok(Some((gibibytes * 1024.0).round() as u64));
        }
        let size = |module: &Value| module["CapacityMiB"].positive::<u32>().filter(|_| !module.is_absent());
        Ok(self.parts(&system["Memory"], size).await?.into_iter().map(u64::from).reduce(|a, b| a + b))
    }

    async fn disks(&mut self, system: &Value) -> Result<Vec<Disk>, Error> {
        let endpoint = self.endpoint();
        let drive_paths = |storage: &Value| {
            let links = storage["Drives"].items().iter().take(MAX_DEVICES);
            Some(links.filter_map(|drive| link::resolve(endpoint, drive.href()?)).collect::<Vec<_>>())
        };
        let mut seen = HashSet::new();
        let drives = self.parts(&system["Storage"], drive_paths).await?.into_iter().flatten();
        let drives = drives.filter(|path| seen.insert(link::key(path))).take(MAX_DEVICES).collect();
        let disks = self.gather(drives, disk).await?;
        if !disks.is_empty() {
            return Ok(disks);
        }
        // SimpleStorage lists the same disks again, with less detail.
        let devices = |controller: &Value| {
            Some(controller["Devices"].items().iter().filter_map(disk).take(MAX_DEVICES).collect::<Vec<_>>())
        };
        Ok(self
            .parts(&system["SimpleStorage"], devices)
            .await?
            .into_iter()
            .flatten()
            .take(MAX_DEVICES)
            .collect())
    }
}

fn nic(interface: &Value) -> Option<Nic> {
    let name = interface["Id"].text().or_else(|| interface["Name"].text());
    let leads_to_bmc = interface["Links"]["HostInterface"].href().is_some()
        || name.as_deref().is_some_and(|name| name.eq_ignore_ascii_case("ToManager"));
    if leads_to_bmc {
        return None;
    }
    let address = |key: &str| interface[key].as_str()?.parse().ok().filter(|mac: &Mac| mac.is_usable());
    // The current address is the one that DHCP will see. iLO 4 spells it the second way.
    let mac = ["MACAddress", "MacAddress", "PermanentMACAddress"].into_iter().find_map(address)?;
    Some(Nic {
        name: name.unwrap_or_else(|| mac.to_hex()),
        mac,
        speed_mbps: interface["SpeedMbps"].positive(),
    })
}

fn processor(processor: &Value) -> Option<Cpu> {
    if processor.is_absent() || processor["ProcessorType"].as_str().is_some_and(|kind| kind != "CPU") {
        return None;
    }
    let arch = match (processor["InstructionSet"].as_str(), processor["ProcessorArchitecture"].as_str()) {
        (Some("x86-64"), _) | (_, Some("x86")) => Some("x86_64"),
        (Some("ARM-A64"), _) | (None, Some("ARM")) => Some("aarch64"),
        _ => None,
    };
    Some(Cpu {
        arch: arch.map(str::to_owned),
        model: processor["Model"].text(),
        sockets: Some(1),
        threads: processor["TotalThreads"].positive(),
    })
}

fn gpu(processor: &Value) -> Option<Gpu> {
    (processor["ProcessorType"] == "GPU" && !processor.is_absent())
        .then(|| Gpu { vendor: processor["Manufacturer"].text(), model: processor["Model"].text() })
}

fn cpu(summary: &Value, processors: &[Cpu]) -> Cpu {
    let sum = |part: fn(&Cpu) -> Option<u32>| processors.iter().filter_map(part).reduce(u32::saturating_add);
    Cpu {
        arch: processors.iter().find_map(|cpu| cpu.arch.clone()),
        // Supermicro's summary names only the family.
        model: processors.iter().find_map(|cpu| cpu.model.clone()).or_else(|| summary["Model"].text()),
        sockets: summary["Count"].positive().or_else(|| sum(|cpu| cpu.sockets)),
        threads: summary["LogicalProcessorCount"].positive().or_else(|| sum(|cpu| cpu.threads)),
    }
}

pub(super) fn disk(drive: &Value) -> Option<Disk> {
    let is_wwn = |id: &&Value| matches!(id["DurableNameFormat"].as_str(), Some("NAA" | "EUI" | "NGUID"));
    let mut wwns = drive["Identifiers"].items().iter().filter(is_wwn);
    let disk = Disk {
        name: drive["Name"].text().or_else(|| drive["Id"].text()).unwrap_or_default(),
        vendor: drive["Manufacturer"].text(),
        model: drive["Model"].text(),
        serial: drive["SerialNumber"].as_str().and_then(placeholder::serial),
        wwn: wwns.find_map(|id| placeholder::serial(id["DurableName"].as_str()?)),
        size_bytes: drive["CapacityBytes"].positive(),
        rotational: match drive["MediaType"].as_str() {
            Some("HDD" | "SMR") => Some(true),
            Some("SSD") => Some(false),
            _ => None,
        },
    };
    let is_empty_bay = disk.model.is_none() && disk.serial.is_none() && disk.size_bytes.is_none();
    (!drive.is_absent() && !is_empty_bay).then_some(disk)
}
