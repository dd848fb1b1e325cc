//! The manager's NetworkProtocol, of which NTP can be changed.

use serde_json::{Value, json};

use super::reply::{Fields, Outcome, Reply, healthy, nothing_else, require, resource, take};
use crate::model::Server;

const MAX_NTP_SERVERS: usize = 3;

pub fn document(server: &Server, path: &str) -> Value {
    let body = json!({
        "Status": healthy(),
        "NTP": {"ProtocolEnabled": server.ntp_enabled, "NTPServers": server.ntp_servers},
    });
    resource(path, "ManagerNetworkProtocol.v1_5_0", "Manager Network Protocol", body)
}

pub fn patch(server: &mut Server, mut fields: Fields) -> Outcome {
    let mut ntp: Fields = require(&mut fields, "NTP")?;
    let enabled = take(&mut ntp, "ProtocolEnabled")?;
    let servers: Option<Vec<Option<String>>> = take(&mut ntp, "NTPServers")?;
    nothing_else(&fields).and_then(|()| nothing_else(&ntp))?;
    if let Some(servers) = servers {
        // Null removes an element (DSP0266, "PATCH on array properties"); clients also blank them.
        let servers: Vec<String> = servers.into_iter().flatten().filter(|name| !name.is_empty()).collect();
        if servers.len() > MAX_NTP_SERVERS {
            return Err(Reply::error(400, "ArraySizeTooLong", &["NTPServers", &MAX_NTP_SERVERS.to_string()]));
        }
        server.ntp_servers = servers;
    }
    server.ntp_enabled = enabled.unwrap_or(server.ntp_enabled);
    server.counters.ntp_changes += 1;
    Ok(Reply::done())
}
