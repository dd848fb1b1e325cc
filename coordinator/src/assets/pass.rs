//! One pass over a site: read it, decide for each OperatedAsset, act, and say how it stands.

use std::time::Duration;

use k8s_openapi::{
    api::core::v1::Namespace,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd,
};
use kube::{
    Api, Client, CustomResourceExt, Resource, ResourceExt,
    api::{ApiResource, ListParams, Patch, PatchParams, PostParams},
    core::DeserializeGuard,
};
use rackwright_api::{Cluster, OperatedAsset, asset::State, keys};
use rackwright_protocol::{now, report::Problem};
use serde_json::json;
use tokio::time::timeout;

use super::{
    act::{self, Failure},
    decide::{self, Case, Standing},
    observe,
    policy::Policy,
    remote::{self, Connection},
    view::{Absence, Action, Site, View, placements},
    watches::Wanted,
};
use crate::{
    cluster::{describe, has_code, is_conflict, tell},
    conditions::{Conditions, READY},
    meta::Meta,
    write::{self, Notice},
};

/// For reading a cluster, and for a step, of which a survey with all its attempts is the longest.
const PATIENCE: Duration = Duration::from_secs(45);
const STEP_PATIENCE: Duration = Duration::from_secs(90);

#[derive(Default)]
pub struct Outcome {
    pub watches: Vec<Wanted>,
    pub is_empty: bool,
    /// Every member is complete, so nothing is waited for that no watch would show.
    pub is_settled: bool,
}

pub async fn run(client: &Client, policy: &Policy, site: &Site) -> kube::Result<Outcome> {
    let crd = Api::<Crd>::all(client.clone()).get_metadata_opt(OperatedAsset::crd_name()).await?;
    let Some(crd) = crd else { return Ok(Outcome { is_empty: true, ..Outcome::default() }) };
    if crd.labels().get(keys::CRD_OWNER).is_none_or(|owner| owner != keys::PRODUCT) {
        return Ok(Outcome::default());
    }
    let all = Api::<DeserializeGuard<OperatedAsset>>::namespaced(client.clone(), &site.namespace);
    let all = all.list(&ListParams::default()).await?.items.into_iter().filter_map(|guard| guard.0.ok());
    let members: Vec<OperatedAsset> =
        all.filter(|member| Site::all_of(member).any(|other| other == *site)).collect();
    if members.is_empty() {
        return Ok(Outcome { is_empty: true, ..Outcome::default() });
    }
    // Asked after the members were listed, so that a deletion among them is never seen without its cause.
    let wholesale = members.iter().any(|member| member.is_deleted()) && is_wholesale(client, site).await?;

    let mut outcome = Outcome { is_settled: true, ..Outcome::default() };
    let local = Connection { client: client.clone(), identity: None };
    let connection = match &site.cluster {
        None => Ok(local),
        Some(name) => {
            outcome.watches.push(Wanted { connection: local, resource: ApiResource::erase::<Cluster>(&()) });
            let is_in_use = members.iter().flat_map(placements).any(|held| held.cluster == site.cluster);
            remote::connect(client, &site.namespace, name, is_in_use).await?
        }
    };
    let (there, target) = match connection {
        Err(absence) => (client.clone(), Err(absence)),
        Ok(connection) => {
            let mut kinds = Vec::new();
            let read =
                timeout(PATIENCE, observe::target(&connection.client, site, &members, &mut kinds)).await;
            outcome.watches.extend(
                kinds.into_iter().map(|resource| Wanted { connection: connection.clone(), resource }),
            );
            let target = read.map_err(|_| None).and_then(|read| read.map_err(Some));
            (connection.client, target.map_err(|error| Absence::Away(unreadable(site, error.as_ref()))))
        }
    };
    let view = View { site: site.clone(), members, wholesale, target };
    for object in &view.members {
        match advance(client, &there, Case { view: &view, policy, object, now: now() }).await {
            Ok(is_settled) => outcome.is_settled &= is_settled,
            Err(error) => {
                outcome.is_settled = false;
                if !is_conflict(&error) && !has_code(&error, 404) {
                    tracing::warn!(
                        namespace = site.namespace,
                        name = object.name_any(),
                        "cannot write an OperatedAsset: {}",
                        describe(&error)
                    );
                }
            }
        }
    }
    Ok(outcome)
}

