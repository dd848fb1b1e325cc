//! `lcmctl servers`.

use std::io::Write;

use anyhow::Result;
use rackwright_api::http::Server;
use rackwright_protocol::text;

use crate::api::{self, Api};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    api: api::Arguments,
    /// By default all
    #[arg(short, long)]
    namespace: Option<String>,
    #[arg(short, long, value_enum, default_value = "table")]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Table,
    Json,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let list = Api::new(arguments.api)?.servers(arguments.namespace.as_deref()).await?;
    let shown = match arguments.output {
        Output::Json => serde_json::to_string_pretty(&list)? + "\n",
        Output::Table => table(&list.items),
    };
    Ok(std::io::stdout().write_all(shown.as_bytes())?)
}

fn table(servers: &[Server]) -> String {
    let header = ["NAME", "RACK", "SERIAL", "BMC", "READY", "POWER", "STATE", "ADDRESS"].map(String::from);
    let row = |s: &Server| {
        let cells = [
            &Some(s.name.clone()),
            &s.rack,
            &s.serial,
            &s.bmc_address,
            &s.ready,
            &s.power,
            &s.state,
            &s.address,
        ];
        cells.map(|cell| cell.as_deref().map_or("-".into(), |cell| text::clean(cell, 64)))
    };
    let mut rows: Vec<_> = servers.iter().map(row).collect();
    rows.sort_by(|a, b| a[1..3].cmp(&b[1..3]));
    rows.insert(0, header);
    let widths: [usize; 8] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 8]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   ")).collect::<String>()
    };
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}
