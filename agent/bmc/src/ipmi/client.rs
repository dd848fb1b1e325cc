//! Identity, power, LED and boot device of the one host behind an IPMI BMC.

use std::net::SocketAddr;

use ipmi_rs_core::app::DeviceId;
use rackwright_protocol::{
    Uuid,
    bmc::{BootMode, Credentials, Led, Power},
    firmware::{BMC, Component, Inventory},
    hardware::{Hardware, Identity, is_usable_uuid},
};

use super::{
    commands, fru,
    link::{BRIEFLY, Link, Wire},
    sdr::Sensor,
    sel::Tail,
};
use crate::{BootDevice, Error, Firmware, PowerAction, Probe, System, error::tolerate};

/// IANA enterprise numbers that Supermicro's BMCs report.
const SUPERMICRO: [u32; 2] = [10876, 47488];

const BOOT_VALID: u8 = 0x80;
const BOOT_PERSISTENT: u8 = 0x40;
const BOOT_EFI: u8 = 0x20;
const BOOT_SELECTOR: u8 = 0x3c;

pub async fn probe(address: SocketAddr) -> Result<Probe, Error> {
    Wire::connect(address).await?.capabilities(BRIEFLY).await?;
    Ok(Probe { vendor: None, uuid: None, certificate: None })
}

pub struct Client {
    pub(super) link: Link,
    pub username: String,
    /// Read once a session, like `fru`.
    pub(super) sensors: Option<Vec<Sensor>>,
    pub(super) log: Tail,
    /// Read once a session: it takes dozens of commands, and no session outlives its board.
    fru: Option<Identity>,
}

impl Client {
    pub async fn login(
        address: SocketAddr,
        suite: Option<u8>,
        credentials: &Credentials,
    ) -> Result<Self, Error> {
        let link = Link::open(address, suite, credentials).await?;
        Ok(Self {
            link,
            username: credentials.username.clone(),
            fru: None,
            sensors: None,
            log: Tail::default(),
        })
    }

    pub fn cipher_suite(&self) -> u8 {
        self.link.suite.number()
    }

    pub fn abandon(&mut self) {
        self.link.abandon();
    }

    pub async fn logout(&mut self) {
        self.link.close().await;
    }

    pub async fn systems(&mut self) -> Result<Vec<System>, Error> {
        Ok(vec![self.state().await?])
    }

    pub async fn state(&mut self) -> Result<System, Error> {
        if self.fru.is_none() {
            self.fru = Some(fru::read(&mut self.link).await?);
        }
        let identity = Identity { uuid: self.uuid().await?, ..self.fru.clone().unwrap_or_default() };
        let status = tolerate(self.link.run(commands::chassis_status()).await, Error::is_lasting_answer)?;
        let status = status.unwrap_or_default();
        Ok(System { path: String::new(), identity, power: power(&status), led: led(&status) })
    }

    pub async fn hardware(&mut self) -> Result<Hardware, Error> {
        let device = tolerate(self.device().await, Error::is_answer)?;
        Ok(Hardware { bmc_version: device.map(version), ..Hardware::default() })
    }

    pub async fn firmware(&mut self) -> Result<Vec<Firmware>, Error> {
        let version = self.hardware().await?.bmc_version;
        Ok(version
            .into_iter()
            .map(|version| Firmware { name: "BMC".into(), version: Some(version) })
            .collect())
    }

    pub async fn scan(&mut self) -> Result<Inventory, Error> {
        let device = tolerate(self.device().await, Error::is_lasting_answer)?;
        let bmc = |id| Component {
            name: BMC.into(),
            label: "BMC".into(),
            version: Some(version(id)),
            ids: Vec::new(),
        };
        Ok(Inventory { components: device.map(bmc).into_iter().collect(), ..Inventory::default() })
    }

