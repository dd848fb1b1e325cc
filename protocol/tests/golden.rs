//! The bytes of each protocol version, which must never change once it is released.
//!
//! `UPDATE_GOLDEN=1` writes the files anew. That is right only for a version that is not yet released.

use std::{fmt::Debug, fs, path::Path};

use proptest::{prelude::*, test_runner::RngSeed};
use rackwright_protocol::{
    BmcId, Mac, OperationId, Secret, ServerId, Uuid,
    bmc::*,
    boot::{Arch, Artifacts, Handover, Interface, InterfaceBoot},
    codec::{self, Channel},
    filters::*,
    firmware::{
        self, Component, Facts, Fetch, FetchAnswer, Flash, FlashReport, FlashState, Inventory, Package, Scan,
    },
    hardware::*,
    health::*,
    image::*,
    local::Machine,
    message::*,
    plan::*,
    report::*,
    source::*,
    task::*,
};
use serde::{Serialize, de::DeserializeOwned};

const SERVER: ServerId = ServerId { bmc: BmcId(0x0102_0304_0506_0708), slot: 1 };
const MAC: Mac = Mac([2, 0, 0, 0, 0, 9]);
const UUID: Uuid = Uuid::from_u128(0x0011_2233_4455_6677_8899_aabb_ccdd_eeff);
const STAMP: Stamp = Stamp { epoch: 2, generation: 300, hash: Fingerprint([7; 32]) };

fn some(text: &str) -> Option<String> {
    Some(text.into())
}

fn endpoint() -> Endpoint {
    Endpoint { protocol: Protocol::Redfish, address: "192.0.2.7:443".parse().unwrap() }
}

fn target(protocol: Protocol) -> Target {
    Target { protocol, host: "bmc.example".into(), port: 623 }
}

fn identity() -> Identity {
    Identity {
        uuid: Some(UUID),
        manufacturer: some("maker"),
        model: some("model"),
        serial: some("serial"),
        sku: some("sku"),
    }
}

fn tenant() -> Option<Tenant> {
    Some(Tenant { name: "tenant".into(), addresses: vec![[203, 0, 113, 9].into()] })
}

fn installed() -> Installed {
    Installed {
        tenant: tenant(),
        url: "url".into(),
        checksum: "checksum".into(),
        mac: Some(MAC),
        address: Some([198, 51, 100, 9].into()),
        call: Some(Call {
            token: Fingerprint([11; 32]),
            cloud_init: true,
            deadline: 37,
            overdue: false,
            heard: true,
        }),
    }
}

fn issued() -> Issued {
    Issued { certificate: vec![1, 2], authority: vec![3] }
}

fn firmware_orders() -> firmware::Orders {
    let flash = Flash {
        id: OperationId(23),
        store: 24,
        expires: 25,
        called_off: true,
        component: "bios".into(),
        version: "2.1".into(),
        package: Package { sha256: Fingerprint([10; 32]), size: 26, filename: "bios.bin".into() },
        power_off: false,
        reboot_until: Some(27),
        grace_seconds: 28,
    };
    firmware::Orders { scan_period_seconds: 29, scan_request: Some(30), flash: Some(flash) }
}

fn firmware_facts() -> Facts {
    let problem = |reason| Problem::new(reason, "message");
    let component = Component {
        name: "name".into(),
        label: "label".into(),
        version: some("2.0"),
        ids: vec!["dell:159".into()],
    };
    let states = [
        FlashState::Running { step: problem("Step"), deadline: Some(31) },
        FlashState::Staged,
        FlashState::Succeeded,
        FlashState::Failed { problem: problem("Flash"), sent: true },
        FlashState::Cancelled,
    ];
    Facts {
        inventory: Some(Inventory { components: vec![component], system_id: Some(2318), updatable: true }),
        scan: Some(Scan { time: 32, request: Some(30), failure: Some(problem("Scan")) }),
        flashes: states.map(|state| FlashReport { id: OperationId(23), state }).into(),
    }
}

fn handover(arch: Arch) -> Work {
    Work::Handover(Box::new(Handover {
        system: "system".into(),
        arch,
        artifacts: Artifacts {
            base: "base".into(),
            kernel: "kernel".into(),
            initrd: "initrd".into(),
            others: vec!["other".into()],
            checksums: "checksums".into(),
            edition: "edition".into(),
        },
        arguments: vec!["argument".into()],
        config: "config".into(),
        base_config: some("under"),
    }))
}

