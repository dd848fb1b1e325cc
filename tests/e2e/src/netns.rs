//! Private networks for tests that scan addresses or answer DHCP.

use std::{
    env,
    ffi::OsStr,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
};

use rackwright_protocol::Mac;

const INSIDE: &str = "RACKWRIGHT_TEST_NAMESPACE";

/// Runs the calling test again in new network, mount and PID namespaces, with loopback and no route out.
///
/// Returns true in there. Outside, it returns false once the test has passed in there:
///
/// ```no_run
/// if !rackwright_e2e::netns::enter() {
///     return;
/// }
/// ```
pub fn enter() -> bool {
    if is_inside() {
        ip(&["link", "set", "lo", "up"]);
        return true;
    }
    let thread = thread::current();
    let test =
        thread.name().filter(|name| *name != "main").expect("call netns::enter on the test's own thread");
    let mut command = again();
    command.args([test, "--exact", "--nocapture", "--include-ignored"]);
    let (output, input) = std::io::pipe().unwrap();
    command.arg("--color=never").stdin(Stdio::null()).stdout(input.try_clone().unwrap()).stderr(input);
    let mut child = spawn(&mut command);
    // It holds the pipe open.
    drop(command);

    let mut passed = false;
    for line in BufReader::new(output).split(b'\n') {
        let line = String::from_utf8_lossy(&line.unwrap()).into_owned();
        passed |= line.starts_with("test result: ok. 1 passed;");
        println!("| {line}");
    }
    let status = child.wait().unwrap();
    assert!(
        status.success() && passed,
        "{test} did not pass in its namespace ({status}); its output is above"
    );
    false
}

/// A command that runs this program in such namespaces.
pub fn again() -> Command {
    let mut command = Command::new("setpriv");
    command.args([
        "--pdeathsig",
        "KILL",
        "unshare",
        "--net",
        "--mount",
        "--pid",
        "--mount-proc",
        "--kill-child",
    ]);
    if !nix::unistd::geteuid().is_root() {
        command.arg("--map-root-user");
    }
    // The shell stays as PID 1 to reap orphans. A fresh sysfs shows this network's interfaces, where allowed.
    command.args(["sh", "-c", r#"mount -t sysfs sysfs /sys; "$@"; exit $?"#, "sh"]);
    command.env(INSIDE, "1").env("PATH", format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap_or_default()));
    command.arg(env::current_exe().unwrap());
    command
}

/// Whether this is the test's second run, in its namespaces.
pub fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Makes a bridge on which the test's own namespace has `addresses`, such as `192.0.2.1/24`.
pub fn bridge(name: &str, addresses: &[&str]) {
    // Without an address of its own, a bridge takes a port's and changes it as ports come and go.
    let [a, b, c, d] =
        name.bytes().fold(0u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())).to_be_bytes();
    ip(&["link", "add", name, "address", &Mac([0x02, 0xbb, a, b, c, d]).to_string(), "up", "type", "bridge"]);
    for address in addresses {
        ip(&["address", "add", address, "brd", "+", "dev", name]);
    }
}

/// Runs `ip` in the test's namespace.
pub fn ip(arguments: &[&str]) {
    assert!(is_inside(), "call netns::enter first: this would change the machine's own network");
    run(Command::new("ip").args(arguments));
}

/// Another machine on a bridge: a nested network namespace with a MAC and an address of its own.
pub struct Node {
    /// Keeps the namespace alive until its standard input closes.
    holder: Child,
}

impl Node {
    /// `address` has a prefix length, as in `192.0.2.10/24`.
    pub fn new(bridge: &str, mac: Mac, address: &str) -> Self {
        let mut holder = spawn(
            Command::new("unshare")
                .args(["--net", "sh", "-c", "echo; read _"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped()),
        );
        let ready = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        let node = Self { holder };
        assert!(ready.is_some(), "cannot make a nested network namespace; call netns::enter first");

        run(node.command("ip").args(["link", "set", "lo", "up"]));
        node.plug("eth0", bridge, mac, address);
        node
    }

    /// Makes this node a router between its first bridge and another.
    pub fn route_to(&self, bridge: &str, mac: Mac, address: &str) {
        self.plug("eth1", bridge, mac, address);
        run(self.command("sh").args(["-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"]));
    }

    fn plug(&self, nic: &str, bridge: &str, mac: Mac, address: &str) {
        let (pid, mac) = (self.holder.id().to_string(), mac.to_string());
        let port = format!("n{pid}{nic}");
        ip(&["link", "add", &port, "type", "veth", "peer", "name", nic, "address", &mac, "netns", &pid]);
        ip(&["link", "set", &port, "master", bridge, "up"]);
        run(self.command("ip").args(["address", "add", address, "brd", "+", "dev", nic]));
        run(self.command("ip").args(["link", "set", nic, "up"]));
    }

    /// A command that runs on this node. The child's id is the program's own.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/proc/{}/ns/net", self.holder.id())).arg(program);
        command
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        self.holder.wait().ok();
    }
}

pub(crate) fn spawn(command: &mut Command) -> Child {
    command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}; tests/run installs it"))
}

pub(crate) fn run(command: &mut Command) {
    let output = spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped())).wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
}

#[cfg(test)]
mod tests {
    use std::{fs, net::TcpStream};

    use super::*;

    #[test]
    fn a_node_has_its_own_mac_and_there_is_no_route_out() {
        if !enter() {
            return;
        }
        bridge("lan", &["192.0.2.1/24"]);
        let _node = Node::new("lan", Mac([2, 0, 0, 0, 0, 7]), "192.0.2.7/24");
        let refusal = TcpStream::connect("192.0.2.7:9").unwrap_err();
        assert_eq!(refusal.kind(), std::io::ErrorKind::ConnectionRefused);
        assert!(fs::read_to_string("/proc/net/arp").unwrap().contains("02:00:00:00:00:07"));
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert_eq!(routes.lines().skip(1).count(), 1, "{routes}");
    }

    #[test]
    fn a_failure_inside_is_a_failure_outside() {
        if is_inside() {
            panic!("this failure is expected");
        }
        assert!(std::panic::catch_unwind(enter).is_err());
    }
}
