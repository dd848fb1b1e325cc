//! Kubernetes objects as the contract's messages.

use kube::{Resource, ResourceExt};
use rackwright_api::{
    Machine, MachineType, Time, keys,
    machine::{Package, ScanResult},
    rpc::{common, core::LocalObjectReference, machine, machine_type, meta},
};
use rackwright_protocol::text;
use serde_json::Value;

use crate::firmware::{unanswered_scan, unfinished_install};

pub fn machine(object: &Machine) -> machine::Machine {
    let (spec, status) = (object.spec.clone(), object.status.clone().unwrap_or_default());
    let pair = |name, version| common::PackageVersion { name, version };
    let conditions = status.conditions.into_iter().map(|condition| common::Condition {
        r#type: condition.type_,
        status: condition.status,
        reason: condition.reason,
        message: condition.message,
        observed_generation: condition.observed_generation.unwrap_or_default(),
        last_transition_time: Some(timestamp(&condition.last_transition_time)),
    });
    let is_asked = object.annotations().contains_key(keys::INSTALL);
    let latest = object.annotations().get(keys::PROGRESS).and_then(|json| {
        let install: Value = serde_json::from_str(json).ok()?;
        // A copy of another Machine's manifest brings its install along.
        install["id"].as_str().filter(|_| install["machine"] == object.name_any()).map(String::from)
    });
    // The status is written after the annotation, and until then speaks of an earlier install.
    let is_late = latest.is_some() && latest != status.install;
    let runs =
        conditions.clone().any(|condition| condition.r#type == "Installing" && condition.status == "True");
    machine::Machine {
        type_meta: Some(type_meta::<Machine>()),
        object_meta: Some(object_meta(object)),
        spec: Some(machine::MachineSpec {
            machine_type_ref: Some(LocalObjectReference { name: spec.machine_type_ref.name }),
            oob_machine_ref: Some(LocalObjectReference { name: spec.oob_machine_ref.name }),
            scan_period: duration(&spec.scan_period),
            packages: packages(spec.packages),
        }),
        status: Some(machine::MachineStatus {
            last_scan_time: status.last_scan_time.as_ref().map(timestamp),
            last_scan_result: scan_result(status.last_scan_result).into(),
            installed_packages: status
                .installed_packages
                .into_iter()
                .map(|it| pair(it.name, it.version))
                .collect(),
            message: status.message.unwrap_or_default(),
            conditions: conditions.collect(),
            machine_group: status.machine_group.unwrap_or_default(),
            desired_packages: packages(status.desired_packages),
            drift: status.drift.into_iter().map(|it| pair(it.name, it.desired)).collect(),
            claimed: status.claimed,
            scanning: unanswered_scan(object),
            installing: is_asked || is_late || runs || unfinished_install(object),
            install: latest.filter(|_| !is_asked).unwrap_or_default(),
        }),
    }
}

pub fn machine_type(object: &MachineType) -> machine_type::MachineType {
    let (spec, status) = (object.spec.clone(), object.status.clone().unwrap_or_default());
    let groups = spec.machine_groups.into_iter().map(|group| machine_type::MachineGroup {
        name: group.name.unwrap_or_default(),
        machine_selector: Some(group.machine_selector.into()),
        packages: packages(group.packages),
    });
    let available = status.available_packages.into_iter();
    let available =
        available.map(|it| machine_type::AvailablePackageVersions { name: it.name, versions: it.versions });
    machine_type::MachineType {
        type_meta: Some(type_meta::<MachineType>()),
        object_meta: Some(object_meta(object)),
        spec: Some(machine_type::MachineTypeSpec {
            manufacturer: spec.manufacturer,
            r#type: spec.kind,
            scan_period: duration(&spec.scan_period),
            machine_groups: groups.collect(),
        }),
        status: Some(machine_type::MachineTypeStatus {
            last_scan_time: status.last_scan_time.as_ref().map(timestamp),
            last_scan_result: scan_result(status.last_scan_result).into(),
            available_packages: available.collect(),
            message: status.message.unwrap_or_default(),
            scanning: super::types::is_scanning(object),
        }),
    }
}

fn type_meta<K: Resource<DynamicType = ()>>() -> meta::TypeMeta {
    meta::TypeMeta { kind: K::kind(&()).into(), api_version: K::api_version(&()).into() }
}

fn object_meta(object: &impl Resource) -> meta::ObjectMeta {
    meta::ObjectMeta {
        name: object.name_any(),
        namespace: object.namespace().unwrap_or_default(),
        uid: object.uid().unwrap_or_default(),
        resource_version: object.resource_version().unwrap_or_default(),
        generation: object.meta().generation.unwrap_or_default(),
        creation_timestamp: object
            .creation_timestamp()
            .map(|at| meta::Time { seconds: at.0.as_second(), nanos: 0 }),
        labels: object.labels().clone(),
        annotations: object.annotations().clone(),
    }
}

fn packages(packages: Vec<Package>) -> Vec<common::PackageVersion> {
    packages.into_iter().map(Into::into).collect()
}

fn timestamp(at: &Time) -> meta::Timestamp {
    meta::Timestamp { seconds: at.0.as_second(), nanos: 0 }
}

fn duration(period: &str) -> Option<meta::Duration> {
    Some(meta::Duration { duration: text::duration(period).ok()?.as_nanos().try_into().ok()? })
}

fn scan_result(result: Option<ScanResult>) -> common::ScanResult {
    match result {
        None => common::ScanResult::Unspecified,
        Some(ScanResult::Success) => common::ScanResult::Success,
        Some(ScanResult::Failure) => common::ScanResult::Failure,
    }
}
