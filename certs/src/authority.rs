use std::time::Duration;

use rackwright_protocol::{Secret, UnixTime, bmc::Fingerprint, message::Issued};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SignatureAlgorithm,
};
use rustls::{
    SignatureScheme,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, Signer},
};
use time::OffsetDateTime;

use crate::{COORDINATOR_NAME, Error, SigningRequest, agent::RACK_URI, provider};

const DAY: u64 = 86_400;
const AUTHORITY_LIFETIME: u64 = 20 * 365 * DAY;

/// The CA that certifies the coordinator and its agents.
pub struct Authority {
    certificate: CertificateDer<'static>,
    issuer: Issuer<'static, AuthorityKey>,
    not_before: UnixTime,
    not_after: UnixTime,
}

/// A server's chain, the CA included, and its key.
pub struct ServerIdentity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

impl Authority {
    /// A new CA, as its certificate and key in PEM.
    pub fn generate(now: UnixTime) -> Result<(String, Secret), Error> {
        let key = KeyPair::generate()?;
        let mut params = params("Rackwright CA", now.saturating_sub(DAY), now + AUTHORITY_LIFETIME)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok((params.self_signed(&key)?.pem(), Secret::new(key.serialize_pem())))
    }

    /// Takes an RSA, ECDSA or Ed25519 key as PKCS #8, PKCS #1 or SEC 1. Of a chain, the first counts.
    pub fn from_pem(certificate: &[u8], key: &[u8], now: UnixTime) -> Result<Self, Error> {
        let unusable = |why: &str| Error::Authority(why.to_owned());
        let certificate = first_certificate(certificate)?;
        let key = rackwright_protocol::text::decode(key).ok();
        let key = key.and_then(|key| PrivateKeyDer::from_pem_slice(key.as_bytes()).ok());
        let key = key.ok_or_else(|| unusable("its key is not an unencrypted private key in PEM"))?;
        let pair = CertifiedKey::from_der(vec![certificate.clone()], key, &provider())
            .map_err(|error| unusable(&format!("its key does not belong to its certificate ({error})")))?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate)
            .map_err(|error| unusable(&error.to_string()))?;
        if !parsed.is_ca() {
            return Err(unusable("its certificate lacks the basic constraint CA:TRUE"));
        }
        let not_after = parsed.validity().not_after.timestamp().try_into().unwrap_or(0);
        if not_after <= now {
            return Err(unusable("its certificate has expired; supply a current one"));
        }
        let (signer, algorithm) = ALGORITHMS
            .iter()
            .find_map(|(scheme, algorithm)| Some((pair.key.choose_scheme(&[*scheme])?, *algorithm)))
            .ok_or_else(|| unusable("its key is not RSA, P-256, P-384 or Ed25519"))?;
        let public = parsed.public_key().subject_public_key.data.to_vec();
        let issuer = Issuer::from_ca_cert_der(&certificate, AuthorityKey { signer, algorithm, public })?;
        let not_before = parsed.validity().not_before.timestamp().try_into().unwrap_or(0);
        Ok(Self { certificate, issuer, not_before, not_after })
    }

    /// What a join token pins, for the CA with this certificate in PEM.
    pub fn fingerprint_of(certificate: &[u8]) -> Result<Fingerprint, Error> {
        Ok(Fingerprint::of(&first_certificate(certificate)?))
    }

    /// When the CA with this certificate in PEM expires.
    pub fn expiry_of(certificate: &[u8]) -> Result<UnixTime, Error> {
        let certificate = first_certificate(certificate)?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate)
            .map_err(|error| Error::Authority(error.to_string()))?;
        Ok(parsed.validity().not_after.timestamp().try_into().unwrap_or(0))
    }

    pub fn certificate(&self) -> &CertificateDer<'static> {
        &self.certificate
    }

    pub fn certificate_pem(&self) -> String {
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        pem::encode_config(&pem::Pem::new("CERTIFICATE", self.certificate.to_vec()), config)
    }

    pub fn issue_agent(
        &self,
        rack: &str,
        request: &SigningRequest,
        now: UnixTime,
        lifetime: Duration,
    ) -> Result<Issued, Error> {
        // Dated back a little, for a second coordinator whose clock is behind.
        let not_before = now - (lifetime.as_secs() / 10).min(3600);
        let mut params = params(rack, not_before, (now + lifetime.as_secs()).min(self.not_after))?;
        params.subject_alt_names = vec![SanType::URI(format!("{RACK_URI}{rack}").try_into()?)];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        let certificate = params.signed_by(&request.0, &self.issuer)?.der().to_vec();
        Ok(Issued { certificate, authority: self.certificate.to_vec() })
    }

    /// A Kubernetes user's certificate and key, in PEM.
    pub fn issue_client(
        &self,
        user: &str,
        group: &str,
        now: UnixTime,
        lifetime: Duration,
    ) -> Result<(String, Secret), Error> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut params = params(user, now.saturating_sub(DAY), now + lifetime.as_secs())?;
        params.distinguished_name.push(DnType::OrganizationName, group);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        Ok((params.signed_by(&key, &self.issuer)?.pem(), Secret::new(key.serialize_pem())))
    }

    /// The coordinator's own certificate, also for these DNS names and addresses. Its key is never
    /// stored, so it may last as long as the CA. It begins with the CA too, since the clock may be ahead at the start.
    pub fn issue_server(&self, names: &[String], now: UnixTime) -> Result<ServerIdentity, Error> {
        let key = KeyPair::generate()?;
        let mut params =
            params(COORDINATOR_NAME, self.not_before.min(now.saturating_sub(DAY)), self.not_after)?;
        let names = [names, &[COORDINATOR_NAME.to_owned()]].concat();
        params.subject_alt_names = CertificateParams::new(names)?.subject_alt_names;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let leaf = params.signed_by(&key, &self.issuer)?.der().clone();
        Ok(ServerIdentity {
            chain: vec![leaf, self.certificate.clone()],
            key: PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        })
    }
}

