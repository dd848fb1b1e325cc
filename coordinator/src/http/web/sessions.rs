//! Logins to the console. A session only stands for a token, which Kubernetes judges anew at each request.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use sha2::{Digest, Sha256};

pub const LIFETIME: Duration = Duration::from_secs(12 * 3600);
const MAX_SESSIONS: usize = 1024;
/// So that one user cannot push the others out.
const MAX_SESSIONS_EACH: usize = 16;

struct Session {
    /// Of its id, so that the time of a comparison tells nothing.
    digest: [u8; 32],
    user: String,
    token: String,
    ends: Instant,
}

/// Oldest first.
#[derive(Clone, Default)]
pub struct Sessions(Arc<Mutex<VecDeque<Session>>>);

fn digest(id: &str) -> [u8; 32] {
    Sha256::digest(id).into()
}

impl Sessions {
    /// Returns its id.
    pub fn open(&self, user: String, token: String, now: Instant) -> String {
        let id = hex::encode(rand::random::<[u8; 32]>());
        let mut all = self.0.lock().expect("panics abort");
        all.retain(|session| now < session.ends);
        let own: Vec<usize> = (0..all.len()).filter(|at| all[*at].user == user).collect();
        if own.len() >= MAX_SESSIONS_EACH {
            all.remove(own[0]);
        } else if all.len() >= MAX_SESSIONS {
            all.pop_front();
        }
        all.push_back(Session { digest: digest(&id), user, token, ends: now + LIFETIME });
        id
    }

    pub fn token(&self, id: &str, now: Instant) -> Option<String> {
        let (digest, all) = (digest(id), self.0.lock().expect("panics abort"));
        all.iter().find(|it| it.digest == digest && now < it.ends).map(|it| it.token.clone())
    }

    pub fn close(&self, id: &str) {
        let digest = digest(id);
        self.0.lock().expect("panics abort").retain(|session| session.digest != digest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_ends_by_time_by_logout_and_by_its_own_users_excess() {
        let (sessions, now) = (Sessions::default(), Instant::now());
        let open = |user: &str| sessions.open(user.into(), format!("{user}'s"), now);
        let (other, first) = (open("b"), open("a"));
        let last = (0..2 * MAX_SESSIONS).map(|_| open("a")).fold(String::new(), |_, id| id);
        assert_eq!(sessions.0.lock().unwrap().len(), 1 + MAX_SESSIONS_EACH);
        assert_eq!([&other, &first].map(|id| sessions.token(id, now)), [Some("b's".into()), None]);
        assert_eq!(sessions.token(&other, now + LIFETIME), None);
        sessions.close(&other);
        assert_eq!([&other, &last].map(|id| sessions.token(id, now)), [None, Some("a's".into())]);
        (0..2 * MAX_SESSIONS).for_each(|user| drop(open(&user.to_string())));
        assert_eq!(sessions.0.lock().unwrap().len(), MAX_SESSIONS);
    }
}
