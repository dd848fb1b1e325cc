//! Inside, the system, the chassis and the manager all have the id `1`. Clients see the vendor's paths.

use serde_json::Value;

use super::ROOT;
use crate::vendors::Shape;

/// In the order of [`Shape::ids`].
const COLLECTIONS: [&str; 3] = ["Systems", "Chassis", "Managers"];

/// For a path in or below a member of [`COLLECTIONS`]: which of them, the member's id, and the rest.
fn split<'a>(shape: &Shape, path: &'a str) -> Option<(usize, &'a str, &'a str)> {
    let (name, below) = path.strip_prefix(ROOT)?.strip_prefix('/')?.split_once('/')?;
    let same = |known: &&str| *known == name || shape.lower_case_links && known.eq_ignore_ascii_case(name);
    let (id, rest) = below.split_at(below.find('/').unwrap_or(below.len()));
    Some((COLLECTIONS.iter().position(same)?, id, rest))
}

/// `None` if the path names a member that this vendor does not have.
pub fn inward(shape: &Shape, path: &str) -> Option<String> {
    let Some((kind, id, rest)) = split(shape, path) else { return Some(path.to_owned()) };
    (id == shape.ids[kind]).then(|| format!("{ROOT}/{}/1{rest}", COLLECTIONS[kind]))
}

pub fn outward(shape: &Shape, body: &mut Value) {
    if let Some((kind, _, "")) = body["@odata.id"].as_str().and_then(|path| split(shape, path)) {
        body["Id"] = shape.ids[kind].into();
    }
    rename(shape, body, false);
}

fn rename(shape: &Shape, value: &mut Value, lower_case: bool) {
    match value {
        Value::String(path) => {
            if let Some((kind, "1", rest)) = split(shape, path) {
                let (name, id) = (COLLECTIONS[kind], shape.ids[kind]);
                *path = if lower_case {
                    format!("{ROOT}/{}/{id}{rest}/", name.to_lowercase())
                } else {
                    format!("{ROOT}/{name}/{id}{rest}")
                };
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rename(shape, item, false)),
        Value::Object(fields) => {
            // A resource spells its own path properly, so a link and its target disagree.
            let lower_case = shape.lower_case_links && fields.len() == 1;
            fields.values_mut().for_each(|field| rename(shape, field, lower_case));
        }
        _ => {}
    }
}
