//! Installs the CRDs, and never over another product's.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::{Api, ResourceExt, api::PostParams};
use rackwright_api::keys::{CRD_OWNER, CRD_SCHEMA, PRODUCT};

use super::{describe, has_code};
use crate::world::Availability;

/// Brings one CRD up to date, if it is ours, and says whether its kind can be used.
pub async fn ensure(api: &Api<Crd>, wanted: &Crd) -> kube::Result<Availability> {
    let name = wanted.name_any();
    let hash = rackwright_api::schema_hash(wanted);
    let found = api.get_opt(&name).await?;
    let mut crd = found.clone().unwrap_or_else(|| wanted.clone());
    if crd.labels().get(CRD_OWNER).is_none_or(|owner| owner != PRODUCT) {
        return Ok(Availability::Off(format!(
            "the CRD {name} belongs to another product, so the controllers that need it are off; stop that \
             product, then hand it over with `kubectl label crd {name} {CRD_OWNER}={PRODUCT} --overwrite`"
        )));
    }
    if crd.annotations_mut().insert(CRD_SCHEMA.into(), hash.clone()) != Some(hash) {
        crd.spec = wanted.spec.clone();
        let written = match found {
            Some(_) => api.replace(&name, &PostParams::default(), &crd).await,
            None => api.create(&PostParams::default(), &crd).await,
        };
        crd = match written {
            Err(error) if has_code(&error, 422) || has_code(&error, 403) => {
                let remedy = "the controllers that need it are off until that is put right or it is deleted";
                return Ok(Availability::Off(format!(
                    "cannot install the CRD {name} ({}); {remedy}",
                    describe(&error)
                )));
            }
            written => written?,
        };
        tracing::info!("installed the CRD {name}");
    }
    let conditions = crd.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let established = conditions
        .into_iter()
        .any(|condition| condition.type_ == "Established" && condition.status == "True");
    Ok(if established { Availability::Ready } else { Availability::Pending })
}
