//! Following an update through its job, task and monitor.

use http::{Method, StatusCode};
use serde_json::Value;

use crate::{
    Error, Progress, Ticket,
    error::if_present,
    redfish::{
        client::Client,
        json::Json,
        link,
        reply::Reply,
        task::{self, POLL, Work},
        transport::Call,
    },
};

/// How often an iLO's state is read until it is no longer that of the update before.
const STALE_POLLS: usize = 5;
/// A day, in the unit of the clock that Dell's job ids come from.
const DELL_DAY: u64 = 86_400 * 10_000;

impl Client {
    /// The tasks on this BMC that a reply names.
    pub(in crate::redfish) fn ticket(&self, reply: &Reply) -> Ticket {
        let mut ticket = Ticket::default();
        if let Some(path) = reply.header("location").and_then(|it| link::resolve(self.endpoint(), it)) {
            let is_task = |path: &str| link::key(path).contains("task");
            match slot(&mut ticket, &path) {
                Some(slot) => *slot = Some(path),
                None if reply.status == StatusCode::ACCEPTED || is_task(&path) => ticket.monitor = Some(path),
                None => {}
            }
        }
        self.complete(&mut ticket, &reply.body);
        ticket
    }

    /// Adds the paths that a task's body or a message names.
    fn complete(&self, ticket: &mut Ticket, body: &Value) {
        if body["TaskState"].is_string() && ticket.task.is_none() {
            ticket.task = self.follow(&body["@odata.id"]);
        }
        if ticket.monitor.is_none() {
            ticket.monitor = self.follow(&body["TaskMonitor"]);
        }
        let wrapped = [body, &body["Accepted"], &body["error"]].map(|it| &it["@Message.ExtendedInfo"]);
        let messages = wrapped.into_iter().chain([&body["Messages"]]).flat_map(Json::items);
        let arguments = messages.flat_map(|message| message["MessageArgs"].items());
        for link in arguments.chain(body["Links"]["CreatedResources"].items()).chain([&body["@odata.id"]]) {
            if let Some(path) = self.follow(link)
                && let Some(slot) = slot(ticket, &path)
            {
                slot.get_or_insert(path);
            }
        }
        let named = body["Messages"].items().iter().flat_map(|message| message["MessageArgs"].strings());
        let paths =
            [&ticket.task, &ticket.monitor].into_iter().flatten().map(|path| link::last_segment(path));
        let id = paths.chain(body["Id"].as_str()).chain(named).find(|id| dell_number(id, "JID_").is_some());
        ticket.dell_job = ticket.dell_job.take().or(id.map(String::from));
    }

    /// An iLO 5 makes no task. Its update service shows the state, for a moment still that of `before`.
    pub(super) async fn watch_service(&mut self, before: &Value) -> bool {
        let before = &before["Oem"]["Hpe"]["State"];
        for _ in 0..if before.is_string() { STALE_POLLS } else { 0 } {
            match self.update_service().await {
                Ok(now) if now["Oem"]["Hpe"]["State"] == *before => tokio::time::sleep(POLL).await,
                _ => break,
            }
        }
        before.is_string()
    }

    pub async fn update_progress(&mut self, ticket: &mut Ticket) -> Result<Progress, Error> {
        if ticket.service {
            return Ok(ilo_progress(&self.update_service().await?));
        }
        // The task ends where its job takes over, so the job has the last word.
        let job = self.job_of(ticket).await?;
        if let Some(progress) = self.job_progress(ticket).await? {
            return Ok(progress);
        }
        let mut progress = Progress::Vanished;
        for (path, is_monitor) in [(ticket.task.clone(), false), (ticket.monitor.clone(), true)] {
            if let (Some(path), Progress::Vanished) = (path, &progress) {
                progress = self.task_progress(&path, is_monitor, ticket).await?;
            }
        }
        if self.job_of(ticket).await? != job {
            return Ok(self.job_progress(ticket).await?.unwrap_or(progress));
        }
        Ok(progress)
    }

