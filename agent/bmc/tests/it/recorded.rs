//! Serves the recorded trees of real BMCs. Without the shared folder, the tests that need one are skipped.

use std::path::Path;

use serde_json::Value;

use crate::server::{Request, Server, Tree};

pub fn load(name: &str) -> Option<Value> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !shared.is_dir() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", shared.display());
        eprintln!("skipped: {} is missing", shared.display());
        return None;
    }
    Some(
        serde_json::from_slice(&std::fs::read(shared.join(format!("data/redfish/{name}.json"))).unwrap())
            .unwrap(),
    )
}

pub async fn serve(name: &str) -> Option<Server> {
    let Value::Object(tree) = load(name)? else { panic!("{name} is not a tree") };
    let tree: Tree =
        tree.into_iter().map(|(path, body)| (path.trim_end_matches('/').to_lowercase(), body)).collect();
    Some(Server::serving(tree).await)
}

/// All but the refused attempt at a session.
pub fn writes(server: &Server) -> Vec<Request> {
    server
        .state()
        .log
        .iter()
        .filter(|it| it.method != "GET" && !it.path.ends_with("/sessions"))
        .cloned()
        .collect()
}
