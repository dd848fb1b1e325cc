//! A catalogue in JSON: HPE's, or an index.

use std::{fmt, io::BufRead};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{Catalog, Error, Format, NO_CATALOGUE, hpe, index::Packages, input::Gauge, is_fwpkg};

/// A string, or a number or boolean as it is spelt: version 2.10 is not 2.1.
pub struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(from)?;
        match raw.get().as_bytes().first() {
            Some(b'"') => {
                serde_json::from_str(raw.get()).map(Self).map_err(|_| de::Error::custom("a bad escape"))
            }
            Some(b'[' | b'{') => Err(de::Error::custom("expected a text, not a list or an object")),
            _ => Ok(Self(raw.get().into())),
        }
    }
}

impl From<Scalar> for String {
    fn from(scalar: Scalar) -> Self {
        scalar.0
    }
}

struct Top<'a> {
    gauge: &'a Gauge,
    /// What is wrong with an entry, which serde's errors cannot carry.
    refusal: &'a mut Option<Error>,
}

pub fn read(text: impl BufRead, gauge: &Gauge) -> Result<Catalog, Error> {
    let (mut json, mut refusal) = (serde_json::Deserializer::from_reader(text), None);
    let read = json.deserialize_map(Top { gauge, refusal: &mut refusal });
    read.and_then(|catalog| json.end().map(|()| catalog)).map_err(|error| {
        let message = error.to_string();
        let what = match message.rsplit_once(" at line ") {
            _ if error.is_eof() => "the file ends too early; fetch it again",
            Some((what, _)) => what,
            None => &message,
        };
        let place = format!("line {}, column {}", error.line(), error.column());
        refusal.unwrap_or_else(|| Error::at(place, gauge.explain(what)))
    })
}

impl<'de> Visitor<'de> for Top<'_> {
    type Value = Catalog;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Catalog, A::Error> {
        let (mut vendors, mut index) = (Catalog::new(Format::Hpe), None);
        let (mut is_empty, mut is_hpe) = (true, false);
        while let Some(key) = map.next_key::<String>()? {
            is_empty = false;
            if key == "packages" {
                if index.is_some() {
                    return Err(de::Error::duplicate_field("packages"));
                }
                index = Some(map.next_value_seed(Packages::<Scalar>::new(self.gauge, self.refusal))?);
            } else if is_fwpkg(&key) {
                is_hpe = true;
                let entry = hpe::entry(&key, &map.next_value::<Box<RawValue>>()?);
                vendors
                    .add_or_skip(&key, entry)
                    .map_err(|error| de::Error::custom(self.refusal.insert(error)))?;
            } else {
                // Such as an RPM, which is for the host's OS.
                is_hpe |= map.next_value::<Box<RawValue>>()?.get().starts_with('{') && key.contains('.');
            }
            self.gauge.step();
        }
        let catalog = index.or((is_hpe || is_empty).then_some(vendors));
        catalog.ok_or_else(|| de::Error::custom(self.refusal.insert(Error::new(NO_CATALOGUE))))
    }
}
