//! Notices that the boot files are missing before an install needs them.

use std::{convert::Infallible, path::Path, time::Duration};

use rackwright_protocol::{bmc::BootMode, plan::Plan, report::Problem};

use crate::agent::Agent;

/// Nothing tells the agent that they have been built.
const LOOK_EVERY: Duration = Duration::from_secs(10);

/// Only in a rack that boots hosts from the network, and only for UEFI, the default.
pub async fn watch(agent: &Agent) -> Infallible {
    let (assets, mut plans) = (agent.config.netboot().assets, agent.plan.subscribe());
    let boots = |plan: &Plan| !plan.boot_cidrs.is_empty() || !plan.proxy_cidrs.is_empty();
    loop {
        let is_wanted = boots(&plans.borrow_and_update());
        let missing =
            if is_wanted { rackwright_netboot::missing_assets(&assets, BootMode::Uefi) } else { Vec::new() };
        let problem = (!missing.is_empty()).then(|| lacking(&missing, "", &assets));
        agent.note(|notes| notes.assets_problem = problem);
        let _ = tokio::time::timeout(LOOK_EVERY, plans.wait_for(|plan| boots(plan) != is_wanted)).await;
    }
}

/// `options` are those that make `lcmctl boot-assets build` build the missing files.
pub fn lacking(missing: &[&str], options: &str, assets: &Path) -> Problem {
    let remedy =
        format!("run `lcmctl boot-assets build{options} --output {}` on its machine", assets.display());
    Problem::new("BootAssetsMissing", format!("the agent lacks {}; {remedy}", missing.join(", ")))
}
