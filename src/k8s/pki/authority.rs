//! Creating and loading CAs, and issuing certificates.

use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, SanType,
};
use secrecy::ExposeSecret;
use time::OffsetDateTime;

use super::{CROSS_SIGNED, Certificate, Error, KeyAlgorithm, Pair, Profile, cross_signed, key};

/// Lets a node whose clock is a little behind accept a new certificate.
const BACKDATE_SECONDS: i64 = 5 * 60;

#[derive(Debug)]
pub struct CertificateAuthority {
    pair: Pair,
    issuer: Issuer<'static, KeyPair>,
}

impl CertificateAuthority {
    /// A new self-signed CA that expires `validity` after `now`.
    pub fn create(
        common_name: &str,
        algorithm: KeyAlgorithm,
        now: i64,
        validity: Duration,
    ) -> Result<Self, Error> {
        let params = ca_params(common_name, algorithm, now, validity)?;
        let key = key::generate(algorithm)?;
        let pair = pair_of(&params.self_signed(&key)?, &key);
        Ok(Self { pair, issuer: Issuer::new(params, key) })
    }

    /// This new CA's pair, with its certificate also signed by `old`. That leads a client which
    /// trusts only `old`, or a CA that `old` succeeded, to this one.
    pub(crate) fn cross_signed_by(
        &self,
        old: &Self,
        algorithm: KeyAlgorithm,
        now: i64,
        validity: Duration,
    ) -> Result<Pair, Error> {
        let name = Certificate::parse(&self.pair.certificate)?.profile.common_name;
        let mut params = ca_params(&name, algorithm, now, validity)?;
        params.use_authority_key_identifier_extension = true;
        let link = params.signed_by(self.issuer.key(), &old.issuer)?.pem();
        let earlier = cross_signed(&old.pair.certificate);
        let certificate = format!("{}{CROSS_SIGNED}{link}{earlier}", self.pair.certificate);
        Ok(Pair { certificate, key: self.pair.key.clone() })
    }

    /// Loads an existing CA. [`pair`](Self::pair) returns its PEM unchanged.
    pub fn load(pair: Pair) -> Result<Self, Error> {
        let certificate = Certificate::parse(&pair.certificate)?;
        let name = certificate.profile.common_name.clone();
        if !certificate.is_ca {
            return Err(Error::NotAnAuthority(name));
        }
        let key = key::parse(pair.key.expose_secret())?;
        if key::digest(&key) != certificate.public_key {
            return Err(Error::KeyMismatch(name));
        }
        match Issuer::from_ca_cert_der(&certificate.der.as_slice().into(), key) {
            Ok(issuer) if signs_as(&issuer, &certificate)? => Ok(Self { pair, issuer }),
            _ => Err(Error::UnsupportedSubject(name)),
        }
    }

    pub fn pair(&self) -> &Pair {
        &self.pair
    }

    /// A new key, and a certificate for it that expires `validity` after `now`.
    pub fn issue(
        &self,
        profile: &Profile,
        algorithm: KeyAlgorithm,
        now: i64,
        validity: Duration,
    ) -> Result<Pair, Error> {
        let mut params = common_params(&profile.common_name, algorithm, now, validity)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        if let Some(organization) = &profile.organization {
            params.distinguished_name.push(DnType::OrganizationName, organization.as_str());
        }
        for name in &profile.names {
            params.subject_alt_names.push(alternative_name(name)?);
        }
        if profile.server {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        }
        if profile.client {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        }
        let key = key::generate(algorithm)?;
        Ok(pair_of(&params.signed_by(&key, &self.issuer)?, &key))
    }
}

/// Whether a test certificate from `issuer` chains to `ca`. rcgen keeps only one value per subject
/// attribute, so for a CA such as `DC=example, DC=org` it would write the wrong issuer name.
fn signs_as(issuer: &Issuer<'_, KeyPair>, ca: &Certificate) -> Result<bool, Error> {
    let trial = CertificateParams::default().signed_by(issuer.key(), issuer)?;
    Ok(Certificate::parse(&trial.pem())?.is_signed_by(ca))
}

fn ca_params(
    common_name: &str,
    algorithm: KeyAlgorithm,
    now: i64,
    validity: Duration,
) -> Result<CertificateParams, Error> {
    let mut params = common_params(common_name, algorithm, now, validity)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages.push(KeyUsagePurpose::KeyCertSign);
    Ok(params)
}

fn common_params(
    common_name: &str,
    algorithm: KeyAlgorithm,
    now: i64,
    validity: Duration,
) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.serial_number = Some(key::random::<16>().to_vec().into());
    params.not_before = date(now.saturating_sub(BACKDATE_SECONDS))?;
    params.not_after = date(now.saturating_add_unsigned(validity.as_secs()))?;
    params.key_usages.push(KeyUsagePurpose::DigitalSignature);
    // RFC 8813 forbids this usage for elliptic-curve keys.
    if algorithm != KeyAlgorithm::EcdsaP256 {
        params.key_usages.push(KeyUsagePurpose::KeyEncipherment);
    }
    Ok(params)
}

fn date(seconds: i64) -> Result<OffsetDateTime, Error> {
    let date = OffsetDateTime::from_unix_timestamp(seconds).ok();
    date.filter(|date| (0..=9999).contains(&date.year())).ok_or(Error::InvalidValidity)
}

fn alternative_name(name: &str) -> Result<SanType, Error> {
    if let Ok(address) = name.parse() {
        return Ok(SanType::IpAddress(address));
    }
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.*".contains(&byte);
    if name.is_empty() || !name.bytes().all(is_allowed) {
        return Err(Error::InvalidName(name.to_owned()));
    }
    Ok(SanType::DnsName(name.try_into()?))
}

fn pair_of(certificate: &rcgen::Certificate, key: &KeyPair) -> Pair {
    Pair { certificate: certificate.pem(), key: key.serialize_pem().into() }
}
