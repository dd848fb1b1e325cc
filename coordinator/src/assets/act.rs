//! Takes the steps that were decided.

use kube::{
    Client,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
};
use rackwright_protocol::report::Problem;

use super::{
    observe::api,
    survey,
    view::{Action, Step},
};
use crate::cluster::{describe, has_code, is_conflict};

pub const MANAGER: &str = "rackwright-assets";

pub enum Failure {
    /// The object has changed since it was read.
    Stale,
    Refused(Problem),
}

/// Returns what is worth an Event. `home` is the OperatedAssets' namespace.
pub async fn take(client: &Client, step: &Step, home: &str) -> Result<Option<Problem>, Failure> {
    let Step { resource, namespace, name, action } = step;
    let (api, kind) = (api(client, resource, namespace.as_deref()), &resource.kind);
    let delete = async |uid: &Option<String>, version: &Option<String>| {
        let preconditions = Some(Preconditions { uid: uid.clone(), resource_version: version.clone() });
        match api.delete(name, &DeleteParams { preconditions, ..DeleteParams::background() }).await {
            Err(error) if has_code(&error, 404) => Ok(()),
            answer => answer.map(drop),
        }
    };
    let kept = |why: String| {
        Ok(Some(Problem::new("NamespaceKept", format!("the Namespace {name} stays, since {why}"))))
    };
    let (verb, result) = match action {
        Action::Apply(wanted) => {
            let params = PatchParams::apply(MANAGER).force().validation_strict();
            ("apply", api.patch(name, &params, &Patch::Apply(wanted)).await.map(drop))
        }
        Action::Merge(patch) => {
            let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
            ("change", api.patch(name, &params, &Patch::Merge(patch)).await.map(drop))
        }
        Action::Delete { uid, version } => ("delete", delete(uid, version).await),
        Action::Sweep { uid, patient } => match survey::occupant(client, name, home).await {
            Ok(None) => ("delete", delete(uid, &None).await),
            Ok(Some(occupant)) => return kept(format!("it has the {occupant}")),
            Err(cause) if *patient => {
                let message = format!(
                    "cannot tell whether the Namespace {name} is empty ({cause}); it stays if that lasts 2 minutes"
                );
                return Err(Failure::Refused(Problem::new("NamespaceUnreadable", message)));
            }
            Err(cause) => return kept(format!("it cannot be searched: {cause}")),
        },
    };
    match result {
        Ok(()) => {
            tracing::info!(namespace, %kind, name, "{verb}");
            Ok(None)
        }
        Err(error) if is_conflict(&error) => Err(Failure::Stale),
        Err(error) => {
            let is_asset = namespace.as_deref() == Some(home) && matches!(action, Action::Apply(_));
            let reason = if is_asset && matches!(error, kube::Error::Api(_)) {
                "AssetRejected"
            } else {
                "WriteFailed"
            };
            Err(Failure::Refused(Problem::new(
                reason,
                format!("cannot {verb} the {kind} {name}: {}", describe(&error)),
            )))
        }
    }
}
