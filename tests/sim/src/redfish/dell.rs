//! The iDRAC's extensions: jobs, attributes, and the import that makes a host boot its virtual CD.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    inventory::MANAGER,
    reply::{Fields, Outcome, Reply, collection, link, nothing_else, require, resource, take},
    tasks,
};
use crate::model::{
    Later, Persistence, Server,
    tasks::{Task, TaskState, Work},
};

pub const JOBS: &str = "/redfish/v1/Managers/1/Oem/Dell/Jobs";
const JOB_SERVICE: &str = "/redfish/v1/Managers/1/Oem/Dell/DellJobService";
pub const IMPORT: &str = "EID_674_Manager.ImportSystemConfiguration";
pub const DELETE_QUEUE: &str = "DellJobService.DeleteJobQueue";

fn refusal(status: u16, id: &str, text: &str) -> Reply {
    Reply::error(status, &format!("IDRAC.2.8.{id}"), &[text])
}

pub fn already_committed() -> Reply {
    refusal(400, "SYS011", "Pending configuration values are already committed.")
}

pub fn extend_manager(server: &Server, manager: &mut Value) {
    let attributes = format!("{MANAGER}/Oem/Dell/DellAttributes/{}", server.profile.shape().ids[2]);
    manager["Links"]["Oem"]["Dell"] = json!({"Jobs": link(JOBS), "DellJobService": link(JOB_SERVICE), "DellAttributes": [link(&attributes)]});
    manager["Actions"]["Oem"]["#OemManager.ImportSystemConfiguration"] = json!({
        "target": format!("{MANAGER}/Actions/Oem/{IMPORT}"),
        "ShutdownType@Redfish.AllowableValues": ["Graceful", "Forced", "NoReboot"],
    });
}

pub fn job(server: &Server, task: &Task) -> Value {
    let body = json!({
        "JobState": match task.state {
            TaskState::New => "New",
            TaskState::Pending => "Downloaded",
            TaskState::Running => "Running",
            TaskState::Scheduled => "Scheduled",
            TaskState::Completed => "Completed",
            TaskState::Failed => "Failed",
        },
        "JobType": match task.work {
            Work::BootOverride | Work::BiosSettings => "BIOSConfiguration",
            Work::Import => "ImportConfiguration",
            Work::Firmware => "FirmwareUpdate",
        },
        "PercentComplete": tasks::percent(task),
        "Message": tasks::message(task).1,
    });
    resource(&format!("{JOBS}/{}", task.id(server.profile.shape())), "DellJob.v1_5_0", task.name, body)
}

fn find<'a>(server: &'a Server, id: &str) -> Option<&'a Task> {
    server.tasks.iter().find(|task| task.id(server.profile.shape()) == id)
}

/// `parts` is the path below the manager's `Oem/Dell`.
pub fn document(server: &Server, path: &str, parts: &[&str], query: &str) -> Option<Value> {
    let shape = server.profile.shape();
    Some(match parts {
        ["Jobs"] => {
            let mut body = collection(path, "DellJob", server.tasks.iter().map(|task| task.id(shape)));
            if query.contains("expand") {
                body["Members"] = server.tasks.iter().map(|task| job(server, task)).collect();
            }
            body
        }
        ["Jobs", id] => job(server, find(server, id)?),
        ["DellJobService"] => {
            let action = json!({"target": format!("{path}/Actions/{DELETE_QUEUE}")});
            let body = json!({"Actions": {format!("#{DELETE_QUEUE}"): action}});
            resource(path, "DellJobService.v1_2_0", "DellJobService", body)
        }
        ["DellAttributes", id] if *id == shape.ids[2] => {
            let mut attributes = json!({
                "ServerBoot.1.FirstBootDevice": if server.media_first == Persistence::Disabled { "Normal" } else { "VCD-DVD" },
                "ServerBoot.1.BootOnce": if server.media_first == Persistence::Continuous { "Disabled" } else { "Enabled" },
            });
            for (slot, account) in &server.users.accounts {
                attributes[format!("Users.{slot}.UserName")] = account.username.as_str().into();
                let hash = hex::encode_upper(Sha256::digest(&account.password));
                attributes[format!("Users.{slot}.SHA256Password")] = hash.into();
            }
            resource(path, "DellAttributes.v1_0_0", "OEMAttributeRegistry", json!({"Attributes": attributes}))
        }
        _ => return None,
    })
}

/// Returns the job's number.
pub fn schedule_bios(server: &mut Server) -> Outcome<u32> {
    if server.tasks.scheduled(Work::BiosSettings).is_some() {
        return Err(already_committed());
    }
    if server.bios.pending.is_empty() {
        return Err(refusal(400, "SUP025", "No pending data is present to create a configuration job."));
    }
    Ok(server.tasks.open(Work::BiosSettings, "Configure: BIOS.Setup.1-1", TaskState::Scheduled).number)
}

