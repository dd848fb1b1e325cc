//! Copying a BMC's tree for a bug report, without its secrets.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    time::Duration,
};

use rackwright_protocol::Secret;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    client::Client,
    link::{self, SERVICE_ROOT},
};
use crate::Error;

const MAX_RESOURCES: usize = 5000;
const MAX_BYTES: usize = 32 << 20;
const MAX_TIME: Duration = Duration::from_secs(3600);

/// No text is kept under a property, or read from a path, that has one of these in its name.
const SECRET_WORDS: &[&str] = &[
    "authorization",
    "certificate",
    "communit",
    "cookie",
    "credential",
    "hash",
    "httpheaders",
    "key",
    "licen",
    "passcode",
    "passphrase",
    "passw",
    "private",
    "pwd",
    "salt",
    "secret",
    "token",
];
/// Path segments that lead to free text, bulk or side effects.
const SKIPPED: &[&str] = &[
    "$metadata",
    "actions",
    "entries",
    "jsonschemas",
    "registries",
    "subscriptions",
    "tasks",
    "telemetryservice",
];
const LINKS: &[&str] = &["@odata.id", "@odata.nextLink", "Members@odata.nextLink", "@Redfish.ActionInfo"];

#[derive(Debug, Default)]
pub struct Recording {
    /// Each GET's body, by its path.
    pub tree: BTreeMap<String, Value>,
    /// How many links led to an error.
    pub unreadable: usize,
    /// Why links were left unread, if any were.
    pub cut_short: Option<String>,
}

impl Client {
    pub async fn record(&mut self, password: &Secret) -> Result<Recording, Error> {
        let proof = self.proof.as_ref().and_then(|(_, value)| value.to_str().ok()).unwrap_or_default();
        let known = [password.expose().to_owned(), proof.trim_start_matches("Basic ").to_owned()];
        let (mut recording, mut bytes, deadline) = (Recording::default(), 0, Instant::now() + MAX_TIME);
        let mut queue = VecDeque::from([SERVICE_ROOT.to_owned()]);
        let mut seen = HashSet::from([link::key(SERVICE_ROOT)]);
        while let Some(path) = queue.pop_front() {
            if recording.tree.len() + recording.unreadable == MAX_RESOURCES
                || bytes > MAX_BYTES
                || Instant::now() > deadline
            {
                let (mebibytes, minutes) = (MAX_BYTES >> 20, MAX_TIME.as_secs() / 60);
                recording.cut_short = Some(format!(
                    "it stops at {MAX_RESOURCES} resources, {mebibytes} MiB or {minutes} minutes"
                ));
                break;
            }
            let mut body = match self.get(&path).await {
                Ok(body) => body,
                Err(error) if recording.tree.is_empty() => return Err(error),
                Err(error) if error.is_answer() => {
                    recording.unreadable += 1;
                    continue;
                }
                Err(error) => {
                    recording.cut_short = Some(error.to_string());
                    break;
                }
            };
            if link::last_segment(&link::key(&path)) == "sessions" {
                body = json!({"@odata.id": path, "Members": []});
            }
            scrub(&mut body, false, &known);
            let found = links(&body).into_iter().filter_map(|it| self.follow(it)).filter(|it| is_wanted(it));
            let room = (MAX_RESOURCES + 1).saturating_sub(seen.len());
            queue.extend(found.filter(|it| seen.insert(link::key(it))).take(room));
            bytes += body.to_string().len();
            recording.tree.insert(path.trim_end_matches('/').to_owned(), body);
        }
        Ok(recording)
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn is_session(path: &str) -> bool {
    link::key(path).contains("sessions/")
}

fn is_wanted(path: &str) -> bool {
    let is_skipped = link::key(path).split(['/', '?']).any(|segment| SKIPPED.contains(&segment));
    !is_skipped && !is_secret(path) && !is_session(path)
}

fn links(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(links).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| if LINKS.contains(&key.as_str()) { vec![field] } else { links(field) })
            .collect(),
        _ => Vec::new(),
    }
}

/// Numbers and booleans stay, as in `MinPasswordLength`. The parser has bounded the depth.
fn scrub(value: &mut Value, is_under_secret: bool, known: &[String]) {
    match value {
        Value::String(text) if is_under_secret || betrays(text, known) => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, is_under_secret, known)),
        Value::Object(fields) => {
            for (key, field) in fields {
                // Vendors' dumps of settings hold hashes and keys under names that no list foresees.
                if key == "Attributes" {
                    *field = json!({});
                }
                scrub(field, is_under_secret || is_secret(key), known);
            }
        }
        _ => {}
    }
}

fn betrays(text: &str, known: &[String]) -> bool {
    // A short password, such as `root`, is part of many a harmless word and path.
    let quotes = |secret: &String| if secret.len() < 8 { text == secret } else { text.contains(secret) };
    let is_url_with_access = text
        .split_once("://")
        .is_some_and(|(_, rest)| rest.contains('@') || rest.contains('?') && !rest.contains("/redfish/"));
    known.iter().any(quotes) || is_url_with_access || is_session(text) || text.contains("-----BEGIN")
}
