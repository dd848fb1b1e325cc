//! BIOS attributes, which change only at the start of a boot.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Server,
    tasks::{TaskState, Work},
};

pub type Attributes = BTreeMap<String, Value>;

#[derive(Debug, Default)]
pub struct Bios {
    changed: Attributes,
    pub pending: Attributes,
}

impl Bios {
    pub fn current(&self) -> Attributes {
        let defaults: [(&str, Value); 5] = [
            ("ProcVirtualization", "Enabled".into()),
            ("SriovGlobalEnable", "Disabled".into()),
            ("AssetTag", "".into()),
            ("PowerOnDelaySeconds", 0.into()),
            ("QuietBoot", true.into()),
        ];
        defaults
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .chain(self.changed.clone())
            .collect()
    }

    /// The error is a message of the Base registry.
    pub fn check(name: &str, value: &Value) -> Result<(), &'static str> {
        let (fits, otherwise) = match (name, value) {
            ("ProcVirtualization" | "SriovGlobalEnable", Value::String(text)) => {
                (text == "Enabled" || text == "Disabled", "PropertyValueNotInList")
            }
            ("AssetTag", Value::String(text)) => (text.len() <= 63, "PropertyValueFormatError"),
            ("PowerOnDelaySeconds", Value::Number(number)) => {
                (number.as_u64().is_some_and(|seconds| seconds <= 600), "PropertyValueOutOfRange")
            }
            ("QuietBoot", Value::Bool(_)) => return Ok(()),
            _ if Self::default().current().contains_key(name) => return Err("PropertyValueTypeError"),
            _ => return Err("PropertyUnknown"),
        };
        if fits { Ok(()) } else { Err(otherwise) }
    }
}

impl Server {
    pub(super) fn apply_bios_settings(&mut self) {
        match self.tasks.scheduled(Work::BiosSettings).map(|job| job.number) {
            Some(job) => self.tasks.set(job, TaskState::Completed),
            None if self.profile.shape().jobs => return,
            None => {}
        }
        self.bios.changed.append(&mut self.bios.pending);
    }
}
