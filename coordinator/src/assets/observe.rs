//! Reads a site from the API servers. No cache is used: one that is a moment behind could have an operator
//! deleted that is still needed.

use std::collections::{BTreeMap, btree_map::Entry};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    core::GroupVersionKind,
};
use rackwright_api::OperatedAsset;
use rackwright_protocol::report::Problem;
use serde_json::{Value, json};

use super::{
    manifests,
    view::{Asset, Kind, Olm, Site, Target, placements},
};
use crate::cluster::{describe, has_code};

/// OLM copies a ClusterServiceVersion into each namespace that its operator serves.
pub const NO_COPIES: &str = "!olm.copiedFrom";

pub fn api(client: &Client, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

pub async fn get(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    name: &str,
) -> kube::Result<Option<Value>> {
    Ok(api(client, resource, namespace).get_opt(name).await?.map(|object| json!(object)))
}

/// Adds to `kinds` each kind whose changes matter.
pub async fn target(
    client: &Client,
    site: &Site,
    members: &[OperatedAsset],
    kinds: &mut Vec<ApiResource>,
) -> kube::Result<Target> {
    let (namespaces, operators) = (Kind::Namespace.resource(), site.operators());
    kinds.extend([namespaces.clone(), Kind::Definition.resource()]);
    let mut target = Target {
        home: get(client, &namespaces, None, &site.namespace).await?,
        namespace: get(client, &namespaces, None, &operators).await?,
        olm: olm(client, &operators, kinds).await?,
        assets: BTreeMap::new(),
    };
    let mut crds: BTreeMap<&str, Option<Crd>> = BTreeMap::new();
    for member in members {
        for held in placements(member).iter().filter(|held| held.cluster == site.cluster) {
            let Some(definition) = &held.definition else { continue };
            let crd = match crds.entry(definition) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(Api::<Crd>::all(client.clone()).get_opt(definition).await?)
                }
            };
            let crd = crd.as_ref().filter(|crd| crd.spec.names.kind == held.kind);
            let asset = match crd.map(|crd| (crd, served(crd, manifests::api_version(member).1))) {
                Some((crd, _)) if crd.spec.scope != "Namespaced" => Asset::ClusterScoped,
                Some((_, Some(resource))) => {
                    kinds.push(resource.clone());
                    match get(client, &resource, Some(&site.namespace), &held.name).await {
                        Ok(found) => Asset::Read(resource, found),
                        Err(error) => Asset::Unreadable(unreadable(definition, &error)),
                    }
                }
                _ => Asset::NoKind,
            };
            target.assets.insert((member.name_any(), definition.clone(), held.name.clone()), asset);
        }
    }
    Ok(target)
}

async fn olm(client: &Client, namespace: &str, kinds: &mut Vec<ApiResource>) -> kube::Result<Olm> {
    let mut olm = Olm::default();
    // What brings an object is read before that object, so none is missed while OLM is at work.
    for (kind, objects) in [
        (Kind::Group, &mut olm.groups),
        (Kind::Subscription, &mut olm.subscriptions),
        (Kind::Plan, &mut olm.plans),
        (Kind::Operator, &mut olm.operators),
    ] {
        let resource = kind.resource();
        match api(client, &resource, Some(namespace)).list(&ListParams::default().labels(NO_COPIES)).await {
            Ok(list) => {
                *objects = list.items.iter().map(|object| json!(object)).collect();
                kinds.push(resource);
            }
            Err(error) if has_code(&error, 404) => {
                olm.missing.push(format!("{}.{}", resource.plural, resource.group))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(olm)
}

/// In the version asked for if that is served, and else in the one that is stored.
fn served(crd: &Crd, asked: &str) -> Option<ApiResource> {
    let served = crd.spec.versions.iter().filter(|version| version.served);
    let version = served.max_by_key(|version| (version.name == asked, version.storage))?;
    let kind = GroupVersionKind::gvk(&crd.spec.group, &version.name, &crd.spec.names.kind);
    Some(ApiResource::from_gvk_with_plural(&kind, &crd.spec.names.plural))
}

fn unreadable(definition: &str, error: &kube::Error) -> Problem {
    if !has_code(error, 403) {
        return Problem::new("AssetUnreadable", format!("cannot read {definition}: {}", describe(error)));
    }
    let remedy = "OLM grants that in a moment; if it does not, an administrator can bind the controller a role for that kind";
    Problem::new("AssetForbidden", format!("the controller may not manage {definition}. {remedy}"))
}
