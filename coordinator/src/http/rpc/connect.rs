//! Plain HTTP calls, turned into gRPC and back. Single messages and errors are as the Connect protocol has
//! them; a stream is one JSON message a line.

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use bytes::{Buf, Bytes};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor};
use rackwright_protocol::text;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt},
    time::timeout,
};
use tokio_util::io::StreamReader;
use tonic::{
    Code, Status, Streaming,
    codec::{DecodeBuf, Decoder},
};

use super::{MAX_HEALTH, MAX_MESSAGE, MAX_PART};
use crate::http::calls::{SLOW, late, within};

const GRPC: &str = "application/grpc";
const JSON: &str = "application/json";
const LINES: &str = "application/x-ndjson";
const PROTO: &str = "application/proto";
/// A part in base64.
const MAX_LINE: usize = MAX_PART / 2 * 3;

pub async fn translate(pool: DescriptorPool, request: Request, next: Next) -> Response {
    let media = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media = media.and_then(|value| value.split(';').next()).unwrap_or_default().trim().to_lowercase();
    if media == GRPC || media == "application/grpc+proto" {
        // An upload has a limit on standing still instead.
        let is_upload = find(&pool, request.uri().path()).is_some_and(|method| method.name() == "Upload");
        return next.run(if is_upload { request } else { request.map(|body| within(SLOW, body)) }).await;
    }
    if request.method() != Method::POST {
        let body = describe(&Status::invalid_argument("methods are called with POST"));
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")], axum::Json(body)).into_response();
    }
    let Some(method) = find(&pool, request.uri().path()) else {
        return refuse(Status::unimplemented("there is no such method"));
    };
    let streams = method.is_client_streaming() || method.is_server_streaming();
    if media != JSON && media != if streams { LINES } else { PROTO } {
        let body = describe(&Status::invalid_argument(format!("send Content-Type: {JSON}, or use gRPC")));
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, axum::Json(body)).into_response();
    }
    let is_json = media != PROTO;
    let mut request = request.map(|body| frames(&method, is_json, body));
    request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(GRPC));
    answer(&method, is_json, next.run(request).await).await.unwrap_or_else(refuse)
}

fn find(pool: &DescriptorPool, path: &str) -> Option<MethodDescriptor> {
    let (service, name) = path.strip_prefix('/')?.split_once('/')?;
    pool.get_service_by_name(service)?.methods().find(|method| method.name() == name)
}

/// The body as gRPC has it. Nothing is read until the method asks for it.
fn frames(method: &MethodDescriptor, is_json: bool, body: Body) -> Body {
    let input = method.input();
    let frame = move |bytes: Bytes| {
        let message = if is_json { from_json(&input, &bytes)? } else { bytes.to_vec() };
        Ok::<_, Status>([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat())
    };
    if method.is_client_streaming() {
        return Body::from_stream(lines(body).map(move |line| frame(line?)));
    }
    let limit = if method.full_name().starts_with("grpc.health.") { MAX_HEALTH } else { MAX_MESSAGE };
    Body::from_stream(stream::once(async move {
        let whole = timeout(SLOW, to_bytes(body, limit)).await;
        let whole = whole.map_err(|_| late())?;
        frame(
            whole.map_err(|_| {
                Status::invalid_argument(format!("the body is cut off or over {limit} bytes"))
            })?,
        )
    }))
}

/// Those that are not blank.
fn lines(body: Body) -> impl Stream<Item = Result<Bytes, Status>> {
    let reader = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    let lines = stream::try_unfold(reader, async |mut reader| {
        let mut line = Vec::new();
        match (&mut reader).take(MAX_LINE as u64).read_until(b'\n', &mut line).await {
            Ok(0) => Ok(None),
            Ok(MAX_LINE) => Err(Status::invalid_argument(format!("a line may have {MAX_LINE} bytes"))),
            Ok(_) => Ok(Some((Bytes::from(line), reader))),
            Err(_) => Err(Status::aborted("the request was cut off")),
        }
    });
    lines.try_filter(|line| std::future::ready(!line.trim_ascii().is_empty()))
}

/// An unknown field is refused: a misspelt namespace would otherwise mean the default one.
fn from_json(kind: &MessageDescriptor, json: &[u8]) -> Result<Vec<u8>, Status> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json).trim_ascii();
    let mut reader = serde_json::Deserializer::from_slice(if json.is_empty() { b"{}" } else { json });
    let message = DynamicMessage::deserialize(kind.clone(), &mut reader);
    let message = message.and_then(|message| reader.end().map(|()| message)).map_err(|error| {
        Status::invalid_argument(format!(
            "this is no {}: {}",
            kind.name(),
            text::clean(&error.to_string(), 300)
        ))
    })?;
    Ok(message.encode_to_vec())
}

fn to_json(kind: MessageDescriptor, bytes: Bytes) -> Result<Bytes, Status> {
    let message = DynamicMessage::decode(kind, bytes).map_err(|error| Status::internal(error.to_string()))?;
    let json = serde_json::to_string(&message).map_err(|error| Status::internal(error.to_string()))?;
    Ok((json + "\n").into())
}

async fn answer(method: &MethodDescriptor, is_json: bool, response: Response) -> Result<Response, Status> {
    if let Some(status) = Status::from_header_map(response.headers()).filter(|it| it.code() != Code::Ok) {
        return Err(status);
    }
    let output = method.output();
    let mut messages =
        Streaming::new_response(Whole, response.into_body(), StatusCode::OK, None, Some(usize::MAX));
    if method.is_server_streaming() {
        let lines = messages.map(move |message| {
            let line = message.and_then(|message| to_json(output.clone(), message));
            Ok::<_, Status>(
                line.unwrap_or_else(|status| format!("{}\n", json!({"error": describe(&status)})).into()),
            )
        });
        return Ok(([(header::CONTENT_TYPE, LINES)], Body::from_stream(lines)).into_response());
    }
    let message = messages.message().await?.ok_or_else(|| Status::internal("the method gave no reply"))?;
    let (media, body) = if is_json { (JSON, to_json(output, message)?) } else { (PROTO, message) };
    Ok(([(header::CONTENT_TYPE, media)], body).into_response())
}

/// Leaves messages encoded.
struct Whole;

impl Decoder for Whole {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }
}

fn refuse(status: Status) -> Response {
    (spell(status.code()).1, axum::Json(describe(&status))).into_response()
}

fn describe(status: &Status) -> Value {
    json!({"code": spell(status.code()).0, "message": status.message()})
}

/// Connect's name and HTTP status for a code.
pub fn spell(code: Code) -> (&'static str, StatusCode) {
    let (name, status) = match code {
        Code::Cancelled => ("canceled", 499),
        Code::Ok | Code::Unknown => ("unknown", 500),
        Code::InvalidArgument => ("invalid_argument", 400),
        Code::DeadlineExceeded => ("deadline_exceeded", 504),
        Code::NotFound => ("not_found", 404),
        Code::AlreadyExists => ("already_exists", 409),
        Code::PermissionDenied => ("permission_denied", 403),
        Code::ResourceExhausted => ("resource_exhausted", 429),
        Code::FailedPrecondition => ("failed_precondition", 400),
        Code::Aborted => ("aborted", 409),
        Code::OutOfRange => ("out_of_range", 400),
        Code::Unimplemented => ("unimplemented", 501),
        Code::Internal => ("internal", 500),
        Code::Unavailable => ("unavailable", 503),
        Code::DataLoss => ("data_loss", 500),
        Code::Unauthenticated => ("unauthenticated", 401),
    };
    (name, StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR))
}
