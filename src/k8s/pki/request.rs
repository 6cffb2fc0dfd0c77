//! CSRs for kubelet serving certificates.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509CertificationRequest};

pub const SERVING_SIGNER: &str = "kubernetes.io/kubelet-serving";

#[derive(Clone, Debug)]
pub struct ServingRequest {
    pub name: String,
    /// The requesting node, from the username that the API server authenticated.
    pub node: String,
    pub is_pending: bool,
    der: Vec<u8>,
}

impl ServingRequest {
    /// `None` unless the CSR is for the kubelet-serving signer and comes from a node.
    pub fn of(object: &Value) -> Option<Self> {
        let spec = Some(&object["spec"]).filter(|spec| spec["signerName"] == SERVING_SIGNER)?;
        Some(Self {
            name: object["metadata"]["name"].as_str()?.into(),
            node: spec["username"].as_str()?.strip_prefix("system:node:")?.into(),
            is_pending: crate::k8s::object::items(&object["status"]["conditions"]).next().is_none(),
            der: pem::parse(BASE64_STANDARD.decode(spec["request"].as_str()?).ok()?)
                .ok()?
                .into_contents(),
        })
    }

    /// Checks that the common name is the node's own, and that every SAN is in `names`.
    pub fn check(&self, names: &[String]) -> Result<(), String> {
        let (_, request) =
            X509CertificationRequest::from_der(&self.der).map_err(|_| "it cannot be parsed")?;
        let subject = &request.certification_request_info.subject;
        let common_names = subject.iter_common_name().map(|name| name.as_str().ok());
        if !common_names.eq([Some(format!("system:node:{}", self.node).as_str())]) {
            return Err(format!("its subject {subject} does not match the node"));
        }
        let lists = request.requested_extensions().into_iter().flatten().filter_map(|extension| {
            match extension {
                ParsedExtension::SubjectAlternativeName(list) => Some(&list.general_names),
                _ => None,
            }
        });
        let unexpected =
            lists.flatten().find(|name| !text(name).is_some_and(|name| names.contains(&name)));
        unexpected.map_or(Ok(()), |name| {
            let name = text(name).unwrap_or_else(|| name.to_string());
            Err(format!("its SAN {name:?} is not a name or IP of that node in the inventory"))
        })
    }
}

/// A DNS name or IP address as an item of a SAN extension: DER, in upper-case hexadecimal.
pub(crate) fn encoded_san(name: &str) -> String {
    let (tag, content) = match name.parse() {
        Ok(IpAddr::V4(address)) => (0x87, address.octets().to_vec()),
        Ok(IpAddr::V6(address)) => (0x87, address.octets().to_vec()),
        Err(_) => (0x82, name.as_bytes().to_vec()),
    };
    // A DNS name has at most 253 bytes. From 128, its length takes the long form.
    let long_form = if content.len() < 128 { "" } else { "81" };
    format!("{tag:02X}{long_form}{:02X}{}", content.len(), hex::encode_upper(&content))
}

fn text(name: &GeneralName) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) if name.parse::<IpAddr>().is_err() => Some(name.into()),
        GeneralName::IPAddress(bytes) => {
            let four = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            Some(four.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, DnType, KeyPair};
    use serde_json::json;

    use super::*;

    fn request(user: &str, common_name: &str, names: &[&str]) -> Option<ServingRequest> {
        let mut parameters =
            CertificateParams::new(Vec::from_iter(names.iter().map(|it| it.to_string()))).unwrap();
        parameters.distinguished_name.push(DnType::CommonName, common_name);
        let pem =
            parameters.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
        let spec = json!({ "signerName": SERVING_SIGNER, "username": user, "request": BASE64_STANDARD.encode(pem) });
        ServingRequest::of(&json!({ "metadata": { "name": "csr-1" }, "spec": spec }))
    }

    #[test]
    fn a_node_gets_only_its_own_names() {
        let (w1, own) = ("system:node:w1", ["w1".into(), "192.0.2.21".into()]);
        let verdict = |common_name, names| request(w1, common_name, names).unwrap().check(&own);
        assert_eq!(verdict(w1, &["w1", "192.0.2.21"]), Ok(()));
        assert!(verdict(w1, &["w1", "192.0.2.11"]).unwrap_err().contains("192.0.2.11"));
        assert!(verdict(w1, &["kubernetes.default"]).unwrap_err().contains("kubernetes.default"));
        assert!(verdict("system:node:cp1", &["w1"]).unwrap_err().contains("cp1"));
        assert!(request("system:serviceaccount:default:default", w1, &["w1"]).is_none());
    }
}
