//! Virtual media: a USB slot that takes nothing, and then a CD slot.

use serde_json::{Value, json};

use super::reply::{Errand, Fields, Outcome, Reply, collection, nothing_else, require, resource, take};
use crate::{model::Server, vendors::MediaStyle};

const MAX_URL: usize = 1024;

pub fn document(server: &Server, path: &str, below: &[&str]) -> Option<Value> {
    let (types, image) = match below {
        [] => return Some(collection(path, "VirtualMedia", ["USB", "CD"])),
        ["USB"] => (["Floppy", "USBStick"], None),
        ["CD"] => (["CD", "DVD"], server.media.as_deref()),
        _ => return None,
    };
    let mut body = json!({
        "MediaTypes": types,
        "Image": image,
        "Inserted": image.is_some(),
        "WriteProtected": true,
        "ConnectedVia": if image.is_some() { "URI" } else { "NotConnected" },
    });
    if below == ["CD"] && server.profile.shape().media.1 != MediaStyle::Patch {
        for action in ["VirtualMedia.InsertMedia", "VirtualMedia.EjectMedia"] {
            body["Actions"][format!("#{action}")] = json!({"target": format!("{path}/Actions/{action}")});
        }
    }
    Some(resource(path, "VirtualMedia.v1_3_0", "Virtual Media", body))
}

pub fn act(server: &mut Server, action: &str, mut fields: Fields) -> Outcome {
    match (server.profile.shape().media.1, action) {
        (MediaStyle::Patch, _) => Err(super::not_allowed()),
        (_, "VirtualMedia.InsertMedia") => insert(server, require(&mut fields, "Image")?, fields),
        (_, "VirtualMedia.EjectMedia") => {
            nothing_else(&fields)?;
            server.media.take().map(|_| Reply::done()).ok_or_else(|| Reply::error(400, "NoOperation", &[]))
        }
        _ => Err(Reply::error(400, "ActionNotSupported", &[action])),
    }
}

pub fn patch(server: &mut Server, mut fields: Fields) -> Outcome {
    if server.profile.shape().media.1 != MediaStyle::Patch {
        return Err(super::not_allowed());
    }
    match require(&mut fields, "Image")? {
        Some(image) => insert(server, image, fields),
        None => {
            take::<bool>(&mut fields, "Inserted")?;
            nothing_else(&fields)?;
            server.media = None;
            Ok(Reply::done())
        }
    }
}

fn insert(server: &mut Server, image: String, mut fields: Fields) -> Outcome {
    const PROTOCOL: &str = "TransferProtocolType";
    let style = server.profile.shape().media.1;
    if style != MediaStyle::OnlyImage {
        take::<bool>(&mut fields, "WriteProtected")?;
        if take(&mut fields, "Inserted")? == Some(false) {
            return Err(Reply::error(400, "PropertyValueError", &["Inserted"]));
        }
        if take::<String>(&mut fields, PROTOCOL)?.is_none() && style == MediaStyle::NeedsProtocol {
            return Err(Reply::error(400, "ActionParameterMissing", &["InsertMedia", PROTOCOL]));
        }
    }
    nothing_else(&fields)?;
    if image.len() > MAX_URL || !image.contains("://") {
        return Err(Reply::error(400, "PropertyValueError", &["Image"]));
    }
    if server.media.is_some() {
        return Err(Reply::error(409, "ResourceInUse", &[]));
    }
    if server.profile.fetch_media {
        return Ok(Reply::done().after(Errand::Mount(image)));
    }
    server.media = Some(image);
    Ok(Reply::done())
}
