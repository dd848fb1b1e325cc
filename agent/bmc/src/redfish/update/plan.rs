//! The ways in which a BMC takes a package. Nothing here changes anything.

use rackwright_protocol::{
    firmware::{BIOS, BMC},
    text::clean,
};
use serde_json::Value;

use crate::{
    Error, UpdatePlan, Way,
    redfish::{
        client::Client,
        firmware::{Entry, Survey},
        json::Json,
        link,
    },
};

const SIMPLE_UPDATE: &str = "#UpdateService.SimpleUpdate";
const APPLY_TIMES: &str = "@Redfish.OperationApplyTimeSupport";

#[derive(Clone, Debug)]
pub struct Offer {
    pub way: Way,
    pub uri: String,
    pub can_stage: bool,
    /// Empty where the BMC finds the device from the package.
    pub targets: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Details {
    /// The way to use, and those to fall back on, best first.
    pub(super) offer: Offer,
    others: Vec<Offer>,
    pub(super) component: String,
    pub(super) size: u64,
    /// Only the host's UEFI can write this device, from a package in the iLO's repository.
    pub(super) is_queued: bool,
}

impl Details {
    pub fn next(mut self) -> Option<UpdatePlan> {
        self.offer = (!self.others.is_empty()).then(|| self.others.remove(0))?;
        Some(self.into_plan())
    }

    fn into_plan(self) -> UpdatePlan {
        UpdatePlan { way: self.offer.way, can_stage: self.offer.can_stage, details: self }
    }
}

pub fn is_offered(client: &Client, service: &Value) -> bool {
    !uris(client, service).is_empty()
}

/// Best first.
fn uris(client: &Client, service: &Value) -> Vec<(Way, String)> {
    let ways = [
        (Way::Multipart, &service["MultipartHttpPushUri"]),
        (Way::Pull, &service["Actions"][SIMPLE_UPDATE]["target"]),
        (Way::Push, &service["HttpPushUri"]),
    ];
    let ways = ways.into_iter().filter(|_| service["ServiceEnabled"] != false);
    ways.filter_map(|(way, uri)| Some((way, client.follow(uri)?))).collect()
}

impl Client {
    pub async fn plan_update(&mut self, path: &str, component: &str, size: u64) -> Result<UpdatePlan, Error> {
        let survey = self.survey(path).await?;
        let (service, name) = (&survey.service, clean(component, 64));
        let ways = uris(self, service);
        if ways.is_empty() {
            return Err(Error::Unsupported("it has no update service that takes packages".into()));
        }
        let entries: Vec<&Entry> =
            survey.entries.iter().filter(|(name, _)| name == component).map(|(_, entry)| entry).collect();
        if entries.is_empty() {
            return Err(Error::Refused(format!("the host has no component {name}")));
        }
        if let Some(most) = service["MaxImageSizeBytes"].positive::<u64>().filter(|most| size > *most) {
            return Err(Error::Refused(format!(
                "the package has {size} bytes, and the BMC takes at most {most}"
            )));
        }

        let action = &service["Actions"][SIMPLE_UPDATE];
        let info = match self.follow(&action["@Redfish.ActionInfo"]) {
            Some(info) => crate::error::tolerate(self.get(&info).await, Error::is_lasting_answer)?,
            None => None,
        };
        let info = info.unwrap_or_default();
        let protocols = action.allowed("TransferProtocol", &info);
        let is_queued = component != BIOS
            && component != BMC
            && entries.iter().all(|entry| entry.is_read_only)
            && service["Oem"]["Hpe"]["UpdateTaskQueue"].is_object();
        // Without targets the BMC might flash a neighbour too.
        let must_aim = survey.has_neighbours && component != BMC;

        let mut offers = Vec::new();
        for (way, uri) in ways {
            let targets = self.targets(way, &survey, component, &entries, &action.allowed("Targets", &info));
            let is_usable = match way {
                Way::Multipart => !is_queued,
                Way::Pull => !is_queued && (protocols.is_empty() || protocols.contains(&"HTTP")),
                Way::Push => !must_aim || service["HttpPushUriTargets"].is_array(),
            };
            if is_usable && !(must_aim && targets.is_empty()) {
                offers.push(Offer { way, uri, can_stage: is_queued || can_stage(way, service), targets });
            }
        }
        if offers.is_empty() {
            return Err(Error::Unsupported(format!(
                "none of its ways to update takes a package over HTTP for this host's {name} alone"
            )));
        }
        self.ensure_idle(service).await?;
        let (offer, component) = (offers.remove(0), component.to_owned());
        Ok(Details { offer, others: offers, component, size, is_queued }.into_plan())
    }

    /// Most BMCs refuse any target, or list only their spare image. Others insist on one.
    fn targets(
        &self,
        way: Way,
        survey: &Survey,
        component: &str,
        entries: &[&Entry],
        listed: &[&str],
    ) -> Vec<String> {
        let own: Vec<String> = entries.iter().map(|it| it.path.clone()).filter(|it| !it.is_empty()).collect();
        let is_listed = |path: &String| listed.iter().any(|it| link::key(it) == link::key(path));
        let is_openbmc = survey.manager.as_ref().is_some_and(|(_, it)| it["Oem"]["OpenBmc"].is_object());
        let is_supermicro = self.root.is_by("supermicro");
        match (way, component) {
            (Way::Multipart, BMC) if is_supermicro || is_openbmc => {
                survey.manager.iter().map(|(path, _)| path.clone()).collect()
            }
            (Way::Multipart, BIOS) if is_supermicro => {
                self.follow(&survey.system["Bios"]).map_or(own, |it| vec![it])
            }
            (Way::Multipart, _) if is_supermicro || is_openbmc || self.root.is_by("ami") => own,
            _ if survey.has_neighbours && component != BMC => own,
            (Way::Push, _) => Vec::new(),
            _ => own.into_iter().filter(is_listed).collect(),
        }
    }
}

/// The apply times that SimpleUpdate lists.
pub fn pull_apply_times(service: &Value) -> Vec<&str> {
    service["Actions"][SIMPLE_UPDATE][APPLY_TIMES]["SupportedValues"].strings()
}

/// Only where the BMC says so: one that ignored the wish would restart the host.
fn can_stage(way: Way, service: &Value) -> bool {
    let push = &service["HttpPushUriOptions"]["HttpPushUriApplyTime"];
    let push_times = push["ApplyTime@Redfish.AllowableValues"].strings();
    let listed = match way {
        Way::Multipart => {
            let own = [&service[format!("MultipartHttpPushUri{APPLY_TIMES}")], &service[APPLY_TIMES]];
            // Few list them for this way, but they are those of the same service.
            let others = [pull_apply_times(service), push_times, Vec::from_iter(push["ApplyTime"].as_str())];
            let own = own.into_iter().map(|it| it["SupportedValues"].strings()).find(|it| !it.is_empty());
            own.unwrap_or_else(|| others.concat())
        }
        Way::Pull => pull_apply_times(service),
        Way::Push if service.oem_action(super::push::DELL_INSTALL).is_object() => return true,
        // The setting is read back before anything is sent.
        Way::Push if push["ApplyTime"].is_string() && push_times.is_empty() => return true,
        Way::Push => push_times,
    };
    listed.contains(&"OnReset")
}
