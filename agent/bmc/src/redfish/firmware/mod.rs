//! The firmware that runs, picked from an inventory that also lists spare images.

mod entry;
mod names;
mod scan;

use std::collections::HashSet;

pub use entry::Entry;
pub use scan::Survey;
use serde_json::Value;

use super::{client::Client, link};
use crate::{Error, Firmware, error::tolerate};

impl Client {
    pub async fn firmware(&mut self, path: &str) -> Result<Vec<Firmware>, Error> {
        let service = self.get_leniently(self.root.update_service.clone()).await?;
        let entries = tolerate(self.entries(&service, Error::is_answer).await, Error::is_answer)?;
        let (mut entries, _) = entries.unwrap_or_default();
        if !entries.is_empty() {
            let neighbours = self.neighbours(path, Error::is_answer).await?;
            entries.retain(|entry| !entry.is_only_for(&neighbours, path));
        }
        Ok(entries.into_iter().map(|entry| Firmware { name: entry.label, version: entry.version }).collect())
    }

    /// The images that run, on any host, and how many members were passed over for a `harmless` error.
    async fn entries(
        &mut self,
        service: &Value,
        harmless: fn(&Error) -> bool,
    ) -> Result<(Vec<Entry>, usize), Error> {
        let Some(collection) = self.follow(&service["FirmwareInventory"]) else { return Ok((Vec::new(), 0)) };
        let expanded = |path: &str, body: &Value| body.get("Version").map(|_| Entry::running(path, body));
        let members = self.list_expanded(&collection, expanded).await?;

        // Dell lists some images twice, as `Current-…` and `Installed-…`.
        let installed: HashSet<String> = members
            .iter()
            .filter_map(|(path, _)| link::last_segment(path).strip_prefix("Installed-"))
            .map(String::from)
            .collect();
        let (mut entries, mut unread) = (Vec::new(), 0);
        for (path, expanded) in members {
            let id = link::last_segment(&path);
            if entry::names_a_spare(id)
                || id.strip_prefix("Current-").is_some_and(|id| installed.contains(id))
            {
                continue;
            }
            entries.extend(match expanded {
                Some(entry) => entry,
                None => {
                    let body = tolerate(self.get(&path).await, harmless)?;
                    unread += usize::from(body.is_none());
                    body.and_then(|body| Entry::running(&path, &body))
                }
            });
        }
        Ok((entries, unread))
    }
}