    async fn job_of(&mut self, ticket: &mut Ticket) -> Result<Option<String>, Error> {
        if let (None, Some(id)) = (&ticket.job, &ticket.dell_job) {
            ticket.job = self.dell_jobs().await?.map(|jobs| format!("{}/{id}", jobs.trim_end_matches('/')));
        }
        Ok(ticket.job.clone())
    }

    async fn job_progress(&mut self, ticket: &Ticket) -> Result<Option<Progress>, Error> {
        let Some(job) = &ticket.job else { return Ok(None) };
        let progress = if_present(self.get(job).await)?.as_ref().and_then(task::progress);
        let number = dell_number(link::last_segment(job), "JID_");
        if let (Some(Progress::Staged), Some(number), Some(jobs)) =
            (&progress, number, self.dell_jobs().await?)
        {
            // An iDRAC that restarts the host by itself makes a job for that just after. A second
            // restart could hit the flash.
            let others = if_present(self.members(&jobs).await)?.unwrap_or_default();
            let is_just_after = |path: &String| {
                let restart = dell_number(link::last_segment(path), "RID_");
                restart.and_then(|restart| restart.checked_sub(number)).is_some_and(|later| later < DELL_DAY)
            };
            for restart in others.into_iter().filter(is_just_after) {
                // One that has completed counts too: the flash begins only late in the self-test after it.
                let state = if_present(self.get(&restart).await)?.map(|body| task::progress(&body));
                if !matches!(state, None | Some(Some(Progress::Failed(_)))) {
                    return Ok(Some(Progress::Running { percent: None }));
                }
            }
        }
        Ok(progress)
    }

    async fn task_progress(
        &mut self,
        path: &str,
        is_monitor: bool,
        ticket: &mut Ticket,
    ) -> Result<Progress, Error> {
        let reply = self.send(Call::new(Method::GET, path, None)).await?;
        let progress = task::progress(&reply.body);
        if progress.is_some() && is_anothers(&reply.body, ticket) {
            // Its monitor is that other task's too.
            ticket.monitor = None;
            return Ok(Progress::Vanished);
        }
        if reply.body["TaskState"] == "Running" && ticket.started.is_none() {
            ticket.started = reply.body["StartTime"].text();
        }
        self.complete(ticket, &reply.body);
        // A monitor ends with the answer that the request itself would have had.
        Ok(match (progress, reply.status.as_u16()) {
            (Some(progress), _) => progress,
            (None, 202) => Progress::Running { percent: task::percent(&reply.body["PercentComplete"]) },
            (None, 404 | 410) => Progress::Vanished,
            (None, 204) if is_monitor => Progress::Completed,
            (None, 200 | 201) if is_monitor && (reply.body.is_object() || reply.is_empty) => {
                Progress::Completed
            }
            (None, 400 | 422) if is_monitor && !reply.is_busy() => Progress::Failed(reply.summary()),
            (None, 500) if is_monitor && reply.says_failed() => Progress::Failed(reply.summary()),
            (None, 200..300) => return Err(Error::Malformed(format!("{} without a task", reply.summary()))),
            (None, _) => return Err(reply.error()),
        })
    }

    pub async fn is_updating(&mut self) -> Result<bool, Error> {
        let service = self.update_service().await?;
        Ok(is_writing(&service)
            || self.all_work(&service).await?.iter().any(|it| it.is_firmware && it.is_running))
    }

    pub(super) async fn ensure_idle(&mut self, service: &Value) -> Result<(), Error> {
        if is_writing(service) {
            return Err(Error::Busy("its update service is at work".into()));
        }
        match self.all_work(service).await?.into_iter().find(|it| it.is_firmware || it.configures) {
            Some(Work { id, is_running: true, .. }) => {
                Err(Error::Busy(format!("its task or job {id} is running")))
            }
            Some(Work { id, .. }) => Err(Error::Busy(format!(
                "its task or job {id} is in the way until the host restarts or its owner deletes it"
            ))),
            None => Ok(()),
        }
    }

