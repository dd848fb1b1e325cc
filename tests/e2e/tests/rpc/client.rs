//! One caller of the services, by gRPC or by JSON over HTTP, with the same answers from both.

use serde_json::Value;

use crate::site::{Site, has};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Grpcurl,
    Curl,
}

#[derive(Clone)]
pub struct Client<'a> {
    pub site: &'a Site,
    pub tool: Tool,
    pub token: String,
}

impl Client<'_> {
    pub fn guest(&self) -> Self {
        Self { token: self.site.lab.kubectl(&["create", "token", "guest"]), ..self.clone() }
    }

    /// The replies, or the error's code as Connect spells it, a colon and its message.
    pub fn stream(&self, service: &str, method: &str, messages: &[Value]) -> Result<Vec<Value>, String> {
        let (path, lab) = (format!("{service}/{method}"), &self.site.lab);
        let input: String = messages.iter().map(|message| format!("{message}\n")).collect();
        let output = match self.tool {
            Tool::Curl => lab.run(self.site.curl(&self.token, &path).args(["--json", "@-"]), &input).unwrap(),
            Tool::Grpcurl => {
                // Reflection needs a login even where the call is to be made without one.
                let mut command = self.site.grpcurl("");
                command.arg("-reflect-header").arg(format!("Authorization: Bearer {}", self.site.admin));
                command.arg("-rpc-header").arg(format!("Authorization: Bearer {}", self.token));
                lab.run(command.args(["-d", "@", "127.0.0.1:8443", &path]), &input).map_err(|error| {
                    let (code, message) =
                        error.split_once("Code: ").expect(&error).1.split_once("Message: ").unwrap();
                    let snake = |c: char| if c.is_uppercase() { format!("_{c}") } else { c.into() };
                    format!(
                        "{}: {message}",
                        &code.trim().chars().map(snake).collect::<String>().to_lowercase()[1..]
                    )
                })?
            }
        };
        let replies = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
        let check = |reply: Value| match (reply["code"].as_str(), reply["message"].as_str()) {
            (Some(code), Some(message)) => Err(format!("{code}: {message}")),
            _ => Ok(reply),
        };
        replies.map(|reply| check(reply.unwrap())).collect()
    }

    #[track_caller]
    pub fn call(&self, service: &str, method: &str, message: Value) -> Value {
        self.stream(service, method, &[message])
            .unwrap_or_else(|error| panic!("{:?}: {error}", self.tool))
            .remove(0)
    }

    #[track_caller]
    pub fn refused(&self, service: &str, method: &str, message: Value, expected: &[&str]) {
        has(&self.stream(service, method, &[message]).expect_err(method), expected);
    }

    /// The result without its prefix, and the reason after a colon.
    #[track_caller]
    pub fn result(&self, service: &str, method: &str, message: Value) -> String {
        let reply = self.call(service, method, message);
        let result = reply["result"].as_str().unwrap().trim_start_matches("REQUEST_RESULT_");
        reply["reason"].as_str().map_or(result.into(), |reason| format!("{result}: {reason}"))
    }
}
