//! Sensors, the event log and upkeep on OpenIPMI's simulator, with ipmitool as a second opinion.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use rackwright_bmc::{Bmc, Error, PowerAction, Trust};
use rackwright_protocol::{
    bmc::{Credentials, Led},
    health::Severity,
};

use crate::{
    openipmi::{Simulator, relay},
    support::admin,
};

/// A sensor with its full record. `scale` is the record's bytes for M, B and the exponents.
fn sensor(number: u8, name: &str, kind: [u8; 2], format: u8, scale: [u8; 6], raw: u8) -> String {
    let mut record = vec![0; 47];
    record[2..8].copy_from_slice(&[0x51, 1, 43 + name.len() as u8, 0x20, 0, number]);
    record[12..14].copy_from_slice(&kind);
    record[20..22].copy_from_slice(&[format << 6, u8::from(kind[0] == 1)]);
    record[24..30].copy_from_slice(&scale);
    record.extend([0xc0 | name.len() as u8].into_iter().chain(name.bytes()));
    let bytes: String = record.iter().map(|byte| format!(" {byte:#04x}")).collect();
    format!(
        "sensor_add 0x20 0 {number} {} {}\nmain_sdr_add 0x20{bytes}\nsensor_set_value 0x20 0 {number} {raw} 0\n\
         sensor_set_event_support 0x20 0 {number} enable scanning per-state {none} {none} {none} {none}\n",
        kind[0],
        kind[1],
        none = "0".repeat(15),
    )
}

fn sensors() -> String {
    [
        sensor(1, "Inlet", [1, 1], 0, [1, 0, 0, 0, 0, 0], 24),
        // (300 x - 5 * 10) / 1000
        sensor(2, "CPU", [1, 1], 0, [0x2c, 0x40, 0xfb, 0xc0, 0, 0xd1], 250),
        sensor(3, "Margin", [1, 1], 2, [1, 0, 0, 0, 0, 0], 0xf6),
        sensor(4, "PSU 1", [8, 0x6f], 3, [0; 6], 0),
        "sensor_set_bit 0x20 0 4 0 1 0\n".into(),
    ]
    .concat()
}

#[tokio::test]
async fn temperatures_agree_with_ipmitool() {
    let simulator = Simulator::with(&sensors()).await;
    let health = simulator.login(&admin()).await.unwrap().health("").await.unwrap();
    let theirs = simulator.ipmitool(&admin(), "-c sdr list").await.unwrap();
    let temperatures = theirs.lines().filter(|line| line.contains("degrees C")).map(|line| {
        let fields: Vec<&str> = line.split(',').collect();
        (fields[0].to_owned(), (fields[1].parse::<f64>().unwrap() * 1000.0).round() as i32)
    });
    assert_eq!(health.temperatures, Vec::from_iter(temperatures));
    assert_eq!(Vec::from_iter(health.temperatures.iter().map(|(_, it)| *it)), [24_000, 74_950, -10_000]);
    assert_eq!((health.overall, health.power_watts), (Some(Severity::Ok), None));
}

#[tokio::test]
async fn a_crossed_threshold_and_a_failed_supply_are_complaints() {
    let hot =
        "sensor_set_threshold 0x20 0 2 settable 111000 255 255 200 0 0 0\nsensor_set_value 0x20 0 2 250 0\n";
    for (setup, overall, name, state) in [
        (hot, Severity::Warning, "CPU", "| unc"),
        ("sensor_set_bit 0x20 0 4 1 1 0\n", Severity::Critical, "PSU 1", "Failure detected"),
    ] {
        let simulator = Simulator::with(&(sensors() + setup)).await;
        let theirs = simulator.ipmitool(&admin(), "sdr elist").await.unwrap();
        assert!(theirs.lines().any(|line| line.starts_with(name) && line.contains(state)), "{theirs}");
        let health = simulator.login(&admin()).await.unwrap().health("").await.unwrap();
        assert_eq!((health.overall, health.complaints), (Some(overall), vec![name.to_owned()]));
    }
}

