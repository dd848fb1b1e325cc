//! What stands behind a VIP: a second real API server, and a stand-in for RKE2's supervisor.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    thread,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use crate::{Lab, Process, netns};

/// The CAs have keys in SEC 1, as RKE2's do.
const PKI: &str = r#"set -e
for name in server-ca client-ca server; do openssl ecparam -name prime256v1 -genkey -noout -out $name.key; done
for name in server-ca client-ca; do openssl req -x509 -key $name.key -subj /CN=$name -out $name.crt; done
openssl req -x509 -key server.key -subj /CN=server -CA server-ca.crt -CAkey server-ca.key -out server.crt \
    -addext subjectAltName=IP:$1 -addext basicConstraints=CA:FALSE"#;

pub fn start(lab: &Lab, vip: &str, token: &str) -> [Process; 3] {
    let dir = lab.path("guest");
    fs::create_dir(&dir).unwrap();
    lab.run(Command::new("sh").args(["-c", PKI, "sh", vip]).current_dir(&dir), "").unwrap();
    netns::ip(&["address", "add", vip, "dev", "lo"]);

    let file = |name| json!({"Content": STANDARD.encode(fs::read(dir.join(name)).unwrap())});
    let body = json!({"ServerCA": file("server-ca.crt"), "ClientCA": file("client-ca.crt"), "ClientCAKey": file("client-ca.key")});
    let login = format!("Basic {}", STANDARD.encode(format!("server:{token}")));
    let listener = TcpListener::bind("127.0.0.1:19345").unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let is_right =
                head.first().is_some_and(|line| line.starts_with("GET /v1-rke2/server-bootstrap "))
                    && head.iter().any(|line| line.ends_with(&login));
            let (status, body) = if is_right { (200, body.to_string()) } else { (401, String::new()) };
            write!(
                stream,
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len()
            )
            .ok();
        }
    });

    let dir = dir.display();
    [
        format!(
            "etcd --data-dir={dir}/etcd --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 \
             --listen-peer-urls=http://127.0.0.1:2380"
        ),
        format!(
            "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address={vip} --advertise-address={vip} --secure-port=6443 \
             --tls-cert-file={dir}/server.crt --tls-private-key-file={dir}/server.key --client-ca-file={dir}/client-ca.crt \
             --authorization-mode=RBAC --anonymous-auth=false --endpoint-reconciler-type=none --service-account-issuer=https://a.invalid \
             --service-account-key-file={dir}/server.key --service-account-signing-key-file={dir}/server.key"
        ),
        format!(
            "socat OPENSSL-LISTEN:9345,bind={vip},reuseaddr,fork,verify=0,cert={dir}/server.crt,key={dir}/server.key TCP:127.0.0.1:19345"
        ),
    ]
    .map(|line| {
        let (program, arguments) = line.split_once(' ').unwrap();
        Process::spawn(lab.path(&format!("guest/{program}.log")), Command::new(program).args(arguments.split(' ')))
    })
}

/// Registers a Node as its kubelet would, through the kubeconfig that the coordinator made.
pub fn register(lab: &Lab, kubeconfig: &str, name: &str, ready: &str) {
    fs::write(lab.path("guest/kubeconfig"), kubeconfig).unwrap();
    let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status});
    let kubectl = |arguments: &[&str]| {
        let mut command = Command::new("kubectl");
        command.arg("--kubeconfig").arg(lab.path("guest/kubeconfig")).args(arguments);
        lab.run(command.args(["--validate=false", "-f", "-"]), &node.to_string())
    };
    kubectl(&["create"]).or_else(|_| kubectl(&["replace", "--subresource=status"])).unwrap();
}
