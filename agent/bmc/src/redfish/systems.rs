//! Which systems are hosts, and who they are.

use rackwright_protocol::{bmc::Power, hardware::Identity};
use serde_json::Value;

use super::{client::Client, json::Json, led::led, link};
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
        let (mut own, mut light) = (identity(system), led(system));
        let has_gaps =
            own.uuid.is_none() || own.serial.is_none() || own.manufacturer.is_none() || own.model.is_none();
        if has_gaps || light.is_none() && !self.learned.without_led.contains(&path) {
            let chassis = self.get_leniently(self.linked_chassis(system)).await?;
            if has_gaps {
                own = completed(own, &chassis);
            }
            light = light.or(led(&chassis).filter(|_| !is_shared(&chassis)));
            if light.is_none() && chassis.is_object() {
                self.learned.without_led.insert(path.clone());
            }
        }
        Ok(System { path, identity: own, power: power(system), led: light })
    }

    pub(super) fn linked_chassis(&self, system: &Value) -> Option<String> {
        self.follow(system["Links"]["Chassis"].items().first()?)
    }

    /// The managers that a system names, else all of them.
    pub(super) async fn managers_of(&mut self, system: &Value) -> Result<Vec<String>, Error> {
        let named = system["Links"]["ManagedBy"].items().iter();
        let mut managers: Vec<String> = named.filter_map(|link| self.follow(link)).collect();
        if let (true, Some(all)) = (managers.is_empty(), self.root.managers.clone()) {
            managers = self.members(&all).await?;
        }
        managers.truncate(MAX_SYSTEMS);
        Ok(managers)
    }

    /// The links to the processors of the BMC's boards. Beside a second host, no board is surely this one's.
    pub(super) async fn board_processors(&mut self, path: &str, host: &Value) -> Result<Vec<Value>, Error> {
        let all = self.members_leniently(self.root.systems.clone()).await?;
        let mut boards = Vec::new();
        for other in all.into_iter().filter(|other| link::key(other) != link::key(path)).take(MAX_SYSTEMS) {
            let mut body = self.get_leniently(Some(other)).await?;
            match (kind(&body), kind(host)) {
                (Kind::Other, _) | (Kind::Doubtful, Kind::Host) => boards.push(body["Processors"].take()),
                _ => return Ok(Vec::new()),
            }
        }
        Ok(boards)
    }
}

pub fn is_shared(chassis: &Value) -> bool {
    chassis["Links"]["ComputerSystems"].items().len() > 1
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
    Identity {
        uuid: resource["UUID"].uuid(),
        manufacturer: resource["Manufacturer"].text(),
        model: resource["Model"].text(),
        serial: resource["SerialNumber"].as_str().and_then(placeholder::serial),
        sku: resource["SKU"].as_str().and_then(placeholder::serial),
    }
}

/// Fills gaps from the chassis. One that holds several hosts identifies none of them.
fn completed(own: Identity, chassis: &Value) -> Identity {
    let mut other = identity(chassis);
    if is_shared(chassis) {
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
