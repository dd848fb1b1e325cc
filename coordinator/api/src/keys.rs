//! The names of labels, annotations, finalizers and well-known objects.

pub const PRODUCT: &str = "rackwright";
/// Where the CA and the racks' rosters live, unless the coordinator is told otherwise.
pub const SYSTEM_NAMESPACE: &str = "rackwright-system";
/// The Secret with the CA, and the ConfigMap with its public certificate.
pub const AUTHORITY: &str = "rackwright-ca";
/// That ConfigMap's key.
pub const AUTHORITY_CERTIFICATE: &str = "ca.crt";
/// The Lease of the leading coordinator, in that namespace.
pub const LEASE: &str = "rackwright-coordinator";
/// The condition that a Rack has, as `False`, while its agent lacks boot files.
pub const BOOT_ASSETS: &str = "BootAssets";
/// Its key for the URL of the API.
pub const AUTHORITY_SERVER: &str = "server";
pub const FINALIZER: &str = "rackwright.dev/deprovision";

/// Label on a CRD. Setting it to [`PRODUCT`] hands another product's CRD over.
pub const CRD_OWNER: &str = "rackwright.dev/owner";
/// Annotation on a CRD, written by the coordinator: its [`crate::schema_hash`].
pub const CRD_SCHEMA: &str = "rackwright.dev/schema";
/// Label: the Rack of an OOB, a BMC's Secret or a BareMetalHost.
pub const RACK: &str = "rackwright.dev/rack";
/// Label on a BareMetalHost that discovery created: its server's id.
pub const DISCOVERED: &str = "rackwright.dev/discovered";

/// Annotation on that BareMetalHost: the name and BMC address that discovery gave it. With another of
/// either, it is a declaration.
pub const DISCOVERED_AS: &str = "rackwright.dev/discovered-as";

/// Annotation on an OOB, written by the coordinator: which server it is the record of.
pub const SERVER: &str = "rackwright.dev/server";
/// Annotation on a BareMetalHost, written by the coordinator: its last authorised operation.
pub const OPERATION: &str = "rackwright.dev/operation";

/// Annotation on a BMCJob or BMCTask, written by the coordinator: how far it has got.
pub const RUN: &str = "rackwright.dev/run";

/// Annotations on an OOB: `"true"` in any of them suspends every action.
pub const MAINTENANCE: [&str; 3] =
    ["rackwright.dev/maintenance", "oob.ironcore.dev/ignore", "oob.ironcore.dev/disregard"];
/// Annotation on an OOB: `"true"` forbids installing, cleaning and powering off.
pub const PROTECTED: &str = "rackwright.dev/protected";
/// Annotation on an OOB: its own name lifts the protection.
pub const OVERRIDE_PROTECTION: &str = "rackwright.dev/override-protection";
/// Annotation on an OOB: `"true"` says that it is not the older OOB whose identity it shares.
pub const DISTINCT: &str = "rackwright.dev/distinct";
/// Annotation on an OOB: the SHA-256 of a changed BMC certificate to trust from now on.
pub const TRUST_CERTIFICATE: &str = "rackwright.dev/trust-certificate";

/// Annotation on an OOB: each new value asks for a new password. The BMC's Secret notes the last that was heeded.
pub const ROTATE: &str = "rackwright.dev/rotate";
/// Annotation on an OOB, written by the coordinator: why its last `spec.reset` was not carried out.
pub const RESET_DROPPED: &str = "rackwright.dev/reset-dropped";
/// The prefix of the labels that describe a BareMetalHost's hardware.
pub const HARDWARE: &str = "hardware.rackwright.dev/";

/// Annotation on a BareMetalHost or a FirmwareRollout: try again what has failed. The coordinator removes it.
pub const RETRY: &str = "rackwright.dev/retry";
/// Annotation on a BareMetalHost: its own name lets a held wipe go ahead. The coordinator removes it.
pub const CONFIRM_WIPE: &str = "rackwright.dev/confirm-wipe";
/// Annotation on a BareMetalHost: `"true"` boots the installer whatever the BMC says of Secure Boot and disks.
pub const SKIP_PREFLIGHT: &str = "rackwright.dev/skip-preflight";
/// Annotation on a BareMetalHost: `disabled` forbids in-band inspection. Empty, it asks for one, and the
/// coordinator removes it.
pub const INSPECT: &str = "inspect.metal3.io";
/// Annotation on a BareMetalHost or a Cluster that is being deleted: `"true"` lets it go with its servers
/// untouched.
/// On a Machine it ends the install, whatever the agent may still be doing, and the coordinator removes it.
pub const ABANDON: &str = "rackwright.dev/abandon";

/// Label on a Machine: with any value, it is neither scanned nor flashed.
pub const EXCLUDE: &str = "lifecycle.ironcore.dev/exclude";
/// Label on a Machine: its MachineType's name.
pub const MACHINE_TYPE: &str = "rackwright.dev/machine-type";
/// Annotation on a Machine, a MachineType or a FirmwareCatalog: each new value asks for a scan.
pub const SCAN: &str = "rackwright.dev/scan";
/// Annotation on a Machine: asks for its drift to be installed. The coordinator removes it.
pub const INSTALL: &str = "rackwright.dev/install";
/// The plain value of [`INSTALL`]. Any other than these three does nothing.
pub const NOW: &str = "now";
/// The value of [`INSTALL`] that also consents to rebooting a claimed host.
pub const WITH_REBOOT: &str = "allow-reboot";
/// The value of [`INSTALL`] that calls an install off, as far as its packages have not been sent.
pub const CANCEL: &str = "cancel";
/// Annotation on a Machine or a FirmwareRollout, written by the coordinator: how far it has got.
pub const PROGRESS: &str = "rackwright.dev/progress";

