//! What must hold before a server is touched.

use rackwright_protocol::{
    bmc::{BootMode, Protocol},
    report::{OperationState, Problem},
};

use super::{Goal, Host, Wait, spec};
use crate::{
    firmware,
    hosts::{config_drive, tenant},
    jobs,
    scene::Scene,
    seeder,
    servers::Server,
};

/// Mistakes in the spec come first, since waiting will not cure them.
pub fn before_start<'s, 'a>(
    scene: &Scene,
    host: &Host,
    server: Option<&'s Server<'a>>,
    goal: &Goal,
) -> Result<&'s Server<'a>, Wait> {
    if goal.boots_installer() {
        let mode = spec::boot_mode(&host.object.spec).map_err(Wait::error)?;
        if host.virtual_media {
            can_boot_media(server, mode).map_err(Wait::error)?;
        }
    }
    if matches!(goal, Goal::Join { .. }) && scene.rack.spec.boot.virtual_media {
        let message = "Harvester's installer boots from the network; turn off spec.boot.virtualMedia of the host's Rack";
        return Err(Wait::error(Problem::new("NoBootNetwork", message)));
    }
    if matches!(goal, Goal::Install(_)) {
        config_drive::render(scene.world, host.object).map_err(Wait::error)?;
        tenant::check_addresses(scene.world, host.object).map_err(Wait::error)?;
    }
    if let Some(why) = &scene.halt {
        return Err(Wait::judged(why.clone()));
    }
    // An address that was just edited may be about to turn out to be another server's.
    host.located.clone().map_err(Wait::judged)?;
    same_server(host)?;
    let server = server.ok_or_else(no_oob)?;
    if let Some(why) = server.unready(scene) {
        return Err(Wait::judged(why));
    }
    permission(scene, host, server)?;
    if matches!(goal, Goal::Install(_) | Goal::Join { .. }) && host.online() == Some(false) {
        return Err(Wait::on(Problem::new(
            "Offline",
            "no install starts while spec.online is false; set it to true",
        )));
    }
    let facts = server.facts.ok_or_else(no_oob)?;
    if facts.operations.iter().any(|operation| matches!(operation.state, OperationState::Running { .. })) {
        return Err(Wait::on(Problem::new(
            "OperationRunning",
            "an earlier operation on this server is still ending",
        )));
    }
    if jobs::is_busy(scene, server.record.id)
        || host.node.as_ref().is_some_and(|node| seeder::awaits_poweroff(scene, node))
    {
        return Err(Wait::on(Problem::new("JobRunning", "a BMCJob or BMCTask is running on this server")));
    }
    firmware::obstacle(scene, server.record.id).map_or(Ok(()), |why| Err(Wait::on(why)))?;
    let is_recognisable =
        host.boot_mac().is_some() || !facts.macs().is_empty() || facts.identity.uuid.is_some();
    if *goal != Goal::Release && !is_recognisable {
        let message = "the BMC shows neither the host's MACs nor its UUID; set spec.bootMACAddress to the NIC that boots";
        return Err(Wait::error(Problem::new("BootMACAddressNeeded", message)));
    }
    Ok(server)
}

fn can_boot_media(server: Option<&Server>, mode: BootMode) -> Result<(), Problem> {
    if mode == BootMode::Legacy {
        let message = "virtual media boots only by UEFI; set spec.bootMode to UEFI, or boot from the network";
        return Err(Problem::new("UnsupportedBootMode", message));
    }
    if server.is_some_and(|server| server.record.endpoint.protocol == Protocol::Ipmi) {
        let message = "IPMI has no virtual media; reach the BMC by Redfish, or turn off the Rack's spec.boot.virtualMedia";
        return Err(Problem::new("NoVirtualMedia", message));
    }
    Ok(())
}

/// Whether the host boots with an address from another DHCP server, and so needs none from a pool.
pub fn is_proxied(scene: &Scene, host: &Host) -> bool {
    scene.rack.spec.boot.pool.is_none() && !scene.config.proxy_cidrs.is_empty() && !host.virtual_media
}

/// What must also go on holding until the installer writes.
pub fn permission(scene: &Scene, host: &Host, server: &Server) -> Result<(), Wait> {
    same_server(host)?;
    approval(server)?;
    server.protection(scene, host.boot_mac()).map_or(Ok(()), |why| Err(Wait::on(why)))
}

pub fn approval(server: &Server) -> Result<(), Wait> {
    server.disapproval().map_or(Ok(()), |why| Err(Wait::on(why)))
}

pub fn no_oob() -> Wait {
    Wait::on(Problem::new("NoOOB", "the server has no OOB; it gets one when its BMC answers the agent"))
}

pub fn same_server(host: &Host) -> Result<(), Wait> {
    let message = "spec.bmc.address leads to another server than the one that this host has installed; restore the \
                   address, and make a new BareMetalHost for the other server";
    if host.has_strayed() { Err(Wait::error(Problem::new("ServerChanged", message))) } else { Ok(()) }
}
