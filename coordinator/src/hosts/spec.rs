//! A BareMetalHost's spec, in the agent's terms.

use rackwright_api::host::{self, BareMetalHostSpec, CleaningMode};
use rackwright_protocol::{
    bmc::BootMode,
    image::{Erase, RootDeviceHints},
    report::Problem,
    source::{Digest, ImageSource},
};

pub fn image(image: &host::Image) -> Result<ImageSource, Problem> {
    let unsupported = |message: &str| Problem::new("UnsupportedImage", message);
    if image.format.as_ref().is_some_and(|format| format != "raw" && format != "qcow2") {
        return Err(unsupported(
            "spec.image.format must be raw or qcow2; convert the image with `qemu-img convert -O raw`",
        ));
    }
    let checksum = Digest::try_from(image.checksum.clone())
        .map_err(|error| unsupported(&format!("spec.image.checksum: {error}")))?;
    if let Digest::Given(digest) = &checksum
        && let algorithm = digest.algorithm().name()
        && image.checksum_type.as_ref().is_some_and(|named| named != "auto" && named != algorithm)
    {
        return Err(unsupported(&format!(
            "spec.image.checksum has the length of {algorithm}; correct it or checksumType"
        )));
    }
    Ok(ImageSource { url: image.url.clone(), checksum })
}

pub fn erase(spec: &BareMetalHostSpec) -> Erase {
    Erase {
        full: spec.automated_cleaning_mode == Some(CleaningMode::Full),
        data_disks: spec.clean_data_disks == Some(true),
    }
}

pub fn keeps_data(spec: &BareMetalHostSpec) -> bool {
    spec.automated_cleaning_mode == Some(CleaningMode::Disabled)
}

pub fn boot_mode(spec: &BareMetalHostSpec) -> Result<BootMode, Problem> {
    match spec.boot_mode {
        None | Some(host::BootMode::Uefi) => Ok(BootMode::Uefi),
        Some(host::BootMode::Legacy) => Ok(BootMode::Legacy),
        Some(host::BootMode::UefiSecureBoot) => Err(Problem::new(
            "UnsupportedBootMode",
            "Secure Boot would reject the installer's unsigned loader; turn it off and set spec.bootMode to UEFI",
        )),
    }
}

pub fn hints(spec: &BareMetalHostSpec) -> RootDeviceHints {
    let hints = spec.root_device_hints.clone().unwrap_or_default();
    let given = |hint: Option<String>| hint.filter(|hint| !hint.trim().is_empty());
    RootDeviceHints {
        device_name: given(hints.device_name),
        hctl: given(hints.hctl),
        model: given(hints.model),
        vendor: given(hints.vendor),
        serial_number: given(hints.serial_number),
        min_size_gigabytes: hints.min_size_gigabytes.and_then(|size| size.try_into().ok()),
        wwn: given(hints.wwn),
        wwn_with_extension: given(hints.wwn_with_extension),
        wwn_vendor_extension: given(hints.wwn_vendor_extension),
        rotational: hints.rotational,
    }
}
