//! A QEMU machine behind OpenIPMI's `ipmi_sim`. Use it after [`netns::enter`].

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{self, Child, Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use rackwright_protocol::{Mac, Uuid};

use crate::{
    checkout,
    netns::{self, Node},
};

pub const MANUFACTURER: &str = "Rackwright";
const MODEL: &str = "Test VM";
pub const DISK_SERIAL: &str = "RIGDISK1";
const DISK_SIZE: u64 = 2 << 30;
const IPXE: &str = "/usr/lib/ipxe/ipxe.lkrn";
const OVMF: &str = "/usr/share/OVMF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Firmware {
    /// OVMF, with its own PXE client.
    Uefi,
    /// OVMF, with HTTP boot and no PXE.
    UefiHttp,
    /// SeaBIOS, with iPXE as the NIC's ROM.
    Bios,
    /// SeaBIOS, with an iPXE that calls itself gPXE and so is sent to load another. QEMU has no plain PXE ROM.
    /// It always boots from the network.
    BiosGpxe,
}

#[derive(Clone, Copy, Debug)]
pub struct VmConfig<'a> {
    pub firmware: Firmware,
    /// The bridge of the host's NIC. A machine that stays off needs none, nor the right to make a tap.
    pub bridge: Option<&'a str>,
    pub mac: Mac,
    /// In SMBIOS, and as the BMC's GUID.
    pub uuid: Uuid,
    pub bmc_bridge: &'a str,
    /// With a prefix length, as in `192.0.2.10/24`.
    pub bmc_address: &'a str,
    pub bmc_mac: Mac,
    /// The BMC's user name and password.
    pub factory: (&'a str, &'a str),
}

/// Boots from its disk, else from the network, unless the BMC overrides that for one boot.
pub struct Vm {
    dir: PathBuf,
    bmc_ip: String,
    serial: String,
    tap: String,
    bmc: Child,
    _node: Node,
}

/// The folder that holds `x86_64/`.
pub fn assets() -> PathBuf {
    prepared("assets")
}

/// Debian with cloud-init, for UEFI, compressed with zstd.
pub fn image() -> PathBuf {
    prepared("debian.raw.zst")
}

/// The folder with `vmlinuz`, `initrd` and `rootfs` of a stand-in for Harvester's installer.
pub fn harvester() -> PathBuf {
    prepared("harvester")
}

/// ISC's DHCP relay.
pub fn dhcrelay() -> PathBuf {
    prepared("relay/usr/sbin/dhcrelay")
}

