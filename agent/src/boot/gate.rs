//! The one function that says what a host may boot.

use std::{net::IpAddr, sync::Arc};

use rackwright_netboot::{Admission, Boot, Client, Gate, Sighting};
use rackwright_protocol::{
    Mac, Uuid,
    bmc::Fingerprint,
    boot::InterfaceBoot,
    hardware::same_uuid,
    plan::{Assignment, BootFrom, Operation, Plan, ServerPlan},
};

use super::{Served, disc::Disc};
use crate::{
    agent::Agent,
    record::{BmcRecord, Running, ServerRecord, Stage},
};

pub struct PlanGate(pub Arc<Agent>);

impl Gate for PlanGate {
    fn admit(&self, client: &Client) -> Option<Admission> {
        admit(&self.0.plan(), &self.0.fleet.records(), client)
    }

    fn observe(&self, client: &Client, sighting: Sighting) {
        super::witness::observe(&self.0, client, sighting);
    }

    fn is_bmc(&self, address: IpAddr) -> bool {
        self.0.plan.borrow().may_contact(address)
    }
}

/// What a host may boot besides its disk.
enum Bootable<'a> {
    Installer(&'a Running),
    Media,
}

/// DHCP, TFTP, HTTP and virtual media all go by this.
fn bootable<'a>(order: &ServerPlan, server: &'a ServerRecord) -> Option<Bootable<'a>> {
    if authority(order, server).is_some() {
        return server.running.as_ref().map(Bootable::Installer);
    }
    // Maintenance does not pull the disc from under a system that runs from it.
    server
        .media
        .as_ref()
        .filter(|_| !order.identity.contradicts(&server.facts.identity))
        .map(|_| Bootable::Media)
}

/// The file that this token gets a BMC at `address`.
pub fn file<'a>(
    plan: &Plan,
    records: &'a [Arc<BmcRecord>],
    address: IpAddr,
    token: &str,
) -> Option<&'a Served> {
    if !plan.may_contact(address) {
        return None;
    }
    let mut servers = records
        .iter()
        .flat_map(|record| record.servers.iter().map(|server| (record.server_id(server), server)));
    servers.find_map(|(id, server)| {
        let file = server.served().find(|file| same(file.token.expose(), token))?;
        // A firmware package is nothing to boot, and a flash goes on whatever the Plan says.
        let is_package = server.media.as_ref() != Some(file);
        (is_package || matches!(bootable(plan.server(id)?, server)?, Bootable::Media)).then_some(file)
    })
}

/// The installer's disc that this token gets the BMC at `address`, which has to be the host's own.
pub fn disc<'a>(
    plan: &Plan,
    records: &'a [Arc<BmcRecord>],
    address: IpAddr,
    token: &str,
) -> Option<&'a Disc> {
    let is_there = |record: &&Arc<BmcRecord>| record.endpoint.address.ip() == address && !record.displaced;
    records.iter().filter(|_| plan.may_contact(address)).filter(is_there).find_map(|record| {
        record.servers.iter().find_map(|server| {
            let disc = server.disc.as_ref().filter(|disc| same(disc.token.expose(), token))?;
            let bootable = bootable(plan.server(record.server_id(server))?, server)?;
            matches!(bootable, Bootable::Installer(running) if running.id == disc.operation).then_some(disc)
        })
    })
}

/// Whether a request for a job comes from where its host is. `forgetful` says that the agent has only just
/// started, and so no longer knows who has which address where another server gives them out.
pub fn is_host(
    plan: &Plan,
    records: &[Arc<BmcRecord>],
    order: &ServerPlan,
    client: Client,
    forgetful: bool,
) -> bool {
    match client {
        Client::Dhcp { mac, uuid } => {
            identify(plan, records, mac, uuid).is_some_and(|own| own.id == order.id)
        }
        Client::Address(address) => {
            order.assignment().is_some_and(|own| own.address == address)
                || (forgetful && plan.proxy_cidrs.iter().any(|cidr| cidr.contains(&address)))
        }
    }
}

/// Compares hashes, so that the time taken says nothing of the token.
pub fn same(a: &str, b: &str) -> bool {
    Fingerprint::of(a.as_bytes()) == Fingerprint::of(b.as_bytes())
}

/// A server that has a reservation comes before any interface.
fn admit(plan: &Plan, records: &[Arc<BmcRecord>], client: &Client) -> Option<Admission> {
    admit_server(plan, records, client).or_else(|| admit_interface(plan, client))
}