/// Every field has a value of its own and every variant occurs, so that no reordering goes unseen.
fn plan() -> Plan {
    let subnet = Subnet {
        network: "198.51.100.0/24".parse().unwrap(),
        gateway: Some([198, 51, 100, 1].into()),
        dns: vec![[198, 51, 100, 2].into()],
    };
    let assignment = Assignment { address: [198, 51, 100, 9].into(), subnet: subnet.clone() };
    let interfaces = [InterfaceBoot::Nothing, InterfaceBoot::Disk, InterfaceBoot::Script("script".into())]
        .map(|boot| Interface {
            mac: MAC,
            assignment: Some(assignment.clone()),
            hostname: some("nic"),
            lease_seconds: Some(33),
            boot,
        });
    let host_leases = LeaseRange {
        subnet: subnet.clone(),
        first: [198, 51, 100, 34].into(),
        last: [198, 51, 100, 35].into(),
        excluded: vec![],
    };
    let hints = RootDeviceHints {
        device_name: some("name"),
        hctl: some("hctl"),
        model: some("model"),
        vendor: some("vendor"),
        serial_number: some("serial"),
        min_size_gigabytes: Some(100),
        wwn: some("wwn"),
        wwn_with_extension: some("extended"),
        wwn_vendor_extension: some("extension"),
        rotational: Some(false),
    };
    let image = Image {
        url: "http://images.example/a.raw".into(),
        checksum: Checksum::parse(&"ab".repeat(16)).unwrap(),
    };
    let config_drive = ConfigDrive {
        vendor_data: None,
        meta_data: "meta".into(),
        user_data: Some(Secret::new(vec![0, 255])),
        network_data: Some("net".into()),
    };
    let server = |(work, boot_mode, power, led)| ServerPlan {
        id: SERVER,
        path: some("/redfish/v1/Systems/1"),
        identity: identity(),
        suspended: true,
        power: Some(power),
        reset: Some(Reset { id: OperationId(13), store: 14, expires: 15, grace_seconds: 16 }),
        led: Some(led),
        task: None,
        reservation: Some(Reservation {
            assignment: Some(assignment.clone()),
            hostname: "web".into(),
            mac: Some(MAC),
        }),
        operation: Some(Operation {
            id: OperationId(11),
            store: 12,
            expires: 1_800_000_000,
            boot_mode,
            boot_from: if work == Work::Inspect { BootFrom::VirtualMedia } else { BootFrom::Network },
            pause_seconds: 38,
            skip_preflight: true,
            work,
        }),
        installed: Some(installed()),
        firmware: Some(firmware_orders()),
    };
    let install = |image| Work::Install {
        image,
        hints: hints.clone(),
        config_drive: config_drive.clone(),
        keep_data: true,
        call_home: false,
        tenant: tenant(),
    };
    let listed =
        ImageSource { url: "image".into(), checksum: Digest::Listed("http://images.example/SUMS".into()) };
    let servers = [
        (install(image.clone().into()), BootMode::Uefi, PowerWish::On, Led::On),
        (install(listed), BootMode::Uefi, PowerWish::On, Led::On),
        (Work::Inspect, BootMode::Uefi, PowerWish::On, Led::On),
        (
            Work::Clean { hints, erase: Erase { full: true, data_disks: false } },
            BootMode::Legacy,
            PowerWish::Off { grace_seconds: 300 },
            Led::Off,
        ),
        (Work::Release, BootMode::Uefi, PowerWish::On, Led::Blinking),
        (Work::Abort, BootMode::Uefi, PowerWish::On, Led::Blinking),
        (handover(Arch::X86_64), BootMode::Uefi, PowerWish::On, Led::Blinking),
        (handover(Arch::Arm64), BootMode::Uefi, PowerWish::On, Led::Blinking),
        (Work::GiveUp, BootMode::Uefi, PowerWish::On, Led::Blinking),
    ];
    let devices = [Device::Network, Device::Disk, Device::Setup, Device::Cdrom, Device::Safe];
    let actions = [
        Action::Status,
        Action::On,
        Action::Off,
        Action::Shutdown,
        Action::Cycle,
        Action::Reset,
        Action::Media(some("iso")),
        Action::ServedMedia(image),
        Action::Bios(vec![("key".into(), "value".into())]),
    ];
    let tasks = actions
        .into_iter()
        .chain(devices.map(|device| Action::BootOnce(device, BootMode::Uefi)))
        .map(|action| ServerPlan {
            task: Some(Task { id: OperationId(17), store: 18, deadline: 19, action }),
            reservation: None,
            ..server((Work::Abort, BootMode::Uefi, PowerWish::On, Led::On))
        });
    let filter = Filter {
        mac_prefix: some("0894"),
        range: Some(([192, 0, 2, 1].into(), [192, 0, 2, 99].into())),
        vendor: some("vendor"),
        protocol: Protocol::Ipmi,
        port: 623,
        credentials: vec![Credentials::new("admin", "factory")],
        tags: vec![("key".into(), "value".into())],
        disregard: true,
    };
    Plan {
        oob_cidrs: vec!["192.0.2.0/24".parse().unwrap(), "2001:db8::/120".parse().unwrap()],
        scan: true,
        filters: Filters {
            temporary_password: Some("temporary".into()),
            entries: vec![filter],
            ntp_servers: vec!["ntp".into()],
        },
        proxy_cidrs: vec!["203.0.113.0/24".parse().unwrap()],
        host_leases: vec![host_leases],
        interfaces: interfaces.into(),
        bmc_leases: vec![LeaseRange {
            subnet: subnet.clone(),
            first: [192, 0, 2, 100].into(),
            last: [192, 0, 2, 200].into(),
            excluded: vec![[192, 0, 2, 150].into()],
        }],
        boot_cidrs: vec![subnet.network],
        limits: Limits { operations: 8, power_on_interval_ms: 500, scans: 9, flashes: 4 },
        legacy_tls: vec![[192, 0, 2, 9].into()],
        disable_factory_accounts: true,
        bmc_authorities: Some(vec![vec![4, 5]].into()),
        declarations: vec![Declaration {
            or_redfish: false,
            target: target(Protocol::RedfishHttp),
            credentials: Some(Credentials::new("declared", "given")),
            verify_certificate: true,
        }],
        bmcs: vec![BmcPlan {
            id: SERVER.bmc,
            endpoint: endpoint(),
            mac: Some(MAC),
            certificate: Some(Fingerprint([8; 32])),
            credentials: Some(Credentials::new("current", "old")),
            next: Some(Credentials::new("next", "new")),
            suspended: false,
        }],
        servers: servers.into_iter().map(server).chain(tasks).collect(),
    }
}

