use rackwright_protocol::bmc::Fingerprint;

/// Why a call failed. No variant holds a secret or a BMC's prose, which can quote one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No credentials were judged. A write that ends so may still have taken effect.
    #[error("cannot reach the BMC: {0}; check its address, port, cable and management VLAN")]
    Unreachable(String),
    /// Counts towards the BMC's lock-out.
    #[error(
        "the BMC rejected the user name or password; correct them, and check that the account is an \
         enabled administrator and not locked"
    )]
    Rejected,
    /// May have counted towards the BMC's lock-out.
    #[error("the BMC gave no verdict on the login: {0}; it may count as a failed one, so retry slowly")]
    LoginUnanswered(String),
    #[error("the BMC demands a new password for this account; change the initial password first")]
    PasswordChangeRequired,
    /// The session is of no more use. Logging in again is up to the caller.
    #[error("the BMC has ended the session; log in again")]
    SessionLost,
    /// Nothing was sent on that connection.
    #[error(
        "the BMC shows another certificate than the pinned one (now SHA-256 {seen}); \
         pin it anew if it was replaced on purpose"
    )]
    CertificateChanged { seen: Fingerprint },
    /// Nothing was sent on that connection.
    #[error(
        "the BMC's certificate is not trusted: {0}; give the BMC a valid one from a trusted authority, \
         or add its authority"
    )]
    CertificateUntrusted(String),
    /// The text has the remedy, which depends on whether legacy TLS was tried.
    #[error("cannot agree on TLS with the BMC: {0}")]
    UnsupportedTls(String),
    #[error("the BMC is busy: {0}; try again later")]
    Busy(String),
    #[error("the BMC does not offer this: {0}; check the protocol, and its firmware and licence")]
    Unsupported(String),
    #[error("the request was refused: {0}; check the values, the account's privileges and the BMC's log")]
    Refused(String),
    #[error("the BMC's answer makes no sense: {0}; check that this is a BMC, or restart or update it")]
    Malformed(String),
}

impl Error {
    pub(crate) fn host_is_off() -> Self {
        Self::Refused("a host that is off cannot restart, so power it on instead".into())
    }

    /// Whether the BMC did answer, and only this one request failed.
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Busy(_)) || self.is_lasting_answer()
    }

    /// Whether the BMC did answer, and waiting would not change that answer.
    pub(crate) fn is_lasting_answer(&self) -> bool {
        matches!(self, Self::Unsupported(_) | Self::Refused(_) | Self::Malformed(_))
    }
}

/// Passes over what the BMC does not have.
pub(crate) fn if_present<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    tolerate(result, |error| matches!(error, Error::Unsupported(_)))
}

/// Passes over the errors that `harmless` accepts.
pub(crate) fn tolerate<T>(
    result: Result<T, Error>,
    harmless: fn(&Error) -> bool,
) -> Result<Option<T>, Error> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if harmless(&error) => {
            tracing::debug!(%error, "carrying on without this answer");
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
