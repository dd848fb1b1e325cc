//! The real programs, driven with kubectl and curl.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    os::unix::fs::{MetadataExt, symlink},
    path::Path,
    process::{self, Child, Stdio},
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpgid},
};
use rackwright_standalone::{ControlPlane, Error};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{process::Command, time::timeout};

use crate::support::{on_path, outcome, write_script};

const OWNER_DIR: &str = "RACKWRIGHT_TEST_CONTROL_PLANE";

async fn kubectl(kubeconfig: &Path, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(on_path("kubectl"));
    command.arg("--kubeconfig").arg(kubeconfig).arg("--cache-dir").arg(kubeconfig.with_file_name("cache"));
    outcome(command.args(arguments.split(' ')).output().await.unwrap())
}

async fn curl(dir: &Path, url: &str, options: &[&str]) -> Result<String, String> {
    let mut command = Command::new(on_path("curl"));
    command
        .current_dir(dir)
        .args(["-q", "-fksS", "--http1.1", "--noproxy", "*", "--max-time", "60", url])
        .args(options);
    outcome(command.output().await.unwrap())
}

async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

fn port(dir: &Path, name: &str) -> u16 {
    let ports: Value = serde_json::from_slice(&fs::read(dir.join("ports.json")).unwrap()).unwrap();
    ports[name].as_u64().unwrap().try_into().unwrap()
}

/// The processes whose arguments name a file in this folder.
fn children(dir: &Path) -> Vec<Pid> {
    let needle = format!("={}/", dir.display());
    let ids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(|id| {
        fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.contains(&needle))
    })
    .map(Pid::from_raw)
    .collect()
}

#[tokio::test]
async fn it_is_private_and_survives_crashes_and_restarts() {
    let temp = TempDir::new().unwrap();
    let dir = &temp.path().join("a folder");
    // Its thread ends at once, which must not end the children.
    let (runtime, path) = (tokio::runtime::Handle::current(), dir.clone());
    let start =
        move || std::thread::spawn(move || runtime.block_on(ControlPlane::start(&path))).join().unwrap();
    let mut plane = tokio::task::spawn_blocking(start).await.unwrap().unwrap();
    let config = &temp.path().join("copy");
    fs::copy(plane.kubeconfig(), config).unwrap();
    kubectl(config, "create secret generic kept --from-literal=a=b").await.unwrap();

    assert!(matches!(ControlPlane::start(dir).await, Err(Error::Locked { .. })));
    let mode = |name| dir.join(name).metadata().unwrap().mode() & 0o777;
    assert_eq!([".", "kubeconfig", "admin-token"].map(mode), [0o700, 0o600, 0o600]);
    assert_eq!(children(dir).len(), 3);
    for child in children(dir) {
        assert_eq!(getpgid(Some(child)), Ok(child));
    }
    nobody_gets_in_without_credentials(dir, config).await;
    controllers_run(config).await;

    let victims = children(dir);
    for victim in &victims {
        kill(*victim, Signal::SIGKILL).unwrap();
    }
    let recovered = eventually("the programs are back", async || {
        let running = children(dir);
        running.len() == 3
            && running.iter().all(|child| !victims.contains(child))
            && kubectl(config, "get secret kept").await.is_ok()
    });
    let cancelled_often = async {
        loop {
            if let Ok(error) = timeout(Duration::from_millis(20), plane.supervise()).await {
                panic!("{error}");
            }
        }
    };
    tokio::select! { () = recovered => {}, () = cancelled_often => {} }
    plane.stop().await;
    assert_eq!(children(dir), []);

    let api_port = port(dir, "apiServer");
    let squatter = TcpListener::bind(("127.0.0.1", api_port)).unwrap();
    assert!(matches!(ControlPlane::start(dir).await, Err(Error::PortTaken { port, .. }) if port == api_port));

    // The remedy that the error names.
    fs::remove_file(dir.join("ports.json")).unwrap();
    let plane = ControlPlane::start(dir).await.unwrap();
    kubectl(plane.kubeconfig(), "get secret kept").await.unwrap();
    drop((plane, squatter));
    eventually("dropping it has ended the programs", async || children(dir).is_empty()).await;
}

async fn nobody_gets_in_without_credentials(dir: &Path, config: &Path) {
    for name in ["etcd", "etcdPeer"] {
        let url = format!("https://127.0.0.1:{}/version", port(dir, name));
        curl(dir, &url, &["--cert", "pki/etcd-client.pem"]).await.unwrap();
        curl(dir, &url, &["--cert", "pki/kube-apiserver.pem"]).await.unwrap_err();
        curl(dir, &url, &[]).await.unwrap_err();
        curl(dir, &url.replace("https", "http"), &[]).await.unwrap_err();
    }
    let api = format!("https://127.0.0.1:{}", port(dir, "apiServer"));
    assert!(curl(dir, &format!("{api}/version"), &[]).await.unwrap_err().contains("401"));
    assert!(kubectl(config, "get secrets --as=nobody").await.unwrap_err().contains("Forbidden"));

    let token = fs::read_to_string(dir.join("admin-token")).unwrap();
    let review = serde_json::json!({"spec": {"token": token}}).to_string();
    let url = format!("{api}/apis/authentication.k8s.io/v1/tokenreviews");
    let options = ["--oauth2-bearer", &token, "-H", "Content-Type: application/json", "-d", &review];
    let review: Value = serde_json::from_str(&curl(dir, &url, &options).await.unwrap()).unwrap();
    assert_eq!(review["status"]["user"]["groups"][0], "system:masters");
}