pub fn create_job(server: &mut Server, mut fields: Fields) -> Outcome {
    const TARGET: &str = "TargetSettingsURI";
    if !require::<String>(&mut fields, TARGET)?.trim_end_matches('/').ends_with("/Bios/Settings") {
        return Err(Reply::error(400, "PropertyValueError", &[TARGET]));
    }
    let number = schedule_bios(server)?;
    let id = server.tasks.get(number).map(|job| job.id(server.profile.shape())).unwrap_or_default();
    Ok(Reply::new(200, json!({})).with("location", format!("{JOBS}/{id}")))
}

/// `JID_CLEARALL` deletes every job, whoever made it.
pub fn delete_jobs(server: &mut Server, id: &str) -> Outcome {
    let jobs: Vec<&Task> = match id {
        "JID_CLEARALL" | "JID_CLEARALL_FORCE" => server.tasks.iter().collect(),
        _ => vec![find(server, id).ok_or_else(|| refusal(400, "SUP011", "Invalid Job ID."))?],
    };
    if jobs.iter().any(|job| !job.state.has_ended() && job.state != TaskState::Scheduled) {
        return Err(refusal(400, "SUP022", "The job cannot be deleted because it is in progress."));
    }
    for number in jobs.into_iter().map(|job| job.number).collect::<Vec<_>>() {
        let Some(job) = server.tasks.get_mut(number) else { continue };
        job.deleted = true;
        if (job.work, job.state) == (Work::BiosSettings, TaskState::Scheduled) {
            server.bios.pending.clear();
        }
        server.withdraw_update(number);
    }
    Ok(Reply::new(200, json!({})))
}

/// An iDRAC changes no attribute of its own while a job is open.
fn queue_is_free(server: &Server) -> Outcome<()> {
    match server.tasks.iter().find(|task| !task.state.has_ended()).map(|task| task.state) {
        Some(TaskState::Scheduled) => Err(refusal(400, "LC068", "There are pending configuration jobs.")),
        Some(_) => Err(refusal(503, "RAC0679", "A job operation is already running.")),
        None => Ok(()),
    }
}

fn media_first(device: Option<&str>, once: Option<&str>) -> Option<Persistence> {
    match (device?, once.unwrap_or("Enabled")) {
        ("Normal", _) => Some(Persistence::Disabled),
        ("VCD-DVD", "Enabled") => Some(Persistence::Once),
        ("VCD-DVD", "Disabled") => Some(Persistence::Continuous),
        _ => None,
    }
}

pub fn patch_attributes(server: &mut Server, mut fields: Fields) -> Outcome {
    let mut attributes: Fields = require(&mut fields, "Attributes")?;
    let device: Option<String> = take(&mut attributes, "ServerBoot.1.FirstBootDevice")?;
    let once: Option<String> = take(&mut attributes, "ServerBoot.1.BootOnce")?;
    nothing_else(&fields).and_then(|()| nothing_else(&attributes))?;
    server.media_first = media_first(device.as_deref(), once.as_deref())
        .ok_or_else(|| Reply::error(400, "PropertyValueNotInList", &["ServerBoot.1.FirstBootDevice"]))?;
    server.counters.boot_changes += 1;
    Ok(Reply::done())
}

pub fn import(server: &mut Server, mut fields: Fields) -> Outcome {
    let profile: String = require(&mut fields, "ImportBuffer")?;
    require::<Value>(&mut require(&mut fields, "ShareParameters")?, "Target")?;
    take::<String>(&mut fields, "ShutdownType")?;
    take::<String>(&mut fields, "HostPowerState")?;
    nothing_else(&fields)?;
    queue_is_free(server)?;
    // A real iDRAC also fails a profile that has white space between its elements.
    let opening = format!("<SystemConfiguration><Component FQDD=\"{}\"><", server.profile.shape().ids[2]);
    let attribute = |name: &str| {
        let (_, rest) = profile.split_once(&format!("><Attribute Name=\"ServerBoot.1#{name}\">"))?;
        Some(rest.split_once("</Attribute><")?.0)
    };
    let wanted = media_first(attribute("FirstBootDevice"), attribute("BootOnce"));
    let job = server.tasks.open(Work::Import, "Import Configuration", TaskState::Running);
    let task = job.number;
    match wanted.filter(|_| profile.starts_with(&opening)) {
        Some(wanted) => {
            server.counters.boot_changes += 1;
            server.after(server.profile.import_ms, Later::MediaFirst { wanted, task });
        }
        None => (job.state, job.failure) = (TaskState::Failed, Some("The profile is not valid.".into())),
    }
    Ok(tasks::accepted(server, task))
}
