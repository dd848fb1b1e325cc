//! A scripted server with an update service, and packages to send to it.

use std::io::Write;

use rackwright_bmc::{Apply, Bmc, SendError, Ticket, UpdatePlan, Upload, Way};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::server::*;

pub const MANAGER: &str = "/r/managers/own";
pub const SERVICE: &str = "/r/update";
pub const INVENTORY: &str = "/r/update/firmware";
pub const MULTIPART: &str = "/r/multipart";
pub const URL: &str = "http://127.0.0.1:1/s3cret/a.bin";
pub const PULL: &str = "/r/pull";
pub const PUSH: &str = "/r/push";
pub const MONITOR: &str = "/r/watch/1";

/// It offers all three ways, and each answers with a monitor.
pub async fn updatable() -> Server {
    let server = Server::start().await;
    server.set(ROOT, json!({"UpdateService": link(SERVICE), "Tasks": link("/r/work")}));
    server.set(HOST, json!({"BiosVersion": "1.0", "Links": {"ManagedBy": [link(MANAGER)]}}));
    server.set(MANAGER, json!({"FirmwareVersion": "2.0"}));
    let pull =
        json!({"target": PULL, "@Redfish.OperationApplyTimeSupport": {"SupportedValues": ["OnReset"]}});
    server.set(
        SERVICE,
        json!({
            "FirmwareInventory": link(INVENTORY), "MultipartHttpPushUri": MULTIPART, "HttpPushUri": PUSH,
            "HttpPushUriOptions": {"HttpPushUriApplyTime": {"ApplyTime": "Immediate"}},
            "Actions": {"#UpdateService.SimpleUpdate": pull},
        }),
    );
    let paths = [("bios", "1.0"), ("bmc", "2.0"), ("psu", "3.0")].map(|(name, version)| {
        server.set(&format!("{INVENTORY}/{name}"), json!({"Name": name, "Version": version}));
        format!("{INVENTORY}/{name}")
    });
    server.set(INVENTORY, collection(&paths.each_ref().map(String::as_str)));
    server.set("/r/work", json!({"Tasks": link("/r/work/tasks")}));
    for way in [MULTIPART, PULL, PUSH] {
        server.answer("POST", way, Answer::status(202).with("Location", MONITOR));
    }
    server
}

pub struct Package(NamedTempFile);

impl Package {
    pub fn of(bytes: &[u8]) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        Self(file)
    }

    pub fn sparse(size: u64) -> Self {
        let package = Self::of(b"");
        package.0.as_file().set_len(size).unwrap();
        package
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.0.path()).unwrap()
    }

    pub fn upload(&self, apply: Apply) -> Upload<'_> {
        Upload { file: self.0.path(), filename: "a \"b\"\r\n.bin", url: Some(URL), apply }
    }

    /// The plan for that way, or the best one.
    pub async fn plan(&self, bmc: &mut Bmc, component: &str, way: Option<Way>) -> UpdatePlan {
        let path = bmc.systems().await.unwrap().remove(0).path;
        let size = self.0.as_file().metadata().unwrap().len();
        let best = bmc.plan_update(&path, component, size).await.unwrap();
        let mut plans = std::iter::successors(Some(best), |plan| plan.clone().fall_back());
        plans.find(|plan| way.is_none_or(|way| plan.way == way)).unwrap()
    }

    pub async fn send(&self, bmc: &mut Bmc, component: &str, apply: Apply) -> Result<Ticket, SendError> {
        let plan = self.plan(bmc, component, None).await;
        bmc.send_update(&plan, self.upload(apply)).await
    }
}
