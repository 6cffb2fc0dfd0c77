//! References to container images.

use semver::Version;

/// Expands Docker's short forms: `busybox` is `docker.io/library/busybox:latest`.
pub fn normalise(reference: &str) -> String {
    let is_registry = |first: &str| {
        first == "localhost" || first.contains(['.', ':']) || first.contains(char::is_uppercase)
    };
    let (registry, path) = match reference.split_once('/') {
        Some(("index.docker.io", path)) => ("docker.io", path),
        Some((first, path)) if is_registry(first) => (first, path),
        _ => ("docker.io", reference),
    };
    let library = if registry == "docker.io" && !path.contains('/') { "library/" } else { "" };
    match path.split_once('@') {
        Some((tagged, digest)) => {
            let name = tagged.split_once(':').map_or(tagged, |(name, _tag)| name);
            format!("{registry}/{library}{name}@{digest}")
        }
        None if path.contains(':') => format!("{registry}/{library}{path}"),
        None => format!("{registry}/{library}{path}:latest"),
    }
}

/// The repository, and the tag or digest with its separator. A colon before the last slash belongs
/// to the registry's port.
pub(crate) fn split(reference: &str) -> (&str, &str) {
    let name = reference.rfind('/').unwrap_or(0);
    reference.split_at(reference[name..].find([':', '@']).map_or(reference.len(), |end| name + end))
}

/// The version in an image's tag: 3.5.30 for `registry.k8s.io/etcd:3.5.30-0`.
pub fn version(reference: &str) -> Option<Version> {
    let (_, tag) = reference.split('@').next()?.rsplit_once(':')?;
    tag.trim_start_matches('v').split(['-', '_']).next()?.parse().ok()
}

/// The version of the first image in a static pod manifest.
pub fn version_in(manifest: &str) -> Option<Version> {
    version(manifest.lines().find_map(|line| line.trim().strip_prefix("image: "))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_gives_the_version() {
        for image in ["example.com:5000/etcd:3.5.30-0", "etcd:v3.5.30@sha256:00"] {
            assert_eq!(version(image), Some(Version::new(3, 5, 30)));
        }
        assert_eq!(version("example.com:5000/etcd"), None);
    }
}
