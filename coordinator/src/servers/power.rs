//! The one decider of a server's power, but for a running operation, which the agent puts first.

use rackwright_api::oob::PowerSpec;
use rackwright_protocol::{bmc::Power, plan::PowerWish, report::Problem};

use super::Server;
use crate::{firmware, scene::Scene};

pub const OVERRULED: &str = "PowerOverruled";

pub struct Decision {
    pub wish: Option<PowerWish>,
    /// Why a wish in a spec is not followed.
    pub overruled: Option<Problem>,
}

/// Whether the specs want the server on, if they say.
pub fn wants_on(scene: &Scene, server: &Server) -> Option<bool> {
    let by_oob = server.oob.spec.power.filter(|power| *power != PowerSpec::None);
    by_oob.map(|power| power == PowerSpec::On).or_else(|| online(scene, server))
}

fn online(scene: &Scene, server: &Server) -> Option<bool> {
    scene.host_of(server.record.id).filter(|host| !host.is_deleted())?.online()
}

pub fn power(scene: &Scene, server: &Server) -> Decision {
    let (host, online) = (scene.host_of(server.record.id), online(scene, server));
    let by_oob = server.oob.spec.power.filter(|power| *power != PowerSpec::None);
    let Some(on) = wants_on(scene, server) else { return Decision { wish: None, overruled: None } };
    if server.record.overruled == Some(on) {
        let message = "a BMCTask has set the power, which holds until the wished state is changed";
        return Decision { wish: None, overruled: Some(Problem::new("TaskHoldsPower", message)) };
    }
    let grace_seconds =
        if by_oob == Some(PowerSpec::OffImmediate) { 0 } else { scene.config.shutdown_grace_seconds };
    let wish = if on { PowerWish::On } else { PowerWish::Off { grace_seconds } };
    if by_oob.is_none() && server.oob.spec.approved == Some(false) {
        let message =
            format!("spec.online is not followed while spec.approved of OOB {} is false", server.name);
        return Decision { wish: None, overruled: Some(Problem::new("NotApproved", message)) };
    }

    let protection = || server.protection(scene, host.and_then(|host| host.boot_mac()));
    if let Some(protection) = (!on).then(protection).flatten() {
        return Decision { wish: None, overruled: Some(protection) };
    }
    let record = host.and_then(|host| host.record.as_ref());
    let differs = server.facts.and_then(|facts| facts.power).is_some_and(|power| (power == Power::On) != on);
    let overruled =
        if let Some(flashing) = differs.then(|| firmware::obstacle(scene, server.record.id)).flatten() {
            Some(flashing)
        } else if record.is_some_and(|record| record.is_running()) {
            (!on).then(|| {
                Problem::new("OperationRunning", "the server is powered off once its operation has ended")
            })
        } else if by_oob.is_none() && host.is_some_and(|host| on && host.object.spec.online == Some(false)) {
            let remedy = format!("to power it off, set spec.power of OOB {}", server.name);
            Some(Problem::new("KeptOn", format!("a Metal3Host keeps the server on; {remedy}")))
        } else {
            let message =
                format!("spec.power of OOB {} overrules the host's spec.online; set it to None", server.name);
            online.filter(|online| *online != on).map(|_| Problem::new("OOBPowerSet", message))
        };
    let held_back = on && record.is_some_and(|record| record.must_stay_off());
    Decision { wish: Some(wish).filter(|_| !held_back), overruled }
}
