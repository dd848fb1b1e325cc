//! Points Services at the leader. A selector would need the standbys to be unready, and a Deployment with an
//! unready pod never finishes a rollout.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context as _, Result, anyhow};
use k8s_openapi::{
    api::{core::v1::Service, discovery::v1::EndpointSlice},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use rackwright_api::keys::PRODUCT;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::describe;
use crate::context::Context;

/// Undoes a deposed leader's last write, which may come late. Applying the same again writes nothing.
const AGAIN: Duration = Duration::from_secs(10);

pub async fn attract(context: &Context) -> Result<()> {
    let Some(address) = context.options.pod_address else { return std::future::pending().await };
    let mut failing = Vec::new();
    loop {
        let before = std::mem::take(&mut failing);
        for name in &context.options.leader_service {
            let outcome = timeout(AGAIN, point(context, name, address)).await;
            if let Err(error) = outcome.context("the API server does not answer").flatten() {
                if !before.contains(&name) {
                    tracing::warn!("cannot point the Service {name} at this coordinator: {error:#}");
                }
                failing.push(name);
            }
        }
        sleep(if failing.is_empty() { AGAIN } else { AGAIN / 5 }).await;
    }
}

async fn point(context: &Context, name: &str, address: IpAddr) -> Result<()> {
    let (client, namespace) = (&context.client, &context.options.system_namespace);
    let plain = |error| anyhow!(describe(&error));
    let service = Api::<Service>::namespaced(client.clone(), namespace).get(name).await.map_err(plain)?;
    let slice = Patch::Apply(slice(&service, address, &nix::unistd::gethostname()?.to_string_lossy()));
    let slices = Api::<EndpointSlice>::namespaced(client.clone(), namespace);
    slices.patch(name, &PatchParams::apply(PRODUCT).force(), &slice).await.map(drop).map_err(plain)
}

fn slice(service: &Service, address: IpAddr, pod: &str) -> Value {
    let ports = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten()).map(|port| {
        let number = if let Some(IntOrString::Int(target)) = port.target_port { target } else { port.port };
        json!({"name": port.name.as_deref().unwrap_or_default(), "protocol": port.protocol, "port": number})
    });
    let name = service.name_any();
    json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
        "metadata": {
            "name": name, "ownerReferences": [service.owner_ref(&())],
            "labels": {"kubernetes.io/service-name": name, "endpointslice.kubernetes.io/managed-by": PRODUCT},
        },
        "addressType": if address.is_ipv4() { "IPv4" } else { "IPv6" },
        "ports": ports.collect::<Vec<_>>(),
        "endpoints": [{
            "addresses": [address], "conditions": {"ready": true},
            "targetRef": {"kind": "Pod", "namespace": service.namespace(), "name": pod},
        }],
    })
}
