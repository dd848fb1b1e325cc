//! `lcmctl servers`.

use anyhow::Result;
use rackwright_api::http::Server;

use crate::{
    api::{self, Api},
    output::{Format, table},
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    api: api::Arguments,
    /// By default all
    #[arg(short, long)]
    namespace: Option<String>,
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let list = Api::new(arguments.api)?.servers(arguments.namespace.as_deref()).await?;
    let row = |s: &Server| {
        let name = Some(s.name.clone());
        let cells = [&name, &s.rack, &s.serial, &s.bmc_address, &s.ready, &s.power, &s.state, &s.address];
        cells.map(|cell| cell.clone().unwrap_or_default())
    };
    arguments.output.print(&list, || {
        let mut rows: Vec<_> = list.items.iter().map(row).collect();
        rows.sort_by(|a, b| a[1..3].cmp(&b[1..3]));
        table(["NAME", "RACK", "SERIAL", "BMC", "READY", "POWER", "STATE", "ADDRESS"], rows)
    })
}
