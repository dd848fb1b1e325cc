use rackwright_api::{Oob, keys, oob::ResetSpec};
use rackwright_protocol::{
    Mac, OperationId, ServerId, UnixTime, Uuid,
    bmc::{Endpoint, Fingerprint},
    hardware::{Identity, MAX_TEXT},
    report::BmcReport,
    text,
};
use serde::{Deserialize, Serialize};

use crate::{as_text, meta::Meta};

/// Which server an OOB stands for. It is an annotation, because backups drop the status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(with = "as_text")]
    pub id: ServerId,
    pub endpoint: Endpoint,
    /// The BMC's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mac: Option<Mac>,
    #[serde(default, with = "as_text::optional", skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Fingerprint>,
    /// `None` until the BMC has let the agent in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<Uuid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<String>,
    /// The host's lowest MAC, which tells servers apart that share a UUID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nic: Option<Mac>,
    /// The request in `spec.reset`, once it is authorised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<PendingReset>,
    /// Whether the specs wanted the server on when a task set its power. That wish is not followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled: Option<bool>,
    /// An agent first saw it running, which one with a new store would not know.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub found_running: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingReset {
    #[serde(with = "as_text")]
    pub id: OperationId,
    /// The agent's store that it was given to.
    #[serde(with = "as_text")]
    pub store: u64,
    pub at: UnixTime,
    pub kind: ResetSpec,
}

impl Record {
    pub fn of(oob: &Oob) -> Option<Self> {
        oob.record(keys::SERVER)
    }

    /// Brings `known` up to date. An identity, once recorded, is never replaced.
    pub fn seen(id: ServerId, bmc: &BmcReport, known: Option<&Self>) -> Self {
        let blank = Self {
            id,
            endpoint: bmc.endpoint,
            mac: None,
            certificate: None,
            path: None,
            uuid: None,
            serial: None,
            nic: None,
            reset: None,
            overruled: None,
            found_running: false,
        };
        let mut record = Self { endpoint: bmc.endpoint, ..known.cloned().unwrap_or(blank) };
        (record.mac, record.certificate) = (bmc.mac.or(record.mac), bmc.certificate.or(record.certificate));
        if let Some(facts) = bmc.server(id.slot).filter(|facts| !record.contradicts(&facts.identity)) {
            record.path = Some(text::clean(&facts.path, 512));
            record.uuid = record.uuid.or(facts.identity.uuid);
            record.serial =
                record.serial.or(facts.identity.serial.as_ref().map(|serial| text::clean(serial, MAX_TEXT)));
            record.found_running |= !facts.found_off;
            record.nic = record.nic.or(facts.macs().into_iter().min());
        }
        record
    }

    pub fn identity(&self) -> Identity {
        Identity { uuid: self.uuid, serial: self.serial.clone(), ..Identity::default() }
    }

    pub fn contradicts(&self, identity: &Identity) -> bool {
        self.identity().contradicts(identity)
    }

    /// Whether nothing tells the two apart.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let other_nic = self.nic.zip(other.nic).is_some_and(|(own, other)| own != other);
        self.uuid.is_some() && self.uuid == other.uuid && !self.contradicts(&other.identity()) && !other_nic
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored() -> String {
        let bmc = format!(
            r#""endpoint":{{"protocol":"Redfish","address":"192.0.2.7:443"}},"mac":"02:00:00:00:00:07","certificate":"{}""#,
            "a".repeat(64)
        );
        let host = r#""path":"/1","uuid":"00112233-4455-6677-8899-aabbccddeeff","serial":"s","nic":"02:00:00:00:00:09""#;
        format!(r#"{{"id":"00000000000000ff-1",{bmc},{host}}}"#)
    }

    /// The annotation as clusters hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_record_opens_whole() {
        assert_eq!(crate::meta::to_annotation(&serde_json::from_str::<Record>(&stored()).unwrap()), stored());
    }

    #[test]
    fn servers_are_twins_only_if_nothing_tells_them_apart() {
        let one: Record = serde_json::from_str(&stored()).unwrap();
        assert!(one.is_twin_of(&Record { serial: None, nic: None, ..one.clone() }));
        assert!(!one.is_twin_of(&Record { serial: Some("t".into()), ..one.clone() }));
        assert!(!one.is_twin_of(&Record { nic: Some(Mac([2; 6])), ..one.clone() }));
        let nameless = Record { uuid: None, ..one };
        assert!(!nameless.is_twin_of(&nameless));
    }
}
