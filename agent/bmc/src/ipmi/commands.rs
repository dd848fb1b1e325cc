//! The requests that ipmi-rs-core lacks, and what completion codes mean.
//!
//! Each but `hard_reset` is safe to repeat, as the link does after a time-out.

use ipmi_rs_core::{
    app::{GetDeviceId, auth::PrivilegeLevel},
    connection::{Message, NetFn},
    storage::sel::GetSelInfo,
};

use super::packet::Response;
use crate::{Error, PowerAction};

pub const RESERVATION_CANCELLED: u8 = 0xc5;
pub const INVALID_LENGTH: u8 = 0xc7;
pub const INVALID_DATA: u8 = 0xcc;
/// As a count of bytes to read.
pub const WHOLE_RECORD: u8 = 0xff;
/// The size of a name, and of a password that no BMC cuts short.
pub const FIELD: usize = 16;

pub struct Command {
    pub name: &'static str,
    pub message: Message,
}

fn command(name: &'static str, function: NetFn, number: u8, data: &[u8]) -> Command {
    Command { name, message: Message::new_request(function, number, data.to_vec()) }
}

/// The data, if the completion code (5.2) reports success.
pub fn accepted(name: &str, response: Response) -> Result<Vec<u8>, Error> {
    let cause = format!("{name} gave completion code {:#04x}", response.code);
    match response.code {
        0 => Ok(response.data),
        0xc0 | 0xc3 | 0xce | 0xd0..=0xd2 | 0xd5 => Err(Error::Busy(cause)),
        0xc1 | 0xc2 | 0xcb | 0xd6 => Err(Error::Unsupported(cause)),
        0xd4 => Err(Error::Refused(format!("{cause} (insufficient privilege)"))),
        _ => Err(Error::Refused(cause)),
    }
}

/// A session starts at User level, whatever the handshake asked for.
pub fn raise_privilege() -> Command {
    command("Set Session Privilege Level", NetFn::App, 0x3b, &[PrivilegeLevel::Administrator.into()])
}

pub fn close_session(id: u32) -> Command {
    command("Close Session", NetFn::App, 0x3c, &id.to_le_bytes())
}

/// The first instance of the serial payload, encrypted and authenticated, with serial alerts deferred.
pub fn activate_sol() -> Command {
    command("Activate Payload", NetFn::App, 0x48, &[1, 1, 0xc4, 0, 0, 0])
}

pub fn deactivate_sol() -> Command {
    command("Deactivate Payload", NetFn::App, 0x49, &[1, 1, 0, 0, 0, 0])
}

pub fn device_id() -> Command {
    Command { name: "Get Device ID", message: GetDeviceId.into() }
}

pub fn system_guid() -> Command {
    command("Get System GUID", NetFn::App, 0x37, &[])
}

pub fn chassis_status() -> Command {
    command("Get Chassis Status", NetFn::Chassis, 0x01, &[])
}

pub fn chassis_control(action: PowerAction) -> Command {
    let control = match action {
        PowerAction::ForceOff => 0,
        PowerAction::On => 1,
        PowerAction::Shutdown => 5,
    };
    command("Chassis Control", NetFn::Chassis, 0x02, &[control])
}

pub fn hard_reset() -> Command {
    command("Chassis Control", NetFn::Chassis, 0x02, &[3])
}

/// An interval of zero turns the LED off, unless the optional second byte forces it on.
pub fn identify(lit: bool) -> Command {
    command("Chassis Identify", NetFn::Chassis, 0x04, if lit { &[0, 1] } else { &[0] })
}

fn set_boot_option(data: &[u8]) -> Command {
    command("Set System Boot Options", NetFn::Chassis, 0x08, data)
}

/// Without this the boot flags expire after a minute.
pub fn stop_boot_timer() -> Command {
    set_boot_option(&[3, 0x08])
}

/// Tells the BIOS that the boot flags are news to it.
pub fn clear_boot_acknowledgement() -> Command {
    set_boot_option(&[4, 0x01, 0x01])
}

pub fn set_boot_flags(flags: u8, selector: u8) -> Command {
    set_boot_option(&[5, flags, selector, 0, 0, 0])
}

pub fn boot_flags() -> Command {
    command("Get System Boot Options", NetFn::Chassis, 0x09, &[5, 0, 0])
}

pub fn fru_info() -> Command {
    command("Get FRU Inventory Area Info", NetFn::Storage, 0x10, &[0])
}

pub fn read_fru(offset: u16, count: u8) -> Command {
    let [low, high] = offset.to_le_bytes();
    command("Read FRU Data", NetFn::Storage, 0x11, &[0, low, high, count])
}

pub fn reserve_sdrs() -> Command {
    command("Reserve SDR Repository", NetFn::Storage, 0x22, &[])
}

pub fn read_sdr(reservation: [u8; 2], id: u16, offset: u8, count: u8) -> Command {
    command("Get SDR", NetFn::Storage, 0x23, &[reservation, id.to_le_bytes(), [offset, count]].concat())
}

pub fn sensor_reading(number: u8) -> Command {
    command("Get Sensor Reading", NetFn::SensorEvent, 0x2d, &[number])
}

/// From DCMI 1.5, 6.6.1.
pub fn power_reading() -> Command {
    command("Get Power Reading", NetFn::Reserved(0x2c), 0x02, &[0xdc, 1, 0, 0])
}

pub fn sel_info() -> Command {
    Command { name: "Get SEL Info", message: GetSelInfo.into() }
}

pub fn sel_entry(id: u16) -> Command {
    command("Get SEL Entry", NetFn::Storage, 0x43, &[[0, 0], id.to_le_bytes(), [0, WHOLE_RECORD]].concat())
}

pub fn user_access(channel: u8, user: u8) -> Command {
    command("Get User Access", NetFn::App, 0x44, &[channel, user])
}

/// Allows IPMI messaging and link authentication as an administrator.
pub fn make_administrator(channel: u8, user: u8) -> Command {
    command(
        "Set User Access",
        NetFn::App,
        0x43,
        &[0xb0 | channel, user, PrivilegeLevel::Administrator.into(), 0],
    )
}

pub fn user_name(user: u8) -> Command {
    command("Get User Name", NetFn::App, 0x46, &[user])
}

pub fn set_user_name(user: u8, name: &[u8; FIELD]) -> Command {
    command("Set User Name", NetFn::App, 0x45, &[&[user][..], name].concat())
}

pub fn set_password(user: u8, password: &[u8; FIELD]) -> Command {
    command("Set User Password", NetFn::App, 0x47, &[&[user, 2][..], password].concat())
}

pub fn disable_user(user: u8) -> Command {
    command("Disable User", NetFn::App, 0x47, &[&[user, 0][..], &[0; FIELD]].concat())
}

/// Some BMCs want the password field even here, where it is not used.
pub fn enable_user(user: u8) -> Command {
    command("Enable User", NetFn::App, 0x47, &[&[user, 1][..], &[0; FIELD]].concat())
}
