//! MachineService.

use kube::ResourceExt;
use rackwright_api::{
    Machine, keys,
    machine::Package,
    rpc::{
        common::{PackageVersion, RequestResult},
        machine::{
            AddPackageVersionRequest, AddPackageVersionResponse, GetJobRequest, GetJobResponse,
            InstallRequest, InstallResponse, ListMachinesRequest, ListMachinesResponse,
            RemovePackageVersionRequest, RemovePackageVersionResponse, ScanMachineRequest,
            ScanMachineResponse, SetPackageVersionRequest, SetPackageVersionResponse,
            machine_service_server::MachineService,
        },
    },
};
use serde_json::json;
use tonic::{Request, Status};

use super::{Reply, Services, convert, objects::Filter, open, packages, reply};
use crate::http::edit::{Decision, annotate};
use crate::{
    firmware::{install_refusal, installs_queued, scans_queued, unanswered_scan, unfinished_install},
    world::World,
};

#[tonic::async_trait]
impl MachineService for Services {
    async fn list_machines(&self, request: Request<ListMachinesRequest>) -> Reply<ListMachinesResponse> {
        let (user, ListMachinesRequest { namespace, label_selector, selector, names }) = open(request)?;
        let filter = Filter { namespace, label_selector, selector, names };
        let machines = self.list(&user, filter, |world| &world.machines, convert::machine).await?;
        reply(ListMachinesResponse { machines })
    }

    async fn scan_machine(&self, request: Request<ScanMachineRequest>) -> Reply<ScanMachineResponse> {
        let (user, ScanMachineRequest { name, namespace }) = open(request)?;
        let capacity = self.context.options.queue_capacity;
        let decide = move |world: &World, machine: &Machine| scan(world, machine, capacity);
        let (Decision { result, reason, .. }, id) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(ScanMachineResponse { result: result.into(), reason, id })
    }

    async fn install(&self, request: Request<InstallRequest>) -> Reply<InstallResponse> {
        let (user, InstallRequest { name, namespace, allow_reboot, cancel }) = open(request)?;
        if allow_reboot && cancel {
            return Err(Status::invalid_argument("give either allow_reboot or cancel"));
        }
        let capacity = self.context.options.queue_capacity;
        let decide = move |world: &World, machine: &Machine| {
            if cancel { call_off(machine) } else { install(world, machine, allow_reboot, capacity) }
        };
        let (Decision { result, reason, .. }, id) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(InstallResponse { result: result.into(), reason, id })
    }

    async fn add_package_version(
        &self,
        request: Request<AddPackageVersionRequest>,
    ) -> Reply<AddPackageVersionResponse> {
        let (user, AddPackageVersionRequest { name, namespace, package }) = open(request)?;
        let package = required(package)?;
        let decide = move |_: &World, machine: &Machine| match has(machine, &package) {
            true => {
                Decision::refused(format!("it has a package {} already; use SetPackageVersion", package.name))
            }
            false => change(machine, std::slice::from_ref(&package), &[]),
        };
        let (Decision { result, reason, .. }, _) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(AddPackageVersionResponse { result: result.into(), reason })
    }

    async fn set_package_version(
        &self,
        request: Request<SetPackageVersionRequest>,
    ) -> Reply<SetPackageVersionResponse> {
        let (user, SetPackageVersionRequest { name, namespace, package, or_add }) = open(request)?;
        let package = required(package)?;
        let decide = move |_: &World, machine: &Machine| match or_add || has(machine, &package) {
            true => change(machine, std::slice::from_ref(&package), &[]),
            false => Decision::refused(format!("it has no package {}; use AddPackageVersion", package.name)),
        };
        let (Decision { result, reason, .. }, _) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(SetPackageVersionResponse { result: result.into(), reason })
    }

