//! Text that people, BMCs and DHCP clients supply.

/// Makes foreign text safe for logs, statuses and terminals: trimmed, at most `limit` characters, with
/// spaces for control characters.
pub fn clean(text: &str, limit: usize) -> String {
    text.trim().chars().take(limit).map(visible).collect::<String>().trim().to_owned()
}

/// As [`clean`] for text of many lines, of which it keeps the last `limit` bytes.
pub fn clean_lines(text: &str, limit: usize) -> String {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..];
    end.chars().map(|c| if c == '\n' { c } else { visible(c) }).collect()
}

fn visible(c: char) -> char {
    match c {
        // The bidirectional overrides can make a line read as something else.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
        c if c.is_control() => ' ',
        c => c,
    }
}

/// An error and its causes on one line.
pub fn chain(error: &dyn std::error::Error) -> String {
    let mut line = error.to_string();
    let mut source = error.source();
    while let Some(cause) = source {
        let cause_text = cause.to_string();
        if !line.contains(&cause_text) {
            line = format!("{line}: {cause_text}");
        }
        source = cause.source();
    }
    line
}

/// Parses a duration such as `90s`, `1h30m` or `7d`, from one second to a hundred years.
pub fn duration(text: &str) -> Result<std::time::Duration, String> {
    let days_as_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
    let parsed = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days_as_24_hours));
    let seconds =
        parsed.ok().map(|duration| duration.as_secs()).filter(|s| (1..=100 * 365 * 86_400).contains(s));
    let seconds = seconds.ok_or("write a duration of a second or more, such as 90s, 1h30m or 7d")?;
    Ok(std::time::Duration::from_secs(seconds.unsigned_abs()))
}

/// A time as RFC 3339 has it, in UTC.
pub fn time(at: crate::UnixTime) -> String {
    let time = i64::try_from(at).ok().and_then(|at| jiff::Timestamp::from_second(at).ok());
    time.unwrap_or(jiff::Timestamp::MAX).to_string()
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the file is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8")]
pub struct EncodingError;

/// Decodes a file as editors save it, to text without a byte-order mark and with `\n` line ends.
pub fn decode(bytes: &[u8]) -> Result<String, EncodingError> {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| match body.as_chunks() {
        (pairs, []) => String::from_utf16(&pairs.iter().map(|pair| unit(*pair)).collect::<Vec<_>>()).ok(),
        _ => None,
    };
    let text = match bytes {
        [0xff, 0xfe, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xfe, 0xff, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, body @ ..] | body => String::from_utf8(body.to_vec()).ok(),
    };
    Ok(text.ok_or(EncodingError)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Cells are cleaned, and empty ones shown as a dash. Only the last of a row may be long.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let tidy = |row: [String; N]| -> [String; N] {
        std::array::from_fn(|column| match clean(&row[column], if column + 1 < N { 253 } else { 1000 }) {
            cell if cell.is_empty() => "-".into(),
            cell => cell,
        })
    };
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).map(tidy).collect();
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
    fn escapes_and_line_breaks_become_spaces() {
        assert_eq!(clean(" a\x1b[2Jb\nc\u{202e}d\0", 20), "a [2Jb c d");
        assert_eq!(clean("äöüß", 2), "äö");
        assert_eq!(clean_lines("aä\x1b[2J\r\n\u{9b}b\n", 11), " [2J \n b\n");
    }

    #[test]
    fn durations_need_a_unit_and_a_length() {
        let seconds = |text| duration(text).ok().map(|duration| duration.as_secs());
        assert_eq!(["90s", "1h30m", "7d"].map(seconds), [Some(90), Some(5400), Some(604_800)]);
        assert_eq!(["90", "0s", "-1h", "99999d"].map(seconds), [None; 4]);
    }

    #[test]
    fn encodings_decode_alike() {
        let utf16: Vec<u8> = "\u{feff}ä: 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["ä: 1\n".as_bytes(), "\u{feff}ä: 1\r\n".as_bytes(), &utf16] {
            assert_eq!(decode(bytes).as_deref(), Ok("ä: 1\n"));
        }
        assert_eq!(decode(b"\xe4: 1"), Err(EncodingError));
    }
}
