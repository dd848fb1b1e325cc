//! `lcmctl console`, through coordinator and agent to the simulator's hosts, which echo.

use std::{
    fs::{self, File},
    io::Write,
    process::{Child, Command, Stdio},
};

use nix::{
    pty::openpty,
    sys::{
        signal::{Signal, kill},
        termios::{LocalFlags, tcgetattr},
    },
    unistd::Pid,
};
use rackwright_e2e::{Lab, Process, SimRack, binary, netns, wait_for, wait_until};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, Issuer, KeyPair};
use serde_json::json;

fn start() -> (Lab, String) {
    let lab = Lab::start(&[]);
    let admin = format!("--token={}", lab.admin_token());
    (lab, admin)
}

fn console(lab: &Lab, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary("lcmctl"));
    command.args(["console", "--server=https://127.0.0.1:8443", "--ca"]).arg(lab.ca_file());
    command.args(arguments).env("NO_PROXY", "*");
    command
}

/// What the host says to piped input.
fn pipe(lab: &Lab, arguments: &[&str], input: &str) -> Result<String, String> {
    lab.run(&mut console(lab, arguments), input)
}

/// A client that stays, with all that it prints in a file.
struct Held<'a>(&'a Lab, Child);

impl<'a> Held<'a> {
    fn new(lab: &'a Lab, mut command: Command, input: impl Into<Stdio>) -> Self {
        let shown = File::create(lab.path("shown")).unwrap();
        Self(lab, command.stdin(input).stdout(shown.try_clone().unwrap()).stderr(shown).spawn().unwrap())
    }

    fn echoing(lab: &'a Lab, command: Command) -> Self {
        let held = Self::new(lab, command, Stdio::piped());
        held.1.stdin.as_ref().unwrap().write_all(b"marco").unwrap();
        held.shows("marco");
        held
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        wait_until(text, || fs::read_to_string(self.0.path("shown")).unwrap().contains(text));
    }

    fn succeeds(mut self) -> bool {
        wait_for("the client to end", || self.1.try_wait().unwrap()).success()
    }
}

/// Flags for a client certificate from the standalone cluster's CA, or from one that only has its name.
fn certificate(lab: &Lab, user: &str, group: &str, genuine: bool) -> [String; 2] {
    let read = |file| fs::read_to_string(lab.path(file)).unwrap();
    let signer = if genuine { KeyPair::from_pem(&read("cluster/pki/ca.key")) } else { KeyPair::generate() };
    let issuer = Issuer::from_ca_cert_pem(&read("cluster/pki/ca.crt"), signer.unwrap()).unwrap();
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, user);
    params.distinguished_name.push(DnType::OrganizationName, group);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    let pems =
        [("certificate", params.signed_by(&key, &issuer).unwrap().pem()), ("key", key.serialize_pem())];
    pems.map(|(flag, pem)| {
        let path = lab.path(&format!("{user}.{flag}"));
        fs::write(&path, pem).unwrap();
        format!("--{flag}={}", path.display())
    })
}

/// As the agent's own account on the first server.
fn ipmitool(lab: &Lab, rack: &SimRack, arguments: &str) -> Command {
    let truth = rack.truth(0);
    let account = truth.accounts.last().unwrap();
    fs::write(lab.path("password"), &account.password).unwrap();
    let mut command = Command::new("ipmitool");
    command.args(["-I", "lanplus", "-H", &truth.bmc_address.unwrap().to_string(), "-U", &account.username]);
    command.arg("-f").arg(lab.path("password")).args(arguments.split(' '));
    command
}

