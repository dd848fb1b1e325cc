//! Reading properties that may be absent, null or of the wrong type.

use rackwright_protocol::{Uuid, hardware::is_usable_uuid};
use serde_json::Value;

use crate::placeholder;

pub trait Json {
    /// Cleaned text that is not a placeholder.
    fn text(&self) -> Option<String>;
    /// A number above zero. BMCs write 0 for "unknown", and some write numbers as strings.
    fn positive<T: TryFrom<u64>>(&self) -> Option<T>;
    /// A UUID that is not a filler.
    fn uuid(&self) -> Option<Uuid>;
    /// The elements of a list, or a lone object.
    fn items(&self) -> &[Value];
    /// The strings in a list.
    fn strings(&self) -> Vec<&str>;
    /// The target of a link, unchecked.
    fn href(&self) -> Option<&str>;
    /// Whether this resource stands for an empty socket or bay.
    fn is_absent(&self) -> bool;
    /// The values that an action lists for a parameter, inline or in its `info`.
    fn allowed<'a>(&'a self, parameter: &str, info: &'a Value) -> Vec<&'a str>;
    /// A resource's OEM action, by the ending of its name, whose start varies with the firmware.
    fn oem_action(&self, ending: &str) -> &Value;
}

impl Json for Value {
    fn text(&self) -> Option<String> {
        placeholder::meaningful(self.as_str()?)
    }

    fn positive<T: TryFrom<u64>>(&self) -> Option<T> {
        let number = self
            .as_u64()
            .or_else(|| self.as_f64().map(|number| number as u64))
            .or_else(|| self.as_str()?.trim().parse().ok())?;
        T::try_from(number).ok().filter(|_| number > 0)
    }

    fn uuid(&self) -> Option<Uuid> {
        Uuid::parse_str(self.as_str()?.trim()).ok().filter(|uuid| is_usable_uuid(*uuid))
    }

    fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) => items,
            Value::Object(_) => std::slice::from_ref(self),
            _ => &[],
        }
    }

    fn strings(&self) -> Vec<&str> {
        self.items().iter().filter_map(Value::as_str).collect()
    }

    fn href(&self) -> Option<&str> {
        self.as_str().or_else(|| self["@odata.id"].as_str())
    }

    fn is_absent(&self) -> bool {
        self["Status"]["State"] == "Absent"
    }

    fn allowed<'a>(&'a self, parameter: &str, info: &'a Value) -> Vec<&'a str> {
        let inline = self[format!("{parameter}@Redfish.AllowableValues")].strings();
        match info["Parameters"].items().iter().find(|it| it["Name"] == parameter) {
            Some(described) if inline.is_empty() => described["AllowableValues"].strings(),
            _ => inline,
        }
    }

    fn oem_action(&self, ending: &str) -> &Value {
        let mut actions = self["Actions"]["Oem"].as_object().into_iter().flatten();
        actions.find(|(name, _)| name.ends_with(ending)).map_or(&Value::Null, |(_, action)| action)
    }
}
