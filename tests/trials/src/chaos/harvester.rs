//! Plays Harvester's installer on a rack's node, whenever that boots from the network.

use std::{sync::atomic::Ordering, time::Duration};

use anyhow::{Context, Result};
use rackwright_sim::{BootTarget, Power};
use serde_json::{Value, json};

use super::{
    manifests::node_address,
    servers::{NODE, inside},
    site::Site,
};
use crate::programs::{self, output};

const PATIENCE: Duration = Duration::from_secs(20);

/// `seen` is the number of the last boot that was dealt with.
pub fn look(site: &Site, side: usize, seen: &mut u64) -> Result<()> {
    let truth = site.truth(side, NODE)?;
    let is_new = std::mem::replace(seen, truth.boots) != truth.boots;
    if is_new && truth.power == Power::On && truth.booted_with == BootTarget::Pxe {
        let outcome = install(site, side, &truth.macs[0].to_string(), truth.boots);
        outcome
            .unwrap_or_else(|error| site.say(format_args!("the node of {} gave up: {error:#}", truth.rack)));
    }
    Ok(())
}

fn install(site: &Site, side: usize, mac: &str, boot: u64) -> Result<()> {
    let request = |method: &str, url: &str| {
        let mut answer = None;
        programs::wait("the agent", PATIENCE, Duration::from_secs(1), || {
            let truth = site.truth(side, NODE)?;
            if truth.boots == boot && truth.power == Power::On {
                let mut curl = site.racks[side].node.command("curl");
                curl.args(["-fsS", "--max-time", "5", "--interface", &node_address(side), "-X", method, url]);
                answer = Some(output(&mut curl)?);
            }
            Ok(true)
        })?;
        answer.context("it lost power")
    };
    let origin = format!("http://{}", inside(side, "2.2:8080"));
    let script = request("GET", &format!("{origin}/boot/{mac}/script.ipxe"))?;
    let next =
        script.lines().find(|line| line.starts_with("chain ")).and_then(|line| line.rsplit(' ').next());
    let script = request("GET", &format!("{origin}{}", next.context("it was told to boot its disk")?))?;
    let url = script.split_whitespace().find_map(|word| word.strip_prefix("harvester.install.config_url="));
    let config: Value = serde_saphyr::from_str(&request("GET", url.context("it got no configuration")?)?)?;
    site.racks[side].played.fetch_add(1, Ordering::SeqCst);

    let mut hooks = config["install"]["webhooks"].as_array().into_iter().flatten();
    let hook = hooks.find(|hook| hook["event"] == "SUCCEEDED").context("it has no webhook")?;
    request(hook["method"].as_str().unwrap_or_default(), hook["url"].as_str().unwrap_or_default())?;
    site.set(side, NODE, &json!({"reboot": true}))
}
