//! Faults as rules that fire a counted number of times.

use std::net::SocketAddrV4;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// Any, if absent.
    pub method: Option<String>,
    /// Matches every path that contains it.
    #[serde(default)]
    pub path: String,
    /// Matching requests to let pass first.
    #[serde(default)]
    pub skip: u32,
    pub times: u32,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// Answer with this HTTP status, and do nothing.
    Status(u16),
    /// Carry the request out, then hang up without an answer.
    LoseReply,
    /// Hold the request until the client hangs up or the rules are replaced.
    Hang(Moment),
    /// Carry the request out, and answer this much later.
    DelayMs(u32),
    /// Answer 307, with the same path on this server, and do nothing.
    Redirect(SocketAddrV4),
    /// Answer 502 with a web page, and do nothing.
    HtmlError,
    /// Carry the request out, and answer with half of the JSON.
    Malformed,
    /// Carry the request out, and answer with 64 MiB of JSON.
    Huge,
    /// Carry the request out, and answer with a body that trickles for ever.
    Endless,
}

/// Relative to a request's taking effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Moment {
    Before,
    After,
}

/// Uses up one firing of the first rule that matches and has nothing left to skip.
pub fn fire(faults: &mut [Fault], method: &str, path: &str) -> Option<Effect> {
    let matching = faults.iter_mut().filter(|fault| {
        fault.times > 0
            && fault.method.as_ref().is_none_or(|only| only == method)
            && path.contains(&fault.path)
    });
    for fault in matching {
        if fault.skip == 0 {
            fault.times -= 1;
            return Some(fault.effect);
        }
        fault.skip -= 1;
    }
    None
}
