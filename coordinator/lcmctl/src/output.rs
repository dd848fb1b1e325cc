//! Tables, JSON and YAML.

use std::io::Write;

use anyhow::Result;
pub use rackwright_protocol::text::table;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Yaml,
}

impl Format {
    pub fn print(self, value: &impl Serialize, for_people: impl FnOnce() -> String) -> Result<()> {
        let shown = match self {
            Self::Table => for_people(),
            Self::Json => escape(&serde_json::to_string_pretty(value)?) + "\n",
            Self::Yaml => {
                serde_saphyr::to_string(value)?.chars().map(|c| if is_unruly(c) { ' ' } else { c }).collect()
            }
        };
        Ok(std::io::stdout().write_all(shown.as_bytes())?)
    }

    /// `{"items": […]}`, or a row for each.
    pub fn list<T: Serialize, const N: usize>(
        self,
        items: &[T],
        header: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        self.print(&std::collections::BTreeMap::from([("items", items)]), || {
            table(header, items.iter().map(row))
        })
    }
}

/// What could steer a terminal or reorder a line.
fn is_unruly(c: char) -> bool {
    (c.is_control() && c != '\n') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// serde_json escapes only ASCII's control characters.
pub fn escape(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unruly(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_steer_the_terminal() {
        let foreign = "a\x1b[2J\u{9b}\u{202e}\nb";
        assert_eq!(table(["A", "B"], [[foreign.into(), String::new()]]), "A           B\na [2J   b   -\n");
        let json = escape(&serde_json::to_string(foreign).unwrap());
        assert!(json.chars().all(|c| c.is_ascii_graphic()), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), foreign);
    }
}
