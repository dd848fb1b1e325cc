//! Serves an install by a product's own installer. Unlike Rackwright's, that asks no permission to write, so
//! giving it its configuration is the point of no return.

mod config;
mod routes;
mod script;

use rackwright_protocol::{
    OperationId, UnixTime,
    boot::Handover,
    plan::{ServerPlan, Work},
    report::{Outcome, Problem},
};
pub use routes::router;
pub use script::first as script;
use serde_json::Value;

use super::{
    gate::authority,
    installer::{Refusal, WITHDRAWN},
};
use crate::{
    cache::{Artifact, Cache, Fetch},
    record::{Installer, ServerRecord, Stage},
};

/// It reports no progress, and loads tens of container images onto the disk.
const INSTALL_SECONDS: u64 = 2 * 3600;

/// Whether all is there that the installer will ask for. It starts fetching what is not.
pub fn readiness(cache: &Cache, handover: &Handover, id: OperationId) -> Fetch {
    let artifacts =
        Artifact::files(handover).map(|(_, file)| file).chain(Artifact::base_config(handover, id));
    let worst = artifacts.map(|artifact| cache.fetch(artifact, id)).reduce(|worst, next| {
        let rank = |fetch: &Fetch| match fetch {
            Fetch::Ready => 0,
            Fetch::Pending(None) => 1,
            Fetch::Pending(Some(_)) => 2,
            Fetch::Failed(_) => 3,
        };
        if rank(&next) > rank(&worst) { next } else { worst }
    });
    match worst {
        Some(Fetch::Ready) | None => {
            configuration(cache, handover, id).map_or_else(Fetch::Failed, |_| Fetch::Ready)
        }
        Some(unready) => unready,
    }
}

fn configuration(cache: &Cache, handover: &Handover, id: OperationId) -> Result<String, Problem> {
    let failed =
        |why: &str| Problem::new("InvalidConfig", format!("the agent cannot {why}; retry the install"));
    let base = Artifact::base_config(handover, id).map(|base| std::fs::read(cache.path(&base.key)));
    let base = base.transpose().map_err(|_| failed("read the base configuration in its cache"))?;
    let base = base.map_or(Ok(Value::Null), |bytes| config::read_base(&bytes))?;
    let own = serde_json::from_str(handover.config.expose())
        .map_err(|_| failed("read the node's configuration"))?;
    config::to_yaml(&config::lay_over(base, own)).map_err(|_| failed("write the node's configuration"))
}

/// The handover that this server's running operation still has from the Plan.
fn standing<'a>(order: &'a ServerPlan, server: &ServerRecord) -> Option<&'a Handover> {
    let operation = order
        .operation
        .as_ref()
        .filter(|operation| Some(operation.id) == server.running.as_ref().map(|running| running.id));
    if let Work::Handover(handover) = &operation?.work { Some(handover) } else { None }
}

/// From here on the gate sends the host to its disk, so only the boot that is under way can install.
fn begin(server: &mut ServerRecord, order: Option<&ServerPlan>, now: UnixTime) -> Result<(), Refusal> {
    let order = order.filter(|order| standing(order, server).is_some()).ok_or(WITHDRAWN)?;
    let authorised = authority(order, server).is_some();
    let running = server.running.as_mut().ok_or(WITHDRAWN)?;
    if matches!(running.stage, Stage::Writing { .. }) {
        return Ok(());
    }
    let mac = order
        .reservation
        .as_ref()
        .and_then(|reservation| reservation.mac)
        .filter(|_| authorised)
        .ok_or(WITHDRAWN)?;
    let installer = Installer { run: 0, mac, address: order.assignment().map(|own| own.address) };
    (running.stage, running.deadline, running.trouble) =
        (Stage::Writing { installer, percent: 0 }, Some(now + INSTALL_SECONDS), None);
    (server.disk, server.facts.installed) = (None, None);
    Ok(())
}

fn conclude(server: &mut ServerRecord, succeeded: bool) -> Result<(), Refusal> {
    let running = server.running.as_ref().filter(|running| matches!(running.stage, Stage::Writing { .. }));
    let problem =
        Problem::new("InstallerFailed", "the installer says that it failed; check the host's console");
    let outcome =
        if succeeded { Outcome::Succeeded } else { Outcome::Failed { problem, disk_touched: true } };
    server.finish(running.ok_or("no install has begun")?.id, outcome);
    Ok(())
}

#[cfg(test)]
pub mod tests {
    use rackwright_protocol::{
        Mac,
        boot::{AGENT_URL, Arch, Artifacts},
    };

    use super::*;
    use crate::{boot::booting, record::Kind};

    pub fn handover() -> Handover {
        let (base, checksums, edition) = Default::default();
        let artifacts =
            Artifacts { base, kernel: "k".into(), initrd: "i".into(), others: vec![], checksums, edition };
        let arguments = vec![format!("config={AGENT_URL}/config.yaml")];
        Handover {
            system: "system".into(),
            arch: Arch::X86_64,
            artifacts,
            arguments,
            config: "{}".into(),
            base_config: None,
        }
    }

    fn armed() -> (ServerPlan, ServerRecord) {
        let (mut order, mut record) = booting(1);
        order.operation.as_mut().unwrap().work = Work::Handover(handover().into());
        order.reservation.as_mut().unwrap().mac = Some(Mac([2; 6]));
        record.servers[0].running.as_mut().unwrap().kind = Kind::handover(&handover());
        (order, record.servers.remove(0))
    }

    #[test]
    fn the_configuration_closes_the_gate_and_only_then_does_a_webhook_count() {
        let (order, mut server) = armed();
        assert!(conclude(&mut server, true).is_err());
        begin(&mut server, Some(&order), 0).unwrap();
        assert!(authority(&order, &server).is_none());
        begin(&mut server, Some(&order), 0).unwrap();
        conclude(&mut server, true).unwrap();
        assert_eq!(server.facts.installed.as_ref().unwrap().url, "system");
        assert!(begin(&mut server, Some(&order), 0).is_err());
    }

    #[test]
    fn an_install_that_is_withdrawn_or_not_yet_due_gets_no_configuration() {
        let changes: [fn(&mut ServerPlan, &mut ServerRecord); 4] = [
            |order, _| order.operation.as_mut().unwrap().work = Work::Abort,
            |order, _| order.operation.as_mut().unwrap().id = OperationId(9),
            |order, _| order.suspended = true,
            |_, server| server.running.as_mut().unwrap().stage = Stage::PoweringOff,
        ];
        for change in changes {
            let (mut order, mut server) = armed();
            change(&mut order, &mut server);
            assert_eq!(begin(&mut server, Some(&order), 0), Err(WITHDRAWN));
        }
    }
}
