//! The requests of a takeover and of a rotation, and a simulated server for each way to cut one short.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// From the first login to the inventory, for which there is no Secret yet.
    FirstContact,
    Takeover,
    Rotation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    /// A method and a part of the path.
    Redfish(&'static str, &'static str),
    Ipmi(&'static str),
    /// Set User Password, with this operation.
    IpmiUser(u8),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub stage: Stage,
    /// The simulator's overrides.
    pub traits: Value,
    request: Request,
    /// Of such requests in this stage and, for a takeover, the one before.
    skip: u32,
    effect: Value,
}

const LOG_IN: Request = Request::Redfish("POST", "Sessions");
const LOG_OUT: Request = Request::Redfish("DELETE", "Sessions");
const CHANGE_ACCOUNT: Request = Request::Redfish("PATCH", "Accounts");
const ENABLE_USER: Request = Request::IpmiUser(1);
const SET_PASSWORD: Request = Request::IpmiUser(2);

fn steps() -> Vec<Case> {
    use Request::{Ipmi, Redfish};
    use Stage::*;
    let plain = json!({"refuseAnySamePassword": true});
    let (forced, slots) = (json!({"forcePasswordChange": true}), json!({"accounts": "fixedSlots"}));
    let (strict, ipmi) = (json!({"passwordChangeEndsSessions": true}), json!({"profile": "ipmiOnly"}));
    let groups: [(_, _, &[(Request, u32)]); 9] = [
        (FirstContact, &plain, &[(LOG_IN, 0), (Redfish("GET", "AccountService"), 0)]),
        // One session finds that a change is due, one makes it, and one has the temporary password.
        (
            FirstContact,
            &forced,
            &[(LOG_IN, 0), (LOG_OUT, 0), (LOG_IN, 1), (CHANGE_ACCOUNT, 0), (LOG_OUT, 1), (LOG_IN, 2)],
        ),
        (
            Takeover,
            &plain,
            &[
                (Redfish("GET", "Accounts"), 0),
                (Redfish("POST", "Accounts"), 0),
                (Redfish("GET", "Accounts/3"), 0),
                (LOG_IN, 1),
                (LOG_OUT, 0),
            ],
        ),
        (Takeover, &slots, &[(CHANGE_ACCOUNT, 0)]),
        (
            Rotation,
            &plain,
            &[(Redfish("GET", "Accounts"), 0), (CHANGE_ACCOUNT, 0), (LOG_IN, 0), (LOG_OUT, 0)],
        ),
        (Rotation, &strict, &[(CHANGE_ACCOUNT, 0), (LOG_IN, 0)]),
        (FirstContact, &ipmi, &[(Ipmi("openSession"), 0), (Ipmi("rakp1"), 0), (Ipmi("rakp3"), 0)]),
        (
            Takeover,
            &ipmi,
            &[
                (Ipmi("setUserName"), 0),
                (SET_PASSWORD, 0),
                (Ipmi("setUserAccess"), 0),
                (ENABLE_USER, 0),
                (Ipmi("rakp1"), 1),
                (Ipmi("rakp3"), 1),
                (Ipmi("closeSession"), 0),
            ],
        ),
        (
            Rotation,
            &ipmi,
            &[
                (Ipmi("getUserName"), 0),
                (SET_PASSWORD, 0),
                (Ipmi("rakp1"), 0),
                (Ipmi("rakp3"), 0),
                (Ipmi("setSessionPrivilegeLevel"), 0),
                (Ipmi("closeSession"), 0),
            ],
        ),
    ];
    let cases = groups.into_iter().flat_map(|(stage, traits, requests)| {
        let case = move |&(request, skip)| Case {
            stage,
            traits: traits.clone(),
            request,
            skip,
            effect: Value::Null,
        };
        requests.iter().map(case)
    });
    cases.collect()
}

/// Each request held before the BMC acts and, unless it only reads, held between that and the reply.
pub fn held() -> Vec<Case> {
    let both = steps().into_iter().flat_map(|step| {
        let moments = ["before", "after"].into_iter().take(if step.only_reads() { 1 } else { 2 });
        moments.map(move |moment| Case { effect: json!({"hang": moment}), ..step.clone() })
    });
    both.collect()
}

pub fn lost() -> Vec<Case> {
    let lose = |step: Case| {
        // IPMI repeats a command, and a BMC answers the copy from memory or not at all.
        let effects: &[&str] = if step.is_ipmi() { &["loseReply", "loseAllReplies"] } else { &["loseReply"] };
        effects.iter().map(move |effect| Case { effect: json!(effect), ..step.clone() })
    };
    steps().into_iter().flat_map(lose).collect()
}

impl Case {
    pub fn is_ipmi(&self) -> bool {
        !matches!(self.request, Request::Redfish(..))
    }

    fn only_reads(&self) -> bool {
        matches!(self.request, Request::Redfish("GET", _) | Request::Ipmi("getUserName"))
    }

    /// For the simulator's control API.
    pub fn faults(&self) -> Value {
        let mut rule = match self.request {
            Request::Redfish(method, path) => json!({"method": method, "path": path}),
            Request::Ipmi(command) => json!({"command": command}),
            Request::IpmiUser(operation) => json!({"command": "setUserPassword", "data": [null, operation]}),
        };
        // The client repeats a GET at once if its connection closes, which would hide the loss.
        let times = if !self.is_ipmi() && self.only_reads() && self.effect == "loseReply" { 2 } else { 1 };
        (rule["skip"], rule["times"], rule["effect"]) = (self.skip.into(), times.into(), self.effect.clone());
        json!({if self.is_ipmi() { "ipmiFaults" } else { "faults" }: [rule]})
    }
}