async fn controllers_run(config: &Path) {
    let run = async |arguments: &str| kubectl(config, arguments).await;
    run("create namespace doomed").await.unwrap();
    eventually("a service account appears", async || {
        run("-n doomed get serviceaccount default").await.is_ok()
    })
    .await;
    let token = run("-n doomed create token default").await.unwrap();
    let user = run(&format!("--token={token} auth whoami")).await.unwrap();
    assert!(user.contains("system:serviceaccount:doomed:default"), "{user}");

    // These deletions finish only when the garbage collector and the namespace controller have acted.
    run("create configmap owner").await.unwrap();
    run("delete configmap owner --cascade=foreground --timeout=180s").await.unwrap();
    run("delete namespace doomed --timeout=180s").await.unwrap();
    assert!(run("get clusterrole view -o jsonpath={.rules}").await.unwrap().contains("configmaps"));
}

/// A process that owns a control plane, as a coordinator does. It is this test binary.
struct Owner(Child);

impl Owner {
    /// `Err` has the error that `start` returned.
    fn start(wrapper: &[&str], dir: &Path, path: &Path) -> Result<Self, String> {
        let child = process::Command::new(on_path("env"))
            .args(wrapper)
            .arg(env::current_exe().unwrap())
            .args(["--exact", "control_plane::owner", "--ignored", "--nocapture"])
            .envs([(OWNER_DIR, dir), ("PATH", path), ("ETCD_NAME", Path::new("not-ours"))])
            .stdout(Stdio::piped())
            .spawn();
        let mut owner = Self(child.unwrap());
        match owner.next_report() {
            report if report == "ready" => Ok(owner),
            report => Err(report),
        }
    }

    fn next_report(&mut self) -> String {
        // Byte by byte, so that no later report is lost with the buffer.
        let mut lines =
            BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        lines.find_map(|line| Some(line.split_once("report: ")?.1.to_owned())).unwrap()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
#[ignore = "the body of the process that other tests start"]
async fn owner() {
    let Some(dir) = env::var_os(OWNER_DIR) else { return };
    let error = match ControlPlane::start(dir.as_ref()).await {
        Ok(mut plane) => {
            println!("report: ready");
            plane.supervise().await
        }
        Err(error) => error,
    };
    println!("report: {:?}", error.to_string());
}

/// A folder for PATH, with links to these programs.
fn links(temp: &TempDir, programs: &[&str]) -> std::path::PathBuf {
    let bin = temp.path().join("bin");
    fs::create_dir_all(&bin).unwrap();
    for program in programs {
        symlink(on_path(program), bin.join(program)).unwrap();
    }
    bin
}

#[tokio::test]
async fn children_die_with_their_owner_and_a_restart_can_follow_at_once() {
    let temp = TempDir::new().unwrap();
    let (dir, bin) =
        (temp.path().join("state"), links(&temp, &["etcd", "kube-apiserver", "kube-controller-manager"]));
    let mut first = Owner::start(&[], &dir, &bin).unwrap();
    let config = &temp.path().join("copy");
    fs::copy(dir.join("kubeconfig"), config).unwrap();
    kubectl(config, "create configmap kept").await.unwrap();

    first.0.kill().unwrap();
    let second = Owner::start(&[], &dir, &bin).unwrap();
    kubectl(config, "get configmap kept").await.unwrap();
    assert_eq!(children(&dir).len(), 3);
    drop(second);
    eventually("the children are gone", async || children(&dir).is_empty()).await;
}

#[test]
fn with_only_loopback_it_retries_a_lost_port_and_gives_up_on_a_program_that_keeps_dying() {
    let temp = TempDir::new().unwrap();
    let (dir, bin) = (temp.path().join("state"), links(&temp, &["etcd", "ip", "sh", "unshare"]));
    let error = Owner::start(&[], &dir, &bin).err().unwrap();
    assert!(error.contains("kube-apiserver is not on PATH; run deploy/install-kubernetes"), "{error}");

    // On its first run, the API server is sent to the port that etcd holds.
    let clash = r#"[ -e "$0.ran" ] || set -- "$@" "--secure-port=${1##*:}"; : >"$0.ran""#;
    write_script(
        &bin.join("kube-apiserver"),
        &format!("{clash}\nexec {:?} \"$@\"", on_path("kube-apiserver")),
    );
    write_script(&bin.join("kube-controller-manager"), "echo no luck today >&2; exit 3");
    let namespace = ["unshare", "-Urn", "sh", "-c", r#"ip link set lo up && exec "$0" "$@""#];
    let mut owner = Owner::start(&namespace, &dir, &bin).unwrap();
    let log = |program| fs::read_to_string(dir.join(format!("logs/{program}.log"))).unwrap();
    assert!(log("kube-apiserver").contains("address already in use"));

    let error = owner.next_report();
    assert!(
        error.contains("ended 6 times in a row (exit status: 3)") && error.contains("no luck today"),
        "{error}"
    );
    assert_eq!(log("kube-controller-manager").lines().count(), 6);
}
