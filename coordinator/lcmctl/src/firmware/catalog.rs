//! `lcmctl catalog`.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rackwright_api::rpc::common::{InitCatalogUploadRequest, InitCatalogUploadResponse};
use rackwright_catalog::Catalog;
use rackwright_protocol::text;
use serde::Serialize;

use super::{
    session::{Options, STORAGE},
    transfer::Source,
};
use crate::output::{Format, escape};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the installable firmware in Dell's Catalog.xml, HPE's fwrepo.json or an index. It needs no cluster
    Inspect {
        file: PathBuf,
        /// The format to print
        #[arg(short, long, value_enum, default_value = "table")]
        output: Format,
    },
    /// Store a catalogue, and create a FirmwareCatalog for it or point one at it
    Upload(Box<Upload>),
}

#[derive(clap::Args)]
pub struct Upload {
    /// The FirmwareCatalog's
    name: String,
    file: PathBuf,
    /// Where its packages lie, if not where the catalogue says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Package<'a> {
    name: &'a str,
    version: &'a str,
    url: String,
}

pub async fn run(command: Command) -> Result<()> {
    let Upload { name, file, base_url, options } = match command {
        Command::Inspect { file, output } => return inspect(&file, output),
        Command::Upload(upload) => *upload,
    };
    let (session, source) = (options.open().await?, Source::open(&file, None)?);
    let request = InitCatalogUploadRequest {
        name,
        namespace: session.namespace.clone(),
        checksum: source.checksum.hex().into(),
        size: source.size.try_into()?,
        base_url: base_url.unwrap_or_default(),
    };
    let InitCatalogUploadResponse { id } = session.call(STORAGE, "InitCatalogUpload", request).await?;
    let stored = source.upload(&session.api, &id).await?;
    session.output.print(&stored, || format!("firmwarecatalog/{}: stored\n", text::clean(&stored.name, 253)))
}

fn inspect(path: &Path, format: Format) -> Result<()> {
    let read = || anyhow::Ok(rackwright_catalog::read(File::open(path)?)?);
    let catalog = read().with_context(|| format!("cannot read {}", path.display()))?;
    if let Some((count, first)) = &catalog.skipped {
        eprintln!("lcmctl: entries left out: {count}; the first is {first}");
    }
    Ok(write(&catalog, format, BufWriter::new(io::stdout().lock()))?)
}

/// An entry at a time, since a catalogue may have half a million.
fn write(catalog: &Catalog, format: Format, mut out: impl Write) -> io::Result<()> {
    let packages = catalog.entries.iter().map(|it| Package {
        name: it.name(),
        version: it.version(),
        url: catalog.url(it),
    });
    if format == Format::Table {
        let width = |cell: fn(&rackwright_catalog::Entry) -> &str| {
            catalog.entries.iter().map(|entry| cell(entry).chars().count()).max().unwrap_or(0).clamp(7, 80)
        };
        let (names, versions) = (width(|entry| entry.name()), width(|entry| entry.version()));
        let header = Package { name: "NAME", version: "VERSION", url: "URL".into() };
        for package in std::iter::once(header).chain(packages) {
            let [name, version, url] =
                [package.name, package.version, &package.url].map(|it| text::clean(it, 2048));
            writeln!(out, "{name:names$}   {version:versions$}   {url}")?;
        }
        return out.flush();
    }
    // A JSON object is also one of YAML's.
    let [start, first, next, end] = match format {
        Format::Yaml if catalog.entries.is_empty() => ["packages: []", "", "", ""],
        Format::Yaml => ["packages:", "\n- ", "\n- ", ""],
        _ => ["{\"packages\": [", "\n  ", ",\n  ", "\n]}"],
    };
    out.write_all(start.as_bytes())?;
    for (number, package) in packages.enumerate() {
        write!(
            out,
            "{}{}",
            if number == 0 { first } else { next },
            escape(&serde_json::to_string(&package)?)
        )?;
    }
    writeln!(out, "{end}")?;
    out.flush()
}