fn unreadable(site: &Site, error: Option<&kube::Error>) -> Problem {
    match &site.cluster {
        Some(cluster) => remote::unreachable(cluster, error),
        None => Problem::new(
            "ReadFailed",
            error.map_or_else(|| "the API server does not answer".into(), describe),
        ),
    }
}

/// A namespace takes its own assets with it, and so their operators go too. It leaves a Cluster's servers as they are.
async fn is_wholesale(client: &Client, site: &Site) -> kube::Result<bool> {
    let crd = Api::<Crd>::all(client.clone()).get_metadata(OperatedAsset::crd_name()).await?;
    let namespace = Api::<Namespace>::all(client.clone()).get_metadata(&site.namespace).await?;
    Ok(crd.is_deleted() || (site.cluster.is_some() && namespace.is_deleted()))
}

/// Returns whether the OperatedAsset is settled. `there` reaches the site's cluster.
async fn advance(client: &Client, there: &Client, case: Case<'_>) -> kube::Result<bool> {
    let Case { object, view, now, .. } = case;
    let (api, name) =
        (Api::<OperatedAsset>::namespaced(client.clone(), &view.site.namespace), object.name_any());
    let mut decision = case.decide();
    let is_deleted = object.is_deleted();
    let needs_finalizer = if is_deleted {
        placements(object).is_empty().then_some(false)
    } else {
        (!decision.placements.is_empty()).then_some(true)
    };
    if let Some(finalizers) = needs_finalizer.and_then(|keep| write::finalizers(object, keep)) {
        let patch =
            json!({"metadata": {"resourceVersion": object.resource_version(), "finalizers": finalizers}});
        return api.patch(&name, &PatchParams::default(), &Patch::Merge(patch)).await.map(|_| false);
    }

    let mut notices = Vec::new();
    for step in std::mem::take(&mut decision.steps) {
        // It may have been deleted since it was listed, and an asset that is orphaned must not get its owner back.
        if matches!(step.action, Action::Apply(_))
            && api.get_metadata(&name).await?.is_deleted() != is_deleted
        {
            return Ok(false);
        }
        let silent = |_| Err(Failure::Refused(Problem::new("WriteFailed", "the API server does not answer")));
        match timeout(STEP_PATIENCE, act::take(there, &step, &view.site.namespace))
            .await
            .unwrap_or_else(silent)
        {
            Ok(news) => notices.extend(news.map(Notice::normal)),
            Err(Failure::Stale) => return Ok(false),
            Err(Failure::Refused(why)) => {
                decision.placements = placements(object).into();
                if case.has_the_word() {
                    decision.standing = Some(Standing::failed(why));
                } else {
                    tracing::warn!(namespace = view.site.namespace, name, "{}", why.message);
                }
                break;
            }
        }
    }
    let (status, old) = (decide::status(object, &decision, now), object.status.clone().unwrap_or_default());
    let is_settled = !is_deleted && status.state == Some(State::Completed) && status.placements.len() == 1;
    if status != old {
        let written = OperatedAsset { status: Some(status), ..object.clone() };
        api.replace_status(&name, &PostParams::default(), &written).await?;
        let news = decision
            .standing
            .filter(|standing| Conditions::new(object, &old.conditions, now).is_news(READY, &standing.why));
        notices.extend(
            news.map(|Standing { state, why }| Notice { warning: state == State::Failed, what: why }),
        );
        for notice in notices {
            tell(client.clone(), object.object_ref(&()), notice, now).await;
        }
    }
    Ok(is_settled)
}
