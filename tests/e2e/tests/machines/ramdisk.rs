//! The ramdisk alone, on a machine with several kinds of NIC and disk, against a stand-in for the agent.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::mpsc::{self, Sender},
    thread,
};

use rackwright_e2e::{Process, netns, vm};
use rackwright_protocol::{
    Mac,
    install::{BootArgs, Introduction, Job, Log, Outcome},
};

use crate::site::BOOT;

const AGENT: &str = "198.51.100.1:8080";
const TOKEN: &str = "secret-of-the-test";

/// Passes on the route and the body. It closes without an answer if there is no request.
fn answer(mut stream: TcpStream, heard: &Sender<(String, Vec<u8>)>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let route = head.first()?.split(' ').nth(1)?.rsplit('/').next()?;
    let length =
        head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length?];
    reader.read_exact(&mut body).ok()?;
    let job = if route == "job" { serde_json::to_string(&Job::Inspect).unwrap() } else { String::new() };
    write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{job}", job.len())
        .ok()?;
    heard.send((route.into(), body)).ok()
}

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn without_a_mac_it_finds_the_nic_that_reaches_the_agent_and_inspects() {
    if !netns::enter() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    netns::bridge("boot", &["198.51.100.1/24"]);
    for tap in ["nowhere", "wired"] {
        netns::ip(&["tuntap", "add", tap, "mode", "tap"]);
        netns::ip(&["link", "set", tap, "up"]);
    }
    netns::ip(&["link", "set", "wired", "master", "boot"]);
    let (listener, (heard, requests)) = (TcpListener::bind(AGENT).unwrap(), mpsc::channel());
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = answer(stream, &heard)));

    let args = BootArgs {
        url: format!("http://{AGENT}/install/{TOKEN}"),
        mac: None,
        address: "198.51.100.9/24".parse().unwrap(),
        gateway: "198.51.100.1".parse().ok(),
    };
    let machine = "-accel tcg -M q35 -m 512 -smp 2 -nodefaults -display none -serial stdio -no-reboot \
        -netdev tap,id=a,ifname=nowhere,script=no,downscript=no -device e1000,netdev=a,mac=52:54:00:00:00:01 \
        -netdev tap,id=b,ifname=wired,script=no,downscript=no -device e1000e,netdev=b,mac=52:54:00:00:00:02 \
        -blockdev null-co,node-name=n,size=1073741824,read-zeroes=on -device nvme,drive=n,serial=NVME1 \
        -blockdev null-co,node-name=s,size=2147483648,read-zeroes=on \
        -device ide-hd,drive=s,bus=ide.0,serial=SATA1,wwn=0x5000c500a1b2c3d4,rotation_rate=7200 \
        -blockdev null-co,node-name=r,size=3221225472,read-zeroes=on -device megasas-gen2 \
        -device scsi-hd,drive=r,serial=RAID1 \
        -blockdev null-co,node-name=v,size=1073741824,read-zeroes=on,read-only=on -device virtio-blk-pci,drive=v";
    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args(machine.split_whitespace());
    let assets = vm::assets().join("x86_64");
    qemu.arg("-kernel").arg(assets.join("vmlinuz")).arg("-initrd").arg(assets.join("initrd"));
    // The kernel warns of an argument that it cannot parse, and quotes it.
    qemu.args(["-append", &format!("console=ttyS0 quiet printk.time={TOKEN} {}", args.to_command_line())]);
    let mut qemu = Process::spawn(dir.path().join("console"), &qemu);

    let next = |wanted: &str| {
        let (route, body) =
            requests.recv_timeout(BOOT).unwrap_or_else(|_| panic!("no {wanted}: {}", qemu.log()));
        assert_eq!(route, wanted);
        body
    };
    let introduction: Introduction = serde_json::from_slice(&next("job")).unwrap();
    let [_, log] = ["log"; 2].map(|route| serde_json::from_slice::<Log>(&next(route)).unwrap().text);
    let found = serde_json::from_slice::<Outcome>(&next("result")).unwrap().hardware.expect(&log);
    assert!(qemu.exit().success(), "it did not power off");

    let macs = [1, 2].map(|last| Mac([0x52, 0x54, 0, 0, 0, last]));
    assert_eq!(introduction.mac, macs[1]);
    assert!(log.contains("(52:54:00:00:00:01) does not reach the agent"), "{log}");
    assert!(log.lines().any(|line| line.contains("kernel: ") && line.contains("printk.time")), "{log}");
    assert!(!log.contains(TOKEN), "{log}");
    let nics: Vec<_> = found.nics.iter().map(|nic| (nic.mac, nic.speed_mbps)).collect();
    assert_eq!(nics, macs.map(|mac| (mac, Some(1000))));
    assert_eq!((found.cpu.threads, found.memory_mebibytes), (Some(2), Some(512)));
    let mut disks = found.disks;
    disks.sort_by_key(|disk| disk.size_bytes);
    let seen: Vec<_> =
        disks.iter().map(|disk| (disk.serial.as_deref(), disk.size_bytes.unwrap() >> 30)).collect();
    assert_eq!(seen, [(Some("NVME1"), 1), (Some("SATA1"), 2), (Some("RAID1"), 3)], "{log}");
    assert_eq!((disks[1].wwn.as_deref(), disks[1].rotational), (Some("naa.5000c500a1b2c3d4"), Some(true)));
}
