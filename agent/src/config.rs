//! The agent's configuration file. Everything about the rack itself comes in the Plan.

use std::{
    io::Read,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use rackwright_certs::JoinToken;
use rackwright_protocol::{Secret, text};
use serde::Deserialize;

const MAX_FILE: u64 = 64 << 10;
const MAX_COORDINATORS: usize = 8;
const COORDINATOR_PORT: u16 = 7443;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    pub coordinator: Coordinators,
    /// Where `/metrics` is served, to anybody.
    pub metrics: Option<SocketAddr>,
    token: Option<Secret>,
    #[serde(default = "default_state_dir")]
    pub state_dir: PathBuf,
    #[serde(default = "default_cache")]
    pub image_cache_gibibytes: u32,
    #[serde(default)]
    pub boot: Boot,
    #[serde(default)]
    pub firmware: Patience,
}

/// Each is `HOST:PORT`. They are written as one or as a list, and a port may be left out.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "OneOrMore")]
pub struct Coordinators(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "coordinator: write HOST, HOST:PORT or a list of them")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl TryFrom<OneOrMore> for Coordinators {
    type Error = anyhow::Error;

    fn try_from(written: OneOrMore) -> Result<Self> {
        let all = match written {
            OneOrMore::One(one) => one.split(',').map(String::from).collect(),
            OneOrMore::More(all) => all,
        };
        ensure!(
            (1..=MAX_COORDINATORS).contains(&all.len()),
            "coordinator: list 1 to {MAX_COORDINATORS} of them"
        );
        all.iter().map(|one| with_port(one.trim())).collect::<Result<_>>().map(Self)
    }
}

impl std::fmt::Display for Coordinators {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0.join(" or "))
    }
}

/// How long scans and flashes wait for a BMC.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Patience {
    pub poll_seconds: u64,
    /// After a task has ended, for a restart that the BMC makes by itself.
    pub settle_seconds: u64,
    /// For the version, while the BMC answers and shows nothing running.
    pub verdict_seconds: u64,
    /// After the restart, for a job that is still scheduled.
    pub boot_seconds: u64,
    /// For a BMC that is writing or away.
    pub write_seconds: u64,
    pub staged_check_seconds: u64,
    pub scan_retry_seconds: u64,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            poll_seconds: 2,
            settle_seconds: 60,
            verdict_seconds: 300,
            boot_seconds: 1800,
            write_seconds: 7200,
            staged_check_seconds: 300,
            scan_retry_seconds: 300,
        }
    }
}

impl Patience {
    fn check(&self) -> Result<()> {
        for (key, seconds) in [
            ("pollSeconds", self.poll_seconds),
            ("settleSeconds", self.settle_seconds),
            ("verdictSeconds", self.verdict_seconds),
            ("bootSeconds", self.boot_seconds),
            ("writeSeconds", self.write_seconds),
            ("stagedCheckSeconds", self.staged_check_seconds),
            ("scanRetrySeconds", self.scan_retry_seconds),
        ] {
            ensure!((1..=86_400).contains(&seconds), "firmware.{key}: write a number from 1 to 86400");
        }
        Ok(())
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Boot {
    assets: Option<PathBuf>,
    listen: Ipv4Addr,
    dhcp_port: u16,
    proxy_port: u16,
    tftp_port: u16,
    http_port: u16,
}

impl Default for Boot {
    fn default() -> Self {
        Self {
            assets: None,
            listen: Ipv4Addr::UNSPECIFIED,
            dhcp_port: 67,
            proxy_port: 4011,
            tftp_port: 69,
            http_port: 8080,
        }
    }
}

fn default_state_dir() -> PathBuf {
    "/var/lib/rackwright".into()
}

fn default_cache() -> u32 {
    50
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes))
            .with_context(|| {
                format!("cannot read {}; name the configuration with --config", path.display())
            })?;
        Self::parse(&bytes, path.parent().unwrap_or(Path::new(".")))
            .with_context(|| path.display().to_string())
    }

    /// Relative paths count from `folder`.
    fn parse(bytes: &[u8], folder: &Path) -> Result<Self> {
        if bytes.len() as u64 > MAX_FILE {
            bail!("the file is over {} KiB, so it is not an agent's configuration", MAX_FILE >> 10);
        }
        // A snippet would quote the token.
        let mut config: Self = serde_saphyr::from_str(&text::decode(bytes)?)
            .map_err(|error| anyhow::anyhow!("{}", error.without_snippet()))?;
        config.state_dir = folder.join(&config.state_dir);
        config.boot.assets = config.boot.assets.map(|assets| folder.join(assets));
        config.firmware.check()?;
        config.token()?;
        Ok(config)
    }

    pub fn token(&self) -> Result<Option<JoinToken>> {
        self.token.as_ref().map(|token| token.expose().parse().context("token")).transpose()
    }

    pub fn netboot(&self) -> rackwright_netboot::Config {
        let Boot { ref assets, listen, dhcp_port, proxy_port, tftp_port, http_port } = self.boot;
        let assets = assets.clone().unwrap_or_else(|| self.state_dir.join("boot"));
        rackwright_netboot::Config { listen, dhcp_port, proxy_port, tftp_port, http_port, assets }
    }
}

