//! Renders a host's config drive from the Secrets that its spec names.

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, host::SecretReference};
use rackwright_protocol::{Secret, image::ConfigDrive, report::Problem, text};
use serde_json::{Map, Value};

use crate::{world::World, yaml};

/// For each of the three, before and after YAML's aliases are expanded.
const MAX_BYTES: usize = 256 << 10;
const HOSTNAME_KEYS: [&str; 3] = ["hostname", "local-hostname", "local_hostname"];

/// A Metal3Host's name says more than that of whichever host it was given.
pub fn default_hostname(host: &BareMetalHost) -> String {
    crate::demand::consumer(host).cloned().unwrap_or_else(|| host.name_any())
}

pub fn render(world: &World, host: &BareMetalHost) -> Result<ConfigDrive, Problem> {
    let (spec, name, namespace) = (&host.spec, host.name_any(), host.namespace().unwrap_or_default());
    check_namespaces(host)?;
    let read = |field, reference: &Option<SecretReference>| {
        reference.as_ref().map(|reference| value(world, &namespace, field, reference)).transpose()
    };
    let map = |field, reference| read(field, reference)?.map(|bytes| parse_map(field, bytes)).transpose();

    let given = map("metaData", &spec.meta_data)?.unwrap_or_default();
    // cloud-init prefers `hostname`, so a default for it would beat a given `local-hostname`.
    let hostname = HOSTNAME_KEYS.iter().find_map(|key| given.get(*key).cloned());
    let hostname = hostname.unwrap_or_else(|| default_hostname(host).into());
    let defaults = [
        ("uuid", host.uid().unwrap_or_default()),
        ("name", name.clone()),
        ("metal3-name", name),
        ("metal3-namespace", namespace.clone()),
    ];
    let mut meta_data: Map<_, _> =
        defaults.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect();
    meta_data.extend(HOSTNAME_KEYS.map(|key| (key.to_owned(), hostname.clone())));
    meta_data.extend(given);
    let json = |map| Secret::new(Value::Object(map).to_string());
    Ok(ConfigDrive {
        meta_data: json(meta_data),
        user_data: read("userData", &spec.user_data)?.map(|bytes| Secret::new(user_data(bytes))),
        network_data: map("networkData", &spec.network_data)?.map(json),
        vendor_data: None,
    })
}

/// No Secret may be another namespace's. This needs neither a Rack nor a server.
pub fn check_namespaces(host: &BareMetalHost) -> Result<(), Problem> {
    let (spec, own) = (&host.spec, host.namespace().unwrap_or_default());
    let references =
        [("userData", &spec.user_data), ("metaData", &spec.meta_data), ("networkData", &spec.network_data)];
    for (field, reference) in references {
        if reference.iter().flat_map(|it| &it.namespace).any(|named| !named.is_empty() && *named != own) {
            let message = format!("spec.{field} names a Secret in another namespace; copy it to {own}");
            return Err(Problem::new("ForeignNamespace", message));
        }
    }
    Ok(())
}

fn value<'a>(
    world: &'a World,
    namespace: &str,
    field: &str,
    reference: &SecretReference,
) -> Result<&'a [u8], Problem> {
    let name = &reference.name;
    let bytes = [field, "value"].iter().find_map(|key| world.secret_value(namespace, name, key)).ok_or_else(
        || {
            Problem::new(
                "SecretMissing",
                format!("spec.{field}: create the Secret {name} with the key {field}"),
            )
        },
    )?;
    if bytes.len() > MAX_BYTES {
        return Err(too_large(field));
    }
    Ok(bytes)
}

fn parse_map(field: &str, bytes: &[u8]) -> Result<Map<String, Value>, Problem> {
    let invalid = |why: String| {
        Problem::new("InvalidData", format!("the Secret of spec.{field} must hold a YAML or JSON map: {why}"))
    };
    let text = text::decode(bytes).map_err(|error| invalid(error.to_string()))?;
    let map: Option<Map<String, Value>> =
        serde_saphyr::from_str(&text).map_err(|error| invalid(yaml::complaint(&error)))?;
    let map = map.unwrap_or_default();
    if serde_json::to_vec(&map).map_or(true, |json| json.len() > MAX_BYTES) {
        return Err(too_large(field));
    }
    Ok(map)
}

fn too_large(field: &str) -> Problem {
    Problem::new(
        "InvalidData",
        format!("the Secret of spec.{field} holds over {} KiB; let the host fetch the rest", MAX_BYTES >> 10),
    )
}

/// cloud-init knows a format by its first line, which a byte-order mark or a carriage return spoils.
/// Anything else, such as MIME or gzip, stays as it is.
fn user_data(bytes: &[u8]) -> Vec<u8> {
    let is_plain = |text: &String| {
        text.starts_with("#cloud-config") || (text.starts_with("#!") && is_from_windows(bytes))
    };
    text::decode(bytes).ok().filter(is_plain).map_or_else(|| bytes.to_vec(), String::into_bytes)
}

/// A script saved on Unix may hold carriage returns on purpose.
fn is_from_windows(bytes: &[u8]) -> bool {
    !bytes.starts_with(b"#!")
        || bytes.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_data_from_windows_is_made_readable_and_other_data_is_left_alone() {
        assert_eq!(
            user_data("\u{feff}#cloud-config\r\nhostname: a\r\n".as_bytes()),
            b"#cloud-config\nhostname: a\n"
        );
        assert_eq!(user_data(b"#!/bin/sh\r\ntrue\r\n"), b"#!/bin/sh\ntrue\n");
        for untouched in
            [&b"\x1f\x8b\x08\r\n"[..], b"Content-Type: multipart/mixed\r\n", b"#!/bin/sh\nprintf '\r'\n"]
        {
            assert_eq!(user_data(untouched), untouched);
        }
    }

    #[test]
    fn a_map_is_yaml_or_json_and_cannot_blow_up() {
        assert_eq!(parse_map("metaData", b"\xef\xbb\xbfa: [1]\r\n"), parse_map("metaData", br#"{"a": [1]}"#));
        assert_eq!(parse_map("metaData", b""), Ok(Map::new()));
        let levels = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
        for bad in ["- a list".to_owned(), format!("a0: &a0 x\n{}", levels.collect::<String>())] {
            assert_eq!(parse_map("metaData", bad.as_bytes()).unwrap_err().reason, "InvalidData");
        }
    }

    #[test]
    fn data_may_have_256_kib_as_stored_and_as_json() {
        use k8s_openapi::{ByteString, api::core::v1::Secret as Stored};
        use serde_json::json;

        use crate::world::Availability;

        for (size, refusal) in [(256 << 10, None), ((256 << 10) + 1, Some(too_large("userData")))] {
            let data = Some([("value".to_owned(), ByteString(vec![b'a'; size]))].into());
            let metadata = serde_json::from_value(json!({"namespace": "lab", "name": "s"})).unwrap();
            let mut world = World::default();
            world.reset(Availability::Ready, vec![Stored { metadata, data, ..Stored::default() }]);
            let reference: SecretReference = serde_json::from_value(json!({"name": "s"})).unwrap();
            assert_eq!(value(&world, "lab", "userData", &reference).err(), refusal);

            // As JSON, the text has {"a":""} around it.
            let yaml = format!("a: {}", "x".repeat(size - 8));
            assert_eq!(parse_map("userData", yaml.as_bytes()).err(), refusal);
        }
    }
}
