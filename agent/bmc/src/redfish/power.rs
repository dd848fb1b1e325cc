//! Powering a host on and off, and restarting it.

use rackwright_protocol::bmc::Power;
use serde_json::{Value, json};

use super::{client::Client, json::Json, systems::power};
use crate::{Error, PowerAction};

const RESET: &str = "#ComputerSystem.Reset";

impl Client {
    pub async fn set_power(&mut self, path: &str, action: PowerAction) -> Result<(), Error> {
        let system = self.get(path).await?;
        match (action, system["PowerState"].as_str()) {
            (PowerAction::On, Some("PoweringOff")) => {
                return Err(Error::Busy("the host is still powering off".into()));
            }
            (PowerAction::Shutdown, Some("PoweringOff")) => return Ok(()),
            _ if power(&system) == Some(action.goal()) => return Ok(()),
            _ => {}
        }
        let (target, allowed) = self.reset_action(&system["Actions"][RESET]).await?;
        let allowed: Vec<&str> = allowed.iter().map(String::as_str).collect();
        let Some(reset_type) = reset_type(action, &allowed, power(&system)) else {
            return Err(Error::Unsupported(format!("none of the system's reset types does {action:?}")));
        };
        let Err(error) = self.post(&target, &json!({"ResetType": reset_type})).await?.accepted() else {
            return Ok(());
        };
        // The host may have got there by itself meanwhile, which many BMCs report as an error.
        if error.is_answer()
            && power(&self.get_leniently(Some(path.to_owned())).await?) == Some(action.goal())
        {
            return Ok(());
        }
        Err(error)
    }

    pub async fn restart(&mut self, path: &str, graceful: bool) -> Result<(), Error> {
        let system = self.get(path).await?;
        let (target, allowed) = self.reset_action(&system["Actions"][RESET]).await?;
        let preferred: &[&str] =
            if graceful { &["GracefulRestart"] } else { &["ForceRestart", "PowerCycle"] };
        let Some(reset_type) = preferred.iter().find(|name| allowed.iter().any(|it| it == *name)) else {
            return Err(Error::Unsupported(format!("the system lists no {}", preferred.join(" or "))));
        };
        if power(&system) == Some(Power::Off) {
            return Err(Error::host_is_off());
        }
        self.post(&target, &json!({"ResetType": reset_type})).await?.accepted().map(drop)
    }

    /// The action's target, and the reset types that it lists.
    pub(super) async fn reset_action(&mut self, reset: &Value) -> Result<(String, Vec<String>), Error> {
        let Some(target) = self.follow(&reset["target"]) else {
            return Err(Error::Unsupported("there is no reset action".into()));
        };
        let mut info = Value::Null;
        if reset.allowed("ResetType", &info).is_empty() {
            info = self.get_leniently(self.follow(&reset["@Redfish.ActionInfo"])).await?;
        }
        Ok((target, reset.allowed("ResetType", &info).into_iter().map(String::from).collect()))
    }
}

/// A graceful shutdown never becomes a forced one here: that is the caller's policy.
fn reset_type(action: PowerAction, allowed: &[&str], now: Option<Power>) -> Option<&'static str> {
    let preferred: &[&str] = match action {
        PowerAction::On => &["On", "ForceOn", "PushPowerButton"],
        // Cray calls the graceful one `Off`, beside `ForceOff`.
        PowerAction::Shutdown if allowed.contains(&"ForceOff") => {
            &["GracefulShutdown", "Off", "PushPowerButton"]
        }
        PowerAction::Shutdown => &["GracefulShutdown", "PushPowerButton"],
        PowerAction::ForceOff => &["ForceOff"],
    };
    // The button toggles, so it is pressed only from a known state.
    let mut safe = preferred.iter().copied().filter(|name| *name != "PushPowerButton" || now.is_some());
    safe.find(|name| allowed.is_empty() || allowed.contains(name))
}

#[cfg(test)]
mod tests {
    use super::{PowerAction::*, *};

    #[test]
    fn the_reset_type_is_never_harsher_than_the_action() {
        let button = ["On", "ForceOff", "PushPowerButton"];
        assert_eq!(reset_type(Shutdown, &[], None), Some("GracefulShutdown"));
        assert_eq!(reset_type(Shutdown, &["On", "ForceOff"], Some(Power::On)), None);
        assert_eq!(reset_type(Shutdown, &["On", "Off"], Some(Power::On)), None);
        assert_eq!(reset_type(Shutdown, &button, Some(Power::On)), Some("PushPowerButton"));
        assert_eq!(reset_type(Shutdown, &button, None), None);
        assert_eq!(reset_type(On, &["ForceOn", "ForceOff"], None), Some("ForceOn"));
    }
}
