//! Identity, power, accounts and sessions on OpenIPMI's simulator, with ipmitool as a second opinion.

use rackwright_bmc::{Bmc, BootDevice, Error, PowerAction, Trust};
use rackwright_protocol::{
    bmc::{BootMode, Credentials, Power},
    hardware::same_uuid,
};

use crate::{
    openipmi::{Simulator, relay, watched_relay},
    support::admin,
};

#[tokio::test]
async fn identity_agrees_with_ipmitool() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    let [system] = &bmc.systems().await.unwrap()[..] else { panic!("IPMI has one system") };
    let theirs = simulator.ipmitool(&admin(), "fru print 0").await.unwrap();
    let identity = &system.identity;
    for (label, ours) in [
        ("Product Manufacturer", &identity.manufacturer),
        ("Product Name", &identity.model),
        ("Product Part Number", &identity.sku),
        ("Product Serial", &identity.serial),
    ] {
        let line = theirs.lines().find(|line| line.contains(label)).unwrap();
        assert_eq!(line.split_once(": ").map(|(_, value)| value), ours.as_deref());
    }
    assert!(same_uuid(identity.uuid.unwrap(), "00112233-4455-6677-8899-aabbccddeeff".parse().unwrap()));
    assert_eq!(bmc.hardware("").await.unwrap().bmc_version.as_deref(), Some("9.08"));
}

#[tokio::test]
async fn power_and_boot_device_reach_the_chassis() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    bmc.set_boot("", BootDevice::Network, BootMode::Uefi).await.unwrap();
    bmc.set_boot("", BootDevice::Disk, BootMode::Legacy).await.unwrap();
    assert_eq!(simulator.read("boot").unwrap(), "none\npxe\ndefault\n");
    for (action, power, was_asked) in [
        (PowerAction::Shutdown, Power::Off, false),
        (PowerAction::On, Power::On, false),
        (PowerAction::ForceOff, Power::Off, false),
        (PowerAction::On, Power::On, false),
        (PowerAction::Shutdown, Power::Off, true),
    ] {
        bmc.set_power("", action).await.unwrap();
        assert_eq!(bmc.state("").await.unwrap().power, Some(power));
        assert_eq!(simulator.read("shutdown").is_some(), was_asked);
    }
}

#[tokio::test]
async fn ipmitool_can_use_the_new_account_and_the_others_are_untouched() {
    let simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    assert_eq!(bmc.password_rules().await.unwrap().unwrap().max_length, Some(16));
    let too_long = bmc.ensure_account(&Credentials::new("metal-abcdef", "seventeen-letters")).await;
    assert!(matches!(too_long, Err(Error::Refused(_))));

    let [first, second] =
        ["first", "sixteen-letters!"].map(|password| Credentials::new("metal-abcdef", password));
    bmc.ensure_account(&first).await.unwrap();
    simulator.login(&first).await.unwrap().ensure_account(&second).await.unwrap();
    assert_eq!(simulator.login(&first).await.unwrap_err(), Error::Rejected);

    let users = simulator.ipmitool(&second, "-c user list 1").await.unwrap();
    let names: Vec<&str> = users.lines().filter_map(|line| line.split(',').nth(1)).take(5).collect();
    assert_eq!(names, ["", "admin", "retired", "metal-abcdef", ""]);
    assert!(users.lines().nth(3).unwrap().ends_with("ADMINISTRATOR"), "{users}");
    simulator.login(&admin()).await.unwrap();
}

#[tokio::test]
async fn a_half_made_account_is_finished_in_its_slot() {
    let simulator = Simulator::start().await;
    simulator.ipmitool(&admin(), "user set name 6 metal").await.unwrap();
    let metal = Credentials::new("metal", "secret");
    simulator.login(&admin()).await.unwrap().ensure_account(&metal).await.unwrap();
    let users = simulator.ipmitool(&metal, "-c user list 1").await.unwrap();
    assert_eq!(
        Vec::from_iter(users.lines().filter(|line| line.contains("metal")).map(|line| &line[..2])),
        ["6,"]
    );
}

#[tokio::test]
async fn no_way_of_ending_leaks_one_of_the_63_sessions() {
    let simulator = Simulator::start().await;
    for _ in 0..70 {
        simulator.login(&admin()).await.unwrap().logout().await;
        drop(simulator.login(&admin()).await.unwrap());
        for wrong in [Credentials::new("admin", "wrong"), Credentials::new("nobody", "labpass")] {
            assert_eq!(simulator.login(&wrong).await.unwrap_err(), Error::Rejected);
        }
    }
}

#[tokio::test]
async fn a_forgotten_session_is_told_from_a_dead_bmc() {
    let mut simulator = Simulator::start().await;
    let mut bmc = simulator.login(&admin()).await.unwrap();
    simulator.stop();
    assert!(matches!(bmc.state("").await, Err(Error::Unreachable(_))));
    simulator.restart().await;
    assert_eq!(bmc.state("").await, Err(Error::SessionLost));
}

#[tokio::test]
async fn lost_and_doubled_answers_change_nothing() {
    let simulator = Simulator::start().await;
    let expected = simulator.login(&admin()).await.unwrap().state("").await.unwrap();
    let mut count = 0;
    let lossy = relay(simulator.endpoint.address, move |packet| {
        count += 1;
        let is_in_session = packet[5] == 0xc0;
        if count == 1 || is_in_session && count % 5 == 0 { 0 } else { 2 }
    });
    let mut bmc = Bmc::login(lossy.await, Trust::Any, &admin()).await.unwrap();
    assert_eq!(bmc.state("").await.unwrap(), expected);
}

#[tokio::test]
async fn rakp_1_is_never_sent_twice() {
    let simulator = Simulator::start().await;
    let (sender, answers) = std::sync::mpsc::channel();
    let deaf = relay(simulator.endpoint.address, move |packet| {
        let is_rakp_2 = packet[5] == 0x13;
        sender.send(is_rakp_2).unwrap();
        usize::from(!is_rakp_2)
    });
    let outcome = Bmc::login(deaf.await, Trust::Any, &Credentials::new("admin", "wrong")).await;
    assert!(matches!(outcome, Err(Error::LoginUnanswered(_))), "{outcome:?}");
    assert_eq!(answers.try_iter().filter(|is_rakp_2| *is_rakp_2).count(), 1);
}

#[tokio::test]
async fn the_suite_that_worked_is_offered_first_and_a_scan_shows_the_bmc() {
    let simulator = Simulator::start().await;
    let (note, offers) = std::sync::mpsc::channel();
    // The authentication algorithm of each Open Session request.
    let watch = move |request: &[u8]| {
        if request[4..6] == [6, 0x10] {
            note.send(request[28]).unwrap();
        }
    };
    let endpoint = watched_relay(simulator.endpoint.address, watch, |_| 1).await;
    let mut route = rackwright_bmc::Route::from(endpoint);
    for wanted in [&[3, 1][..], &[1]] {
        let mut bmc = Bmc::login(route, Trust::Any, &admin()).await.unwrap();
        let mut offered = Vec::from_iter(offers.try_iter());
        offered.dedup();
        assert_eq!((&offered[..], bmc.cipher_suite()), (wanted, Some(3)));
        route.cipher_suite = bmc.cipher_suite();
        let inventory = bmc.scan("").await.unwrap();
        assert!(inventory.runs("bmc", "9.08") && !inventory.updatable, "{inventory:?}");
        bmc.logout().await;
    }
}
