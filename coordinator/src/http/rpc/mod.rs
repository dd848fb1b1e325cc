//! The RPC services. They are written for gRPC, and [`connect`] lets plain HTTP call them.

mod announce;
mod connect;
mod convert;
mod download;
mod health;
pub mod machines;
mod objects;
mod packages;
mod raw;
mod storage;
mod transfers;
mod types;
mod upload;

use std::{convert::Infallible, sync::Arc};

use anyhow::Result;
use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use prost_reflect::DescriptorPool;
use rackwright_api::rpc::{
    DESCRIPTORS, common::firmware_storage_service_server::FirmwareStorageServiceServer,
    machine::machine_service_server::MachineServiceServer,
    machine_type::machine_type_service_server::MachineTypeServiceServer,
};
use tokio::sync::Mutex;
use tonic::{Code, Status, server::NamedService};
use tonic_health::pb::{FILE_DESCRIPTOR_SET as HEALTH, health_server::HealthServer};
use tower::Service;

use self::{download::Download, transfers::Transfers, upload::Upload};
use super::{
    Refusal,
    access::{Caller, Need, User, identify},
    calls::{self, Calls},
    edit::Editor,
};
use crate::context::Context;

/// The largest message of Upload, of the health service, which anybody may call, and of all else.
const MAX_PART: usize = 4 << 20;
const MAX_HEALTH: usize = 1 << 10;
const MAX_MESSAGE: usize = 1 << 20;

type Reply<T> = Result<tonic::Response<T>, Status>;

#[derive(Clone)]
struct Services {
    context: Arc<Context>,
    editor: Editor,
    /// Held while an uploaded catalogue is read, which can take 100 MiB.
    parsing: Arc<Mutex<()>>,
    uploads: Arc<Transfers<Upload>>,
    downloads: Arc<Transfers<Download>>,
}

pub fn router(context: &Arc<Context>, editor: Editor) -> Result<Router> {
    let services = Services {
        context: context.clone(),
        editor,
        parsing: Arc::default(),
        uploads: Arc::default(),
        downloads: Arc::default(),
    };
    let mut pool = DescriptorPool::decode(DESCRIPTORS)?;
    pool.decode_file_descriptor_set(HEALTH)?;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(HEALTH)
            .register_encoded_file_descriptor_set(tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET)
    };
    let names = pool.services().map(|service| service.full_name().to_owned()).collect();
    let health = health::Service { context: context.clone(), names };
    Ok(route(MachineServiceServer::new(services.clone()).max_decoding_message_size(MAX_MESSAGE))
        .merge(route(MachineTypeServiceServer::new(services.clone()).max_decoding_message_size(MAX_MESSAGE)))
        .merge(route(FirmwareStorageServiceServer::new(services.clone()).max_decoding_message_size(MAX_PART)))
        .merge(route(reflection().build_v1()?.max_decoding_message_size(MAX_MESSAGE)))
        .merge(route(reflection().build_v1alpha()?.max_decoding_message_size(MAX_MESSAGE)))
        .route_layer(from_fn_with_state((context.clone(), Calls::default()), log_in))
        .merge(route(HealthServer::new(health).max_decoding_message_size(MAX_HEALTH)))
        .route_layer(from_fn(move |request, next| connect::translate(pool.clone(), request, next)))
        .route("/api/v1/transfers/{id}", get(raw::get).put(raw::put).with_state(services)))
}

fn route<S>(service: S) -> Router
where
    S: NamedService + Service<Request, Error = Infallible> + Clone + Send + Sync + 'static,
    S::Response: IntoResponse,
    S::Future: Send + 'static,
{
    Router::new().route_service(&format!("/{}/{{method}}", S::NAME), service)
}

/// It comes before the body is read, so a stranger cannot make the coordinator hold one.
async fn log_in(
    State((context, calls)): State<(Arc<Context>, Calls)>,
    caller: Caller,
    mut request: Request,
    next: Next,
) -> Response {
    let user = identify(&context, &caller).await.map_err(Status::from);
    match user.and_then(|user| Ok((calls.admit(user.identity())?, user))) {
        Ok((place, user)) => {
            request.extensions_mut().insert(user);
            next.run(request.map(|body| calls::holding(place.clone(), body))).await
        }
        Err(refusal) => refusal.into_http(),
    }
}

/// Who has called, and with what.
fn open<T>(request: tonic::Request<T>) -> Result<(User, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    let user = extensions.remove().ok_or_else(|| Status::unauthenticated("nobody has logged in"))?;
    Ok((user, message))
}

fn reply<T>(message: T) -> Reply<T> {
    Ok(tonic::Response::new(message))
}

impl Services {
    async fn permit(&self, user: &User, need: Need) -> Result<(), Status> {
        Ok(user.permit(&self.context, need).await?)
    }
}

impl From<Refusal> for Status {
    fn from(Refusal(status, detail): Refusal) -> Self {
        let code = match status {
            StatusCode::UNAUTHORIZED => Code::Unauthenticated,
            StatusCode::FORBIDDEN => Code::PermissionDenied,
            _ => Code::Unavailable,
        };
        Self::new(code, detail)
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self(connect::spell(status.code()).1, status.message().into())
    }
}
