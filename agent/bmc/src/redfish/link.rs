//! Which links may be followed.

use rackwright_protocol::bmc::{Endpoint, Protocol};
use url::{Position, Url};

pub const SERVICE_ROOT: &str = "/redfish/v1/";
pub const MAX_LINK: usize = 512;

/// The value of the `Host` header.
pub fn authority(endpoint: Endpoint) -> String {
    let (ip, port) = (endpoint.address.ip(), endpoint.address.port());
    let host = if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() };
    if port == endpoint.protocol.default_port() { host } else { format!("{host}:{port}") }
}

/// The path and query that a link leads to, unless it leaves the endpoint.
pub fn resolve(endpoint: Endpoint, link: &str) -> Option<String> {
    if is_plain(link) { Some(link.to_owned()) } else { parse(endpoint, link) }
}

/// Nearly every link is a path that parsing would leave as it is.
fn is_plain(link: &str) -> bool {
    link.starts_with('/')
        && link.len() <= MAX_LINK
        && link.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-:".contains(&byte))
        && !link.contains("//")
        && !link.contains("/.")
}

fn parse(endpoint: Endpoint, link: &str) -> Option<String> {
    let (base, url) = join(endpoint, link)?;
    (url.origin() == base.origin()).then(|| target(&url))?
}

/// The path and query of a link, whichever host it names. For a BMC that calls itself by name.
pub fn path_of(endpoint: Endpoint, link: &str) -> Option<String> {
    target(&join(endpoint, link)?.1)
}

/// Paths that differ only in case or a trailing slash have the same key.
pub fn key(path: &str) -> String {
    path.trim_end_matches('/').to_ascii_lowercase()
}

pub fn last_segment(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

fn join(endpoint: Endpoint, link: &str) -> Option<(Url, Url)> {
    if link.trim().is_empty() || link.len() > MAX_LINK {
        return None;
    }
    let scheme = if endpoint.protocol == Protocol::RedfishHttp { "http" } else { "https" };
    let base = Url::parse(&format!("{scheme}://{}/", authority(endpoint))).ok()?;
    let url = base.join(link).ok()?;
    Some((base, url))
}

fn target(url: &Url) -> Option<String> {
    let target = &url[Position::BeforePath..Position::AfterQuery];
    (target.starts_with('/') && !target.starts_with("//")).then(|| target.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_link_resolves_alike_with_and_without_parsing(link in "/[a-bA-B1/._:\\\\%?#-]{0,8}") {
            let endpoint = Endpoint { protocol: Protocol::Redfish, address: "192.0.2.1:443".parse().unwrap() };
            prop_assert_eq!(resolve(endpoint, &link), parse(endpoint, &link));
        }
    }

    #[test]
    fn only_links_to_the_endpoint_resolve() {
        let endpoint = Endpoint { protocol: Protocol::Redfish, address: "192.0.2.1:443".parse().unwrap() };
        for (link, path) in [
            ("/redfish/v1/Systems/1/", Some("/redfish/v1/Systems/1/")),
            ("redfish/v1/a b?$skip=2#/Fans/0", Some("/redfish/v1/a%20b?$skip=2")),
            ("https://192.0.2.1:443/redfish/v1", Some("/redfish/v1")),
            ("http://192.0.2.1/redfish/v1", None),
            ("https://192.0.2.1:8443/redfish/v1", None),
            ("https://192.0.2.1@192.0.2.2/redfish/v1", None),
            ("//bmc.example/redfish/v1", None),
            ("", None),
        ] {
            assert_eq!(resolve(endpoint, link).as_deref(), path, "{link}");
        }
    }

    #[test]
    fn an_ipv6_host_has_brackets_and_no_scope() {
        let endpoint = Endpoint { protocol: Protocol::Redfish, address: "[fe80::1%2]:8443".parse().unwrap() };
        assert_eq!(authority(endpoint), "[fe80::1]:8443");
        assert_eq!(resolve(endpoint, SERVICE_ROOT).as_deref(), Some(SERVICE_ROOT));
    }
}
