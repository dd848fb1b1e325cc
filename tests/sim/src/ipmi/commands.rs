//! Which command does what, and the privilege level that it needs (IPMI 2.0, appendix G).

use std::time::Instant;

use super::{
    channel,
    chassis::Chassis,
    device,
    message::{
        ADMINISTRATOR, APP, CHASSIS, Code, OPERATOR, Outcome, Request, SENSOR, STORAGE, TRANSPORT, USER,
        exactly,
    },
    records::Repository,
    sel, sensors,
    users::{self, Access},
};
use crate::model::Server;

/// The state that only IPMI sees, and all its sessions share.
#[derive(Default)]
pub struct Controller {
    pub chassis: Chassis,
    pub access: Access,
    sensors: Repository,
    log: Repository,
}

impl Controller {
    pub fn execute(&mut self, server: &mut Server, level: u8, request: &Request, now: Instant) -> Outcome {
        if let Some(outcome) = channel::before_login(server, request) {
            return outcome;
        }
        let data = request.data;
        let needs = |least| if level >= least { Ok(()) } else { Err(Code::NO_PRIVILEGE) };
        // For the commands that take no data.
        let plain = || needs(USER).and(exactly::<0>(data));
        match (request.function, request.command) {
            (APP, 0x01) => plain().map(|_| device::id(server)),
            (APP, 0x08) => plain().map(|_| device::guid(server, server.identity.bmc_uuid).to_vec()),
            (APP, 0x37) => plain().map(|_| device::system_guid(server).to_vec()),
            (APP, 0x41) => needs(USER).and(channel::access(data)),
            (APP, 0x42) => needs(USER).and(channel::info(server, data)),
            (APP, 0x43) => needs(ADMINISTRATOR).and_then(|()| self.access.set(server, data)),
            (APP, 0x44) => needs(OPERATOR).and(self.access.get(server, data)),
            (APP, 0x45) => needs(ADMINISTRATOR).and_then(|()| self.access.set_name(server, data)),
            (APP, 0x46) => needs(OPERATOR).and(users::name(server, data)),
            (APP, 0x47) => needs(ADMINISTRATOR).and_then(|()| self.access.set_password(server, data)),
            (CHASSIS, 0x01) => plain().map(|_| self.chassis.status(server)),
            (CHASSIS, 0x02) => needs(OPERATOR).and_then(|()| self.chassis.control(server, data, now)),
            (CHASSIS, 0x04) => needs(OPERATOR).and_then(|()| self.chassis.identify(server, data, now)),
            (CHASSIS, 0x08) => needs(OPERATOR).and_then(|()| self.chassis.set_boot_option(server, data, now)),
            (CHASSIS, 0x09) => needs(OPERATOR).and(self.chassis.boot_option(server, data)),
            (SENSOR, 0x27) => needs(USER).and(sensors::thresholds(data)),
            (SENSOR, 0x2d) => needs(USER).and(sensors::reading(server, data)),
            (STORAGE, 0x10) => needs(USER).and(device::fru_info(server, data)),
            (STORAGE, 0x11) => needs(USER).and(device::read_fru(server, data)),
            (STORAGE, 0x20) => plain().map(|_| Repository::info(&sensors::records(), None)),
            (STORAGE, 0x22) => plain().map(|_| self.sensors.reserve()),
            (STORAGE, 0x23) => needs(USER).and(self.sensors.read(&sensors::records(), data)),
            (STORAGE, 0x40) => plain().map(|_| sel::info(server)),
            (STORAGE, 0x42) => plain().map(|_| self.log.reserve()),
            (STORAGE, 0x43) => needs(USER).and(self.log.read(&sel::records(server), data)),
            (TRANSPORT, 0x02) => needs(OPERATOR).and(channel::lan_parameter(server, data)),
            _ => Err(Code::UNKNOWN_COMMAND),
        }
    }
}
