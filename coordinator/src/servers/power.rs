//! The one decider of a server's power, but for a running operation, which the agent puts first.

use rackwright_api::oob::PowerSpec;
use rackwright_protocol::{plan::PowerWish, report::Problem};

use super::Server;
use crate::scene::Scene;

pub const OVERRULED: &str = "PowerOverruled";

pub struct Decision {
    pub wish: Option<PowerWish>,
    /// Why a wish in a spec is not followed.
    pub overruled: Option<Problem>,
}

pub fn power(scene: &Scene, server: &Server) -> Decision {
    let host = scene.host_of(server.record.id);
    let off = PowerWish::Off { grace_seconds: scene.config.shutdown_grace_seconds };
    let by_oob = match server.oob.spec.power {
        Some(PowerSpec::On) => Some(PowerWish::On),
        Some(PowerSpec::Off) => Some(off),
        Some(PowerSpec::OffImmediate) => Some(PowerWish::Off { grace_seconds: 0 }),
        Some(PowerSpec::None) | None => None,
    };
    let online = host.filter(|host| !host.is_deleted()).and_then(|host| host.object.spec.online);
    let Some(wish) = by_oob.or(online.map(|online| if online { PowerWish::On } else { off })) else {
        return Decision { wish: None, overruled: None };
    };
    if by_oob.is_none() && server.oob.spec.approved == Some(false) {
        let message =
            format!("spec.online is not followed while spec.approved of OOB {} is false", server.name);
        return Decision { wish: None, overruled: Some(Problem::new("NotApproved", message)) };
    }
    let on = wish == PowerWish::On;
    let protection = || server.protection(scene, host.and_then(|host| host.boot_mac()));
    if let Some(protection) = (!on).then(protection).flatten() {
        return Decision { wish: None, overruled: Some(protection) };
    }
    let record = host.and_then(|host| host.record.as_ref());
    let overruled = if record.is_some_and(|record| record.is_running()) {
        (!on).then(|| {
            Problem::new("OperationRunning", "the server is powered off once its operation has ended")
        })
    } else if server.facts.is_some_and(|facts| facts.power_held) {
        Some(Problem::new(
            "TaskHoldsPower",
            "a BMCTask has set the power, which holds until the wished state is changed",
        ))
    } else {
        let message =
            format!("spec.power of OOB {} overrules the host's spec.online; set it to None", server.name);
        online.filter(|online| *online != on).map(|_| Problem::new("OOBPowerSet", message))
    };
    let held_back = on && record.is_some_and(|record| record.must_stay_off());
    Decision { wish: Some(wish).filter(|_| !held_back), overruled }
}
