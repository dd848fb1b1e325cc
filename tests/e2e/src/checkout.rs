//! What the tests need from outside: files of the checkout, recordings beside it, and optional programs.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

/// A path under the workspace's root.
pub fn checkout(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// A path under `../shared`. `None` tells the test to skip; with `CI=true` it fails instead.
#[track_caller]
pub fn shared_path(path: &str) -> Option<PathBuf> {
    let path = checkout("../shared").join(path);
    is_at_hand(path.exists(), &path.display().to_string()).then_some(path)
}

/// Whether a program that `tests/run` installs only with a conda client is on PATH. With `CI=true` it must be.
#[track_caller]
pub fn has_program(program: &str, version_flag: &str) -> bool {
    is_at_hand(Command::new(program).arg(version_flag).output().is_ok(), program)
}

#[track_caller]
fn is_at_hand(is_there: bool, what: &str) -> bool {
    if !is_there {
        assert!(env::var("CI").as_deref() != Ok("true"), "{what} is missing");
        eprintln!("skipped: what needs {what}, which is missing");
    }
    is_there
}