fn with_port(address: &str) -> Result<String> {
    let bare = address.trim_start_matches('[').trim_end_matches(']');
    if bare.parse::<std::net::Ipv6Addr>().is_ok() {
        return Ok(format!("[{bare}]:{COORDINATOR_PORT}"));
    }
    let (host, port) =
        address.rsplit_once(':').map_or((address, Ok(COORDINATOR_PORT)), |(h, p)| (h, p.parse()));
    match port {
        Ok(port) if !host.is_empty() && !host.contains(['/', ' ']) => Ok(format!("{host}:{port}")),
        _ => bail!("coordinator: {:?} is not HOST or HOST:PORT", text::clean(address, 80)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, String> {
        Config::parse(text.as_bytes(), Path::new("/etc/rackwright")).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn one_line_is_enough_however_it_is_saved() {
        let config = parse("coordinator: metal.example\n").unwrap();
        assert_eq!(config.coordinator.0, ["metal.example:7443"]);
        for several in ["[a, b:1]", "a, b:1"] {
            assert_eq!(parse(&format!("coordinator: {several}")).unwrap().coordinator.0, ["a:7443", "b:1"]);
        }
        assert_eq!(config.netboot().assets, Path::new("/var/lib/rackwright/boot"));
        assert_eq!(parse("\u{feff}---\r\ncoordinator: \"metal.example:7443\"  \r\n"), Ok(config));
        assert_eq!(parse("coordinator: '2001:db8::1'").unwrap().coordinator.0, ["[2001:db8::1]:7443"]);
        assert_eq!(
            parse("coordinator: a\nstateDir: state").unwrap().state_dir,
            Path::new("/etc/rackwright/state")
        );
    }

    #[test]
    fn mistakes_are_named_and_the_token_is_not_quoted() {
        for (line, named) in [
            ("stateDirectory: /x", "stateDirectory"),
            ("boot: {dhcpPort: 70000}", "line 3"),
            ("firmware: {verdictSeconds: 0}", "firmware.verdictSeconds"),
            ("", "lcmctl rack token"),
        ] {
            let error = parse(&format!("coordinator: a\ntoken: rw1.hush\n{line}")).unwrap_err();
            assert!(error.contains(named) && !error.contains("hush"), "{error}");
        }
        assert!(parse("coordinator: https://a:1").unwrap_err().contains("HOST:PORT"));
        assert!(parse(&"#".repeat(70_000)).unwrap_err().contains("64 KiB"));
    }

    #[test]
    fn each_limit_holds_at_its_value_and_refuses_one_more() {
        type Make = fn(usize) -> String;
        let limits: [(usize, Make, &str); 3] = [
            (64 << 10, |size| format!("coordinator: a\n{}", "#".repeat(size - 15)), "64 KiB"),
            (8, |count| format!("coordinator: [{}]", vec!["a"; count].join(", ")), "1 to 8"),
            (
                86_400,
                |seconds| format!("coordinator: a\nfirmware: {{writeSeconds: {seconds}}}"),
                "1 to 86400",
            ),
        ];
        for (limit, make, named) in limits {
            parse(&make(limit)).expect(named);
            let error = parse(&make(limit + 1)).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
    }
}
