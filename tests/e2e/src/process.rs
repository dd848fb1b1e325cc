use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{netns, wait_for, wait_until};

/// One of the workspace's programs, from the same build as the test.
pub fn binary(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let path = own.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).unwrap().join(name);
    assert!(path.exists(), "{} is missing; tests/run builds it", path.display());
    path
}

/// A program that can be stopped and started again. It is killed when dropped, and then shows the end
/// of its log if the test is failing. A coordinator that was refused something by RBAC fails the test.
pub struct Process {
    command: Vec<OsString>,
    log: PathBuf,
    child: Option<Child>,
    may_be_refused: bool,
}

impl Process {
    pub fn spawn(log: impl AsRef<Path>, command: &Command) -> Self {
        let command =
            std::iter::once(command.get_program()).chain(command.get_args()).map(Into::into).collect();
        let mut process = Self { command, log: log.as_ref().into(), child: None, may_be_refused: false };
        process.start();
        process
    }

    /// For one that is not under the chart's RBAC, or whose API server restarts and so refuses all at first.
    pub fn that_may_be_refused(mut self) -> Self {
        self.allow_refusals();
        self
    }

    pub fn allow_refusals(&mut self) {
        self.may_be_refused = true;
    }

    pub fn start(&mut self) {
        assert!(self.child.is_none(), "it is running");
        let log = fs::OpenOptions::new().create(true).append(true).open(&self.log).unwrap();
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        self.child = Some(netns::spawn(&mut command));
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().ok();
            child.wait().ok();
        }
    }

    /// SIGTERM, after which it must exit with success.
    pub fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.exit().success(), "it did not stop cleanly");
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().try_into().unwrap()), signal).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.as_ref().expect("it is not running").id()
    }

    /// Starts it again if it has ended, as systemd would. Returns whether it had.
    pub fn revive(&mut self) -> bool {
        let has_ended = self.child.as_mut().is_none_or(|child| child.try_wait().unwrap().is_some());
        if has_ended {
            self.child = None;
            self.start();
        }
        has_ended
    }

    /// Waits for it to end by itself.
    pub fn exit(&mut self) -> ExitStatus {
        let status = wait_for("a process to exit", || self.child.as_mut().unwrap().try_wait().unwrap());
        self.child = None;
        status
    }

    /// All that it has written, over every start.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("{text:?} in {}", self.log.display()), || self.log().contains(text));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("--- {}\n{}", self.log.display(), lines[lines.len().saturating_sub(40)..].join("\n"));
        }
        // A test could pass without what was refused, such as an Event.
        let log = self.log();
        let refusals: Vec<&str> = log.lines().filter(|line| line.contains("lacks a right")).collect();
        if !refusals.is_empty() && !self.may_be_refused {
            let complaint = format!("add what is missing to deploy/chart/rbac:\n{}", refusals.join("\n"));
            assert!(std::thread::panicking(), "{complaint}");
            eprintln!("--- {complaint}");
        }
    }
}
