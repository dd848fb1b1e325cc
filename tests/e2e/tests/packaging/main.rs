//! What is in deploy/: the chart and its RBAC, the Debian packages and their units, and the manual's first steps.

mod chart;
mod helm;
mod installs;
mod machine;
mod rights;

use std::process::Command;

use rackwright_e2e::has_program;

/// What it printed, or its complaint.
fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn has_helm() -> bool {
    has_program("helm", "version")
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}