fn admit_interface(plan: &Plan, client: &Client) -> Option<Admission> {
    let all = &plan.interfaces;
    let interface = match *client {
        Client::Dhcp { mac, .. } => &all[all.binary_search_by_key(&mac, |interface| interface.mac).ok()?],
        Client::Address(address) => all
            .iter()
            .find(|interface| interface.assignment.as_ref().is_some_and(|own| own.address == address))?,
    };
    Some(Admission {
        assignment: interface.assignment.as_ref().map(assignment),
        lease_seconds: interface.lease_seconds,
        hostname: interface.hostname.clone(),
        boot: match &interface.boot {
            InterfaceBoot::Nothing => Boot::Nothing,
            InterfaceBoot::Disk => Boot::Disk,
            InterfaceBoot::Script(script) => Boot::Script(script.expose().clone()),
        },
    })
}

fn admit_server(plan: &Plan, records: &[Arc<BmcRecord>], client: &Client) -> Option<Admission> {
    let order = match *client {
        Client::Dhcp { mac, uuid } => identify(plan, records, mac, uuid)?,
        Client::Address(address) => {
            plan.servers.iter().find(|order| order.assignment().is_some_and(|own| own.address == address))?
        }
    };
    let reservation = order.reservation.as_ref()?;
    let server = records
        .iter()
        .find(|record| record.id == order.id.bmc)
        .and_then(|record| record.server(order.id.slot));
    Some(Admission {
        assignment: reservation.assignment.as_ref().map(assignment),
        lease_seconds: None,
        hostname: Some(reservation.hostname.clone()),
        boot: match server.and_then(|server| bootable(order, server)) {
            Some(Bootable::Installer(running)) if running.is_handover() => {
                Boot::Script(super::handover::script(running.token.expose()))
            }
            Some(Bootable::Installer(running)) if running.boot_from == BootFrom::Network => {
                Boot::Installer { token: running.token.expose().clone() }
            }
            Some(Bootable::Installer(_) | Bootable::Media) | None => Boot::Disk,
        },
    })
}

fn assignment(planned: &Assignment) -> rackwright_netboot::Assignment {
    rackwright_netboot::Assignment { address: planned.address, subnet: super::subnet(&planned.subnet) }
}

/// The operation under which this server may boot the installer and begin to write, right now.
pub fn authority<'a>(order: &'a ServerPlan, server: &ServerRecord) -> Option<&'a Operation> {
    let running = server.running.as_ref().filter(|running| matches!(running.stage, Stage::Booting { .. }))?;
    let stands = !order.suspended && !order.identity.contradicts(&server.facts.identity);
    order
        .operation
        .as_ref()
        .filter(|operation| stands && operation.id == running.id && !operation.work.is_withdrawal())
}

/// The server with this MAC, else the one with this UUID. What points at two servers points at none.
pub fn identify<'a>(
    plan: &'a Plan,
    records: &[Arc<BmcRecord>],
    mac: Mac,
    uuid: Option<Uuid>,
) -> Option<&'a ServerPlan> {
    // A record whose OOB is gone stands for nobody.
    let servers = |is_wanted: &dyn Fn(&ServerRecord) -> bool| {
        let all = records
            .iter()
            .flat_map(|record| record.servers.iter().map(|server| (record.server_id(server), server)));
        Vec::from_iter(all.filter(|(_, server)| is_wanted(server)).filter_map(|(id, _)| plan.server(id)))
    };
    let installed_mac =
        |server: &ServerRecord| server.facts.installed.as_ref().and_then(|installed| installed.mac);
    let boot_mac = |order: &ServerPlan| order.reservation.as_ref().and_then(|reservation| reservation.mac);

    // A running system keeps its address whoever else lays claim to its NIC. It gets no installer.
    let settled = servers(&|server| server.running.is_none() && installed_mac(server) == Some(mac));
    if let Some(order) = settled
        .into_iter()
        .find(|order| order.reservation.is_some() && boot_mac(order).is_none_or(|own| own == mac))
    {
        return Some(order);
    }

    let has_mac = |server: &ServerRecord| installed_mac(server) == Some(mac) || server.facts.has_mac(mac);
    let mut by_mac: Vec<_> = servers(&has_mac).iter().map(|order| order.id).collect();
    by_mac.extend(plan.servers.iter().filter(|order| boot_mac(order) == Some(mac)).map(|order| order.id));
    let has_uuid =
        |server: &ServerRecord| server.facts.identity.uuid.zip(uuid).is_some_and(|(a, b)| same_uuid(a, b));
    let by_uuid: Vec<_> = servers(&has_uuid).iter().map(|order| order.id).collect();

    let id = *by_mac.first().or(by_uuid.first().filter(|_| by_uuid.len() == 1))?;
    // A mistyped bootMACAddress must not lead the installer onto a neighbour.
    if by_mac.iter().any(|other| *other != id) || !(by_uuid.is_empty() || by_uuid.contains(&id)) {
        return None;
    }
    // One address serves one NIC: the declared one, or else the one that was installed through.
    let (order, server) =
        (plan.server(id)?, records.iter().find(|record| record.id == id.bmc)?.server(id.slot)?);
    let only = boot_mac(order).or(installed_mac(server).filter(|_| server.running.is_none()));
    only.is_none_or(|only| only == mac).then_some(order)
}

