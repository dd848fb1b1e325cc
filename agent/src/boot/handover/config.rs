//! A foreign installer's configuration: the node's own, laid over the operator's.

use rackwright_protocol::{report::Problem, text};
use serde_json::{Map, Value};

/// Says where it is wrong without quoting it, since it may hold passwords.
pub fn read_base(bytes: &[u8]) -> Result<Value, Problem> {
    let invalid =
        |why: String| Problem::new("InvalidConfig", format!("the file at the Cluster's configURL {why}"));
    let yaml = text::decode(bytes).map_err(|error| invalid(format!("cannot be read: {error}")))?;
    match serde_saphyr::from_str::<Option<Value>>(&yaml) {
        Ok(None | Some(Value::Null)) => Ok(Value::Object(Map::new())),
        Ok(Some(base @ Value::Object(_))) => Ok(base),
        Ok(_) => Err(invalid("is no YAML map; check the URL".into())),
        Err(error) => {
            let place = error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
            Err(invalid(format!("is invalid YAML{place}; correct it")))
        }
    }
}

/// As Harvester does: `own` wins, lists are joined, and `serverUrl` is `server_url`. A null removes its key.
pub fn lay_over(base: Value, own: Value) -> Value {
    let plain = |key: &str| key.replace('_', "").to_ascii_lowercase();
    match (base, own) {
        (base, Value::Object(own)) => {
            let mut merged = if let Value::Object(base) = base { base } else { Map::new() };
            for (key, value) in own {
                let spelling = merged.keys().find(|other| plain(other) == plain(&key)).cloned();
                let under = spelling.and_then(|spelling| merged.remove(&spelling)).unwrap_or_default();
                merged.retain(|other, _| plain(other) != plain(&key));
                if !value.is_null() {
                    merged.insert(key, lay_over(under, value));
                }
            }
            merged.into()
        }
        (Value::Array(mut base), Value::Array(own)) => {
            base.retain(|item| !own.contains(item));
            [base, own].concat().into()
        }
        (_, own) => own,
    }
}

/// Every string is quoted, as YAML 1.1 reads `no` as a boolean and a MAC of digits as a number.
pub fn to_yaml(config: &Value) -> Result<String, serde_saphyr::ser::Error> {
    let options = serde_saphyr::ser_options! { quote_all: true, prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(config, options)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_nodes_own_settings_win_in_either_spelling_and_lists_are_joined() {
        let base =
            "serverUrl: https://other\ntoken: theirs\nos:\n  sshAuthorizedKeys: [a, b]\n  ntp_servers: [t]\n";
        let own = json!({"server_url": null, "token": "ours", "os": {"ssh_authorized_keys": ["b", "c"], "ip": null}});
        let expected =
            json!({"token": "ours", "os": {"ssh_authorized_keys": ["a", "b", "c"], "ntp_servers": ["t"]}});
        for saved in [base.to_owned(), format!("\u{feff}{}", base.replace('\n', "\r\n"))] {
            assert_eq!(lay_over(read_base(saved.as_bytes()).unwrap(), own.clone()), expected);
        }
        assert_eq!(
            lay_over(read_base(b"# nothing yet\n").unwrap(), json!({"a": {"b": null}})),
            json!({"a": {}})
        );
    }

    #[test]
    fn a_bad_base_is_refused_without_being_quoted() {
        let deep = "[".repeat(100_000);
        for base in [&b"os: {password: hush"[..], b"<html>hush</html>", b"\xe4: hush", deep.as_bytes()] {
            assert!(!read_base(base).unwrap_err().message.contains("hush"));
        }
    }

    #[test]
    fn text_stays_text() {
        let texts =
            ["no", "12:34:56:10:20:30", "1234567890123e45", "a: b\n- c #d", "'\"\\", "*a", "~", "0o17"];
        let config = json!({"texts": texts, "no: #": {"on": 1}});
        let yaml = to_yaml(&config).unwrap();
        assert_eq!(read_base(yaml.as_bytes()).unwrap(), config);
        assert!(
            yaml.lines()
                .filter_map(|line| line.trim().strip_prefix("- "))
                .all(|item| item.starts_with(['"', '\''])),
            "{yaml}"
        );
    }
}
