//! Outside programs, free ports and waiting.

use std::{
    net::SocketAddr,
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use rackwright_protocol::bmc::Credentials;

pub fn admin() -> Credentials {
    Credentials::new("admin", "labpass")
}

pub fn free_tcp_address() -> SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

pub fn free_udp_address() -> SocketAddr {
    std::net::UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// An outside program that ends with the test.
pub struct Program(Child);

impl Program {
    pub fn start(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Self(
            child.unwrap_or_else(|error| {
                panic!("{:?}: {error}; tests/run installs it", command.get_program())
            }),
        )
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The standard output of an outside program, if it succeeds.
pub async fn output(command: &mut tokio::process::Command) -> Option<String> {
    let program = command.as_std().get_program().to_owned();
    let output =
        command.output().await.unwrap_or_else(|error| panic!("{program:?}: {error}; tests/run installs it"));
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), wait)
        .await
        .unwrap_or_else(|_| panic!("waited in vain until {what}"));
}

pub async fn openssl(folder: &Path, arguments: &str) -> String {
    output(tokio::process::Command::new("openssl").current_dir(folder).args(arguments.split(' ')))
        .await
        .unwrap()
}
