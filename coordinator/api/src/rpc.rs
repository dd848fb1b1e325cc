//! The RPC contract, generated from `proto/`.

mod generated {
    include!(concat!(env!("OUT_DIR"), "/rpc.rs"));
}

pub use generated::{
    common::v1alpha1 as common,
    k8s::io::{api::core::v1 as core, apimachinery::pkg::apis::meta::v1 as meta},
    machine::v1alpha1 as machine,
    machinetype::v1alpha1 as machine_type,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::machine::Package;

/// The contract as an encoded FileDescriptorSet.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

impl From<Package> for common::PackageVersion {
    fn from(Package { name, version }: Package) -> Self {
        Self { name, version }
    }
}

impl From<common::PackageVersion> for Package {
    fn from(common::PackageVersion { name, version }: common::PackageVersion) -> Self {
        Self { name, version }
    }
}

impl From<LabelSelector> for meta::LabelSelector {
    fn from(selector: LabelSelector) -> Self {
        let requirement = |LabelSelectorRequirement { key, operator, values }| {
            meta::LabelSelectorRequirement { key, operator, values: values.unwrap_or_default() }
        };
        Self {
            match_labels: selector.match_labels.unwrap_or_default(),
            match_expressions: selector.match_expressions.into_iter().flatten().map(requirement).collect(),
        }
    }
}

impl From<meta::LabelSelector> for LabelSelector {
    fn from(selector: meta::LabelSelector) -> Self {
        let requirement = |meta::LabelSelectorRequirement { key, operator, values }| {
            LabelSelectorRequirement { key, operator, values: (!values.is_empty()).then_some(values) }
        };
        let expressions: Vec<_> = selector.match_expressions.into_iter().map(requirement).collect();
        Self {
            match_labels: Some(selector.match_labels).filter(|labels| !labels.is_empty()),
            match_expressions: (!expressions.is_empty()).then_some(expressions),
        }
    }
}