fn prepared(name: &str) -> PathBuf {
    let target = checkout(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    let path = target.join("rig").join(name);
    assert!(path.exists(), "{} is missing; tests/run builds it, with tests/rig/prepare", path.display());
    path
}

impl Vm {
    /// Starts the BMC and waits until it answers. The machine is off and its disk is blank.
    pub fn start(dir: impl AsRef<Path>, config: VmConfig) -> Self {
        fs::create_dir_all(dir.as_ref().join("bmc-state")).unwrap();
        let dir = dir.as_ref().canonicalize().unwrap();
        let write = |name, content: &str| fs::write(dir.join(name), content).unwrap();
        let (bmc_ip, _) = config.bmc_address.split_once('/').expect("bmc_address needs a prefix length");
        let serial = format!("VM{}", config.mac.to_hex().to_uppercase());

        let tap = format!("tap{}", config.mac.to_hex());
        if let Some(bridge) = config.bridge {
            let tun = fs::File::options().read(true).write(true).open("/dev/net/tun");
            tun.expect("a virtual machine needs /dev/net/tun; run as root, or `chmod 666 /dev/net/tun`");
            netns::ip(&["tuntap", "add", &tap, "mode", "tap"]);
            netns::ip(&["link", "set", &tap, "master", bridge, "up"]);
        }
        fs::File::create(dir.join("disk.raw")).unwrap().set_len(DISK_SIZE).unwrap();
        if matches!(config.firmware, Firmware::Uefi | Firmware::UefiHttp) {
            fs::copy(format!("{OVMF}/OVMF_VARS_4M.fd"), dir.join("vars.fd"))
                .expect("tests/run installs OVMF");
        }
        write("qemu", &(qemu(&config, &tap, &serial).join("\n") + "\n"));
        write("boot", "default\n");
        nix::unistd::mkfifo(&dir.join("qmp"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        // Through a link, so that no path needs quoting in ipmi_sim's configuration.
        std::os::unix::fs::symlink(checkout("tests/rig/chassis"), dir.join("chassis")).unwrap();
        write("lan.conf", &lan_conf(&config, bmc_ip));
        write("sim.emu", &emulation(&config, &serial));

        let node = Node::new(config.bmc_bridge, config.bmc_mac, config.bmc_address);
        let log = fs::File::create(dir.join("bmc.log")).unwrap();
        let mut command = node.command("ipmi_sim");
        command.args(["-c", "lan.conf", "-f", "sim.emu", "-s", "bmc-state", "-n"]).current_dir(&dir);
        let bmc = netns::spawn(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log));
        let mut vm = Self { dir, bmc_ip: bmc_ip.into(), serial, tap, bmc, _node: node };

        let deadline = Instant::now() + Duration::from_secs(60);
        // Port 623, seen without sending a packet that would put the BMC in the ARP table.
        while !fs::read_to_string(format!("/proc/{}/net/udp", vm.bmc.id()))
            .is_ok_and(|udp| udp.contains(":026F "))
        {
            let alive = vm.bmc.try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(alive, "ipmi_sim did not start (tests/run installs it): {}", vm.read("bmc.log"));
            thread::sleep(Duration::from_millis(20));
        }
        vm
    }

    /// From now on every boot tries the network first, as on a server whose boot order says so.
    /// OVMF then spends a minute on HTTP boot before it reaches the disk.
    pub fn keep_pxe_first(&self) {
        fs::write(self.dir.join("pxe-always"), "").unwrap();
    }

    /// From now on the chassis takes power and starts no QEMU, for a test that plays the host itself.
    pub fn hollow(self) -> Self {
        fs::write(self.dir.join("qemu"), "sh\n-c\necho $$ >qemu.pid; exec sleep infinity\n").unwrap();
        self
    }

    /// From the next boot on, this image is in a CD drive that comes first; or there is no such drive.
    pub fn set_cd(&self, image: Option<&Path>) {
        let line = self.read("qemu");
        let without = line.split("-blockdev\n").next().unwrap();
        let drive = image.map(|image| {
            fs::copy(image, self.dir.join("cd.iso")).unwrap();
            "-blockdev\ndriver=file,filename=cd.iso,read-only=on,node-name=cd\n-device\nide-cd,drive=cd,bootindex=0\n"
        });
        fs::write(self.dir.join("qemu"), format!("{without}{}", drive.unwrap_or_default())).unwrap();
    }

    /// The serial number in the FRU and in SMBIOS.
    pub fn serial(&self) -> &str {
        &self.serial
    }

    pub fn disk_path(&self) -> PathBuf {
        self.dir.join("disk.raw")
    }

    /// All that the serial console has shown, over every boot.
    pub fn serial_log(&self) -> String {
        self.read("serial.log")
    }

    /// Waits until the console has shown `text` that many times.
    pub fn wait_for_serial(&self, text: &str, times: usize, limit: Duration) {
        let deadline = Instant::now() + limit;
        while self.serial_log().matches(text).count() < times {
            let logs = || self.serial_log().replace('\x1b', "^[") + &self.read("qemu.log");
            assert!(
                Instant::now() < deadline,
                "the console did not show {text:?} {times} times:\n{}",
                logs()
            );
            thread::sleep(Duration::from_millis(250));
        }
    }

    /// What each boot so far tried first: `pxe` or `disk`.
    pub fn boots(&self) -> Vec<String> {
        self.read("boots").lines().map(String::from).collect()
    }

    /// What the BMC was told to do so far, such as `boot pxe` and `power 1`.
    pub fn commands(&self) -> Vec<String> {
        self.read("commands").lines().map(String::from).collect()
    }

    /// Presses the power button.
    pub fn power_on(&self) {
        assert!(self.chassis(&["set", "power", "1"]).unwrap().status.success());
    }

    /// Asks the chassis, so it needs no password.
    pub fn is_on(&self) -> bool {
        self.chassis(&["get", "power"]).unwrap().stdout == b"power:1\n"
    }

    /// Runs ipmitool against the BMC. A refused login is a failed status, not a panic.
    pub fn ipmitool(&self, user: &str, password: &str, args: &[&str]) -> Output {
        let mut command = Command::new("ipmitool");
        command.args(["-I", "lanplus", "-C", "3", "-H", &self.bmc_ip, "-U", user, "-E"]).args(args);
        command.env("IPMI_PASSWORD", password).stdout(Stdio::piped()).stderr(Stdio::piped());
        netns::spawn(&mut command).wait_with_output().unwrap()
    }

    fn chassis(&self, args: &[&str]) -> std::io::Result<Output> {
        Command::new(self.dir.join("chassis")).arg(&self.dir).args(args).output()
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.join(name)).unwrap_or_default()).into_owned()
    }
}

