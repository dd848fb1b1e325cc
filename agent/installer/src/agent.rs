//! Requests to the agent, repeated while it is away.

use std::{
    io::Read,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use rackwright_protocol::{
    Mac, Uuid,
    install::{Begin, Introduction, Job, Log, Outcome, Progress, TargetDisk},
    text,
};
use serde::Serialize;
use ureq::{Body, http::Response};

use crate::{Error, Journal, MIB};

/// Long enough for the agent's own machine to reboot.
pub const PATIENCE: Duration = Duration::from_secs(30 * 60);
pub const IMAGE: &str = "image";
/// The most of the image that one read brings.
pub const PIECE: usize = 256 << 10;
pub const REPORT_EVERY: Duration = Duration::from_secs(5);

/// The agent is in the same rack and serves from its disk, so a connection this quiet is dead.
const SILENCE: Duration = Duration::from_secs(20);
const LOG_EVERY: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// The largest config drive, at the four characters that JSON takes for a byte of user data.
const MAX_JOB: u64 = 40 * MIB;

pub enum Failure {
    /// The same request may succeed later.
    Passing(String),
    Final(Error),
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            // These would quote the URL.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) | ureq::Error::TlsRequired => {
                Self::Final(Error::Url)
            }
            ureq::Error::BodyExceedsLimit(limit) => {
                Self::Final(Error::Answer(format!("is longer than {limit} bytes")))
            }
            error => Self::Passing(text::clean(&error.to_string(), 200)),
        }
    }
}

pub struct Agent<'a> {
    http: ureq::Agent,
    url: &'a str,
    run: u64,
    journal: &'a Journal,
    logged: Mutex<Instant>,
    stop: &'a AtomicBool,
}

impl<'a> Agent<'a> {
    pub fn new(url: &'a str, run: u64, journal: &'a Journal, stop: &'a AtomicBool) -> Self {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(SILENCE))
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE))
            .input_buffer_size(PIECE)
            .output_buffer_size(16 << 10)
            .build();
        Self {
            http: config.into(),
            url: url.trim_end_matches('/'),
            run,
            journal,
            logged: Mutex::new(Instant::now()),
            stop,
        }
    }

    pub fn job(&self, mac: Mac, uuid: Option<Uuid>) -> Result<Job, Error> {
        let introduction = Introduction { run: self.run, mac, uuid };
        let json = self.retry("job", || {
            Ok(self.post("job", &introduction)?.body_mut().with_config().limit(MAX_JOB).read_to_vec()?)
        })?;
        // serde's own message can quote the config drive.
        serde_json::from_slice(&json)
            .map_err(|error| Error::Answer(format!("is not a job (at column {})", error.column())))
    }

    pub fn begin(&self, disk: TargetDisk) -> Result<(), Error> {
        let begin = Begin { run: self.run, disk };
        self.retry("begin", || self.post("begin", &begin).map(drop))
    }

    /// Tried once, since the next report replaces it. A refusal calls the job off.
    pub fn progress(&self, percent: u8) -> Result<(), Error> {
        self.check_stop()?;
        if let Err(Failure::Final(error)) = self.post("progress", &Progress { run: self.run, percent }) {
            return Err(error);
        }
        if self.is_log_due() {
            self.journal.note(format!("{percent}% done"));
            self.log();
        }
        Ok(())
    }

    /// Tried once, and no answer matters: the log must never be why a job fails.
    pub fn log(&self) {
        if self.check_stop().is_ok() {
            let token = self.url.rsplit('/').next().unwrap_or(self.url);
            self.post("log", &Log { run: self.run, text: self.journal.text(token) }).ok();
            *self.logged.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
    }

    pub fn log_if_due(&self) {
        if self.is_log_due() {
            self.log();
        }
    }

    fn is_log_due(&self) -> bool {
        self.logged.lock().unwrap_or_else(PoisonError::into_inner).elapsed() >= LOG_EVERY
    }

    /// The log goes before each attempt, because the token ends with the result.
    pub fn result(&self, outcome: Outcome) -> Result<(), Error> {
        let outcome = Outcome { run: self.run, ..outcome };
        self.retry("result", || {
            self.log();
            self.check_stop().map_err(Failure::Final)?;
            self.post("result", &outcome).map(drop)
        })
    }

    pub fn image_from(&self, offset: u64) -> Result<Response<Body>, Failure> {
        let mut request =
            self.http.get(format!("{}/{IMAGE}", self.url)).header("Accept-Encoding", "identity");
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        accept(IMAGE, request.call()?)
    }

    fn post(&self, route: &'static str, body: &impl Serialize) -> Result<Response<Body>, Failure> {
        accept(route, self.http.post(format!("{}/{route}", self.url)).send_json(body)?)
    }

    pub fn retry<T>(
        &self,
        route: &'static str,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        loop {
            self.check_stop()?;
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing(cause)) if started.elapsed() > PATIENCE => {
                    return Err(Error::Unreachable { route, cause });
                }
                Err(Failure::Passing(cause)) if pause == FIRST_PAUSE => {
                    self.journal.note(format!("`{route}` failed ({cause}); trying again"));
                }
                Err(Failure::Passing(_)) => {}
            }
            // Jittered, so that a rack of installers does not greet a restarted agent all at once.
            let until = Instant::now() + pause.mul_f32(0.5 + (crate::random() % 50) as f32 / 100.0);
            while Instant::now() < until {
                self.check_stop()?;
                thread::sleep(FIRST_PAUSE);
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::SeqCst) { Err(Error::Stopped) } else { Ok(()) }
    }
}

fn accept(route: &'static str, mut response: Response<Body>) -> Result<Response<Body>, Failure> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let mut body = Vec::new();
    // The status alone decides; part of the reason is better than none.
    response.body_mut().as_reader().take(2000).read_to_end(&mut body).ok();
    let reason = text::clean(&String::from_utf8_lossy(&body), 500);
    Err(if status.is_server_error() {
        Failure::Passing(format!("status {status}: {reason}"))
    } else {
        Failure::Final(Error::Refused { route, status: status.as_u16(), reason })
    })
}