    async fn remove_package_version(
        &self,
        request: Request<RemovePackageVersionRequest>,
    ) -> Reply<RemovePackageVersionResponse> {
        let (user, RemovePackageVersionRequest { name, namespace, package_name }) = open(request)?;
        packages::check_component(&package_name)?;
        let decide =
            move |_: &World, machine: &Machine| change(machine, &[], std::slice::from_ref(&package_name));
        let (Decision { result, reason, .. }, _) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(RemovePackageVersionResponse { result: result.into(), reason })
    }

    async fn get_job(&self, request: Request<GetJobRequest>) -> Reply<GetJobResponse> {
        let (user, GetJobRequest { id }) = open(request)?;
        let is_busy = |machine: &Machine| unfinished_install(machine) || unanswered_scan(machine);
        let machine = self.job(&user, &id, |world| &world.machines, is_busy).await?;
        let job_type = if unfinished_install(&machine) { "install" } else { "scan" };
        reply(GetJobResponse { job_type: job_type.into(), target: Some(convert::machine(&machine)) })
    }
}

pub fn scan(world: &World, machine: &Machine, capacity: usize) -> Decision {
    if machine.labels().contains_key(keys::EXCLUDE) {
        Decision::refused(format!("it is not scanned while it has the label {}", keys::EXCLUDE))
    } else if unanswered_scan(machine) {
        Decision::unchanged(RequestResult::Scheduled)
    } else if scans_queued(world) >= capacity {
        Decision::full("scans", capacity)
    } else {
        Decision::scan()
    }
}

/// What its annotation asks, in any spelling that the coordinator heeds.
fn request(machine: &Machine) -> Option<&'static str> {
    let asked = machine.annotations().get(keys::INSTALL)?.trim();
    [keys::NOW, keys::WITH_REBOOT, keys::CANCEL].into_iter().find(|value| asked.eq_ignore_ascii_case(value))
}

pub fn install(world: &World, machine: &Machine, allow_reboot: bool, capacity: usize) -> Decision {
    let asked = request(machine);
    let (value, consent) =
        if allow_reboot { (keys::WITH_REBOOT, ", and consented to a reboot") } else { (keys::NOW, "") };
    let ask = Decision::change(
        annotate(keys::INSTALL, value),
        "InstallRequested",
        format!("asked for an install{consent}"),
    );
    if asked == Some(keys::CANCEL) {
        Decision::refused("its install is being called off; ask again once that has ended")
    } else if asked == Some(keys::WITH_REBOOT) || asked == Some(value) {
        Decision::unchanged(RequestResult::Scheduled)
    } else if unfinished_install(machine) {
        // It joins that one, which thereby learns of consent and of versions that are newly desired.
        Decision { result: RequestResult::Scheduled, ..ask }
    } else if let Some(problem) = install_refusal(world, machine) {
        Decision::refused(problem.message)
    } else if installs_queued(world) >= capacity {
        Decision::full("installs", capacity)
    } else {
        ask
    }
}

pub fn call_off(machine: &Machine) -> Decision {
    if request(machine) == Some(keys::CANCEL) {
        Decision::unchanged(RequestResult::Scheduled)
    } else if unfinished_install(machine) {
        Decision::change(annotate(keys::INSTALL, keys::CANCEL), "CancelRequested", "called the install off")
    } else {
        Decision {
            reason: "it has no unfinished install".into(),
            ..Decision::unchanged(RequestResult::Success)
        }
    }
}

fn required(package: Option<PackageVersion>) -> Result<Package, Status> {
    packages::check(package.ok_or_else(|| Status::invalid_argument("give a package"))?)
}

fn has(machine: &Machine, package: &Package) -> bool {
    machine.spec.packages.iter().any(|own| own.name == package.name)
}

fn change(machine: &Machine, set: &[Package], remove: &[String]) -> Decision {
    let mut own = machine.spec.packages.clone();
    match packages::change(&mut own, set, remove) {
        Some(deed) => Decision::change(json!({"spec": {"packages": own}}), "PackagesChanged", deed),
        None => Decision::unchanged(RequestResult::Success),
    }
}
