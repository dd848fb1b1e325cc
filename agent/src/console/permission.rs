//! When a console may be opened, and may stay open. Each error is a reason for its user.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use rackwright_protocol::{
    ServerId, UnixTime,
    bmc::{Credentials, Protocol},
    plan::Plan,
    report::Origin,
};

use crate::record::BmcRecord;

const IPMI_PORT: u16 = 623;

pub fn address(record: &BmcRecord) -> SocketAddr {
    let mut address = record.endpoint.address;
    if record.endpoint.protocol != Protocol::Ipmi {
        address.set_port(IPMI_PORT);
    }
    address
}

/// Whether any packet may go to `used`.
pub fn to_contact(plan: &Plan, record: &BmcRecord, used: SocketAddr) -> Result<()> {
    let ip = used.ip();
    ensure!(plan.may_contact(ip), "{ip} is not in the Rack's spec.oob.cidrs; add its network there");
    ensure!(
        !record.displaced && address(record) == used,
        "its BMC is no longer at {ip}; try again once the agent has found it"
    );
    Ok(())
}

pub fn to_stay(plan: &Plan, record: &BmcRecord, server: ServerId, used: SocketAddr) -> Result<()> {
    to_contact(plan, record, used)?;
    let unknown = "the agent has not read this server yet; see the OOB's conditions";
    let ((bmc, order), found) =
        plan.bmc(server.bmc).zip(plan.server(server)).zip(record.server(server.slot)).context(unknown)?;
    ensure!(!bmc.suspended, "it is in maintenance, so its BMC is left alone; end that first");
    ensure!(
        record.servers.len() == 1,
        "its BMC has {} hosts, and IPMI cannot say whose console it shows; use the BMC's own console",
        record.servers.len()
    );
    ensure!(
        !order.identity.contradicts(&found.facts.identity)
            && record.presented.is_none()
            && record.moved_from.is_none(),
        "another machine or certificate answers at its BMC's address; see the OOB's conditions"
    );
    Ok(())
}

/// The credentials to log in with.
pub fn to_open(
    plan: &Plan,
    record: &BmcRecord,
    server: ServerId,
    used: SocketAddr,
    now: UnixTime,
) -> Result<Credentials> {
    to_stay(plan, record, server, used)?;
    // Declared credentials were lent, and go with their declaration.
    let is_declared =
        plan.declarations.iter().any(|declaration| record.targets.contains(&declaration.target));
    let login = (record.login.as_ref())
        .filter(|login| login.origin != Origin::Declared || is_declared)
        .filter(|login| !record.budget.was_refused(&login.credentials))
        .context("the agent has no working credentials for its BMC; see the OOB's conditions")?;
    let next = plan.bmc(server.bmc).and_then(|bmc| bmc.next.as_ref());
    ensure!(
        record.rotating.is_none() && next.is_none_or(|next| *next == login.credentials),
        "its BMC's password is being changed; try again when that is done"
    );
    // IPMI may refuse what Redfish takes, and the last failure in the budget is the worker's.
    ensure!(
        record.budget.is_clear(now),
        "a login to its BMC failed lately, and more could lock the account; try again 15 minutes after it"
    );
    Ok(login.credentials.clone())
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        BmcId,
        bmc::{Endpoint, Fingerprint},
        plan::BmcPlan,
        report::Login,
    };

    use super::*;
    use crate::record::ServerRecord;

    const SERVER: ServerId = ServerId { bmc: BmcId(1), slot: 0 };

    fn account(password: &str) -> Credentials {
        Credentials::new("own", password)
    }

    fn sound() -> (Plan, BmcRecord) {
        let endpoint = Endpoint { protocol: Protocol::Redfish, address: "192.0.2.7:443".parse().unwrap() };
        let mut record = BmcRecord::new(SERVER.bmc, endpoint);
        record.servers.push(ServerRecord::default());
        record.login = Some(Login {
            credentials: account("proven"),
            origin: Origin::Own,
            rules: None,
            refused: None,
            problem: None,
            factory_disabled: false,
        });
        let bmc = BmcPlan {
            id: SERVER.bmc,
            endpoint,
            mac: None,
            certificate: None,
            credentials: Some(account("stored")),
            next: None,
            suspended: false,
        };
        let server = serde_json::json!({"id": SERVER, "identity": {"serial": "A"}, "suspended": false});
        let server = serde_json::from_value(server).unwrap();
        let oob_cidrs = vec!["192.0.2.0/24".parse().unwrap()];
        (Plan { oob_cidrs, bmcs: vec![bmc], servers: vec![server], ..Plan::default() }, record)
    }

    #[test]
    fn each_doubt_refuses_a_console_and_some_end_one() {
        let used = "192.0.2.7:623".parse().unwrap();
        let (plan, record) = sound();
        assert_eq!(to_open(&plan, &record, SERVER, used, 1000).unwrap(), account("proven"));

        type Change = fn(&mut Plan, &mut BmcRecord);
        let cases: [(Change, &str, bool); 13] = [
            (|plan, _| plan.oob_cidrs.clear(), "spec.oob.cidrs", true),
            (|_, record| record.displaced = true, "no longer at", true),
            (|_, record| record.endpoint.address.set_ip([192, 0, 2, 8].into()), "no longer at", true),
            (|plan, _| plan.servers.clear(), "not read", true),
            (|plan, _| plan.bmcs[0].suspended = true, "maintenance", true),
            (|_, record| record.servers.push(ServerRecord::default()), "2 hosts", true),
            (|_, record| record.servers[0].facts.identity.serial = Some("B".into()), "another machine", true),
            (|_, record| record.presented = Some(Fingerprint([0; 32])), "certificate", true),
            (|_, record| record.login.as_mut().unwrap().origin = Origin::Declared, "credentials", false),
            (|_, record| record.budget.refuse(&account("proven"), 0), "credentials", false),
            (|_, record| record.rotating = Some(account("new")), "being changed", false),
            (|plan, _| plan.bmcs[0].next = Some(account("new")), "being changed", false),
            (|_, record| record.budget.charge(999), "lock the account", false),
        ];
        for (change, reason, ends) in cases {
            let (mut plan, mut record) = sound();
            change(&mut plan, &mut record);
            let error = to_open(&plan, &record, SERVER, used, 1000).unwrap_err().to_string();
            assert!(error.contains(reason), "{reason}: {error}");
            assert_eq!(to_stay(&plan, &record, SERVER, used).is_err(), ends, "{reason}");
        }
    }
}
