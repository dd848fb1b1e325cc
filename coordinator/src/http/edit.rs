//! Changing objects in Kubernetes on a caller's behalf, with a record of who wanted it.

use std::{sync::Arc, time::Duration};

use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use md5::{Digest, Md5};
use rackwright_api::{keys, rpc::common::RequestResult};
use rackwright_protocol::{Uuid, now, report::Problem, text};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tonic::{Code, Status};

use super::access::{User, may};
use crate::{
    cluster,
    context::Context,
    world::{Availability, Cache, Kind, World, key_of},
    write::Notice,
};

pub const ATTEMPTS: usize = 20;
/// kube's own time-out is that of a watch, minutes long.
pub const KUBERNETES: Duration = Duration::from_secs(30);

/// What a request comes to, for an object as it is.
pub struct Decision {
    pub result: RequestResult,
    /// Why it is refused.
    pub reason: String,
    /// A merge patch, and what it does.
    pub change: Option<(Value, Problem)>,
}

impl Decision {
    pub fn unchanged(result: RequestResult) -> Self {
        Self { result, reason: String::new(), change: None }
    }

    pub fn refused(reason: impl Into<String>) -> Self {
        Self { result: RequestResult::Failure, reason: reason.into(), change: None }
    }

    /// `deed` follows the caller's name in the log and in an Event.
    pub fn change(patch: Value, reason: &str, deed: impl AsRef<str>) -> Self {
        Self { change: Some((patch, Problem::new(reason, deed))), ..Self::unchanged(RequestResult::Success) }
    }

    pub fn scan() -> Self {
        let request = format!("{}-{:08x}", text::time(now()), rand::random::<u32>());
        Self::change(annotate(keys::SCAN, &request), "ScanRequested", "asked for a scan")
    }

    pub fn full(what: &str, capacity: usize) -> Self {
        Self::refused(format!(
            "the queue is full with {capacity} {what}; wait for some to end, or raise the coordinator's --queue-capacity"
        ))
    }
}

pub fn annotate(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// Names become parts of URLs that are asked for with the coordinator's own rights.
pub fn check_name(what: &str, name: &str) -> Result<(), Status> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-')
    };
    if name.len() <= 253 && name.split('.').all(is_label) {
        return Ok(());
    }
    let name = text::clean(name, 64);
    Err(Status::invalid_argument(format!(
        "{name:?} cannot be a {what}; use lower-case letters, digits, - and ."
    )))
}

pub fn namespace(given: &str) -> Result<String, Status> {
    let namespace = if given.is_empty() { "default" } else { given };
    check_name("namespace", namespace).map(|()| namespace.into())
}

/// The same for every job of an object, as lifecycle-manager has it.
pub fn job_id(namespace: &str, name: &str) -> String {
    let version_3 = |space: Uuid, name: &str| {
        let digest = Md5::new().chain_update(space).chain_update(name).finalize();
        uuid::Builder::from_md5_bytes(digest.into()).into_uuid()
    };
    version_3(version_3(Uuid::nil(), "lifecycle.ironcore.dev"), &format!("{namespace}/{name}")).to_string()
}

pub fn usable<K>(cache: &Cache<K>) -> Result<&Cache<K>, Status> {
    match &cache.availability {
        Availability::Ready | Availability::Renewing => Ok(cache),
        Availability::Pending => Err(crate::http::Refusal::unread().into()),
        Availability::Off(why) => Err(Status::unavailable(why)),
        Availability::SwitchedOff(family) => Err(Status::failed_precondition(family.switched_off().message)),
    }
}

pub async fn ask<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Status> {
    let answer = tokio::time::timeout(KUBERNETES, request).await;
    answer.map_err(|_| Status::unavailable("Kubernetes does not answer; try again"))?.map_err(|error| {
        let code = match &error {
            kube::Error::Api(status) if status.code == 404 => Code::NotFound,
            kube::Error::Api(status) if status.code == 409 => Code::Aborted,
            kube::Error::Api(status) if [400, 413, 422].contains(&status.code) => Code::InvalidArgument,
            _ => Code::Unavailable,
        };
        Status::new(code, text::clean(&cluster::describe(&error), 1000))
    })
}

