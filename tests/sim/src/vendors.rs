//! What sets one maker's BMCs apart, as data. These are shaped like the vendors', and are not their firmware.

use serde::{Deserialize, Serialize};

use crate::{
    config::{AccountStyle, FinishedTasks, GuidOrder, MediaBoot, Overrides, Profile, ResetType, TaskLink},
    firmware::Way,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Vendor {
    Generic,
    Dell,
    Hpe,
    Lenovo,
    Supermicro,
    Openbmc,
    IpmiOnly,
}

/// How Redfish shows the locator LED.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LedStyle {
    Both,
    /// Both properties, but `IndicatorLED` is `Lit` at rest and `Blinking` when active.
    LitAtRest,
    IndicatorLed,
    LocationIndicator,
}

/// How the virtual CD drive takes an image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MediaStyle {
    Action,
    /// The action requires `TransferProtocolType`.
    NeedsProtocol,
    /// The action refuses every optional parameter.
    OnlyImage,
    Patch,
}

/// The traits of a Redfish service that no configuration key changes.
pub struct Shape {
    pub manufacturer: &'static str,
    /// IANA's number for the maker, which IPMI shows.
    pub enterprise: u32,
    /// The device of IPMI's boot flags that, with the EFI bit, means the disk.
    pub uefi_disk_selector: u8,
    pub root_vendor: Option<&'static str>,
    pub oem_key: Option<&'static str>,
    /// Of the system, the chassis and the manager.
    pub ids: [&'static str; 3],
    pub nics: [&'static str; 2],
    /// The host's USB link to the BMC is listed before its NICs.
    pub usb_nic: bool,
    /// The collection whose member has the event log, and the log's id.
    pub log: (&'static str, &'static str),
    /// The collection whose member has the virtual media, and how that works.
    pub media: (&'static str, MediaStyle),
    pub led: LedStyle,
    /// The serial on the label is in `SKU`, and `SerialNumber` is the board's.
    pub serial_in_sku: bool,
    pub weak_etags: bool,
    pub lower_case_links: bool,
    /// Reset types and SimpleUpdate's protocols are listed in an `ActionInfo`, not beside their action.
    pub action_info: bool,
    /// `ThermalSubsystem`, `PowerSubsystem` and `Sensors` replace `Thermal` and `Power`.
    pub subsystems: bool,
    /// A boot override that omits its enablement becomes `Once`.
    pub reverts_to_once: bool,
    /// The message with which a boot override is refused while the firmware runs.
    pub refusal_in_post: Option<&'static str>,
    /// Replaces the message `PasswordChangeRequired`, and names no account.
    pub change_required: Option<&'static str>,
    /// The id of a settings object.
    pub settings: &'static str,
    /// The BIOS's settings object shows every attribute, not only those that will change.
    pub whole_settings: bool,
    /// Tasks are also Dell's `JID_` jobs, BIOS settings need one, and the manager has Dell's extensions.
    pub jobs: bool,
    /// `SKU` begins with the machine type.
    pub machine_type_in_sku: bool,
    pub multipart_uri: &'static str,
    pub push_uri: &'static str,
    /// `HttpPushUri` is advertised even where it does not take a plain image.
    pub own_push: bool,
    /// The update service shows which apply times it takes.
    pub lists_apply_times: bool,
    /// The status and message for an update while another runs.
    pub busy: (u16, &'static str),
    /// Those for a way that needs a licence.
    pub no_licence: (u16, &'static str),
}

const GENERIC: Shape = Shape {
    manufacturer: "Figment Systems",
    // The number for documentation (RFC 5612).
    enterprise: 32473,
    uefi_disk_selector: 0x08,
    root_vendor: Some("Figment Systems"),
    oem_key: None,
    ids: ["1", "1", "1"],
    nics: ["1", "2"],
    usb_nic: false,
    log: ("Systems", "SEL"),
    media: ("Systems", MediaStyle::Action),
    led: LedStyle::Both,
    serial_in_sku: false,
    weak_etags: true,
    lower_case_links: false,
    action_info: false,
    subsystems: false,
    reverts_to_once: false,
    refusal_in_post: None,
    change_required: None,
    settings: "Settings",
    whole_settings: false,
    jobs: false,
    machine_type_in_sku: false,
    multipart_uri: "/redfish/v1/UpdateService/upload",
    push_uri: "/redfish/v1/UpdateService/push",
    own_push: false,
    lists_apply_times: true,
    busy: (409, "ResourceInUse"),
    no_licence: (403, "License.1.0.LicenseRequired"),
};

const DELL: Shape = Shape {
    manufacturer: "Dell Inc.",
    enterprise: 674,
    root_vendor: Some("Dell"),
    oem_key: Some("Dell"),
    ids: ["System.Embedded.1", "System.Embedded.1", "iDRAC.Embedded.1"],
    nics: ["NIC.Embedded.1-1-1", "NIC.Embedded.2-1-1"],
    log: ("Managers", "Sel"),
    led: LedStyle::LitAtRest,
    serial_in_sku: true,
    change_required: Some("IDRAC.2.8.SWC1908"),
    jobs: true,
    multipart_uri: "/redfish/v1/UpdateService/MultipartUpload",
    push_uri: "/redfish/v1/UpdateService/FirmwareInventory",
    own_push: true,
    busy: (503, "IDRAC.2.8.RAC0679"),
    no_licence: (400, "IDRAC.2.8.LIC501"),
    ..GENERIC
};

const HPE: Shape = Shape {
    manufacturer: "HPE",
    enterprise: 47196,
    root_vendor: Some("HPE"),
    oem_key: Some("Hpe"),
    log: ("Systems", "IML"),
    media: ("Managers", MediaStyle::Action),
    led: LedStyle::IndicatorLed,
    lower_case_links: true,
    refusal_in_post: Some("iLO.2.15.UnableToModifyDuringSystemPOST"),
    push_uri: "/cgi-bin/uploadFile",
    own_push: true,
    lists_apply_times: false,
    busy: (400, "iLO.2.15.UpdateInProgress"),
    no_licence: (400, "iLO.2.15.LicenseKeyRequired"),
    whole_settings: true,
    ..GENERIC
};

const LENOVO: Shape = Shape {
    manufacturer: "Lenovo",
    enterprise: 19046,
    root_vendor: Some("Lenovo"),
    nics: ["NIC1", "NIC2"],
    usb_nic: true,
    machine_type_in_sku: true,
    multipart_uri: "/mfwupdate",
    push_uri: "/fwupdate",
    lists_apply_times: false,
    settings: "Pending",
    whole_settings: true,
    log: ("Systems", "PlatformLog"),
    media: ("Managers", MediaStyle::Patch),
    led: LedStyle::IndicatorLed,
    weak_etags: false,
    ..GENERIC
};

const SUPERMICRO: Shape = Shape {
    manufacturer: "Supermicro",
    enterprise: 10876,
    uefi_disk_selector: 0x24,
    root_vendor: None,
    oem_key: Some("Supermicro"),
    log: ("Systems", "Log1"),
    media: ("Managers", MediaStyle::OnlyImage),
    weak_etags: false,
    action_info: true,
    reverts_to_once: true,
    settings: "SD",
    lists_apply_times: false,
    no_licence: (403, "SMC.1.0.OemLicenseNotPassed"),
    ..GENERIC
};

const OPENBMC: Shape = Shape {
    manufacturer: "Figment Open Hardware",
    multipart_uri: "/redfish/v1/UpdateService/update-multipart",
    push_uri: "/redfish/v1/UpdateService/update",
    lists_apply_times: false,
    busy: (503, "ServiceTemporarilyUnavailable"),
    root_vendor: Some("OpenBMC"),
    ids: ["system", "chassis", "bmc"],
    log: ("Systems", "EventLog"),
    media: ("Managers", MediaStyle::NeedsProtocol),
    led: LedStyle::LocationIndicator,
    weak_etags: false,
    action_info: true,
    subsystems: true,
    ..GENERIC
};

impl Profile {
    /// The vendor's defaults, with whatever else was `chosen` on top.
    pub(crate) fn resolve(chosen: &Overrides) -> Self {
        use ResetType::{ForceOn, PowerCycle};
        let base = Self::default();
        let with = |more: &[ResetType]| [&Self::default().reset_types, more].concat();
        let mut profile = match chosen.profile.unwrap_or(base.profile) {
            Vendor::Generic => base,
            Vendor::Dell => Self {
                accounts: AccountStyle::FixedSlots,
                max_sessions: 8,
                media_boot: MediaBoot::DellOem,
                update_ways: vec![Way::Multipart, Way::SimpleUpdate],
                refuse_chunked: true,
                task_link: TaskLink::Location,
                lockout_threshold: 0,
                password_length: [0, 127],
                require_if_match: false,
                reset_types: with(&[PowerCycle]),
                ..base
            },
            Vendor::Hpe => Self {
                lockout_threshold: 0,
                password_length: [8, 39],
                update_ways: vec![Way::SimpleUpdate],
                apply_times: Vec::new(),
                immediate_reboots: false,
                flap_requests: 2,
                ..base
            },
            Vendor::Lenovo => Self {
                lockout_threshold: 0,
                password_length: [10, 32],
                max_image_bytes: 250_000_000,
                task_link: TaskLink::Body,
                critical_completion: true,
                immediate_reboots: false,
                reset_types: with(&[ForceOn]),
                ..base
            },
            Vendor::Supermicro => Self {
                lockout_threshold: 3,
                media_boot: MediaBoot::UsbCd,
                update_ways: vec![Way::Multipart, Way::SimpleUpdate],
                unlicensed: vec![Way::SimpleUpdate],
                password_length: [8, 20],
                reset_types: with(&[ForceOn, PowerCycle]),
                ..base
            },
            Vendor::Openbmc => Self {
                cipher_suites: vec![17],
                guid_order: GuidOrder::Ipmi,
                update_ways: vec![Way::Push],
                finished_tasks: FinishedTasks::MonitorGone,
                immediate_reboots: false,
                lockout_threshold: 0,
                password_length: [8, 20],
                require_if_match: false,
                reset_types: with(&[ForceOn, PowerCycle]),
                ..base
            },
            Vendor::IpmiOnly => Self { redfish: false, ..base },
        };
        profile.apply(chosen);
        profile
    }

    pub(crate) fn shape(&self) -> &'static Shape {
        self.profile.shape()
    }
}

impl Vendor {
    pub(crate) fn shape(self) -> &'static Shape {
        match self {
            Vendor::Generic | Vendor::IpmiOnly => &GENERIC,
            Vendor::Dell => &DELL,
            Vendor::Hpe => &HPE,
            Vendor::Lenovo => &LENOVO,
            Vendor::Supermicro => &SUPERMICRO,
            Vendor::Openbmc => &OPENBMC,
        }
    }
}