#[test]
fn a_console_carries_bytes_for_those_with_the_right_and_leaves_no_session() {
    if !netns::enter() {
        return;
    }
    let (lab, admin) = start();
    let (rack, mut agent) = SimRack::available(&lab, 2, json!({"ipmiPort": 623}));
    let (name, truth) = (rack.server(0), rack.truth(0));
    let no_session = || drop(rack.wait(0, "no IPMI session", |truth| truth.ipmi_sessions == 0));
    lab.wait_converged("rack-1");

    // More than a frame, a payload and the host's buffer hold, with the escape key, which a pipe passes on.
    let text: String = (0..1500).map(|line| format!("\x1d\0é\r\n{line}")).collect();
    assert!(pipe(&lab, &[&admin, &truth.serial], &text).unwrap() == text);
    assert_eq!(rack.truth(0).ipmi_sessions, 0);
    assert!(pipe(&lab, &[&admin, "nobody"], "").unwrap_err().contains("no server has"));

    assert!(pipe(&lab, &["--token=wrong", &name], "").unwrap_err().contains("401"));
    let url = format!("https://127.0.0.1:8443/api/v1/servers/default/{name}/console");
    let bare = lab.run(Command::new("curl").args(["-sk", "--noproxy", "*", &url]), "").unwrap();
    assert!(bare.contains("401"), "{bare}");

    lab.coordinator.wait_for_log("the cluster's client certificates");
    let rule = json!({"apiGroups": ["ironcore.dev"], "resources": ["oobs/console"], "resourceNames": [name], "verbs": ["create"]});
    lab.apply(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "console"}, "rules": [rule]}));
    lab.kubectl(&["create", "rolebinding", "console", "--role=console", "--group=on-call"]);
    let with = |[certificate, key]: &[String; 2], server: &str| {
        pipe(&lab, &[certificate, key, "-n", "default", server], "hello")
    };
    let operator = certificate(&lab, "operator", "on-call", true);
    assert_eq!(wait_for("the role to hold", || with(&operator, &name).ok()), "hello");
    let guest = certificate(&lab, "guest", "guests", true);
    for refusal in [with(&operator, &rack.server(1)), with(&guest, &name)].map(Result::unwrap_err) {
        assert!(refusal.contains("403") && refusal.contains("create oobs/console"), "{refusal}");
    }
    let foreign = with(&certificate(&lab, "foreigner", "on-call", false), &name).unwrap_err();
    assert!(foreign.contains("cannot reach the coordinator"), "{foreign}");
    wait_until("an Event", || lab.kubectl(&["get", "events"]).contains("operator opened the serial console"));

    // A second console is refused, that of a neighbour is not, and a client that dies frees its own.
    let hold = || Held::echoing(&lab, console(&lab, &[&admin, &truth.bmc_address.unwrap().to_string()]));
    let mut held = hold();
    assert!(pipe(&lab, &[&admin, &name], "").unwrap_err().contains("already open"));
    assert_eq!(pipe(&lab, &[&admin, &rack.server(1)], "next door").unwrap(), "next door");
    assert_eq!(rack.truth(0).ipmi_sessions, 1);
    held.1.kill().unwrap();
    assert!(!held.succeeds());
    no_session();

    for by_signal in [false, true] {
        let terminal = openpty(None, None).unwrap();
        let before = tcgetattr(&terminal.slave).unwrap();
        let held = Held::new(&lab, console(&lab, &[&admin, &name]), terminal.slave.try_clone().unwrap());
        held.shows("Ctrl-] leaves");
        assert!(!tcgetattr(&terminal.slave).unwrap().local_flags.contains(LocalFlags::ICANON));
        let mut keyboard = File::from(terminal.master);
        keyboard.write_all(b"a\x03b").unwrap();
        held.shows("a\x03b");
        if by_signal {
            kill(Pid::from_raw(held.1.id().cast_signed()), Signal::SIGTERM).unwrap();
        } else {
            keyboard.write_all(b"\x1d").unwrap();
        }
        assert!(held.succeeds());
        assert_eq!(tcgetattr(&terminal.slave).unwrap(), before);
        assert_eq!(rack.truth(0).ipmi_sessions, 0);
    }

    let held = hold();
    agent.stop();
    held.shows("the console ended");
    assert!(!held.succeeds());
    // Sooner than the BMC would drop an idle session.
    assert_eq!((rack.truth(0).ipmi_sessions, rack.truth(0).failed_logins), (0, 0));
}

