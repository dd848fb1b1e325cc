//! Sending a package, once, and telling "not taken" from "unknown".

use http::{HeaderMap, Method};
use rackwright_protocol::firmware::{BIOS, BMC};
use serde_json::{Value, json};
use tokio::fs::File;

use super::plan::{Details, pull_apply_times};
use crate::{
    Apply, CALL_DEADLINE, Error,
    SendError::{self, NotTaken, Unknown},
    Ticket, Upload, Way,
    redfish::{
        client::Client,
        reply::Reply,
        transport::{Call, Failure},
        upload::{Payload, STALL, VERDICT},
    },
    within,
};

const MAX_URL: usize = 1024;
const MAX_FILENAME: usize = 255;

impl Client {
    pub async fn send_update(&mut self, plan: &Details, upload: Upload<'_>) -> Result<Ticket, SendError> {
        if upload.apply == Apply::OnReset && !plan.offer.can_stage {
            return Err(NotTaken(Error::Unsupported(
                "it cannot hold an image until the next restart".into(),
            )));
        }
        // This also finds a lost session before a large upload does.
        let service = within(CALL_DEADLINE, self.update_service()).await.map_err(NotTaken)?;
        let reply = match plan.offer.way {
            Way::Multipart => self.multipart(plan, &upload, &service).await?,
            Way::Pull => self.pull(plan, &upload, &service).await?,
            Way::Push => self.push(plan, &upload, &service).await?,
        };
        let mut ticket = self.ticket(&reply);
        if plan.is_queued {
            ticket.job = ticket.job.or(self.created(&reply));
        }
        if ticket == Ticket::default() {
            ticket.service = self.watch_service(&service).await;
        }
        Ok(ticket)
    }

    async fn multipart(
        &mut self,
        plan: &Details,
        upload: &Upload<'_>,
        service: &Value,
    ) -> Result<Reply, SendError> {
        let mut parameters =
            json!({"Targets": plan.offer.targets, "@Redfish.OperationApplyTime": upload.apply.name()});
        if self.root.is_by("supermicro") {
            // Otherwise the BMC may forget its accounts, address and certificate, and the BIOS who it is.
            let keep = match plan.component.as_str() {
                BMC => Some(json!({"BMC": {"PreserveCfg": true, "PreserveSdr": true, "PreserveSsl": true}})),
                BIOS => Some(json!({"BIOS": {"PreserveSMBIOS": true}})),
                _ => None,
            };
            if let Some(keep) = keep {
                parameters["Oem"] = json!({"Supermicro": keep});
            }
        }
        let mut fields = vec![("UpdateParameters", parameters)];
        // MegaRAC asks which kind of image it is, except in NVIDIA's edition.
        let is_nvidia =
            service["Actions"]["Oem"].as_object().is_some_and(|it| it.keys().any(|it| it.contains("Nvidia")));
        if self.root.is_by("ami") && !is_nvidia && [BIOS, BMC].contains(&plan.component.as_str()) {
            fields.push(("OemParameters", json!({"ImageType": plan.component.to_uppercase()})));
        }
        let payload = form(&fields, "UpdateFile", plan, upload).await?;
        self.post_file(&plan.offer.uri, HeaderMap::new(), payload).await
    }

    async fn pull(
        &mut self,
        plan: &Details,
        upload: &Upload<'_>,
        service: &Value,
    ) -> Result<Reply, SendError> {
        // The URL can hold a token, so no error quotes it.
        let url =
            upload.url.filter(|url| url.len() <= MAX_URL && url.bytes().all(|it| it.is_ascii_graphic()));
        let protocol = match url.and_then(|url| url.split_once("://")) {
            Some(("http", _)) => "HTTP",
            Some(("https", _)) => "HTTPS",
            _ => {
                return Err(NotTaken(Error::Unsupported(
                    "it would fetch the package, which has no HTTP URL".into(),
                )));
            }
        };
        let mut body = json!({"ImageURI": url, "TransferProtocol": protocol});
        if !plan.offer.targets.is_empty() {
            body["Targets"] = json!(plan.offer.targets);
        }
        // A BMC that lists none refuses the parameter, and applies at once.
        if !pull_apply_times(service).is_empty() {
            body["@Redfish.OperationApplyTime"] = upload.apply.name().into();
        }
        self.post_once(&plan.offer.uri, &body).await
    }

