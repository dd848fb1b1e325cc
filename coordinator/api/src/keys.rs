//! The names of labels, annotations, finalizers and well-known objects.

pub const PRODUCT: &str = "rackwright";
/// Where the CA and the racks' rosters live, unless the coordinator is told otherwise.
pub const SYSTEM_NAMESPACE: &str = "rackwright-system";
/// The Secret with the CA, and the ConfigMap with its public certificate.
pub const AUTHORITY: &str = "rackwright-ca";
/// That ConfigMap's key.
pub const AUTHORITY_CERTIFICATE: &str = "ca.crt";
pub const FINALIZER: &str = "rackwright.dev/deprovision";

/// Label on a CRD. Setting it to [`PRODUCT`] hands another product's CRD over.
pub const CRD_OWNER: &str = "rackwright.dev/owner";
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
