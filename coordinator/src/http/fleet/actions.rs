//! The actions. Each is a patch that the caller could make with kubectl, and needs the same right.

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::StatusCode,
};
use rackwright_api::{
    BareMetalHost, Cluster, FirmwareRollout, Machine, Oob,
    http::{Accepted, FirmwareRequest, ImageRequest, PowerRequest},
    rpc::common::RequestResult,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Fleet, wishes};
use crate::{
    http::{Refusal, access::User, edit::Decision, rpc::machines},
    world::{Kind, World},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Name {
    #[param(
        example = "default",
        max_length = 253,
        pattern = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
    )]
    pub namespace: String,
    #[param(
        max_length = 253,
        pattern = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
    )]
    pub name: String,
}

type Answer = Result<(StatusCode, Json<Accepted>), Refusal>;

async fn act<K: Kind>(
    fleet: Fleet,
    user: User,
    Name { namespace, name }: Name,
    decide: impl Fn(&World, &K) -> Decision + Send + Sync + 'static,
) -> Answer {
    let (Decision { result, reason, change }, _) = fleet.editor.edit(user, (namespace, name), decide).await?;
    let accepted = match change {
        _ if result == RequestResult::Failure => return Err(Refusal(StatusCode::CONFLICT, reason)),
        Some((_, deed)) => Accepted { changed: true, message: format!("you {}", deed.message) },
        None if reason.is_empty() => Accepted { changed: false, message: "that is already asked for".into() },
        None => Accepted { changed: false, message: reason },
    };
    Ok((StatusCode::ACCEPTED, Json(accepted)))
}

/// Defines the handlers, and `routes`. Each names its queue's capacity, the world and the object as it likes.
macro_rules! actions {
    ($($handler:ident $path:tt $summary:tt $(with $body:ident: $request:ident)?
        => |$capacity:pat_param, $world:pat_param, $object:ident: $kind:ty| $decide:expr;)*) => {
        $(
            #[utoipa::path(post, path = $path, summary = $summary, tag = "actions", params(Name),
                $(request_body = $request,)?
                responses((status = 202, description = "It has been asked for", body = Accepted)))]
            async fn $handler(
                State(fleet): State<Fleet>,
                Extension(user): Extension<User>,
                Path(name): Path<Name>,
                $(Json($body): Json<$request>,)?
            ) -> Answer {
                let $capacity = fleet.context.options.queue_capacity;
                act(fleet, user, name, move |$world: &World, $object: &$kind| $decide).await
            }
        )*

        pub fn routes() -> OpenApiRouter<Fleet> {
            OpenApiRouter::new()$(.routes(routes!($handler)))*
        }
    };
}

actions! {
    approve_server "/api/v1/servers/{namespace}/{name}/approve"
        "Let a server be claimed, installed, cleaned and flashed"
        => |_, _, oob: Oob| wishes::approve(oob);
    power_server "/api/v1/servers/{namespace}/{name}/power"
        "Set a server's power, or restart it" with request: PowerRequest
        => |_, _, oob: Oob| wishes::power(oob, request.action);
    install_host "/api/v1/hosts/{namespace}/{name}/install"
        "Install an image on a host that nobody has claimed" with request: ImageRequest
        => |_, _, host: BareMetalHost| wishes::install(host, &request);
    abort_host "/api/v1/hosts/{namespace}/{name}/abort"
        "Call off an install that has not begun to write"
        => |_, _, host: BareMetalHost| wishes::abort_install(host);
    retry_host "/api/v1/hosts/{namespace}/{name}/retry"
        "Try a failed install or clean again"
        => |_, _, host: BareMetalHost| wishes::retry_host(host);
    abandon_host "/api/v1/hosts/{namespace}/{name}/abandon"
        "Let a deleted host go, with its server as it is"
        => |_, _, host: BareMetalHost| wishes::abandon(host);
    abandon_cluster "/api/v1/clusters/{namespace}/{name}/abandon"
        "Let a deleted Cluster go, with its servers as they are"
        => |_, _, cluster: Cluster| wishes::abandon(cluster);
    scan_firmware "/api/v1/firmware/{namespace}/{name}/scan"
        "Read a server's firmware versions again"
        => |capacity, world, machine: Machine| machines::scan(world, machine, capacity);
    install_firmware "/api/v1/firmware/{namespace}/{name}/install"
        "Flash what has drifted" with request: FirmwareRequest
        => |capacity, world, machine: Machine| machines::install(world, machine, request.allow_reboot, capacity);
    abort_firmware "/api/v1/firmware/{namespace}/{name}/abort"
        "Call a firmware install off, as far as its packages have not been sent"
        => |_, _, machine: Machine| machines::call_off(machine);
    abandon_firmware "/api/v1/firmware/{namespace}/{name}/abandon"
        "End a firmware install, whatever its agent may still be doing"
        => |_, _, machine: Machine| wishes::abandon_firmware(machine);
    pause_rollout "/api/v1/rollouts/{namespace}/{name}/pause"
        "Send no further package for now"
        => |_, _, rollout: FirmwareRollout| wishes::pause(rollout, true);
    resume_rollout "/api/v1/rollouts/{namespace}/{name}/resume"
        "Go on with a paused rollout"
        => |_, _, rollout: FirmwareRollout| wishes::pause(rollout, false);
    retry_rollout "/api/v1/rollouts/{namespace}/{name}/retry"
        "Try a rollout's failed servers again"
        => |_, _, rollout: FirmwareRollout| wishes::retry_rollout(rollout);
    abort_rollout "/api/v1/rollouts/{namespace}/{name}/abort"
        "End a rollout for good"
        => |_, _, rollout: FirmwareRollout| wishes::abort_rollout(rollout);
}
