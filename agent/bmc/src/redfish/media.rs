//! Virtual media: the CD or DVD that a BMC shows to its host.

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};
use url::Url;

use super::{client::Client, collection::kept, json::Json, link, reply::Reply};
use crate::{Error, error::if_present};

const MAX_URL: usize = 1024;
const MAX_SLOTS: usize = 32;
/// Bounds the writes to a BMC that refuses an image in every slot.
const MAX_SLOTS_TRIED: usize = 3;
const INSERT: &str = "#VirtualMedia.InsertMedia";
const EJECT: &str = "#VirtualMedia.EjectMedia";
const POLL: Duration = Duration::from_secs(1);

impl Client {
    pub async fn set_media(&mut self, path: &str, url: Option<&str>) -> Result<(), Error> {
        let image = url.map(Image::parse).transpose()?;
        let mut drives = self.drives(path).await?;
        // From all of them, or the host might boot another image than this one.
        for (path, drive) in &mut drives {
            if is_loaded(drive) || drive["Image"].text().is_some() {
                *drive = self.eject(path, drive).await?;
            }
        }
        let Some(image) = image else { return Ok(()) };
        drives.sort_by_key(|(_, drive)| !drive["Actions"][INSERT].is_object());
        let mut first_refusal = None;
        for (path, drive) in drives.iter().take(MAX_SLOTS_TRIED) {
            let reply = self.insert(path, drive, &image).await?;
            match reply.status {
                status if status.is_success() => {
                    return self.settle(path, status, |drive| image.is_in(drive)).await.map(drop);
                }
                // Anything else may have had an effect.
                StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED
                    if !reply.is_busy() =>
                {
                    first_refusal.get_or_insert(reply.error());
                }
                _ => return Err(reply.error()),
            }
        }
        Err(first_refusal.unwrap_or_else(no_drive))
    }

    pub async fn check_media(&mut self, path: &str) -> Result<(), Error> {
        self.drives(path).await.map(drop)
    }

    /// The system's optical slots, else its manager's. Where both have some, they are the same ones.
    async fn drives(&mut self, path: &str) -> Result<Vec<(String, Value)>, Error> {
        let system = self.get(path).await?;
        let drives = self.drives_of(&system).await?;
        if !drives.is_empty() {
            return Ok(drives);
        }
        for manager in self.managers_of(&system).await? {
            let manager = if_present(self.get(&manager).await)?.unwrap_or_default();
            let drives = self.drives_of(&manager).await?;
            if drives.is_empty() {
                continue;
            }
            if manager["Links"]["ManagerForServers"].items().len() > 1 && self.systems().await?.len() > 1 {
                return Err(Error::Unsupported("its virtual media is shared by several hosts".into()));
            }
            return Ok(drives);
        }
        Err(no_drive())
    }

    async fn drives_of(&mut self, owner: &Value) -> Result<Vec<(String, Value)>, Error> {
        let Some(collection) = self.follow(&owner["VirtualMedia"]) else { return Ok(Vec::new()) };
        let slots = if_present(self.members(&collection).await)?.unwrap_or_default();
        let mut drives = Vec::new();
        for path in slots.into_iter().take(MAX_SLOTS) {
            let slot = if_present(self.get(&path).await)?.unwrap_or_default();
            if slot["MediaTypes"].strings().iter().any(|kind| matches!(*kind, "CD" | "DVD")) {
                drives.push((path, kept(slot)?));
            }
        }
        Ok(drives)
    }

