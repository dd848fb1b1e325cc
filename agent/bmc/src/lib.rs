//! Redfish and IPMI 2.0 behind one interface.
//!
//! A [`Bmc`] is one logged-in session. It never logs in a second time, so its owner alone decides how
//! many failed logins a BMC sees. Every call has a deadline, and talks only to the endpoint given.

mod error;
mod health;
mod ipmi;
mod placeholder;
mod redfish;
mod types;
mod update;

use std::time::Duration;

pub use error::Error;
pub use ipmi::{Sol, SolEvent};
use rackwright_protocol::{
    Secret,
    bmc::{BootMode, Credentials, Fingerprint, Led, PasswordRules, Protocol},
    hardware::Hardware,
    health::{Health, LogEntry},
};
pub use redfish::Recording;
pub use types::{BootDevice, Controller, Firmware, PowerAction, Probe, Route, System, Trust};
pub use update::{Apply, Progress, SendError, Ticket, UpdatePlan, Upload, Way};

/// The most hosts reported for one BMC.
pub const MAX_SYSTEMS: usize = 64;

/// For calls of a few requests, each of which may take a slow BMC many seconds.
const CALL_DEADLINE: Duration = Duration::from_secs(120);
/// For calls that read a hundred resources, one at a time.
const WALK_DEADLINE: Duration = Duration::from_secs(300);
const LOGOUT_DEADLINE: Duration = Duration::from_secs(10);

/// Checks that a BMC of that protocol answers there. Sends no credentials.
pub async fn probe(route: impl Into<Route>) -> Result<Probe, Error> {
    let route = route.into();
    match route.endpoint.protocol {
        Protocol::Redfish | Protocol::RedfishHttp => Box::pin(redfish::probe(route)).await,
        Protocol::Ipmi => Box::pin(ipmi::probe(route.endpoint.address)).await,
    }
}

/// One logged-in session. End it with [`Bmc::logout`]; dropping it only makes an unawaited attempt.
pub struct Bmc(Backend);

enum Backend {
    Redfish(Box<redfish::Client>),
    Ipmi(Box<ipmi::Client>),
}

/// Calls the same method on either backend. The future is boxed so that an idle caller stays small.
macro_rules! dispatch {
    ($bmc:ident, $deadline:expr, $method:ident($($path:ident)? $(; $($argument:ident),*)?)) => {
        match &mut $bmc.0 {
            Backend::Redfish(client) => {
                within($deadline, Box::pin(client.$method($($path,)? $($($argument),*)?))).await
            }
            Backend::Ipmi(client) => within($deadline, Box::pin(client.$method($($($argument),*)?))).await,
        }
    };
}

impl Bmc {
    /// Logs in, at the cost of at most one failed authentication. `Ok` proves the password.
    pub async fn login(
        route: impl Into<Route>,
        trust: Trust,
        credentials: &Credentials,
    ) -> Result<Bmc, Error> {
        let route = route.into();
        Ok(Self(match route.endpoint.protocol {
            Protocol::Redfish | Protocol::RedfishHttp => {
                Backend::Redfish(Box::new(Box::pin(redfish::login(route, trust, credentials)).await?))
            }
            Protocol::Ipmi => {
                let login = ipmi::Client::login(route.endpoint.address, route.cipher_suite, credentials);
                Backend::Ipmi(Box::new(Box::pin(login).await?))
            }
        }))
    }

    /// Answers [`Error::PasswordChangeRequired`]. Costs what a login costs. After any error but
    /// `Rejected`, either password may be the valid one.
    pub async fn change_initial_password(
        route: impl Into<Route>,
        trust: Trust,
        credentials: &Credentials,
        new: &Secret,
    ) -> Result<(), Error> {
        let route = route.into();
        if route.endpoint.protocol == Protocol::Ipmi {
            return Err(Error::Unsupported("IPMI has no forced change of password".into()));
        }
        Box::pin(redfish::change_initial_password(route, trust, credentials, new)).await
    }

    /// The leaf certificate that this session is pinned to.
    pub fn certificate(&self) -> Option<Fingerprint> {
        match &self.0 {
            Backend::Redfish(client) => client.certificate(),
            Backend::Ipmi(_) => None,
        }
    }

    /// The IPMI cipher suite that worked, for the next [`Route`].
    pub fn cipher_suite(&self) -> Option<u8> {
        match &self.0 {
            Backend::Redfish(_) => None,
            Backend::Ipmi(client) => Some(client.cipher_suite()),
        }
    }

