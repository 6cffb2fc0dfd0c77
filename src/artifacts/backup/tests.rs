use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::SecretString;
use semver::Version;

use super::*;
use crate::base::digest::Digest;
use crate::k8s::encryption::Key;
use crate::model::Facts;
use crate::model::NetworkPlugin;
use crate::state::SnapshotSummary;

/// Of a lab that is long gone, with a few bytes in the place of its snapshot.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/artifacts/backup/fixtures").join(name)
}

fn password() -> SecretString {
    "correct horse".into()
}

fn refusal(bytes: &[u8], password: Option<&SecretString>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    format!("{:#}", Backup::open(file.path(), password).map(drop).unwrap_err())
}

#[test]
fn version_1_opens_with_and_without_a_password() {
    for (name, password) in [("1.tar", None), ("1.encrypted", Some(&password()))] {
        let backup = Backup::open(&fixture(name), password).unwrap();
        assert_eq!(backup.index.kube_version, Version::new(1, 34, 3));
        assert_eq!(std::io::read_to_string(backup.snapshot.reader()).unwrap(), "a snapshot\n");
    }
}

#[test]
fn a_backup_is_for_its_owner_alone() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("backup");
    fs::write(&path, "an older one").unwrap();
    Backup::open(&fixture("1.tar"), None).unwrap().write(&path, None).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
}

#[test]
fn any_damage_is_refused() {
    let whole = fs::read(fixture("1.tar")).unwrap();
    for position in (0..whole.len()).step_by(61) {
        let mut changed = whole.clone();
        changed[position] ^= 1;
        refusal(&changed, None);
        refusal(&whole[..position], None);
    }
    assert!(refusal(&[&whole[..], b"\0"].concat(), None).contains("its end is damaged"));
}

