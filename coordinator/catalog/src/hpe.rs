//! The entries of HPE's `fwrepo.json`.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    Entry,
    entry::{Found, link_to},
    json::Scalar,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    version: Option<Scalar>,
    description: Option<Scalar>,
    deviceclass: Option<Scalar>,
    /// One GUID, or a list of them.
    target: Option<Box<RawValue>>,
    minimum_active_version: Option<Scalar>,
    server_power_off: Option<Scalar>,
}

/// Any JSON may stand for an entry, and what is odd costs only that one.
pub fn entry(filename: &str, json: &RawValue) -> Result<Entry, String> {
    if !json.get().starts_with('{') {
        return Err("it is not an object with a version and a target".into());
    }
    let item: Item = serde_json::from_str(json.get())
        .map_err(|_| "one of its fields is given twice, or is not the text that it should be")?;
    item.into_entry(filename)
}

impl Item {
    fn into_entry(self, filename: &str) -> Result<Entry, String> {
        let text =
            |value: Option<Scalar>| value.map(String::from).filter(|text| is_given(text)).unwrap_or_default();
        let target = self.target.as_deref().map_or("[]", RawValue::get);
        let targets = serde_json::from_str::<Vec<Option<String>>>(target)
            .or_else(|_| serde_json::from_str(target).map(|one| vec![one]))
            .map_err(|_| "its target is neither a GUID nor a list of them")?;
        let id =
            |kind: &str, guid: &str| is_given(guid).then(|| format!("{kind}:{}", guid.trim().to_lowercase()));
        let targets = targets.iter().flatten().filter_map(|target| id("hpe", target));
        Found {
            name: text(self.description),
            version: text(self.version),
            link: link_to(filename),
            requires: text(self.minimum_active_version),
            power_off: matches!(&*text(self.server_power_off).trim().to_lowercase(), "yes" | "true"),
            ids: targets.chain(id("hpe-class", &text(self.deviceclass))).collect(),
            ..Found::default()
        }
        .finish()
    }
}

fn is_given(text: &str) -> bool {
    !matches!(text.trim(), "" | "null")
}