fn first_certificate(pem: &[u8]) -> Result<CertificateDer<'static>, Error> {
    let text = rackwright_protocol::text::decode(pem).ok();
    text.and_then(|text| CertificateDer::from_pem_slice(text.as_bytes()).ok())
        .ok_or_else(|| Error::Authority("its certificate is not in PEM".into()))
}

fn params(name: &str, not_before: UnixTime, not_after: UnixTime) -> Result<CertificateParams, Error> {
    let time = |at: UnixTime| {
        OffsetDateTime::from_unix_timestamp(at as i64).map_err(|error| Error::Certificate(error.to_string()))
    };
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    // The default derives from the key, which a renewal keeps.
    params.serial_number = Some((rand::random::<u128>() >> 1 | 1 << 126).to_be_bytes().to_vec().into());
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.use_authority_key_identifier_extension = true;
    (params.not_before, params.not_after) = (time(not_before)?, time(not_after)?);
    Ok(params)
}

static ALGORITHMS: [(SignatureScheme, &SignatureAlgorithm); 4] = [
    (SignatureScheme::ECDSA_NISTP256_SHA256, &rcgen::PKCS_ECDSA_P256_SHA256),
    (SignatureScheme::ECDSA_NISTP384_SHA384, &rcgen::PKCS_ECDSA_P384_SHA384),
    (SignatureScheme::ED25519, &rcgen::PKCS_ED25519),
    (SignatureScheme::RSA_PKCS1_SHA256, &rcgen::PKCS_RSA_SHA256),
];

/// Signs through rustls, because rcgen reads only PKCS #8 and cert-manager writes PKCS #1.
struct AuthorityKey {
    signer: Box<dyn Signer>,
    algorithm: &'static SignatureAlgorithm,
    public: Vec<u8>,
}

impl PublicKeyData for AuthorityKey {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        self.algorithm
    }
}

impl rcgen::SigningKey for AuthorityKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        self.signer.sign(message).map_err(|_| rcgen::Error::RemoteKeyError)
    }
}
