use anyhow::{Result, bail};
use rackwright_certs::{AgentKey, JoinToken};
use rackwright_protocol::{Secret, bmc::Fingerprint, message::Issued};
use serde::{Deserialize, Serialize};

use crate::store::Store;

const KEY: &str = "identity";

/// Who this agent is. The key is stored before enrolment, so that a crash does not waste the token.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub rack: String,
    pub store_id: u64,
    key: Secret<Vec<u8>>,
    pub issued: Option<Issued>,
    /// Of the token that it enrolled with. Another in the configuration means: enrol again.
    token: Option<Fingerprint>,
}

impl Identity {
    pub async fn load(store: &Store, token: Option<&JoinToken>) -> Result<Self> {
        let enrolled = |identity: &Self| identity.issued.is_some();
        match (store.get::<Self>(KEY)?, token) {
            (Some(stored), Some(token)) if enrolled(&stored) && stored.rack != token.rack => bail!(
                "the token is for rack {}, but stateDir holds the state of rack {}; use another stateDir",
                token.rack,
                stored.rack
            ),
            (Some(stored), _) if enrolled(&stored) => Ok(stored),
            (Some(stored), Some(token)) => Ok(Self { rack: token.rack.clone(), ..stored }),
            (None, Some(token)) => {
                let key = AgentKey::generate()?.to_der();
                let new = Self {
                    rack: token.rack.clone(),
                    store_id: rand::random(),
                    key,
                    issued: None,
                    token: None,
                };
                store.put(KEY, &new).await?;
                Ok(new)
            }
            (_, None) => {
                bail!("this agent is not enrolled; set `token` to the output of `lcmctl rack token RACK`")
            }
        }
    }

    pub fn key(&self) -> Result<AgentKey> {
        Ok(AgentKey::from_der(&self.key)?)
    }

    pub fn enrolled_with(&self, token: &JoinToken) -> bool {
        self.token == Some(fingerprint(token))
    }

    /// Keeps a certificate from an enrolment, or without `token` from a renewal.
    pub async fn certify(&mut self, store: &Store, issued: Issued, token: Option<&JoinToken>) -> Result<()> {
        self.issued = Some(issued);
        self.token = token.map(fingerprint).or(self.token);
        store.put(KEY, self).await
    }
}

fn fingerprint(token: &JoinToken) -> Fingerprint {
    Fingerprint::of(token.reveal().as_bytes())
}
