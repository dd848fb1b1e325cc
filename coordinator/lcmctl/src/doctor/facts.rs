//! What the doctor reads.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::{
    api::{coordination::v1::Lease, core::v1::ConfigMap},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd,
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
};
use rackwright_api::{AddressPool, BareMetalHost, Condition, Oob, Rack, keys};
use rackwright_certs::Authority;
use rackwright_protocol::UnixTime;
use reqwest::StatusCode;
use tokio::time::timeout;

use crate::{api, cluster::Cluster};

/// For each request.
const PATIENCE: Duration = Duration::from_secs(20);
const PAGE: u32 = 500;

/// What was read, or why it could not be.
pub type Read<T> = Result<T, String>;

pub struct Facts {
    pub cluster: Read<Installation>,
    pub api: Coordinator,
}

pub struct Installation {
    pub kubernetes: String,
    pub system_namespace: String,
    pub crds: Read<Vec<(String, CrdState)>>,
    /// When the CA expires.
    pub authority: Read<Option<UnixTime>>,
    pub lease: Read<Option<Lease>>,
    pub racks: Read<Vec<Rack>>,
    pub pools: Read<Vec<Summary>>,
    pub servers: Read<Vec<Summary>>,
    pub hosts: Read<Vec<Summary>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CrdState {
    Current,
    Missing,
    Foreign,
    /// Another version of Rackwright wrote it, or no coordinator has.
    Other,
}

/// Its API.
pub enum Coordinator {
    /// The flags or variables cannot be used.
    Misconfigured(String),
    Unreachable(String),
    NotReady,
    /// It is ready, and did not answer this caller's request.
    Refuses(String),
    Ready,
}

/// All that is kept of an object of which there may be thousands.
#[derive(Clone, Default)]
pub struct Summary {
    pub namespace: String,
    pub name: String,
    pub rack: Option<String>,
    pub conditions: Vec<Condition>,
    /// A BareMetalHost says that it waits for an operator.
    pub has_error: bool,
}

pub async fn gather(api: api::Arguments) -> Facts {
    let (cluster, api) =
        tokio::join!(installation(&api.cluster, &api.system_namespace), coordinator(api.clone()));
    Facts { cluster: read(cluster), api }
}

fn read<T>(result: Result<T>) -> Read<T> {
    result.map_err(|error| match error.downcast_ref() {
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => rackwright_protocol::text::chain(&*error),
    })
}

async fn ask<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    Ok(timeout(PATIENCE, request).await.ok().context("the API server does not answer")??)
}

async fn installation(cluster: &Cluster, system_namespace: &str) -> Result<Installation> {
    let client = &cluster.connect().await?;
    let kubernetes = ask(client.apiserver_version()).await?.git_version;
    let leases = Api::<Lease>::namespaced(client.clone(), system_namespace);
    let rack = |object: DynamicObject| Ok(object.try_parse::<Rack>()?);
    let (crds, authority, lease, racks, pools, servers, hosts) = tokio::join!(
        crds(client),
        authority(client, system_namespace),
        ask(leases.get_opt(keys::LEASE)),
        list::<Rack, _>(client, rack),
        list::<AddressPool, _>(client, summary),
        list::<Oob, _>(client, summary),
        list::<BareMetalHost, _>(client, summary),
    );
    Ok(Installation {
        kubernetes,
        system_namespace: system_namespace.into(),
        crds: read(crds),
        authority: read(authority),
        lease: read(lease),
        racks: read(racks),
        pools: read(pools),
        servers: read(servers),
        hosts: read(hosts),
    })
}

async fn crds(client: &Client) -> Result<Vec<(String, CrdState)>> {
    let api = &Api::<Crd>::all(client.clone());
    let state = async |wanted: Crd| {
        let name = wanted.name_any();
        let state = match ask(api.get_metadata_opt(&name)).await? {
            None => CrdState::Missing,
            Some(found) if found.labels().get(keys::CRD_OWNER).is_none_or(|owner| owner != keys::PRODUCT) => {
                CrdState::Foreign
            }
            Some(found)
                if found.annotations().get(keys::CRD_SCHEMA)
                    == Some(&rackwright_api::schema_hash(&wanted)) =>
            {
                CrdState::Current
            }
            Some(_) => CrdState::Other,
        };
        anyhow::Ok((name, state))
    };
    futures::future::try_join_all(rackwright_api::crds().into_iter().map(state)).await
}

async fn authority(client: &Client, namespace: &str) -> Result<Option<UnixTime>> {
    let published =
        ask(Api::<ConfigMap>::namespaced(client.clone(), namespace).get_opt(keys::AUTHORITY)).await?;
    let certificate = published.and_then(|map| map.data?.remove(keys::AUTHORITY_CERTIFICATE));
    Ok(certificate.and_then(|pem| Authority::expiry_of(pem.as_bytes()).ok()))
}

/// In every namespace, a page at a time. A kind without its CRD has no objects.
async fn list<K: Resource<DynamicType = ()>, T>(
    client: &Client,
    keep: impl Fn(DynamicObject) -> Result<T>,
) -> Result<Vec<T>> {
    let api = Api::<DynamicObject>::all_with(client.clone(), &ApiResource::erase::<K>(&()));
    let (mut kept, mut page) = (Vec::new(), ListParams::default().limit(PAGE));
    loop {
        let listed = match ask(api.list(&page)).await {
            Err(error) if matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 404) =>
            {
                return Ok(kept);
            }
            listed => listed?,
        };
        for object in listed.items {
            kept.push(keep(object)?);
        }
        match listed.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => page = page.continue_token(&token),
            None => return Ok(kept),
        }
    }
}

fn summary(object: DynamicObject) -> Result<Summary> {
    let status = &object.data["status"];
    Ok(Summary {
        namespace: object.namespace().unwrap_or_default(),
        name: object.name_any(),
        rack: object.labels().get(keys::RACK).cloned(),
        conditions: serde_json::from_value(status["conditions"].clone()).unwrap_or_default(),
        has_error: status["operationalStatus"] == "error",
    })
}

async fn coordinator(arguments: api::Arguments) -> Coordinator {
    let requests = api::Api::connect(arguments)
        .await
        .and_then(|api| Ok((api.readiness()?, api.get(&["servers"], Some(("limit", "1")))?)));
    let (readiness, servers) = match requests {
        Ok(requests) => requests,
        Err(error) => return Coordinator::Misconfigured(format!("{error:#}")),
    };
    let send = |request: reqwest::RequestBuilder| api::send(request.timeout(PATIENCE), StatusCode::OK);
    match send(readiness).await {
        Ok(_) => {}
        Err(error)
            if error
                .downcast_ref::<api::Refusal>()
                .is_some_and(|it| it.status == StatusCode::SERVICE_UNAVAILABLE) =>
        {
            return Coordinator::NotReady;
        }
        Err(error) => return Coordinator::Unreachable(rackwright_protocol::text::chain(&*error)),
    }
    read(send(servers).await).map_or_else(Coordinator::Refuses, |_| Coordinator::Ready)
}
