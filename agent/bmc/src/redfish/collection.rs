//! Walking collections.

use std::collections::HashSet;

use serde_json::Value;

use super::{client::Client, json::Json, link};
use crate::{Error, error::tolerate};

const MAX_MEMBERS: usize = 1024;
pub const MAX_PAGES: usize = 128;
const MAX_KEPT: usize = 64 << 10;

/// For a member that is held together with the others.
pub fn kept(member: Value) -> Result<Value, Error> {
    let too_large = || Error::Malformed(format!("an account or a drive is over {} KiB", MAX_KEPT >> 10));
    Some(member).filter(|member| member.to_string().len() <= MAX_KEPT).ok_or_else(too_large)
}

impl Client {
    /// The paths in a collection.
    pub(super) async fn members(&mut self, collection: &str) -> Result<Vec<String>, Error> {
        Ok(self.list(collection, |_, _| None::<()>).await?.into_iter().map(|(path, _)| path).collect())
    }

    /// The paths from all pages, each with what `pick` makes of the member as it is listed. The count is
    /// ignored, being often wrong.
    async fn list<T>(
        &mut self,
        collection: &str,
        pick: fn(&str, &Value) -> Option<T>,
    ) -> Result<Vec<(String, Option<T>)>, Error> {
        let (mut members, mut seen, mut pages) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut next = Some(collection.to_owned());
        while let Some(path) = next.filter(|path| pages.insert(link::key(path))) {
            let page = self.get(&path).await?;
            let known = members.len();
            let listed = page["Members"].items().iter().filter_map(|member| {
                let path = self.follow(member).filter(|path| seen.insert(link::key(path)))?;
                let picked = pick(&path, member);
                Some((path, picked))
            });
            members.extend(listed.take(MAX_MEMBERS + 1));
            if members.len() > MAX_MEMBERS || pages.len() > MAX_PAGES {
                return Err(Error::Malformed(format!(
                    "{collection} has over {MAX_MEMBERS} members or {MAX_PAGES} pages"
                )));
            }
            // A BMC that ignores `$skip` repeats its members under ever new links.
            let repeats = members.len() == known && !page["Members"].items().is_empty();
            next = self.next_page(&page).filter(|_| !repeats);
        }
        Ok(members)
    }

    /// As `list`, but asks for whole members where the BMC offers that. `pick` gives `None` for a bare link.
    pub(super) async fn list_expanded<T>(
        &mut self,
        collection: &str,
        pick: fn(&str, &Value) -> Option<T>,
    ) -> Result<Vec<(String, Option<T>)>, Error> {
        if let Some(query) = self.root.expand.filter(|_| !collection.contains('?')) {
            match self.list(&format!("{collection}?{query}"), pick).await {
                // The offer may be false, or the reply too slow or too large.
                Err(error) if error.is_answer() || matches!(error, Error::Unreachable(_)) => {
                    self.root.expand = None;
                }
                outcome => return outcome,
            }
        }
        self.list(collection, pick).await
    }

    pub(super) fn next_page(&self, page: &Value) -> Option<String> {
        ["Members@odata.nextLink", "@odata.nextLink"].iter().find_map(|key| self.follow(&page[key]))
    }

    /// Empty if there is no path, or the BMC answers with an error.
    pub(super) async fn members_leniently(
        &mut self,
        collection: Option<String>,
    ) -> Result<Vec<String>, Error> {
        let Some(collection) = collection else { return Ok(Vec::new()) };
        Ok(tolerate(self.members(&collection).await, Error::is_answer)?.unwrap_or_default())
    }

    /// The members of a collection, or of a list of links. As lenient as `members_leniently`.
    pub(super) async fn linked(&mut self, links: &Value) -> Result<Vec<String>, Error> {
        match links.as_array() {
            Some(links) => Ok(links.iter().filter_map(|link| self.follow(link)).take(MAX_MEMBERS).collect()),
            None => self.members_leniently(self.follow(links)).await,
        }
    }

    /// What `pick` makes of each readable member. Only one body is held at a time.
    pub(super) async fn gather<T>(
        &mut self,
        members: Vec<String>,
        pick: impl Fn(&Value) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let mut picked = Vec::new();
        for member in members {
            let body = self.get_leniently(Some(member)).await?;
            picked.extend(body.is_object().then(|| pick(&body)).flatten());
        }
        Ok(picked)
    }
}
