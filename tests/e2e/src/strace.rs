//! What a process had on disk each time that it sent something, as strace saw it.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use nix::sys::signal::Signal;

use crate::Process;

const WRITES: [&str; 6] = ["write", "writev", "pwrite64", "sendto", "sendmsg", "sendmmsg"];
const SYNCS: [&str; 2] = ["fsync", "fdatasync"];

pub struct Strace {
    process: Process,
    output: std::path::PathBuf,
}

impl Strace {
    /// It also slows each sync down, so that whatever does not wait for one overtakes it.
    pub fn attach(traced: &Process, output: &Path) -> Self {
        let (writes, syncs) = (WRITES.join(","), SYNCS.join(","));
        let mut command = Command::new("strace");
        command.args(["-f", "-y", "-xx", "-s1000000", &format!("--trace={writes},{syncs},recvfrom")]);
        command.arg(format!("--inject={syncs}:delay_enter=50ms")).arg(format!("-p{}", traced.id()));
        let process = Process::spawn(output.with_extension("log"), command.arg("-o").arg(output));
        process.wait_for_log("attached");
        Self { process, output: output.into() }
    }

    pub fn detach(mut self) -> Trace {
        self.process.signal(Signal::SIGINT);
        self.process.exit();
        Trace::read(&fs::read_to_string(&self.output).unwrap())
    }
}

#[derive(Default)]
pub struct Trace {
    /// What was written to files, in the order in which it was synced.
    durable: Vec<Vec<u8>>,
    sent: Vec<Sent>,
}

pub struct Sent {
    pub bytes: Vec<u8>,
    /// The last POST that came in on the same connection.
    pub answers: Vec<u8>,
    /// How much of `durable` there was when the call began.
    synced: usize,
}

pub fn contains(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    bytes.windows(part.as_ref().len()).any(|window| window == part.as_ref())
}

impl Trace {
    /// Passes if there is such a message, and `intent` was on disk before the first.
    #[track_caller]
    pub fn assert_synced_before(&self, what: &str, intent: impl AsRef<[u8]>, is_it: impl Fn(&Sent) -> bool) {
        assert_eq!(self.was_synced_before(intent.as_ref(), is_it), Some(true), "{what}");
    }

    fn was_synced_before(&self, intent: &[u8], is_it: impl Fn(&Sent) -> bool) -> Option<bool> {
        let first = self.sent.iter().find(|sent| is_it(sent))?;
        Some(self.durable[..first.synced].iter().any(|written| contains(written, intent)))
    }

    /// A sync covers the writes to its file that had ended when it began, and counts once it has ended itself.
    fn read(output: &str) -> Self {
        let (mut trace, mut unsynced) = (Self::default(), BTreeMap::<String, Vec<Vec<u8>>>::new());
        let (mut begun, mut requests) = (BTreeMap::new(), BTreeMap::<String, Vec<u8>>::new());
        for (thread, line) in output.lines().filter_map(|line| line.split_once(' ')) {
            if let Some((call, file)) = call_and_file(line.trim_start()) {
                let data = if SYNCS.contains(&call) {
                    unsynced.remove(&file).unwrap_or_default()
                } else {
                    vec![strings(line)]
                };
                if WRITES.contains(&call) && file.starts_with("socket:") {
                    let answers = requests.get(&file).cloned().unwrap_or_default();
                    trace.sent.push(Sent { bytes: data.concat(), answers, synced: trace.durable.len() });
                }
                begun.insert(thread, (call, file, data));
            }
            let Some((_, result)) = line.rsplit_once(" = ") else { continue };
            let Some((call, file, data)) = begun.remove(thread).filter(|_| !result.starts_with(['-', '?']))
            else {
                continue;
            };
            match file.rsplit_once('/') {
                None if call == "recvfrom" && strings(line).starts_with(b"POST ") => {
                    drop(requests.insert(file, strings(line)))
                }
                None => {}
                Some(_) if WRITES.contains(&call) => unsynced.entry(file).or_default().extend(data),
                // It is about to be renamed, which takes a sync of its folder.
                Some((folder, name)) if name.ends_with(".new") => {
                    unsynced.entry(folder.into()).or_default().extend(data)
                }
                Some(_) => trace.durable.extend(data),
            }
        }
        trace
    }
}

/// Of a line such as `fsync(7<\x2f\x61>) = 0`.
fn call_and_file(line: &str) -> Option<(&str, String)> {
    let (call, rest) = line.split_once('(').filter(|_| !line.starts_with('<'))?;
    let file = rest.split_once('<')?.1.split_once('>')?.0;
    Some((call, if file.starts_with('\\') { String::from_utf8(unescape(file)).ok()? } else { file.into() }))
}

fn strings(line: &str) -> Vec<u8> {
    line.split('"').skip(1).step_by(2).flat_map(unescape).collect()
}

fn unescape(text: &str) -> Vec<u8> {
    text.split("\\x").filter_map(|byte| u8::from_str_radix(byte, 16).ok()).collect()
}

#[test]
fn a_message_that_overtakes_a_sync_is_noticed() {
    let [write, begin, end, send] = [
        r#"1 pwrite64(7</s/db>, "\x61", 1, 0) = 1"#,
        "1 fdatasync(7</s/db> <unfinished ...>",
        "1 <... fdatasync resumed>) = 0 (DELAYED)",
        r#"2 sendto(9<socket:[4]>, "\x62", 1, 0, NULL, 0) = 1"#,
    ];
    let judge =
        |lines: &[&str]| Trace::read(&lines.join("\n")).was_synced_before(b"a", |sent| sent.bytes == b"b");
    assert_eq!(judge(&[write, begin, end, send]), Some(true));
    let (other_file, failure) = (begin.replace("db", "other"), end.replace("= 0", "= -1 EIO"));
    for lines in [
        [write, begin, send, end],
        [begin, end, write, send],
        [write, &other_file, end, send],
        [write, begin, &failure, send],
    ] {
        assert_eq!(judge(&lines), Some(false), "{lines:?}");
    }
    assert_eq!(judge(&[write, begin, end]), None);
}