#[cfg(test)]
pub(super) mod tests {
    use rackwright_protocol::{
        BmcId, OperationId, Secret, ServerId,
        bmc::{BootMode, Endpoint, Protocol},
        hardware::{Hardware, Identity, Nic},
        image::Checksum,
        plan::{Reservation, Subnet, Work},
        report::Installed,
    };

    use super::*;
    use crate::record::Kind;

    pub fn mac(number: u8) -> Mac {
        Mac([2, 0, 0, 0, 0, number])
    }

    pub fn uuid(number: u8) -> Uuid {
        Uuid::from_u128(0x0011_2233_4455_6677_8899_aabb_ccdd_ee00 + u128::from(number))
    }

    /// Server `number`, with one NIC, about to boot the installer.
    pub fn booting(number: u8) -> (ServerPlan, BmcRecord) {
        let identity = Identity { uuid: Some(uuid(number)), ..Identity::default() };
        let id = OperationId(number.into());
        let work = Work::Clean { hints: Default::default(), erase: Default::default() };
        let subnet = Subnet { network: "192.0.2.0/24".parse().unwrap(), gateway: None, dns: vec![] };
        let order = ServerPlan {
            id: ServerId { bmc: BmcId(number.into()), slot: 0 },
            path: None,
            identity: identity.clone(),
            suspended: false,
            power: None,
            reset: None,
            led: None,
            task: None,
            installed: None,
            firmware: None,
            reservation: Some(Reservation {
                assignment: Some(Assignment { address: [192, 0, 2, number].into(), subnet }),
                hostname: "a".into(),
                mac: None,
            }),
            operation: Some(Operation {
                id,
                store: 0,
                expires: 0,
                boot_mode: BootMode::Uefi,
                boot_from: BootFrom::Network,
                pause_seconds: 0,
                skip_preflight: false,
                work,
            }),
        };
        let mut server = ServerRecord::default();
        server.facts.identity = identity;
        let nics = vec![Nic { name: "eth0".into(), mac: mac(number), speed_mbps: None }];
        server.facts.hardware = Some(Hardware { nics, ..Hardware::default() });
        server.running = Some(Running {
            id,
            kind: Kind::Clean,
            boot_mode: BootMode::Uefi,
            token: Secret::new(format!("token-{number}")),
            stage: Stage::Booting { seen_on: true, installer: None },
            deadline: None,
            trouble: None,
            off_since: None,
            boot_from: BootFrom::Network,
            paused_until: None,
            ending: None,
            reach: Default::default(),
        });
        let endpoint =
            Endpoint { protocol: Protocol::Redfish, address: ([198, 51, 100, number], 443).into() };
        (order.clone(), BmcRecord { servers: vec![server], ..BmcRecord::new(order.id.bmc, endpoint) })
    }

    type Change = fn(&mut ServerPlan, &mut ServerRecord);

    /// Asks the gate of a rack with servers 1 and 2, after a change to server 1.
    fn ask(change: Change, client: Client) -> Option<(u8, Boot)> {
        let ((mut first_order, mut first), (second_order, second)) = (booting(1), booting(2));
        change(&mut first_order, &mut first.servers[0]);
        let plan = Plan { servers: vec![first_order, second_order], ..Plan::default() };
        admit(&plan, &[first.into(), second.into()], &client)
            .map(|admission| (admission.assignment.unwrap().address.octets()[3], admission.boot))
    }

    fn dhcp(nic: u8, machine: Option<u8>) -> Client {
        Client::Dhcp { mac: mac(nic), uuid: machine.map(uuid) }
    }

