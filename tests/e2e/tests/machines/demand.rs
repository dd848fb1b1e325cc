use std::{fs, process::Command};

use rackwright_e2e::{
    FACTORY, Lab, netns,
    vm::{self, Firmware, Vm},
    wait_up_to,
};
use serde_json::json;

use crate::{
    mirror,
    site::{self, BOOT},
};

const OBJECTS: &str = r#"
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: static}
spec: {cidr: 198.51.100.200/29, netmask: /24, gateway: 198.51.100.1, dnsServers: [198.51.100.53]}
---
apiVersion: rackwright.dev/v1alpha1
kind: DataTemplate
metadata: {name: web}
spec:
  metaData:
    indexes: [{key: local-hostname, prefix: web-, offset: 7}]
  networkData:
    links:
      ethernets: [{id: lan, type: phy, macAddress: {fromHostInterface: eth0}}]
    networks:
      ipv4:
      - id: lan
        link: lan
        ipAddressFromIPPool: static
        routes: [{network: 0.0.0.0, gateway: {fromIPPool: static}}]
    services: {dnsFromIPPool: static}
  userData:
    users: [{passwd: for-root}]
    write_files: [{path: /etc/greeting, content: "no", owner: "ops:ops", permissions: "0640"}]
    bootcmd: [echo early >>/run/early]
---
apiVersion: rackwright.dev/v1alpha1
kind: Metal3Host
metadata: {name: web}
spec:
  image: IMAGE
  dataTemplate: {name: web}
  user:
    name: ops
    plain_text_passwd: hush
    groups: [adm]
    sudo: ALL=(ALL) ALL
    ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDq9 ops@lab]
  bootScript: |
    echo boot >>/boots && sync
    knows() { getent shadow "$1" | perl -F: -lane 'print crypt("'"$2"'", $F[1]) eq $F[1] ? "yes" : "no"'; }
    address=$(ip -4 -o address show scope global | awk '{ print $4 (/dynamic/ ? " dynamic" : "") }')
    gateway=$(ip route show default | awk '{ print $3 }')
    user="$(id -Gn ops) $(knows ops hush) $(knows root for-root) $(cut -d ' ' -f 3 /home/ops/.ssh/authorized_keys)"
    file="$(cat /etc/greeting) $(stat -c '%U %a' /etc/greeting) $(cat /run/early)"
    echo "<2>boot $(wc -l </boots): $(uname -n), $address via $gateway, $user, $file; end of boot" >/dev/kmsg
"#;

const BONDED: &str = r#"{"networkData": {
    "links": {
        "ethernets": [{"id": "a", "type": "phy", "macAddress": {"fromHostInterface": "eth0"}},
                      {"id": "b", "type": "phy", "macAddress": {"string": "52:54:00:00:00:11"}}],
        "bonds": [{"id": "bond0", "bondMode": "802.3ad", "bondLinks": ["a", "b"], "mtu": 9000,
                   "macAddress": {"fromHostInterface": "eth0"}}],
        "vlans": [{"id": "v", "vlanID": 42, "vlanLink": "bond0", "macAddress": {"fromHostInterface": "eth0"}}]
    },
    "networks": {
        "ipv4": [{"id": "n", "link": "v", "ipAddressFromIPPool": "static",
                  "routes": [{"network": "0.0.0.0", "gateway": {"fromIPPool": "static"}}]}],
        "ipv6SLAAC": [{"id": "s", "link": "bond0"}]
    }
}}"#;

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_metal3host_installs_debian_with_its_template() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("boot", &["198.51.100.1/24"]);
    let vm = site::machine(&lab, Firmware::Uefi, Some("boot"));
    let mut spec = site::sweeping(&lab, "IPMI", FACTORY);
    (spec["boot"], spec["enrollment"]) = (site::boot_network(&lab, "198.51.100"), json!("Automatic"));
    let _agent = site::rack(&lab, spec);
    let (name, oob) = site::ready_oob(&lab, "AccountCreated");
    // IPMI lists no NICs, so the installer does.
    wait_up_to(BOOT, "an inspection", || {
        Some(lab.get("bmh", &name)).filter(|host| host["status"]["hardware"]["nics"][0]["name"] == "eth0")
    });

    let mut image = mirror::serve_image(&lab, &vm::image().with_file_name("debian.qcow2"));
    image["format"] = json!("qcow2");
    lab.apply(OBJECTS.replace("IMAGE", &image.to_string()));
    let expected = "web-7, 198.51.100.200/24 via 198.51.100.1, ops adm yes yes ops@lab, no ops 640 early";
    assert_eq!(report(&vm, 1), expected);
    lab.wait_reason("m3h", "web", "CalledHome");
    site::reset(&vm, &site::account(&lab, &oob));
    assert_eq!(report(&vm, 2), expected);

    fs::write(lab.path("user-data"), lab.secret("web-userdata", "userData").unwrap()).unwrap();
    assert!(cloud_init(&lab, "schema --config-file user-data").contains("Valid"));

    // An image that cannot be fetched has the data rendered anew, and leaves the host alone.
    lab.patch("datatemplate", "web", serde_json::from_str(BONDED).unwrap());
    lab.patch(
        "m3h",
        "web",
        json!({"image": {"url": "http://127.0.0.1:9/absent", "checksum": "0".repeat(64)}}),
    );
    lab.wait_reason("m3h", "web", "ImageUnreachable");
    fs::write(lab.path("network.yaml"), lab.secret("web-networkdata", "networkData").unwrap()).unwrap();
    let to_json =
        "import json, yaml; json.dump(yaml.safe_load(open('network.yaml')), open('network.json', 'w'))";
    lab.run(Command::new("/usr/bin/python3").args(["-c", to_json]).current_dir(lab.path("")), "").unwrap();
    let nics = format!("-m eth0,{} -m eth1,52:54:00:00:00:11", site::HOST_MAC);
    cloud_init(
        &lab,
        &format!("devel net-convert -p network.json -k network_data.json -d out -D debian -O eni {nics}"),
    );
    let interfaces = fs::read_to_string(lab.path("out/etc/network/interfaces.d/50-cloud-init")).unwrap();
    for line in [
        "bond-master bond0",
        "bond-mode 802.3ad",
        "mtu 9000",
        "iface bond0.42 inet static",
        "address 198.51.100.200/24",
    ] {
        assert!(interfaces.replace('_', "-").contains(line), "{line} is not in {interfaces}");
    }
}

/// Runs Debian's own.
fn cloud_init(lab: &Lab, arguments: &str) -> String {
    let root = vm::image().with_file_name("cloud-init");
    let mut command = Command::new("/usr/bin/python3");
    command.arg(root.join("usr/bin/cloud-init")).args(arguments.split(' ')).current_dir(lab.path(""));
    lab.run(command.env("PYTHONPATH", root.join("usr/lib/python3/dist-packages")), "").unwrap()
}

fn report(vm: &Vm, boot: usize) -> String {
    vm.wait_for_serial("; end of boot", boot, BOOT * 2);
    let log = vm.serial_log();
    log.rsplit_once("; end of boot").unwrap().0.rsplit_once(&format!("boot {boot}: ")).unwrap().1.into()
}
