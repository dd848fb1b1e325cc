//! One boot of a host: firmware, iPXE, then the installer or the OS.

mod disc;
mod os;
mod script;
mod wire;

use std::{
    net::{Ipv4Addr, SocketAddrV4},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use rackwright_installer::{BlockDevice, Machine, Next};
use rackwright_protocol::{
    hardware::{Cpu, Nic},
    install::BootArgs,
    text::clean,
};
use script::Choice;
use tokio_util::sync::CancellationToken;

use crate::{
    assets::Asset,
    config::{Firmware, Raid},
    disk,
    model::{Boot, Identity, Server},
    net::{
        dhcp::{Lease, Software},
        http, tftp,
    },
    node::Node,
    truth::{Phase, Power},
};

#[derive(Clone)]
pub struct Host {
    pub node: Arc<Node>,
    pub identity: Identity,
    pub boot: Boot,
    /// Cancelled by a reset or a loss of power.
    pub ended: CancellationToken,
}

impl Host {
    pub async fn run(self) {
        let _turn = self.node.host_turn.lock().await;
        // The installer is not cancelled but told to stop, and waited for.
        let Some(Some(args)) = self.ended.run_until_cancelled(self.firmware()).await else { return };
        let written = self.node.disk.last_write();
        let outcome = self.installer(args).await;
        if self.node.disk.last_write() != written {
            let is_bootable = self.node.disk.is_bootable();
            self.node.update(|server| match (outcome.is_ok(), is_bootable) {
                (true, true) => server.counters.installs += 1,
                (true, false) => server.counters.cleans += 1,
                (false, _) => server.counters.broken_writes += 1,
            });
        }
        match outcome {
            Ok(Next::Reboot) => self.record(Server::reboot),
            Ok(Next::PowerOff) => self.record(|server| server.set_power(Power::Off)),
            Err(error) => {
                self.failed(&error.context("the installer failed"));
                self.record(|server| server.set_power(Power::Off));
            }
        }
    }

    /// Changes the server, unless this boot is over.
    fn record(&self, change: impl FnOnce(&mut Server)) {
        self.node.update(|server| {
            if server.boot.as_ref() == Some(&self.boot) && !self.ended.is_cancelled() {
                change(server);
            }
        });
    }

    fn failed(&self, error: &anyhow::Error) {
        let cause = clean(&format!("{error:#}"), 500);
        self.record(|server| {
            tracing::info!(server = self.node.name(), "{cause}");
            server.boot_error = Some(cause);
        });
    }

    /// Tries the boot devices in order. Returns the installer's arguments, if that is what was loaded.
    async fn firmware(&self) -> Option<BootArgs> {
        if let Some(url) = &self.boot.media {
            match self.disc(url).await {
                Ok(Some(_)) if self.has_secure_boot() => {
                    self.failed(&anyhow!("Secure Boot rejected the disc's loader"))
                }
                Ok(args) => {
                    self.record(|server| {
                        (server.phase, server.booted_media) = (Phase::Media, Some(url.clone()))
                    });
                    return args;
                }
                Err(error) => self.failed(&error.context("the virtual CD failed")),
            }
        }
        let bootable = self.node.disk.is_bootable();
        if self.boot.network_first || !bootable {
            match self.network().await {
                Ok(Some(args)) => return Some(args),
                Ok(None) => {}
                Err(error) => self.failed(&error.context("the network boot failed")),
            }
            self.record(|server| server.running.address = None);
        }
        if !bootable {
            self.record(|server| server.phase = Phase::NoBootDevice);
        } else if let Err(error) = self.os().await {
            self.failed(&error.context("in the OS"));
        }
        None
    }

    fn has_secure_boot(&self) -> bool {
        self.boot.firmware == Firmware::Uefi && self.node.read(|server| server.profile.secure_boot)
    }

    async fn lease(&self, software: Software, patience: Duration) -> Result<Lease> {
        let lease = self.node.dhcp_client(self.identity.macs[0], software).acquire(patience).await?;
        self.record(|server| server.running.address = Some(lease.address));
        Ok(lease)
    }

    async fn network(&self) -> Result<Option<BootArgs>> {
        let (firmware, uuid, reach) = (self.boot.firmware, self.identity.uuid, self.node.site.reach);
        let patience = Duration::from_secs(self.node.read(|server| server.profile.pxe_seconds).into());

        let Lease { address, next_server, file, .. } =
            self.lease(Software::Rom(firmware, uuid), patience).await?;
        ensure!(!file.is_empty(), "DHCP named no boot file");
        reach.check(next_server).context("siaddr")?;
        let server = SocketAddrV4::new(next_server, self.node.rack.tftp_port);
        let loader =
            tftp::fetch(address, server, &file, firmware).await.with_context(|| format!("TFTP of {file}"))?;
        verify(&loader, if firmware == Firmware::Uefi { Asset::UefiLoader } else { Asset::BiosLoader })?;
        ensure!(!self.has_secure_boot(), "Secure Boot rejected iPXE");
        self.record(|server| server.boot_file = Some(clean(&file, 128)));

        let Lease { address, file, .. } = self.lease(Software::Ipxe(firmware, uuid), patience).await?;
        let script = http::download(address, &file, reach).await.context("fetching the iPXE script")?;
        let choice = script::interpret(&String::from_utf8_lossy(&script)).context("the iPXE script")?;
        let Choice::Kernel { url, command_line, initrd } = choice else { return Ok(None) };
        self.load(address, &url, Asset::Kernel).await?;
        self.load(address, &initrd, Asset::Initrd).await?;
        Ok(Some(BootArgs::from_command_line(&command_line)?))
    }

    async fn load(&self, from: Ipv4Addr, url: &str, asset: Asset) -> Result<()> {
        let bytes = http::download(from, url, self.node.site.reach).await;
        verify(&bytes.with_context(|| format!("fetching {}", asset.name()))?, asset)
    }

    async fn installer(&self, mut args: BootArgs) -> Result<Next> {
        self.node.disk.create_if_missing().context("cannot make the disk's file")?;
        self.record(|server| {
            server.phase = Phase::Installer;
            server.counters.installer_boots += 1;
            server.running.address = Some(args.address.addr());
        });
        ensure!(
            args.mac.is_none_or(|mac| self.identity.macs.contains(&mac)),
            "no NIC has the address {:?}",
            args.mac
        );
        let (wire, url) = wire::Wire::open(self.clone(), &args).await?;
        args.url = url;
        let disk = BlockDevice {
            path: self.node.disk.path.clone(),
            name: "/dev/sda".into(),
            size_bytes: disk::SIZE,
            sector_size: disk::SECTOR as u32,
            model: Some(disk::MODEL.into()),
            serial: Some(self.identity.disk_serial.clone()),
            ..BlockDevice::default()
        };
        let nic = |(index, mac)| Nic { name: format!("eth{index}"), mac, speed_mbps: Some(25_000) };
        let has_volume = self.node.read(|server| server.profile.raid != Raid::Unconfigured);
        let machine = Machine {
            uuid: Some(self.identity.uuid),
            mac: args.mac.or(Some(self.identity.macs[0])),
            cpu: Cpu { arch: Some("x86_64".into()), threads: Some(64), ..Cpu::default() },
            memory_mebibytes: Some(128 << 10),
            nics: self.identity.macs.into_iter().enumerate().map(nic).collect(),
            disks: has_volume.then_some(disk).into_iter().collect(),
            ..Machine::default()
        };

        let stop = Arc::new(AtomicBool::new(false));
        let (done, mut outcome) = tokio::sync::oneshot::channel();
        // Not tokio's blocking pool: installs could fill it, and starve the control API that releases them.
        std::thread::Builder::new().name("installer".into()).spawn({
            let stop = stop.clone();
            move || done.send(rackwright_installer::run(&args, &machine, &stop)).is_ok()
        })?;
        // Leaving drops the wire, which wakes an installer that is blocked on it.
        tokio::select! {
            outcome = &mut outcome => return Ok(outcome??),
            () = self.ended.cancelled() => stop.store(true, Ordering::SeqCst),
            error = wire.carry() => {
                stop.store(true, Ordering::SeqCst);
                let _stopped = outcome.await;
                return Err(error);
            }
        }
        Ok(outcome.await??)
    }
}

fn verify(bytes: &[u8], asset: Asset) -> Result<()> {
    ensure!(
        bytes == asset.bytes(),
        "the download is not the {} that `rackwright-sim assets` writes",
        asset.name()
    );
    Ok(())
}