    #[test]
    fn a_host_is_known_by_its_mac_else_by_its_uuid() {
        let installer = Some((1, Boot::Installer { token: "token-1".into() }));
        for client in
            [dhcp(1, None), dhcp(1, Some(9)), dhcp(9, Some(1)), Client::Address([192, 0, 2, 1].into())]
        {
            assert_eq!(ask(|_, _| {}, client), installer, "{client:?}");
        }
        for stranger in [dhcp(9, None), dhcp(9, Some(9)), Client::Address([192, 0, 2, 9].into())] {
            assert_eq!(ask(|_, _| {}, stranger), None, "{stranger:?}");
        }
    }

    #[test]
    fn what_could_be_a_neighbour_gets_no_answer() {
        assert_eq!(ask(|_, server| server.facts.identity.uuid = Some(uuid(2)), dhcp(9, Some(2))), None);
        assert_eq!(
            ask(|order, _| order.reservation.as_mut().unwrap().mac = Some(mac(2)), dhcp(2, None)),
            None
        );
        assert_eq!(
            ask(|order, _| order.reservation.as_mut().unwrap().mac = Some(mac(9)), dhcp(9, Some(2))),
            None
        );
        assert_eq!(
            ask(|order, _| order.reservation.as_mut().unwrap().mac = Some(mac(9)), dhcp(1, Some(1))),
            None
        );
    }

    #[test]
    fn an_installed_host_keeps_its_address_against_a_claim_on_its_nic() {
        let installed_through_the_neighbours_nic: Change = |_, server| {
            let (url, checksum) = Default::default();
            server.running = None;
            server.facts.installed =
                Some(Installed { url, checksum, mac: Some(mac(2)), address: None, call: None, tenant: None });
        };
        assert_eq!(ask(installed_through_the_neighbours_nic, dhcp(2, None)), Some((1, Boot::Disk)));
        assert_eq!(ask(installed_through_the_neighbours_nic, dhcp(1, None)), None);
    }

    #[test]
    fn media_go_only_to_the_oob_network_and_only_while_the_host_may_boot_them() {
        let gets = |change: fn(&mut Plan, &mut ServerRecord), from: [u8; 4], wrong_token: bool| {
            let (order, mut record) = booting(1);
            let media = Served::new(OperationId(5), Checksum::parse(&"a".repeat(32)).unwrap(), "a.iso");
            let token = if wrong_token { "token-1".into() } else { media.token.expose().clone() };
            let oob_cidrs = vec!["198.51.100.0/24".parse().unwrap()];
            let mut plan =
                Plan { oob_cidrs, servers: vec![ServerPlan { operation: None, ..order }], ..Plan::default() };
            record.servers[0].media = Some(media);
            change(&mut plan, &mut record.servers[0]);
            file(&plan, &[record.into()], from.into(), &token).is_some()
        };
        let bmc = [198, 51, 100, 1];
        assert!(gets(|_, _| {}, bmc, false) && gets(|plan, _| plan.servers[0].suspended = true, bmc, false));
        assert!(!gets(|_, _| {}, [192, 0, 2, 1], false) && !gets(|_, _| {}, bmc, true));
        assert!(!gets(|_, server| server.media = None, bmc, false));
        assert!(!gets(|plan, _| plan.servers.clear(), bmc, false));
        assert!(!gets(|plan, _| plan.servers[0].identity.uuid = Some(uuid(9)), bmc, false));
        assert!(!gets(|plan, _| plan.servers[0].operation = booting(1).0.operation, bmc, false));
    }

    #[test]
    fn without_a_standing_operation_the_host_boots_its_disk() {
        let changes: [Change; 8] = [
            |_, server| server.running.as_mut().unwrap().boot_from = BootFrom::VirtualMedia,
            |order, _| order.operation = None,
            |order, _| order.operation.as_mut().unwrap().work = Work::Abort,
            |order, _| order.operation.as_mut().unwrap().id = OperationId(9),
            |order, _| order.suspended = true,
            |order, _| order.identity.uuid = Some(uuid(9)),
            |_, server| server.running = None,
            |_, server| server.running.as_mut().unwrap().stage = Stage::Queued,
        ];
        for (index, change) in changes.into_iter().enumerate() {
            for client in [dhcp(1, None), Client::Address([192, 0, 2, 1].into())] {
                assert_eq!(ask(change, client), Some((1, Boot::Disk)), "change {index}");
            }
        }
    }
}
