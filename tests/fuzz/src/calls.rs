//! What the agent asks of a BMC, by number.

use rackwright_bmc::{Apply, Bmc, BootDevice, Error, PowerAction, Trust, Upload};
use rackwright_protocol::bmc::{BootMode, Credentials, Endpoint, Led};

use crate::{assert_is_text, credentials};

pub const CALLS: u8 = 16;

/// Logs in, lists the hosts and makes one call. Returns whether it got as far as that.
pub async fn make(endpoint: Endpoint, call: u8) -> bool {
    let Ok(mut bmc) = Bmc::login(endpoint, Trust::Any, &credentials()).await else { return false };
    let Some(system) = bmc.systems().await.ok().and_then(|systems| systems.into_iter().next()) else {
        return false;
    };
    [&system.identity.model, &system.identity.serial].into_iter().flatten().for_each(|it| assert_is_text(it));
    if let Err(error) = one(&mut bmc, &system.path, call % CALLS).await {
        assert!(!error.to_string().contains(credentials().password.expose()), "{error}");
    }
    bmc.logout().await;
    true
}

async fn one(bmc: &mut Bmc, path: &str, call: u8) -> Result<(), Error> {
    match call {
        0 => bmc.hardware(path).await?.nics.iter().for_each(|nic| assert_is_text(&nic.name)),
        1 => bmc.health(path).await?.complaints.iter().for_each(|part| assert_is_text(part)),
        2 => bmc.log(path).await?.iter().for_each(|entry| assert_is_text(&entry.message)),
        3 => bmc.scan(path).await?.components.iter().for_each(|part| assert_is_text(&part.label)),
        4 => drop(bmc.storage(path).await?),
        5 => drop(bmc.enforces_secure_boot(path).await?),
        6 => bmc.set_boot(path, BootDevice::Cdrom, BootMode::Uefi).await?,
        7 => bmc.set_led(path, Led::On).await?,
        8 => bmc.set_ntp(&["192.0.2.1".into()]).await?,
        9 => bmc.set_bios(path, &[("BootMode".into(), "Uefi".into())]).await?,
        10 => bmc.set_media(path, None).await?,
        11 => bmc.close_other_sessions("admin", 2).await?,
        12 => drop(bmc.password_rules().await?),
        13 => bmc.ensure_account(&Credentials::new("rackwright", "Another-2k7x9")).await?,
        14 => update(bmc, path).await?,
        _ => bmc.set_power(path, PowerAction::On).await?,
    }
    Ok(())
}

async fn update(bmc: &mut Bmc, path: &str) -> Result<(), Error> {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml").as_ref();
    let plan = bmc.plan_update(path, "bios", 1000).await?;
    let upload =
        Upload { file, filename: "bios.bin", url: Some("http://127.0.0.1:9/"), apply: Apply::OnReset };
    let mut ticket = bmc.send_update(&plan, upload).await.unwrap_or_default();
    bmc.update_progress(&mut ticket).await?;
    bmc.is_updating().await?;
    bmc.remove_job(&ticket).await
}
