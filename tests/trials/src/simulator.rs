//! A simulator's process and its control API.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use rackwright_e2e::{FACTORY, Process};
use rackwright_sim::Truth;
use serde_json::{Value, json};

pub struct Simulator {
    pub process: Process,
    control: String,
    client: ureq::Agent,
}

impl Simulator {
    /// `program` runs `rackwright-sim`. Its files are named after `name`.
    pub fn start(
        dir: &Path,
        name: &str,
        mut program: Command,
        control: &str,
        racks: &[Value],
    ) -> Result<Self> {
        let config = dir.join(format!("{name}.json"));
        fs::write(&config, json!({"control": control, "racks": racks}).to_string())?;
        program.args(["run", "--any-address", "--config"]).arg(config).arg("--dir").arg(dir.join(name));
        let process = Process::spawn(dir.join(format!("{name}.log")), &program);
        process.wait_for_log("ready");
        let client = ureq::Agent::config_builder().proxy(None).build().into();
        Ok(Self { process, control: control.into(), client })
    }

    pub fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let mut reply = self.client.get(format!("http://{}/{path}", self.control)).call()?;
        Ok(reply.body_mut().with_config().limit(1 << 30).read_to_vec()?)
    }

    pub fn truths(&self) -> Result<Vec<Truth>> {
        Ok(serde_json::from_slice(&self.bytes("servers")?)?)
    }

    pub fn truth(&self, rack: &str, index: u32) -> Result<Truth> {
        Ok(serde_json::from_slice(&self.bytes(&format!("servers/{rack}/{index}"))?)?)
    }

    /// Changes a server behind Rackwright's back.
    pub fn set(&self, rack: &str, index: u32, change: &Value) -> Result<()> {
        self.client.post(format!("http://{}/servers/{rack}/{index}", self.control)).send_json(change)?;
        Ok(())
    }
}

pub fn factory_account() -> Value {
    json!({"username": FACTORY.0, "password": FACTORY.1})
}

/// A Secret with the one filter that opens the BMCs of this range.
pub fn filters(range: &str, port: u16) -> Value {
    let filter = json!({"addressRange": range, "protocol": "Redfish", "port": port, "defaultCredentials": [factory_account()]});
    json!({"stringData": {"macPrefixes.yaml": json!({"macPrefixes": [filter]}).to_string()}})
}
