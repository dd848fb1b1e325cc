//! All that a host needs before it is given its image: an index, addresses, a Data and Secrets.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::{
    BareMetalHost, Data, DataTemplate, Metal3Host,
    data::{DataSpec, DataStatus},
    demand::Metal3HostSpec,
    host::SecretReference,
    keys,
};
use rackwright_protocol::report::Problem;

use super::{Halt, Site, Standing, first};
use crate::{
    demand::{
        Pass, Record, invalid, is_deleted,
        record::{Given, Slot},
        reference,
        render::{self, PARTS, Target},
    },
    ipam::{self, Ask},
    world::{Tag, key_of},
    write::{Notice, Verb, Write},
};

/// It leaves room in a Data's name for the index.
const MAX_TEMPLATE_NAME: usize = 240;

/// The names of the Data that exist or are promised.
pub struct Slots<'a> {
    pass: &'a Pass<'a>,
    taken: Option<BTreeSet<String>>,
}

impl<'a> Slots<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        Self { pass, taken: None }
    }

    fn lowest(&mut self, template: &str) -> Slot {
        let Pass { world, namespace, .. } = *self.pass;
        let taken = self.taken.get_or_insert_with(|| {
            let promised =
                world.demands.within(namespace).filter_map(|it| Some(Record::of(it)?.data?.name()));
            promised.chain(world.data.within(namespace).map(ResourceExt::name_any)).collect()
        });
        let mut slot = Slot { template: template.into(), index: 0 };
        while !taken.insert(slot.name()) {
            slot.index += 1;
        }
        slot
    }
}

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

/// It keeps its index for as long as it keeps its template.
fn slot(
    site: &Site,
    host: &BareMetalHost,
    record: &Record,
    slots: &mut Slots,
) -> Result<Option<Slot>, Problem> {
    let named = site.machine.spec.data_template.as_ref().map(|template| template.name.as_str());
    let annotated =
        host.annotations().get(keys::DATA_TEMPLATE).map(|name| name.trim()).filter(|it| !it.is_empty());
    let Some(template) = named.or(annotated) else { return Ok(None) };
    let is_label = |label: &str| {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.chars().all(|c| is_plain(c) || c == '-')
    };
    if template.len() > MAX_TEMPLATE_NAME || !template.split('.').all(is_label) {
        let rule = format!("lower case, digits, dots and dashes, and at most {MAX_TEMPLATE_NAME} of them");
        return Err(invalid(format!("{template:?} cannot be a DataTemplate's name, which has {rule}")));
    }
    let is_free = |slot: &Slot| find(site, slot).is_none_or(|data| is_claimed(site, data));
    let held = record.data.clone().filter(is_free);
    // After a loss of the record, the Data remembers.
    let found =
        own_data(site).map(|data| Slot { template: data.spec.template.name.clone(), index: data.spec.index });
    let known = held.into_iter().chain(found.filter(is_free)).find(|slot| slot.template == template);
    Ok(Some(known.unwrap_or_else(|| slots.lowest(template))))
}

fn find<'a>(site: &Site<'a>, slot: &Slot) -> Option<&'a Data> {
    site.pass.world.data.get(site.pass.namespace, &slot.name())
}

fn is_claimed(site: &Site, data: &Data) -> bool {
    data.spec.claim.as_ref().is_some_and(|claim| claim.name == site.name)
}

fn own_data<'a>(site: &Site<'a>) -> impl Iterator<Item = &'a Data> + use<'a> {
    site.pass.world.data.tagged(&Tag::Consumer(key_of(site.machine)))
}

/// Brings the Data up to the record, and to how the rendering went, if it has ended.
pub fn data(site: &Site, record: &Record, outcome: Option<Result<(), &Problem>>) -> Vec<Write> {
    let name = record.data.as_ref().map(Slot::name);
    let stale = own_data(site).filter(|data| data.metadata.name != name && !is_deleted(*data));
    let stale = stale.map(|data| Write::new(Verb::Delete, data.clone()));
    stale.chain(record.data.as_ref().and_then(|slot| current_data(site, record, slot, outcome))).collect()
}

fn current_data(
    site: &Site,
    record: &Record,
    slot: &Slot,
    outcome: Option<Result<(), &Problem>>,
) -> Option<Write> {
    let namespace = Some(site.pass.namespace.to_owned());
    let [meta_data, network_data, user_data] = PARTS.map(|part| {
        let is_rendered = record.given.iter().flat_map(|given| &given.parts).any(|given| given == part);
        is_rendered
            .then(|| SecretReference { name: secret_name(&site.name, part), namespace: namespace.clone() })
    });
    let (template, claim) =
        (reference::<DataTemplate>(&slot.template), Some(reference::<Metal3Host>(&site.name)));
    let spec = DataSpec { template, claim, index: slot.index, meta_data, network_data, user_data };
    let Some(found) = find(site, slot) else {
        let metadata = ObjectMeta { name: Some(slot.name()), namespace, ..ObjectMeta::default() };
        return Some(Write::new(Verb::Create, Data { metadata, spec, status: None }));
    };
    let found = Some(found).filter(|found| is_claimed(site, found))?;
    if found.spec != spec {
        return Some(Write::new(Verb::Replace, Data { spec, ..found.clone() }));
    }
    let fault = outcome.and_then(Result::err);
    let error_message = fault.map(|why| why.message.clone());
    let status = Some(DataStatus { ready: outcome == Some(Ok(())), error_message });
    (status != found.status).then(|| {
        Write::new(Verb::ReplaceStatus, Data { status, ..found.clone() })
            .telling(fault.cloned().map(Notice::warning))
    })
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
    let secrets = secrets.filter(|secret| is_own(site, secret) && !is_deleted(*secret));
    let data =
        own_data(site).filter(|data| !is_deleted(*data)).map(|data| Write::new(Verb::Delete, data.clone()));
    secrets.map(|secret| Write::new(Verb::Delete, secret.clone())).chain(data).collect()
}