#[derive(Clone)]
pub struct Editor {
    context: Arc<Context>,
    /// Held from deciding a change to making it, so that two requests cannot take a queue's last place.
    pub turn: Arc<Mutex<()>>,
}

impl Editor {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), turn: Arc::default() }
    }

    /// Changes an object as `decide` says, which is asked again if somebody else has changed it meanwhile.
    /// Also returns the id of its jobs.
    pub async fn edit<K: Kind>(
        &self,
        user: User,
        (given_namespace, name): (String, String),
        decide: impl Fn(&World, &K) -> Decision + Send + Sync + 'static,
    ) -> Result<(Decision, String), Status> {
        let namespace = namespace(&given_namespace)?;
        check_name("name", &name)?;
        user.permit(&self.context, may::<K>("patch", Some(&namespace), Some(&name))).await?;
        if !self.context.world().is_readable() {
            return Err(crate::http::Refusal::unread().into());
        }
        self.context.change(|world| usable(K::cache(world)).map(drop))?;
        let (editor, turn) = (self.clone(), self.turn.clone().lock_owned().await);
        finish(async move {
            let (_turn, api) = (turn, K::api(editor.context.client.clone(), &namespace));
            for _ in 0..ATTEMPTS {
                let object = ask(api.get_opt(&name)).await?.ok_or_else(|| {
                    Status::not_found(format!("there is no {} {name} in namespace {namespace}", K::kind(&())))
                })?;
                let decision = decide(&editor.context.world(), &object);
                if let Some((patch, deed)) = decision.change.clone() {
                    match editor.patch(&object, patch).await {
                        Err(status) if status.code() == Code::Aborted => continue,
                        written => editor.note(&user, written?, deed),
                    }
                }
                return Ok((decision, job_id(&namespace, &name)));
            }
            Err(Status::aborted(format!("others keep changing {name}; try again")))
        })
        .await
    }

    /// Aborted if the object has changed.
    pub async fn patch<K: Kind>(&self, object: &K, mut patch: Value) -> Result<K, Status> {
        let (namespace, name) = key_of(object);
        patch["metadata"]["resourceVersion"] = object.resource_version().into();
        let parameters = PatchParams { field_manager: Some(keys::PRODUCT.into()), ..PatchParams::default() };
        ask(K::api(self.context.client.clone(), &namespace).patch(&name, &parameters, &Patch::Merge(patch)))
            .await
    }

    /// Takes in what has been written, and records who wanted it: Kubernetes saw only the coordinator.
    pub fn note<K: Kind>(&self, user: &User, written: K, deed: Problem) {
        let ((namespace, name), about, user) = (key_of(&written), written.object_ref(&()), user.name());
        tracing::info!(target: "audit", kind = %K::kind(&()), namespace, name, user, reason = deed.reason, "{}", deed.message);
        self.context.change(|world| world.put(written, false));
        let notice = Notice::normal(Problem::new(&deed.reason, format!("{user} {}", deed.message)));
        tokio::spawn(cluster::tell(self.context.client.clone(), about, notice, now()));
    }
}

/// Runs to its end even if the caller hangs up, so that no change is left half made or unrecorded.
pub async fn finish<T: Send + 'static>(
    work: impl Future<Output = Result<T, Status>> + Send + 'static,
) -> Result<T, Status> {
    tokio::spawn(work).await.map_err(stopping)?
}

pub fn stopping(_: tokio::task::JoinError) -> Status {
    Status::unavailable("the coordinator is stopping")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_has_the_id_that_upstream_gives_it() {
        assert_eq!(job_id("default", "m1"), "502e5a9a-4238-3bff-a1f6-4acd391260d0");
    }

    #[test]
    fn a_name_cannot_leave_its_place_in_a_url() {
        for name in ["", "..", "a/status", "a?b", "a%2f", "a..b", "A", "-a", &"a".repeat(254)] {
            assert!(check_name("name", name).is_err(), "{name}");
        }
        assert!(check_name("name", "dell-r750.a").is_ok());
    }
}
