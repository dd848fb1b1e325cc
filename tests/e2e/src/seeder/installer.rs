//! Harvester's files, and what its installer does with the agent.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use crate::{Lab, wait_for};

const FILES: [&str; 4] = ["vmlinuz-amd64", "initrd-amd64", "rootfs-amd64.squashfs", "amd64.iso"];

/// Lays out a release under `root`. Each file holds its own name.
pub fn publish(root: &Path, version: &str) {
    let (dir, names) = (root.join(version), FILES.map(|file| format!("harvester-{version}-{file}")));
    fs::create_dir_all(&dir).unwrap();
    names.iter().for_each(|name| fs::write(dir.join(name), name).unwrap());
    let sums = Command::new("sha512sum").args(&names).current_dir(&dir).output().unwrap().stdout;
    fs::write(dir.join(format!("harvester-{version}-amd64.sha512")), sums).unwrap();
}

/// A host, by the curl that runs at its address.
pub struct Installer<'a> {
    pub lab: &'a Lab,
    pub curl: Box<dyn Fn() -> Command + 'a>,
    /// Where DHCP sends its iPXE.
    pub script_url: String,
}

/// What a host has been given when its installer starts to write.
pub struct Begun {
    pub arguments: Vec<String>,
    pub config_url: String,
    pub config: Value,
}

impl Installer<'_> {
    pub fn request(&self, method: &str, url: &str) -> Result<String, String> {
        self.lab.run((self.curl)().args(["-fsS", "--noproxy", "*", "-X", method, url]), "")
    }

    pub fn boots_its_disk(&self) -> bool {
        self.request("GET", &self.script_url).is_ok_and(|script| script.contains("sanboot"))
    }

    /// Follows the scripts as iPXE would, and fetches all that they and the configuration name.
    pub fn begin(&self) -> Begun {
        let next = wait_for("the gate to offer the installer", || {
            let script = self.request("GET", &self.script_url).ok()?;
            Some(script.lines().find(|line| line.starts_with("chain "))?.rsplit(' ').next()?.to_owned())
        });
        let origin = &self.script_url[..self.script_url.find("/boot/").unwrap()];
        let script = self.request("GET", &format!("{origin}{next}")).unwrap();
        let line = |command| {
            script.lines().find_map(|line| line.strip_prefix(command)).unwrap().split(" ||").next().unwrap()
        };
        let arguments: Vec<String> = line("kernel ").split(' ').map(String::from).collect();
        let argument = |key| arguments.iter().find_map(|word| word.strip_prefix(key)).unwrap().to_owned();
        let config_url = argument("harvester.install.config_url=");
        assert!(line("initrd ").ends_with(&format!("/{}", argument("initrd="))));
        let fetch =
            |url: &str| assert_eq!(self.request("GET", url).unwrap(), url.rsplit('/').next().unwrap());
        [&arguments[0], line("initrd "), &argument("root=live:")].into_iter().for_each(fetch);
        // Kubernetes reads YAML with the same library as Harvester.
        let yaml = format!(
            "apiVersion: a/v1\nkind: A\nmetadata: {{name: a}}\n{}",
            self.request("GET", &config_url).unwrap()
        );
        let mut kubectl = Command::new("kubectl");
        kubectl.args(["annotate", "--local", "-f", "-", "a=b", "-o", "json"]);
        let config: Value = serde_json::from_str(&self.lab.run(&mut kubectl, &yaml).unwrap()).unwrap();
        fetch(config["install"]["iso_url"].as_str().unwrap());
        Begun { arguments, config_url, config }
    }

    pub fn call_back(&self, begun: &Begun, event: &str) -> Result<String, String> {
        let hooks = begun.config["install"]["webhooks"].as_array().unwrap();
        let hook = hooks.iter().find(|hook| hook["event"] == event).unwrap();
        self.request(hook["method"].as_str().unwrap(), hook["url"].as_str().unwrap())
    }

    pub fn install(&self) -> Value {
        let begun = self.begin();
        self.call_back(&begun, "SUCCEEDED").unwrap();
        begun.config
    }
}