fn report() -> Report {
    let problem = |reason| Problem::new(reason, "message");
    let states = [
        OperationState::Finished(Outcome::Succeeded),
        OperationState::Finished(Outcome::Failed { problem: problem("Failed"), disk_touched: true }),
        OperationState::Finished(Outcome::Cancelled),
        OperationState::Running { step: problem("Step"), troubled: false, deadline: Some(21) },
    ];
    let disk = Disk {
        name: "disk".into(),
        vendor: some("vendor"),
        model: some("model"),
        serial: some("serial"),
        wwn: some("wwn"),
        size_bytes: Some(1 << 40),
        rotational: Some(true),
    };
    let hardware = Hardware {
        bios_version: some("bios"),
        bmc_version: some("bmc"),
        cpu: Cpu { arch: some("x86_64"), model: some("cpu"), sockets: Some(2), threads: Some(64) },
        memory_mebibytes: Some(65_536),
        nics: vec![Nic { name: "nic".into(), mac: MAC, speed_mbps: Some(25_000) }],
        disks: vec![disk],
        gpus: vec![Gpu { vendor: some("vendor"), model: some("gpu") }],
    };
    let bmc = |(origin, power, severity)| BmcReport {
        id: SERVER.bmc,
        observed: 20,
        endpoint: endpoint(),
        mac: Some(MAC),
        certificate: Some(Fingerprint([8; 32])),
        presented: Some(Fingerprint([9; 32])),
        tags: vec![("key".into(), "value".into())],
        targets: vec![target(Protocol::Ipmi)],
        reachable: true,
        problem: Some(problem("Bmc")),
        login: Some(Login {
            credentials: Credentials::new("proven", "works"),
            origin,
            rules: Some(PasswordRules { min_length: Some(8), max_length: Some(20) }),
            refused: Some(Credentials::new("refused", "typo")),
            problem: Some(problem("Account")),
            factory_disabled: true,
        }),
        inventoried: false,
        servers: vec![ServerReport {
            slot: 1,
            path: "path".into(),
            identity: identity(),
            hardware: Some(hardware.clone()),
            inspected: Some(Hardware::default()),
            next_tenant: tenant(),
            power: Some(power),
            found_off: true,
            led: Some(Led::Off),
            lacks_led: true,
            tasks: vec![Finished { id: OperationId(17), failure: Some(problem("Task")) }],
            firmware: firmware_facts(),
            reset: Some(Finished { id: OperationId(13), failure: None }),
            health: Some((severity, vec!["fan".into()])),
            shutdown_deadline: Some(22),
            problem: Some(problem("Server")),
            installed: Some(installed()),
            operations: states.clone().map(|state| OperationReport { id: OperationId(11), state }).into(),
        }],
    };
    Report {
        rack: RackReport {
            ignored_clients: vec![IgnoredClient {
                mac: MAC,
                via: "via".into(),
                why: Problem::new("Why", "why"),
                since: 36,
            }],
            missing_assets: Some(problem("Assets")),
            accepted: Some(STAMP),
            converged: Some(299),
            problems: vec![problem("Rack")],
            unresolved: vec![(target(Protocol::Redfish), problem("Unresolved"))],
            ignored: vec![Ignored {
                address: [192, 0, 2, 8].into(),
                mac: Some(MAC),
                reason: "reason".into(),
            }],
        },
        bmcs: [
            (Origin::Factory, Power::On, Severity::Ok),
            (Origin::Declared, Power::Off, Severity::Warning),
            (Origin::Own, Power::On, Severity::Critical),
        ]
        .map(bmc)
        .into(),
        forgotten: vec![BmcId(3)],
    }
}

