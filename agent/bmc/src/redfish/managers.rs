//! Which manager is a host's own BMC, and restarting it.

use serde_json::{Value, json};

use super::{client::Client, json::Json};
use crate::{Error, MAX_SYSTEMS, SendError, error::tolerate};

const RESET: &str = "#Manager.Reset";

impl Client {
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

    /// The path and body of the host's BMC, passing over the errors that are `harmless`.
    pub(super) async fn own_manager(
        &mut self,
        system: &Value,
        harmless: fn(&Error) -> bool,
    ) -> Result<Option<(String, Value)>, Error> {
        let is_named = system["Links"]["ManagedBy"].items().iter().any(|link| self.follow(link).is_some());
        let managers = tolerate(self.managers_of(system).await, harmless)?.unwrap_or_default();
        let (is_sole, mut own) = (managers.len() == 1, None::<(String, Value)>);
        for path in managers {
            let Some(body) = tolerate(self.get(&path).await, harmless)? else { continue };
            self.learned.outline(&path, &body);
            match &own {
                _ if !is_sole && body["ManagerType"] != "BMC" => {}
                // Of several BMCs that the system does not name, any might be another board's.
                Some(_) if !is_named => return Ok(None),
                Some((_, first)) if first["FirmwareVersion"].text().is_some() => {}
                _ => own = Some((path, body)),
            }
        }
        Ok(own)
    }

    /// The target and the type of the reset that restarts the host's BMC. This only reads.
    pub async fn find_restart(&mut self, path: &str) -> Result<(String, &'static str), Error> {
        let system = self.get(path).await?;
        let mut resets = Vec::new();
        match self.own_manager(&system, Error::is_lasting_answer).await? {
            Some((_, manager)) => resets.extend(reset_of(&manager)),
            // A Cray blade calls its BMC an enclosure manager.
            None => {
                let managers = self.managers_of(&system).await?;
                for manager in managers {
                    resets.extend(reset_of(&self.get(&manager).await?));
                }
            }
        }
        let [reset] = &resets[..] else {
            return Err(Error::Unsupported("no one manager of this host has a reset action".into()));
        };
        let (target, allowed) = self.reset_action(reset).await?;
        // Other types can restore the factory's settings.
        let mut restarts = ["GracefulRestart", "ForceRestart"].into_iter();
        let Some(kind) = restarts.find(|name| allowed.is_empty() || allowed.iter().any(|it| it == name))
        else {
            return Err(Error::Unsupported("the manager lists no GracefulRestart or ForceRestart".into()));
        };
        Ok((target, kind))
    }

    pub async fn restart_manager(&mut self, target: &str, kind: &str) -> Result<(), SendError> {
        let reply = self.post_once(target, &json!({"ResetType": kind})).await?;
        reply.accepted().map(drop).map_err(SendError::NotTaken)
    }
}

fn reset_of(manager: &Value) -> Option<Value> {
    manager["Actions"].get(RESET).filter(|reset| reset.is_object()).cloned()
}
