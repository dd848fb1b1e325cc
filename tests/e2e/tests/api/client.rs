use std::process::Command;

use rackwright_e2e::{API, Lab, Process, wait_until};
use serde_json::Value;

pub struct Client<'a> {
    lab: &'a Lab,
    /// What curl logs in with.
    login: Vec<String>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Value,
    pub text: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name][0].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn is_problem(&self, status: u16, detail: &str) {
        assert_eq!(
            (self.status, self.header("content-type")),
            (status, "application/problem+json"),
            "{self:?}"
        );
        assert_eq!(self.json()["status"], status);
        assert!(self.json()["detail"].as_str().unwrap().contains(detail), "{self:?}");
    }
}

/// A token of a new service account with a role of ours in the namespace `default`.
pub fn token(lab: &Lab, name: &str, verbs: &str, resources: &str) -> String {
    lab.kubectl(&["create", "serviceaccount", name]);
    lab.kubectl(&["create", "role", name, "--verb", verbs, "--resource", resources]);
    lab.kubectl(&[
        "create",
        "rolebinding",
        name,
        "--role",
        name,
        &format!("--serviceaccount=default:{name}"),
    ]);
    let [verb, resource] = [verbs, resources].map(|list| list.split(',').next().unwrap());
    let account = format!("--as=system:serviceaccount:default:{name}");
    wait_until("the role to count", || lab.try_kubectl(&["auth", "can-i", verb, resource, &account]).is_ok());
    lab.kubectl(&["create", "token", name])
}

impl<'a> Client<'a> {
    pub fn with(lab: &'a Lab, login: &[&str]) -> Self {
        Self { lab, login: login.iter().map(ToString::to_string).collect() }
    }

    pub fn bearing(lab: &'a Lab, token: &str) -> Self {
        Self::with(lab, &["--oauth2-bearer", token])
    }

    pub fn admin(lab: &'a Lab) -> Self {
        Self::bearing(lab, &lab.admin_token())
    }

    fn curl(&self, path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args(["-sSk", "--noproxy", "*"]).args(&self.login).arg(format!("{API}{path}"));
        command
    }

    #[track_caller]
    pub fn ask(&self, path: &str, flags: &[&str]) -> Answer {
        let mut command = self.curl(path);
        let output = self
            .lab
            .run(command.args(flags).args(["-w", "\u{1}%{http_code}\u{1}%{header_json}"]), "")
            .unwrap();
        let [text, status, headers] = output.split('\u{1}').collect::<Vec<_>>()[..] else {
            panic!("{output}")
        };
        Answer {
            status: status.parse().unwrap(),
            headers: serde_json::from_str(headers).unwrap(),
            text: text.into(),
        }
    }

    /// Under `/api/v1`.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let answer = self.ask(&format!("/api/v1/{path}"), &[]);
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.json()
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.ask(&format!("/api/v1/{path}"), &["--json", &body.to_string()])
    }

    /// Says whether it changed something.
    #[track_caller]
    pub fn act(&self, path: &str, body: Value) -> bool {
        let answer = self.post(path, body);
        assert_eq!(answer.status, 202, "{answer:?}");
        answer.json()["changed"].as_bool().unwrap()
    }

    /// The events go to the log, which ends with "HTTP" and the status.
    pub fn listen(&self, name: &str, query: &str) -> Process {
        let mut command = self.curl(&format!("/api/v1/events?{query}"));
        Process::spawn(
            self.lab.path(&format!("{name}.log")),
            command.args(["-N", "-w", "HTTP %{http_code}\n"]),
        )
    }
}

pub fn names(list: &Value) -> Vec<&str> {
    list["items"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}
