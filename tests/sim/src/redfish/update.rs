//! The update service, and its three ways to take an image.

use serde_json::{Value, json};

use super::{
    ROOT, Request,
    reply::{Errand, Fields, Outcome, Reply, healthy, link, nothing_else, require, resource, take},
    tasks,
};
use crate::{
    config::TaskLink,
    firmware::{ApplyTime, Refusal, Step, Way},
    model::Server,
    vendors::Vendor,
};

pub const SIMPLE_UPDATE: &str = "UpdateService.SimpleUpdate";
pub const ACTION_INFO: &str = "SimpleUpdateActionInfo";
const APPLY_TIME: &str = "@Redfish.OperationApplyTime";
const PROTOCOL: &str = "TransferProtocol";
const MAX_URL: usize = 1024;

pub fn offers(server: &Server, way: Way) -> bool {
    server.profile.update_ways.contains(&way)
}

fn advertises_push(server: &Server) -> bool {
    offers(server, Way::Push) || (server.profile.shape().own_push && !server.profile.update_ways.is_empty())
}

/// The way, if this request's body is an image.
pub fn upload_way(server: &Server, method: &str, path: &str) -> Option<Way> {
    let (shape, path) = (server.profile.shape(), path.trim_end_matches('/'));
    match method {
        "POST" if path == shape.multipart_uri && offers(server, Way::Multipart) => Some(Way::Multipart),
        "POST" if path == shape.push_uri && advertises_push(server) => Some(Way::Push),
        _ => None,
    }
}

pub fn document(server: &Server, path: &str) -> Value {
    let (profile, shape) = (&server.profile, server.profile.shape());
    let mut body = json!({
        "ServiceEnabled": true,
        "Status": healthy(),
        "FirmwareInventory": link(&format!("{path}/FirmwareInventory")),
        "MaxImageSizeBytes": Some(profile.max_image_bytes).filter(|limit| *limit > 0),
        "Actions": {},
    });
    let times = json!({"@odata.type": "#Settings.v1_3_5.OperationApplyTimeSupport", "SupportedValues": profile.apply_times});
    if offers(server, Way::Multipart) {
        body["MultipartHttpPushUri"] = shape.multipart_uri.into();
    }
    if advertises_push(server) {
        body["HttpPushUri"] = shape.push_uri.into();
    }
    if offers(server, Way::Push) && !profile.apply_times.is_empty() {
        let time = server.flash.push_apply_time.unwrap_or(ApplyTime::Immediate);
        body["HttpPushUriOptions"] = json!({"HttpPushUriApplyTime": {"ApplyTime": time}});
    }
    if offers(server, Way::SimpleUpdate) {
        let mut action = json!({"target": format!("{path}/Actions/{SIMPLE_UPDATE}")});
        if shape.action_info {
            action["@Redfish.ActionInfo"] = format!("{path}/{ACTION_INFO}").into();
        } else {
            action["TransferProtocol@Redfish.AllowableValues"] = json!(profile.transfer_protocols);
        }
        if shape.lists_apply_times {
            action["@Redfish.OperationApplyTimeSupport"] = times;
        }
        body["Actions"][format!("#{SIMPLE_UPDATE}")] = action;
    }
    if profile.profile == Vendor::Hpe {
        let state = match server.flash.step() {
            Some(Step::Reply | Step::Receiving) => "Uploading",
            Some(Step::Queued) => "Verifying",
            Some(Step::Running) => "Updating",
            Some(Step::Staged) => "Complete",
            _ => "Idle",
        };
        body["Oem"] = json!({"Hpe": {"State": state}});
    }
    resource(path, "UpdateService.v1_11_0", "Update Service", body)
}

pub fn action_info(server: &Server, path: &str) -> Value {
    let parameters = json!([
        {"Name": "ImageURI", "Required": true, "DataType": "String"},
        {"Name": PROTOCOL, "Required": false, "DataType": "String", "AllowableValues": server.profile.transfer_protocols},
    ]);
    resource(path, "ActionInfo.v1_1_2", "Simple Update Action Info", json!({"Parameters": parameters}))
}

fn apply_time(server: &Server, fields: &mut Fields, name: &str) -> Outcome<Option<ApplyTime>> {
    match take(fields, name)? {
        Some(_) if server.profile.apply_times.is_empty() => {
            Err(Reply::error(400, "PropertyUnknown", &[name]))
        }
        Some(time) if !server.profile.apply_times.contains(&time) => {
            Err(Reply::error(400, "PropertyValueNotInList", &[&format!("{time:?}"), name]))
        }
        time => Ok(time),
    }
}

