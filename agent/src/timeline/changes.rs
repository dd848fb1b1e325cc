//! What the timeline and the log say of a change to a record.

use rackwright_protocol::{
    OperationId,
    bmc::Power,
    report::{OperationState, Outcome, Problem},
    timeline::Source,
};

use super::{Subject, Timeline};
use crate::record::{BmcRecord, Kind, Running, ServerRecord, Stage};

#[derive(Debug, PartialEq)]
struct Change {
    source: Source,
    text: String,
    /// The operation that has moved on. Only such changes are logged here.
    operation: Option<OperationId>,
}

impl Timeline {
    pub fn follow(&self, before: &BmcRecord, after: &BmcRecord) {
        for text in of_bmc(before, after) {
            self.attempt(Subject::from(after.id), Source::Bmc, &text);
        }
        for server in &after.servers {
            let id = after.server_id(server);
            let Some(earlier) = before.server(id.slot) else {
                let power = server
                    .facts
                    .power
                    .map_or("", |power| if power == Power::On { ", powered on" } else { ", powered off" });
                self.step(id, Source::Agent, &format!("found the server{power}"));
                continue;
            };
            for Change { source, text, operation } in of_server(earlier, server) {
                if let Some(operation) = operation {
                    tracing::info!(server = %id, %operation, "{text}");
                }
                self.step(id, source, &text);
            }
        }
    }
}

/// The wording of one fault varies, so only its reason counts.
fn news<'a>(before: Option<&Problem>, after: Option<&'a Problem>) -> Option<&'a Problem> {
    after.filter(|after| before.is_none_or(|before| before.reason != after.reason))
}

fn of_bmc(before: &BmcRecord, after: &BmcRecord) -> Vec<String> {
    let mut texts = Vec::new();
    if before.endpoint != after.endpoint {
        texts.push(format!("the BMC is now at {}", after.endpoint));
    }
    let (known, login) = (before.login.as_ref(), after.login.as_ref());
    if let Some(login) =
        login.filter(|login| known.is_none_or(|known| known.credentials != login.credentials))
    {
        texts.push(format!("logged in as {}", login.credentials.username));
    }
    let accounts =
        news(known.and_then(|login| login.problem.as_ref()), login.and_then(|login| login.problem.as_ref()));
    let problems = accounts.into_iter().chain(news(before.problem.as_ref(), after.problem.as_ref()));
    texts.extend(problems.map(|problem| problem.message.clone()));
    if before.problem.is_some() && after.problem.is_none() {
        texts.push("the BMC can be used again".into());
    }
    texts
}

fn of_server(before: &ServerRecord, after: &ServerRecord) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add =
        |source, text: &str, operation| changes.push(Change { source, text: text.into(), operation });
    match (before.facts.power, after.facts.power) {
        (Some(Power::Off), Some(Power::On)) => add(Source::Bmc, "the host is on", None),
        (Some(Power::On), Some(Power::Off)) => add(Source::Bmc, "the host is off", None),
        _ => {}
    }
    let problem = news(before.facts.problem.as_ref(), after.facts.problem.as_ref());
    if let Some(problem) = problem {
        add(Source::Bmc, &problem.message, None);
    }
    let tasks = after.facts.tasks.iter().filter(|task| !before.facts.tasks.contains(task));
    for (id, why) in tasks.filter_map(|task| Some((task.id, task.failure.as_ref()?))) {
        add(Source::Bmc, &format!("a task failed: {}", why.message), Some(id));
    }
    for ended in after.facts.operations.iter().filter(|ended| before.facts.operation(ended.id).is_none()) {
        let running = before.running.as_ref().filter(|running| running.id == ended.id);
        let how = match &ended.state {
            OperationState::Finished(Outcome::Succeeded) => "succeeded".into(),
            OperationState::Finished(Outcome::Failed { problem, .. }) => {
                format!("failed: {}", problem.message)
            }
            _ => "was called off".into(),
        };
        let (source, name) =
            running.map_or((Source::Agent, "operation"), |running| (source(running), name(running)));
        add(source, &format!("the {name} {how}"), Some(ended.id));
    }
    if let Some(running) = &after.running {
        let earlier = before.running.as_ref().filter(|earlier| earlier.id == running.id);
        if earlier.is_none() {
            add(Source::Agent, &format!("began the {}", name(running)), Some(running.id));
        }
        let trouble = news(earlier.and_then(|earlier| earlier.trouble.as_ref()), running.trouble.as_ref());
        if let Some(trouble) = trouble.filter(|trouble| Some(*trouble) != problem) {
            add(Source::Agent, &trouble.message, Some(running.id));
        }
        if let Some(step) = step(earlier.map(|earlier| &earlier.stage), running) {
            add(source(running), &step, Some(running.id));
        }
    }
    if after.call().is_some_and(|call| call.heard) && before.call().is_some_and(|call| !call.heard) {
        add(Source::Http, "the installed system has called home", None);
    }
    changes
}

/// How far a host has booted is told by its own requests.
fn step(before: Option<&Stage>, running: &Running) -> Option<String> {
    match (before, &running.stage) {
        (before, stage) if before == Some(stage) => None,
        (_, Stage::Booting { installer: Some(installer), .. }) => {
            Some(format!("the installer has started, on the NIC {}", installer.mac))
        }
        (Some(Stage::Booting { .. }), Stage::Booting { .. }) => None,
        _ => Some(running.step().message),
    }
}

fn source(running: &Running) -> Source {
    match running.stage {
        Stage::Booting { installer: Some(_), .. } | Stage::Writing { .. } => Source::Installer,
        _ => Source::Agent,
    }
}

fn name(running: &Running) -> &'static str {
    match running.kind {
        Kind::Install(_) | Kind::Handover { .. } => "install",
        Kind::Clean => "wipe",
        Kind::Inspect => "inspection",
        Kind::Release => "release",
    }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        bmc::Credentials,
        report::{Login, Origin},
    };

    use super::*;
    use crate::boot::booting;

    #[test]
    fn a_new_password_is_told_without_the_password_and_a_lasting_fault_once() {
        let login = |password: &str| Login {
            credentials: Credentials { username: "admin".into(), password: password.into() },
            origin: Origin::Own,
            rules: None,
            refused: None,
            problem: None,
            factory_disabled: false,
        };
        let record = |password, fault: Option<&str>| BmcRecord {
            login: Some(login(password)),
            problem: fault.map(|message| Problem::new("BmcUnreachable", message)),
            ..booting(1).1
        };
        assert_eq!(of_bmc(&record("old", None), &record("new", None)), ["logged in as admin"]);
        assert_eq!(of_bmc(&record("a", None), &record("a", Some("timed out"))), ["timed out"]);
        assert_eq!(of_bmc(&record("a", Some("timed out")), &record("a", Some("refused"))), [""; 0]);
        assert_eq!(of_bmc(&record("a", Some("refused")), &record("a", None)), ["the BMC can be used again"]);
    }

    #[test]
    fn an_operations_end_is_told_once_with_its_cause() {
        let before = booting(1).1.servers.remove(0);
        let (mut after, problem) = (before.clone(), Problem::new("PoweredOff", "it went off"));
        after.finish(OperationId(1), Outcome::Failed { problem, disk_touched: false });
        let text = "the wipe failed: it went off".into();
        assert_eq!(
            of_server(&before, &after),
            [Change { source: Source::Agent, text, operation: Some(OperationId(1)) }]
        );
        assert_eq!((of_server(&before, &before), of_server(&after, &after)), (vec![], vec![]));
    }
}
