//! `lcmctl servers`.

use std::{io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use rackwright_api::http::{Server, ServerList};
use rackwright_protocol::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// The coordinator's API, such as https://coordinator.example:8443
    #[arg(long, value_name = "URL", env = "LCMCTL_SERVER")]
    server: reqwest::Url,
    /// A bearer token that the Kubernetes cluster accepts
    #[arg(long, env = "LCMCTL_TOKEN", hide_env_values = true)]
    token: String,
    /// The certificate of the coordinator's CA (PEM)
    #[arg(long, value_name = "FILE", env = "LCMCTL_CA")]
    ca: PathBuf,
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
    ensure!(
        arguments.server.scheme() == "https",
        "--server must start with https://, or the token would travel in clear"
    );
    let unreadable = || format!("cannot read a certificate from {}", arguments.ca.display());
    let ca = text::decode(&std::fs::read(&arguments.ca).with_context(unreadable)?)?;
    let roots = reqwest::Certificate::from_pem_bundle(ca.as_bytes())
        .ok()
        .filter(|roots| !roots.is_empty())
        .with_context(unreadable)?;
    let client = reqwest::Client::builder().tls_certs_only(roots).timeout(Duration::from_secs(30)).build()?;
    let mut url = arguments.server.join("/api/v1/servers")?;
    url.query_pairs_mut().extend_pairs(arguments.namespace.map(|namespace| ("namespace", namespace)));
    let response = client
        .get(url)
        .bearer_auth(arguments.token.trim())
        .send()
        .await
        .context("cannot reach the coordinator")?;
    let status = response.status();
    if !status.is_success() {
        let problem: serde_json::Value = response.json().await.unwrap_or_default();
        bail!("{status}: {}", text::clean(problem["detail"].as_str().unwrap_or_default(), 500));
    }
    let list: ServerList = response.json().await?;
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
