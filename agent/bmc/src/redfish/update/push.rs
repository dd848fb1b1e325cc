//! `HttpPushUri`, whose use each vendor defines.

use http::{HeaderMap, HeaderValue, Method, header};
use rackwright_protocol::firmware::BMC;
use serde_json::{Value, json};

use super::{
    plan::Details,
    progress::ilo_progress,
    send::{bare, filename, form},
};
use crate::{
    Apply, CALL_DEADLINE, Error, Progress,
    SendError::{self, NotTaken},
    Upload, WALK_DEADLINE,
    redfish::{client::Client, json::Json, link, reply::Reply, task::POLL, transport::Call},
    within,
};

pub const DELL_INSTALL: &str = "DellUpdateService.Install";

impl Client {
    pub(super) async fn push(
        &mut self,
        plan: &Details,
        upload: &Upload<'_>,
        service: &Value,
    ) -> Result<Reply, SendError> {
        let inventory = self.follow(&service["FirmwareInventory"]);
        if inventory.is_some_and(|it| link::key(&it) == link::key(&plan.offer.uri))
            || service.oem_action(DELL_INSTALL).is_object()
        {
            return self.push_to_idrac(plan, upload, service).await;
        }
        if service["Oem"]["Hpe"].is_object() {
            return self.push_to_ilo(plan, upload, service).await;
        }
        let payload = bare(plan, upload).await?;
        within(CALL_DEADLINE, self.set_push_options(plan, upload.apply, service)).await.map_err(NotTaken)?;
        self.post_file(&plan.offer.uri, HeaderMap::new(), payload).await
    }

    /// The options are the service's, so they hold whatever its last user left.
    async fn set_push_options(&mut self, plan: &Details, apply: Apply, service: &Value) -> Result<(), Error> {
        if service["HttpPushUriOptionsBusy"] == true || service["HttpPushUriTargetsBusy"] == true {
            return Err(Error::Busy("another client has reserved its HttpPushUri".into()));
        }
        let changes = |service: &Value| {
            let mut changes = serde_json::Map::new();
            let time = service["HttpPushUriOptions"]["HttpPushUriApplyTime"]["ApplyTime"].as_str();
            if time.map_or(apply == Apply::OnReset, |time| time != apply.name()) {
                changes.insert(
                    "HttpPushUriOptions".into(),
                    json!({"HttpPushUriApplyTime": {"ApplyTime": apply.name()}}),
                );
            }
            if service["HttpPushUriTargets"].strings() != plan.offer.targets {
                changes.insert("HttpPushUriTargets".into(), json!(plan.offer.targets));
            }
            changes
        };
        let wanted = changes(service);
        let Some(path) = self.root.update_service.clone().filter(|_| !wanted.is_empty()) else {
            return Ok(());
        };
        let shown = match self.patch(&path, &wanted.into(), |_| true).await {
            Ok(reply) => self.read_back(&reply, &[path], |service| changes(service).is_empty()).await?,
            Err(error) if error.is_lasting_answer() => false,
            Err(error) => return Err(error),
        };
        let refusal = || {
            Error::Unsupported(format!("its HttpPushUri takes no apply time {} or no targets", apply.name()))
        };
        shown.then_some(()).ok_or_else(refusal)
    }

    /// The push only stores the package. A second request makes the job that installs it.
    async fn push_to_idrac(
        &mut self,
        plan: &Details,
        upload: &Upload<'_>,
        service: &Value,
    ) -> Result<Reply, SendError> {
        let Some(install) = self.follow(&service.oem_action(DELL_INSTALL)["target"]) else {
            return Err(NotTaken(Error::Unsupported("it has no action to install a pushed package".into())));
        };
        let payload = form(&[], "file", plan, upload).await?;
        let listing = self.send(Call::new(Method::GET, &plan.offer.uri, None)).await.map_err(NotTaken)?;
        let tag = listing.etag().and_then(|tag| HeaderValue::from_str(tag).ok());
        let headers = tag.map(|tag| (header::IF_MATCH, tag)).into_iter().collect();
        let stored = self.post_file(&plan.offer.uri, headers, payload).await?;
        let Some(image) = self.created(&stored) else {
            return Err(SendError::Unknown(Error::Malformed(format!(
                "{}, and names no image",
                stored.summary()
            ))));
        };
        let when = match upload.apply {
            Apply::OnReset => "NextReboot",
            Apply::Immediate if plan.component == BMC => "Now",
            Apply::Immediate => "NowAndReboot",
        };
        self.post_once(&install, &json!({"SoftwareIdentityURIs": [image], "InstallUpon": when})).await
    }

    /// An iLO flashes what it can at once. Anything else goes to its repository, and then into its queue.
    async fn push_to_ilo(
        &mut self,
        plan: &Details,
        upload: &Upload<'_>,
        service: &Value,
    ) -> Result<Reply, SendError> {
        let token = self.proof.as_ref().filter(|_| !self.uses_basic()).and_then(|(_, it)| it.to_str().ok());
        let cookie = token.and_then(|token| HeaderValue::from_str(&format!("sessionKey={token}")).ok());
        let (Some(token), Some(mut cookie)) = (token.map(String::from), cookie) else {
            return Err(NotTaken(Error::Unsupported("its HttpPushUri needs a session".into())));
        };
        cookie.set_sensitive(true);
        let parameters = json!({
            "UpdateRepository": plan.is_queued, "UpdateTarget": !plan.is_queued, "ETag": "rackwright", "Section": 0,
        });
        let payload =
            form(&[("sessionKey", token.into()), ("parameters", parameters)], "file", plan, upload).await?;
        let reply = self
            .post_file(&plan.offer.uri, HeaderMap::from_iter([(header::COOKIE, cookie)]), payload)
            .await?;
        let Some(queue) = self.follow(&service["Oem"]["Hpe"]["UpdateTaskQueue"]).filter(|_| plan.is_queued)
        else {
            return Ok(reply);
        };
        // Until it is in the queue, nothing will be flashed.
        self.watch_service(service).await;
        within(WALK_DEADLINE, self.await_repository()).await.map_err(NotTaken)?;
        let entry = json!({
            "Name": format!("rackwright-{:08x}", rand::random::<u32>()), "Command": "ApplyUpdate",
            "Filename": filename(upload), "UpdatableBy": ["Uefi"],
        });
        self.post_once(&queue, &entry).await
    }

    async fn await_repository(&mut self) -> Result<(), Error> {
        loop {
            match ilo_progress(&self.update_service().await?) {
                Progress::Running { .. } => tokio::time::sleep(POLL).await,
                Progress::Failed(cause) => return Err(Error::Refused(cause)),
                _ => return Ok(()),
            }
        }
    }

    /// The resource that a POST has made.
    pub(super) fn created(&self, reply: &Reply) -> Option<String> {
        let links = [reply.header("location"), reply.body["@odata.id"].as_str()];
        links.into_iter().flatten().find_map(|it| link::resolve(self.endpoint(), it))
    }
}