    async fn all_work(&mut self, service: &Value) -> Result<Vec<Work>, Error> {
        let mut collections = Vec::from_iter(self.dell_jobs().await?);
        // An iDRAC's job service repeats its own jobs, with fewer states.
        let jobs = self.root.job_service.clone().filter(|_| collections.is_empty());
        for (service, key) in [(self.root.task_service.clone(), "Tasks"), (jobs, "Jobs")] {
            let Some(service) = service else { continue };
            let service = if_present(self.get(&service).await)?.unwrap_or_default();
            collections.extend(self.follow(&service[key]));
        }
        collections.extend(self.follow(&service["Oem"]["Hpe"]["UpdateTaskQueue"]));
        let mut all: Vec<Work> = Vec::new();
        for collection in collections {
            let mut open = self.open_work(&collection).await?;
            open.retain(|work| {
                dell_number(&work.id, "JID_").is_none() || all.iter().all(|it| it.id != work.id)
            });
            all.extend(open);
        }
        Ok(all)
    }

    pub async fn remove_job(&mut self, ticket: &Ticket) -> Result<(), Error> {
        let mut ticket = ticket.clone();
        if let Progress::Running { .. } = self.update_progress(&mut ticket).await? {
            return Err(Error::Busy("the update is running, and is not to be interrupted".into()));
        }
        for path in [&ticket.job, &ticket.task].into_iter().flatten() {
            // A BMC chose this path, so it is deleted only if it is a task, and still this one.
            let body = if_present(self.get(path).await)?.unwrap_or_default();
            let progress = task::progress(&body).filter(|_| !is_anothers(&body, &ticket));
            if matches!(progress, None | Some(Progress::Running { .. })) {
                continue;
            }
            let reply = self.send(Call::new(Method::DELETE, path, None)).await?;
            // Many BMCs keep what has ended, which is in nobody's way.
            let is_harmless = progress != Some(Progress::Staged) && reply.error().is_lasting_answer();
            if !is_harmless && reply.status != StatusCode::NOT_FOUND {
                reply.accepted()?;
            }
        }
        Ok(())
    }
}

/// Where in a ticket a path belongs, by its looks.
fn slot<'a>(ticket: &'a mut Ticket, path: &str) -> Option<&'a mut Option<String>> {
    let key = link::key(path);
    let mut segments = key.rsplit('/');
    match (segments.next()?, segments.next()?) {
        (last, parent) if last.contains("monitor") || parent.contains("monitor") => Some(&mut ticket.monitor),
        (_, "tasks") => Some(&mut ticket.task),
        (_, "jobs") => Some(&mut ticket.job),
        _ => None,
    }
}

fn dell_number(id: &str, prefix: &str) -> Option<u64> {
    id.strip_prefix(prefix).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

/// A BMC that has restarted gives its task numbers out again. One that runs is never disowned.
fn is_anothers(task: &Value, ticket: &Ticket) -> bool {
    let differs =
        ticket.started.as_ref().zip(task["StartTime"].text()).is_some_and(|(ours, its)| *ours != its);
    differs
        && task["TaskState"].is_string()
        && ticket.dell_job.is_none()
        && !matches!(task::progress(task), Some(Progress::Running { .. }))
}

pub fn ilo_progress(service: &Value) -> Progress {
    let ilo = &service["Oem"]["Hpe"];
    match ilo["State"].as_str() {
        None | Some("Idle") => Progress::Vanished,
        Some("Complete") => Progress::Completed,
        Some("Error") => task::failure(ilo, "Error"),
        Some(_) => Progress::Running { percent: task::percent(&ilo["FlashProgressPercent"]) },
    }
}

fn is_writing(service: &Value) -> bool {
    service["Status"]["State"] == "Updating" || matches!(ilo_progress(service), Progress::Running { .. })
}
