//! `meta_data.json`: a flat map of texts.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_api::data::{FromIndex, FromPool, MetaData};
use rackwright_protocol::report::Problem;
use serde_json::{Map, Value};

use super::{Sources, Target, at, fault};
use crate::ipam::Span;

const MAX_KEY: usize = 256;

pub fn render(sources: &Sources, data: &MetaData) -> Result<Value, Problem> {
    let mut map = Map::new();
    let mut set = |key: &str, value: Result<String, Problem>| {
        if !(1..=MAX_KEY).contains(&key.len()) {
            return Err(fault(format!("give every item a key of 1 to {MAX_KEY} bytes")));
        }
        map.insert(key.into(), value.map_err(at(format!("key {key}")))?.into());
        Ok(())
    };
    let namespace = sources.pass.namespace;
    if let Some(Target { machine, host, .. }) = sources.target {
        set("providerid", Ok(format!("{namespace}/{}/{}", host.name_any(), machine.name_any())))?;
    }
    for item in &data.from_host_interfaces {
        let mac = sources.interface(&item.interface);
        set(&item.key, mac.map(|mac| mac.map(|mac| mac.to_string()).unwrap_or_default()))?;
    }
    for item in &data.ip_addresses {
        set(&item.key, sources.address(&item.name).map(|address| address.to_string()))?;
    }
    type Read = fn(Span) -> String;
    let of_pools: [(&[FromPool], Read); 3] = [
        (&data.prefixes, |span| span.network.prefix_len().to_string()),
        (&data.gateways, |span| span.gateway.to_string()),
        (&data.dns_servers, |span| span.dns.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
    ];
    for (items, read) in of_pools {
        items.iter().try_for_each(|item| set(&item.key, sources.span(&item.name).map(read)))?;
    }
    for FromIndex { key, offset, step, prefix, suffix } in &data.indexes {
        let (index, step) =
            (sources.target.map_or(0, |target| target.index), if *step == 0 { 1 } else { *step });
        set(key, Ok(format!("{prefix}{}{suffix}", i64::from(*offset) + i64::from(index) * i64::from(step))))?;
    }
    for item in &data.namespaces {
        set(&item.key, Ok(namespace.into()))?;
    }
    for item in &data.object_names {
        set(&item.key, Ok(sources.object(&item.object).and_then(|it| it.name.clone()).unwrap_or_default()))?;
    }
    let entry = |all: Option<&BTreeMap<String, String>>, key: &str| all.and_then(|all| all.get(key)).cloned();
    for item in &data.from_labels {
        let labels = sources.object(&item.object).and_then(|it| it.labels.as_ref());
        set(&item.key, Ok(entry(labels, &item.label).unwrap_or_default()))?;
    }
    for item in &data.from_annotations {
        let annotations = sources.object(&item.object).and_then(|it| it.annotations.as_ref());
        set(&item.key, Ok(entry(annotations, &item.annotation).unwrap_or_default()))?;
    }
    for item in &data.strings {
        set(&item.key, Ok(item.value.clone()))?;
    }
    Ok(map.into())
}