    pub async fn set_power(&mut self, action: PowerAction) -> Result<(), Error> {
        if self.power().await? == action.goal() {
            return Ok(());
        }
        match self.link.run(commands::chassis_control(action)).await {
            // The host got there by itself, or by a first copy of the request whose answer was lost.
            Err(error) if error.is_answer() && self.power().await? == action.goal() => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub async fn restart(&mut self, graceful: bool) -> Result<(), Error> {
        if graceful {
            return Err(Error::Unsupported("IPMI has no graceful restart".into()));
        }
        // This also finds a lost session, whose silence would leave the reset in doubt.
        if self.power().await? == Power::Off {
            return Err(Error::host_is_off());
        }
        self.link.run_once(commands::hard_reset()).await.map(drop)
    }

    pub async fn set_led(&mut self, wanted: Led) -> Result<(), Error> {
        let lit = wanted != Led::Off;
        let command = commands::identify(lit);
        let response = self.link.send(&command).await?;
        if lit && matches!(response.code, commands::INVALID_LENGTH | commands::INVALID_DATA) {
            return Err(Error::Unsupported("its locator LED cannot be lit for good".into()));
        }
        commands::accepted(command.name, response)?;
        let status = tolerate(self.link.run(commands::chassis_status()).await, Error::is_answer)?;
        match status.as_deref().and_then(led) {
            Some(shown) if (shown != Led::Off) != lit => {
                Err(Error::Refused("the BMC accepted the LED's state but shows another".into()))
            }
            _ => Ok(()),
        }
    }

    pub async fn set_boot(&mut self, device: BootDevice, mode: BootMode) -> Result<(), Error> {
        let maker = tolerate(self.device().await, Error::is_lasting_answer)?.map(|id| id.manufacturer_id);
        let (flags, selector) = boot_flags(device, mode, maker);
        for optional in [commands::stop_boot_timer(), commands::clear_boot_acknowledgement()] {
            tolerate(self.link.run(optional).await, Error::is_lasting_answer)?;
        }
        let mut shown = self.write_boot_flags(flags, selector).await?;
        // A host that boots clears the valid bit, and only then does that say nothing.
        if was_dropped(shown, selector) && self.power().await? == Power::Off {
            shown = self.write_boot_flags(flags, selector).await?;
            if was_dropped(shown, selector) {
                return Err(Error::Refused(
                    "the BMC accepted the boot device but does not keep it valid".into(),
                ));
            }
        }
        match shown {
            Some((flags, shown)) if flags & BOOT_VALID != 0 && shown != selector => {
                Err(Error::Refused("the BMC accepted the boot device but shows another".into()))
            }
            _ => Ok(()),
        }
    }

    /// The flags and the selector that the BMC then shows, if any.
    async fn write_boot_flags(&mut self, flags: u8, selector: u8) -> Result<Option<(u8, u8)>, Error> {
        match self.link.run(commands::set_boot_flags(flags, selector)).await {
            Err(Error::Refused(_)) if flags & BOOT_PERSISTENT != 0 => {
                self.link.run(commands::set_boot_flags(flags & !BOOT_PERSISTENT, selector)).await?
            }
            outcome => outcome?,
        };
        Ok(match tolerate(self.link.run(commands::boot_flags()).await, Error::is_answer)?.as_deref() {
            Some([_, _, flags, shown, ..]) => Some((*flags, shown & BOOT_SELECTOR)),
            _ => None,
        })
    }

    async fn power(&mut self) -> Result<Power, Error> {
        let status = self.link.run(commands::chassis_status()).await?;
        power(&status).ok_or_else(|| Error::Malformed("the chassis status is empty".into()))
    }

    async fn device(&mut self) -> Result<DeviceId, Error> {
        let data = self.link.run(commands::device_id()).await?;
        DeviceId::from_data(&data).ok_or_else(|| Error::Malformed("the device id is cut short".into()))
    }

    /// In SMBIOS's byte order, which most BMCs use although IPMI prescribes another.
    async fn uuid(&mut self) -> Result<Option<Uuid>, Error> {
        let data = tolerate(self.link.run(commands::system_guid()).await, Error::is_lasting_answer)?;
        let guid = data.and_then(|data| data.first_chunk().copied()).unwrap_or(self.link.guid);
        Ok(Some(Uuid::from_bytes_le(guid)).filter(|uuid| is_usable_uuid(*uuid)))
    }
}

fn version(id: DeviceId) -> String {
    format!("{}.{:02}", id.major_fw_revision, id.minor_fw_revision)
}

/// Some BMCs show the device but none of the flags, so never the valid bit.
fn was_dropped(shown: Option<(u8, u8)>, selector: u8) -> bool {
    shown.is_some_and(|(flags, shown)| flags & BOOT_VALID == 0 && (flags != 0 || shown != selector))
}

fn power(chassis_status: &[u8]) -> Option<Power> {
    chassis_status.first().map(|state| if state & 1 == 1 { Power::On } else { Power::Off })
}

/// Bit 6 says whether the two below it mean anything (28.2).
fn led(chassis_status: &[u8]) -> Option<Led> {
    match chassis_status.get(2)? >> 4 & 0b111 {
        0b100 => Some(Led::Off),
        0b101 | 0b110 => Some(Led::On),
        _ => None,
    }
}

/// The first two bytes of boot option 5 (28.13).
fn boot_flags(device: BootDevice, mode: BootMode, maker: Option<u32>) -> (u8, u8) {
    let flags = if mode == BootMode::Uefi { BOOT_VALID | BOOT_EFI } else { BOOT_VALID };
    let is_supermicro = maker.is_some_and(|maker| SUPERMICRO.contains(&maker));
    match device {
        BootDevice::Network => (flags, 0x04),
        BootDevice::Disk if is_supermicro && mode == BootMode::Uefi => (flags | BOOT_PERSISTENT, 0x24),
        BootDevice::Disk => (flags | BOOT_PERSISTENT, 0x08),
        BootDevice::DiskOnce => (flags, boot_flags(BootDevice::Disk, mode, maker).1),
        BootDevice::Safe => (flags, 0x0c),
        BootDevice::Cdrom => (flags, 0x14),
        BootDevice::Setup => (flags, 0x18),
    }
}

#[cfg(test)]
mod tests {
    use super::{BootDevice::*, BootMode::*, *};

    #[test]
    fn the_led_is_known_only_where_the_bmc_says_so() {
        let shown = [0x00, 0x20, 0x41, 0x50, 0x60, 0x70].map(|state| led(&[1, 0, state]));
        assert_eq!(shown, [None, None, Some(Led::Off), Some(Led::On), Some(Led::On), None]);
    }

    #[test]
    fn flags_without_the_valid_bit_are_dropped_unless_the_bmc_shows_no_flags_at_all() {
        let shown = [Some((0xa0, 4)), Some((0, 4)), None, Some((0x20, 4)), Some((0, 0))];
        assert_eq!(shown.map(|shown| was_dropped(shown, 4)), [false, false, false, true, true]);
    }

    #[test]
    fn boot_flags_follow_the_mode_and_the_maker() {
        assert_eq!(boot_flags(Network, Uefi, Some(10876)), (0xa0, 0x04));
        assert_eq!(boot_flags(Network, Legacy, None), (0x80, 0x04));
        assert_eq!(boot_flags(Disk, Uefi, Some(674)), (0xe0, 0x08));
        assert_eq!(boot_flags(Disk, Uefi, Some(10876)), (0xe0, 0x24));
        assert_eq!(boot_flags(Disk, Legacy, Some(10876)), (0xc0, 0x08));
        assert_eq!(boot_flags(DiskOnce, Uefi, Some(10876)), (0xa0, 0x24));
        let once = [DiskOnce, Safe, Cdrom, Setup].map(|device| boot_flags(device, Legacy, None));
        assert_eq!(once, [(0x80, 0x08), (0x80, 0x0c), (0x80, 0x14), (0x80, 0x18)]);
    }
}
