//! Faults as rules that fire a counted number of times.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// Any, if absent.
    pub method: Option<String>,
    /// Matches every path that contains it.
    #[serde(default)]
    pub path: String,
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
}

/// Uses up one firing of the first rule that matches.
pub fn fire(faults: &mut [Fault], method: &str, path: &str) -> Option<Effect> {
    let fault = faults.iter_mut().find(|fault| {
        fault.times > 0
            && fault.method.as_ref().is_none_or(|only| only == method)
            && path.contains(&fault.path)
    })?;
    fault.times -= 1;
    Some(fault.effect)
}
