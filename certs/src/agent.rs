//! An agent's key, and the certificate that ties it to a rack.

use rackwright_protocol::{Secret, UnixTime, bmc::Fingerprint};
use rcgen::{CertificateParams, CertificateSigningRequestParams, KeyPair, PublicKeyData};

use crate::Error;

pub(crate) const RACK_URI: &str = "urn:rackwright:rack:";

/// A private key that never leaves the agent.
pub struct AgentKey(KeyPair);

impl AgentKey {
    pub fn generate() -> Result<Self, Error> {
        Ok(Self(KeyPair::generate()?))
    }

    pub fn from_der(der: &Secret<Vec<u8>>) -> Result<Self, Error> {
        Ok(Self(KeyPair::try_from(der.expose().as_slice())?))
    }

    pub fn to_der(&self) -> Secret<Vec<u8>> {
        Secret::new(self.0.serialize_der())
    }

    pub fn signing_request(&self) -> Result<Vec<u8>, Error> {
        Ok(CertificateParams::default().serialize_request(&self.0)?.der().to_vec())
    }
}

/// A public key whose holder has proved that it has the private one. Whatever else the request asked
/// for is dropped.
pub struct SigningRequest(pub(crate) rcgen::PublicKey);

impl SigningRequest {
    pub fn parse(der: &[u8]) -> Result<Self, Error> {
        let request = CertificateSigningRequestParams::from_der(&der.into());
        Ok(Self(request.map_err(|error| Error::Certificate(error.to_string()))?.public_key))
    }

    pub fn key(&self) -> Fingerprint {
        Fingerprint::of(self.0.der_bytes())
    }
}

/// What an agent's certificate says. Parsing does not verify it; TLS does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentCertificate {
    pub rack: String,
    pub key: Fingerprint,
    pub not_before: UnixTime,
    pub not_after: UnixTime,
}

impl AgentCertificate {
    pub fn parse(der: &[u8]) -> Result<Self, Error> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der)
            .map_err(|error| Error::Certificate(error.to_string()))?;
        let names = certificate.subject_alternative_name().ok().flatten();
        let rack = names.iter().flat_map(|names| &names.value.general_names).find_map(|name| match name {
            x509_parser::extensions::GeneralName::URI(uri) => uri.strip_prefix(RACK_URI),
            _ => None,
        });
        let validity = certificate.validity();
        Ok(Self {
            rack: rack.ok_or_else(|| Error::Certificate("it names no rack".into()))?.to_owned(),
            key: Fingerprint::of(&certificate.public_key().subject_public_key.data),
            not_before: validity.not_before.timestamp().try_into().unwrap_or(0),
            not_after: validity.not_after.timestamp().try_into().unwrap_or(0),
        })
    }

    /// A third into its life, which leaves two thirds for an uplink to be down.
    pub fn renew_at(&self) -> UnixTime {
        self.not_before + self.not_after.saturating_sub(self.not_before) / 3
    }
}
