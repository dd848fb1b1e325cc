//! Who gets which script and file by HTTP, and the limits on connections and headers.

use rackwright_netboot::Boot;
use rackwright_protocol::install::BootArgs;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use super::{ADMITTED, PATIENCE, SIZE, STRANGER, curl, start};
use crate::{packet::ip, rack::HOST, tftp::content};

#[tokio::test]
async fn the_installer_is_served_only_while_the_gate_says_so() {
    let server = start().await;
    let script_url = server.url(&format!("/boot/{HOST}/script.ipxe"));
    let script = String::from_utf8(curl(ADMITTED, &script_url, &[]).await.unwrap()).unwrap();
    let line = |command| script.lines().find_map(|line| line.strip_prefix(command)).unwrap();
    let url = |command| line(command).split(' ').next().unwrap();
    let (kernel, initrd) = (url("kernel "), url("initrd "));
    let arguments = BootArgs {
        url: server.url("/install/t0ken"),
        mac: Some(HOST),
        address: "127.0.1.10/24".parse().unwrap(),
        gateway: Some(ip("127.0.1.254")),
    };
    assert_eq!(BootArgs::from_command_line(line("kernel ")), Ok(arguments));

    assert!(curl(ADMITTED, kernel, &[]).await.unwrap() == content(SIZE));
    assert_eq!(curl(ADMITTED, initrd, &["-r", "300-309"]).await.unwrap(), content(SIZE)[300..310]);
    let arm64 = script.split_once("\n:arm64\n").unwrap().1;
    assert!(arm64.starts_with(&format!("kernel {}", server.url("/boot/arm64/vmlinuz "))), "{script}");
    let head = String::from_utf8(curl(ADMITTED, initrd, &["-I"]).await.unwrap()).unwrap();
    assert!(head.contains(&format!("content-length: {SIZE}")), "{head}");

    let fails = async |from, url: &str, status| {
        let complaint = curl(from, url, &[]).await.unwrap_err();
        assert!(complaint.trim_end().ends_with(status), "{url}: {complaint}");
    };
    for path in ["/boot/arm64/vmlinuz", "/boot/x86_64/other", "/boot/x86_64/../x86_64/other"] {
        fails(ADMITTED, &server.url(path), "404").await;
    }
    fails(ADMITTED, &server.url("/boot/x%0Ashell/script.ipxe"), "400").await;
    for url in [&script_url, kernel, initrd] {
        fails(STRANGER, url, "403").await;
    }
    server.gate.edit(|host| host.boot = Boot::Installer { token: "x\nshell".into() });
    fails(ADMITTED, &script_url, "500").await;

    server.gate.edit(|host| host.boot = Boot::Disk);
    let disk = String::from_utf8(curl(ADMITTED, &script_url, &[]).await.unwrap()).unwrap();
    assert!(disk.contains("sanboot") && !disk.contains("kernel"), "{disk}");
    fails(ADMITTED, kernel, "403").await;
    fails(ADMITTED, initrd, "403").await;
    server.gate.edit(|host| host.boot = Boot::Script("#!ipxe\r\necho ${mac} {}".into()));
    assert_eq!(curl(ADMITTED, &script_url, &[]).await.unwrap(), b"#!ipxe\r\necho ${mac} {}");
    fails(ADMITTED, kernel, "403").await;
    server.gate.edit(|host| host.boot = Boot::Nothing);
    fails(ADMITTED, &script_url, "403").await;
}

#[tokio::test]
async fn http_boot_gets_ipxe_with_head_and_ranges() {
    let server = start().await;
    let url = server.url(&format!("/boot/{HOST}/x86_64/snponly.efi"));
    let head = String::from_utf8(curl(ADMITTED, &url, &["-I"]).await.unwrap()).unwrap();
    for line in ["HTTP/1.1 200", "content-type: application/efi", &format!("content-length: {SIZE}")] {
        assert!(head.contains(line), "{head}");
    }
    assert!(curl(ADMITTED, &url, &[]).await.unwrap() == content(SIZE));
    assert_eq!(curl(ADMITTED, &url, &["-r", "529990-"]).await.unwrap(), content(SIZE)[529_990..]);
    assert!(curl(STRANGER, &url, &[]).await.unwrap_err().contains("403"));
    for absent in [url.replace("x86_64", "arm64"), url.replace("snponly.efi", "autoexec.ipxe")] {
        assert!(curl(ADMITTED, &absent, &[]).await.unwrap_err().contains("404"), "{absent}");
    }
}

#[tokio::test]
async fn idle_strangers_do_not_keep_a_host_from_the_merged_routes() {
    let server = start().await;
    let mut idle = Vec::new();
    let url = server.url("/install/ends");
    for last in [101, 102] {
        curl(STRANGER, &url, &[]).await.unwrap();
        for _ in 0..65 {
            let socket = tokio::net::TcpSocket::new_v4().unwrap();
            socket.bind(([127, 0, 0, last], 0).into()).unwrap();
            idle.push(socket.connect((server.config.listen, server.config.http_port).into()).await.unwrap());
        }
        curl(&format!("127.0.0.{last}"), &url, &[]).await.unwrap_err();
    }
    curl(STRANGER, &url, &[]).await.unwrap_err();
    let ends = format!("{ADMITTED} 127.0.0.2:{}", server.config.http_port);
    assert_eq!(curl(ADMITTED, &url, &[]).await.unwrap(), ends.as_bytes());

    // The header time-out closes them.
    for stream in &mut idle {
        timeout(PATIENCE, stream.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
    }
    curl(STRANGER, &url, &[]).await.unwrap();
}

#[tokio::test]
async fn a_request_header_may_have_64_kib() {
    let server = start().await;
    for (size, expected) in [(64 << 10, b"HTTP/1.1 200"), ((64 << 10) + 1, b"HTTP/1.1 431")] {
        let start = "GET /install/ends HTTP/1.1\r\nHost: a\r\nPadding: ";
        let header = format!("{start}{}\r\n\r\n", "a".repeat(size - start.len() - 4));
        let mut stream = TcpStream::connect((server.config.listen, server.config.http_port)).await.unwrap();
        // A byte that the server leaves unread would reset the connection.
        stream.write_all(&header.as_bytes()[..64 << 10]).await.unwrap();
        let mut status = [0; 12];
        timeout(PATIENCE, stream.read_exact(&mut status)).await.unwrap().unwrap();
        assert_eq!(&status, expected, "{size}");
    }
}
