//! Inside, the system, the chassis and the manager that a request concerns all have the id `1`, and
//! those of the BMC's host number N the id `@N`. Clients see the vendor's paths.

use serde_json::Value;

use super::{ROOT, board, reply::Reply};
use crate::{model::Server, vendors::Shape};

/// In the order of [`Shape::ids`].
const COLLECTIONS: [&str; 3] = ["Systems", "Chassis", "Managers"];
const MANAGERS: usize = 2;

/// For a path in or below a member of [`COLLECTIONS`]: which of them, the member's id, and the rest.
fn split<'a>(shape: &Shape, path: &'a str) -> Option<(usize, &'a str, &'a str)> {
    let (name, below) = path.strip_prefix(ROOT)?.strip_prefix('/')?.split_once('/')?;
    let same = |known: &&str| *known == name || shape.lower_case_links && known.eq_ignore_ascii_case(name);
    let (id, rest) = below.split_at(below.find('/').unwrap_or(below.len()));
    Some((COLLECTIONS.iter().position(same)?, id, rest))
}

fn member(shape: &Shape, kind: usize, position: u8) -> String {
    match shape.ids[kind] {
        id if position == 0 || kind == MANAGERS => id.to_owned(),
        id => format!("{}{}", id.strip_suffix('1').unwrap_or(id), position + 1),
    }
}

/// The inside ids of all of the BMC's systems, or chassis.
pub fn hosts(server: &Server) -> impl Iterator<Item = String> + use<> {
    (0..server.seat.hosts).map(|position| format!("@{position}"))
}

/// Which of the BMC's hosts a path concerns. The first has all that is not a host's.
pub fn host_of(server: &Server, path: &str) -> u8 {
    let shape = server.profile.shape();
    let found = split(shape, path).and_then(|(kind, id, _)| {
        (0..server.seat.hosts).find(|position| member(shape, kind, *position) == id)
    });
    found.unwrap_or(0)
}

/// `None` if the path names a member that this BMC does not have.
pub fn inward(server: &Server, path: &str) -> Option<String> {
    let shape = server.profile.shape();
    let Some((kind, id, rest)) = split(shape, path) else { return Some(path.to_owned()) };
    let id = match id {
        board::BOARD | board::MANAGER => id,
        _ if id == member(shape, kind, server.seat.position) => "1",
        _ => return None,
    };
    Some(format!("{ROOT}/{}/{id}{rest}", COLLECTIONS[kind]))
}

pub fn outward(server: &Server, reply: &mut Reply) {
    let shape = server.profile.shape();
    for (_, location) in reply.headers.iter_mut().filter(|(name, _)| *name == "location") {
        rename_path(server, location, false);
    }
    let Some(body) = &mut reply.body else { return };
    if let Some((kind, "1", "")) = body["@odata.id"].as_str().and_then(|path| split(shape, path)) {
        body["Id"] = member(shape, kind, server.seat.position).into();
    }
    rename(server, body, false);
}

fn rename_path(server: &Server, path: &mut String, lower_case: bool) -> Option<()> {
    let shape = server.profile.shape();
    let (kind, id, rest) = split(shape, path)?;
    let position = if id == "1" { server.seat.position } else { id.strip_prefix('@')?.parse::<u8>().ok()? };
    let (name, id) = (COLLECTIONS[kind], member(shape, kind, position.min(server.seat.hosts)));
    *path = if lower_case {
        format!("{ROOT}/{}/{id}{rest}/", name.to_lowercase())
    } else {
        format!("{ROOT}/{name}/{id}{rest}")
    };
    Some(())
}

fn rename(server: &Server, value: &mut Value, lower_case: bool) {
    match value {
        Value::String(path) => drop(rename_path(server, path, lower_case)),
        Value::Array(items) => items.iter_mut().for_each(|item| rename(server, item, false)),
        Value::Object(fields) => {
            // A resource spells its own path properly, so a link and its target disagree.
            let lower_case = server.profile.shape().lower_case_links && fields.len() == 1;
            fields.values_mut().for_each(|field| rename(server, field, lower_case));
        }
        _ => {}
    }
}
