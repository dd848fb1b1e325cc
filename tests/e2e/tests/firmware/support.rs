use rackwright_e2e::{Lab, Process, SimRack, condition, object, wait_until};
use rackwright_sim::firmware::{Behaviour, Component, Image, write_repository};
use serde_json::{Value, json};

pub const PROFILES: [&str; 5] = ["dell", "hpe", "lenovo", "supermicro", "openbmc"];

pub fn image(profile: &str, component: Component, version: &str) -> Image {
    Image::new(serde_json::from_value(json!(profile)).unwrap(), component, version)
}

/// One for each of `PROFILES`.
pub fn images(component: Component, version: &str, behaviour: Behaviour) -> Vec<Image> {
    PROFILES.map(|profile| Image { behaviour, ..image(profile, component, version) }).into()
}

/// Puts the images in the repository of rack 1's simulator.
pub fn publish(lab: &Lab, images: &[Image]) {
    write_repository(&lab.path("rack-1-disks/repository"), images).unwrap();
}

/// Applies a FirmwareCatalog for a file of that repository.
pub fn catalog(lab: &Lab, name: &str, file: &str) {
    let spec = json!({"url": format!("http://127.1.0.1:18000/repository/{file}")});
    lab.apply(object("FirmwareCatalog", name, spec));
    lab.wait("firmwarecatalog", name, "being read", |catalog| {
        condition(catalog, "Ready")["status"] == "True"
    });
}

/// An agent whose patience suits the simulator. A new `name` gets a new store.
pub fn agent(lab: &Lab, rack: &SimRack, name: &str) -> Process {
    let mut config = rack.agent_config(lab, name);
    config["firmware"] = json!({
        "pollSeconds": 1, "settleSeconds": 2, "verdictSeconds": 12, "bootSeconds": 25,
        "stagedCheckSeconds": 2, "scanRetrySeconds": 2,
    });
    lab.start_agent(name, &config)
}

pub fn wait_scanned(lab: &Lab, count: usize) {
    wait_until("every Machine's first scan", || {
        let results = lab.try_kubectl(&["get", "machines", "-o", "jsonpath={..lastScanResult}"]);
        results.is_ok_and(|results| results.matches("Success").count() == count)
    });
}

/// Runs lcmctl as the administrator. The arguments are separated by spaces.
pub fn lcmctl(lab: &Lab, arguments: &str) -> Result<String, String> {
    lab.run(lab.admin_lcmctl().args(arguments.split(' ')).current_dir(lab.path("")), "")
}

pub fn packages(wanted: &[(&str, &str)]) -> Value {
    wanted.iter().map(|(name, version)| json!({"name": name, "version": version})).collect()
}

/// Gives a Machine these desired versions, and asks for them. `request` is the annotation's value.
pub fn install(lab: &Lab, machine: &str, wanted: &[(&str, &str)], request: &str) {
    let patch = json!({"metadata": {"annotations": {"rackwright.dev/install": request}}, "spec": {"packages": packages(wanted)}});
    lab.kubectl(&["patch", "machine", machine, "--type=merge", "-p", &patch.to_string()]);
}

/// The condition `Installing`, once it tells of the latest request.
pub fn installing(machine: &Value) -> &Value {
    let annotations = &machine["metadata"]["annotations"];
    let record: Value =
        serde_json::from_str(annotations["rackwright.dev/progress"].as_str().unwrap_or("{}")).unwrap();
    let is_current =
        annotations["rackwright.dev/install"].is_null() && record["id"] == machine["status"]["install"];
    if is_current { condition(machine, "Installing") } else { &Value::Null }
}

/// Waits for this reason of the condition `Installing`, and returns its message. Another end fails at once.
#[track_caller]
pub fn wait_install(lab: &Lab, machine: &str, reason: &str) -> String {
    let is_settled =
        |machine: &Value| installing(machine)["reason"] == reason || installing(machine)["status"] == "False";
    let found = lab.wait("machine", machine, reason, is_settled);
    assert_eq!(installing(&found)["reason"], reason, "{}", installing(&found));
    installing(&found)["message"].as_str().unwrap().to_owned()
}

pub fn claim(lab: &Lab, host: &str) {
    lab.patch("bmh", host, json!({"consumerRef": {"kind": "Tenant", "name": "a"}, "online": true}));
    lab.wait("machine", host, "its claim", |machine| machine["status"]["claimed"] == true);
}

/// A window that is open all day, or one that opens in three days.
pub fn window(open: bool) -> Value {
    let day = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"]
        [(rackwright_protocol::now() / 86_400 + 3) as usize % 7];
    if open {
        json!([{"start": "00:00", "duration": "26h", "timeZone": "Asia/Kolkata"}])
    } else {
        json!([{"days": [day], "start": "12:00", "duration": "1h", "timeZone": "Europe/Berlin"}])
    }
}
