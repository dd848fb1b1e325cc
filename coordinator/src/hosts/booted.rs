//! Whether an installed system has called home.

use rackwright_api::{BareMetalHost, Condition};
use rackwright_protocol::{UnixTime, bmc::Fingerprint, report, report::Problem, text};
use serde::{Deserialize, Serialize};

use crate::{as_text, conditions::Conditions};

pub const BOOTED: &str = "Booted";

/// A [`report::Call`] as a host's record holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// The hash of the token, so that an agent with a new store can still take the call.
    #[serde(with = "as_text")]
    token: Fingerprint,
    cloud_init: bool,
    /// By the coordinator's clock.
    deadline: UnixTime,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    overdue: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    heard: bool,
}

impl Call {
    /// Brings `known` up to what the agent says. Nothing that it forgets is taken back.
    pub fn merge(known: Option<Self>, reported: &report::Call, now: UnixTime) -> Self {
        let report::Call { token, cloud_init, overdue, heard, .. } = *reported;
        match known.filter(|known| known.token == token) {
            Some(known) => Self { overdue: known.overdue || overdue, heard: known.heard || heard, ..known },
            None => Self { token, cloud_init, deadline: now + report::CALL_SECONDS, overdue, heard },
        }
    }

    pub fn for_agent(&self) -> report::Call {
        let Self { token, cloud_init, deadline, overdue, heard } = *self;
        report::Call { token, cloud_init, deadline, overdue, heard }
    }
}

/// For a provisioned host.
pub fn condition(host: &BareMetalHost, call: Option<&Call>, now: UnixTime) -> Condition {
    let declared = host.spec.image.as_ref().and_then(|image| image.cloud_init);
    let (status, why) = judge(call, declared, now);
    let old = host.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let mut condition = Conditions::new(host, old, now).make(BOOTED, status == Some(true), &why);
    if status.is_none() {
        condition.status = "Unknown".into();
        let same = rackwright_api::condition(old, BOOTED).filter(|old| old.status == condition.status);
        condition.last_transition_time =
            same.map_or_else(|| crate::conditions::time(now), |old| old.last_transition_time.clone());
    }
    condition
}

fn judge(call: Option<&Call>, declared: Option<bool>, now: UnixTime) -> (Option<bool>, Problem) {
    let silent = |why: &str| (None, Problem::new("NoCloudInit", format!("{why}, so no call is awaited")));
    match (call, declared) {
        (None, _) => silent("this install was not asked to call home"),
        (Some(call), _) if call.heard => {
            (Some(true), Problem::new("CalledHome", "the installed system has booted"))
        }
        (_, Some(false)) => silent("spec.image.cloudInit is false"),
        (Some(call), None) if !call.cloud_init => silent("the installer found no cloud-init in the image"),
        (Some(call), _) if call.overdue || now > call.deadline => {
            let message = "the installed system has not called home; check with `lcmctl console` that it boots, that \
                           it can reach the agent's HTTP port, and that its user data has no phone_home of its own. \
                           If it never calls, set spec.image.cloudInit to false";
            (Some(false), Problem::new("NoCall", message))
        }
        (Some(call), _) => {
            let deadline = text::time(call.deadline);
            let message = format!("waiting for the installed system to call home (deadline {deadline})");
            (Some(false), Problem::new("AwaitingCall", message))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_counts_however_late_and_for_its_own_install_alone() {
        let awaited = report::Call {
            token: Fingerprint([1; 32]),
            cloud_init: true,
            deadline: 0,
            overdue: false,
            heard: false,
        };
        let reason = |reports: &[report::Call], declared, now| {
            let call = reports.iter().fold(None, |known, reported| Some(Call::merge(known, reported, 100)));
            judge(call.as_ref(), declared, now).1.reason
        };
        let (heard, plain) =
            (report::Call { heard: true, ..awaited }, report::Call { cloud_init: false, ..awaited });
        let (overdue, next) = (
            report::Call { overdue: true, ..awaited },
            report::Call { token: Fingerprint([2; 32]), ..awaited },
        );
        assert_eq!([1900, 1901].map(|now| reason(&[awaited], None, now)), ["AwaitingCall", "NoCall"]);
        assert_eq!(reason(&[awaited, overdue], None, 100), "NoCall");
        assert_eq!(reason(&[overdue, heard, awaited], None, 9999), "CalledHome");
        assert_eq!(reason(&[heard, next], None, 100), "AwaitingCall");
        assert_eq!(
            [None, Some(true)].map(|declared| reason(&[plain], declared, 100)),
            ["NoCloudInit", "AwaitingCall"]
        );
        assert_eq!(reason(&[overdue], Some(false), 100), "NoCloudInit");
    }
}
