//! Finds one BMC's part of the Plan in force. Every worker looks at every Plan, so none reads it through.

use rackwright_protocol::{
    BmcId,
    plan::{BmcPlan, Plan, ServerPlan},
};

/// The other functions here need a Plan in this order.
pub fn sorted(mut plan: Plan) -> Plan {
    plan.bmcs.sort_by_key(|bmc| bmc.id);
    plan.servers.sort_by_key(|server| server.id);
    plan
}

pub fn bmc(plan: &Plan, id: BmcId) -> Option<&BmcPlan> {
    plan.bmcs.get(plan.bmcs.binary_search_by_key(&id, |bmc| bmc.id).ok()?)
}

pub fn servers(plan: &Plan, bmc: BmcId) -> &[ServerPlan] {
    let rest = &plan.servers[plan.servers.partition_point(|server| server.id.bmc < bmc)..];
    &rest[..rest.partition_point(|server| server.id.bmc == bmc)]
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::ServerId;

    use super::*;

    #[test]
    fn a_bmc_gets_its_own_servers_from_a_plan_in_any_order() {
        let server = |(bmc, slot)| {
            let id = ServerId { bmc: BmcId(bmc), slot };
            serde_json::from_value(serde_json::json!({"id": id, "identity": {}, "suspended": false})).unwrap()
        };
        let plan =
            sorted(Plan { servers: [(3, 1), (5, 2), (1, 3), (3, 0)].map(server).into(), ..Plan::default() });
        let slots = |bmc| servers(&plan, BmcId(bmc)).iter().map(|server| server.id.slot).collect::<Vec<_>>();
        assert_eq!([1, 2, 3, 5, 6].map(slots), [vec![3], vec![], vec![0, 1], vec![2], vec![]]);
    }
}
