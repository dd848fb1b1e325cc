//! What those who claim a host ask of it, and what they decide for it.

use super::{
    Host,
    record::{Disk, Record},
};
use crate::demand;

impl Host<'_> {
    /// A Metal3Host's wish is not written to the spec, where applying the host's manifest again would undo it.
    pub fn online(&self) -> Option<bool> {
        let spec = &self.object.spec;
        if demand::consumer(self.object).is_none() {
            return spec.online;
        }
        let record = self.record.as_ref()?;
        match (&record.disk, &spec.image) {
            (Disk::Installed { .. }, Some(_)) => Some(true),
            // After an install that never began, its address is free only once it is seen off.
            (Disk::Untouched, None) if record.address().is_some() => Some(false),
            _ => None,
        }
    }
}

impl Record {
    /// Whether the disk holds this image, and nothing is about to change that.
    pub fn has_installed(&self, image_url: &str) -> bool {
        !self.is_running() && matches!(&self.disk, Disk::Installed { url, .. } if url == image_url)
    }

    pub fn has_system(&self) -> bool {
        matches!(self.disk, Disk::Installed { .. } | Disk::Unexplained { .. })
    }

    pub fn is_unexplained(&self) -> bool {
        matches!(self.disk, Disk::Unexplained { .. })
    }
}
