//! Staging BIOS settings for the next boot. Values can be passwords, so no error or log line has one.

use rackwright_protocol::text::clean;
use serde_json::{Map, Value, json};

use super::{client::Client, json::Json};
use crate::{Error, error::if_present};

const MAX_SETTINGS: usize = 1024;

impl Client {
    pub async fn set_bios(&mut self, path: &str, settings: &[(String, String)]) -> Result<(), Error> {
        let system = self.get(path).await?;
        let Some(bios_path) = self.follow(&system["Bios"]) else {
            return Err(Error::Unsupported("the system shows no BIOS settings".into()));
        };
        let bios = self.get(&bios_path).await?;
        let (current, offer) = (&bios["Attributes"], &bios["@Redfish.Settings"]);
        let wanted = typed(settings, current)?;
        let place = self.follow(&offer["SettingsObject"]).unwrap_or(bios_path);
        // Some BMCs have no settings object until it is first written.
        let pending = if_present(self.get(&place).await)?.unwrap_or_default();
        let is_staged = missing(&wanted, current, &pending).next().is_none();
        if is_staged && wanted.iter().all(|(name, value)| current[name] == *value) {
            return Ok(());
        }

        // An iDRAC applies pending values only through a job, and takes no more while it has one.
        let jobs = self.follow(&pending["Oem"]["Dell"]["Jobs"]).or(self.dell_jobs().await?);
        let job = match &jobs {
            Some(jobs) => self.open_work(jobs).await?.into_iter().find(|job| job.sets_bios),
            None => None,
        };
        match job {
            Some(job) if !is_staged => {
                return Err(Error::Busy(format!(
                    "job {} holds other BIOS settings until the host restarts or the job is deleted",
                    job.id
                )));
            }
            _ if is_staged && (job.is_some() || jobs.is_none()) => return Ok(()),
            _ => {}
        }

        let mut changes = json!({"Attributes": wanted});
        let has_apply_time = offer["SupportedApplyTimes"].strings().contains(&"OnReset");
        if has_apply_time {
            changes["@Redfish.SettingsApplyTime"] = json!({"ApplyTime": "OnReset"});
        }
        let reply = self.patch(&place, &changes, |_| true).await?;
        // A value that reads as null is a password, which never shows.
        let shows = |pending: &Value| missing(&wanted, current, pending).all(|name| current[name].is_null());
        if !self.read_back(&reply, std::slice::from_ref(&place), shows).await? {
            return Err(Error::Refused(format!("{place} accepted the BIOS settings but does not show them")));
        }
        match jobs {
            Some(jobs) if !has_apply_time => {
                self.post(&jobs, &json!({"TargetSettingsURI": place})).await?.accepted().map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// The names whose value after the next boot would not be the wanted one. Some BMCs list every attribute
/// as pending, and some only the changes.
fn missing<'a>(
    wanted: &'a Map<String, Value>,
    current: &'a Value,
    pending: &'a Value,
) -> impl Iterator<Item = &'a String> {
    let next = |name: &String| pending["Attributes"].get(name).unwrap_or(&current[name]);
    wanted.iter().filter(move |(name, value)| next(name) != *value).map(|(name, _)| name)
}

/// Each value in the type that the attribute has now.
fn typed(settings: &[(String, String)], current: &Value) -> Result<Map<String, Value>, Error> {
    if settings.len() > MAX_SETTINGS {
        return Err(Error::Refused(format!("at most {MAX_SETTINGS} BIOS settings can be given")));
    }
    let mut wanted = Map::new();
    for (name, text) in settings {
        let refuse = |why: &str| Error::Refused(format!("the BIOS attribute \"{}\" {why}", clean(name, 128)));
        let value = match current.get(name).ok_or_else(|| refuse("does not exist"))? {
            Value::Bool(_) => Value::Bool(
                text.trim().to_ascii_lowercase().parse().map_err(|_| refuse("takes true or false"))?,
            ),
            Value::Number(_) => Value::Number(text.trim().parse().map_err(|_| refuse("takes a number"))?),
            Value::String(_) | Value::Null => text.as_str().into(),
            _ => return Err(refuse("is not a plain value")),
        };
        if wanted.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(refuse("is given two values"));
        }
    }
    Ok(wanted)
}
