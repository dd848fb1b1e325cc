//! `deploy/demo`, as an ordinary user who has no cargo, cannot write the checkout, and has a broken
//! kubeconfig and proxy.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use rackwright_e2e::{binary, checkout, netns, wait_until};
use rackwright_sim::firmware::Component;

/// Relative, and awkward for shells and YAML.
const DIR: &str = "it's a demo";

struct User {
    root: tempfile::TempDir,
}

impl User {
    /// The real checkout and tools may be where this user cannot reach them, so it gets its own.
    fn new() -> Self {
        let user = Self { root: tempfile::tempdir().unwrap() };
        for folder in ["target/debug", "target/tools/bin", "home/.kube", "tmp"] {
            fs::create_dir_all(user.path(folder)).unwrap();
        }
        let deploy = checkout("deploy");
        succeed(Command::new("cp").arg("-r").arg(deploy).arg(user.root.path()));
        for name in ["rackwright-coordinator", "rackwright-agent", "rackwright-sim", "lcmctl"] {
            place(&binary(name), &user.path("target/debug").join(name));
        }
        for name in ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"] {
            let path = env::var_os("PATH").unwrap();
            let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.exists());
            let found = found.unwrap_or_else(|| panic!("{name} is missing; tests/run installs it"));
            place(&found, &user.path("target/tools/bin").join(name));
        }
        for name in ["config", "kuberc"] {
            fs::write(user.path("home/.kube").join(name), "{ garbage").unwrap();
        }
        succeed(Command::new("chmod").args(["-R", "a+rX"]).arg(user.root.path()));
        for folder in ["home", "tmp"] {
            fs::set_permissions(user.path(folder), fs::Permissions::from_mode(0o777)).unwrap();
        }
        user
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        // The test may itself have been started with SIGINT ignored, which a shell cannot undo.
        let mut command = Command::new("env");
        command.arg("--default-signal=INT");
        // An ordinary user's namespace maps that user alone, who is unprivileged already.
        if !fs::read_to_string("/proc/self/uid_map").unwrap().trim_end().ends_with(" 1") {
            command.args(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]);
        }
        command.arg(program.as_ref()).current_dir(self.path("home")).stdin(Stdio::null()).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.env("KUBECONFIG", self.path("home/.kube/config"));
        for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
            command.env(name, "http://127.0.0.1:9");
        }
        command
    }

    fn demo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(self.path("deploy/demo"));
        command.args(arguments).env("DEMO_BINARIES", self.path("target/debug"));
        command
    }

    /// Runs a POSIX shell script with the demo's environment.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        succeed(self.command("sh").arg("-ec").arg(format!(". \"./{DIR}/env\"\n{script}")))
    }

    /// Starts a demo in the foreground, in a process group of its own, and reads up to `line`.
    fn foreground(&self, line: &str) -> Child {
        let mut child = self.demo(&[]).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|shown| shown.unwrap().contains(line)), "the demo ended before {line:?}");
        child
    }
}

fn place(from: &Path, to: &Path) {
    let from = from.canonicalize().unwrap();
    // A link shares its mode with the original, which must not change.
    let is_public = fs::metadata(&from).unwrap().permissions().mode() & 0o555 == 0o555;
    if !is_public || fs::hard_link(&from, to).is_err() {
        succeed(Command::new("cp").arg(from).arg(to));
    }
}

/// Returns only once nothing holds the command's output open any more.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    assert!(status.success(), "{command:?}: {status}\n{stdout}\n{stderr}");
    stdout.into_owned()
}

#[track_caller]
fn refused(command: &mut Command, reason: &str) {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && complaint.contains(reason), "{command:?}: {complaint}");
}

/// The ids and command lines of all live processes in the test's PID namespace, but its init and the test.
fn processes() -> Vec<(Pid, String)> {
    let process = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let line = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
        (id.as_raw() != 1 && id != Pid::this() && !line.is_empty()).then_some((id, line))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect()
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().try_into().unwrap())
}