fn check<T: Serialize + DeserializeOwned + PartialEq + Debug>(name: &str, messages: &[T]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/v1-{name}.hex"));
    let written: String =
        messages.iter().map(|message| hex::encode(codec::encode(1, message).unwrap()) + "\n").collect();
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &written).unwrap();
    }
    let golden = fs::read_to_string(path).unwrap();
    let read: Vec<T> =
        golden.lines().map(|line| codec::decode(1, &hex::decode(line).unwrap()).unwrap()).collect();
    assert_eq!(read, messages);
    assert_eq!(written, golden);
}

#[test]
fn version_1_keeps_its_bytes() {
    let plan = ToAgent::Plan { stamp: STAMP, plan: plan().into() };
    check(
        "to-agent",
        &[plan, ToAgent::PlanUnchanged, ToAgent::EventsReceived(5), ToAgent::Renewed(issued())],
    );

    let hello =
        Hello { version: "0.1.0".into(), store: 12, machine: Machine { uuid: Some(UUID), macs: vec![MAC] } };
    let event = Event {
        sequence: 5,
        time: 6,
        server: SERVER,
        warning: true,
        what: Problem::new("Reason", "message"),
    };
    let readings = Readings {
        taken: 1,
        temperatures: vec![("inlet".into(), -2)],
        power_watts: Some(3),
        logged: [4, 5, 6],
    };
    let (events, renew) = (
        ToCoordinator::Events { lost: 4, events: vec![event] },
        ToCoordinator::Renew { signing_request: vec![1] },
    );
    check(
        "to-coordinator",
        &[
            ToCoordinator::Hello(hello),
            ToCoordinator::Report(report()),
            events,
            renew,
            ToCoordinator::Readings(vec![(SERVER, readings)]),
        ],
    );

    check("fetch", &[Fetch { sha256: Fingerprint([10; 32]), offset: 33 }]);
    check::<FetchAnswer>("fetch-answer", &[Ok(()), Err("refused".into())]);
    check("enrol", &[Enrol { rack: "row-a".into(), secret: "secret".into(), signing_request: vec![1] }]);
    check::<EnrolAnswer>("enrol-answer", &[Ok(issued()), Err("refused".into())]);
}

#[tokio::test]
async fn the_negotiation_keeps_its_bytes() {
    let mut sent = Vec::new();
    let channel = Channel::negotiate(&[0, 0, 0, 2, 0, 0, 1, 9][..], &mut sent, 1..=3, 0).await.unwrap();
    assert_eq!(channel.version(), 3);
    assert_eq!(sent, [0, 0, 0, 2, 0, 0, 1, 3]);
}

#[test]
fn no_password_shows_in_debug_output() {
    let shown = format!("{:?} {:?}", plan(), report());
    for password in ["factory", "temporary", "given", "old", "new", "works", "typo", "meta", "net"] {
        assert!(!shown.contains(&format!("{password:?}")), "{password}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

    #[test]
    fn a_damaged_frame_is_refused_or_read_as_something_that_can_be_written_again(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        fn survives<T: Serialize + DeserializeOwned + PartialEq>(value: &T, damage: &[(prop::sample::Index, u8)]) -> bool {
            let mut frame = codec::encode(1, value).unwrap();
            damage.iter().for_each(|(at, byte)| *at.get_mut(&mut frame) = *byte);
            codec::decode::<T>(1, &frame).ok().is_none_or(|read| codec::decode::<T>(1, &codec::encode(1, &read).unwrap()).ok() == Some(read))
        }
        prop_assert!(survives(&plan(), &damage) && survives(&report(), &damage));
    }
}
