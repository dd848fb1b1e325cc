//! The status of a BaseboardManagement.

use rackwright_api::{BaseboardManagement, job::BaseboardManagementStatus};
use rackwright_protocol::{UnixTime, bmc::Power, report::Problem};

use super::{locate, placement};
use crate::{conditions::Conditions, scene::Scene, world::World, write::Write};

const CONTACTABLE: &str = "Contactable";

pub fn status(scene: &Scene, board: &BaseboardManagement) -> Option<Write> {
    let reach = || {
        let id = locate(scene, &board.spec.connection)?;
        let server = scene
            .servers
            .get(&id)
            .ok_or_else(|| Problem::new("SettingUp", "the server is getting its OOB"))?;
        scene
            .halt
            .clone()
            .or_else(|| server.obstacle())
            .map_or(Ok(server.facts.and_then(|facts| facts.power)), Err)
    };
    write(board, reach(), scene.now)
}

pub fn stray(world: &World, board: &BaseboardManagement, now: UnixTime) -> Option<Write> {
    write(board, Err(placement(world, board, &board.spec.connection).err()?), now)
}

fn write(board: &BaseboardManagement, reach: Result<Option<Power>, Problem>, now: UnixTime) -> Option<Write> {
    let old = board.status.clone().unwrap_or_default();
    let why = reach.clone().err().unwrap_or_else(|| Problem::new(CONTACTABLE, "the agent is logged in"));
    let status = BaseboardManagementStatus {
        conditions: vec![Conditions::new(board, &old.conditions, now).make(CONTACTABLE, reach.is_ok(), &why)],
        power_state: reach.ok().flatten().map(|power| if power == Power::On { "on" } else { "off" }.into()),
    };
    Write::status(board, status)
}
