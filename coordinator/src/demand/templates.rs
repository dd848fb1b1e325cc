//! The statuses of DataTemplates, and the Data that no Metal3Host looks after.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_api::{
    Data, DataTemplate,
    data::{DataStatus, DataTemplateStatus},
};
use rackwright_protocol::report::Problem;

use super::{Pass, Record, render};
use crate::{
    conditions::{Conditions, READY},
    write::Write,
};

pub fn writes(pass: &Pass) -> Vec<Write> {
    let (world, namespace) = (pass.world, pass.namespace);
    if pass.missing_kind().is_some() {
        return Vec::new();
    }
    let mut indexes = BTreeMap::<String, BTreeMap<String, i64>>::new();
    for record in world.demands.within(namespace).filter_map(Record::of) {
        if let Some(slot) = record.data {
            indexes.entry(slot.template).or_default().insert(record.name, slot.index.into());
        }
    }
    let statuses = (world.templates.within(namespace)).filter_map(|template| {
        status(pass, template, indexes.remove(&template.name_any()).unwrap_or_default())
    });
    statuses.chain(world.data.within(namespace).filter_map(|data| unclaimed(pass, data))).collect()
}

fn status(pass: &Pass, template: &DataTemplate, indexes: BTreeMap<String, i64>) -> Option<Write> {
    let fault = render::check(pass, None, Some(template), None).err();
    let why = fault
        .clone()
        .unwrap_or_else(|| Problem::new(READY, "its pools and Secrets exist, and its links fit"));
    let old = template.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let conditions = vec![Conditions::new(template, old, pass.now).make(READY, fault.is_none(), &why)];
    let status = DataTemplateStatus { indexes, conditions };
    Write::status(template, status)
}

/// It stays, and keeps its index for a host that may still be running with it.
fn unclaimed(pass: &Pass, data: &Data) -> Option<Write> {
    let message = match &data.spec.claim {
        Some(claim) if pass.world.demands.get(pass.namespace, &claim.name).is_some() => return None,
        Some(claim) => format!("Metal3Host {} is gone; delete this Data to free its index", claim.name),
        None => {
            "a Data is made for each Metal3Host; name the template in the spec.dataTemplate of one".into()
        }
    };
    let status = DataStatus { ready: false, error_message: Some(message) };
    Write::status(data, status)
}
