//! All that a host needs before it is given its image: an index, addresses, a Data and Secrets.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::{BareMetalHost, DataTemplate, demand::Metal3HostSpec, keys};
use rackwright_protocol::report::Problem;

use super::{
    Halt, Site, Standing,
    data::{Slots, data, own_data, slot},
    first,
};
use crate::{
    demand::{
        Pass, Record,
        record::Given,
        render::{self, PARTS, Target},
    },
    ipam::{self, Ask},
    meta::Meta,
    write::{Verb, Write},
};

pub fn template<'a>(pass: &Pass<'a>, name: &str) -> Result<&'a DataTemplate, Problem> {
    pass.world.templates.get(pass.namespace, name).ok_or_else(|| {
        let message = format!("there is no DataTemplate {name} in namespace {}; create it", pass.namespace);
        Problem::new("TemplateMissing", message)
    })
}

/// Of what reaches the host only by an install.
pub fn digest(spec: &Metal3HostSpec) -> String {
    let template = spec.data_template.as_ref().map(|template| &template.name);
    crate::demand::digest(&(&spec.user, &spec.boot_script, template))
}

pub fn secret_name(machine: &str, part: &str) -> String {
    format!("{machine}-{}", part.to_ascii_lowercase())
}

fn secret<'a>(site: &Site<'a>, part: &str) -> Option<&'a Secret> {
    site.pass.world.secrets.get(site.pass.namespace, &secret_name(&site.name, part))
}

fn is_own(site: &Site, secret: &Secret) -> bool {
    secret.labels().get(keys::METAL3_HOST) == Some(&site.name)
}

pub fn has_secrets(site: &Site, given: &Given) -> bool {
    given.parts.iter().all(|part| secret(site, part).is_some())
}

/// `Ok` once all is in place and stored in the record.
pub fn step(site: &Site, host: &BareMetalHost, stored: &Record, slots: &mut Slots) -> Result<(), Halt> {
    let (pass, machine, mut record) = (site.pass, site.machine, stored.clone());
    record.data = slot(site, host, stored, slots).map_err(Standing::failed)?;
    site.keep(&record)?;

    let target = Target { machine, host, index: record.data.as_ref().map_or(0, |slot| slot.index) };
    let refuse = |why: Problem| {
        let writes = data(site, stored, Some(Err(&why)));
        // Addresses may come free, as hosts may.
        let standing = if why.reason == "PoolExhausted" { Standing::pending } else { Standing::failed };
        first(writes).err().unwrap_or_else(|| standing(why).into())
    };
    let template =
        record.data.as_ref().map(|slot| template(pass, &slot.template)).transpose().map_err(refuse)?;
    render::check(pass, Some(&machine.spec), template, Some(target)).map_err(refuse)?;

    let pools = template.map(render::pools).unwrap_or_default();
    record.lease(pass.world, pass.namespace, &pools, stored.given.is_some());
    site.keep(&record)?;
    let addresses = stored.addresses();
    for name in pools {
        let (pool, span) = ipam::source(pass.world, pass.namespace, name).map_err(refuse)?;
        let Some(address) = addresses.get(name) else {
            ipam::has_room(pool, &span, &[Ask { user: record.user(), wanted: None }]).map_err(refuse)?;
            first(data(site, stored, None))?;
            let why =
                Problem::new("AwaitingAddress", format!("waiting for an address from AddressPool {name}"));
            return Err(Standing::pending(why).into());
        };
        if let Some(rival) = ipam::owner_of(pool, *address).filter(|it| it.server != Some(record.user())) {
            return Err(refuse(ipam::taken(pool, *address, rival)));
        }
    }

    let files = render::render(pass, template, target, &addresses).map_err(refuse)?;
    first(secrets(site, &files).map_err(refuse)?)?;
    let parts = files.into_keys().map(String::from).collect();
    record.given = Some(Given { digest: digest(&machine.spec), parts });
    site.keep(&record)?;
    first(data(site, stored, Some(Ok(()))))
}

/// Those that are no longer rendered stay, since the host may still name them.
fn secrets(site: &Site, files: &BTreeMap<&str, String>) -> Result<Vec<Write>, Problem> {
    let write = |(part, file): (&&str, &String)| {
        let name = secret_name(&site.name, part);
        let data = Some([((*part).to_owned(), ByteString(file.clone().into_bytes()))].into());
        match secret(site, part) {
            Some(found) if !is_own(site, found) => {
                let message = format!("the Secret {name} is not this Metal3Host's; rename one of the two");
                Some(Err(Problem::new("NameTaken", message)))
            }
            Some(found) => {
                (found.data != data).then(|| Ok(Write::new(Verb::Replace, Secret { data, ..found.clone() })))
            }
            None => {
                let metadata = ObjectMeta {
                    name: Some(name),
                    namespace: Some(site.pass.namespace.into()),
                    labels: Some([(keys::METAL3_HOST.into(), site.name.clone())].into()),
                    ..ObjectMeta::default()
                };
                Some(Ok(Write::new(Verb::Create, Secret { metadata, data, ..Secret::default() })))
            }
        }
    };
    files.iter().filter_map(write).collect()
}

/// Deletes its Data and its Secrets.
pub fn removals(site: &Site) -> Vec<Write> {
    let secrets = PARTS.into_iter().filter_map(|part| secret(site, part));
    let secrets = secrets.filter(|secret| is_own(site, secret) && !secret.is_deleted());
    let data =
        own_data(site).filter(|data| !data.is_deleted()).map(|data| Write::new(Verb::Delete, data.clone()));
    secrets.map(|secret| Write::new(Verb::Delete, secret.clone())).chain(data).collect()
}
