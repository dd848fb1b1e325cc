//! The web console's files, and its login.

mod files;
mod sessions;

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
pub use sessions::Sessions;
use tokio::time::timeout;

use super::{
    MAX_BODY, PATIENCE, Refusal,
    access::{Caller, identify},
};
use crate::context::Context;

/// The prefix makes browsers keep it to this host and to HTTPS.
const COOKIE: &str = "__Host-rackwright";
const LOGIN: &str = include_str!("../../../web/login.html");
const LOGIN_STYLE: &str = include_str!("../../../web/login.css");

pub fn router() -> Router<Arc<Context>> {
    Router::new()
        .route("/", get(index))
        .route("/web/{*name}", get(file))
        .route("/login", get(async || Html(LOGIN)).post(log_in))
        .route("/login.css", get(async || typed("login.css", LOGIN_STYLE)))
        .route("/logout", post(log_out))
}

/// The id in the request's cookie.
pub fn session(headers: &HeaderMap) -> Option<&str> {
    let cookies = headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
    cookies
        .flat_map(|all| all.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
}

fn typed(name: &str, content: &'static str) -> Response {
    let kind = match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], content).into_response()
}

async fn index(context: State<Arc<Context>>, caller: Caller) -> Response {
    match file(context, caller, Path("index.html".into())).await {
        Err(Refusal(StatusCode::UNAUTHORIZED, _)) => Redirect::to("/login").into_response(),
        other => other.into_response(),
    }
}

async fn file(
    State(context): State<Arc<Context>>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Response, Refusal> {
    identify(&context, &caller).await?;
    let found = files::FILES.iter().find(|(own, _)| *own == name);
    found.map(|(name, content)| typed(name, content)).ok_or_else(Refusal::no_route)
}

async fn log_in(State(context): State<Arc<Context>>, body: Body) -> Response {
    // Only fixed sentences go into the page.
    let refuse =
        |status, why: &'static str| (status, Html(LOGIN.replace("<!--problem-->", why))).into_response();
    let Ok(Ok(form)) = timeout(PATIENCE, to_bytes(body, MAX_BODY)).await else {
        return refuse(StatusCode::BAD_REQUEST, "The form was too large or too slow. Paste only the token.");
    };
    let token = url::form_urlencoded::parse(&form).find(|(name, _)| name == "token");
    let Some(token) = token.map(|(_, token)| token.trim().to_owned()).filter(|token| !token.is_empty())
    else {
        return refuse(StatusCode::UNAUTHORIZED, "Paste a token.");
    };
    match identify(&context, &Caller::Token(token.clone())).await {
        Ok(user) => {
            tracing::info!(target: "audit", user = user.name(), "logged in to the console");
            let id = context.sessions.open(user.identity(), token, Instant::now());
            with_cookie(&id, sessions::LIFETIME.as_secs(), "/")
        }
        Err(Refusal(StatusCode::UNAUTHORIZED, _)) => {
            refuse(StatusCode::UNAUTHORIZED, "Kubernetes does not accept this token. It may have expired.")
        }
        Err(Refusal(status, _)) => refuse(status, "The coordinator cannot ask Kubernetes. Try again."),
    }
}

async fn log_out(State(context): State<Arc<Context>>, headers: HeaderMap) -> Response {
    session(&headers).inspect(|id| context.sessions.close(id));
    with_cookie("", 0, "/login")
}

fn with_cookie(id: &str, seconds: u64, next: &str) -> Response {
    let cookie = format!("{COOKIE}={id}; Max-Age={seconds}; Path=/; Secure; HttpOnly; SameSite=Lax");
    ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}
