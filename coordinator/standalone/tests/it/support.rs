use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

pub fn on_path(program: &str) -> PathBuf {
    let path = format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap());
    let found = env::split_paths(&path).map(|dir| dir.join(program)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{program} is missing; run tests/run"))
}

/// Written by a child: a file that this process has open for writing could be inherited by another
/// test's fork, and would then fail to execute with ETXTBSY.
pub fn write_script(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod 755 "$0""#;
    assert!(Command::new("/bin/sh").args(["-c", write]).arg(path).arg(body).status().unwrap().success());
}

/// Standard output, or standard error after a failure.
pub fn outcome(output: Output) -> Result<String, String> {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_end().to_owned();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}
