//! GPUs that are not among the host's processors: on a board of their own, or only among the PCIe devices.

use serde_json::{Value, json};

use super::{
    ROOT,
    inventory::{CHASSIS, MANUFACTURER},
    reply::{Outcome, Reply, collection, healthy, link, resource},
};
use crate::{config::GpuPlace, model::Server, truth::Power};

/// The id of the board's system, and of its chassis.
pub const BOARD: &str = "HGX_Baseboard_0";
pub const MANAGER: &str = "HGX_BMC_0";
const GPU_MODEL: &str = "Figment G80";

/// The ids of the GPUs, if they show in this `place`.
pub fn gpus(server: &Server, place: GpuPlace) -> impl Iterator<Item = String> + use<> {
    let count = if server.profile.gpu_place == place { server.profile.gpus } else { 0 };
    (1..=count).map(|number| format!("GPU{number}"))
}

pub fn processor(path: &str, id: &str) -> Value {
    let body = json!({"ProcessorType": "GPU", "Manufacturer": MANUFACTURER, "Model": GPU_MODEL, "Status": healthy()});
    resource(path, "Processor.v1_9_0", id, body)
}

/// `id`, to be listed before the host's own, if there is a board.
pub fn first(server: &Server, id: &str) -> impl Iterator<Item = String> + use<> {
    (server.profile.gpu_place == GpuPlace::Board).then(|| id.to_owned()).into_iter()
}

pub fn document(server: &Server, path: &str, parts: &[&str]) -> Outcome<Option<Value>> {
    if server.profile.gpu_place != GpuPlace::Board {
        return Ok(None);
    }
    if server.power() == Power::Off {
        return Err(Reply::error(503, "ServiceTemporarilyUnavailable", &["30"]));
    }
    let one = |collection: &str, id: &str| json!([link(&format!("{ROOT}/{collection}/{id}"))]);
    let (schema, mut body) = match parts {
        ["Systems", BOARD] => (
            "ComputerSystem.v1_17_0",
            json!({
                "SystemType": "Physical",
                "PowerState": "On",
                "UUID": uuid::Uuid::from_u128(server.identity.uuid.as_u128() ^ (0xffff << 112)),
                "Processors": link(&format!("{path}/Processors")),
                "Links": {"Chassis": one("Chassis", BOARD), "ManagedBy": one("Managers", MANAGER)},
            }),
        ),
        ["Systems", BOARD, "Processors"] => {
            return Ok(Some(collection(path, "Processor", gpus(server, GpuPlace::Board))));
        }
        ["Systems", BOARD, "Processors", id] => {
            return Ok(gpus(server, GpuPlace::Board).find(|gpu| gpu == id).map(|_| processor(path, id)));
        }
        ["Chassis", BOARD] => (
            "Chassis.v1_14_0",
            json!({"ChassisType": "Zone", "Links": {"ComputerSystems": one("Systems", BOARD)}}),
        ),
        ["Managers", MANAGER] => (
            "Manager.v1_10_0",
            json!({
                "ManagerType": "BMC",
                "FirmwareVersion": "HGX-22.10-1",
                "Links": {"ManagerForServers": one("Systems", BOARD)},
            }),
        ),
        _ => return Ok(None),
    };
    (body["Manufacturer"], body["Status"]) = ("Figment Graphics".into(), healthy());
    Ok(Some(resource(path, schema, parts[1], body)))
}

/// The ids of the PCIe devices. The BMC's own video chip is a display controller too, but no GPU.
fn devices(server: &Server) -> impl Iterator<Item = String> {
    ["NIC1", "Video"].map(String::from).into_iter().chain(gpus(server, GpuPlace::PcieDevices))
}

pub fn device_links(server: &Server) -> Value {
    devices(server).map(|id| link(&format!("{CHASSIS}/PCIeDevices/{id}"))).collect()
}

/// `parts` is the path below `PCIeDevices`.
pub fn pcie(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let Some((id, below)) = parts.split_first() else {
        return Some(collection(path, "PCIeDevice", devices(server)));
    };
    let (maker, model, class, vendor) = match devices(server).find(|known| known == id)?.as_str() {
        "NIC1" => (MANUFACTURER, "Figment N25", "NetworkController", "0x15b3"),
        "Video" => ("ASPEED Technology, Inc.", "ASPEED Graphics Family", "DisplayController", "0x1a03"),
        _ => (MANUFACTURER, GPU_MODEL, "DisplayController", "0x10de"),
    };
    Some(match below {
        [] => {
            let functions = link(&format!("{path}/PCIeFunctions"));
            let body = json!({"Manufacturer": maker, "Model": model, "PCIeFunctions": functions, "Status": healthy()});
            resource(path, "PCIeDevice.v1_5_0", id, body)
        }
        ["PCIeFunctions"] => collection(path, "PCIeFunction", [1]),
        ["PCIeFunctions", "1"] => {
            let body = json!({"FunctionType": "Physical", "DeviceClass": class, "VendorId": vendor, "Status": healthy()});
            resource(path, "PCIeFunction.v1_2_3", id, body)
        }
        _ => return None,
    })
}
