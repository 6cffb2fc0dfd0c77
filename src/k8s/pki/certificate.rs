//! Reading certificates.

use std::net::IpAddr;

use x509_parser::prelude::{
    AttributeTypeAndValue, FromDer, GeneralName, X509Certificate, X509Error,
};

use super::{Error, Profile, first_block};
use crate::base::digest::Digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    /// If the subject has several common names or organizations, this has the first of each.
    pub profile: Profile,
    pub not_before: i64,
    pub not_after: i64,
    /// Whether its constraints and key usages let it sign certificates.
    pub is_ca: bool,
    /// The digest of the SubjectPublicKeyInfo, as in kubeadm's CA certificate hash.
    pub public_key: Digest,
    /// The digest of the whole certificate in DER.
    pub fingerprint: Digest,
    pub(super) der: Vec<u8>,
}

impl Certificate {
    /// Reads the first certificate in the text, skipping keys and other blocks.
    pub fn parse(pem: &str) -> Result<Self, Error> {
        let block = first_block(pem, "certificate", |label| label == "CERTIFICATE")?;
        Self::from_der(block.contents()).map_err(|_| Error::DamagedCertificate)
    }

    /// Whether `ca` is this certificate's issuer and signed it. Ignores validity periods.
    pub fn is_signed_by(&self, ca: &Certificate) -> bool {
        let (subject, issuer) = (self.x509(), ca.x509());
        // Go compares the names byte by byte too.
        subject.issuer().as_raw() == issuer.subject().as_raw()
            && subject.verify_signature(Some(issuer.public_key())).is_ok()
    }

    fn from_der(der: &[u8]) -> Result<Self, X509Error> {
        let (_, x509) = X509Certificate::from_der(der)?;
        let names = x509.subject_alternative_name()?;
        let names = names.iter().flat_map(|extension| &extension.value.general_names);
        let purposes = x509.extended_key_usage()?.map(|extension| extension.value);
        let may_sign = x509.key_usage()?.is_none_or(|extension| extension.value.key_cert_sign());
        Ok(Self {
            profile: Profile {
                common_name: first_text(x509.subject().iter_common_name()).unwrap_or_default(),
                organization: first_text(x509.subject().iter_organization()),
                names: names.filter_map(host_name).collect(),
                server: purposes.is_some_and(|purposes| purposes.server_auth),
                client: purposes.is_some_and(|purposes| purposes.client_auth),
            },
            not_before: x509.validity().not_before.timestamp(),
            not_after: x509.validity().not_after.timestamp(),
            is_ca: x509.is_ca() && may_sign,
            public_key: Digest::of(x509.public_key().raw),
            fingerprint: Digest::of(der),
            der: der.to_vec(),
        })
    }

    fn x509(&self) -> X509Certificate<'_> {
        X509Certificate::from_der(&self.der).expect("it was parsed before").1
    }
}

fn first_text<'a>(
    mut attributes: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>,
) -> Option<String> {
    attributes.next().map(|attribute| String::from_utf8_lossy(attribute.as_slice()).into_owned())
}

fn host_name(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(octets) => {
            let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
            let address = v4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from));
            Some(address.ok()?.to_string())
        }
        _ => None,
    }
}
