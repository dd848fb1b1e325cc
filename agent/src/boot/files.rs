//! Cached files that BMCs fetch from the agent.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
    sync::Arc,
};

use axum::{
    Extension, Router,
    extract::{Path, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use rackwright_netboot::Peer;
use rackwright_protocol::{OperationId, Secret, image::Checksum, report::Problem};
use serde::{Deserialize, Serialize};
use tower::ServiceExt;
use tower_http::services::ServeFile;

use super::{Reach, gate, witness};
use crate::agent::Agent;

/// Some BMCs take URLs of only 255 characters.
const MAX_NAME: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Served {
    /// The task or flash that it is served for.
    pub order: OperationId,
    pub checksum: Checksum,
    pub token: Secret,
    /// BMCs go by its ending.
    pub name: String,
}

impl Served {
    /// `source` is a file's name or URL.
    pub fn new(order: OperationId, checksum: Checksum, source: &str) -> Self {
        let token = Secret::new(hex::encode(rand::random::<[u8; 16]>()));
        Self { order, checksum, token, name: name(source) }
    }
}

/// The last part of the path, in characters that need no escape.
fn name(source: &str) -> String {
    let path = if source.contains("://") { source.split(['?', '#']).next() } else { Some(source) };
    let last = path.and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let plain = last.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'), "_");
    match plain[plain.len().saturating_sub(MAX_NAME)..].trim_start_matches('.') {
        "" => "image.iso".into(),
        name => name.into(),
    }
}

/// Where the BMC at `bmc` finds the file. It has the HTTP port bound, and sends nothing.
pub async fn url(agent: &Agent, bmc: SocketAddr, file: &Served) -> Result<String, Problem> {
    Ok(format!("{}/files/{}/{}", origin(agent, bmc.ip(), "BMC").await?, file.token.expose(), file.name))
}

/// The start of the agent's URLs for `peer`, which is a `what`.
pub async fn origin(agent: &Agent, peer: IpAddr, what: &str) -> Result<String, Problem> {
    let failed =
        |cause: String| Problem::new("CannotServe", format!("the agent cannot serve this {what}: {cause}"));
    if peer.is_ipv6() {
        return Err(failed(format!("it serves only IPv4; reach the {what} at such an address")));
    }
    let towards_peer = || {
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        // That only looks up the route, so any port will do.
        socket.connect((peer, 9))?;
        socket.local_addr().map(|local| local.ip())
    };
    let host = match agent.config.netboot().listen {
        Ipv4Addr::UNSPECIFIED => {
            towards_peer().map_err(|error| failed(format!("{error}; check its routes")))?
        }
        only => IpAddr::V4(only),
    };
    Ok(format!("http://{host}:{}", super::http_port(agent).await?))
}

pub fn router(agent: Arc<Agent>) -> Router {
    Router::new().route("/files/{token}/{name}", get(file)).with_state(agent)
}

async fn file(
    State(agent): State<Arc<Agent>>,
    Extension(peer): Extension<Peer>,
    Path((token, name)): Path<(String, String)>,
    request: Request,
) -> Response {
    let records = agent.fleet.records();
    match gate::file(&agent.plan(), &records, peer.remote.ip(), &token).filter(|file| file.name == name) {
        Some(file) => {
            let text = format!("the BMC read from {name}");
            witness::served(&agent, |server| server.served().any(|own| own == file), &text, Reach::Nothing);
            let file = ServeFile::new(agent.cache.path(&file.checksum)).with_buf_chunk_size(256 << 10);
            file.oneshot(request).await.into_response()
        }
        None => (StatusCode::FORBIDDEN, "no such file is served to this address\n").into_response(),
    }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::plan::{Plan, ServerPlan};

    use super::*;
    use crate::{boot::gate::tests::booting, config::Config, store::Store};

    #[tokio::test]
    async fn a_rack_without_a_boot_network_serves_heads_and_ranges_until_the_image_is_ejected() {
        rackwright_certs::install_provider();
        let dir = tempfile::tempdir().unwrap();
        let config = "{coordinator: unused, stateDir: ., boot: {listen: 127.0.0.1, httpPort: 0}}";
        std::fs::write(dir.path().join("agent.yaml"), config).unwrap();
        let (config, store) = (Config::load(&dir.path().join("agent.yaml")), Store::open(dir.path()));
        let agent = Arc::new(Agent::load(config.unwrap(), store.unwrap().into(), "rack".into(), 1).unwrap());

        let (order, mut record) = booting(1);
        let media = Served::new(OperationId(1), Checksum::parse(&"a".repeat(32)).unwrap(), "a.iso");
        std::fs::write(agent.cache.path(&media.checksum), "0123456789").unwrap();
        (record.servers[0].media, record.servers[0].running) = (Some(media.clone()), None);
        agent.fleet.admission().await.add(record).await.unwrap();
        let (id, oob_cidrs) = (order.id, vec!["127.0.0.0/8".parse().unwrap()]);
        agent.plan.send_replace(
            Plan { oob_cidrs, servers: vec![ServerPlan { operation: None, ..order }], ..Plan::default() }
                .into(),
        );

        let bmc = async {
            let url = url(&agent, "127.0.0.9:443".parse().unwrap(), &media).await.unwrap();
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            assert_eq!(client.head(&url).send().await.unwrap().headers()["content-length"], "10");
            let part = client.get(&url).header("range", "bytes=2-4").send().await.unwrap();
            assert_eq!((part.status().as_u16(), part.text().await.unwrap()), (206, "234".into()));
            assert_eq!(client.get(url.replace("a.iso", "b.iso")).send().await.unwrap().status(), 403);
            agent.fleet.update_server(id, |server| server.media = None).await.unwrap();
            assert_eq!(client.get(&url).send().await.unwrap().status(), 403);
        };
        tokio::select! {
            ended = crate::boot::run(&agent) => panic!("{ended:?}"),
            () = bmc => {}
        }
    }

    #[test]
    fn a_name_keeps_its_ending_and_nothing_that_a_url_would_mistake() {
        for (source, expected) in [
            ("https://a.example/os/debian-13.iso?signature=a/b#c", "debian-13.iso"),
            ("http://a.example/os/", "image.iso"),
            ("http://a.example/..", "image.iso"),
            ("BIOS #2 ä?.EXE", "BIOS__2___.EXE"),
        ] {
            assert_eq!(name(source), expected);
        }
        assert_eq!(name(&("é".repeat(300) + ".iso")), "_".repeat(MAX_NAME - 4) + ".iso");
    }
}
