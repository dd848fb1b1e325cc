use std::collections::BTreeMap;

use rackwright_protocol::{Secret, UnixTime, bmc::Fingerprint};

const AGENT_KEY: &str = "agentKey";
const TOKEN: &str = "token.";
const USED_BY: &str = "usedBy.";
/// Spent tokens are remembered this long, only to tell an agent why it is refused.
const REMEMBERED_SECONDS: u64 = 7 * 86_400;

/// One rack's join tokens and its agent's key, as the data of a Secret. Tokens are held as hashes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster(pub BTreeMap<String, String>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the join token is not one of this Rack's; make one with `lcmctl rack token`")]
    Unknown,
    #[error("the join token has expired; make another with `lcmctl rack token`")]
    Expired,
    #[error("the join token was already used; make another with `lcmctl rack token`")]
    Used,
}

impl Roster {
    pub fn from_data<'a>(data: impl Iterator<Item = (&'a str, &'a [u8])>) -> Self {
        Self(data.map(|(key, value)| (key.to_owned(), String::from_utf8_lossy(value).into_owned())).collect())
    }

    /// The key of the one agent that may speak for the rack.
    pub fn agent_key(&self) -> Option<Fingerprint> {
        self.0.get(AGENT_KEY)?.parse().ok()
    }

    pub fn add_token(&mut self, secret: &Secret, now: UnixTime, expires: UnixTime) {
        let is_old = |expiry: &str| expiry.parse::<UnixTime>().is_ok_and(|at| at + REMEMBERED_SECONDS < now);
        let tokens = self.0.iter().filter_map(|(key, expiry)| Some((key.strip_prefix(TOKEN)?, expiry)));
        let old: Vec<String> =
            tokens.filter(|(_, expiry)| is_old(expiry)).map(|(hash, _)| hash.into()).collect();
        self.0.retain(|key, _| !old.iter().any(|hash| key.ends_with(hash)));
        self.0.insert(format!("{TOKEN}{}", hash(secret)), expires.to_string());
    }

    /// Makes `key` the rack's agent. The agent that used a token may repeat this, in case the answer
    /// was lost, for as long as the token lasts and no other has replaced it.
    pub fn redeem(&mut self, secret: &Secret, key: Fingerprint, now: UnixTime) -> Result<(), Refusal> {
        let hash = hash(secret);
        let expiry = self.0.get(&format!("{TOKEN}{hash}")).and_then(|at| at.parse::<UnixTime>().ok());
        let expiry = expiry.ok_or(Refusal::Unknown)?;
        let used_by = format!("{USED_BY}{hash}");
        if self.0.get(&used_by).is_some_and(|user| *user != key.to_string() || self.agent_key() != Some(key))
        {
            return Err(Refusal::Used);
        }
        if now >= expiry {
            return Err(Refusal::Expired);
        }
        self.0.insert(used_by, key.to_string());
        self.0.insert(AGENT_KEY.into(), key.to_string());
        Ok(())
    }
}

fn hash(secret: &Secret) -> Fingerprint {
    Fingerprint::of(secret.expose().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Fingerprint = Fingerprint([1; 32]);
    const SECOND: Fingerprint = Fingerprint([2; 32]);

    fn roster() -> Roster {
        let mut roster = Roster::default();
        roster.add_token(&"token-a".into(), 0, 100);
        roster.add_token(&"token-b".into(), 0, 100);
        roster
    }

    #[test]
    fn a_token_admits_one_key() {
        let mut roster = roster();
        assert_eq!(roster.redeem(&"token-a".into(), FIRST, 1), Ok(()));
        assert_eq!(roster.redeem(&"token-a".into(), FIRST, 2), Ok(()));
        assert_eq!(roster.redeem(&"token-a".into(), SECOND, 3), Err(Refusal::Used));
        assert_eq!(roster.agent_key(), Some(FIRST));
    }

    #[test]
    fn a_replaced_agent_cannot_return_with_its_token() {
        let mut roster = roster();
        roster.redeem(&"token-a".into(), FIRST, 1).unwrap();
        roster.redeem(&"token-b".into(), SECOND, 2).unwrap();
        assert_eq!(roster.redeem(&"token-a".into(), FIRST, 3), Err(Refusal::Used));
        assert_eq!(roster.agent_key(), Some(SECOND));
    }

    #[test]
    fn expired_and_unknown_tokens_change_nothing() {
        let mut tried = roster();
        assert_eq!(tried.redeem(&"token-a".into(), FIRST, 100), Err(Refusal::Expired));
        assert_eq!(tried.redeem(&"token-c".into(), FIRST, 1), Err(Refusal::Unknown));
        assert_eq!(tried, roster());
    }

    #[test]
    fn old_tokens_are_forgotten_and_the_agent_is_not() {
        let mut roster = roster();
        roster.redeem(&"token-a".into(), FIRST, 1).unwrap();
        roster.add_token(&"token-c".into(), 101 + REMEMBERED_SECONDS, u64::from(u32::MAX));
        assert_eq!((roster.0.len(), roster.agent_key()), (2, Some(FIRST)));
        assert!(!format!("{roster:?}").contains("token-c"));
    }
}
