//! GPUs that are listed only as PCIe devices.

use rackwright_protocol::hardware::{Gpu, MAX_DEVICES};
use serde_json::Value;

use super::{client::Client, json::Json, systems::is_shared};
use crate::Error;

/// The BMC's own video chip is a display controller too, but has none of these.
const HINTS: &[&str] = &["gpu", "nvidia", "amd", "ati", "radeon", "instinct", "habana", "gaudi"];
const CLASSES: &[&str] = &["DisplayController", "ProcessingAccelerators"];

impl Client {
    pub(super) async fn pcie_gpus(&mut self, system: &Value) -> Result<Vec<Gpu>, Error> {
        let mut devices = self.linked(&system["PCIeDevices"]).await?;
        if devices.is_empty() {
            let chassis = self.get_leniently(self.linked_chassis(system)).await?;
            if !is_shared(&chassis) {
                devices = self.linked(or(&chassis["PCIeDevices"], &chassis["Links"]["PCIeDevices"])).await?;
            }
        }
        devices.truncate(MAX_DEVICES);
        let mut gpus = Vec::new();
        for path in devices {
            let device = self.get_leniently(Some(path)).await?;
            if device.is_absent() || !hints_at_gpu(&device) {
                continue;
            }
            // The same makers sell NICs and bridges, and risers are named after the GPUs that they carry.
            let functions =
                self.linked(or(&device["PCIeFunctions"], &device["Links"]["PCIeFunctions"])).await?;
            let function = self.get_leniently(functions.into_iter().next()).await?;
            let is_gpu = match function["DeviceClass"].as_str() {
                Some(class) => CLASSES.contains(&class),
                None => device["Id"].as_str().is_some_and(|id| id.starts_with("GPU")),
            };
            if is_gpu {
                gpus.push(Gpu {
                    vendor: or(&device["Manufacturer"], &device["Oem"]["Supermicro"]["GPUVendor"]).text(),
                    model: device["Model"].text().or_else(|| device["Name"].text()),
                });
            }
        }
        Ok(gpus)
    }
}

fn or<'a>(first: &'a Value, second: &'a Value) -> &'a Value {
    if first.is_null() { second } else { first }
}

fn hints_at_gpu(device: &Value) -> bool {
    let texts = ["Id", "Name", "Description", "Manufacturer", "Model"].map(|key| device[key].as_str());
    let mut words =
        texts.into_iter().flatten().flat_map(|text| text.split(|c: char| !c.is_ascii_alphabetic()));
    words.any(|word| HINTS.iter().any(|hint| word.eq_ignore_ascii_case(hint)))
}
