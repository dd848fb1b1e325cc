//! `lcmctl bmc`: talks to one BMC without a coordinator.

mod report;

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rackwright_bmc::{Bmc, Error, Recording, Route, Trust};
use rackwright_protocol::{
    bmc::{Credentials, Endpoint, Fingerprint, Protocol},
    text,
};
use report::{Host, Report};
use reqwest::Url;

const MAX_PASSWORD_INPUT: u64 = 1024;
const URL_FORMS: &str = "write https://HOST[:PORT], http://HOST[:PORT] or ipmi://HOST[:PORT]";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read a BMC's hosts, their identity and their firmware, changing nothing
    Inspect(Inspect),
    /// Save a BMC's Redfish tree without its secrets, for a bug report
    Record(Record),
}

#[derive(clap::Args)]
struct Target {
    /// https://HOST[:PORT] or http://HOST[:PORT] for Redfish, ipmi://HOST[:PORT] for IPMI 2.0
    url: String,
    /// The BMC account to log in with
    #[arg(long, short)]
    username: String,
    /// Read its password from standard input
    #[arg(long, required = true)]
    password_stdin: bool,
    /// Send the password only to the certificate with this SHA-256 [default: to any]
    #[arg(long, value_name = "SHA256")]
    fingerprint: Option<Fingerprint>,
    /// Where modern TLS fails, allow TLS 1.0, RSA key exchange, CBC and small keys; needs openssl
    #[arg(long)]
    legacy_tls: bool,
}

#[derive(clap::Args)]
pub struct Record {
    #[command(flatten)]
    target: Target,
    /// The JSON file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    target: Target,
    /// The format to print
    #[arg(long, short, value_enum, default_value_t = Format::Text)]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Inspect(arguments) => print_report(arguments).await,
        Command::Record(arguments) => record(arguments).await,
    }
}

/// Logs in, reads and logs out.
async fn visit<T>(
    arguments: &Target,
    read: impl AsyncFnOnce(&mut Bmc, &Credentials) -> Result<T, Error>,
) -> Result<T> {
    let (protocol, host, port) = parse_url(&arguments.url)?;
    ensure!(
        arguments.fingerprint.is_none() || protocol == Protocol::Redfish,
        "--fingerprint needs an https:// URL; the others have no certificate"
    );
    ensure!(!arguments.legacy_tls || protocol == Protocol::Redfish, "--legacy-tls needs an https:// URL");
    let credentials = Credentials::new(&arguments.username, &read_password(io::stdin())?);
    let trust = arguments.fingerprint.map_or(Trust::Any, Trust::Pinned);

    let mut bmc = login(protocol, &host, port, arguments.legacy_tls, trust, &credentials).await?;
    // BMCs have few session slots, so an interrupted run also logs out.
    let outcome = tokio::select! {
        outcome = read(&mut bmc, &credentials) => outcome.with_context(|| format!("cannot read {host}")),
        Ok(()) = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    bmc.logout().await;
    outcome
}

async fn record(Record { target, output }: Record) -> Result<()> {
    ensure!(
        parse_url(&target.url)?.0 != Protocol::Ipmi,
        "only Redfish can be recorded; give an https:// URL"
    );
    let unwritable = || format!("cannot write {}; choose another --output", output.display());
    // Made first, so that a bad path does not cost the minutes that a recording takes.
    let folder = output.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
    let Recording { tree, unreadable, cut_short } =
        visit(&target, async |bmc, credentials| bmc.record(&credentials.password).await).await?;

    let lines = tree.iter().map(|(path, body)| format!("{}:{body}", serde_json::Value::from(path.as_str())));
    let text = format!("{{\n{}\n}}\n", lines.collect::<Vec<_>>().join(",\n"));
    file.write_all(text.as_bytes()).with_context(unwritable)?;
    file.persist(&output).with_context(unwritable)?;
    eprintln!(
        "Saved {} resources to {}; {unreadable} could not be read. Serial numbers, addresses and user \
         names are in it, so read it before you share it.",
        tree.len(),
        output.display()
    );
    cut_short.map_or(Ok(()), |cause| bail!("the recording is incomplete: {cause}"))
}

async fn print_report(arguments: Inspect) -> Result<()> {
    let report = visit(&arguments.target, async |bmc, _| inspect(bmc).await).await?;
    let output = match arguments.output {
        Format::Text => report.to_string(),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot print the result")
        }
        _ => Ok(()),
    }
}

/// Errors do not quote the URL, which may hold a password.
fn parse_url(text: &str) -> Result<(Protocol, String, u16)> {
    let url = Url::parse(text).map_err(|error| anyhow!("the BMC's URL is invalid ({error}); {URL_FORMS}"))?;
    let protocol = match url.scheme() {
        "https" | "redfish" | "redfish+https" => Protocol::Redfish,
        "http" | "redfish+http" => Protocol::RedfishHttp,
        "ipmi" => Protocol::Ipmi,
        _ => bail!("the BMC's URL has an unknown scheme; {URL_FORMS}"),
    };
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the BMC's URL holds credentials; pass them with --username and --password-stdin"
    );
    let host = url.host_str().with_context(|| format!("the BMC's URL has no host; {URL_FORMS}"))?;
    Ok((protocol, host.trim_matches(['[', ']']).to_owned(), url.port().unwrap_or(protocol.default_port())))
}

fn read_password(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(MAX_PASSWORD_INPUT + 1).read_to_end(&mut bytes).context("cannot read the password")?;
    ensure!(
        bytes.len() as u64 <= MAX_PASSWORD_INPUT,
        "standard input has over {MAX_PASSWORD_INPUT} bytes; pipe in the password alone"
    );
    let text = text::decode(&bytes).context("cannot read the password")?;
    let password = text.trim_end_matches('\n');
    // Either slip would cost one of the few failed logins that a BMC allows.
    ensure!(!password.is_empty(), "standard input is empty; pipe in the password");
    ensure!(!password.contains('\n'), "standard input has several lines; pipe in the password alone");
    Ok(password.to_owned())
}

/// Moves on to a name's next address only while no credentials have been judged.
async fn login(
    protocol: Protocol,
    host: &str,
    port: u16,
    legacy_tls: bool,
    trust: Trust,
    credentials: &Credentials,
) -> Result<Bmc> {
    let unknown = || format!("cannot resolve {host}; check the name, or give the BMC's address");
    let mut failure = anyhow!(unknown());
    for address in tokio::net::lookup_host((host, port)).await.with_context(unknown)? {
        let route = Route { legacy_tls, ..Endpoint { protocol, address }.into() };
        match Bmc::login(route, trust.clone(), credentials).await {
            Ok(bmc) => return Ok(bmc),
            Err(error @ Error::Unreachable(_)) => failure = error.into(),
            Err(error) => return Err(error).with_context(|| format!("cannot log in to {host}")),
        }
    }
    Err(failure)
}

async fn inspect(bmc: &mut Bmc) -> Result<Report, Error> {
    let mut systems = Vec::new();
    for system in bmc.systems().await? {
        let hardware = bmc.hardware(&system.path).await?;
        let firmware = bmc.firmware(&system.path).await?;
        systems.push(Host::new(system, hardware, firmware));
    }
    Ok(Report { systems, certificate: bmc.certificate() })
}
