//! What an iDRAC does in its own way: its queue of jobs, and booting its virtual CD.

use rackwright_protocol::bmc::Power;
use serde_json::{Value, json};

use super::{client::Client, json::Json, link, systems::power};
use crate::{Error, error::if_present};

const FIRST_DEVICE: &str = "ServerBoot.1.FirstBootDevice";
const ONCE: &str = "ServerBoot.1.BootOnce";
const VIRTUAL_CD: &str = "VCD-DVD";

impl Client {
    /// The collection of Dell jobs, if a manager links to one.
    pub(super) async fn dell_jobs(&mut self) -> Result<Option<String>, Error> {
        if let Some(known) = &self.learned.dell_jobs {
            return Ok(known.clone());
        }
        let mut jobs = None;
        if self.root.is_by("dell") {
            for manager in if_present(self.managers_of(&Value::Null).await)?.unwrap_or_default() {
                let manager = if_present(self.get(&manager).await)?.unwrap_or_default();
                let sections = [&manager["Links"]["Oem"]["Dell"], &manager["Oem"]["Dell"]];
                jobs = jobs.or(sections.iter().find_map(|section| self.follow(&section["Jobs"])));
            }
        }
        Ok(self.learned.dell_jobs.insert(jobs).clone())
    }

    /// To many iDRACs `Cd` is the physical drive. `false` if this one offers no other way.
    pub(super) async fn boot_dell_virtual_cd(&mut self, system: &Value) -> Result<bool, Error> {
        let Some((path, manager)) = self.own_manager(system, Error::is_lasting_answer).await? else {
            return Ok(false);
        };
        let id = manager["Id"].as_str().unwrap_or(link::last_segment(&path));
        let dumps = manager["Links"]["Oem"]["Dell"]["DellAttributes"].items();
        let own = dumps.iter().filter_map(|it| self.follow(it)).find(|it| link::last_segment(it) == id);
        if let Some(own) = own {
            let changes = json!({"Attributes": {FIRST_DEVICE: VIRTUAL_CD, ONCE: "Enabled"}});
            if if_present(self.patch(&own, &changes, |_| true).await)?.is_some() {
                let shown = self.get(&own).await?["Attributes"][FIRST_DEVICE].take();
                return match shown.as_str() {
                    Some(shown) if shown.eq_ignore_ascii_case(VIRTUAL_CD) => Ok(true),
                    _ => Err(Error::Refused(format!("{own} accepted the virtual CD but does not show it"))),
                };
            }
        }

        // Before iDRAC 9 the attributes can only be imported.
        let Some(import) = self.follow(&manager.oem_action("Manager.ImportSystemConfiguration")["target"])
        else {
            return Ok(false);
        };
        let id: String = id.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '.').collect();
        let profile = format!(
            "<SystemConfiguration><Component FQDD=\"{id}\">\
             <Attribute Name=\"ServerBoot.1#BootOnce\">Enabled</Attribute>\
             <Attribute Name=\"ServerBoot.1#FirstBootDevice\">{VIRTUAL_CD}</Attribute>\
             </Component></SystemConfiguration>"
        );
        // Left to itself an import may restart the host, and ends by powering it on.
        let body = json!({
            "ImportBuffer": profile, "ShareParameters": {"Target": "ALL"}, "ShutdownType": "NoReboot",
            "HostPowerState": if power(system) == Some(Power::Off) { "Off" } else { "On" },
        });
        let Some(reply) = if_present(self.post(&import, &body).await?.accepted())? else { return Ok(false) };
        self.await_task(&reply).await.map(|()| true)
    }
}