    pub(in crate::redfish) async fn post_once(
        &mut self,
        uri: &str,
        body: &Value,
    ) -> Result<Reply, SendError> {
        let path = self.admit(uri).map_err(NotTaken)?;
        let call = Call { patience: Some(VERDICT), ..Call::new(Method::POST, &path, Some(body)) };
        let outcome = self.send_with_proof(call).await;
        self.verdict(outcome)
    }

    pub(super) async fn post_file(
        &mut self,
        uri: &str,
        headers: HeaderMap,
        payload: Payload,
    ) -> Result<Reply, SendError> {
        let path = self.admit(uri).map_err(NotTaken)?;
        let mut call = Call { headers, ..Call::new(Method::POST, &path, None) };
        call.headers.extend(self.proof.clone());
        let outcome = self.transport.upload(&call, payload, STALL).await;
        self.verdict(outcome)
    }

    fn verdict(&mut self, outcome: Result<Reply, Failure>) -> Result<Reply, SendError> {
        let reply = match outcome {
            Ok(reply) => self.heed(reply).map_err(NotTaken)?,
            Err(Failure::NotSent(error)) => return Err(NotTaken(error)),
            Err(failure) => return Err(Unknown(failure.into())),
        };
        let lacks_way = reply.lacks_licence() || reply.says("ActionNotSupported");
        Err(match reply.status.as_u16() {
            200..=299 => return Ok(reply),
            400..=499 if lacks_way => NotTaken(Error::Unsupported(reply.summary())),
            301 | 307 | 308 | 411 | 415 => NotTaken(Error::Unsupported(reply.summary())),
            400..=499 | 501 => NotTaken(reply.error()),
            // A bare 503 can come from the web server of a BMC that is already flashing.
            503 if reply.is_redfish_error() || reply.header("retry-after").is_some() => {
                NotTaken(reply.error())
            }
            _ => Unknown(reply.error()),
        })
    }
}

/// The file alone.
pub async fn bare(plan: &Details, upload: &Upload<'_>) -> Result<Payload, SendError> {
    let refused = |cause: String| NotTaken(Error::Refused(format!("the package {cause}")));
    let unreadable = |error| refused(format!("cannot be read ({error})"));
    let file = File::open(upload.file).await.map_err(unreadable)?;
    let size = file.metadata().await.map_err(unreadable)?.len();
    if size != plan.size || size == 0 {
        return Err(refused(format!(
            "is empty or has changed: it has {size} bytes, and {} were planned",
            plan.size
        )));
    }
    let (head, tail) = Default::default();
    Ok(Payload { content_type: "application/octet-stream".into(), head, file, size, tail })
}

/// A form of these fields, with the file last. Strings go as they are, and other values as JSON.
pub async fn form(
    fields: &[(&str, Value)],
    file_field: &str,
    plan: &Details,
    upload: &Upload<'_>,
) -> Result<Payload, SendError> {
    let boundary = format!("rackwright{:032x}", rand::random::<u128>());
    let opening = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
    let mut head = String::new();
    for (name, value) in fields {
        head += &match value {
            Value::String(text) => format!("{}\r\n\r\n{text}\r\n", opening(name)),
            json => format!("{}\r\nContent-Type: application/json\r\n\r\n{json}\r\n", opening(name)),
        };
    }
    head += &format!(
        "{}; filename=\"{}\"\r\nContent-Type: application/octet-stream\r\n\r\n",
        opening(file_field),
        filename(upload)
    );
    let (content_type, tail) =
        (format!("multipart/form-data; boundary={boundary}"), format!("\r\n--{boundary}--\r\n"));
    Ok(Payload { content_type, head, tail, ..bare(plan, upload).await? })
}

/// Safe in a header. BMCs go by its ending, so that is what a long one keeps.
pub fn filename(upload: &Upload<'_>) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || ".-+".contains(c) { c } else { '_' };
    let name: String = upload.filename.chars().map(safe).collect();
    if name.is_empty() {
        "firmware.bin".into()
    } else {
        name[name.len().saturating_sub(MAX_FILENAME)..].to_owned()
    }
}