/// Annotation on a BareMetalHost, written by the coordinator: its place in a Cluster.
pub const NODE: &str = "rackwright.dev/node";
/// Annotation on a Cluster, written by the coordinator: its VIP and its installed nodes. On a Hardware or a
/// Secret it is the name of the Cluster that keeps it.
pub const CLUSTER: &str = "rackwright.dev/cluster";
/// Label on a Cluster: the port of its API and its supervisor, in place of 6443 and 9345.
pub const CLUSTER_PORT: &str = "clusterPort.harvesterhci.io";
/// Annotation on an Inventory, written by the coordinator: the last `powerActionRequested` that it heeded.
pub const POWER_ACTION: &str = "rackwright.dev/power-action";
/// Annotation on an Inventory's BMCJob, written by the coordinator: the install or removal that it is for.
pub const PURPOSE: &str = "rackwright.dev/purpose";

/// Annotation on a Metal3Host, written by the coordinator: its host, index and addresses. That host has a copy.
pub const CLAIM: &str = "rackwright.dev/claim";
/// Annotation on a BareMetalHost, written by the coordinator: its own values of the fields that a Metal3Host sets.
pub const LENT: &str = "rackwright.dev/lent";
/// Annotation on a BareMetalHost, written by the coordinator: which Metal3Host abandoned it, and when.
pub const ABANDONED: &str = "rackwright.dev/abandoned";
/// Annotation on a BareMetalHost: the DataTemplate for a Metal3Host that names none.
pub const DATA_TEMPLATE: &str = "rackwright.dev/data-template";
/// Annotations on a BareMetalHost, as in Metal3: with any value, no Metal3Host claims it.
pub const UNHEALTHY: &str = "capi.metal3.io/unhealthy";
pub const PAUSED: &str = "baremetalhost.metal3.io/paused";
/// Label on a Secret: the Metal3Host that it was rendered for.
pub const METAL3_HOST: &str = "rackwright.dev/metal3host";
/// Label on a Metal3Host or a revision's Secret: its Metal3HostDeployment.
pub const DEPLOYMENT: &str = "rackwright.dev/deployment";
/// Label on a Metal3Host: the hash of the template that it was made from.
pub const REVISION: &str = "rackwright.dev/revision";
/// Annotation on a Metal3Host, written by the coordinator: the keys of the labels that it has from its template.
pub const TEMPLATE_LABELS: &str = "rackwright.dev/template-labels";
/// The same for how its template last said to clean.
pub const TEMPLATE_CLEANING: &str = "rackwright.dev/template-cleaning";
/// Annotation on a Metal3HostDeployment: the revision to go back to. The coordinator removes it.
pub const UNDO: &str = "rackwright.dev/undo";
/// Annotation on a Metal3HostDeployment, written by the coordinator: the generation whose wipes are confirmed.
pub const CONFIRMED: &str = "rackwright.dev/confirmed";
/// Annotation on a Metal3HostDeployment: why its template was changed.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";

/// Label on a Namespace, OperatorGroup or Subscription: the namespace whose OperatedAssets may use it.
pub const OPERATORS_FOR: &str = "rackwright.dev/operators-for";
/// Annotation on one of those, written by the controller: it made the object for that namespace, and may delete it.
pub const CREATED_FOR: &str = "rackwright.dev/created-for";
/// Annotation on a Subscription, written by the controller: the OperatedAssets that have left their assets to
/// its operator, with commas between them. While it names one, the Subscription is not deleted.
pub const LEFT_BY: &str = "rackwright.dev/left-by";
/// Annotation on a Subscription, written by the controller: the fields that it keeps from an earlier OperatedAsset.
pub const INHERITED: &str = "rackwright.dev/inherited";
/// Annotation on an asset: the OperatedAsset that it belongs to.
pub const OPERATED_ASSET: &str = "rackwright.dev/operated-asset";

/// Annotation on an AddressClaim, written by the coordinator: its name and its address.
pub const ADDRESS: &str = "rackwright.dev/address";
/// Annotation on an AddressPool: quarantined addresses to free, with commas between them. The
/// coordinator removes it.
pub const RELEASE: &str = "rackwright.dev/release";
/// Annotation on an AddressPool, written by the coordinator: the Rack whose agent has leased from it. Removing
/// it says that those leases have ended.
pub const LEASED_BY: &str = "rackwright.dev/leased-by";
/// Annotation on a suspended Rack: `EPOCH.GENERATION` of the Plan that its agent holds resumes it.
pub const RESUME_AFTER: &str = "rackwright.dev/resume-after";

/// The Secret with a Rack's join tokens and its agent's key. The UID keeps a new Rack of the same name
/// from inheriting them.
pub fn roster_name(rack_uid: &str) -> String {
    format!("rack-{rack_uid}")
}