    /// The real hosts, ordered by path. One that cannot be read is left out, unless none can be.
    pub async fn systems(&mut self) -> Result<Vec<System>, Error> {
        dispatch!(self, WALK_DEADLINE, systems())
    }

    /// The inventory. A part that the BMC answers with an error stays empty; a lost connection is `Err`.
    pub async fn hardware(&mut self, path: &str) -> Result<Hardware, Error> {
        dispatch!(self, WALK_DEADLINE, hardware(path))
    }

    /// The running firmware, without backup, staged and previous images. As lenient as `hardware`.
    pub async fn firmware(&mut self, path: &str) -> Result<Vec<Firmware>, Error> {
        dispatch!(self, WALK_DEADLINE, firmware(path))
    }

    /// Reads identity, power and the LED afresh.
    pub async fn state(&mut self, path: &str) -> Result<System, Error> {
        dispatch!(self, CALL_DEADLINE, state(path))
    }

    /// Asks for a change of power, unless the host is in that state. Poll [`Bmc::state`] for the effect.
    pub async fn set_power(&mut self, path: &str, action: PowerAction) -> Result<(), Error> {
        dispatch!(self, CALL_DEADLINE, set_power(path; action))
    }

    /// Asks once for a restart, and never again: after `Unreachable` it may or may not happen.
    ///
    /// `Unsupported` means that the host was left alone because the BMC has no such restart. A host that
    /// is off is `Refused`.
    pub async fn restart(&mut self, path: &str, graceful: bool) -> Result<(), Error> {
        dispatch!(self, CALL_DEADLINE, restart(path; graceful))
    }

    /// Sets the locator LED. A BMC with one lit state takes `On` and `Blinking` alike, and shows either.
    pub async fn set_led(&mut self, path: &str, led: Led) -> Result<(), Error> {
        dispatch!(self, CALL_DEADLINE, set_led(path; led))
    }

    /// Turns NTP on with the first of `servers`, as many as the BMC has room for, and reads them back.
    pub async fn set_ntp(&mut self, servers: &[String]) -> Result<(), Error> {
        match &mut self.0 {
            Backend::Redfish(client) => within(WALK_DEADLINE, Box::pin(client.set_ntp(servers))).await,
            Backend::Ipmi(_) => Err(Error::Unsupported("IPMI has no setting for NTP".into())),
        }
    }

    /// State, temperatures and power draw. As lenient as `hardware`.
    pub async fn health(&mut self, path: &str) -> Result<Health, Error> {
        dispatch!(self, WALK_DEADLINE, health(path))
    }

    /// The newest entries of the hardware's event log, oldest first. A log that exists but cannot be
    /// read now is `Err`, so that it is not taken for a cleared one.
    pub async fn log(&mut self, path: &str) -> Result<Vec<LogEntry>, Error> {
        dispatch!(self, WALK_DEADLINE, log(path))
    }

    /// Copies the Redfish tree without its secrets. `password` is the session's, to be kept out too.
    pub async fn record(&mut self, password: &Secret) -> Result<Recording, Error> {
        match &mut self.0 {
            Backend::Redfish(client) => Box::pin(client.record(password)).await,
            Backend::Ipmi(_) => Err(Error::Unsupported("only Redfish has a tree to record".into())),
        }
    }

    /// Overrides the boot device, and reads the override back.
    pub async fn set_boot(&mut self, path: &str, device: BootDevice, mode: BootMode) -> Result<(), Error> {
        dispatch!(self, WALK_DEADLINE, set_boot(path; device, mode))
    }

    /// Stages BIOS settings for the next boot, and reads the pending values back. Safe to repeat.
    pub async fn set_bios(&mut self, path: &str, settings: &[(String, String)]) -> Result<(), Error> {
        match &mut self.0 {
            Backend::Redfish(client) => {
                within(WALK_DEADLINE, Box::pin(client.set_bios(path, settings))).await
            }
            Backend::Ipmi(_) => Err(Error::Unsupported("IPMI has no BIOS settings".into())),
        }
    }

    /// Empties the host's virtual CD and DVD drives, inserts `url` if given, and reads that back.
    /// The BMC fetches the image itself.
    pub async fn set_media(&mut self, path: &str, url: Option<&str>) -> Result<(), Error> {
        match &mut self.0 {
            Backend::Redfish(client) => within(WALK_DEADLINE, Box::pin(client.set_media(path, url))).await,
            Backend::Ipmi(_) => Err(Error::Unsupported("IPMI has no virtual media".into())),
        }
    }

