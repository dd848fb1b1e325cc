//! The hardware's event log: finding it among a BMC's logs, and finding its newest end.

use std::collections::HashSet;

use rackwright_protocol::{
    health::{LogEntry, MAX_LOG_ENTRIES, Severity},
    text::clean,
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{client::Client, collection::MAX_PAGES, health::parse_severity, json::Json, link};
use crate::{
    Error,
    error::{if_present, tolerate},
    health::MAX_MESSAGE,
};

/// The ids of hardware logs, best first.
const ANYWHERE: &[&str] = &["iml", "sel"];
/// Under a manager, these ids are the BMC's own diary.
const UNDER_A_SYSTEM: &[&str] = &["platformlog", "standardlog", "eventlog", "log1"];
const MAX_SERVICES: usize = 32;
const MAX_LISTED: usize = 16_384;

/// A member of a collection of entries.
struct Listed {
    id: String,
    created: Option<String>,
    /// `Err` holds the path of one that is only linked.
    entry: Result<LogEntry, String>,
}

impl Client {
    pub async fn log(&mut self, path: &str) -> Result<Vec<LogEntry>, Error> {
        let collection = match self.learned.logs.remove(path) {
            Some(known) => Some(known),
            None => self.find_log(path).await?,
        };
        let Some(collection) = collection else { return Ok(Vec::new()) };
        let Some(first) = if_present(self.get(&collection).await)? else { return Ok(Vec::new()) };
        let mut listed = self.newest(&first).await?;
        keep_newest(&mut listed);
        let mut entries = Vec::new();
        for Listed { entry, .. } in listed {
            entries.extend(match entry {
                Ok(entry) => Some(entry),
                Err(link) => if_present(self.get(&link).await)?.as_ref().and_then(log_entry),
            });
        }
        self.learned.logs.insert(path.to_owned(), collection);
        Ok(entries)
    }

    async fn find_log(&mut self, path: &str) -> Result<Option<String>, Error> {
        let system = self.outline(path).await?;
        let own = self.log_services(&system).await?;
        let mut all = own.clone();
        for manager in if_present(self.managers_of(&system).await)?.unwrap_or_default() {
            let manager = if_present(self.outline(&manager).await)?.unwrap_or_default();
            all.extend(self.log_services(&manager).await?);
        }
        let with_ids = |ids: &[&str], services: &[String]| -> Vec<String> {
            let with = |id| services.iter().filter(move |it| link::last_segment(it).eq_ignore_ascii_case(id));
            ids.iter().flat_map(|id| with(id)).cloned().collect()
        };
        let known = [with_ids(ANYWHERE, &all), with_ids(UNDER_A_SYSTEM, &own)].concat();
        for path in known.iter().chain(all.iter().filter(|it| !known.contains(it))).take(MAX_SERVICES) {
            let service = if_present(self.get(path).await)?.unwrap_or_default();
            // Lenovo's SEL has no entries to read.
            if (known.contains(path) || service["LogEntryType"] == "SEL")
                && let Some(entries) = self.follow(&service["Entries"])
            {
                return Ok(Some(entries));
            }
        }
        Ok(None)
    }

    /// The links as the inventory saw them, but only once: a log that was not found may come later.
    async fn outline(&mut self, path: &str) -> Result<Value, Error> {
        match self.learned.outlines.remove(path) {
            Some(known) => Ok(known),
            None => self.get(path).await,
        }
    }

    async fn log_services(&mut self, owner: &Value) -> Result<Vec<String>, Error> {
        let Some(collection) = self.follow(&owner["LogServices"]) else { return Ok(Vec::new()) };
        let services = if_present(self.members(&collection).await)?.unwrap_or_default();
        Ok(services.into_iter().take(MAX_SERVICES).collect())
    }

    /// Members that include the newest, as listed.
    async fn newest(&mut self, first: &Value) -> Result<Vec<Listed>, Error> {
        let (listed, next) = (self.listed(first), self.next_page(first));
        let order = oldest_first(&listed);
        let is_descending = order.len() > 1 && order.iter().rev().is_sorted();
        if order.len() > 1
            && order.is_sorted()
            && let Some(leap) = next.as_deref().and_then(|next| leap(next, first))
        {
            // The count can be wrong and `$skip` ignored, so only a full and different tail is believed.
            let tail = self.pages(Vec::new(), Some(leap), usize::MAX).await;
            let tail = tolerate(tail, Error::is_lasting_answer)?.unwrap_or_default();
            if tail.len() >= MAX_LOG_ENTRIES && tail[0].id != listed[0].id {
                return Ok(tail);
            }
        }
        self.pages(listed, next, if is_descending { MAX_LOG_ENTRIES } else { usize::MAX }).await
    }

    async fn pages(
        &mut self,
        mut listed: Vec<Listed>,
        mut next: Option<String>,
        enough: usize,
    ) -> Result<Vec<Listed>, Error> {
        let mut seen: HashSet<_> = listed.iter().map(|it| (it.id.clone(), it.created.clone())).collect();
        for _ in 0..MAX_PAGES {
            if listed.len() > MAX_LISTED {
                break;
            }
            let Some(path) = next.filter(|_| listed.len() < enough) else { return Ok(listed) };
            // Some BMCs link to a page past the end.
            let page = if_present(self.get(&path).await)?.unwrap_or_default();
            let known = listed.len();
            listed.extend(
                self.listed(&page).into_iter().filter(|it| seen.insert((it.id.clone(), it.created.clone()))),
            );
            next = self.next_page(&page).filter(|_| listed.len() > known);
        }
        Err(Error::Malformed(format!("its event log has over {MAX_LISTED} entries or {MAX_PAGES} pages")))
    }

    fn listed(&self, page: &Value) -> Vec<Listed> {
        let read = |member: &Value| {
            let entry = log_entry(member).map(Ok).or_else(|| self.follow(member).map(Err))?;
            Some(Listed { id: id(member), created: member["Created"].text(), entry })
        };
        page["Members"].items().iter().filter_map(read).take(MAX_LISTED + 1).collect()
    }
}

/// The link to the next page, moved on to the last entries, if that saves a request.
fn leap(next: &str, first: &Value) -> Option<String> {
    let goal = first["Members@odata.count"].positive::<usize>()?.checked_sub(MAX_LOG_ENTRIES)?;
    let (head, tail) = next.split_once("skip=")?;
    let rest = tail.trim_start_matches(|c: char| c.is_ascii_digit());
    let skipped: usize = tail.strip_suffix(rest)?.parse().ok()?;
    (goal > skipped).then(|| format!("{head}skip={goal}{rest}"))
}

fn keep_newest(listed: &mut Vec<Listed>) {
    let order = oldest_first(listed);
    let mut slots: Vec<_> = listed.drain(..).map(Some).collect();
    let newest = &order[order.len().saturating_sub(MAX_LOG_ENTRIES)..];
    listed.extend(newest.iter().filter_map(|index| slots[*index].take()));
}

/// The members' indices. Clocks get reset and ids wrap, so sorting by either would misplace entries. Of
/// the orders that BMCs use, this takes the one in which time, and then the id, least often steps back.
fn oldest_first(listed: &[Listed]) -> Vec<usize> {
    let number = |index: usize| listed[index].id.parse::<u64>().ok();
    let forward: Vec<usize> = (0..listed.len()).collect();
    let backward = forward.iter().rev().copied().collect();
    let mut by_id = forward.clone();
    by_id.sort_by_key(|index| number(*index));
    let steps_back = |order: &Vec<usize>| {
        let times = order.windows(2).filter(|pair| listed[pair[0]].created > listed[pair[1]].created);
        (times.count(), order.windows(2).filter(|pair| number(pair[0]) > number(pair[1])).count())
    };
    [forward, backward, by_id].into_iter().min_by_key(steps_back).unwrap_or_default()
}

fn id(member: &Value) -> String {
    let linked = || member.href().map(link::last_segment);
    clean(member["Id"].as_str().or_else(linked).unwrap_or_default(), MAX_MESSAGE)
}

fn log_entry(member: &Value) -> Option<LogEntry> {
    let text = |key: &str| Some(clean(member[key].as_str()?, MAX_MESSAGE)).filter(|text| !text.is_empty());
    let message = ["Message", "MessageId", "EntryCode"].into_iter().find_map(text)?;
    // Ids start again after a log is cleared.
    let digest =
        Sha256::digest(format!("{}\n{}\n{message}", id(member), text("Created").unwrap_or_default()));
    let severity = parse_severity(&member["Severity"]).unwrap_or(Severity::Ok);
    Some(LogEntry { key: hex::encode(&digest[..16]), severity, message })
}
