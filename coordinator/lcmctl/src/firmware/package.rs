//! `lcmctl package`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rackwright_api::rpc::common::{
    InitDownloadRequest, InitDownloadResponse, InitUploadRequest, InitUploadResponse, ListPackagesRequest,
    ListPackagesResponse, Metadata, PackageData, StoredPackage,
};
use rackwright_protocol::{image::Checksum, text};
use serde::Serialize;
use serde_json::json;

use super::{
    session::{Choice, Options, STORAGE, Session, given},
    transfer::{self, Source},
    wait::interruption,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the packages that were uploaded, or fetched for an install
    List,
    /// Store a firmware file, which thereby becomes available to a model of server
    Upload(Upload),
    /// Fetch a stored firmware file
    Download(Download),
}

#[derive(clap::Args)]
struct Which {
    /// The name of the MachineType that it is for
    #[arg(long, value_name = "NAME", required_unless_present = "kind", conflicts_with_all = ["manufacturer", "kind"])]
    machine_type: Option<String>,
    /// With --type, instead of --machine-type
    #[arg(long, requires = "kind")]
    manufacturer: Option<String>,
    /// The model, as `lcmctl types` shows it under TYPE
    #[arg(long = "type", value_name = "TYPE", requires = "manufacturer")]
    kind: Option<String>,
    /// The component, such as bios or bmc
    #[arg(long, value_name = "NAME")]
    package: String,
    /// What the component shows once it runs this
    #[arg(long)]
    version: String,
}

#[derive(clap::Args)]
struct Upload {
    file: PathBuf,
    #[command(flatten)]
    which: Which,
    /// The name that the BMC is told. By default the file's
    #[arg(long, value_name = "NAME")]
    filename: Option<String>,
    /// The vendor's MD5, SHA-256 or SHA-512, which the file must have
    #[arg(long, value_name = "HEX", value_parser = Checksum::parse)]
    checksum: Option<Checksum>,
    /// The oldest version that it can be installed over
    #[arg(long, value_name = "VERSION")]
    requires: Option<String>,
    /// The host must be off while it is flashed
    #[arg(long)]
    power_off: bool,
}

#[derive(clap::Args)]
struct Download {
    /// A file or a folder. By default the package's filename, here
    #[arg(value_name = "PATH")]
    to: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
    /// Replace a file that exists
    #[arg(long)]
    force: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct View {
    name: String,
    manufacturer: String,
    r#type: String,
    package: String,
    version: String,
    filename: String,
    size: i64,
    sha256: Option<String>,
    requires: Option<String>,
    power_off: bool,
    state: Option<String>,
    message: Option<String>,
}

pub async fn run(Arguments { command, options }: Arguments) -> Result<()> {
    let session = options.open().await?;
    match command.unwrap_or(Command::List) {
        Command::List => list(&session).await,
        Command::Upload(arguments) => upload(&session, arguments).await,
        Command::Download(arguments) => download(&session, arguments).await,
    }
}

impl Which {
    async fn resolve(self, session: &Session) -> Result<Metadata> {
        let (mut manufacturer, mut r#type) = self.manufacturer.zip(self.kind).unwrap_or_default();
        if let Some(name) = self.machine_type {
            let mut found = session.find_types(Choice { names: vec![name], selector: None }).await?;
            let spec = found.pop().and_then(|kind| kind.spec).unwrap_or_default();
            (manufacturer, r#type) = (spec.manufacturer, spec.r#type);
        }
        Ok(Metadata { manufacturer, r#type, package: self.package, version: self.version })
    }
}

async fn upload(session: &Session, arguments: Upload) -> Result<()> {
    let Upload { file, which, filename, checksum, requires, power_off } = arguments;
    let (metadata, source) = (which.resolve(session).await?, Source::open(&file, checksum)?);
    let data = PackageData {
        metadata: Some(metadata),
        filename: filename.unwrap_or_else(|| file.file_name().unwrap_or_default().to_string_lossy().into()),
        checksum: source.checksum.hex().into(),
        size: source.size.try_into()?,
        requires: requires.unwrap_or_default(),
        power_off,
    };
    let request = InitUploadRequest { package_data: Some(data), namespace: session.namespace.clone() };
    let InitUploadResponse { id } = session.call(STORAGE, "InitUpload", request).await?;
    let stored = source.upload(&session.api, &id).await?;
    session.output.print(&stored, || format!("firmwarepackage/{}: stored\n", text::clean(&stored.name, 253)))
}

async fn download(session: &Session, Download { to, which, force }: Download) -> Result<()> {
    let (metadata, namespace) = (Some(which.resolve(session).await?), session.namespace.clone());
    let InitDownloadResponse { package_data, id } =
        session.call(STORAGE, "InitDownload", InitDownloadRequest { metadata, namespace }).await?;
    let data = package_data.unwrap_or_default();
    let path = match to {
        Some(file) if !file.is_dir() => file,
        folder => {
            let name =
                Path::new(&data.filename).file_name().context("the package has no filename; give a PATH")?;
            folder.unwrap_or_default().join(name)
        }
    };
    let shown = text::clean(&path.to_string_lossy(), 4096);
    ensure!(force || path.symlink_metadata().is_err(), "{shown} exists; give another PATH, or --force");
    // Renaming would replace it, not write to it.
    ensure!(!path.exists() || path.is_file(), "{shown} is no regular file; give another PATH");
    let (interrupted, unwritable) = (interruption()?, || format!("cannot write {shown}"));
    let file = transfer::draft(&path).with_context(unwritable)?;
    tokio::select! {
        result = transfer::download(&session.api, &id, &data, file.as_file()) => result?,
        error = interrupted => return Err(error),
    }
    let kept = if force { file.persist(&path) } else { file.persist_noclobber(&path) };
    kept.map_err(|failure| failure.error).with_context(unwritable)?;
    let done = json!({"path": path.to_string_lossy(), "size": data.size, "sha256": data.checksum});
    session.output.print(&done, || format!("{shown}: verified\n"))
}

async fn list(session: &Session) -> Result<()> {
    let request = ListPackagesRequest { namespace: session.namespace.clone() };
    let ListPackagesResponse { packages } = session.call(STORAGE, "ListPackages", request).await?;
    let view = |StoredPackage { name, package_data, state, message }| {
        let PackageData { metadata, filename, checksum, size, requires, power_off } =
            package_data.unwrap_or_default();
        let Metadata { manufacturer, r#type, package, version } = metadata.unwrap_or_default();
        let [sha256, requires, state, message] = [checksum, requires, state, message].map(given);
        View {
            name,
            manufacturer,
            r#type,
            package,
            version,
            filename,
            size,
            sha256,
            requires,
            power_off,
            state,
            message,
        }
    };
    let views: Vec<View> = packages.into_iter().map(view).collect();
    session.output.list(
        &views,
        ["MANUFACTURER", "TYPE", "PACKAGE", "VERSION", "SIZE", "STATE", "NAME"],
        |it| {
            let size = indicatif::HumanBytes(it.size.unsigned_abs()).to_string();
            let state = it.state.clone().unwrap_or_default();
            [&it.manufacturer, &it.r#type, &it.package, &it.version, &size, &state, &it.name]
                .map(String::clone)
        },
    )
}
