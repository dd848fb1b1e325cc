//! Which model a server is.

use rackwright_api::machine::MachineTypeSpec;
use rackwright_protocol::{bmc::Fingerprint, hardware::Identity, report::ServerReport};

const UNKNOWN: &str = "Unknown";
/// A MachineType's name is also a label's value.
const MAX_NAME: usize = 63;

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub manufacturer: String,
    pub kind: String,
}

impl Model {
    /// `None` while an agent with a new store knows the server only from its Plan, which names no model.
    pub fn reported(facts: &ServerReport) -> Option<Self> {
        Some(Self::of(&facts.identity)).filter(|model| model.is_known() || facts.hardware.is_some())
    }

    fn of(identity: &Identity) -> Self {
        let known = |text: &Option<String>| text.clone().filter(|text| !slug(text).is_empty());
        let manufacturer = known(&identity.manufacturer).unwrap_or(UNKNOWN.into());
        // Only Lenovo's SKU starts with a machine type. Dell's is the service tag.
        let machine_type = identity.sku.as_ref().and_then(|sku| sku.get(..4)).filter(|start| {
            slug(&manufacturer).starts_with("lenovo")
                && start.bytes().all(|byte| byte.is_ascii_alphanumeric())
        });
        let kind = machine_type.map(str::to_ascii_uppercase).or_else(|| known(&identity.model));
        Self { manufacturer, kind: kind.unwrap_or(UNKNOWN.into()) }
    }

    /// Servers that do not say what they are need not be alike.
    pub fn is_known(&self) -> bool {
        self.manufacturer != UNKNOWN && self.kind != UNKNOWN
    }

    pub fn is(&self, spec: &MachineTypeSpec) -> bool {
        self.in_any_spelling().is(&spec.manufacturer, &spec.kind)
    }

    /// As catalogues and packages know it, so that a server has the MachineType whose packages fit it.
    fn in_any_spelling(&self) -> rackwright_catalog::Model {
        rackwright_catalog::Model::new(&self.manufacturer, &self.kind)
    }

    /// For its MachineType, best first.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let (manufacturer, kind) = (slug(&self.manufacturer), slug(&self.kind));
        let plain = format!("{manufacturer}-{kind}");
        let hash = Fingerprint::of(self.in_any_spelling().id().as_bytes());
        let start = plain[..plain.len().min(MAX_NAME - 9)].trim_end_matches('-');
        let hashed = format!("{start}-{}", hex::encode(&hash.0[..4]));
        [plain, hashed].into_iter().filter(|name| name.len() <= MAX_NAME)
    }
}

fn slug(text: &str) -> String {
    rackwright_catalog::slug(text, usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(manufacturer: &str, model: &str, sku: &str) -> Model {
        let some = |text: &str| Some(text.to_owned());
        Model::of(&Identity {
            manufacturer: some(manufacturer),
            model: some(model),
            sku: some(sku),
            ..Identity::default()
        })
    }

    #[test]
    fn only_lenovo_is_grouped_by_its_sku() {
        for (model, name) in [
            (model("Lenovo", "ThinkSystem SR670 V2", "7z23CTO1WW"), "lenovo-7z23"),
            (model("Dell Inc.", "PowerEdge R750", "ABC1234"), "dell-inc-poweredge-r750"),
            (model("Supermicro", "SYS-821GE-TNHR", "To be filled"), "supermicro-sys-821ge-tnhr"),
            (model("HPE", "DL385 Gen10+", ""), "hpe-dl385-gen10-plus"),
            (model("Lenovo", "SR1", "ä€"), "lenovo-sr1"),
        ] {
            assert_eq!((model.names().next().unwrap().as_str(), model.is_known()), (name, true));
        }
        assert!(!model("Maker", "---", "").is_known());
    }

    #[test]
    fn a_type_is_matched_as_its_packages_are() {
        let is = |manufacturer: &str, kind: &str| {
            let spec = MachineTypeSpec {
                manufacturer: manufacturer.into(),
                kind: kind.into(),
                ..Default::default()
            };
            model("Acme Inc.", "DL385 Gen10+", "").is(&spec)
        };
        assert!(is("ACME", "dl385-gen10-plus") && is("Acme, Inc", "DL 385 Gen10Plus"));
        assert!(!is("Acme Inc.", "DL385 Gen10") && !is("Other Inc.", "DL385 Gen10+"));
    }

    #[test]
    fn long_names_fit_a_label_and_stay_apart() {
        let name = |end: &str| model("Maker", &("x".repeat(100) + end), "").names().next().unwrap();
        assert!(name("a").len() <= 63 && name("a") != name("b"));
    }
}
