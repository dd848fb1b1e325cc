//! What iPXE and UEFI HTTP boot fetch.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::PathBuf,
    sync::Arc,
};

use axum::{
    Extension, Router,
    extract::{Path, Request, State},
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::get,
};
use rackwright_protocol::{Mac, boot::Arch, now};
use tower::ServiceExt;
use tower_http::services::ServeFile;
use tracing::{debug, warn};

use super::{Peer, admit, script};
use crate::{
    Admission, Boot, Client, Gate, Sighting,
    assets::{self, ARM64_IPXE, UEFI_IPXE},
};

pub const SCRIPT: &str = "script.ipxe";
const READ_SIZE: usize = 256 << 10;

struct Context {
    gate: Arc<dyn Gate>,
    assets: PathBuf,
}

/// Of the script or of an iPXE binary.
pub fn host_url(server: Ipv4Addr, port: u16, mac: Mac, name: &str) -> String {
    format!("http://{server}:{port}/boot/{mac}/{name}")
}

pub(super) fn asset_path(name: &str) -> String {
    format!("/boot/{name}")
}

pub(super) fn router(gate: Arc<dyn Gate>, assets: PathBuf) -> Router {
    let mut router = Router::new().route(&format!("/boot/{{mac}}/{SCRIPT}"), get(boot_script));
    for name in [UEFI_IPXE, ARM64_IPXE] {
        let handler = move |context, peer, mac, request| ipxe_file(name, context, peer, mac, request);
        router = router.route(&format!("/boot/{{mac}}/{name}"), get(handler));
    }
    for name in [Arch::X86_64, Arch::Arm64].into_iter().flat_map(assets::installer) {
        let handler = move |context, peer, request| installer_file(name, context, peer, request);
        router = router.route(&asset_path(name), get(handler));
    }
    router.with_state(Arc::new(Context { gate, assets }))
}

impl Context {
    /// The peer's address is what is admitted. On a proxy network the MAC may be the first news of whose it is.
    fn admit(&self, peer: Peer, mac: Option<Mac>) -> Option<Admission> {
        if let (Some(attributions), Some(mac), IpAddr::V4(address)) =
            (self.gate.attributions(), mac, peer.remote.ip())
        {
            attributions.claim(now(), mac, address);
        }
        admit(&*self.gate, peer.remote).filter(|admission| admission.boot != Boot::Nothing)
    }

    fn is_proxied(&self, peer: Peer) -> bool {
        let IpAddr::V4(address) = peer.remote.ip() else { return false };
        self.gate.attributions().is_some_and(|attributions| attributions.covers(address))
    }

    fn observe(&self, peer: Peer, sighting: Sighting) {
        if let IpAddr::V4(address) = peer.remote.ip() {
            self.gate.observe(&Client::Address(address), sighting);
        }
    }

    fn refuse(&self, peer: Peer) -> Response {
        debug!(remote = %peer.remote, "boot HTTP request refused");
        self.observe(peer, Sighting::HttpRefused);
        (StatusCode::FORBIDDEN, "this address is not admitted to boot that\n").into_response()
    }

    async fn file(&self, name: &'static str, served: Sighting, peer: Peer, request: Request) -> Response {
        let path = self.assets.join(name);
        let response =
            ServeFile::new(&path).with_buf_chunk_size(READ_SIZE).oneshot(request).await.into_response();
        if response.status() == StatusCode::NOT_FOUND {
            let arch = name.split('/').next().unwrap_or_default();
            warn!(
                remote = %peer.remote,
                "a host cannot boot without {}; run `lcmctl boot-assets build --arch {arch}`",
                path.display()
            );
            self.observe(peer, Sighting::Missing(name));
        } else if response.status().is_success() {
            self.observe(peer, served);
        }
        response
    }
}

async fn boot_script(
    State(context): State<Arc<Context>>,
    Extension(peer): Extension<Peer>,
    Path(mac): Path<String>,
) -> Response {
    let mac = mac.parse().ok();
    let Some(admission) = context.admit(peer, mac) else { return context.refuse(peer) };
    let Some(mac) = mac else {
        return (StatusCode::BAD_REQUEST, "the path is /boot/MAC/script.ipxe\n").into_response();
    };
    context.observe(peer, Sighting::Script { disk: admission.boot == Boot::Disk });
    match admission.boot {
        Boot::Nothing => context.refuse(peer),
        Boot::Disk => script::DISK.into_response(),
        Boot::Script(script) => script.into_response(),
        Boot::Installer { token } => {
            let assignment = admission.assignment.filter(|_| !context.is_proxied(peer));
            match script::installer(peer.local, mac, &token, assignment.as_ref()) {
                Some(script) => script.into_response(),
                None => {
                    warn!(remote = %peer.remote, "the install token is not fit for an iPXE script");
                    StatusCode::INTERNAL_SERVER_ERROR.into_response()
                }
            }
        }
    }
}

async fn ipxe_file(
    name: &'static str,
    State(context): State<Arc<Context>>,
    Extension(peer): Extension<Peer>,
    Path(mac): Path<String>,
    request: Request,
) -> Response {
    if context.admit(peer, mac.parse().ok()).is_none() {
        return context.refuse(peer);
    }
    let mut response = context.file(name, Sighting::Loader(name), peer, request).await;
    // This tells the firmware that it is a program, and no disk image.
    if response.status().is_success() {
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/efi"));
    }
    response
}

async fn installer_file(
    name: &'static str,
    State(context): State<Arc<Context>>,
    Extension(peer): Extension<Peer>,
    request: Request,
) -> Response {
    match context.admit(peer, None) {
        Some(Admission { boot: Boot::Installer { .. }, .. }) => {
            context.file(name, Sighting::Installer(name), peer, request).await
        }
        _ => context.refuse(peer),
    }
}
