use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, Time};

/// One agent, the networks that it may use, and the namespace that its servers belong to.
#[derive(CustomResource, KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "Rack",
    status = "RackStatus",
    category = "rackwright",
    doc = "One agent, the networks that it may use, and the namespace that its servers belong to.",
    derive = "PartialEq",
    validation = Rule::new("self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$')")
        .message("metadata.name must be at most 40 lower-case letters, digits and dashes"),
    printcolumn = r#"{"name":"Connected","type":"string","jsonPath":".status.conditions[?(@.type==\"Connected\")].status"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Servers","type":"integer","jsonPath":".status.servers"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.agent.version"}"#,
    printcolumn = r#"{"name":"Plan","type":"integer","jsonPath":".status.plan.generation"}"#,
    printcolumn = r#"{"name":"Accepted","type":"integer","jsonPath":".status.acceptedGeneration"}"#,
    printcolumn = r#"{"name":"Converged","type":"integer","jsonPath":".status.convergedGeneration"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct RackSpec {
    /// The namespace of this rack's servers, Secrets and pools. It cannot be changed.
    #[serde(default = "default_namespace")]
    #[schemars(length(max = 63), regex(pattern = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    #[x_kube(validation = Rule::new("self == oldSelf").message("cannot be changed; create another Rack"))]
    pub namespace: String,
    /// Automatic approves each discovered server that was found powered off.
    #[serde(default)]
    pub enrollment: Enrollment,
    #[serde(default)]
    pub oob: OobNetwork,
    #[serde(default)]
    pub boot: BootNetwork,
    #[serde(default)]
    pub limits: RackLimits,
    #[serde(default)]
    pub credentials: CredentialPolicy,
}

impl RackSpec {
    /// The AddressPools whose addresses the agent gives out by itself.
    pub fn leased_pools(&self) -> impl Iterator<Item = &String> {
        self.oob.pool.iter().chain(&self.oob.extra_pools).chain(&self.boot.dynamic_pools)
    }
}

/// For the BMCs that have an account of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CredentialPolicy {
    /// The longest that a password is kept. The default is 30, and 0 rotates only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 3650))]
    pub rotation_days: Option<i32>,
    /// Disable the accounts that the BMC's filter names. Setting this back does not enable them.
    pub disable_factory_accounts: bool,
}

fn default_namespace() -> String {
    "default".into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Enrollment {
    #[default]
    Manual,
    Automatic,
}

/// The network of the BMCs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!self.scan || has(self.filtersSecret)", "message": "filtersSecret is required when scan is true"}
]))]
pub struct OobNetwork {
    /// The only addresses at which the agent may contact a BMC.
    #[schemars(length(max = 64))]
    pub cidrs: Vec<Cidr>,
    /// Sweep `cidrs`, at most 65,536 addresses. Otherwise only leased and declared BMCs are contacted.
    pub scan: bool,
    /// A Secret whose key `macPrefixes.yaml` says which endpoints are BMCs, with their factory credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub filters_secret: Option<String>,
    /// A Secret whose key `ca.crt` holds the CAs that BMCs' certificates must come from. Without it,
    /// each BMC's first certificate is pinned.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub ca_secret: Option<String>,
    /// The addresses of BMCs that may be spoken to with TLS below 1.2, RSA key exchange or CBC.
    #[serde(rename = "legacyTLS", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4096), inner(length(max = 45)))]
    pub legacy_tls: Vec<String>,
    /// An AddressPool, for this rack alone, that BMCs lease their addresses from.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub pool: Option<String>,
    /// More pools like `pool`, for further networks or for when it is full.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 253)))]
    pub extra_pools: Vec<String>,
}

/// The network that hosts boot from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BootNetwork {
    /// Where the agent answers its hosts' DHCP, directly or through a relay.
    #[schemars(length(max = 64))]
    pub cidrs: Vec<Ipv4Cidr>,
    /// The AddressPool that gives a host its address when it is installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub pool: Option<String>,
    /// AddressPools, for this rack alone and within `cidrs`, that unknown hosts lease their addresses
    /// from. They get no boot file. Without one, unknown hosts get no answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 253)))]
    pub dynamic_pools: Vec<String>,
    /// Where another DHCP server gives out the addresses, and the agent only tells its hosts what to boot.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub proxy_cidrs: Vec<Ipv4Cidr>,
    /// Every host boots the installer from its BMC's virtual CD, with a static address from `pool`, and the
    /// agent answers no host's DHCP.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub virtual_media: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RackLimits {
    /// Installs and wipes under way at once. The default is 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 256))]
    pub concurrent_operations: Option<i32>,
    /// The least time between two power-ons. The default is 500.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 60000))]
    pub power_on_interval_milliseconds: Option<i32>,
    /// How long an OS has to shut down before its power is cut. The default is 300.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 86400))]
    pub shutdown_grace_seconds: Option<i32>,
    /// Firmware scans under way at once. The default is 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 256))]
    pub concurrent_scans: Option<i32>,
    /// Firmware flashes under way at once. The default is 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 256))]
    pub concurrent_flashes: Option<i32>,
}

/// A network such as 192.0.2.0/24 or 2001:db8::/120.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("format" = "cidr"))]
pub struct Cidr(pub String);

/// A network such as 198.51.100.0/24.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("format" = "cidr", "pattern" = "^[0-9./]*$"))]
pub struct Ipv4Cidr(pub String);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RackStatus {
    /// The agent that connected last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentStatus>,
    /// The newest Plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanStatus>,
    /// The generation of the Plan that the agent has stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted_generation: Option<i64>,
    /// The generation of the last Plan that left the agent nothing to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub converged_generation: Option<i64>,
    pub servers: i64,
    /// Up to 64 endpoints that answered the sweep and get no login attempt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_endpoints: Vec<IgnoredEndpoint>,
    /// Up to 64 DHCP clients that got no answer in the last hour, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_clients: Vec<IgnoredClient>,
    /// Connected and Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentStatus {
    pub version: String,
    pub protocol_version: i32,
    pub address: String,
    pub certificate_expires: Time,
    /// Of the machine that the agent runs on, which is thereby protected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine_uuid: Option<String>,
    #[serde(default, rename = "machineMACs", skip_serializing_if = "Vec::is_empty")]
    pub machine_macs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanStatus {
    pub epoch: i64,
    pub generation: i64,
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IgnoredEndpoint {
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mac: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IgnoredClient {
    pub mac: String,
    /// The agent's interface, or the relay, through which it asked.
    pub via: String,
    pub reason: String,
    /// The cause and the remedy.
    pub message: String,
    /// When it was first ignored for this reason.
    pub since: Time,
}
