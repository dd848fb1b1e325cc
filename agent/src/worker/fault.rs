use rackwright_bmc::Error;
use rackwright_protocol::{UnixTime, report::Problem};

/// Why a worker's pass ended early.
pub enum Fault {
    Bmc(Error),
    /// There is no use in contacting the BMC until something changes.
    Blocked(Problem),
    /// The record is gone, as its address is another's.
    HandedOver,
    /// The agent cannot go on.
    Store(anyhow::Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Bmc(error)
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Store(error)
    }
}

pub fn problem(error: &Error) -> Problem {
    let reason = match error {
        Error::Unreachable(_) | Error::LoginUnanswered(_) | Error::SessionLost => "BmcUnreachable",
        Error::Rejected => "CredentialsRejected",
        Error::PasswordChangeRequired => "PasswordChangeRequired",
        Error::CertificateChanged { .. } => "CertificateChanged",
        Error::CertificateUntrusted(_) => "CertificateUntrusted",
        Error::UnsupportedTls(_) => "UnsupportedTls",
        Error::Busy(_) => "BmcBusy",
        Error::Unsupported(_) | Error::Refused(_) | Error::Malformed(_) => "BmcError",
    };
    Problem::new(reason, error.to_string())
}

/// `remedy` is for credentials that were rejected. Without it, logins failed for some other reason.
pub fn logins_paused(until: UnixTime, remedy: Option<&str>) -> Problem {
    let pause = format!("To avoid a lock-out, the next try is at {}", rackwright_protocol::text::time(until));
    match remedy {
        Some(remedy) => Problem::new(
            "CredentialsRejected",
            format!("the BMC rejected the credentials; {remedy}. {pause}"),
        ),
        None => Problem::new(
            "LoginsPaused",
            format!("recent logins failed or got no answer; check the BMC. {pause}"),
        ),
    }
}