    /// Gives the slot as it is afterwards: some list only the action that suits their state.
    async fn eject(&mut self, path: &str, drive: &Value) -> Result<Value, Error> {
        let outcome = match self.follow(&drive["Actions"][EJECT]["target"]) {
            Some(target) => self.post(&target, &json!({})).await?.accepted(),
            None => self.patch(path, &json!({"Image": null, "Inserted": false}), |_| true).await,
        };
        match outcome {
            Ok(reply) => self.settle(path, reply.status, |drive| !is_loaded(drive)).await,
            // Ejecting from an empty slot is an error to many BMCs.
            Err(error) if error.is_answer() => {
                Some(self.get(path).await?).filter(|drive| !is_loaded(drive)).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// The reply that ended the attempts. Only a 400 leads to another, as it shows that nothing was done.
    async fn insert(&mut self, path: &str, drive: &Value, image: &Image<'_>) -> Result<Reply, Error> {
        let target = self.follow(&drive["Actions"][INSERT]["target"]);
        let mut requests = image.requests(target.is_some()).into_iter().peekable();
        loop {
            let body = requests.next().unwrap_or_default();
            let reply = match &target {
                Some(target) => self.post(target, &body).await?,
                None => self.try_patch(path, &body, |drive| !is_loaded(drive)).await?,
            };
            if reply.status != StatusCode::BAD_REQUEST || reply.is_busy() || requests.peek().is_none() {
                return Ok(reply);
            }
        }
    }

    /// Reads the slot until it shows the change. Even without a task, some BMCs take a moment.
    async fn settle(
        &mut self,
        path: &str,
        status: StatusCode,
        done: impl Fn(&Value) -> bool,
    ) -> Result<Value, Error> {
        let polls = if status == StatusCode::ACCEPTED { 60 } else { 4 };
        for poll in 0..polls {
            if poll > 0 {
                tokio::time::sleep(POLL).await;
            }
            let drive = self.get_leniently(Some(path.to_owned())).await?;
            if drive.is_object() && done(&drive) {
                return Ok(drive);
            }
        }
        Err(Error::Refused(format!("{path} accepted the change of media but does not show it")))
    }
}

fn no_drive() -> Error {
    Error::Unsupported("it has no virtual CD or DVD drive".into())
}

fn is_loaded(drive: &Value) -> bool {
    drive["Inserted"].as_bool().unwrap_or_else(|| drive["Image"].text().is_some())
}

/// The URL can hold a token, so no error quotes it.
struct Image<'a> {
    url: &'a str,
    protocol: &'static str,
}

impl<'a> Image<'a> {
    fn parse(url: &'a str) -> Result<Self, Error> {
        let is_plain = url.len() <= MAX_URL && url.bytes().all(|byte| byte.is_ascii_graphic());
        let parsed = Url::parse(url).ok().filter(|parsed| is_plain && parsed.has_host());
        let protocol = match parsed.as_ref().map(Url::scheme) {
            Some("http") => "HTTP",
            Some("https") => "HTTPS",
            Some("nfs") => "NFS",
            Some("cifs" | "smb") => "CIFS",
            _ => {
                return Err(Error::Refused(format!(
                    "an image needs an http, https, nfs, cifs or smb URL of at most {MAX_URL} ASCII \
                     characters, without spaces"
                )));
            }
        };
        Ok(Self { url, protocol })
    }

    /// Best first. Some BMCs require the protocol or the method too, and some refuse whatever is optional.
    fn requests(&self, is_action: bool) -> Vec<Value> {
        let full = json!({"Image": self.url, "Inserted": true, "WriteProtected": true});
        // Only the action takes `Inserted` for granted.
        let least =
            if is_action { json!({"Image": self.url}) } else { json!({"Image": self.url, "Inserted": true}) };
        let with_protocol = |mut body: Value| {
            body["TransferProtocolType"] = self.protocol.into();
            body
        };
        let mut streamed = with_protocol(least.clone());
        streamed["TransferMethod"] = "Stream".into();
        vec![full.clone(), with_protocol(full), least.clone(), with_protocol(least), streamed]
    }

    /// BMCs show the URL whole, in part or not at all. The slot was seen empty before.
    fn is_in(&self, drive: &Value) -> bool {
        let shown = drive["Image"].as_str().unwrap_or_default();
        is_loaded(drive) && self.url.contains(link::last_segment(shown))
    }
}