#[test]
fn a_console_yields_to_other_users_the_racks_networks_and_the_login_budget() {
    if !netns::enter() {
        return;
    }
    let (lab, admin) = start();
    let (rack, _agent) = SimRack::available(&lab, 2, json!({"ipmiPort": 623}));
    let name = rack.server(0);
    lab.wait_converged("rack-1");

    let mut theirs = Held::echoing(&lab, ipmitool(&lab, &rack, "sol activate"));
    assert!(pipe(&lab, &[&admin, &name], "").unwrap_err().contains("in use by another session"));
    assert_eq!(rack.truth(0).ipmi_sessions, 1);
    theirs.1.stdin.as_ref().unwrap().write_all(b"polo").unwrap();
    theirs.shows("polo");
    theirs.1.kill().unwrap();
    assert!(!theirs.succeeds());

    // Set User Access: the account keeps Redfish and loses IPMI.
    let users = lab.run(&mut ipmitool(&lab, &rack, "-c user list 1"), "").unwrap();
    let own = format!(",{},", rack.truth(0).accounts.last().unwrap().username);
    let (slot, _) = users.lines().find_map(|line| line.split_once(&own)).unwrap();
    lab.run(&mut ipmitool(&lab, &rack, &format!("raw 6 0x43 0x81 {slot} 4")), "").unwrap();
    let refusals = [(); 3].map(|()| pipe(&lab, &[&admin, &name], "").unwrap_err());
    assert!(refusals[0].contains("rejected"), "{refusals:?}");
    assert!(refusals[1..].iter().all(|refusal| refusal.contains("lock the account")), "{refusals:?}");
    let changes = rack.truth(0).led_changes;
    lab.patch("oob", &name, json!({"locatorLED": "Blinking"}));
    assert!(rack.wait(0, "its worker to carry on", |truth| truth.led_changes > changes).failed_logins <= 1);

    let held = Held::echoing(&lab, console(&lab, &[&admin, &rack.server(1)]));
    lab.patch("rack", "rack-1", json!({"oob": {"cidrs": ["127.1.1.32/27"]}}));
    held.shows("spec.oob.cidrs");
    assert!(!held.succeeds());
    assert_eq!(rack.truth(1).ipmi_sessions, 1, "not even a logout may go there");
}

#[test]
fn tokens_alone_work_while_the_client_ca_cannot_be_read() {
    if !netns::enter() {
        return;
    }
    let (lab, _) = start();
    let kubectl = |line: &str| lab.kubectl(&line.split(' ').collect::<Vec<_>>());
    let account = "--serviceaccount=default:limited";
    kubectl("create serviceaccount limited");
    kubectl(&format!("-n rackwright-system create rolebinding own --clusterrole=cluster-admin {account}"));
    kubectl(&format!("create clusterrolebinding reviews --clusterrole=system:auth-delegator {account}"));
    let token = lab.admin_token();
    let kubeconfig = fs::read_to_string(lab.path("cluster/kubeconfig")).unwrap();
    fs::write(lab.path("limited"), kubeconfig.replace(&token, &kubectl("create token limited"))).unwrap();
    let mut command = Command::new(binary("rackwright-coordinator"));
    command.args(["--agent-listen=127.0.0.1:7444", "--api-listen=127.0.0.1:8445", "--kubeconfig"]);
    let limited =
        Process::spawn(lab.path("limited.log"), command.arg(lab.path("limited"))).that_may_be_refused();
    limited.wait_for_log("only bearer tokens");

    let status = |flags: &[&str]| {
        let mut curl = Command::new("curl");
        curl.args(["-sk", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}"]).args(flags);
        lab.run(curl.arg("https://127.0.0.1:8445/metrics"), "").unwrap()
    };
    let [certificate, key] = certificate(&lab, "root", "system:masters", true);
    let path = |flag: &str| flag.split_once('=').unwrap().1.to_owned();
    let by_certificate = || status(&["--cert", &path(&certificate), "--key", &path(&key)]);
    assert_eq!([status(&["--oauth2-bearer", &token]), by_certificate()], ["200", "401"]);
    let role = "--role=extension-apiserver-authentication-reader";
    kubectl(&format!("-n kube-system create rolebinding reader {role} {account}"));
    wait_until("the certificate to be taken", || by_certificate() == "200");
}
