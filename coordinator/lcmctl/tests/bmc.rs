//! `lcmctl bmc`, run as a user runs it.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
};

use serde_json::{Value, json};

fn inspect(url: &str, password: &[u8], more: &[&str]) -> Result<String, String> {
    run("inspect", url, password, more)
}

/// Standard output on success, else standard error.
fn run(command: &str, url: &str, password: &[u8], more: &[&str]) -> Result<String, String> {
    let mut child = Command::new(env!("CARGO_BIN_EXE_lcmctl"))
        .args(["bmc", command, url, "--username", "admin", "--password-stdin"])
        .args(more)
        .env("PATH", "/nonexistent")
        // A proxy would get the password, so these must be ignored. Nothing listens there.
        .envs(
            ["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, format!("http://{}", closed_port()))),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A bad argument ends the program before it reads.
    let _ = child.stdin.take().unwrap().write_all(password);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn closed_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// One host, behind Basic authentication for `admin` and `s3cret `, whose last character is a space.
fn small_bmc() -> String {
    fn answer(mut stream: TcpStream) {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let (status, body) = match head[0].trim_end_matches(" HTTP/1.1") {
            "GET /redfish/v1/" => (200, json!({"Systems": {"@odata.id": "/s"}})),
            _ if !head.iter().any(|line| line.ends_with("Basic YWRtaW46czNjcmV0IA==")) => (401, json!({})),
            "GET /s" => (200, json!({"Members": [{"@odata.id": "/s/1"}]})),
            "GET /s/1" => (
                200,
                json!({
                    "Model": "R1\u{1b}[2J", "SerialNumber": "Default string", "PowerState": "Off",
                    "UUID": "4C4C4544-004C-4C10-8056-C3C04F305233", "Actions": {"#ComputerSystem.Reset": {}},
                }),
            ),
            _ => (404, json!({})),
        };
        write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{body}").unwrap();
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().map_while(Result::ok).for_each(answer));
    url
}

#[test]
fn json_has_the_fixed_keys_whichever_way_the_password_ends() {
    let url = small_bmc();
    for password in ["s3cret ", "s3cret \n", "s3cret \r\n"] {
        let printed: Value =
            serde_json::from_str(&inspect(&url, password.as_bytes(), &["-o", "json"]).unwrap()).unwrap();
        let host = json!({
            "path": "/s/1", "manufacturer": null, "model": "R1 [2J", "serial": null,
            "uuid": "4c4c4544-004c-4c10-8056-c3c04f305233", "power": "Off", "biosVersion": null,
            "bmcVersion": null, "macs": [], "firmware": [],
        });
        assert_eq!(printed, json!({"systems": [host]}));
    }
}

#[test]
fn the_default_output_is_text_without_escapes() {
    let text = inspect(&small_bmc(), b"s3cret \n", &[]).unwrap();
    assert!(text.starts_with("/s/1\n  Manufacturer  -\n  Model         R1 [2J\n"), "{text}");
}

#[test]
fn mistakes_are_named_and_no_password_is_printed() {
    let url = small_bmc();
    let long = "hunter2".repeat(200);
    for (url, password, cause) in [
        (url.as_str(), "hunter2", "rejected the user name or password"),
        (&url, "", "standard input is empty"),
        (&url, "admin\nhunter2\n", "several lines"),
        (&url, &long, "over 1024 bytes"),
        (&url.replace("//", "//admin:hunter2@"), "x", "holds credentials"),
        (&url.replace("http", "ftp"), "hunter2", "unknown scheme"),
        (&url.replace("http://", ""), "hunter2", "write https://HOST"),
        (&format!("https://{}", closed_port()), "hunter2", "cannot reach the BMC"),
    ] {
        let error = inspect(url, password.as_bytes(), &[]).unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{url}: {error}");
    }
    let error = inspect(&url, b"hunter2", &["--fingerprint", &"ab".repeat(32)]).unwrap_err();
    assert!(error.contains("needs an https:// URL"), "{error}");
}

#[test]
fn legacy_tls_is_named_as_the_remedy_and_says_that_it_needs_openssl() {
    // It answers each greeting with TLS 1.0's alert "protocol version".
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().map_while(Result::ok) {
            let _ = stream.write_all(&[21, 3, 1, 0, 2, 2, 70]);
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });
    for (url, more, cause) in [
        (&url, &[][..], "--legacy-tls"),
        (&url, &["--legacy-tls"], "install OpenSSL"),
        (&small_bmc(), &["--legacy-tls"], "needs an https:// URL"),
    ] {
        let error = inspect(url, b"hunter2", more).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn shared() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !folder.is_dir() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
    }
    folder.is_dir().then_some(folder)
}

fn serve(shared: &Path, tree: &Path) -> (Server, String) {
    let mut program = Command::new(shared.join("bin/serve-redfish"));
    let mut server = Server(program.arg(tree).stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, url)
}

#[test]
fn a_recording_inspects_like_its_original() {
    let Some(shared) = shared() else { return };
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.json");
    for name in ["dell-r750-idrac9", "hpe-dl385-ilo5", "supermicro-x10sdv"] {
        let (_original, url) = serve(&shared, &shared.join(format!("data/redfish/{name}.json")));
        run("record", &url, b"any\n", &["--output", copy.to_str().unwrap()]).unwrap();
        let (_copy, copy_url) = serve(&shared, &copy);
        assert_eq!(inspect(&copy_url, b"any", &[]).unwrap(), inspect(&url, b"any", &[]).unwrap(), "{name}");
        assert!(!std::fs::read_to_string(&copy).unwrap().contains("SHA256Password"), "{name}");
    }
}

#[test]
fn a_recording_that_fails_leaves_no_file() {
    let (folder, url) = (tempfile::tempdir().unwrap(), small_bmc());
    for (url, file, cause) in [
        (url.as_str(), "a.json", "rejected the user name"),
        (&url, "missing/a.json", "cannot write"),
        (&url.replace("http", "ipmi"), "a.json", "only Redfish"),
    ] {
        let output = folder.path().join(file);
        let error = run("record", url, b"wrong", &["--output", output.to_str().unwrap()]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn recorded_bmcs_print_their_expected_values() {
    let Some(shared) = shared() else { return };
    let trees = shared.join("data/redfish");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(trees.join("expected.json")).unwrap()).unwrap();
    assert!(expected.as_object().unwrap().len() >= 8);
    for (name, expected) in expected.as_object().unwrap() {
        let (_server, url) = serve(&shared, &trees.join(format!("{name}.json")));
        let printed: Value =
            serde_json::from_str(&inspect(&url, b"any\n", &["-o", "json"]).unwrap()).unwrap();

        let (hosts, wanted) =
            (printed["systems"].as_array().unwrap(), expected["systems"].as_array().unwrap());
        assert_eq!(hosts.len(), wanted.len(), "{name}");
        for (host, wanted) in hosts.iter().zip(wanted) {
            for (key, theirs) in [
                ("path", "path"),
                ("manufacturer", "manufacturer"),
                ("model", "model"),
                ("power", "power_state"),
                ("biosVersion", "bios_version"),
                ("bmcVersion", "bmc_firmware_version"),
                ("macs", "host_nic_macs"),
            ] {
                assert_eq!(host[key], wanted[theirs], "{name}: {key}");
            }
            assert_eq!(host["serial"].as_str(), wanted["serial"].as_str().filter(|it| !it.trim().is_empty()));
            assert_eq!(host["uuid"], json!(wanted["uuid"].as_str().map(str::to_lowercase)), "{name}");
            let listed = host["firmware"].as_array().unwrap();
            assert_eq!(listed.is_empty(), expected["firmware_inventory_members"].is_null(), "{name}");
        }
    }
}
