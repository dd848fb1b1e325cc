//! The families of controllers that can be switched off. The kinds of one that is are neither read nor written,
//! so it needs no rights.

use kube::CustomResourceExt;
use rackwright_api::{
    Cluster, Data, DataTemplate, FirmwareCatalog, FirmwarePackage, FirmwareRollout, Inventory, Machine,
    MachineType, Metal3Host, Metal3HostDeployment, OperatedAsset,
};
use rackwright_protocol::report::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Family {
    /// Machines, their types, catalogues, packages and rollouts
    Firmware,
    /// Inventories and Harvester clusters
    Clusters,
    /// Metal3Hosts, their deployments and data templates
    HostsOnDemand,
    /// OperatedAssets
    Assets,
}

impl Family {
    /// As on the command line, and as the chart's file of its rights is called.
    pub fn name(self) -> &'static str {
        match self {
            Self::Firmware => "firmware",
            Self::Clusters => "clusters",
            Self::HostsOnDemand => "hosts-on-demand",
            Self::Assets => "assets",
        }
    }

    pub fn crds(self) -> Vec<&'static str> {
        match self {
            Self::Firmware => vec![
                Machine::crd_name(),
                MachineType::crd_name(),
                FirmwareCatalog::crd_name(),
                FirmwarePackage::crd_name(),
                FirmwareRollout::crd_name(),
            ],
            Self::Clusters => vec![Cluster::crd_name(), Inventory::crd_name()],
            Self::HostsOnDemand => vec![
                Metal3Host::crd_name(),
                Metal3HostDeployment::crd_name(),
                DataTemplate::crd_name(),
                Data::crd_name(),
            ],
            Self::Assets => vec![OperatedAsset::crd_name()],
        }
    }

    pub fn switched_off(self) -> Problem {
        let name = self.name();
        let remedy = format!("take {name} out of the coordinator's --disable, or switch it on in the chart");
        Problem::new("SwitchedOff", format!("this needs the controllers of {name}, which are off; {remedy}"))
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;
    use kube::ResourceExt;

    use super::*;

    #[test]
    fn the_rights_to_each_crd_are_in_the_file_of_its_family_alone() {
        let read = |name: &str| {
            let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/chart/rbac");
            std::fs::read_to_string(format!("{folder}/{name}.yaml")).unwrap()
        };
        let families = Family::value_variants();
        for crd in rackwright_api::crds().iter().map(ResourceExt::name_any) {
            let family = families.iter().find(|family| family.crds().contains(&crd.as_str()));
            let files = families.iter().map(|family| family.name()).chain(["coordinator"]);
            let naming: Vec<_> = files.filter(|file| read(file).contains(&format!("- {crd}\n"))).collect();
            assert_eq!(naming, [family.map_or("coordinator", |family| family.name())], "{crd}");
        }
        assert!(families.iter().all(|family| Family::from_str(family.name(), false) == Ok(*family)));
    }
}