#[test]
fn a_newer_version_and_the_wrong_password_are_named() {
    let (plain, encrypted) =
        (fs::read(fixture("1.tar")).unwrap(), fs::read(fixture("1.encrypted")).unwrap());
    assert!(refusal(&encrypted, None).contains("--password-file"));
    assert!(refusal(&encrypted, Some(&"wrong".into())).contains("the password is wrong"));
    assert!(refusal(&plain, Some(&password())).contains("not an encrypted backup"));
    let mut newer = Vec::new();
    file::LAYOUT.append_index(&mut newer, br#"{"version": 2}"#).unwrap();
    assert!(refusal(&newer, None).contains("it has version 2"));
}

#[test]
fn an_age_file_opens_with_its_password_only() {
    let backup = Backup::open(&fixture("2.age"), Some(&password())).unwrap();
    assert_eq!(backup.index.kube_version, Version::new(1, 34, 3));
    assert_eq!(std::io::read_to_string(backup.snapshot.reader()).unwrap(), "a snapshot\n");
    let file = fs::read(fixture("2.age")).unwrap();
    assert!(refusal(&file, None).contains("--password-file"));
    assert!(refusal(&file, Some(&"wrong".into())).contains("the password is wrong"));
}

#[test]
fn an_unusable_age_header_is_explained() {
    let file = fs::read(fixture("2.age")).unwrap();
    let edit = |from: &str, to: &str| {
        let start = file.windows(from.len()).position(|it| it == from.as_bytes()).unwrap();
        [&file[..start], to.as_bytes(), &file[start + from.len()..]].concat()
    };
    for (file, cause) in [
        (edit(" 18\n", " 40\n"), "work factor is 40, and the limit is 22"),
        (edit("/v1", "/v9"), "unknown age version"),
        (edit("scrypt", "X25519"), "not with a password"),
        (file[..60].to_vec(), "its header is damaged or truncated"),
    ] {
        let refusal = refusal(&file, Some(&password()));
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_new_backup_is_an_age_file_that_cannot_be_truncated_or_extended() {
    const SEALED_CHUNK: usize = (64 << 10) + 16;
    let mut backup = Backup::open(&fixture("1.tar"), None).unwrap();
    backup.snapshot = Snapshot::from_reader(std::io::repeat(7).take(200_000)).unwrap();
    backup.index.snapshot = backup.snapshot.extent;
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    backup.write(&path, Some(&password())).unwrap();
    let opened = Backup::open(&path, Some(&password())).unwrap();
    assert_eq!(opened.snapshot.extent, backup.snapshot.extent);

    let file = fs::read(&path).unwrap();
    assert!(file.starts_with(b"age-encryption.org/v1\n-> scrypt "));
    // The header has four lines, and a nonce of 16 bytes follows it.
    let header: usize = file.split_inclusive(|byte| *byte == b'\n').take(4).map(<[u8]>::len).sum();
    for damaged in [&file[..header + 16 + 2 * SEALED_CHUNK], &[&file[..], b"\0"].concat()] {
        let refusal = refusal(damaged, Some(&password()));
        assert!(refusal.contains("it is damaged or truncated"), "{refusal}");
    }
}

#[test]
fn bare_machines_are_recalled_with_their_pod_ranges_but_not_their_addresses() {
    let index = Backup::open(&fixture("1.tar"), None).unwrap().index;
    let mut facts = BTreeMap::from([("w1".to_owned(), Facts::default())]);
    index.recall(&mut facts);
    let record = facts["w1"].record.as_ref().unwrap();
    assert_eq!((record.node.as_str(), &record.versions["kubelet"]), ("w1", &index.kube_version));
    let peer = &record.peers["w1"];
    assert!(peer.addresses.is_empty() && peer.pod_ranges.len() == 1);
}

/// Saved by etcd 3.5.30. kube-apiserver 1.33.4 encrypted its three objects, each with another provider.
fn real_snapshot() -> Vec<u8> {
    let (file, mut bytes) =
        (fs::File::open(fixture("encrypted-objects.db.gz")).unwrap(), Vec::new());
    flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

fn summary(bytes: &[u8], secret: &str) -> anyhow::Result<SnapshotSummary> {
    let key = |provider: &str| {
        let key =
            Key { provider: provider.into(), name: "key".into(), digest: Some(Digest::of(secret)) };
        (key, BASE64_STANDARD.encode(secret).into())
    };
    Snapshot::from_reader(bytes)?.summary_with(&["secretbox", "aescbc", "aesgcm"].map(key).into())
}

#[test]
fn a_snapshot_tells_its_versions_its_network_and_which_keys_open_it() {
    let opened = |summary: &SnapshotSummary| {
        Vec::from_iter(summary.encrypted.iter().map(|(_, key)| key.digest.is_some()))
    };
    let right = summary(&real_snapshot(), "a key that guards nothing at all").unwrap();
    assert_eq!(opened(&right), [true; 3]);
    assert_eq!(
        [right.kubernetes, right.etcd],
        [Some(Version::new(1, 33, 4)), Some(Version::new(3, 5, 0))]
    );
    assert!(right.ca.unwrap().contains("AAAA"));
    assert_eq!(right.networks, [NetworkPlugin::Calico], "cilium was deleted");

    let wrong = summary(&real_snapshot(), "another key of the same length..").unwrap();
    assert_eq!((opened(&wrong), wrong.kubernetes), (vec![false; 3], None));
}

#[test]
fn a_damaged_snapshot_is_an_error_and_no_panic() {
    let whole = real_snapshot();
    let read = |bytes: &[u8]| {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        bolt::Bolt::open(&file)?.each("key", &mut |_, _| Ok(()))
    };
    read(&whole).unwrap();
    let headers = (0..whole.len() - 64).step_by(4096).flat_map(|page| page..page + 64);
    let is_refused = |place: &usize| {
        let mut bytes = whole.clone();
        bytes[*place] ^= 0x83;
        read(&bytes).is_err()
    };
    assert!(headers.filter(is_refused).count() > 20);
    assert!(read(&whole[..9000]).is_err());
}