    /// `Unsupported` unless the host has a virtual CD or DVD drive of its own. Changes nothing.
    pub async fn check_media(&mut self, path: &str) -> Result<(), Error> {
        match &mut self.0 {
            Backend::Redfish(client) => within(WALK_DEADLINE, Box::pin(client.check_media(path))).await,
            Backend::Ipmi(_) => Err(Error::Unsupported("IPMI has no virtual media".into())),
        }
    }

    /// Whether the BMC says that the next boot will reject an unsigned loader.
    pub async fn enforces_secure_boot(&mut self, path: &str) -> Result<bool, Error> {
        match &mut self.0 {
            Backend::Redfish(client) => {
                within(CALL_DEADLINE, Box::pin(client.enforces_secure_boot(path))).await
            }
            Backend::Ipmi(_) => Ok(false),
        }
    }

    /// Empty if the BMC lists none. Unlike `hardware`, it fails where a controller or a drive cannot be read.
    pub async fn storage(&mut self, path: &str) -> Result<Vec<Controller>, Error> {
        match &mut self.0 {
            Backend::Redfish(client) => within(WALK_DEADLINE, Box::pin(client.storage(path))).await,
            Backend::Ipmi(_) => Ok(Vec::new()),
        }
    }

    /// Deletes that user's other Redfish sessions, which a crash left behind. If there are more than
    /// `at_most`, some are somebody else's, and none is touched. As lenient as `hardware`.
    pub async fn close_other_sessions(&mut self, username: &str, at_most: usize) -> Result<(), Error> {
        match &mut self.0 {
            Backend::Redfish(client) => {
                within(CALL_DEADLINE, Box::pin(client.close_other_sessions(username, at_most))).await
            }
            Backend::Ipmi(_) => Ok(()),
        }
    }

    /// `None` if the BMC has no accounts to add to.
    pub async fn password_rules(&mut self) -> Result<Option<PasswordRules>, Error> {
        dispatch!(self, CALL_DEADLINE, password_rules())
    }

    /// Makes `account` an enabled administrator with that password, and touches no other user.
    ///
    /// Only a login proves the result. A BMC that forbids reuse of passwords refuses a second call with
    /// the same one, so after an unknown outcome try that login first.
    ///
    /// Of the session's own account only the password changes. That can end the session, and always ends
    /// one with Basic authentication. After `SessionLost` either password may be the valid one.
    pub async fn ensure_account(&mut self, account: &Credentials) -> Result<(), Error> {
        if account.username.is_empty() || account.password.expose().is_empty() {
            return Err(Error::Refused("an account needs a user name and a password".into()));
        }
        dispatch!(self, WALK_DEADLINE, ensure_account(; account))
    }

    /// Disables the account of that name, if there is one, unless it is the session's own.
    pub async fn disable_account(&mut self, username: &str) -> Result<(), Error> {
        let own = match &self.0 {
            Backend::Redfish(client) => &client.username,
            Backend::Ipmi(client) => &client.username,
        };
        // Some BMCs ignore case at login.
        if username.is_empty() || username.eq_ignore_ascii_case(own) {
            return Err(Error::Refused(
                "only a named account other than the one in use can be disabled".into(),
            ));
        }
        dispatch!(self, WALK_DEADLINE, disable_account(; username))
    }

    /// Drops the session and sends nothing, for an address that may no longer be contacted.
    pub fn abandon(self) {
        match self.0 {
            Backend::Redfish(mut client) => client.abandon(),
            Backend::Ipmi(mut client) => client.abandon(),
        }
    }

    /// Frees the session's slot, if the BMC answers in time. Returns false if a session may remain that
    /// [`Self::close_other_sessions`] can close. IPMI's soon lapse by themselves.
    pub async fn logout(self) -> bool {
        match self.0 {
            Backend::Redfish(mut client) => Box::pin(client.logout()).await,
            Backend::Ipmi(mut client) => {
                Box::pin(client.logout()).await;
                true
            }
        }
    }
}

impl std::fmt::Debug for Bmc {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Bmc").finish_non_exhaustive()
    }
}

async fn within<T>(deadline: Duration, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Error::Unreachable(format!("it did not finish within {} s", deadline.as_secs()));
    tokio::time::timeout(deadline, call).await.map_err(late)?
}
