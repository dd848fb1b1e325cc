//! Which systems are hosts, and who they are.

use rackwright_protocol::{
    Uuid,
    bmc::Power,
    hardware::{Identity, is_usable_uuid},
};
use serde_json::Value;

use super::{client::Client, json::Json};
use crate::{Error, MAX_SYSTEMS, System, placeholder};

impl Client {
    pub async fn systems(&mut self) -> Result<Vec<System>, Error> {
        let Some(collection) = self.root.systems.clone() else { return Ok(Vec::new()) };
        let mut paths = self.members(&collection).await?;
        paths.sort();
        let (mut hosts, mut doubtful, mut failure) = (Vec::new(), Vec::new(), None);
        for path in paths {
            if hosts.len() == MAX_SYSTEMS {
                tracing::warn!(endpoint = %self.transport.endpoint, "ignoring systems after the first {MAX_SYSTEMS}");
                break;
            }
            match self.get(&path).await {
                Ok(body) => match kind(&body) {
                    Kind::Host => hosts.push(self.describe(path, &body).await?),
                    Kind::Doubtful => doubtful.push(self.describe(path, &body).await?),
                    Kind::Other => {}
                },
                Err(error) if error.is_answer() || matches!(error, Error::Unreachable(_)) => {
                    tracing::debug!(%error, "skipping a system");
                    failure.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        doubtful.truncate(MAX_SYSTEMS);
        match failure {
            _ if !hosts.is_empty() => Ok(hosts),
            // The unread one may be the host, and the doubtful one its GPU board.
            Some(error) => Err(error),
            None => Ok(doubtful),
        }
    }

    pub async fn state(&mut self, path: &str) -> Result<System, Error> {
        let body = self.get(path).await?;
        self.describe(path.to_owned(), &body).await
    }

    async fn describe(&mut self, path: String, system: &Value) -> Result<System, Error> {
        let mut own = identity(system);
        if own.uuid.is_none() || own.serial.is_none() || own.manufacturer.is_none() || own.model.is_none() {
            let chassis = system["Links"]["Chassis"].items().first().and_then(|link| self.follow(link));
            own = completed(own, &self.get_leniently(chassis).await?);
        }
        Ok(System { path, identity: own, power: power(system) })
    }
}

enum Kind {
    Host,
    /// A host only where there is no better candidate.
    Doubtful,
    Other,
}

fn kind(system: &Value) -> Kind {
    let resets = system["Actions"]["#ComputerSystem.Reset"].is_object();
    let boots = ["Boot", "Bios", "BiosVersion"].iter().any(|key| !system[key].is_null());
    match (resets, boots) {
        (true, true) => Kind::Host,
        (false, false) => Kind::Other,
        _ => Kind::Doubtful,
    }
}

/// Only a host that is fully off is `Off`: addresses are freed on that word.
pub fn power(system: &Value) -> Option<Power> {
    match system["PowerState"].as_str()?.to_ascii_lowercase().as_str() {
        "off" => Some(Power::Off),
        "on" | "poweringon" | "poweringoff" | "paused" => Some(Power::On),
        _ => None,
    }
}

fn identity(resource: &Value) -> Identity {
    let uuid = resource["UUID"].as_str().and_then(|text| Uuid::parse_str(text.trim()).ok());
    Identity {
        uuid: uuid.filter(|uuid| is_usable_uuid(*uuid)),
        manufacturer: resource["Manufacturer"].text(),
        model: resource["Model"].text(),
        serial: resource["SerialNumber"].as_str().and_then(placeholder::serial),
        sku: resource["SKU"].as_str().and_then(placeholder::serial),
    }
}

/// Fills gaps from the chassis. One that holds several hosts identifies none of them.
fn completed(own: Identity, chassis: &Value) -> Identity {
    let mut other = identity(chassis);
    if chassis["Links"]["ComputerSystems"].items().len() > 1 {
        other = Identity { manufacturer: other.manufacturer, ..Identity::default() };
    }
    Identity {
        uuid: own.uuid.or(other.uuid),
        manufacturer: own.manufacturer.or(other.manufacturer),
        model: own.model.or(other.model),
        serial: own.serial.or(other.serial),
        sku: own.sku.or(other.sku),
    }
}
