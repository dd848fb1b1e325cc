//! Reads `spec.bmc.address`, and finds the Rack that it lies in.

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{bmc::Protocol, plan::Target, report::Problem};
use url::{Host, Url};

use super::{Record, discovered};
use crate::{racks, world::World};

#[derive(Clone, Debug, PartialEq)]
pub struct BmcAddress {
    pub target: Target,
    /// The Redfish System, where the address names one.
    pub system: Option<String>,
    pub virtual_media: bool,
}

impl BmcAddress {
    pub fn parse(written: &str) -> Result<Self, Problem> {
        let invalid = |why: &str| {
            let examples = "ipmi://192.0.2.7 or redfish://192.0.2.7/redfish/v1/Systems/1";
            Problem::new("InvalidBmcAddress", format!("spec.bmc.address {why}; write it like {examples}"))
        };
        // As in Metal3, a bare address means IPMI.
        let (scheme, rest) = written.trim().split_once("://").unwrap_or(("ipmi", written.trim()));
        let scheme = scheme.to_ascii_lowercase();
        let (driver, transport) = scheme.split_once('+').unwrap_or((&scheme, "https"));
        let virtual_media =
            ["redfish-virtualmedia", "idrac-virtualmedia", "ilo5-virtualmedia"].contains(&driver);
        let is_redfish = virtual_media || ["redfish", "idrac-redfish", "ilo5-redfish"].contains(&driver);
        let protocol = match (driver, transport) {
            ("ipmi" | "libvirt", _) => Protocol::Ipmi,
            ("http", _) => Protocol::RedfishHttp,
            (_, "https") if is_redfish || driver == "https" => Protocol::Redfish,
            (_, "http") if is_redfish => Protocol::RedfishHttp,
            _ => return Err(invalid("has a scheme that is not supported")),
        };
        let url =
            Url::parse(&format!("bmc://{rest}")).map_err(|error| invalid(&format!("is no URL ({error})")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid("holds credentials, which belong in the Secret"));
        }
        let host = match url.host().ok_or_else(|| invalid("names no host"))? {
            Host::Ipv6(address) => address.to_string(),
            other => other.to_string().to_ascii_lowercase(),
        };
        let path = url.path().trim_end_matches('/');
        let is_root = ["", "/redfish", "/redfish/v1", "/redfish/v1/systems"]
            .iter()
            .any(|root| root.eq_ignore_ascii_case(path));
        let system = (!is_root && protocol != Protocol::Ipmi).then(|| path.to_owned());
        Ok(Self {
            target: Target { protocol, host, port: url.port().unwrap_or(protocol.default_port()) },
            system,
            virtual_media,
        })
    }
}

/// The name of the host's Rack.
pub fn placement(host: &BareMetalHost, world: &World) -> Result<String, Problem> {
    let label = host.labels().get(keys::RACK);
    // A host stays with the server that it has something of, whatever happens to its address.
    let recorded = Record::of(host).filter(Record::is_live).map(|record| record.rack);
    if let Some(name) = recorded.or(label.filter(|_| discovered::server_of(host).is_some()).cloned()) {
        let missing = || {
            Problem::new(
                "NoRack",
                format!("there is no Rack {name} for this namespace; create it, or delete this host"),
            )
        };
        return world.rack_of(&name, host).map(ResourceExt::name_any).ok_or_else(missing);
    }
    racks::covering(world, host, &BmcAddress::parse(&host.spec.bmc.address)?.target.host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metal3s_addresses_are_understood() {
        for (written, target, system) in [
            ("192.0.2.7", "ipmi://192.0.2.7:623", None),
            ("libvirt://192.0.2.7:6233/", "ipmi://192.0.2.7:6233", None),
            (" Redfish://BMC.example/redfish/v1/ ", "redfish://bmc.example:443", None),
            (
                "idrac-redfish+https://192.0.2.7/redfish/v1/Systems/1/",
                "redfish://192.0.2.7:443",
                Some("/redfish/v1/Systems/1"),
            ),
            ("redfish-virtualmedia://192.0.2.7", "redfish://192.0.2.7:443", None),
            ("idrac-virtualmedia+https://192.0.2.7", "redfish://192.0.2.7:443", None),
            ("ilo5-virtualmedia+http://192.0.2.7", "redfish+http://192.0.2.7:80", None),
            ("redfish+http://[2001:db8::7]:8000", "redfish+http://[2001:db8::7]:8000", None),
        ] {
            let address = BmcAddress::parse(written).unwrap();
            assert_eq!((address.target.to_string().as_str(), address.system.as_deref()), (target, system));
            assert_eq!(address.virtual_media, written.contains("virtualmedia"));
        }
    }

    #[test]
    fn a_bad_address_is_refused_without_being_quoted() {
        for written in
            ["redfish-uefihttp://192.0.2.7", "ipmi://root:hush@192.0.2.7", "ipmi://", "ipmi://a:99999"]
        {
            assert!(!BmcAddress::parse(written).unwrap_err().message.contains("hush"), "{written}");
        }
    }
}
