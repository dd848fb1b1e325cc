//! gRPC's health service, which says what `/readyz` says.

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tonic::{Request, Status};
use tonic_health::pb::{
    HealthCheckRequest, HealthCheckResponse, health_check_response::ServingStatus, health_server::Health,
};

use super::{Reply, reply};
use crate::context::Context;

#[derive(Clone)]
pub struct Service {
    pub context: Arc<Context>,
    pub names: Arc<[String]>,
}

impl Service {
    fn status(&self, name: &str) -> ServingStatus {
        if !name.is_empty() && !self.names.iter().any(|known| known == name) {
            ServingStatus::ServiceUnknown
        } else if self.context.world().is_readable() {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        }
    }
}

#[tonic::async_trait]
impl Health for Service {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Reply<HealthCheckResponse> {
        match self.status(&request.get_ref().service) {
            ServingStatus::ServiceUnknown => Err(Status::not_found("there is no such service")),
            status => reply(HealthCheckResponse { status: status.into() }),
        }
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Reply<Self::WatchStream> {
        let start = (self.clone(), request.into_inner().service, None);
        let changes = stream::unfold(start, async |(service, name, told)| {
            loop {
                let status = service.status(&name);
                if Some(status) != told {
                    let news = HealthCheckResponse { status: status.into() };
                    return Some((Ok(news), (service, name, Some(status))));
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        reply(changes.boxed())
    }
}
