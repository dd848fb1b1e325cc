//! A folder of images with their catalogues, in each vendor's format.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::{Component, Image, Written, ids, image::word};
use crate::vendors::Vendor;

/// Rackwright's name for the simulated NIC.
const NIC_COMPONENT: &str = "nic-figment-n25";

type Package<'a> = (&'a Image, Written);

/// Writes `VENDOR/FILE` for each image, `index.yaml` for all, `Catalog.xml.gz` for Dell's and
/// `hpe/fwrepodata/fwrepo.json` for HPE's. Each file is replaced at once, so the folder may be in use.
pub fn write_repository(dir: &Path, images: &[Image]) -> Result<()> {
    for (index, image) in images.iter().enumerate() {
        image.validate()?;
        let name = image.filename();
        ensure!(
            images[..index].iter().all(|other| other.filename() != name),
            "{name} is given twice; leave one out"
        );
    }
    let mut packages = Vec::new();
    for image in images {
        packages.push((image, replace(dir, &link(image), |path| image.write(path))?));
    }
    let of = |vendor| packages.iter().filter(move |(image, _)| image.vendor == vendor);
    let mut dell = GzEncoder::new(Vec::new(), Compression::fast());
    dell.write_all(
        &dell_catalogue(of(Vendor::Dell)).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )?;
    let hpe = Value::Object(of(Vendor::Hpe).map(|(image, _)| (image.filename(), hpe_entry(image))).collect());
    let index: String = packages.iter().map(|package| format!("\n- {}", index_entry(package))).collect();
    for (name, bytes) in [
        ("Catalog.xml.gz", dell.finish()?),
        ("hpe/fwrepodata/fwrepo.json", serde_json::to_vec_pretty(&hpe)?),
        ("index.yaml", format!("packages:{}\n", if index.is_empty() { " []" } else { &index }).into_bytes()),
    ] {
        replace(dir, name, |path| Ok(fs::write(path, bytes)?))?;
    }
    Ok(())
}

fn replace<T>(dir: &Path, name: &str, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let (path, partial) = (dir.join(name), dir.join(format!("{name}.partial")));
    let attempt = || -> Result<T> {
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        let written = write(&partial)?;
        fs::rename(&partial, &path)?;
        Ok(written)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn link(image: &Image) -> String {
    format!("{}/{}", word(image.vendor), image.filename())
}

fn label(image: &Image) -> &'static str {
    match (image.component, image.vendor) {
        (Component::Bios, Vendor::Hpe) => "System ROM",
        (Component::Bios, _) => "BIOS",
        (Component::Bmc, Vendor::Hpe) => "iLO 5",
        (Component::Bmc, _) => "iDRAC",
        (Component::Nic, _) => ids::NIC,
    }
}

fn dell_catalogue<'a>(packages: impl Iterator<Item = &'a Package<'a>>) -> String {
    let component = |(image, Written { size, sha256, md5 }): &Package| {
        let Image { version, model, component, .. } = image;
        let (path, name, id, system) =
            (link(image), label(image), ids::dell_id(*component), ids::model_number(model));
        let kind = if *component == Component::Bios { "BIOS" } else { "FRMW" };
        let [vendor, device, sub_vendor, sub_device] = ids::NIC_PCI;
        let pci = format!(
            r#"<PCIInfo vendorID="{vendor}" deviceID="{device}" subVendorID="{sub_vendor}" subDeviceID="{sub_device}"/>"#
        );
        // The catalogue has a number even for a device whose inventory shows 0.
        let (id, pci) = if id == 0 { (104_025, pci.as_str()) } else { (id, "") };
        let (package, reboot) = (sha256[..5].to_uppercase(), *component != Component::Bmc);
        format!(
            r#"  <SoftwareComponent packageID="{package}" path="{path}" vendorVersion="{version}" dellVersion="A00" packageType="LW64" size="{size}" hashMD5="{md5}" rebootRequired="{reboot}" dateTime="2024-08-15T00:00:00+00:00">
    <Name><Display lang="en"><![CDATA[{name}]]></Display></Name>
    <ComponentType value="{kind}"/>
    <Criticality value="1"/>
    <Cryptography><Hash algorithm="SHA256">{sha256}</Hash></Cryptography>
    <SupportedDevices><Device componentID="{id}" embedded="1">{pci}</Device></SupportedDevices>
    <SupportedSystems><Brand key="3" prefix="PE"><Model systemID="{system:04X}"><Display lang="en"><![CDATA[{model}]]></Display></Model></Brand></SupportedSystems>
  </SoftwareComponent>
"#
        )
    };
    let components: String = packages.map(component).collect();
    format!("\u{feff}<?xml version=\"1.0\" encoding=\"utf-16\"?>\n<Manifest baseLocation=\"\">\n{components}</Manifest>\n")
        .replace('\n', "\r\n")
}

fn hpe_entry(image: &Image) -> Value {
    json!({
        "version": image.version,
        "description": label(image),
        "date": "2024-08-15",
        "deviceclass": ids::hpe_class(image.component).unwrap_or("null"),
        "target": [ids::hpe_target(&image.model, image.component)],
        "minimum_active_version": image.oldest.as_deref().unwrap_or("null"),
        "reboot_required": if image.component == Component::Bmc { "no" } else { "yes" },
        "server_power_off": "no",
    })
}

fn index_entry((image, written): &Package) -> Value {
    let shape = image.vendor.shape();
    let mut entry = json!({
        "manufacturer": shape.manufacturer,
        "type": if shape.machine_type_in_sku { ids::machine_type(&image.model) } else { image.model.clone() },
        "name": if image.component == Component::Nic { NIC_COMPONENT.into() } else { word(image.component) },
        "version": image.version,
        "url": link(image),
        "sha256": written.sha256,
        "size": written.size,
    });
    if let Some(oldest) = &image.oldest {
        entry["requires"] = oldest.as_str().into();
    }
    entry
}
