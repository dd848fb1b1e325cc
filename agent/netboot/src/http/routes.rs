//! What iPXE fetches.

use std::{net::Ipv4Addr, path::PathBuf, sync::Arc};

use axum::{
    Extension, Router,
    extract::{Path, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use rackwright_protocol::Mac;
use tower::ServiceExt;
use tower_http::services::ServeFile;
use tracing::{debug, warn};

use super::{Peer, admit, script};
use crate::{
    Admission, Boot, Gate,
    assets::{INITRD, KERNEL},
};

const READ_SIZE: usize = 256 << 10;

struct Context {
    gate: Arc<dyn Gate>,
    assets: PathBuf,
}

pub fn script_url(server: Ipv4Addr, port: u16, mac: Mac) -> String {
    format!("http://{server}:{port}/boot/{mac}/script.ipxe")
}

pub(super) fn asset_path(name: &str) -> String {
    format!("/boot/{name}")
}

pub(super) fn router(gate: Arc<dyn Gate>, assets: PathBuf) -> Router {
    let mut router = Router::new().route("/boot/{mac}/script.ipxe", get(boot_script));
    for name in [KERNEL, INITRD] {
        let handler = move |context, peer, request| installer_file(name, context, peer, request);
        router = router.route(&asset_path(name), get(handler));
    }
    router.with_state(Arc::new(Context { gate, assets }))
}

async fn boot_script(
    State(context): State<Arc<Context>>,
    Extension(peer): Extension<Peer>,
    Path(mac): Path<String>,
) -> Response {
    // The peer's address is what is admitted. The MAC only tells the installer which NIC to use.
    let Some(admission) = admit(&*context.gate, peer.remote) else { return refuse(peer) };
    let Ok(mac) = mac.parse() else {
        return (StatusCode::BAD_REQUEST, "the path is /boot/MAC/script.ipxe\n").into_response();
    };
    match &admission.boot {
        Boot::Nothing => refuse(peer),
        Boot::Disk => script::DISK.into_response(),
        Boot::Script(script) => script.clone().into_response(),
        Boot::Installer { token } => match script::installer(peer.local, mac, token, &admission) {
            Some(script) => script.into_response(),
            None => {
                warn!(remote = %peer.remote, "the install token is not fit for an iPXE script");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        },
    }
}

async fn installer_file(
    name: &'static str,
    State(context): State<Arc<Context>>,
    Extension(peer): Extension<Peer>,
    request: Request,
) -> Response {
    let Some(Admission { boot: Boot::Installer { .. }, .. }) = admit(&*context.gate, peer.remote) else {
        return refuse(peer);
    };
    let path = context.assets.join(name);
    let response =
        ServeFile::new(&path).with_buf_chunk_size(READ_SIZE).oneshot(request).await.into_response();
    if response.status() == StatusCode::NOT_FOUND {
        warn!(path = %path.display(), "cannot read the installer; run `lcmctl boot-assets build`");
    }
    response
}

fn refuse(peer: Peer) -> Response {
    debug!(remote = %peer.remote, "boot HTTP request refused");
    (StatusCode::FORBIDDEN, "this address is not admitted to boot that\n").into_response()
}
