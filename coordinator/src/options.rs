use std::{net::SocketAddr, path::PathBuf};

use rackwright_api::keys;

#[derive(Clone, clap::Parser)]
#[command(version, about, args_override_self = true)]
pub struct Options {
    /// The cluster to use. By default $KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Run a Kubernetes control plane of its own, with its data and kubeconfig in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "kubeconfig")]
    pub standalone: Option<PathBuf>,
    /// Where the CA and the racks' enrolments are kept
    #[arg(long, value_name = "NAME", default_value = keys::SYSTEM_NAMESPACE, value_parser = name)]
    pub system_namespace: String,
    /// A namespace that Racks may use; may be repeated. Secrets are then read in no other. By default any
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = name)]
    pub rack_namespace: Vec<String>,
    /// Switch off a family of controllers, which then needs no rights; may be repeated
    #[arg(long, value_name = "FAMILY", value_delimiter = ',', conflicts_with = "only_assets")]
    pub disable: Vec<crate::family::Family>,
    /// A Service of the system namespace, without a selector, that the leader points at itself; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = name, requires = "pod_address")]
    pub leader_service: Vec<String>,
    /// The address at which those Services reach this coordinator
    #[arg(long, value_name = "ADDRESS", requires = "leader_service")]
    pub pod_address: Option<std::net::IpAddr>,
    /// Stand by until elected, so that several coordinators can run
    #[arg(long, conflicts_with_all = ["standalone", "only_assets"])]
    pub leader_elect: bool,
    #[command(flatten)]
    pub logging: rackwright_logging::Options,
    /// The UDP address that agents dial
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:7443")]
    pub agent_listen: SocketAddr,
    /// The TCP address of the HTTPS API
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8443")]
    pub api_listen: SocketAddr,
    /// A DNS name or address for the API's certificate; may be repeated. lcmctl uses the first
    #[arg(long, value_name = "NAME", default_values = ["localhost", "127.0.0.1"])]
    pub api_name: Vec<String>,
    /// Serve /metrics to anybody, not only to tokens that may get it
    #[arg(long)]
    pub open_metrics: bool,
    /// Use this CA certificate (PEM) instead of the one in the Secret rackwright-ca
    #[arg(long, value_name = "FILE", requires = "ca_key")]
    pub ca_certificate: Option<PathBuf>,
    /// That CA's private key (PEM)
    #[arg(long, value_name = "FILE", requires = "ca_certificate")]
    pub ca_key: Option<PathBuf>,
    /// How long an agent's certificate lasts. It is renewed after a third of that
    #[arg(long, value_name = "DURATION", default_value = "365d", value_parser = rackwright_protocol::text::duration)]
    pub agent_certificate_lifetime: std::time::Duration,
    /// Installed hosts wiped in the whole fleet in an hour, beyond which each waits for confirmation
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    pub wipes_per_hour: usize,
    /// Keep Clusters' tokens and nodes' passwords out of statuses. They are always in Secrets
    #[arg(long)]
    pub hide_cluster_secrets: bool,
    /// Firmware flashes under way at once in the whole fleet
    #[arg(long, value_name = "COUNT", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    pub concurrent_flashes: u32,
    /// Requested firmware installs, and requested scans, that may be unfinished; more are refused
    #[arg(long, value_name = "COUNT", default_value_t = 1024)]
    pub queue_capacity: usize,
    /// The folder for firmware packages and catalogues. By default `firmware` in the --standalone folder, or
    /// else /var/lib/rackwright/firmware
    #[arg(long, value_name = "DIR")]
    pub firmware_dir: Option<PathBuf>,
    /// Keep them in S3 instead, as the AWS_* variables say. The folder then holds only files in transit
    #[arg(long, value_name = "s3://BUCKET/PREFIX")]
    pub firmware_store: Option<crate::store::Address>,
    /// How long a file stays in the firmware store once nothing refers to it
    #[arg(long, value_name = "DURATION", default_value = "14d", value_parser = rackwright_protocol::text::duration)]
    pub firmware_retention: std::time::Duration,
    #[command(flatten)]
    pub assets: crate::assets::Policy,
    /// Run only the controller of OperatedAssets, which needs no access to the BMCs' Secrets
    #[arg(long, conflicts_with_all = ["standalone", "asset_controller"])]
    pub only_assets: bool,
    /// Leave OperatedAssets to a process with --only-assets, and grant its service account what it needs
    #[arg(long, value_name = "NAMESPACE/NAME", conflicts_with_all = ["sources", "config"])]
    pub asset_controller: Option<crate::assets::Account>,
    /// In standalone mode, the account under which the controller of OperatedAssets runs in this process.
    #[arg(skip)]
    pub asset_kubeconfig: Option<PathBuf>,
}

/// Of a namespace or a Service.
fn name(text: &str) -> Result<String, &'static str> {
    let fits = |c: u8| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-';
    let is_name = (1..=63).contains(&text.len()) && text.bytes().all(fits) && text.trim_matches('-') == text;
    is_name.then(|| text.into()).ok_or("write 1 to 63 lower-case letters, digits and inner hyphens")
}
