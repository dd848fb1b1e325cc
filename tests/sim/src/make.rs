//! `rackwright-sim firmware`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use rackwright_sim::{
    Vendor,
    firmware::{self, Image},
};
use serde::de::DeserializeOwned;

#[derive(Subcommand)]
pub enum Firmware {
    /// Write one image, and print its size and digests as JSON
    Image {
        file: PathBuf,
        #[arg(help = RELEASE)]
        release: String,
        /// The profile of the servers that it is for
        #[arg(long, default_value = "generic", value_parser = word::<Vendor>)]
        vendor: Vendor,
        /// Wrap it in a zip archive, as is always done for hpe
        #[arg(long)]
        zip: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Write images, and their catalogues in Dell's, HPE's and Rackwright's formats
    Repository {
        dir: PathBuf,
        #[arg(required = true, help = RELEASE)]
        releases: Vec<String>,
        /// The profiles of the servers that they are for
        #[arg(long, value_delimiter = ',', default_value = "generic,dell,hpe,lenovo,supermicro,openbmc", value_parser = word::<Vendor>)]
        vendor: Vec<Vendor>,
        #[command(flatten)]
        common: Common,
    },
}

const RELEASE: &str = "COMPONENT=VERSION[,oldest=VERSION][,behaviour=good|fails|keepsOld|bricks], where COMPONENT is bios, bmc or nic";

#[derive(Args)]
pub struct Common {
    /// The servers' model, if they do not have the default
    #[arg(long)]
    model: Option<String>,
    /// Of each image's payload
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 10)]
    size: u64,
}

/// A value as the configuration spells it.
fn word<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

impl Common {
    fn image(&self, vendor: Vendor, release: &str) -> Result<Image> {
        let parse = || {
            let mut pairs = release.split(',').map(|pair| pair.split_once('=').context("an = is missing"));
            let (component, version) = pairs.next().context("it is empty")??;
            let mut image =
                Image { payload_bytes: self.size, ..Image::new(vendor, word(component)?, version) };
            image.model = self.model.clone().unwrap_or(image.model);
            for pair in pairs {
                match pair? {
                    ("oldest", version) => image.oldest = Some(version.into()),
                    ("behaviour", behaviour) => image.behaviour = word(behaviour)?,
                    (key, _) => bail!("{key:?} is unknown"),
                }
            }
            Ok(image)
        };
        parse().with_context(|| format!("{release:?} is not {RELEASE}"))
    }
}

impl Firmware {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Image { file, release, vendor, zip, common } => {
                let mut image = common.image(vendor, &release)?;
                image.zip |= zip;
                println!("{}", serde_json::to_string(&image.write(&file)?)?);
                Ok(())
            }
            Self::Repository { dir, releases, vendor, common } => {
                let pairs =
                    vendor.iter().flat_map(|vendor| releases.iter().map(move |release| (*vendor, release)));
                let images: Result<Vec<Image>> =
                    pairs.map(|(vendor, release)| common.image(vendor, release)).collect();
                firmware::write_repository(&dir, &images?)
            }
        }
    }
}
