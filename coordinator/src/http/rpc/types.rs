//! MachineTypeService.

use kube::ResourceExt;
use rackwright_api::{
    MachineType, keys,
    machine::MachineGroup,
    rpc::{
        common::RequestResult,
        machine_type::{
            self, AddMachineGroupRequest, AddMachineGroupResponse, GetJobRequest, GetJobResponse,
            ListMachineTypesRequest, ListMachineTypesResponse, RemoveMachineGroupRequest,
            RemoveMachineGroupResponse, ScanRequest, ScanResponse, SetGroupPackagesRequest,
            SetGroupPackagesResponse, machine_type_service_server::MachineTypeService,
        },
    },
    selector,
};
use rackwright_protocol::text;
use serde_json::json;
use tonic::{Request, Status};

use super::{Reply, Services, convert, objects::Filter, open, packages, reply};
use crate::http::edit::Decision;
use crate::world::World;

/// The CRD's limit on a group's packages, which also keeps an edit quick.
const MAX_PACKAGES: usize = 128;

#[tonic::async_trait]
impl MachineTypeService for Services {
    async fn list_machine_types(
        &self,
        request: Request<ListMachineTypesRequest>,
    ) -> Reply<ListMachineTypesResponse> {
        let (user, ListMachineTypesRequest { namespace, label_selector, selector, names }) = open(request)?;
        let filter = Filter { namespace, label_selector, selector, names };
        let machine_types = self.list(&user, filter, |world| &world.types, convert::machine_type).await?;
        reply(ListMachineTypesResponse { machine_types })
    }

    async fn scan(&self, request: Request<ScanRequest>) -> Reply<ScanResponse> {
        let (user, ScanRequest { name, namespace }) = open(request)?;
        let capacity = self.context.options.queue_capacity;
        let decide = move |world: &World, kind: &MachineType| {
            if is_scanning(kind) {
                Decision::unchanged(RequestResult::Scheduled)
            } else if world.types.all().filter(|kind| is_scanning(kind)).count() >= capacity {
                Decision::full("scans of MachineTypes", capacity)
            } else {
                Decision::scan()
            }
        };
        let (Decision { result, reason, .. }, id) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(ScanResponse { result: result.into(), reason, id })
    }

    async fn add_machine_group(
        &self,
        request: Request<AddMachineGroupRequest>,
    ) -> Reply<AddMachineGroupResponse> {
        let (user, AddMachineGroupRequest { name, namespace, machine_group, first }) = open(request)?;
        let (group_name, group) = check(machine_group.unwrap_or_default())?;
        let decide = move |_: &World, kind: &MachineType| {
            let mut groups = kind.spec.machine_groups.clone();
            if groups.iter().any(|other| other.name == group.name) {
                return Decision::refused(format!("it has a group {group_name} already"));
            }
            groups.insert(if first { 0 } else { groups.len() }, group.clone());
            let versions = packages::change(&mut Vec::new(), &group.packages, &[]);
            let versions = versions.map(|deed| format!(", and {deed}")).unwrap_or_default();
            change(groups, format!("added the group {group_name}{versions}"))
        };
        let (Decision { result, reason, .. }, _) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(AddMachineGroupResponse { result: result.into(), reason })
    }

    async fn set_group_packages(
        &self,
        request: Request<SetGroupPackagesRequest>,
    ) -> Reply<SetGroupPackagesResponse> {
        let (user, SetGroupPackagesRequest { name, namespace, group_name, packages, remove }) =
            open(request)?;
        check_group(&group_name, packages.len().max(remove.len()))?;
        let set = packages::check_all(packages)?;
        remove.iter().try_for_each(|name| packages::check_component(name))?;
        let decide = move |_: &World, kind: &MachineType| {
            let mut groups = kind.spec.machine_groups.clone();
            let Some(group) = groups.iter_mut().find(|group| group.name.as_ref() == Some(&group_name)) else {
                return Decision::refused(format!("it has no group {group_name}; add that first"));
            };
            match packages::change(&mut group.packages, &set, &remove) {
                Some(deed) => change(groups, format!("{deed} in the group {group_name}")),
                None => Decision::unchanged(RequestResult::Success),
            }
        };
        let (Decision { result, reason, .. }, _) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(SetGroupPackagesResponse { result: result.into(), reason })
    }

    async fn remove_machine_group(
        &self,
        request: Request<RemoveMachineGroupRequest>,
    ) -> Reply<RemoveMachineGroupResponse> {
        let (user, RemoveMachineGroupRequest { name, namespace, group_name }) = open(request)?;
        check_group(&group_name, 0)?;
        let decide = move |_: &World, kind: &MachineType| {
            let mut groups = kind.spec.machine_groups.clone();
            groups.retain(|group| group.name.as_ref() != Some(&group_name));
            if groups.len() == kind.spec.machine_groups.len() {
                return Decision::unchanged(RequestResult::Success);
            }
            change(groups, format!("removed the group {group_name}"))
        };
        let (Decision { result, reason, .. }, _) = self.editor.edit(user, (namespace, name), decide).await?;
        reply(RemoveMachineGroupResponse { result: result.into(), reason })
    }

    async fn get_job(&self, request: Request<GetJobRequest>) -> Reply<GetJobResponse> {
        let (user, GetJobRequest { id }) = open(request)?;
        let kind = self.job(&user, &id, |world| &world.types, is_scanning).await?;
        reply(GetJobResponse { job_type: "scan".into(), target: Some(convert::machine_type(&kind)) })
    }
}

pub fn is_scanning(kind: &MachineType) -> bool {
    let answered = kind.status.as_ref().and_then(|status| status.last_scan_request.as_ref());
    kind.annotations().get(keys::SCAN).is_some_and(|asked| Some(asked) != answered)
}

fn check_group(name: &str, packages: usize) -> Result<(), Status> {
    if packages > MAX_PACKAGES {
        return Err(Status::invalid_argument(format!("a group may have {MAX_PACKAGES} packages")));
    }
    packages::check_text("a group's name", name, 63)
}

fn check(group: machine_type::MachineGroup) -> Result<(String, MachineGroup), Status> {
    check_group(&group.name, group.packages.len())?;
    // To Kubernetes no selector means none, and an empty one all. Neither is safe to guess.
    let missing = || Status::invalid_argument("give a machine_selector; an empty one selects every Machine");
    let machine_selector = group.machine_selector.ok_or_else(missing)?.into();
    selector::check(&machine_selector).map_err(|why| Status::invalid_argument(text::clean(&why, 500)))?;
    let (name, packages) = (Some(group.name.clone()), packages::check_all(group.packages)?);
    Ok((group.name, MachineGroup { name, machine_selector, packages, ..MachineGroup::default() }))
}

fn change(groups: Vec<MachineGroup>, deed: String) -> Decision {
    Decision::change(json!({"spec": {"machineGroups": groups}}), "GroupsChanged", deed)
}
