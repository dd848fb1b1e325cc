//! A BareMetalHost's spec, in the agent's terms.

use rackwright_api::host::{self, BareMetalHostSpec};
use rackwright_protocol::{
    bmc::BootMode,
    image::{Checksum, Image, RootDeviceHints},
    report::Problem,
};

pub fn image(image: &host::Image) -> Result<Image, Problem> {
    let unsupported = |message: &str| Problem::new("UnsupportedImage", message);
    if image.format.as_ref().is_some_and(|format| format != "raw") {
        return Err(unsupported(
            "spec.image.format must be raw; convert the image with `qemu-img convert -O raw`",
        ));
    }
    let checksum = Checksum::parse(&image.checksum)
        .map_err(|error| unsupported(&format!("spec.image.checksum: {error}")))?;
    let algorithm = checksum.algorithm().name();
    if image.checksum_type.as_ref().is_some_and(|named| named != "auto" && named != algorithm) {
        return Err(unsupported(&format!(
            "spec.image.checksum has the length of {algorithm}; correct it or checksumType"
        )));
    }
    Ok(Image { url: image.url.clone(), checksum })
}

pub fn boot_mode(spec: &BareMetalHostSpec) -> Result<BootMode, Problem> {
    match spec.boot_mode {
        None | Some(host::BootMode::Uefi) => Ok(BootMode::Uefi),
        Some(host::BootMode::Legacy) => Ok(BootMode::Legacy),
        Some(host::BootMode::UefiSecureBoot) => Err(Problem::new(
            "UnsupportedBootMode",
            "Secure Boot would reject the unsigned iPXE; turn it off and set spec.bootMode to UEFI",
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
