//! Says so when RBAC refuses the coordinator something. Not every caller would: an Event is best effort.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::http::{Request, Response, StatusCode};
use kube::{Client, client::Body};
use rackwright_protocol::text;
use tokio::time::timeout;

const REPEAT_AFTER: Duration = Duration::from_secs(600);
const PROBE: Duration = Duration::from_secs(5);
const MAX_REMEMBERED: usize = 256;

/// The same client, which logs each right that it lacks.
pub fn telling_of_missing_rights(client: Client) -> Client {
    let (namespace, told) = (client.default_namespace().to_owned(), Arc::new(Mutex::new(HashMap::new())));
    let send = move |request: Request<Body>| {
        let (client, told) = (client.clone(), told.clone());
        async move {
            let response = client.send(request).await?;
            if response.status() != StatusCode::FORBIDDEN {
                return Ok::<_, kube::Error>(response);
            }
            let (parts, body) = response.into_parts();
            let body = body.collect_bytes().await?;
            let is_news = |right: &String| is_news(&mut told.lock().expect("panics abort"), right);
            if let Some(right) = missing(&body).filter(is_news) {
                tell(&client, &right).await;
            }
            Ok(Response::from_parts(parts, Body::from(body)))
        }
    };
    Client::new(tower::service_fn(send), namespace)
}

fn is_news(told: &mut HashMap<String, Instant>, right: &str) -> bool {
    told.retain(|_, when| when.elapsed() < REPEAT_AFTER);
    let is_news = told.len() < MAX_REMEMBERED && !told.contains_key(right);
    if is_news {
        told.insert(right.into(), Instant::now());
    }
    is_news
}

/// An API server that is starting refuses everything until it has read the roles.
async fn tell(client: &Client, right: &str) {
    let probe = Request::get("/readyz").body(Body::empty()).expect("the path is valid");
    if matches!(timeout(PROBE, client.send(probe)).await, Ok(Ok(answer)) if answer.status().is_success()) {
        tracing::error!("the coordinator lacks a right: {right}; give it the RBAC of this release's chart");
    } else {
        tracing::warn!("the API server is not ready, and refused: {right}; if this lasts, check the RBAC");
    }
}

/// Quotas, policies and namespaces that are being deleted answer 403 too.
fn missing(answer: &[u8]) -> Option<String> {
    let status: serde_json::Value = serde_json::from_slice(answer).ok()?;
    let (_, why) = status["message"].as_str()?.split_once("forbidden: ")?;
    let is_rbac = (why.starts_with("User \"") && why.contains("\" cannot "))
        || why.contains("is attempting to grant RBAC permissions");
    is_rbac.then(|| text::clean(why, 400))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_by_rbac_is_a_missing_right() {
        let of = |message: &str| missing(serde_json::json!({"message": message}).to_string().as_bytes());
        let refusal = r#"User "a" cannot create resource "events" in API group "" in the namespace "b""#;
        assert_eq!(of(&format!("events is forbidden: {refusal}")).as_deref(), Some(refusal));
        let ending = "unable to create new content in namespace b because it is being terminated";
        assert_eq!(of(&format!(r#"events "c" is forbidden: {ending}"#)), None);
        assert_eq!(missing(b"<html>"), None);
    }
}
