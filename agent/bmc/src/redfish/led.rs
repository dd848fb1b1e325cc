//! The locator LED.

use http::StatusCode;
use rackwright_protocol::bmc::Led;
use serde_json::{Value, json};

use super::{client::Client, json::Json, systems::is_shared};
use crate::Error;

const ACTIVE: &str = "LocationIndicatorActive";
const INDICATOR: &str = "IndicatorLED";

impl Client {
    pub async fn set_led(&mut self, path: &str, wanted: Led) -> Result<(), Error> {
        let (mut path, mut holder) = (path.to_owned(), self.get(path).await?);
        if let (false, Some(chassis)) = (has_led(&holder), self.linked_chassis(&holder)) {
            holder = self.get(&chassis).await?;
            path = chassis;
        }
        if !has_led(&holder) || is_shared(&holder) {
            return Err(Error::Unsupported("the system has no locator LED of its own".into()));
        }
        if led(&holder) == Some(wanted) {
            return Ok(());
        }
        let mut first_refusal = None;
        for changes in requests(&holder, wanted) {
            match self.try_led(&path, &changes, wanted).await {
                Err(error) if error.is_lasting_answer() => first_refusal.get_or_insert(error),
                outcome => return outcome,
            };
        }
        Err(first_refusal
            .unwrap_or_else(|| Error::Unsupported(format!("the LED cannot be set to {wanted:?}"))))
    }

    async fn try_led(&mut self, path: &str, changes: &Value, wanted: Led) -> Result<(), Error> {
        if self.patch(path, changes, |_| true).await?.status == StatusCode::ACCEPTED {
            return Ok(());
        }
        match led(&self.get(path).await?) {
            Some(shown) if (shown == Led::Off) != (wanted == Led::Off) => {
                Err(Error::Refused(format!("{path} accepted the LED's state but shows another")))
            }
            _ => Ok(()),
        }
    }
}

/// The newer property decides: an iDRAC says `Lit` of an LED that only shows the host's health.
pub fn led(resource: &Value) -> Option<Led> {
    match (resource[ACTIVE].as_bool(), resource[INDICATOR].as_str()) {
        (Some(false), _) | (None, Some("Off")) => Some(Led::Off),
        (_, Some("Blinking")) => Some(Led::Blinking),
        (Some(true), _) | (None, Some("Lit")) => Some(Led::On),
        (None, _) => None,
    }
}

fn has_led(resource: &Value) -> bool {
    resource[ACTIVE].is_boolean() || resource[INDICATOR].is_string()
}

/// The bodies to try, best first.
fn requests(holder: &Value, wanted: Led) -> Vec<Value> {
    let listed = holder[format!("{INDICATOR}@Redfish.AllowableValues")].strings();
    let indicator = |state: &str| {
        let is_allowed = holder[INDICATOR].is_string() && (listed.is_empty() || listed.contains(&state));
        is_allowed.then(|| json!({INDICATOR: state}))
    };
    let active = holder[ACTIVE].is_boolean().then(|| json!({ACTIVE: wanted != Led::Off}));
    let requests = match wanted {
        Led::Off => [active, indicator("Off"), None],
        Led::On => [active, indicator("Lit"), indicator("Blinking")],
        Led::Blinking => [indicator("Blinking"), active, indicator("Lit")],
    };
    requests.into_iter().flatten().collect()
}
