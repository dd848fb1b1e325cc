//! `lcmctl get` and `lcmctl servers`.

use std::{collections::BTreeMap, io::Write, time::Duration};

use anyhow::{Result, ensure};
use rackwright_api::{http::List, selector};
use reqwest::StatusCode;
use serde_json::Value;

use crate::{
    api::{self, Api, Refusal},
    output::{Format, escape, table},
};

/// The coordinator sends something at least every 15 s.
const SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    #[value(alias = "rack")]
    Racks,
    #[value(alias = "server")]
    Servers,
    #[value(alias = "host")]
    Hosts,
    #[value(alias = "pool")]
    Pools,
    #[value(alias = "cluster")]
    Clusters,
    #[value(alias = "job")]
    Jobs,
    #[value(alias = "rollout")]
    Rollouts,
    Firmware,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Only what has this name, serial number, MAC or address
    name: Option<String>,
    /// By default all
    #[arg(short, long)]
    namespace: Option<String>,
    /// The default, for those who type it
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Choose by labels, as with kubectl
    #[arg(short = 'l', long, value_parser = |text: &str| selector::parse(text).map(|_| text.to_owned()))]
    selector: Option<String>,
    /// Only those in this rack
    #[arg(long)]
    rack: Option<String>,
    /// Only those in this state, such as failing
    #[arg(long)]
    state: Option<String>,
    /// Then print each that changes. With -o json, an item is a line
    #[arg(short, long)]
    watch: bool,
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    api: api::Arguments,
}

impl Kind {
    fn route(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().into()).unwrap_or_default()
    }

    fn table(self, items: &[Value]) -> String {
        match self {
            Self::Racks => columns(items, ["name", "namespace", "state", "servers", "VERSION:agentVersion"]),
            Self::Servers => columns(
                items,
                [
                    "name",
                    "rack",
                    "serial",
                    "BMC:bmcAddress",
                    "ready",
                    "power",
                    "state",
                    "address",
                    "standing",
                    "CAUSE:wait/reason",
                ],
            ),
            Self::Hosts => columns(
                items,
                ["name", "namespace", "rack", "state", "READY:ready/reason", "claim", "address"],
            ),
            Self::Pools => {
                columns(items, ["name", "namespace", "cidr", "state", "used", "capacity", "quarantined"])
            }
            Self::Clusters => {
                columns(items, ["name", "namespace", "state", "READY:ready/reason", "version", "address"])
            }
            Self::Jobs => columns(items, ["name", "namespace", "bmc", "state", "message"]),
            Self::Rollouts => columns(
                items,
                ["name", "namespace", "state", "selected", "updated", "active", "pending", "failed"],
            ),
            Self::Firmware => columns(items, ["name", "rack", "type", "state", "INSTALL:installing/reason"]),
        }
    }
}

/// Each column is a field's name, or a heading, a colon and a path.
fn columns<const N: usize>(items: &[Value], columns: [&str; N]) -> String {
    let columns = columns.map(|column| column.split_once(':').unwrap_or((column, column)));
    let cell = |item: &Value, path: &str| match item.pointer(&format!("/{path}")) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Null) | None => String::new(),
        Some(other) => other.to_string(),
    };
    let headings = columns.map(|(heading, _)| heading.to_uppercase());
    table(
        headings.each_ref().map(String::as_str),
        items.iter().map(|item| columns.map(|it| cell(item, it.1))),
    )
}

pub async fn run(kind: Kind, arguments: Arguments) -> Result<()> {
    let Arguments { name, namespace, selector, rack, state, watch, output, api, .. } = arguments;
    let (api, route) = (Api::connect(api).await?, kind.route());
    let query = [
        ("is", &name),
        ("namespace", &namespace),
        ("labelSelector", &selector),
        ("rack", &rack),
        ("state", &state),
    ];
    let query: Vec<_> = query.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?))).collect();
    let fetch = async || {
        let mut list: List<Value> = api.list(&route, &query).await?;
        if kind == Kind::Servers && output == Format::Table {
            list.items.sort_by_key(|it| ["rack", "serial"].map(|field| it[field].as_str().map(String::from)));
        }
        anyhow::Ok(list)
    };
    let list = fetch().await?;
    if !watch {
        ensure!(name.is_none() || !list.items.is_empty(), "none of the {route} is known by that");
        return output.print(&list, || kind.table(&list.items));
    }
    let mut printer = Printer { kind, output, printed: None };
    printer.print(&list.items)?;
    let wanted = [("collections", &*route), ("namespace", namespace.as_deref().unwrap_or_default())];
    let mut is_lost = false;
    loop {
        // The stream only says when to look again, so the filters are the list's own.
        let follow = async {
            let mut stream = api::send(api.get(&["events"], wanted)?, StatusCode::OK).await?;
            is_lost = false;
            while let Some(chunk) = tokio::time::timeout(SILENCE, stream.chunk()).await?? {
                // A change of labels alone is no event, so for those a keep-alive counts too.
                if chunk.contains(&b'{') || selector.is_some() {
                    while tokio::time::timeout(Duration::from_millis(50), stream.chunk())
                        .await
                        .is_ok_and(|more| matches!(more, Ok(Some(_))))
                    {}
                    printer.print(&fetch().await?.items)?;
                }
            }
            anyhow::Ok(())
        };
        match follow.await {
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) if error.downcast_ref().is_some_and(is_final) => {
                return Err(error);
            }
            Err(error) if !std::mem::replace(&mut is_lost, true) => {
                eprintln!("lcmctl: {error:#}; trying again")
            }
            _ => {}
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn is_final(refusal: &Refusal) -> bool {
    refusal.status.is_client_error() && refusal.status != StatusCode::TOO_MANY_REQUESTS
}

struct Printer {
    kind: Kind,
    output: Format,
    /// How each item was last shown.
    printed: Option<BTreeMap<String, String>>,
}

impl Printer {
    fn print(&mut self, items: &[Value]) -> Result<()> {
        let whole = self.kind.table(items);
        let mut rows = whole.lines();
        let heading = rows.next().filter(|_| self.printed.is_none() && self.output == Format::Table);
        let (mut out, mut before) = (std::io::stdout(), self.printed.take().unwrap_or_default());
        heading.map_or(Ok(()), |heading| writeln!(out, "{heading}"))?;
        let mut now = BTreeMap::new();
        for (item, row) in items.iter().zip(rows) {
            let key = ["namespace", "name"].map(|field| item[field].as_str().unwrap_or_default()).join("/");
            // A column's width is no change.
            let shown = if self.output == Format::Table {
                row.split_whitespace().collect()
            } else {
                item.to_string()
            };
            if before.remove(&key).as_ref() != Some(&shown) {
                match self.output {
                    Format::Table => writeln!(out, "{row}")?,
                    Format::Json => writeln!(out, "{}", escape(&shown))?,
                    Format::Yaml => {
                        writeln!(out, "---")?;
                        self.output.print(item, String::new)?;
                    }
                }
            }
            now.insert(key, shown);
        }
        before.keys().for_each(|key| eprintln!("{} is no longer listed", escape(key)));
        self.printed = Some(now);
        Ok(())
    }
}