impl Drop for Vm {
    // Failures are left to the end of the namespace, which removes all of this too.
    fn drop(&mut self) {
        self.bmc.kill().ok();
        self.bmc.wait().ok();
        self.chassis(&["set", "power", "0"]).ok();
        Command::new("ip").args(["link", "delete", &self.tap]).output().ok();
    }
}

fn qemu(config: &VmConfig, tap: &str, serial: &str) -> Vec<String> {
    let VmConfig { mac, uuid, .. } = config;
    // The BMC starts QEMU from its own namespace, and the tap is in the test's.
    let mut line = format!(
        "nsenter --net=/proc/{}/ns/net qemu-system-x86_64 -accel tcg -M q35 -m 768 -nodefaults -display none \
         -uuid {uuid} -chardev file,id=console,path=serial.log,append=on -serial chardev:console \
         -device virtio-rng-pci -drive file=disk.raw,format=raw,if=none,id=disk,cache=unsafe \
         -device virtio-blk-pci,drive=disk,serial={DISK_SERIAL},bootindex=@disk@ \
         -netdev tap,id=net,ifname={tap},script=no,downscript=no \
         -device virtio-net-pci,netdev=net,mac={mac},bootindex=@nic@",
        process::id()
    );
    match config.firmware {
        // Without the NIC's ROM, which is iPXE, chain-loading is tested too.
        Firmware::Uefi | Firmware::UefiHttp => line.push_str(&format!(
            ",romfile= -drive if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.fd \
             -drive if=pflash,format=raw,file=vars.fd \
             -fw_cfg name=opt/org.tianocore/IPv6PXESupport,string=n \
             -fw_cfg name=opt/org.tianocore/IPv6Support,string=n"
        )),
        // Copies SeaBIOS's and iPXE's screen to the serial port.
        Firmware::Bios | Firmware::BiosGpxe => line.push_str(" -machine graphics=off"),
    }
    let more: &[&str] = match config.firmware {
        Firmware::UefiHttp => &["-fw_cfg", "name=opt/org.tianocore/IPv4PXESupport,string=n"],
        Firmware::BiosGpxe => &["-kernel", IPXE, "-append", "set user-class gPXE && autoboot"],
        Firmware::Uefi | Firmware::Bios => &[],
    };
    let smbios = format!("type=1,manufacturer={MANUFACTURER},product={MODEL},serial={serial}");
    line.split(' ').chain(["-smbios", &smbios]).chain(more.iter().copied()).map(String::from).collect()
}

/// In SMBIOS's byte order, as most BMCs have it.
fn guid(config: &VmConfig) -> String {
    hex::encode(config.uuid.to_bytes_le())
}

fn lan_conf(config: &VmConfig, ip: &str) -> String {
    let (guid, (user, password)) = (guid(config), config.factory);
    format!(
        r#"name "bmc"
set_working_mc 0x20
startlan 1
  addr {ip} 623
  priv_limit admin
  allowed_auths_admin md5
  guid {guid}
endlan
chassis_control "./chassis ."
user 1 false "" "" user 10 md5
user 2 true "{user}" "{password}" admin 10 md5
"#
    )
}

fn emulation(config: &VmConfig, serial: &str) -> String {
    let fru = fru(serial);
    let bytes: Vec<_> = fru.iter().map(|byte| format!("{byte:#04x}")).collect();
    format!(
        "mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
mc_set_guid 0x20 {}
sel_enable 0x20 1000 0x0a
mc_add_fru_data 0x20 0 {} data {}
mc_enable 0x20
",
        guid(config),
        fru.len(),
        bytes.join(" ")
    )
}

/// A FRU with a product area alone.
fn fru(serial: &str) -> Vec<u8> {
    let seal = |mut area: Vec<u8>| {
        area.push(area.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte)));
        area
    };
    let mut product = vec![1, 0, 0];
    // Between the model and the serial come the part number and the version; then the asset tag and file id.
    for field in [MANUFACTURER, MODEL, "", "", serial, "", ""] {
        product.push(0xc0 | field.len() as u8);
        product.extend(field.bytes());
    }
    product.push(0xc1);
    let length = (product.len() + 1).next_multiple_of(8);
    product.resize(length - 1, 0);
    product[1] = (length / 8) as u8;
    [seal(vec![1, 0, 0, 0, 1, 0, 0]), seal(product)].concat()
}
