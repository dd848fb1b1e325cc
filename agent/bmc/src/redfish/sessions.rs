//! Freeing the session slots that a crashed client left taken.

use http::Method;

use super::{client::Client, link, transport::Call};
use crate::{
    Error,
    error::{if_present, tolerate},
};

const MAX_SESSIONS: usize = 128;

impl Client {
    pub async fn close_other_sessions(&mut self, username: &str, at_most: usize) -> Result<(), Error> {
        let others = tolerate(self.other_sessions(username).await, Error::is_answer)?;
        for session in others.filter(|others| others.len() <= at_most).unwrap_or_default() {
            let reply = self.send(Call::new(Method::DELETE, &session, None)).await;
            tolerate(reply.and_then(|reply| reply.accepted()), Error::is_answer)?;
        }
        Ok(())
    }

    /// All of them or none: a partial list would be counted too low.
    async fn other_sessions(&mut self, username: &str) -> Result<Vec<String>, Error> {
        let Some(collection) = self.root.sessions.clone() else { return Ok(Vec::new()) };
        let mut listed = self.members(&collection).await?;
        let all = listed.len();
        // By id, because a BMC can have two paths to its sessions.
        let id = |path: &str| link::key(link::last_segment(path));
        let own = self.session.as_deref().map(id);
        listed.retain(|path| Some(id(path)) != own);
        let own_is_hidden = listed.len() == all && !self.uses_basic();
        if own_is_hidden || all > MAX_SESSIONS {
            return Ok(Vec::new());
        }
        let mut others = Vec::new();
        for path in listed {
            let Some(session) = if_present(self.get(&path).await)? else { continue };
            // The list also holds consoles and logins to the web interface.
            let is_redfish = session["SessionType"].as_str().is_none_or(|kind| kind == "Redfish");
            if is_redfish && session["UserName"] == username && link::key(&path).contains("session") {
                others.push(path);
            }
        }
        Ok(others)
    }
}