#[test]
fn a_detached_demo_can_be_used_stopped_and_started_again() {
    if !netns::enter() {
        return;
    }
    let user = User::new();
    let (detach, stop) = (["--detach", "--dir", DIR], ["--stop", "--dir", DIR]);
    let shown = succeed(&mut user.demo(&detach));
    let count = |script: &str, value: &str| user.sh(script).lines().filter(|line| *line == value).count();
    let ready = r#"kubectl get oob -o 'custom-columns=:.status.conditions[?(@.type=="Ready")].status'"#;
    let states = "kubectl get bmh -o custom-columns=:.status.provisioning.state";
    assert_eq!(count(ready, "True"), 24);
    assert_eq!(count("kubectl get oob -o custom-columns=:.spec.approved", "true"), 24);
    assert_eq!((count(states, "provisioned"), count(states, "available")), (4, 20));
    let servers = user.sh("lcmctl servers");
    assert_eq!([" demo-1 ", " demo-2 "].map(|rack| servers.matches(rack).count()), [12, 12], "{servers}");
    refused(&mut user.demo(&detach), "a demo is running");

    let truth = || -> Vec<rackwright_sim::Truth> {
        let url = user.sh("printf %s \"${DEMO_IMAGE_URL%/images/*}/servers\"");
        let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        client.get(url).call().unwrap().body_mut().read_json().unwrap()
    };
    wait_until("four hosts to boot with their user data", || {
        truth().into_iter().filter_map(|it| it.user_data).filter(|it| it.contains("#cloud-config")).count()
            == 4
    });
    let updated = |rack: &str| -> Vec<u32> {
        let servers = truth().into_iter().filter(|it| it.rack == rack && !it.firmware.images.is_empty());
        let checked = servers.inspect(|rackwright_sim::Truth { firmware, .. }| {
            assert_eq!((firmware.images.len(), &*firmware.running[&Component::Bios]), (1, "2.5.0"));
            assert_eq!(firmware.interruptions, []);
        });
        checked.map(|server| server.index).collect()
    };
    // The last of each rack speaks only IPMI.
    assert_eq!([updated("demo-1"), updated("demo-2")], [(0..11).collect(), vec![]]);
    assert!(shown.contains("Machines: 24 (11 current, 0 outdated, 11 drifted, 2 unknown)"), "{shown}");

    let suggestions = &shown[shown.find("Look around").unwrap()..];
    let commands: Vec<_> = suggestions.lines().filter(|line| line.starts_with("    ")).collect();
    let tried = succeed(user.command("sh").arg("-ec").arg(commands.join("\n")));
    assert!(tried.contains("Machines: 24 selected, 11 to update"), "{tried}");
    assert_eq!(updated("demo-2"), [0, 5, 10], "the Dells");
    wait_until("one install, one wipe and one power-on", || {
        (count(states, "provisioned"), count(states, "available")) == (4, 20)
            && count("kubectl get oob -o custom-columns=:.status.power", "On") == 5
    });
    user.sh(r#"
        host=$(lcmctl servers | grep ' demo-1 .* available' | head -n 1 | cut -d ' ' -f 1)
        kubectl patch bmh "$host" --type merge \
            -p '{"spec": {"image": {"url": "'$DEMO_IMAGE_URL'", "checksum": "'$DEMO_IMAGE_SHA256'"}}}'
        kubectl wait bmh "$host" --for 'jsonpath={.status.provisioning.state}=provisioned' --timeout 2m"#);

    succeed(&mut user.demo(&stop));
    assert_eq!(processes(), []);
    assert_eq!(fs::read_dir(user.path("home/.kube")).unwrap().count(), 2, "it wrote to ~/.kube");

    // A process that has since been given a recorded id is not the demo's.
    let mut bystander = user.command("cat").stdin(Stdio::piped()).spawn().unwrap();
    let record = user.path("home").join(DIR).join("run/coordinator");
    let recorded = fs::read_to_string(&record).unwrap();
    fs::write(&record, format!("{} {}", bystander.id(), recorded.split_once(' ').unwrap().1)).unwrap();
    succeed(&mut user.demo(&stop));
    assert!(bystander.wait().unwrap().success());

    // Without DEMO_BINARIES, it finds the checkout's build.
    succeed(user.demo(&detach).env_remove("DEMO_BINARIES"));
    assert_eq!(count(states, "provisioned"), 4);
    succeed(&mut user.demo(&stop));
    assert_eq!(processes(), []);
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn two_demos_run_side_by_side_and_ctrl_c_leaves_nothing() {
    if !netns::enter() {
        return;
    }
    let user = User::new();
    let mut toured = user.foreground("Ctrl-C ends the demo");
    let mut touring = user.foreground("Installing an image");
    // The second one's tour may just have ended.
    for (demo, codes) in [(&mut touring, &[130, 0][..]), (&mut toured, &[0])] {
        killpg(pid(demo), Signal::SIGINT).unwrap();
        let status = demo.wait().unwrap();
        assert!(status.code().is_some_and(|code| codes.contains(&code)), "{status}");
    }
    assert_eq!(processes(), []);
    assert_eq!(fs::read_dir(user.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_failure_or_sigkill_leaves_no_process() {
    if !netns::enter() {
        return;
    }
    let user = User::new();
    let mut demo = user.foreground("Starting the coordinator");
    wait_until("etcd", || processes().iter().any(|(_, line)| line.contains("/etcd ")));
    kill(pid(&demo), Signal::SIGKILL).unwrap();
    demo.wait().unwrap();
    wait_until("the services to follow the demo", || processes().is_empty());

    let coordinator = user.path("target/debug/rackwright-coordinator");
    fs::remove_file(&coordinator).unwrap();
    let script = r#"printf '#!/bin/sh\necho out of order; exit 1' >"$0"; chmod 755 "$0""#;
    succeed(Command::new("sh").args(["-c", script]).arg(coordinator));
    refused(&mut user.demo(&["--detach", "--dir", DIR]), "out of order");
    assert_eq!(processes(), []);
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    if !netns::enter() {
        return;
    }
    let user = User::new();
    fs::write(user.path("home/env"), "mine").unwrap();
    refused(&mut user.demo(&["--detach", "--dir", "."]), "not a demo's");
    refused(&mut user.demo(&["--stop", "--dir", "."]), "not the folder of a demo");
    refused(&mut user.demo(&["--dir", "a:b"]), "colon");
    refused(&mut user.demo(&["--stop"]), "--stop needs --dir");
    assert_eq!(fs::read_to_string(user.path("home/env")).unwrap(), "mine");
    assert_eq!(fs::read_dir(user.path("home")).unwrap().count(), 2);
}
