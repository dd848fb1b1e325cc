//! Reads a delivery's CSV. No error quotes a cell, since a slipped column could hold a password.

use anyhow::{Context, Result, anyhow, bail, ensure};
use rackwright_api::unit::{MAX_UNITS, Unit};
use rackwright_protocol::{Mac, Secret, bmc::Protocol, text};

use super::columns::{self, Columns, Field};

pub const MAX_BYTES: usize = 4 << 20;
/// The headings are in one of the first rows, below any title.
const TITLE_ROWS: usize = 30;
const MAX_CELL: usize = 80;

pub struct Settings<'a> {
    pub columns: &'a [(Field, String)],
    pub username: Option<&'a str>,
    pub protocol: Protocol,
    pub port: u16,
}

/// The units, each with its line.
pub fn read(bytes: &[u8], settings: &Settings) -> Result<Vec<(u64, Unit)>> {
    ensure!(bytes.len() <= MAX_BYTES, "it is over {} MiB; import one rack's part at a time", MAX_BYTES >> 20);
    ensure!(
        !bytes.starts_with(b"PK\x03\x04") && !bytes.starts_with(b"\xd0\xcf"),
        "it is a workbook; save it as CSV UTF-8"
    );
    let text = text::decode(bytes)?;
    for delimiter in *b",;\t|" {
        let mut rows = rows(&text, delimiter);
        for _ in 0..TITLE_ROWS {
            let Some((line, headings)) = rows.next().transpose()? else { break };
            let cells: Vec<&str> = headings.iter().map(String::as_str).collect();
            if let Some(columns) =
                columns::find(&cells, settings.columns).with_context(|| format!("line {line}"))?
            {
                let chosen = columns
                    .iter()
                    .map(|(field, at)| format!("{} is {:?}", field.name(), text::clean(&headings[*at], 60)));
                eprintln!("By the headings in line {line}: {}.", chosen.collect::<Vec<_>>().join(", "));
                return units(rows, delimiter.into(), &headings, &columns, settings);
            }
        }
    }
    bail!(
        "none of its first {TITLE_ROWS} rows has headings for a serial number, a BMC's MAC or address, and a password; \
         add them, or name them as in --column 'password=HEADING'"
    )
}

type Row = (u64, Vec<String>);

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    reader.into_records().map(move |record| {
        let record = record?;
        // The position lies before any empty lines that were passed over.
        let start = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let skipped = text.bytes().skip(start.1).take_while(|byte| *byte == b'\n').count() as u64;
        Ok((start.0 + skipped, record.iter().map(tidy).collect()))
    })
}

/// Without padding, and without the `="…"` that keeps a spreadsheet from making a number of it.
fn tidy(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
    let quoted =
        cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.unwrap_or(cell).into()
}

fn units(
    rows: impl Iterator<Item = Result<Row>>,
    delimiter: char,
    headings: &[String],
    columns: &Columns,
    settings: &Settings,
) -> Result<Vec<(u64, Unit)>> {
    let mut units = Vec::new();
    for row in rows {
        let (line, cells) = row?;
        if cells.iter().all(String::is_empty) || cells == headings {
            continue;
        }
        ensure!(
            units.len() < MAX_UNITS,
            "line {line}: a rack holds at most {MAX_UNITS} units; import one rack's part at a time"
        );
        ensure!(
            cells.len() <= headings.len(),
            "line {line}: it has more cells than there are headings; put quotes around a value that holds the separator"
        );
        let holds_rows = |cell: &String| cell.lines().skip(1).any(|row| row.matches(delimiter).count() >= 2);
        ensure!(
            !cells.iter().any(holds_rows),
            "line {line}: a cell runs on into the next rows; look for a quote that is not closed"
        );
        units.push((line, unit(&cells, columns, settings).map_err(|error| anyhow!("line {line}: {error}"))?));
    }
    ensure!(!units.is_empty(), "it has headings and no units");
    Ok(units)
}

fn unit(cells: &[String], columns: &Columns, settings: &Settings) -> Result<Unit> {
    let cell = |field: Field| {
        let Some(value) =
            columns.get(&field).and_then(|index| cells.get(*index)).filter(|value| !value.is_empty())
        else {
            return Ok(None);
        };
        let name = field.name();
        ensure!(
            value.len() <= MAX_CELL && !value.contains(char::is_control),
            "the {name} has over {MAX_CELL} bytes or a control character; look for a quote that is not closed"
        );
        ensure!(
            !is_rounded(value),
            "a spreadsheet has rounded the {name} to a number like 1.2E+11; export that column as text"
        );
        Ok(Some(value.as_str()))
    };
    let needed = |field: Field| {
        cell(field)?.with_context(|| format!("it has no {}; fill that in, or remove the line", field.name()))
    };
    let serial = needed(Field::Serial)?.into();
    let mac = cell(Field::Mac)?.map(str::parse::<Mac>).transpose();
    let mac = mac.ok().context("the MAC is not 12 hex digits, such as 0c:c4:7a:00:00:01")?;
    let address = cell(Field::Address)?
        .filter(|address| !address.eq_ignore_ascii_case("dhcp"))
        .map(str::parse)
        .transpose();
    let address = address.ok().context("the address is not one like 192.0.2.7")?;
    ensure!(
        mac.is_some() || address.is_some(),
        "it has neither a MAC nor an address; fill one in, or remove the line"
    );
    let username = cell(Field::Username)?
        .or(settings.username)
        .context("it has no user name; give the factory's with --username")?;
    let password = Secret::new(needed(Field::Password)?.into());
    Ok(Unit {
        serial,
        mac,
        address,
        username: username.into(),
        password,
        protocol: settings.protocol,
        port: settings.port,
    })
}

fn is_rounded(value: &str) -> bool {
    let digits =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_digit() || c == '.' || c == ',');
    value.split_once("E+").is_some_and(|(head, power)| digits(head) && digits(power))
}
