//! BMCs that an operator has declared, by whatever kind.

use std::collections::BTreeMap;

use rackwright_protocol::{
    ServerId,
    bmc::Credentials,
    plan::{Declaration, Target},
    report::Problem,
};

use super::Vault;
use crate::{hosts, jobs, scene::Scene};

pub fn declared_credentials(scene: &Scene, field: &str, name: &str) -> Result<Credentials, Problem> {
    let missing = || {
        Problem::new(
            "SecretMissing",
            format!("{field}: create the Secret {name} with the keys username and password"),
        )
    };
    scene
        .world
        .secrets
        .get(scene.namespace, name)
        .and_then(|secret| Vault::read(secret).current)
        .ok_or_else(missing)
}

/// One for each address, with the name of its Secret: the first that has credentials.
pub fn declarations<'a>(scene: &Scene<'a>) -> BTreeMap<Target, (Declaration, &'a str)> {
    let mut declarations = BTreeMap::<Target, (Declaration, &str)>::new();
    for (declaration, secret) in hosts::declarations(scene).into_iter().chain(jobs::declarations(scene)) {
        if declarations.get(&declaration.target).is_none_or(|(first, _)| first.credentials.is_none()) {
            declarations.insert(declaration.target.clone(), (declaration, secret));
        }
    }
    declarations
}

/// The server at a declared address, as the agent reports it. `system` is a Redfish path.
pub fn locate(scene: &Scene, target: &Target, system: Option<&str>) -> Result<ServerId, Problem> {
    let bmc = scene.bmcs.values().find(|bmc| bmc.targets.contains(target));
    let Some(bmc) = bmc.filter(|bmc| !bmc.servers.is_empty()) else {
        let mut unresolved = scene.agent.iter().flat_map(|agent| &agent.rack.unresolved);
        let problem = (scene.halt.clone().or_else(|| bmc.and_then(|bmc| bmc.problem.clone())))
            .or_else(|| unresolved.find(|(other, _)| other == target).map(|(_, problem)| problem.clone()));
        return Err(problem.unwrap_or_else(|| Problem::new("SettingUp", "the agent is contacting the BMC")));
    };
    let server = match (&bmc.servers[..], system) {
        // IPMI has no paths.
        ([only], system) if system.is_none() || only.path.is_empty() => Some(only),
        (servers, Some(system)) => {
            servers.iter().find(|server| server.path.trim_end_matches('/').eq_ignore_ascii_case(system))
        }
        (_, None) => None,
    };
    server.map(|server| ServerId { bmc: bmc.id, slot: server.slot }).ok_or_else(|| {
        let paths: Vec<&str> = bmc.servers.iter().map(|server| server.path.as_str()).collect();
        let message = format!(
            "name one of this BMC's systems, at the end of a BareMetalHost's spec.bmc.address or in spec.connection.system: {}",
            paths.join(", ")
        );
        Problem::new("UnknownSystem", message)
    })
}
