//! The resources that only describe. The hardware is invented.

use serde_json::{Value, json};

use super::{
    ROOT, board, dell, health, owner, paths,
    reply::{collection, healthy, link, resource},
    software, system,
};
use crate::{
    config::{AccountStyle, GpuPlace, Raid},
    disk,
    model::Server,
};

/// Of the parts.
pub const MANUFACTURER: &str = "Figment Systems";
const USB_NIC: &str = "ToManager";
pub const CPU_MODEL: &str = "Figment F32 2.8 GHz";
const SYSTEM: &str = "/redfish/v1/Systems/1";
pub const CHASSIS: &str = "/redfish/v1/Chassis/1";
pub const MANAGER: &str = "/redfish/v1/Managers/1";

pub fn service_root(server: &Server) -> Value {
    let mut body = json!({
        "RedfishVersion": "1.15.0",
        "UUID": server.identity.bmc_uuid,
        "Product": server.profile.model,
        "Links": {},
    });
    if server.profile.session_service {
        body["SessionService"] = link(&format!("{ROOT}/SessionService"));
        body["Links"]["Sessions"] = link(&format!("{ROOT}/SessionService/Sessions"));
    }
    let shape = server.profile.shape();
    if let Some(vendor) = shape.root_vendor {
        body["Vendor"] = vendor.into();
    }
    if let Some(key) = shape.oem_key {
        body["Oem"] = json!({key: {}});
    }
    let accounts = (server.profile.accounts != AccountStyle::None).then_some("AccountService");
    for name in ["Systems", "Chassis", "Managers", "TaskService", "UpdateService"].into_iter().chain(accounts)
    {
        body[name] = link(&format!("{ROOT}/{name}"));
    }
    resource(ROOT, "ServiceRoot.v1_11_0", "Root Service", body)
}

