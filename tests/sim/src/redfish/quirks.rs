//! The ways in which a BMC can bend any answer: pages, ETags, messages and edits.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    Request,
    reply::{Outcome, Reply},
};
use crate::config::{Edit, Etags, IfMatch, Profile};

const INFO: &str = "@Message.ExtendedInfo";

pub fn etag(profile: &Profile, document: &Value) -> String {
    let weak = profile.shape().weak_etags || profile.if_match == IfMatch::StrongOnly;
    format!("{}\"{}\"", if weak { "W/" } else { "" }, hex::encode(&Sha256::digest(document.to_string())[..8]))
}

/// Whether a PATCH may go ahead.
pub fn precondition(profile: &Profile, etag: &str, given: Option<&str>) -> Outcome<()> {
    let usable = !matches!(profile.etags, Etags::Empty | Etags::None) && profile.if_match != IfMatch::Refused;
    let matches = match (given, profile.if_match) {
        (None, _) if usable && profile.require_if_match => {
            return Err(Reply::error(428, "PreconditionRequired", &[]));
        }
        (None, _) => true,
        (_, IfMatch::Refused) => false,
        (Some(tag), IfMatch::Exact) => tag == etag || tag == "*",
        (Some(tag), IfMatch::StrongOnly) => tag == etag.trim_start_matches("W/") || tag == "*",
    };
    if matches { Ok(()) } else { Err(Reply::error(412, "PreconditionFailed", &[])) }
}

/// The answer to a GET.
pub fn present(profile: &Profile, request: &Request, mut document: Value) -> Reply {
    let mut etag = if profile.etags == Etags::Empty { String::new() } else { etag(profile, &document) };
    page(profile, request.query, &mut document);
    if !matches!(profile.etags, Etags::Header | Etags::None) {
        document["@odata.etag"] = etag.as_str().into();
    }
    let reply = Reply { gzip: profile.compress && request.accepts_gzip, ..Reply::new(200, document) };
    if reply.gzip {
        etag = format!("W/\"{}-gzip\"", etag.trim_start_matches("W/").trim_matches('"'));
    }
    if matches!(profile.etags, Etags::Body | Etags::None) { reply } else { reply.with("etag", etag) }
}

fn page(profile: &Profile, query: &str, document: &mut Value) {
    let Some(members) = document.get_mut("Members").and_then(Value::as_array_mut) else { return };
    let skip =
        query.split('&').find_map(|pair| pair.replace("%24", "$").strip_prefix("$skip=")?.parse().ok());
    let (count, skip) = (members.len(), skip.unwrap_or(0));
    let size = if profile.page_size == 0 { count } else { profile.page_size };
    *members = members.drain(..).skip(skip).take(size).collect();
    document["Members@odata.count"] = count.saturating_add_signed(profile.count_error.into()).into();
    let next = Some(skip.saturating_add(size)).filter(|next| *next < count);
    if let Some(next) = next.or(profile.looping_pages.then_some(0)) {
        let path = document["@odata.id"].as_str().unwrap_or_default();
        document["Members@odata.nextLink"] = format!("{path}?$skip={next}").into();
    }
}

/// For a body that has the vendor's paths.
pub fn distort(profile: &Profile, body: &mut Value) {
    let path = body["@odata.id"].as_str().map(str::to_owned);
    for edit in &profile.edits {
        if path.as_ref().is_some_and(|path| path.ends_with(edit.path.trim_end_matches('/'))) {
            apply(edit, body);
        }
    }
    let version = format!("Base.1.{}.", profile.message_version);
    let renumber = |id: Option<&mut Value>| {
        if let Some(Value::String(id)) = id {
            *id = id.replace("Base.1.16.", &version);
        }
    };
    renumber(body.pointer_mut("/error/code"));
    let holder = if body.get("error").is_some() { &mut body["error"] } else { body };
    if let Some(info) = holder.get_mut(INFO) {
        renumber(info.pointer_mut("/0/MessageId"));
        if let Some(first) = info.get_mut(0).filter(|_| profile.message_as_object) {
            *info = first.take();
        }
    }
}

fn apply(edit: &Edit, body: &mut Value) {
    let sets = edit.set.iter().map(|(pointer, value)| (pointer, Some(value)));
    for (pointer, value) in sets.chain(edit.remove.iter().map(|pointer| (pointer, None))) {
        let Some((parent, key)) = pointer.rsplit_once('/') else { continue };
        match (body.pointer_mut(parent), value) {
            (Some(Value::Object(fields)), Some(value)) => drop(fields.insert(key.to_owned(), value.clone())),
            (Some(Value::Object(fields)), None) => drop(fields.remove(key)),
            // The index after the last appends.
            (Some(Value::Array(items)), _) => {
                let index = key.parse().unwrap_or(usize::MAX).min(items.len());
                items.splice(index..(index + 1).min(items.len()), value.cloned());
            }
            _ => {}
        }
    }
}
