use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tar::{EntryType, Header};

use super::*;

/// Fills in the name directly, since the builder refuses unsafe ones.
fn header(path: &str, kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header
}

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, contents) in files {
        let header = header(path, EntryType::Regular, contents.len() as u64);
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn stored(cache: &Cache, bytes: &[u8]) -> Cached {
    let mut draft = cache.store.draft().unwrap();
    draft.append(bytes).unwrap();
    draft.commit(|_| Ok(())).unwrap()
}

async fn unpacked(cache: &Cache, archive: &Cached) -> Vec<String> {
    let describe = |(name, file): (String, Cached)| {
        let contents = fs::read_to_string(file.path).unwrap();
        assert_eq!((file.digest, file.size), (Digest::of(&contents), contents.len() as u64));
        format!("{name}={contents}")
    };
    cache.unpack(archive).await.unwrap().into_iter().map(describe).collect()
}

#[tokio::test]
async fn an_archive_is_unpacked_once_and_again_after_damage() {
    let (home, cache) = cache();
    let archive = stored(&cache, &gzip(&tar(&[("bin/ctr", "one"), ("./empty", "")])));
    let expected = ["ctr=one", "empty="];
    assert_eq!(unpacked(&cache, &archive).await, expected);
    for path in files_in(&home).into_iter().filter(|path| *path != archive.path) {
        let damaged = fs::read_to_string(&path).unwrap().replace("ctr", "xyz") + " ";
        fs::write(path, damaged).unwrap();
        assert_eq!(unpacked(&cache, &archive).await, expected);
    }
    fs::remove_file(&archive.path).unwrap();
    assert_eq!(unpacked(&cache, &archive).await, expected);
}

#[tokio::test]
async fn of_files_with_one_name_the_topmost_and_then_the_last_wins() {
    let (_home, cache) = cache();
    let files = [("a/b/x", "deep"), ("a/x", "first"), ("./a/x", "last"), ("a/c/x", "deep")];
    assert_eq!(unpacked(&cache, &stored(&cache, &gzip(&tar(&files)))).await, ["x=last"]);
}

#[tokio::test]
async fn links_and_unsafe_paths_are_skipped() {
    let (home, cache) = cache();
    let mut bytes = Vec::new();
    for kind in [EntryType::Symlink, EntryType::Link, EntryType::Fifo, EntryType::Directory] {
        let mut header = header("link", kind, 0);
        header.set_link_name(home.path()).unwrap();
        header.set_cksum();
        bytes.extend(header.as_bytes());
    }
    let absolute = format!("{}/absolute", home.path().display());
    bytes.extend(tar(&[("../../up", "x"), (&absolute, "x"), ("a\nb", "x"), ("link/tool", "x")]));
    assert_eq!(unpacked(&cache, &stored(&cache, &gzip(&bytes))).await, ["tool=x"]);
    assert!(files_in(&home).iter().all(|path| path.starts_with(home.path().join("cache"))));
}

#[tokio::test]
async fn broken_and_oversized_archives_are_refused() {
    let (_home, cache) = cache();
    let whole = tar(&[("tool", &"x".repeat(2000))]);
    let huge = gzip(header("tool", EntryType::Regular, 9 << 30).as_bytes());
    let crowded = gzip(&header("d", EntryType::Directory, 0).as_bytes().repeat(10_001));
    for (bytes, cause) in [
        (b"<html>Please log in</html>".to_vec(), "gzip"),
        (gzip(&whole)[..40].to_vec(), ""),
        (gzip(&whole[..1000]), "EOF"),
        (huge, "more than"),
        (crowded, "more than"),
    ] {
        let error = cache.unpack(&stored(&cache, &bytes)).await.unwrap_err();
        assert!(matches!(error, Error::Archive { .. }), "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn docker_archives_list_their_tags_in_full() {
    let (_home, cache) = cache();
    let manifest = r#"[{"RepoTags": ["lab.test/a:1", "busybox:1"]}, {"RepoTags": null}]"#;
    let plain = tar(&[("1/manifest.json", "layer"), ("./manifest.json", manifest)]);
    for bytes in [gzip(&plain), plain] {
        let archive = stored(&cache, &bytes);
        let expected = ["docker.io/library/busybox:1", "lab.test/a:1"];
        assert_eq!(image_names(&archive).await.unwrap(), expected);
        assert_eq!(cache.image_names(&archive).await.unwrap(), expected);
        fs::remove_file(&archive.path).unwrap();
        assert_eq!(cache.image_names(&archive).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn an_oci_index_outranks_a_docker_manifest() {
    let (_home, cache) = cache();
    let (own, standard) = ("io.containerd.image.name", "org.opencontainers.image.ref.name");
    let index = json!({"manifests": [
        {"annotations": {own: "lab.test/a:1", standard: "other:1"}},
        {"annotations": {standard: "b:2"}},
        {"annotations": {standard: "latest"}},
        {},
    ]});
    let bytes = tar(&[
        ("index.json", &index.to_string()),
        ("manifest.json", r#"[{"RepoTags": ["c:3"]}]"#),
        ("oci-layout", r#"{"imageLayoutVersion": "1.0.0"}"#),
    ]);
    assert_eq!(image_names(&stored(&cache, &bytes)).await.unwrap(), ["b:2", "lab.test/a:1"]);
}

#[tokio::test]
async fn archives_without_named_images_are_refused() {
    let (_home, cache) = cache();
    for (bytes, cause) in [
        (tar(&[("manifest.json", "[{}]")]), "has no tagged image"),
        (tar(&[("manifest.json", "[{")]), "cannot read"),
        (tar(&[("tool", "x")]), "no index.json or manifest.json"),
        (header("index.json", EntryType::Regular, 5 << 20).as_bytes().to_vec(), "exceeds 4 MiB"),
        (Vec::new(), "cannot read"),
    ] {
        let error = image_names(&stored(&cache, &bytes)).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn short_references_are_spelt_out() {
    for (short, full) in [
        ("busybox", "docker.io/library/busybox:latest"),
        ("calico/node:v3", "docker.io/calico/node:v3"),
        ("index.docker.io/busybox:1", "docker.io/library/busybox:1"),
        ("localhost/a", "localhost/a:latest"),
        ("mirror:5000/a", "mirror:5000/a:latest"),
        ("mirror:5000/a:1@sha256:00", "mirror:5000/a@sha256:00"),
    ] {
        assert_eq!(crate::k8s::image::normalise(short), full);
    }
}
