//! Block YAML with every text in quotes. cloud-init reads YAML 1.1, in which `no`, `0644` and some MACs are no text.

use serde_json::Value;

pub fn write(value: &Value) -> String {
    lines(value).join("\n") + "\n"
}

fn quoted(text: &str) -> String {
    let is_unfit = |c: char| {
        c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let escape = |c: char| if is_unfit(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}

fn key(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
        && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&text);
    if is_word { text.into() } else { quoted(text) }
}

fn lines(value: &Value) -> Vec<String> {
    let nest = |first: &'static str, value| {
        lines(value)
            .into_iter()
            .enumerate()
            .map(move |(at, line)| format!("{}{line}", if at == 0 { first } else { "  " }))
    };
    let is_block = |value: &Value| {
        value.as_object().is_some_and(|map| !map.is_empty())
            || value.as_array().is_some_and(|all| !all.is_empty())
    };
    match value {
        Value::String(text) => vec![quoted(text)],
        Value::Array(items) if is_block(value) => items.iter().flat_map(|item| nest("- ", item)).collect(),
        Value::Object(map) if is_block(value) => (map.iter())
            .flat_map(|(name, value)| match is_block(value) {
                true => std::iter::once(format!("{}:", key(name))).chain(nest("  ", value)).collect(),
                false => vec![format!("{}: {}", key(name), lines(value).concat())],
            })
            .collect(),
        other => vec![other.to_string()],
    }
}
