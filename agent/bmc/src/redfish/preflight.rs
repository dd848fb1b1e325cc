//! What decides whether a host can be installed: Secure Boot, and its storage.

use rackwright_protocol::hardware::MAX_DEVICES;
use serde_json::Value;

use super::{client::Client, inventory, json::Json};
use crate::{Controller, Error, error::tolerate};

impl Client {
    pub async fn enforces_secure_boot(&mut self, path: &str) -> Result<bool, Error> {
        let system = self.get(path).await?;
        let settings = self.get_leniently(self.follow(&system["SecureBoot"])).await?;
        // `SecureBootCurrentBoot` is of the last boot. Without a platform key nothing is rejected.
        let has_no_key = matches!(settings["SecureBootMode"].as_str(), Some("SetupMode" | "AuditMode"));
        Ok(settings["SecureBootEnable"] == true && !has_no_key)
    }

    pub async fn storage(&mut self, path: &str) -> Result<Vec<Controller>, Error> {
        let system = self.get(path).await?;
        let Some(collection) = self.follow(&system["Storage"]) else { return Ok(Vec::new()) };
        let mut controllers = Vec::new();
        for member in bounded(self.members(&collection).await?)? {
            let storage = self.get(&member).await?;
            let mut drives = Vec::new();
            let mut has_nvme = false;
            for drive in bounded(self.linked(&storage["Drives"]).await?)? {
                let drive = self.get(&drive).await?;
                has_nvme |= drive["Protocol"] == "NVMe";
                drives.extend((!drive.is_absent()).then(|| inventory::disk(&drive)).flatten());
            }
            // NVMe drives may be listed under a controller that they bypass.
            let raid = !has_nvme && self.offers_raid(&storage).await?;
            let volumes = tolerate(self.volumes(&storage).await, Error::is_answer)?.flatten();
            controllers.push(Controller { raid, drives, volumes });
        }
        Ok(controllers)
    }

    async fn offers_raid(&mut self, storage: &Value) -> Result<bool, Error> {
        let offers = |controller: &Value| {
            controller["SupportedRAIDTypes"].strings().iter().any(|it| it.starts_with("RAID"))
        };
        if storage["StorageControllers"].items().iter().any(offers) {
            return Ok(true);
        }
        let linked = bounded(self.linked(&storage["Controllers"]).await?)?;
        Ok(self.gather(linked, |controller| Some(offers(controller))).await?.contains(&true))
    }

    async fn volumes(&mut self, storage: &Value) -> Result<Option<Vec<Option<u64>>>, Error> {
        let Some(collection) = self.follow(&storage["Volumes"]) else { return Ok(None) };
        let mut sizes = Vec::new();
        for volume in bounded(self.members(&collection).await?)? {
            sizes.push(self.get(&volume).await?["CapacityBytes"].positive());
        }
        Ok(Some(sizes))
    }
}

/// Part of a list would prove nothing.
fn bounded(paths: Vec<String>) -> Result<Vec<String>, Error> {
    if paths.len() > MAX_DEVICES {
        return Err(Error::Malformed(format!("it lists over {MAX_DEVICES} storage devices")));
    }
    Ok(paths)
}
