use std::str::FromStr;

use rackwright_protocol::{Secret, bmc::Fingerprint};

/// `rw1.RACK.SECRET.CA`: lets one agent enrol for a rack, and tells it which CA to trust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JoinToken {
    pub rack: String,
    pub secret: Secret,
    pub authority: Fingerprint,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "this is not a whole join token; copy the full output of `lcmctl rack token RACK`, which starts with rw1."
)]
pub struct TokenError;

impl JoinToken {
    pub fn generate(rack: &str, authority: Fingerprint) -> Self {
        Self {
            rack: rack.to_owned(),
            secret: Secret::new(hex::encode(rand::random::<[u8; 16]>())),
            authority,
        }
    }

    /// The token as text. It is not `Display`, so that it cannot slip into a log.
    pub fn reveal(&self) -> String {
        format!("rw1.{}.{}.{}", self.rack, self.secret.expose(), self.authority)
    }
}

impl FromStr for JoinToken {
    type Err = TokenError;

    fn from_str(text: &str) -> Result<Self, TokenError> {
        match text.trim().split('.').collect::<Vec<_>>()[..] {
            ["rw1", rack, secret, authority] if !rack.is_empty() && secret.len() == 32 => Ok(Self {
                rack: rack.to_owned(),
                secret: secret.into(),
                authority: authority.parse().map_err(|_| TokenError)?,
            }),
            _ => Err(TokenError),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_survives_pasting_but_not_truncation() {
        let token = JoinToken::generate("row-a-07", Fingerprint([7; 32]));
        let text = token.reveal();
        assert_eq!(format!(" {text}\r\n").parse(), Ok(token));
        assert_eq!(text[..text.len() - 2].parse::<JoinToken>(), Err(TokenError));
    }
}
