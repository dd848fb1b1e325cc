//! Tables, JSON and YAML.

use std::io::Write;

use anyhow::Result;
use rackwright_protocol::text;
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

/// Cells are cleaned, and empty ones shown as a dash. Only the last of a row may be long.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let clean = |row: [String; N]| -> [String; N] {
        std::array::from_fn(|column| {
            match text::clean(&row[column], if column + 1 < N { 253 } else { 1000 }) {
                cell if cell.is_empty() => "-".into(),
                cell => cell,
            }
        })
    };
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).map(clean).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   ")).collect::<String>()
    };
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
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