pub fn patch(server: &mut Server, mut fields: Fields) -> Outcome {
    if !offers(server, Way::Push) {
        return Err(super::not_allowed());
    }
    let mut options: Fields = require(&mut fields, "HttpPushUriOptions")?;
    let mut time: Fields = require(&mut options, "HttpPushUriApplyTime")?;
    let wanted = apply_time(server, &mut time, "ApplyTime")?;
    [fields, options, time].iter().try_for_each(nothing_else)?;
    server.flash.push_apply_time = wanted.or(server.flash.push_apply_time);
    Ok(Reply::done())
}

/// What SimpleUpdate and `UpdateParameters` share. The image alone says what it is for.
fn common_parameters(server: &Server, mut fields: Fields) -> Outcome<Option<ApplyTime>> {
    let targets: Vec<String> = take(&mut fields, "Targets")?.unwrap_or_default();
    if targets.iter().any(|target| !target.starts_with(ROOT)) {
        return Err(Reply::error(400, "PropertyValueError", &["Targets"]));
    }
    take::<bool>(&mut fields, "ForceUpdate")?;
    take::<Fields>(&mut fields, "Oem")?;
    let time = apply_time(server, &mut fields, APPLY_TIME)?;
    nothing_else(&fields).map(|()| time)
}

pub fn parameters(server: &mut Server, number: u64, json: &[u8]) -> Outcome<()> {
    let fields = serde_json::from_slice(json).map_err(|_| Reply::error(400, "MalformedJSON", &[]))?;
    let time = common_parameters(server, fields)?;
    if let Some(received) = server.flash.receiving(number) {
        received.apply_time = time;
    }
    Ok(())
}

fn admit(server: &mut Server, way: Way, chunked: bool) -> Outcome<()> {
    let shape = server.profile.shape();
    let (refusal, (status, id)) = if server.profile.unlicensed.contains(&way) {
        (Refusal::Unlicensed, shape.no_licence)
    } else if !offers(server, way) {
        (Refusal::VendorOnly, (415, "HeaderInvalid"))
    } else if chunked && server.profile.refuse_chunked {
        (Refusal::Chunked, (411, "HeaderMissing"))
    } else if server.flash.is_busy() {
        (Refusal::Busy, shape.busy)
    } else if shape.jobs && server.tasks.has_stale_job() {
        (Refusal::StaleJob, (400, "IDRAC.2.8.RED014"))
    } else {
        return Ok(());
    };
    server.flash.refuse(way, refusal);
    let text = match refusal {
        Refusal::Unlicensed => "A required license is missing.",
        Refusal::VendorOnly => "Content-Type",
        Refusal::Chunked => "Content-Length",
        Refusal::Busy => "Another update is in progress.",
        Refusal::StaleJob => "A job is already present.",
    };
    Err(Reply::error(status, id, &[text]))
}

pub fn upload(server: &mut Server, way: Way, request: &Request) -> Outcome {
    admit(server, way, request.chunked)?;
    let boundary = request.content_type.and_then(|kind| multer::parse_boundary(kind).ok());
    if boundary.is_some() != (way == Way::Multipart) {
        return Err(Reply::error(415, "HeaderInvalid", &["Content-Type"]));
    }
    let (number, _) =
        server.begin_update(way, None, server.flash.push_apply_time.filter(|_| way == Way::Push));
    Ok(Reply::done().after(Errand::Receive { number, boundary }))
}

pub fn simple_update(server: &mut Server, mut fields: Fields) -> Outcome {
    admit(server, Way::SimpleUpdate, false)?;
    let uri: String = require(&mut fields, "ImageURI")?;
    let stated: Option<String> = take(&mut fields, PROTOCOL)?;
    let time = common_parameters(server, fields)?;
    // The parameter counts only where the URI has no scheme.
    let url = match (uri.contains("://"), &stated) {
        (false, Some(protocol)) => format!("{}://{uri}", protocol.to_lowercase()),
        (false, None) => return Err(Reply::error(400, "ActionParameterMissing", &[SIMPLE_UPDATE, PROTOCOL])),
        (true, _) => uri,
    };
    if url.len() > MAX_URL {
        return Err(Reply::error(400, "PropertyValueError", &["ImageURI"]));
    }
    let scheme = url.split(':').next().unwrap_or_default().to_uppercase();
    if let Some(unknown) =
        stated.iter().chain([&scheme]).find(|name| !server.profile.transfer_protocols.contains(name))
    {
        return Err(Reply::error(400, "ActionParameterValueNotInList", &[unknown, PROTOCOL, SIMPLE_UPDATE]));
    }
    let (number, task) = server.begin_update(Way::SimpleUpdate, Some(url.clone()), time);
    Ok(accepted(server, task.unwrap_or_default()).after(Errand::Fetch { number, url }))
}

pub fn accepted(server: &Server, task: u32) -> Reply {
    match server.profile.task_link {
        TaskLink::None => Reply::done(),
        link => tasks::accepted_with(server, task, link),
    }
}
