//! Carries out writes, and puts their answers in the cache so that no decision repeats them.

use kube::{
    Api,
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
};
use rackwright_api::keys::PRODUCT;
use rackwright_protocol::{now, report::Problem};
use tracing::{Instrument, Span, field};

use super::{WRITE_TIMEOUT, describe, has_code, is_conflict, tell};
use crate::{
    context::Context,
    hosts,
    meta::Meta,
    servers,
    world::{Kind, key_of},
    write::{Notice, Object, Verb, Write},
};

/// `Ok(false)`: the object had changed meanwhile, and the watch will bring the news.
pub async fn apply(context: &Context, write: Write) -> Result<bool, String> {
    let Write { object, verb, notice } = write;
    let span = if notice.is_some() { subject(context, &object, &verb) } else { Span::none() };
    dispatch(context, object, verb, notice).instrument(span).await
}

/// Names the server and the operation that an object's notice is about, as the agent's log does.
fn subject(context: &Context, object: &Object, verb: &Verb) -> Span {
    let (server, operation) = match object {
        Object::Oob(oob) => (servers::Record::of(oob).map(|record| record.id), None),
        Object::Host(host) => match hosts::Record::written_by(verb).or_else(|| hosts::Record::of(host)) {
            Some(record) => (Some(record.server), record.operation.map(|operation| operation.id)),
            None => (hosts::server_of(&context.world(), host), None),
        },
        // A Machine has its OOB's name.
        Object::Machine(machine) => {
            let (namespace, name) = key_of(&**machine);
            (
                context
                    .world()
                    .oobs
                    .get(&namespace, &name)
                    .and_then(servers::Record::of)
                    .map(|record| record.id),
                None,
            )
        }
        _ => (None, None),
    };
    server.map_or(
        Span::none(),
        |server| tracing::error_span!("server", %server, operation = operation.map(field::display)),
    )
}

async fn dispatch(
    context: &Context,
    object: Object,
    verb: Verb,
    notice: Option<Notice>,
) -> Result<bool, String> {
    match object {
        Object::Rack(object) => apply_to(context, *object, verb, notice).await,
        Object::Oob(object) => apply_to(context, *object, verb, notice).await,
        Object::Host(object) => apply_to(context, *object, verb, notice).await,
        Object::Pool(object) => apply_to(context, *object, verb, notice).await,
        Object::Board(object) => apply_to(context, *object, verb, notice).await,
        Object::Job(object) => apply_to(context, *object, verb, notice).await,
        Object::Task(object) => apply_to(context, *object, verb, notice).await,
        Object::Machine(object) => apply_to(context, *object, verb, notice).await,
        Object::Type(object) => apply_to(context, *object, verb, notice).await,
        Object::Catalog(object) => apply_to(context, *object, verb, notice).await,
        Object::Package(object) => apply_to(context, *object, verb, notice).await,
        Object::Rollout(object) => apply_to(context, *object, verb, notice).await,
        Object::Claim(object) => apply_to(context, *object, verb, notice).await,
        Object::Hardware(object) => apply_to(context, *object, verb, notice).await,
        Object::Inventory(object) => apply_to(context, *object, verb, notice).await,
        Object::Cluster(object) => apply_to(context, *object, verb, notice).await,
        Object::Demand(object) => apply_to(context, *object, verb, notice).await,
        Object::Deployment(object) => apply_to(context, *object, verb, notice).await,
        Object::Template(object) => apply_to(context, *object, verb, notice).await,
        Object::Data(object) => apply_to(context, *object, verb, notice).await,
        Object::Secret(object) => apply_to(context, *object, verb, notice).await,
    }
}

async fn apply_to<K: Kind>(
    context: &Context,
    object: K,
    verb: Verb,
    notice: Option<Notice>,
) -> Result<bool, String> {
    let (namespace, name) = key_of(&object);
    let creates = verb == Verb::Create;
    let api = K::api(context.client.clone(), &namespace);
    let failed = |cause: &str| format!("cannot write {} {name}: {cause}", K::kind(&()));
    let written = match tokio::time::timeout(WRITE_TIMEOUT, send(&api, &name, &object, verb)).await {
        Ok(Ok(written)) => written,
        Ok(Err(error)) if is_conflict(&error) || (has_code(&error, 404) && !creates) => return Ok(false),
        Ok(Err(error)) => return Err(failed(&describe(&error))),
        Err(_) => return Err(failed("the API server does not answer")),
    };
    let reference = written.as_ref().unwrap_or(&object).object_ref(&());
    context.change(|world| match written {
        Some(written) => world.put(written, false),
        None => world.forget(&object),
    });
    if let Some(notice) = notice {
        let Problem { reason, message } = Problem::new(&notice.what.reason, &notice.what.message);
        let kind = K::kind(&());
        if notice.warning {
            tracing::warn!(%kind, name, reason, "{message}");
        } else {
            tracing::info!(%kind, name, reason, "{message}");
        }
        // An Event is not worth holding up a rack for.
        tokio::spawn(tell(context.client.clone(), reference, notice, now()));
    }
    Ok(true)
}

/// Returns the object as it now is, unless it is gone.
async fn send<K: Kind>(api: &Api<K>, name: &str, object: &K, verb: Verb) -> kube::Result<Option<K>> {
    let field_manager = Some(PRODUCT.to_owned());
    let post = PostParams { field_manager: field_manager.clone(), ..PostParams::default() };
    let ObjectMeta { resource_version, uid, .. } = object.meta().clone();
    let written = match verb {
        Verb::Create => api.create(&post, object).await?,
        Verb::Replace => api.replace(name, &post, object).await?,
        Verb::ReplaceStatus => api.replace_status(name, &post, object).await?,
        Verb::Patch(mut patch) => {
            patch["metadata"]["resourceVersion"] = resource_version.into();
            api.patch(name, &PatchParams { field_manager, ..PatchParams::default() }, &Patch::Merge(patch))
                .await?
        }
        Verb::Delete => {
            let preconditions = Some(Preconditions { resource_version, uid });
            let answer = api.delete(name, &DeleteParams { preconditions, ..DeleteParams::default() }).await?;
            return Ok(answer.left().filter(|object| object.is_deleted()));
        }
    };
    let meta = written.meta();
    let is_gone = meta.deletion_timestamp.is_some() && meta.finalizers.as_ref().is_none_or(Vec::is_empty);
    Ok((!is_gone).then_some(written))
}
