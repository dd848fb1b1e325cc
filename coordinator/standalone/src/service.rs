//! Keeps one program running.

use std::{
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep_until, timeout},
};
use tracing::warn;

use crate::{
    Error,
    folder::Folder,
    log::{self, Tail},
    ports::Ports,
    program::Program,
    spawner::Spawner,
};

/// A run of this length ends a series of failures.
const STABLE_AFTER: Duration = Duration::from_secs(60);
const FIRST_DELAY: Duration = Duration::from_millis(250);
const MAX_FAILURES: u32 = 6;

pub struct Service {
    recipe: Recipe,
    run: Run,
    failures: u32,
}

struct Recipe {
    program: Program,
    executable: PathBuf,
    arguments: Vec<OsString>,
    log: PathBuf,
}

struct Run {
    child: Child,
    tail: Tail,
    started: Instant,
    /// Set once its death has been counted.
    ended: Option<Instant>,
}

impl Recipe {
    fn run(&self, spawner: &Spawner) -> Result<Run, Error> {
        let start = || {
            let (output, tail) = log::capture(self.log.clone())?;
            let mut command = Command::new(&self.executable);
            command.args(&self.arguments).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
            // etcd takes settings from these, and refuses to start if one repeats a flag.
            for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ETCD_"))
            {
                command.env_remove(name);
            }
            if cfg!(target_arch = "aarch64") {
                // Needed before etcd 3.5.
                command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
            }
            Ok(Run { child: spawner.spawn(command)?, tail, started: Instant::now(), ended: None })
        };
        start().map_err(|source| Error::Spawn { program: self.program.name(), source })
    }
}

impl Service {
    pub fn start(
        program: Program,
        executable: &Path,
        folder: &Folder,
        ports: Ports,
        spawner: &Spawner,
    ) -> Result<Self, Error> {
        let log = folder.join(&format!("logs/{}.log", program.name()));
        let recipe = Recipe {
            program,
            executable: executable.into(),
            arguments: program.arguments(folder, ports),
            log,
        };
        Ok(Self { run: recipe.run(spawner)?, recipe, failures: 0 })
    }

    /// After an error the program is not running.
    pub async fn await_ready(
        &mut self,
        ready: impl Future<Output = ()>,
        limit: Duration,
    ) -> Result<(), Error> {
        let what = tokio::select! {
            status = self.run.child.wait() => format!("ended while starting ({})", describe(status)),
            ready = timeout(limit, ready) => match ready {
                Ok(()) => return Ok(()),
                Err(_) => format!("was not ready after {} s", limit.as_secs()),
            },
        };
        // Not `stop`: the chatter of an orderly shutdown would push the cause out of the log's tail.
        let _ = self.run.child.kill().await;
        Err(self.failure(what).await)
    }

    /// Cancel-safe: all progress is in `self`, and waiting for a child that has ended returns at once.
    pub async fn supervise(&mut self, spawner: &Spawner) -> Error {
        loop {
            let status = describe(self.run.child.wait().await);
            let ended = *self.run.ended.get_or_insert_with(|| {
                self.failures = if self.run.started.elapsed() > STABLE_AFTER { 1 } else { self.failures + 1 };
                let Recipe { program, log, .. } = &self.recipe;
                warn!(program = program.name(), status, log = %log.display(), "a control plane program ended");
                Instant::now()
            });
            if self.failures >= MAX_FAILURES {
                return self.failure(format!("ended {MAX_FAILURES} times in a row ({status})")).await;
            }
            sleep_until(ended + FIRST_DELAY * 2u32.pow(self.failures - 1)).await;
            match self.recipe.run(spawner) {
                Ok(run) => self.run = run,
                Err(error) => return error,
            }
        }
    }

    pub async fn stop(&mut self) {
        // A child that has been reaped has no id, so this cannot hit a stranger.
        let Some(id) = self.run.child.id() else { return };
        let _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
        if timeout(self.recipe.program.grace(), self.run.child.wait()).await.is_err() {
            let _ = self.run.child.kill().await;
        }
    }

    async fn failure(&mut self, what: String) -> Error {
        let tail = self.run.tail.text().await;
        Error::Failed { program: self.recipe.program.name(), what, log: self.recipe.log.clone(), tail }
    }
}

fn describe(status: io::Result<ExitStatus>) -> String {
    status.map_or_else(|error| error.to_string(), |status| status.to_string())
}
