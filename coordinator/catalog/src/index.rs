//! Rackwright's own index, in YAML or JSON.

use std::{collections::HashMap, fmt, hash::BuildHasher, io::BufRead, marker::PhantomData};

use rackwright_protocol::{
    image::{Algorithm, Checksum},
    text,
};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use crate::{
    Catalog, Entry, Error, Format, MAX_DEPTH, MAX_ENTRIES, Model, NO_CATALOGUE, entry::Found, fold,
    input::Gauge,
};

/// As in a MachineType.
const MAX_MODEL: usize = 128;
const MAX_COMPONENT: usize = 63;

/// `S` reads a scalar as it is spelt. A misspelt `requires` or `powerOff` must not pass unseen.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a package with a name, a version and a url"
)]
struct Item<S> {
    manufacturer: Option<S>,
    #[serde(rename = "type")]
    kind: Option<S>,
    name: Option<S>,
    version: Option<S>,
    url: Option<S>,
    sha256: Option<S>,
    size: Option<S>,
    requires: Option<S>,
    power_off: Option<S>,
    #[serde(rename = "description")]
    _description: Option<S>,
}

impl<S: Into<String>> Item<S> {
    fn into_entry(self) -> Result<Entry, String> {
        let optional = |value: Option<S>| {
            value.map(|value| value.into().trim().to_owned()).filter(|text| !text.is_empty())
        };
        let required = |field: &str, value| match optional(value) {
            None => Err(format!("it has no {field}; add one")),
            Some(text) if text.contains(char::is_control) => {
                Err(format!("its {field} holds a line break, a tab or another control character; remove it"))
            }
            Some(text) => Ok(text),
        };
        let word = |field: &str, value, limit: usize| match required(field, value)? {
            word if fold(&word).is_empty() || word.chars().count() > limit => {
                Err(format!("its {field} must have a letter or digit, and at most {limit} characters"))
            }
            word => Ok(word),
        };
        let model = Model::new(
            &word("manufacturer", self.manufacturer, MAX_MODEL)?,
            &word("type", self.kind, MAX_MODEL)?,
        );
        let checksum = Checksum::parse(&required("sha256", self.sha256)?).ok();
        let checksum = checksum.filter(|checksum| checksum.algorithm() == Algorithm::Sha256);
        let size =
            optional(self.size).map(|size| size.trim_end_matches(".0").parse().ok().filter(|size| *size > 0));
        Found {
            name: word("name", self.name, MAX_COMPONENT)?,
            version: required("version", self.version)?,
            link: required("url", self.url)?,
            checksum: Some(checksum.ok_or("its sha256 is not 64 hex digits, as sha256sum prints them")?),
            size: size.map(|size| size.ok_or("its size is not a plain number of bytes")).transpose()?,
            requires: optional(self.requires).unwrap_or_default(),
            power_off: match optional(self.power_off).map(|flag| flag.to_lowercase()).as_deref() {
                Some("true" | "yes" | "on") => true,
                Some("false" | "no" | "off") | None => false,
                Some(_) => return Err("its powerOff is neither true nor false".into()),
            },
            ids: vec![model.id().into()],
            systems: Vec::new(),
        }
        .finish()
    }
}

/// Reads the list one package at a time.
pub struct Packages<'a, S> {
    gauge: &'a Gauge,
    /// What is wrong with a package, which serde's errors cannot carry.
    refusal: &'a mut Option<Error>,
    scalar: PhantomData<S>,
}

impl<'a, S> Packages<'a, S> {
    pub fn new(gauge: &'a Gauge, refusal: &'a mut Option<Error>) -> Self {
        Self { gauge, refusal, scalar: PhantomData }
    }
}

impl<'de, S: Deserialize<'de> + Into<String>> DeserializeSeed<'de> for Packages<'_, S> {
    type Value = Catalog;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Catalog, D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'de, S: Deserialize<'de> + Into<String>> Visitor<'de> for Packages<'_, S> {
    type Value = Catalog;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of packages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Catalog, A::Error> {
        let mut catalog = Catalog::new(Format::Index);
        let mut releases: HashMap<u64, usize> = HashMap::new();
        while let Some(item) = items.next_element::<Item<S>>()? {
            let at = catalog.entries.len();
            let added = item.into_entry().and_then(|entry| {
                let release =
                    releases.hasher().hash_one((entry.ids().next(), fold(entry.name()), entry.version()));
                let first = *releases.entry(release).or_insert(at);
                if catalog.entries.get(first).is_some_and(|first| first.checksum() != entry.checksum()) {
                    return Err(format!(
                        "package {} is the same version with another sha256; remove one",
                        first + 1
                    ));
                }
                catalog.add(entry)
            });
            if let Err(what) = added {
                return Err(de::Error::custom(
                    self.refusal.insert(Error::at(format!("package {}", at + 1), what)),
                ));
            }
            self.gauge.step();
        }
        Ok(catalog)
    }
}

/// The document around the list. Other keys are free, for anchors.
struct Top<'a> {
    packages: Packages<'a, String>,
    is_index: &'a mut bool,
}

impl<'de> Visitor<'de> for Top<'_> {
    type Value = Catalog;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Catalog, A::Error> {
        let (mut packages, mut catalog) = (Some(self.packages), None);
        while let Some(key) = map.next_key::<String>()? {
            if let Some(packages) = packages.take_if(|_| key == "packages") {
                *self.is_index = true;
                catalog = Some(map.next_value_seed(packages)?);
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        catalog.ok_or_else(|| de::Error::missing_field("packages"))
    }
}

pub fn read_yaml(text: impl BufRead, gauge: &Gauge) -> Result<Catalog, Error> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        // The gauge limits sizes. Aliases keep the parser's own limit on what they expand to.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: crate::MAX_BYTES as usize,
            max_recorded_anchor_bytes: 1 << 20,
            max_recorded_anchor_events: 50_000,
            max_aliases: MAX_ENTRIES,
            max_merge_keys: MAX_ENTRIES,
            enforce_alias_anchor_ratio: false,
        },
    };
    let (mut refusal, mut is_index) = (None, false);
    let top = Top { packages: Packages::new(gauge, &mut refusal), is_index: &mut is_index };
    let read = serde_saphyr::with_deserializer_from_reader_with_options(text, options, |yaml| {
        yaml.deserialize_map(top)
    });
    read.map_err(|error| {
        let message = text::clean(&error.without_snippet().to_string(), 1000);
        let what = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
        // Of a file that is something else, nothing is quoted.
        let hint = "check the spelling and the indentation, and look for tabs and no-break spaces";
        let what = gauge.explain(if is_index { format!("{what}; {hint}") } else { NO_CATALOGUE.into() });
        refusal.unwrap_or_else(|| match error.location() {
            Some(at) => Error::at(format!("line {}, column {}", at.line(), at.column()), what),
            None => Error::new(what),
        })
    })
}
