use std::{
    net::{Ipv4Addr, SocketAddrV4},
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use rackwright_sim::{Config, Reach, Simulator, Truth};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::agent::Agent;

pub const BMC_PORT: u16 = 28443;

/// A loopback /24 that no other test has, in this process or another. One process has room for 56.
#[derive(Clone, Copy)]
pub struct Network(u8);

impl Network {
    pub fn new() -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn host(self, number: u8) -> Ipv4Addr {
        Ipv4Addr::new(127, 200 + self.0, std::process::id() as u8, number)
    }

    /// One rack of one server, with `changes` to its keys.
    pub fn config(self, changes: Value) -> Value {
        let mut rack = json!({
            "name": "a",
            "servers": 1,
            "bmcPort": BMC_PORT,
            "firstBmc": self.host(10),
            "hostRelay": self.host(1),
            "dhcpServer": SocketAddrV4::new(self.host(2), crate::agent::DHCP_PORT),
            "tftpPort": crate::agent::TFTP_PORT,
            "factory": {"username": "admin", "password": "factory-secret"},
        });
        rack.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        json!({"control": SocketAddrV4::new(self.host(3), 0), "racks": [rack]})
    }
}

pub struct Rig {
    pub simulator: Simulator,
    pub agent: Agent,
    pub network: Network,
    pub http: reqwest::Client,
    pub dir: TempDir,
}

impl Rig {
    pub async fn start(changes: impl FnOnce(Network) -> Value) -> Self {
        #[allow(deprecated, reason = "ring is the project's TLS provider")]
        let _already_installed = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).tls_info(true);
        let http = http.redirect(reqwest::redirect::Policy::none());
        let http = http.pool_max_idle_per_host(0).build().unwrap();
        let (network, dir) = (Network::new(), TempDir::new().unwrap());
        let agent = Agent::start(network).await;
        let config = Config::parse(&network.config(changes(network)).to_string()).unwrap();
        let simulator = Simulator::start(config, dir.path(), Reach::Loopback).await.unwrap();
        Self { simulator, agent, network, http, dir }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.simulator.control())
    }

    /// A request to the first BMC, as its factory account. `path` is below the service root.
    pub fn redfish(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        self.to_bmc(method, &format!("/redfish/v1{path}"))
    }

    pub fn to_bmc(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        let url = format!("https://{}:{BMC_PORT}{path}", self.network.host(10));
        self.http.request(method.parse().unwrap(), url).basic_auth("admin", Some("factory-secret"))
    }

    /// The body of a resource below the service root.
    pub async fn read(&self, path: &str) -> Value {
        self.redfish("GET", path).send().await.unwrap().json().await.unwrap()
    }

    /// From the control API.
    pub async fn get(&self, path: &str) -> reqwest::Response {
        self.http.get(self.url(path)).send().await.unwrap().error_for_status().unwrap()
    }

    pub async fn change(&self, change: Value) -> Truth {
        let response = self.http.post(self.url("/servers/a/0")).json(&change).send().await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }

    /// Of the first server.
    pub async fn truth(&self) -> Truth {
        self.get("/servers").await.json::<Vec<Truth>>().await.unwrap().remove(0)
    }

    pub async fn until(&self, holds: impl Fn(&Truth) -> bool) -> Truth {
        let deadline = tokio::time::Instant::now() + Duration::from_secs(120);
        loop {
            let truth = self.truth().await;
            if holds(&truth) {
                return truth;
            }
            assert!(tokio::time::Instant::now() < deadline, "gave up at {truth:#?}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
