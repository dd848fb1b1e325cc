//! The installed system: it reads its config drive, takes an address and calls home, as cloud-init would.

use std::{net::Ipv4Addr, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use axum::body::Body;
use hyper::Request;
use serde_json::Value;

use super::Host;
use crate::{
    images::{BROKEN, CLOUD_INIT},
    net::{dhcp::Software, http},
    truth::Phase,
};

const DHCP_PATIENCE: Duration = Duration::from_secs(120);
const BETWEEN_CALLS: Duration = Duration::from_secs(3);

impl Host {
    pub(super) async fn os(&self) -> Result<()> {
        let node = self.node.clone();
        let read = move || (node.disk.config_drive(), node.disk.has(CLOUD_INIT), node.disk.has(BROKEN));
        let (drive, has_cloud_init, is_broken) = tokio::task::spawn_blocking(read).await?;
        let drive = drive.inspect_err(|error| self.failed(error)).unwrap_or_default();
        let fixed = drive.network_data.as_ref().and_then(fixed_address);
        let fixed = fixed.filter(|address| self.node.site.reach.check(*address).is_ok());
        self.record(|server| {
            server.phase = Phase::Os;
            server.counters.os_boots += 1;
            (server.running.hostname, server.running.user_data) = (drive.hostname, drive.user_data);
            (server.running.network_data, server.running.address) = (drive.network_data, fixed);
        });
        let address = match fixed {
            Some(address) => address,
            None => self.lease(Software::Os, DHCP_PATIENCE).await?.address,
        };
        ensure!(!is_broken, "the system hangs before cloud-init has finished");
        match drive.vendor_data.filter(|_| has_cloud_init) {
            Some(vendor_data) => self.call_home(address, &vendor_data).await.context("phone_home"),
            None => Ok(()),
        }
    }

    async fn call_home(&self, from: Ipv4Addr, vendor_data: &Value) -> Result<()> {
        let config = vendor_data["cloud-init"].as_str().filter(|text| text.starts_with("#cloud-config\n"));
        let config: Value = serde_saphyr::from_str(config.context("the vendor data has no cloud-config")?)?;
        let url = config["phone_home"]["url"].as_str().context("the vendor data has no URL")?;
        let (server, path) = http::locate(url, self.node.site.reach)?;
        for _ in 0..config["phone_home"]["tries"].as_u64().unwrap_or(10) {
            let request = Request::post(&path).body(Body::from("instance_id=simulated"))?;
            if http::send(from, server, request).await.is_ok_and(|answer| answer.status().is_success()) {
                self.record(|server| server.running.called_home = true);
                return Ok(());
            }
            tokio::time::sleep(BETWEEN_CALLS).await;
        }
        bail!("{server} took none of the calls")
    }
}

fn fixed_address(network_data: &Value) -> Option<Ipv4Addr> {
    let network = network_data["networks"].as_array()?.iter().find(|network| network["type"] == "ipv4")?;
    network["ip_address"].as_str()?.parse().ok()
}
