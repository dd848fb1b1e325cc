//! The event log.

use serde_json::{Value, json};

use super::reply::{collection, healthy, link, resource};
use crate::model::{
    Server,
    health::{Entry, MAX_LOG_ENTRIES},
};

/// `parts` is the path below `LogServices`.
pub fn document(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let id = server.profile.shape().log.1;
    Some(match parts {
        [] => collection(path, "LogService", [id]),
        [other, ..] if *other != id => return None,
        [_] => {
            let body = json!({
                "ServiceEnabled": true,
                "LogEntryType": "SEL",
                "MaxNumberOfRecords": MAX_LOG_ENTRIES,
                "OverWritePolicy": "WrapsWhenFull",
                "Entries": link(&format!("{path}/Entries")),
                "Status": healthy(),
            });
            resource(path, "LogService.v1_1_3", "System Event Log", body)
        }
        [_, "Entries"] => {
            let mut body = collection(path, "LogEntry", server.log.entries().map(|entry| entry.id));
            let whole = |entry: &Entry| entry_document(&format!("{path}/{}", entry.id), entry);
            body["Members"] = server.log.entries().map(whole).collect();
            body
        }
        [_, "Entries", id] => {
            entry_document(path, server.log.entries().find(|entry| entry.id.to_string() == *id)?)
        }
        _ => return None,
    })
}

fn entry_document(path: &str, entry: &Entry) -> Value {
    let body = json!({
        "EntryType": "SEL",
        "Created": format!("{:.0}", entry.created),
        "Severity": entry.event.severity,
        "Message": entry.event.message,
    });
    resource(path, "LogEntry.v1_4_0", "Log Entry", body)
}
