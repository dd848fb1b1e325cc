//! A transfer's bytes as a plain HTTP body, which needs neither parts nor base64.

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::header,
    response::IntoResponse,
};
use futures::TryStreamExt;
use serde_json::{Value, json};
use tonic::Status;

use super::Services;
use crate::http::{
    Refusal,
    access::{Caller, identify},
};

pub async fn get(
    State(services): State<Services>,
    Path(id): Path<String>,
    caller: Caller,
) -> Result<impl IntoResponse, Refusal> {
    let (size, chunks) = services.send(&identify(&services.context, &caller).await?, &id).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_LENGTH, size.to_string()),
    ];
    Ok((headers, Body::from_stream(chunks)))
}

pub async fn put(
    State(services): State<Services>,
    Path(id): Path<String>,
    caller: Caller,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let chunks = body.into_data_stream().map_err(|_| Status::aborted("the upload was cut off"));
    let stored = services.receive(identify(&services.context, &caller).await?, &id, chunks).await?;
    Ok(Json(json!({"status": stored.status().as_str_name(), "name": stored.name, "sha256": stored.sha256})))
}