#[tokio::test]
async fn the_end_of_the_log_agrees_with_ipmitool() {
    let events = ["1 2 0x01 9", "1 2 0x81 9", "8 4 0x6f 1"].iter().cycle().take(100);
    let events: String =
        events.map(|event| format!("sel_add 0x20 2 0 0 0 0 0x20 0 4 {event} 0xff 0xff\n")).collect();
    let simulator = Simulator::with(&format!("{}sel_enable 0x20 1000 0x0a\n{events}", sensors())).await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    // The second change leaves a gap in the ids.
    for change in ["sel info", "sel delete 90"] {
        simulator.ipmitool(&admin(), change).await.unwrap();
        let ours = bmc.log("").await.unwrap();
        let theirs = simulator.ipmitool(&admin(), "-c sel elist").await.unwrap();
        assert_eq!(ours.len(), 64);
        for (entry, line) in ours.iter().rev().zip(theirs.lines().rev()) {
            let id = u8::from_str_radix(line.split(',').next().unwrap().trim(), 16).unwrap();
            let expected = match (line.contains("PSU 1,Failure detected"), line.contains("Deasserted")) {
                (true, _) => (Severity::Critical, "PSU 1: Power Supply Failure detected"),
                (_, true) => (Severity::Ok, "CPU: Upper Critical - going high (ended)"),
                _ => (Severity::Critical, "CPU: Upper Critical - going high"),
            };
            assert_eq!((entry.severity, entry.message.as_str()), expected, "{line}");
            assert!(entry.key.starts_with(&format!("{id:02x}00")), "{line}: {entry:?}");
        }
    }
    simulator.ipmitool(&admin(), "sel clear").await.unwrap();
    assert_eq!(bmc.log("").await, Ok(Vec::new()));
}

#[tokio::test]
async fn the_led_and_a_reset_reach_the_chassis() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    bmc.set_led("", Led::Blinking).await.unwrap();
    bmc.set_led("", Led::Off).await.unwrap();
    assert_eq!(simulator.read("identify").unwrap(), "0 1 \n0 0 \n");
    assert!(matches!(bmc.restart("", false).await, Err(Error::Refused(_))));
    bmc.set_power("", PowerAction::On).await.unwrap();
    assert!(matches!(bmc.restart("", true).await, Err(Error::Unsupported(_))));
    bmc.restart("", false).await.unwrap();
    assert_eq!(simulator.read("reset").unwrap(), "1\n");
}

#[tokio::test]
async fn an_unanswered_reset_is_not_repeated() {
    let simulator = Simulator::start().await;
    let answers_left = Arc::new(AtomicUsize::new(usize::MAX));
    let left = answers_left.clone();
    let passes = move |_: &[u8]| usize::from(left.fetch_sub(1, Ordering::SeqCst) != 0);
    let endpoint = relay(simulator.endpoint.address, passes).await;
    let mut bmc = Bmc::login(endpoint, Trust::Any, &admin()).await.unwrap();
    bmc.set_power("", PowerAction::On).await.unwrap();
    answers_left.store(1, Ordering::SeqCst);
    assert!(matches!(bmc.restart("", false).await, Err(Error::Unreachable(_))));
    assert_eq!(simulator.read("reset").unwrap(), "1\n");
}

#[tokio::test]
async fn a_disabled_account_cannot_log_in() {
    let simulator = Simulator::start().await;
    let metal = Credentials::new("metal", "secret");
    simulator.login(&admin()).await.unwrap().ensure_account(&metal).await.unwrap();
    let mut bmc = simulator.login(&metal).await.unwrap();
    assert!(matches!(bmc.disable_account("metal").await, Err(Error::Refused(_))));
    for name in ["admin", "admin", "nobody"] {
        bmc.disable_account(name).await.unwrap();
    }
    assert_eq!(simulator.ipmitool(&admin(), "power status").await, None);
    simulator.ipmitool(&metal, "power status").await.unwrap();
}
