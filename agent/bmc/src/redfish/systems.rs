//! Which systems are hosts, and who they are.

use std::time::{Duration, Instant};

use rackwright_protocol::{bmc::Power, hardware::Identity};
use serde_json::Value;

use super::{client::Client, json::Json, led::led, link};
use crate::{Error, MAX_SYSTEMS, System, error::tolerate, placeholder};

const JUST_NOW: Duration = Duration::from_secs(2);

impl Client {
    pub async fn systems(&mut self) -> Result<Vec<System>, Error> {
        let Some(collection) = self.root.systems.clone() else { return Ok(Vec::new()) };
        let mut paths = self.members(&collection).await?;
        paths.sort();
        (self.learned.systems, self.learned.hosts) = (Some(paths.clone()), None);
        let is_sole = paths.len() == 1;
        let (mut hosts, mut doubtful, mut failure) = (Vec::new(), Vec::new(), None);
        for path in paths {
            if hosts.len() == MAX_SYSTEMS {
                tracing::warn!(endpoint = %self.endpoint(), "ignoring systems after the first {MAX_SYSTEMS}");
                break;
            }
            match self.get(&path).await {
                Ok(body) => match kind(&body) {
                    Kind::Host => {
                        hosts.push(self.describe(path.clone(), &body).await?);
                        self.learned.just_read = is_sole.then(|| (path, body, Instant::now()));
                    }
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
        if failure.is_none() && !hosts.is_empty() {
            self.learned.hosts = Some(hosts.iter().map(|host| host.path.clone()).collect());
        }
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

    /// A system's body. Right after `systems` it need not be read again.
    pub(super) async fn system_again(&mut self, path: &str) -> Result<Value, Error> {
        match self.learned.just_read.take() {
            Some((read, body, at)) if read == path && at.elapsed() < JUST_NOW => Ok(body),
            _ => self.get(path).await,
        }
    }

    /// All systems but this one, as last listed.
    pub(super) async fn other_systems(
        &mut self,
        path: &str,
        harmless: fn(&Error) -> bool,
    ) -> Result<Vec<String>, Error> {
        if let (None, Some(collection)) = (&self.learned.systems, self.root.systems.clone()) {
            self.learned.systems = tolerate(self.members(&collection).await, harmless)?;
        }
        let others =
            self.learned.systems.iter().flatten().filter(|other| link::key(other) != link::key(path));
        Ok(others.take(MAX_SYSTEMS).cloned().collect())
    }

    /// The BMC's other hosts, as far as they can be read.
    pub(super) async fn neighbours(
        &mut self,
        path: &str,
        harmless: fn(&Error) -> bool,
    ) -> Result<Vec<String>, Error> {
        if self.other_systems(path, harmless).await?.is_empty() {
            return Ok(Vec::new());
        }
        let hosts = match self.learned.hosts.clone() {
            Some(hosts) => hosts,
            None => self.systems().await?.into_iter().map(|system| system.path).collect(),
        };
        Ok(hosts.into_iter().filter(|host| link::key(host) != link::key(path)).collect())
    }

    /// The links to the processors of the BMC's boards. Beside a second host, no board is surely this one's.
    pub(super) async fn board_processors(&mut self, path: &str, host: &Value) -> Result<Vec<Value>, Error> {
        let mut boards = Vec::new();
        for other in self.other_systems(path, Error::is_answer).await? {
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
