//! Breaks each guarantee behind the ledger's back, to show that the checker notices.

use std::time::Duration;

use anyhow::{Context, Result};
use rackwright_e2e::FACTORY;
use serde_json::{Value, json};

use super::{
    Run,
    check::Breach,
    manifests::DEPLOYMENTS,
    mirror::{self, IMAGES},
    servers::Role,
    site::{Site, lock},
    view::View,
};
use crate::{
    kubernetes::{self, HOST, Kind, MACHINE, SECRET},
    programs::{self, output},
};

const PATIENCE: Duration = Duration::from_secs(120);

type Act = fn(&Site) -> Result<()>;

/// Each is the first to cause its breach.
const ACTS: [(Breach, Act); 8] = [
    (Breach::PasswordLost, |site| site.set(0, 0, &json!({"password": "Nobody-knows-this-1"}))),
    (Breach::AccountLocked, guess_passwords),
    (Breach::PowerOff, |site| site.set(1, 0, &json!({"power": "Off"}))),
    (Breach::Wipe, |site| patch(site, HOST, 1, json!({"spec": {"image": mirror::image(IMAGES[1])}}))),
    (Breach::Flash, flash_again),
    (Breach::OverBudget, stop_a_replica),
    (Breach::AddressWithTwoOwners, lend_an_address),
    (Breach::HostWithTwoOwners, change_tenant),
];

/// For racks that have converged. Returns the breaches that went unnoticed.
pub fn run(run: &Run) -> Result<Vec<Breach>> {
    let (site, mut missed) = (&run.site, Vec::new());
    let is_caught = |breach| lock(&run.violations).iter().any(|found| found.breach == breach);
    let operator = lock(&run.operator);
    for (breach, act) in ACTS {
        anyhow::ensure!(!is_caught(breach), "{breach:?} was found before it was caused");
        site.say(format_args!("sabotage: {breach:?}"));
        act(site)?;
        let noticed =
            programs::wait("the checker", PATIENCE, Duration::from_millis(200), || Ok(is_caught(breach)));
        missed.extend(noticed.is_err().then_some(breach));
    }
    drop(operator);
    // The operator has no remedy for a replica that was switched off behind a dead BMC.
    run.converge(Duration::from_secs(10));
    missed.extend((!is_caught(Breach::NoConvergence)).then_some(Breach::NoConvergence));
    Ok(missed)
}

/// Of a server of the first rack.
fn patch(site: &Site, kind: Kind, index: u32, patch: Value) -> Result<()> {
    let view = View::read(&site.kubernetes)?;
    let oob = view.oob(&site.truth(0, index)?).context("a server has no OOB")?;
    site.kubernetes.patch(kind, kubernetes::name(oob), &patch)
}

fn guess_passwords(site: &Site) -> Result<()> {
    let url =
        format!("https://{}/redfish/v1/Systems", site.truth(0, 1)?.bmc_address.context("it has no address")?);
    let guess = || {
        output(site.racks[0].node.command("curl").args(["-sk", "-u", &format!("{}:guess", FACTORY.0), &url]))
    };
    (0..3).try_for_each(|_| guess().map(drop))
}

fn flash_again(site: &Site) -> Result<()> {
    let packages = json!([{"name": "bios", "version": mirror::bios(mirror::BIOS_VERSIONS)}]);
    let request = json!({"annotations": {"rackwright.dev/install": "now"}});
    patch(site, MACHINE, 6, json!({"metadata": request, "spec": {"packages": packages}}))
}

fn replica(site: &Site) -> Result<(usize, rackwright_sim::Truth)> {
    let truth = site.ground()?.running(Role::Pool).next().context("no replica runs")?.clone();
    Ok((site.racks.iter().position(|rack| rack.name == truth.rack).context("it has no rack")?, truth))
}

fn stop_a_replica(site: &Site) -> Result<()> {
    let (side, truth) = replica(site)?;
    site.set(side, truth.index, &json!({"power": "Off", "unreachable": true}))
}

/// Installs the first pet anew, with the network data of a replica.
fn lend_an_address(site: &Site) -> Result<()> {
    let data = replica(site)?.1.network_data.context("a replica has no network data")?;
    site.kubernetes.apply(SECRET, "copy", json!({"stringData": {"networkData": data.to_string()}}))?;
    patch(
        site,
        HOST,
        1,
        json!({"spec": {"image": mirror::image(IMAGES[0]), "networkData": {"name": "copy"}}}),
    )
}

/// Installs over a replica, as the other deployment would.
fn change_tenant(site: &Site) -> Result<()> {
    let truth = replica(site)?.1;
    let other = DEPLOYMENTS.iter().find(|name| !truth.hostname.iter().any(|own| own.starts_with(*name)));
    let data = json!({"local-hostname": format!("{}-9", other.context("there are two")?)});
    site.kubernetes.apply(SECRET, "other", json!({"stringData": {"metaData": data.to_string()}}))?;
    let image =
        IMAGES.iter().find(|image| truth.image.as_deref() != Some(**image)).context("there are two")?;
    let view = View::read(&site.kubernetes)?;
    let spec = json!({"consumerRef": null, "image": mirror::image(image), "metaData": {"name": "other"}});
    site.kubernetes.patch(
        HOST,
        kubernetes::name(view.host(&truth).context("it has no host")?),
        &json!({"spec": spec}),
    )
}
