use rackwright_e2e::{Lab, object, reason};
use serde_json::{Value, json};

pub fn pool(name: &str, cidr: &str, gateway: &str) -> Value {
    object("AddressPool", name, json!({"cidr": cidr, "gateway": gateway}))
}

/// It names each host by its index, and gives its second NIC an address of this pool.
pub fn template(name: &str, pool: &str) -> Value {
    let ethernet = json!({"id": "data", "type": "phy", "macAddress": {"fromHostInterface": "eth1"}});
    let network = json!({"id": "data", "link": "data", "ipAddressFromIPPool": pool});
    let spec = json!({
        "metaData": {"indexes": [{"key": "local-hostname", "prefix": format!("{name}-")}]},
        "networkData": {"links": {"ethernets": [ethernet]}, "networks": {"ipv4": [network]}},
    });
    object("DataTemplate", name, spec)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

/// The kind of each address's owner.
pub fn owners(lab: &Lab, pool: &str) -> Vec<String> {
    let all = lab.get("addresspool", pool)["status"]["addressAllocation"].take();
    all.as_object().into_iter().flatten().map(|(_, owner)| text(&owner["kind"])).collect()
}

#[track_caller]
pub fn wait_message(lab: &Lab, kind: &str, name: &str, expected: &str, part: &str) -> Value {
    lab.wait(kind, name, &format!("{expected}: {part}"), |object| {
        let message = rackwright_e2e::condition(object, "Ready")["message"].as_str();
        reason(object) == expected && message.is_some_and(|message| message.contains(part))
    })
}

#[track_caller]
pub fn delete(lab: &Lab, kind: &str, name: &str) {
    lab.kubectl(&["delete", kind, name, "--timeout=120s"]);
}
