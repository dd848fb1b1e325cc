//! Lists, and their single items.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use kube::Resource;
use rackwright_api::{
    BareMetalHost, Machine,
    http::{Cluster, Collection, Firmware, Host, Job, List, Pool, Rack, Rollout, Server},
};
use rackwright_protocol::text;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Fleet;
use crate::{
    context::Context,
    http::{
        Refusal,
        access::{User, may},
        edit::{check_name, usable},
    },
    overview::{Filter, Item, Sight},
    world::{Cache, World},
};

/// Checks the right to list a collection, or with a name to get that item.
pub async fn permit<I: Item>(
    context: &Context,
    user: &User,
    namespace: Option<&str>,
    name: Option<&str>,
) -> Result<Sight, Refusal> {
    namespace.map(|it| check_name("namespace", it)).transpose()?;
    name.map(|it| check_name("name", it)).transpose()?;
    let verb = if name.is_some() { "get" } else { "list" };
    let scope = namespace.filter(|_| I::COLLECTION != Collection::Racks);
    user.permit(context, may::<I::Source>(verb, scope, name)).await?;
    if I::COLLECTION != Collection::Servers {
        return Ok(Sight::default());
    }
    user.permit(context, may::<BareMetalHost>(verb, scope, None)).await?;
    Ok(Sight { machines: user.is_allowed(context, may::<Machine>(verb, scope, name)).await? })
}

/// An empty cache is no answer while the coordinator starts, or while the kind is turned off.
pub fn cache<I: Item>(world: &World) -> Result<&Cache<I::Source>, Refusal> {
    if world.is_readable() { Ok(usable(I::cache(world))?) } else { Err(Refusal::unread()) }
}

pub fn find<'a, I: Item>(world: &'a World, namespace: &str, name: &str) -> Result<&'a I::Source, Refusal> {
    cache::<I>(world)?.get(namespace, name).ok_or_else(|| {
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        Refusal(StatusCode::NOT_FOUND, format!("there is no {} {name}{place}", I::Source::kind(&())))
    })
}

async fn list<I: Item>(context: Arc<Context>, user: User, filter: Filter) -> Result<Json<List<I>>, Refusal> {
    let sight = permit::<I>(&context, &user, filter.scope(), None).await?;
    let page = filter.check().map_err(|why| Refusal(StatusCode::BAD_REQUEST, text::clean(&why, 500)))?;
    let list = tokio::task::spawn_blocking(move || {
        let world = context.world();
        cache::<I>(&world).map(|_| Json(page.of(&world, sight)))
    });
    list.await.map_err(crate::http::edit::stopping)?
}

async fn one<I: Item>(
    context: &Context,
    user: User,
    namespace: Option<&str>,
    name: &str,
) -> Result<Json<I>, Refusal> {
    let sight = permit::<I>(context, &user, namespace, Some(name)).await?;
    let world = context.world();
    Ok(Json(I::of(&world, find::<I>(&world, namespace.unwrap_or_default(), name)?, sight)))
}

#[rustfmt::skip]
macro_rules! list {
    ($handler:ident, $item:ident, $path:tt, $summary:tt) => {
        #[utoipa::path(get, path = $path, summary = $summary, tag = "lists", params(Filter),
            responses((status = 200, description = "One page", body = List<$item>)))]
        async fn $handler(
            State(fleet): State<Fleet>,
            Extension(user): Extension<User>,
            Query(filter): Query<Filter>,
        ) -> Result<Json<List<$item>>, Refusal> {
            list(fleet.context, user, filter).await
        }
    };
}

#[rustfmt::skip]
macro_rules! one {
    ($handler:ident, $item:ident, $path:tt, $summary:tt) => {
        #[utoipa::path(get, path = $path, summary = $summary, tag = "items", params(super::actions::Name),
            responses((status = 200, description = "The item", body = $item)))]
        async fn $handler(
            State(fleet): State<Fleet>,
            Extension(user): Extension<User>,
            Path(at): Path<super::actions::Name>,
        ) -> Result<Json<$item>, Refusal> {
            one(&fleet.context, user, Some(&at.namespace), &at.name).await
        }
    };
}

list!(list_racks, Rack, "/api/v1/racks", "List Racks");
list!(list_servers, Server, "/api/v1/servers", "List servers");
list!(list_hosts, Host, "/api/v1/hosts", "List BareMetalHosts");
list!(list_pools, Pool, "/api/v1/pools", "List AddressPools");
list!(list_clusters, Cluster, "/api/v1/clusters", "List Clusters");
list!(list_jobs, Job, "/api/v1/jobs", "List BMCJobs");
list!(list_rollouts, Rollout, "/api/v1/rollouts", "List FirmwareRollouts");
list!(list_firmware, Firmware, "/api/v1/firmware", "List the servers' firmware");
one!(get_server, Server, "/api/v1/servers/{namespace}/{name}", "Get a server");
one!(get_host, Host, "/api/v1/hosts/{namespace}/{name}", "Get a BareMetalHost");
one!(get_pool, Pool, "/api/v1/pools/{namespace}/{name}", "Get an AddressPool");
one!(get_cluster, Cluster, "/api/v1/clusters/{namespace}/{name}", "Get a Cluster");
one!(get_job, Job, "/api/v1/jobs/{namespace}/{name}", "Get a BMCJob");
one!(get_rollout, Rollout, "/api/v1/rollouts/{namespace}/{name}", "Get a FirmwareRollout");
one!(get_firmware, Firmware, "/api/v1/firmware/{namespace}/{name}", "Get a server's firmware");

/// Get a Rack
#[utoipa::path(get, path = "/api/v1/racks/{name}", tag = "items", params(("name" = String, Path)),
    responses((status = 200, description = "The item", body = Rack)))]
async fn get_rack(
    State(fleet): State<Fleet>,
    Extension(user): Extension<User>,
    Path(name): Path<String>,
) -> Result<Json<Rack>, Refusal> {
    one(&fleet.context, user, None, &name).await
}

pub fn routes() -> OpenApiRouter<Fleet> {
    [
        routes!(list_racks),
        routes!(list_servers),
        routes!(list_hosts),
        routes!(list_pools),
        routes!(list_clusters),
        routes!(list_jobs),
        routes!(list_rollouts),
        routes!(list_firmware),
        routes!(get_rack),
        routes!(get_server),
        routes!(get_host),
        routes!(get_pool),
        routes!(get_cluster),
        routes!(get_job),
        routes!(get_rollout),
        routes!(get_firmware),
    ]
    .into_iter()
    .fold(OpenApiRouter::new(), OpenApiRouter::routes)
}
