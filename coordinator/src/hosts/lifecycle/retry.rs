//! Which failed operations are tried again by themselves, and what is said of the others.

use rackwright_api::keys;
use rackwright_protocol::{report::Problem, text};

use super::{Goal, Host, Operation, State};
use crate::servers::Server;

const ATTEMPTS: u8 = 3;
pub const PAUSE_SECONDS: u32 = 10;

/// Only what is known to have ended, and for a cause that may pass. An installer that fails before its first
/// write has refused the image or the hints.
pub fn is_due(operation: &Operation, why: &Problem, disk_touched: bool) -> bool {
    let may_pass = match why.reason.as_str() {
        "InstallerFailed" => disk_touched,
        "NoNetworkBoot" | "NoMediaBoot" | "InstallerSilent" | "PoweredOff" | "PowerOffFailed" => {
            !disk_touched
        }
        _ => false,
    };
    may_pass && matches!(operation.goal, Goal::Install(_)) && operation.retries < ATTEMPTS - 1
}

/// With the count in front, from the second attempt on.
pub fn counted(retries: u8, message: &str) -> String {
    match retries {
        0 => message.into(),
        _ => format!("attempt {} of {ATTEMPTS}: {message}", retries.saturating_add(1)),
    }
}

/// With the way to the installer's log, if it ran.
pub fn explained(host: &str, operation: &Operation, why: &Problem) -> String {
    let message = counted(operation.retries, &text::clean(&why.message, 600));
    let has_run = ["InstallerFailed", "InstallerSilent", "UnusableImage", "OutcomeUnknown"]
        .contains(&why.reason.as_str());
    if has_run && !matches!(operation.goal, Goal::Join { .. } | Goal::Release) {
        format!("{message}. `lcmctl host log {host}` shows the installer's log")
    } else {
        message
    }
}

/// The failed attempt that the next follows by itself, with its cause. `last` is the last operation, if it was for
/// the same goal. The error is that no other may start until somebody asks for one.
pub fn predecessor(
    host: &Host,
    server: Option<&Server>,
    last: Option<&mut Operation>,
) -> Result<Option<(Operation, Problem)>, Problem> {
    let Some(last) = last else { return Ok(None) };
    let State::Failed(why) = last.state.clone() else { return Ok(None) };
    if host.annotation(keys::RETRY).is_some() {
        last.state = State::Ended;
        return Ok(None);
    }
    // Another machine in the server's place has not failed, and was never meant.
    last.again &= server.is_none_or(|server| server.name == last.oob);
    if last.again {
        return Ok(Some((last.clone(), why)));
    }
    let remedy = format!("To try again, annotate this host with {}=true", keys::RETRY);
    Err(Problem::new(&why.reason, format!("{}. {remedy}", explained(&host.name, last, &why))))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_an_install_with_a_known_and_passing_cause_gets_two_more_attempts() {
        let due = |goal: &Value, retries: u8, reason, disk_touched| {
            let operation = json!({
                "id": "00000000000000ab", "store": "7", "oob": "a", "at": 9, "goal": goal, "inputs": "", "wipes": false,
                "state": "running", "retries": retries,
            });
            is_due(&serde_json::from_value(operation).unwrap(), &Problem::new(reason, ""), disk_touched)
        };
        let install = json!({"install": {"url": "u", "checksum": "http://a/SUMS"}});
        assert_eq!(
            [0, 1, 2].map(|retries| due(&install, retries, "InstallerFailed", true)),
            [true, true, false]
        );
        assert!(due(&install, 0, "NoNetworkBoot", false));
        for (reason, touched) in [
            ("OutcomeUnknown", true),
            ("UnusableImage", true),
            ("ChecksumMismatch", false),
            ("InstallerFailed", false),
        ] {
            assert!(!due(&install, 0, reason, touched), "{reason}");
        }
        let join = json!({"join": {"cluster": "c", "claim": "00000000000000ef", "digest": "d"}});
        assert!([join, json!("clean"), json!("inspect")].iter().all(|goal| !due(
            goal,
            0,
            "NoNetworkBoot",
            false
        )));
    }
}
