//! Kubernetes Events.

use super::{WRITE_TIMEOUT, describe};
use crate::{conditions, write::Notice};
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use rackwright_api::keys::PRODUCT;
use rackwright_protocol::{UnixTime, report::Problem};

/// Records an Event that is like no other.
pub async fn tell(client: kube::Client, about: ObjectReference, notice: Notice, at: UnixTime) {
    record_event(client, about, &format!("{:016x}", rand::random::<u64>()), &notice, at).await;
}

/// Best effort. The same `suffix` makes the same Event only once.
pub async fn record_event(
    client: kube::Client,
    about: ObjectReference,
    suffix: &str,
    notice: &Notice,
    at: UnixTime,
) {
    let name: String = about.name.iter().flat_map(|name| name.chars().take(200)).collect();
    let Problem { reason, message } = Problem::new(&notice.what.reason, &notice.what.message);
    let api = Api::<Event>::namespaced(client, about.namespace.as_deref().unwrap_or("default"));
    let event = Event {
        metadata: ObjectMeta { name: Some(format!("{name}.{suffix}")), ..ObjectMeta::default() },
        involved_object: about,
        type_: Some(if notice.warning { "Warning" } else { "Normal" }.into()),
        reason: Some(reason),
        message: Some(message),
        source: Some(EventSource { component: Some(PRODUCT.into()), host: None }),
        first_timestamp: Some(conditions::time(at)),
        last_timestamp: Some(conditions::time(at)),
        count: Some(1),
        ..Event::default()
    };
    if let Ok(Err(error)) =
        tokio::time::timeout(WRITE_TIMEOUT, api.create(&PostParams::default(), &event)).await
    {
        tracing::debug!("cannot record an Event: {}", describe(&error));
    }
}
