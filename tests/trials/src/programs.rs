//! Runs programs, waits for them, and reads what `/proc` says of them.

use std::{
    fs,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rackwright_e2e::binary;

/// Linux's `USER_HZ`.
const TICKS_A_SECOND: f64 = 100.0;

pub fn output(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot run {command:?}; tests/run installs it"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

pub fn join_token(dir: &Path, rack: &str) -> Result<String> {
    let mut lcmctl = Command::new(binary("lcmctl"));
    output(lcmctl.args(["rack", "token", rack]).env("KUBECONFIG", dir.join("cluster/kubeconfig")))
}

/// Asks `every` so often until the answer is yes. An error counts as no.
pub fn wait(
    what: &str,
    limit: Duration,
    every: Duration,
    mut holds: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let began = Instant::now();
    loop {
        match holds() {
            Ok(true) => return Ok(()),
            _ if began.elapsed() < limit => thread::sleep(every),
            Ok(false) => bail!("gave up waiting for {what}"),
            Err(error) => return Err(error.context(format!("gave up waiting for {what}"))),
        }
    }
}

pub fn wait_ready(port: u16) -> Result<()> {
    wait("the coordinator", Duration::from_secs(300), Duration::from_millis(250), || {
        output(Command::new("curl").args(["-fsk", &format!("https://127.0.0.1:{port}/readyz")])).map(|_| true)
    })
}

/// As the coordinator with this port for its API counts them.
pub fn connected_racks(port: u16) -> Result<usize> {
    let page = output(Command::new("curl").args(["-fskm10", &format!("https://127.0.0.1:{port}/metrics")]))?;
    Ok(page
        .lines()
        .filter(|line| line.starts_with("rackwright_rack_connected{") && line.ends_with(" 1"))
        .count())
}

/// The id of one of the control plane's programs. This PID namespace has only the trial's own processes.
pub fn find(program: &str) -> Result<u32> {
    // The kernel cuts names to 15 bytes.
    let name = &program[..program.len().min(15)];
    let mut ids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.find(|id| fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|comm| comm.trim_end() == name))
        .with_context(|| format!("{program} is not running"))
}

/// User and system time, of all its threads.
pub fn cpu_seconds(id: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat"))?;
    let fields = stat.rsplit_once(") ").context("an odd /proc/PID/stat")?.1.split(' ');
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

pub fn peak_mebibytes(id: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.with_context(|| format!("process {id} has ended"))?.trim_end_matches("kB").trim();
    Ok(kibibytes.parse::<f64>()? / 1024.0)
}
