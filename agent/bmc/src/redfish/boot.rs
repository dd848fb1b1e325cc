//! Overriding the boot device.

use rackwright_protocol::bmc::BootMode;
use serde_json::{Value, json};

use super::{client::Client, json::Json};
use crate::{BootDevice, Error};

const TARGET: &str = "BootSourceOverrideTarget";
const ENABLED: &str = "BootSourceOverrideEnabled";
const MODE: &str = "BootSourceOverrideMode";

impl Client {
    pub async fn set_boot(&mut self, path: &str, device: BootDevice, mode: BootMode) -> Result<(), Error> {
        let system = self.get(path).await?;
        let outcome = self.override_boot(path, &system, device, mode).await;
        let may_go_on = match &outcome {
            Ok(()) => true,
            Err(error) => error.is_lasting_answer() && !is_in_other_mode(&system["Boot"], mode),
        };
        // The override has set the mode, which Dell's own way cannot.
        if device == BootDevice::Cdrom
            && may_go_on
            && self.root.is_by("dell")
            && self.boot_dell_virtual_cd(&system).await?
        {
            return Ok(());
        }
        outcome
    }

    async fn override_boot(
        &mut self,
        path: &str,
        system: &Value,
        device: BootDevice,
        mode: BootMode,
    ) -> Result<(), Error> {
        let settings = self.follow(&system["@Redfish.Settings"]["SettingsObject"]);
        let places: Vec<String> = [path.to_owned()].into_iter().chain(settings).collect();
        let mut first_refusal = None;
        for changes in overrides(system, device, mode)? {
            for place in &places {
                match self.try_override(place, &changes, &places, &system["Boot"]).await {
                    Err(error) if error.is_lasting_answer() => first_refusal.get_or_insert(error),
                    outcome => return outcome,
                };
            }
        }
        Err(match first_refusal {
            Some(Error::Refused(cause)) if is_in_other_mode(&system["Boot"], mode) => {
                Error::Refused(format!("{cause}, and the host's boot mode is not {}", mode_name(mode)))
            }
            Some(error) => error,
            None => Error::Unsupported("the system allows no lasting or one-time boot override".into()),
        })
    }

    async fn try_override(
        &mut self,
        place: &str,
        changes: &Value,
        places: &[String],
        before: &Value,
    ) -> Result<(), Error> {
        let reply = self.patch(place, changes, |_| true).await?;
        // A change to the system may show only in its pending settings, and the reverse.
        if self
            .read_back(&reply, places, |resource| shows(&resource["Boot"], &changes["Boot"], before))
            .await?
        {
            return Ok(());
        }
        Err(Error::Refused(format!("{place} accepted the boot override but does not show it")))
    }
}

/// Enablement and mode are compared as far as the BMC shows them.
fn shows(now: &Value, wanted: &Value, before: &Value) -> bool {
    let lasts_as_asked = match now[ENABLED].as_str() {
        // Some say this whatever they were told.
        Some("Continuous") if before[ENABLED] == "Continuous" => true,
        Some("Disabled" | "Once" | "Continuous") => now[ENABLED] == wanted[ENABLED],
        _ => true,
    };
    let has_mode = |boot: &Value| matches!(boot[MODE].as_str(), Some("UEFI" | "Legacy"));
    now[TARGET] == wanted[TARGET]
        && lasts_as_asked
        && (!has_mode(now) || !has_mode(wanted) || now[MODE] == wanted[MODE])
}

/// Supermicro's x86 boards show their virtual CD as a USB drive, and mean a SATA one by `Cd`.
fn has_usb_cd(system: &Value) -> bool {
    let starts =
        |key: &str, start: &str| system[key].text().is_some_and(|it| it.to_lowercase().starts_with(start));
    (starts("Manufacturer", "supermicro") || system["Oem"]["Supermicro"].is_object())
        && !starts("Model", "ars-")
}

fn mode_name(mode: BootMode) -> &'static str {
    match mode {
        BootMode::Uefi => "UEFI",
        BootMode::Legacy => "Legacy",
    }
}

fn is_in_other_mode(boot: &Value, mode: BootMode) -> bool {
    matches!(boot[MODE].as_str(), Some(now @ ("UEFI" | "Legacy")) if now != mode_name(mode))
}

/// The requests to try, best first. Target and enablement always go together, or Supermicro reverts
/// to `Once`.
fn overrides(system: &Value, device: BootDevice, mode: BootMode) -> Result<Vec<Value>, Error> {
    let boot = &system["Boot"];
    let listed = boot[format!("{TARGET}@Redfish.AllowableValues")].strings();
    let allows = |property: &str, value: &str| {
        let listed = boot[format!("{property}@Redfish.AllowableValues")].strings();
        listed.is_empty() || listed.contains(&value)
    };
    let has_mode = boot.get(MODE).is_some();
    let (targets, uefi_targets): (&[_], &[_]) = match device {
        BootDevice::Network => (&["Pxe"], &[]),
        BootDevice::Disk | BootDevice::DiskOnce => (&["Hdd"], &["UefiHdd"]),
        BootDevice::Setup => (&["BiosSetup"], &[]),
        BootDevice::Cdrom if has_usb_cd(system) && listed.contains(&"UsbCd") => (&["UsbCd"], &["UefiUsbCd"]),
        BootDevice::Cdrom => (&["Cd", "UsbCd"], &["UefiUsbCd", "UefiCd"]),
        BootDevice::Safe => {
            return Err(Error::Unsupported("Redfish has no boot target for safe mode".into()));
        }
    };
    let durations: &[_] = if device == BootDevice::Disk { &["Continuous", "Once"] } else { &["Once"] };
    // Boards from before the mode property have a target for each mode.
    let by_mode =
        uefi_targets.iter().find(|name| !has_mode && mode == BootMode::Uefi && listed.contains(name));
    let Some(target) = by_mode.or_else(|| targets.iter().find(|name| allows(TARGET, name))) else {
        return Err(Error::Unsupported(format!("{} is not among the system's boot targets", targets[0])));
    };
    let mut requests = Vec::new();
    for duration in durations.iter().filter(|duration| allows(ENABLED, duration)) {
        if has_mode {
            requests.push(json!({"Boot": {TARGET: target, ENABLED: duration, MODE: mode_name(mode)}}));
        }
        // The mode can be read-only. Leaving it out must not boot the host in the wrong one.
        if !is_in_other_mode(boot, mode) {
            requests.push(json!({"Boot": {TARGET: target, ENABLED: duration}}));
        }
    }
    Ok(requests)
}
