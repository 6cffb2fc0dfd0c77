//! The `openssl` program judges what we make, and makes what we have to read.

use std::fs;
use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::KeyAlgorithm::{self, EcdsaP256, Rsa2048, Rsa3072, Rsa4096};
use super::*;
use crate::base::digest::Digest;

const NOW: i64 = 1_800_000_000;
const DAY: Duration = Duration::from_secs(86_400);
const SEC1: &str = "ecparam -name prime256v1 -genkey";

struct Openssl(TempDir);

impl Openssl {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn try_run(&self, arguments: &str) -> Result<String, String> {
        let mut command = Command::new("openssl");
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        let output = command.output().expect("these tests need the openssl program");
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn run(&self, arguments: &str) -> String {
        self.try_run(arguments).unwrap()
    }

    /// Leaves `ca.key` and `ca.crt` behind.
    fn authority(&self, make_key: &str, options: &str) -> Pair {
        let key = self.run(make_key);
        self.write("ca.key", &key);
        let certificate = self.run(&format!("req -x509 -key ca.key {options}"));
        self.write("ca.crt", &certificate);
        Pair { certificate, key: key.into() }
    }
}

fn profile() -> Profile {
    Profile {
        common_name: "cp1".into(),
        organization: Some("system:nodes".into()),
        names: ["cp1", "*.apps.test", "192.0.2.1", "2001:db8::1"].map(String::from).into(),
        server: true,
        client: true,
    }
}

fn authority(algorithm: KeyAlgorithm) -> CertificateAuthority {
    CertificateAuthority::create("kubernetes", algorithm, NOW, 10 * DAY).unwrap()
}

fn parse(pair: &Pair) -> Certificate {
    Certificate::parse(&pair.certificate).unwrap()
}

/// Whether openssl accepts a new certificate, given the options for `openssl verify`.
fn verifier(ca: &CertificateAuthority, profile: &Profile) -> impl Fn(&str) -> bool + use<> {
    let openssl = Openssl::new();
    openssl.write("ca.crt", &ca.pair().certificate);
    openssl.write("leaf.crt", &ca.issue(profile, EcdsaP256, NOW, DAY).unwrap().certificate);
    let verify = format!("verify -x509_strict -CAfile ca.crt -attime {NOW}");
    move |options| openssl.try_run(&format!("{verify} {options} leaf.crt")).is_ok()
}

#[test]
fn a_certificate_is_good_for_its_own_names_only() {
    for algorithm in [Rsa2048, EcdsaP256] {
        let accepts = verifier(&authority(algorithm), &profile());
        assert!(accepts("-verify_hostname cp1") && accepts("-verify_hostname web.apps.test"));
        assert!(accepts("-verify_ip 192.0.2.1") && accepts("-verify_ip 2001:db8::1"));
        assert!(!accepts("-verify_hostname cp2") && !accepts("-verify_ip 192.0.2.2"));
    }
}

#[test]
fn a_certificate_is_good_for_its_own_roles_only() {
    for (server, client) in [(true, true), (true, false), (false, true)] {
        let accepts = verifier(&authority(EcdsaP256), &Profile { server, client, ..profile() });
        assert_eq!(accepts("-purpose sslserver"), server);
        assert_eq!(accepts("-purpose sslclient"), client);
    }
}

#[test]
fn validity_starts_five_minutes_early() {
    let accepts = verifier(&authority(EcdsaP256), &profile());
    for (offset, valid) in [(-301, false), (-299, true), (86_399, true), (86_401, false)] {
        assert_eq!(accepts(&format!("-attime {}", NOW + offset)), valid, "{offset}");
    }
}

#[test]
fn keys_have_the_size_and_usages_of_their_algorithm() {
    let (ca, openssl) = (authority(EcdsaP256), Openssl::new());
    for (algorithm, bits) in [(Rsa2048, 2048), (Rsa3072, 3072), (Rsa4096, 4096), (EcdsaP256, 256)] {
        let leaf = ca.issue(&profile(), algorithm, NOW, DAY).unwrap();
        openssl.write("leaf.crt", &leaf.certificate);
        openssl.write("leaf.key", leaf.key.expose_secret());
        let text = openssl.run("x509 -in leaf.crt -noout -text");
        for part in [&format!("({bits} bit)"), "CA:FALSE", "Digital Signature", "Authority Key"] {
            assert!(text.contains(part), "{part} in {text}");
        }
        assert_eq!(text.contains("Key Encipherment"), algorithm != EcdsaP256);
        let public_key = openssl.run("pkey -in leaf.key -pubout");
        assert_eq!(public_key, openssl.run("x509 -in leaf.crt -noout -pubkey"));
        assert_eq!(public_key_digest(leaf.key.expose_secret()).unwrap(), parse(&leaf).public_key);
    }
}

#[test]
fn serial_numbers_are_positive_and_distinct() {
    let ca = authority(EcdsaP256);
    let serial = |_| {
        let der = parse(&ca.issue(&profile(), EcdsaP256, NOW, DAY).unwrap()).der;
        x509_parser::parse_x509_certificate(&der).unwrap().1.raw_serial().to_vec()
    };
    let serials: BTreeSet<_> = (0..32).map(serial).collect();
    assert_eq!(serials.len(), 32);
    assert!(serials.iter().all(|serial| serial[0] < 0x80 && serial.len() <= 20));
}

#[test]
fn a_certificate_reads_back_as_it_was_issued() {
    let ca = authority(EcdsaP256);
    let bare = Profile { organization: None, names: [].into(), server: false, ..profile() };
    for profile in [profile(), bare] {
        let leaf = ca.issue(&profile, EcdsaP256, NOW, DAY).unwrap();
        let bundle = [leaf.key.expose_secret(), &leaf.certificate, &ca.pair().certificate].concat();
        let read =
            Certificate::parse(&format!("\u{feff}{}", bundle.replace('\n', "\r\n"))).unwrap();
        assert_eq!(read.profile, profile);
        assert_eq!((read.not_before, read.not_after, read.is_ca), (NOW - 300, NOW + 86_400, false));
        assert_eq!(public_key_digest(&bundle).unwrap(), read.public_key);
    }
}

#[test]
fn an_authority_of_the_same_name_is_not_the_signer() {
    for algorithm in [Rsa2048, EcdsaP256] {
        let (ours, other) = (authority(algorithm), authority(algorithm));
        let leaf = parse(&ours.issue(&profile(), EcdsaP256, NOW, DAY).unwrap());
        assert!(leaf.is_signed_by(&parse(ours.pair())));
        assert!(!leaf.is_signed_by(&parse(other.pair())));
    }
}

#[test]
fn authorities_made_by_openssl_load_and_sign() {
    for make_key in [
        "genrsa -traditional 2048",
        "genrsa 2048",
        SEC1,
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384",
        "genpkey -algorithm ed25519",
    ] {
        let openssl = Openssl::new();
        let pair = openssl.authority(make_key, "-subj /C=NL/O=Example/CN=kubernetes");
        let ca = CertificateAuthority::load(pair.clone()).expect(make_key);
        assert_eq!(ca.pair().key.expose_secret(), pair.key.expose_secret());

        let read = parse(&pair);
        let leaf = ca.issue(&profile(), EcdsaP256, read.not_before, DAY).unwrap();
        openssl.write("leaf.crt", &leaf.certificate);
        openssl.run("verify -CAfile ca.crt leaf.crt");
        assert!(parse(&leaf).is_signed_by(&read));

        let digest_of_output = |command| {
            openssl.run(&format!("{command} -outform DER -out der"));
            Digest::of(fs::read(openssl.0.path().join("der")).unwrap())
        };
        assert_eq!(read.fingerprint, digest_of_output("x509 -in ca.crt"));
        assert_eq!(read.public_key, digest_of_output("pkey -in ca.key -pubout"));
        for key in [pair.key.expose_secret(), &openssl.run("pkey -in ca.key -pubout")] {
            assert_eq!(public_key_digest(key).unwrap(), read.public_key);
        }
    }
}

#[test]
fn unusable_authorities_are_refused() {
    let (ca, openssl) = (authority(EcdsaP256), Openssl::new());
    let leaf = ca.issue(&profile(), EcdsaP256, NOW, DAY).unwrap();
    let with_key = |key| CertificateAuthority::load(Pair { key, ..ca.pair().clone() });
    let made_with = |options| CertificateAuthority::load(openssl.authority(SEC1, options));

    assert!(matches!(CertificateAuthority::load(leaf.clone()), Err(Error::NotAnAuthority(_))));
    assert!(matches!(with_key(leaf.key), Err(Error::KeyMismatch(_))));
    assert!(matches!(with_key("".into()), Err(Error::Missing(_))));
    let no_signing = made_with("-subj /CN=ca -addext keyUsage=digitalSignature");
    assert!(matches!(no_signing, Err(Error::NotAnAuthority(_))));
    assert!(matches!(made_with("-subj /DC=a/DC=b/CN=ca"), Err(Error::UnsupportedSubject(_))));
    for form in ["", "-traditional"] {
        let key = openssl.run(&format!("pkey -in ca.key -aes128 -passout pass:test {form}"));
        assert!(matches!(with_key(key.into()), Err(Error::EncryptedKey)));
    }
}

#[test]
fn bad_requests_are_errors() {
    let ca = authority(EcdsaP256);
    for name in ["", "two words", "bücher.test", "cp1:6443"] {
        let profile = Profile { names: [name.into()].into(), ..profile() };
        assert!(matches!(ca.issue(&profile, EcdsaP256, NOW, DAY), Err(Error::InvalidName(_))));
    }
    for (now, validity) in [(NOW, Duration::MAX), (NOW, DAY * 3_000_000), (i64::MIN, DAY)] {
        let result = ca.issue(&profile(), EcdsaP256, now, validity);
        assert!(matches!(result, Err(Error::InvalidValidity)));
    }
}

#[test]
fn truncated_certificates_and_keys_are_errors() {
    let pair = authority(EcdsaP256).pair().clone();
    let Pair { certificate: public_key, key: rsa_key } = service_account_pair(Rsa2048).unwrap();
    for text in [&pair.certificate, pair.key.expose_secret(), &public_key, rsa_key.expose_secret()]
    {
        let block = pem::parse(text).unwrap();
        for length in 0..block.contents().len() {
            let cut = pem::encode(&pem::Pem::new(block.tag(), &block.contents()[..length]));
            assert!(Certificate::parse(&cut).is_err() && public_key_digest(&cut).is_err());
        }
    }
}

#[test]
fn service_account_keys_belong_together() {
    let (pair, openssl) = (service_account_pair(Rsa2048).unwrap(), Openssl::new());
    openssl.write("sa.key", pair.key.expose_secret());
    assert_eq!(openssl.run("pkey -in sa.key -pubout"), pair.certificate);
    let digest = public_key_digest(pair.key.expose_secret()).unwrap();
    for public_key in [pair.certificate, openssl.run("rsa -in sa.key -RSAPublicKey_out")] {
        assert_eq!(public_key_digest(&public_key).unwrap(), digest);
    }
}

#[test]
fn random_keys_are_32_fresh_bytes() {
    let [a, b] = [(); 2].map(|()| BASE64_STANDARD.decode(random_key().expose_secret()).unwrap());
    assert_eq!(a.len(), 32);
    assert_ne!(a, b);
}
