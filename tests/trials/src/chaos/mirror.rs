//! The web server at the centre, with images, firmware and a stand-in for a release of Harvester.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use rackwright_e2e::{Process, seeder::installer};
use rackwright_sim::firmware::{Component, Image, write_repository};
use serde_json::{Value, json};

use super::site::CENTRE;
use crate::simulator::Simulator;

pub const IMAGES: [&str; 2] = ["demo.raw.gz", "other.raw.gz"];
pub const HARVESTER: &str = "v1.4.1";
pub const BIOS_VERSIONS: u32 = 100;

pub fn url(path: &str) -> String {
    format!("http://{CENTRE}:8000{path}")
}

pub fn image(name: &str) -> Value {
    json!({"url": url(&format!("/{name}")), "checksum": url(&format!("/{name}.sha256"))})
}

pub fn bios(number: u32) -> String {
    format!("3.{number}.0")
}

pub fn start(dir: &Path, simulator: &Simulator) -> Result<Process> {
    let root = dir.join("mirror");
    installer::publish(&root, HARVESTER);
    for name in IMAGES.into_iter().flat_map(|name| [name.to_owned(), format!("{name}.sha256")]) {
        fs::write(root.join(&name), simulator.bytes(&format!("images/{name}"))?)?;
    }

    let mut images = Vec::new();
    for profile in ["generic", "dell"] {
        let vendor = serde_json::from_value(json!(profile))?;
        images.extend((1..=BIOS_VERSIONS).map(|number| Image::new(vendor, Component::Bios, &bios(number))));
    }
    write_repository(&root.join("firmware"), &images)?;

    let mut busybox = Command::new("busybox");
    busybox.args(["httpd", "-f", "-p", &format!("{CENTRE}:8000"), "-h"]).arg(root);
    Ok(Process::spawn(dir.join("mirror.log"), &busybox))
}