pub fn document(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let below = |name: &str| link(&format!("{path}/{name}"));
    let part = |schema: &str, name: &str, mut body: Value| {
        body["Status"] = healthy();
        resource(path, schema, name, body)
    };
    let identity = &server.identity;
    let shape = server.profile.shape();
    let nics: &[&str] = if server.profile.hide_macs { &[] } else { &shape.nics };
    let gpus = || board::gpus(server, GpuPlace::Processors);
    let hosts = || board::first(server, board::BOARD).chain(paths::hosts(server));
    let links = |name: &str| -> Value {
        paths::hosts(server).map(|id| link(&format!("{ROOT}/{name}/{id}"))).collect()
    };
    Some(match parts {
        [] => service_root(server),
        ["Systems"] => collection(path, "ComputerSystem", hosts()),
        ["Systems", "1", "EthernetInterfaces"] => {
            collection(path, "EthernetInterface", shape.usb_nic.then_some(&USB_NIC).into_iter().chain(nics))
        }
        ["Systems", "1", "EthernetInterfaces", USB_NIC] if shape.usb_nic => {
            let mut mac = identity.bmc_mac;
            mac.0[0] = 0x0e;
            let body = json!({"MACAddress": mac, "PermanentMACAddress": mac, "LinkStatus": "LinkDown"});
            part("EthernetInterface.v1_6_0", "Host Ethernet Interface", body)
        }
        ["Systems", "1", "EthernetInterfaces", id] => {
            let mac = identity.macs[nics.iter().position(|nic| nic == id)?].to_string().to_uppercase();
            let body = json!({"MACAddress": mac, "PermanentMACAddress": mac, "SpeedMbps": 25000, "LinkStatus": "LinkUp"});
            part("EthernetInterface.v1_6_0", &format!("NIC {id}"), body)
        }
        ["Systems", "1", "Processors"] => {
            collection(path, "Processor", ["1".to_owned()].into_iter().chain(gpus()))
        }
        ["Systems", "1", "Processors", "1"] => {
            let body = json!({
                "Socket": "CPU 1",
                "ProcessorType": "CPU",
                "ProcessorArchitecture": "x86",
                "InstructionSet": "x86-64",
                "Manufacturer": MANUFACTURER,
                "Model": CPU_MODEL,
                "MaxSpeedMHz": 2800,
                "TotalCores": 32,
                "TotalThreads": 64,
            });
            part("Processor.v1_9_0", "CPU 1", body)
        }
        ["Systems", "1", "Processors", id] if gpus().any(|gpu| gpu == *id) => board::processor(path, id),
        ["Systems", "1", "Memory"] => collection(path, "Memory", [1, 2]),
        ["Systems", "1", "Memory", id @ ("1" | "2")] => part(
            "Memory.v1_10_0",
            &format!("DIMM {id}"),
            json!({"CapacityMiB": 65536, "MemoryDeviceType": "DDR4"}),
        ),
        ["Systems", "1", "SecureBoot"] => {
            let body = json!({"SecureBootEnable": server.profile.secure_boot, "SecureBootMode": "UserMode"});
            resource(path, "SecureBoot.v1_1_0", "UEFI Secure Boot", body)
        }
        ["Systems", "1", "Storage"] => collection(path, "Storage", (!server.profile.hide_disks).then_some(1)),
        ["Systems", "1", "Storage", "1"] => {
            let mut body = json!({"Drives": [below("Drives/1")]});
            if server.profile.raid != Raid::None {
                body["StorageControllers"] =
                    json!([{"MemberId": "0", "SupportedRAIDTypes": ["RAID0", "RAID1"]}]);
                body["Volumes"] = below("Volumes");
            }
            part("Storage.v1_9_0", "SATA", body)
        }
        ["Systems", "1", "Storage", "1", "Volumes"] if server.profile.raid != Raid::None => {
            collection(path, "Volume", (server.profile.raid == Raid::Volume).then_some(1))
        }
        ["Systems", "1", "Storage", "1", "Volumes", "1"] if server.profile.raid == Raid::Volume => {
            part("Volume.v1_5_0", "Volume 1", json!({"RAIDType": "RAID0", "CapacityBytes": disk::SIZE}))
        }
        ["Systems", "1", "Storage", "1", "Drives", "1"] => {
            let body = json!({
                "Manufacturer": MANUFACTURER,
                "Model": disk::MODEL,
                "SerialNumber": identity.disk_serial,
                "CapacityBytes": disk::SIZE,
                "BlockSizeBytes": disk::SECTOR,
                "MediaType": "SSD",
                "Protocol": "SATA",
            });
            part("Drive.v1_11_0", "Disk 1", body)
        }
        ["Chassis"] => collection(path, "Chassis", hosts()),
        ["Chassis", "1"] => {
            let mut body = json!({
                "ChassisType": "RackMount",
                "Links": {"ComputerSystems": [link(SYSTEM)], "ManagedBy": [link(MANAGER)]},
            });
            system::describe(server, &mut body);
            for name in health::links(server) {
                body[name] = below(name);
            }
            if server.profile.gpu_place == GpuPlace::PcieDevices {
                body["PCIeDevices"] = below("PCIeDevices");
            }
            resource(path, "Chassis.v1_14_0", "Chassis", body)
        }
        ["Managers"] => collection(path, "Manager", board::first(server, board::MANAGER).chain(["1".into()])),
        ["Managers", "1"] => {
            let mut body = json!({
                "ManagerType": "BMC",
                "Manufacturer": shape.manufacturer,
                "NetworkProtocol": below("NetworkProtocol"),
                "Model": "Figment BMC",
                "DateTime": format!("{:.0}", server.clock(jiff::Timestamp::now())),
                "UUID": identity.bmc_uuid,
                "FirmwareVersion": software::bmc_version(server),
                "Actions": {"#Manager.Reset": {
                    "target": format!("{path}/Actions/Manager.Reset"),
                    "ResetType@Redfish.AllowableValues": ["GracefulRestart", "ForceRestart"],
                }},
                "EthernetInterfaces": below("EthernetInterfaces"),
                "Links": {"ManagerForServers": links("Systems"), "ManagerForChassis": links("Chassis")},
            });
            if shape.jobs {
                dell::extend_manager(server, &mut body);
            }
            if owner(server, shape.log.0) == "Managers" {
                body["LogServices"] = below("LogServices");
            }
            if owner(server, shape.media.0) == "Managers" {
                body["VirtualMedia"] = below("VirtualMedia");
            }
            part("Manager.v1_10_0", "BMC", body)
        }
        ["Managers", "1", "EthernetInterfaces"] => collection(path, "EthernetInterface", [1]),
        ["Managers", "1", "EthernetInterfaces", "1"] => {
            let body =
                json!({"MACAddress": identity.bmc_mac, "IPv4Addresses": [{"Address": server.bmc_address}]});
            part("EthernetInterface.v1_6_0", "Management port", body)
        }
        _ => return None,
    })
}
