//! What the installer logged when it last ran on a host.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::StatusCode,
};
use rackwright_api::{BareMetalHost, http::HostLog};
use rackwright_protocol::{ServerId, text};

use super::actions::Name;
use crate::http::{
    Refusal,
    access::{User, may, on_subresource},
    console,
    edit::check_name,
};
use crate::{context::Context, link::logs, world::World};

/// Get what the installer logged when it last ran on a host
#[utoipa::path(get, path = "/api/v1/hosts/{namespace}/{name}/log", tag = "items", params(Name),
    responses((status = 200, description = "Its last 64 KiB", body = HostLog)))]
pub async fn host_log(
    State(context): State<Arc<Context>>,
    Extension(user): Extension<User>,
    Path(Name { namespace, name }): Path<Name>,
) -> Result<Json<HostLog>, Refusal> {
    check_name("namespace", &namespace).and(check_name("name", &name))?;
    let need = on_subresource(may::<BareMetalHost>("get", Some(&namespace), Some(&name)), "log");
    user.permit(&context, need).await?;
    let (rack, server) = find(&context.world(), &namespace, &name)?;
    let log = match logs::ask(&context, &rack, server).await {
        Ok(Some(log)) => log,
        answer => logs::kept(&context, &namespace, server).await.ok_or_else(|| match answer {
            Ok(_) => Refusal(StatusCode::NOT_FOUND, format!("no installer has logged anything on {name}")),
            Err(error) => Refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("cannot ask the agent of {rack} ({error:#}); see the Rack's conditions"),
            ),
        })?,
    };
    Ok(Json(HostLog { time: text::time(log.time), text: log.text }))
}

fn find(world: &World, namespace: &str, name: &str) -> Result<(String, ServerId), Refusal> {
    if !world.is_readable() {
        return Err(Refusal::unread());
    }
    let missing = || {
        Refusal(
            StatusCode::NOT_FOUND,
            format!("there is no such BareMetalHost in {namespace}; see `kubectl get bmh -A`"),
        )
    };
    let host = world.hosts.get(namespace, name).ok_or_else(missing)?;
    let oob = host.status.as_ref().and_then(|status| status.oob.as_ref());
    let oob = oob.ok_or_else(|| {
        Refusal(StatusCode::CONFLICT, format!("{name} has no server yet; see its conditions"))
    })?;
    console::find(world, namespace, oob).map(|(_, rack, server)| (rack, server))
}
