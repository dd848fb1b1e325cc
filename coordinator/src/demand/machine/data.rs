//! A Metal3Host's index among its template's hosts, and the Data that shows it.

use super::{Site, prepare::secret_name};
use crate::{
    demand::{Pass, Record, invalid, record::Slot, reference, render::PARTS},
    meta::Meta,
    world::{Tag, key_of},
    write::{Notice, Verb, Write},
};
use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::{
    BareMetalHost, Data, DataTemplate, Metal3Host,
    data::{DataSpec, DataStatus},
    host::SecretReference,
    keys,
};
use rackwright_protocol::report::Problem;
use std::collections::{BTreeMap, BTreeSet};

/// It leaves room in a Data's name for the index.
const MAX_TEMPLATE_NAME: usize = 240;

/// The names of the Data that exist or are promised.
pub struct Slots<'a> {
    pass: &'a Pass<'a>,
    taken: Option<BTreeSet<String>>,
    /// For each template, an index below which none is free.
    floors: BTreeMap<String, u32>,
}

impl<'a> Slots<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        Self { pass, taken: None, floors: BTreeMap::new() }
    }

    fn lowest(&mut self, template: &str) -> Slot {
        let Pass { world, namespace, .. } = *self.pass;
        let taken = self.taken.get_or_insert_with(|| {
            let promised =
                world.demands.within(namespace).filter_map(|it| Some(Record::of(it)?.data?.name()));
            promised.chain(world.data.within(namespace).map(ResourceExt::name_any)).collect()
        });
        let floor = self.floors.entry(template.into()).or_default();
        let mut slot = Slot { template: template.into(), index: *floor };
        while !taken.insert(slot.name()) {
            slot.index += 1;
        }
        *floor = slot.index + 1;
        slot
    }
}

/// It keeps its index for as long as it keeps its template.
pub fn slot(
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

pub fn own_data<'a>(site: &Site<'a>) -> impl Iterator<Item = &'a Data> + use<'a> {
    site.pass.world.data.tagged(&Tag::Consumer(key_of(site.machine)))
}

/// Brings the Data up to the record, and to how the rendering went, if it has ended.
pub fn data(site: &Site, record: &Record, outcome: Option<Result<(), &Problem>>) -> Vec<Write> {
    let name = record.data.as_ref().map(Slot::name);
    let stale = own_data(site).filter(|data| data.metadata.name != name && !data.is_deleted());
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
    let status = DataStatus { ready: outcome == Some(Ok(())), error_message };
    Write::status(found, status).map(|write| write.telling(fault.cloned().map(Notice::warning)))
}
