//! What a rack's Plan says of each server's firmware.

use kube::ResourceExt;
use rackwright_api::keys;
use rackwright_protocol::{
    bmc::Fingerprint,
    firmware::{self, Orders},
    text,
};

use super::{
    is_excluded,
    record::{Install, State},
    rollout::Leave,
    site::Site,
};
use crate::{scene::Scene, servers::Server};

pub fn orders(scene: &Scene, server: &Server) -> Option<Orders> {
    let machine = scene.world.machines.get(scene.namespace, &server.name)?;
    let site = Site::at(scene, server, machine);
    let flash = Install::of(machine).and_then(|install| order(&site, &install));
    let period = text::duration(&machine.spec.scan_period).map_or(0, |period| period.as_secs());
    // An excluded Machine's flash stays in the Plan, called off, until the agent has said how it ended.
    (site.place.is_some() && (flash.is_some() || !is_excluded(machine))).then(|| Orders {
        scan_period_seconds: period.max(60),
        scan_request: machine.annotations().get(keys::SCAN).map(|request| scan_request(request)),
        flash,
    })
}

pub fn scan_request(annotation: &str) -> u64 {
    Fingerprint::of(annotation.as_bytes()).0.into_iter().fold(0, |number, byte| number << 8 | u64::from(byte))
}

fn order(site: &Site, install: &Install) -> Option<firmware::Flash> {
    let ((scene, server), State::Flashing(flash)) = (site.place?, &install.state) else { return None };
    let leave = site.leave(install);
    let reboot_until = site.reboot_until(install, &leave).ok();
    let wanted = site.permission().is_ok_and(|(_, desired)| {
        site.targets(install, &desired).iter().any(|target| target.name == flash.package.name)
    });
    let may_run = reboot_until.is_some() || (flash.package.name == firmware::BMC && !flash.power_off);
    (flash.server == server.record.id).then(|| firmware::Flash {
        id: flash.id,
        store: flash.store,
        expires: flash.expires,
        called_off: install.cancelled || !wanted || !may_run || !matches!(leave, Leave::Given { .. }),
        component: flash.package.name.clone(),
        version: flash.package.version.clone(),
        package: firmware::Package {
            sha256: flash.sha256,
            size: flash.size,
            filename: flash.filename.clone(),
        },
        power_off: flash.power_off,
        reboot_until,
        grace_seconds: scene.config.shutdown_grace_seconds,
    })
}
