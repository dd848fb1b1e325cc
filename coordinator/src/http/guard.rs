//! What every request and answer passes through: the defences that a browser needs, and one form of error.

use axum::{
    body::to_bytes,
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use rackwright_protocol::text;

use super::Refusal;

const POLICY: &str = "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'self'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

/// A browser adds cookies and client certificates to any site's requests, so it must say whose this one is.
pub async fn same_origin(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || !is_foreign(request.headers(), request.uri()) {
        next.run(request).await
    } else {
        let detail = "this request comes from another site's page; use the console itself, or lcmctl";
        Refusal(StatusCode::FORBIDDEN, detail.into()).into_response()
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Programs send neither header, and browsers at least one.
fn is_foreign(headers: &HeaderMap, uri: &Uri) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    let host = uri.authority().map(|it| it.as_str()).or_else(|| headers.get(header::HOST)?.to_str().ok());
    let own = host.map(|host| format!("https://{host}"));
    headers.get(header::ORIGIN).is_some_and(|origin| own.is_none_or(|own| *origin != own))
}

/// Turns axum's own refusals, which are plain text or empty, into problem+json.
pub async fn as_problem(response: Response) -> Response {
    let is_plain = |kind: &HeaderValue| kind.as_bytes().starts_with(b"text/plain");
    if !response.status().is_client_error()
        || !response.headers().get(header::CONTENT_TYPE).is_none_or(is_plain)
    {
        return response;
    }
    let (parts, body) = response.into_parts();
    let said = String::from_utf8_lossy(&to_bytes(body, 1 << 20).await.unwrap_or_default()).into_owned();
    let detail = match parts.status {
        StatusCode::METHOD_NOT_ALLOWED => "this route does not take that method".into(),
        _ => text::clean(&said, 500),
    };
    let mut problem = Refusal(parts.status, format!("{detail}; see /openapi.json")).into_response();
    problem.headers_mut().extend(parts.headers.get(header::ALLOW).map(|it| (header::ALLOW, it.clone())));
    problem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_programs_and_our_own_pages_may_change_things() {
        let foreign = |headers: &[(&'static str, &str)]| {
            let all = headers.iter().chain(&[("host", "lcm.example:8443")]);
            let headers = all.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            is_foreign(&headers, &Uri::from_static("/logout"))
        };
        assert!(!foreign(&[]) && !foreign(&[("origin", "https://lcm.example:8443")]));
        // A proxy may have changed the Host.
        assert!(!foreign(&[("sec-fetch-site", "same-origin"), ("origin", "https://front.example")]));
        for site in ["cross-site", "same-site", ""] {
            assert!(foreign(&[("sec-fetch-site", site)]), "{site}");
        }
        for origin in ["null", "https://lcm.example", "http://lcm.example:8443", "https://lcm.example:8443.a"]
        {
            assert!(foreign(&[("origin", origin)]), "{origin}");
        }
    }
}
