#!/usr/bin/env bash
# Usage: site.sh prepare FOLDER | site.sh push ARTIFACTS REGISTRY
# Sets up Debian's docker-registry and a file tree, and fills the registry with the lab's images.
set -euo pipefail

prepare() {
  cd "$1"
  apt-get download docker-registry || { apt-get update && apt-get download docker-registry; }
  dpkg-deb -x docker-registry_*.deb package
  # The password is `s3cret`.
  perl -e 'print "me:", crypt("s3cret", q($2y$04$) . "." x 22), "\n"' > htpasswd
  cat > registry.yml << END
version: 0.1
log: {level: warn}
storage: {filesystem: {rootdirectory: $1/registry}}
http: {addr: ":5000"}
auth: {htpasswd: {realm: lab, path: $1/htpasswd}}
END
  # A release that is in no table, with its published digest.
  local release=files/github.com/containerd/nerdctl/releases/download/v9.9.9
  mkdir -p "$release"
  printf '#!/bin/sh\necho a stand-in\n' > nerdctl
  tar -czf "$release/nerdctl-9.9.9-linux-amd64.tar.gz" nerdctl
  (cd "$release" && sha256sum ./*.tar.gz > SHA256SUMS)
}

request() { curl --silent --show-error --fail --noproxy '*' --user me:s3cret "$@"; }

# descriptor FILE TYPE: without its braces
descriptor() {
  printf '"mediaType":"application/vnd.oci.image.%s","size":%s,"digest":"%s"' "$2" "$(stat -c %s "$1")" "$(digest "$1")"
}

digest() { echo "sha256:$(sha256sum < "$1" | cut -c1-64)"; }

# Each image goes under an index, as upstream's do.
push() {
  local archive image repository blob upload
  cd "$(mktemp -d)"
  trap 'rm -r "$PWD"' EXIT
  for archive in "$1"/images/*.tar; do
    tar -xf "$archive"
    image=$(sed 's/.*"RepoTags":\["\([^"]*\)".*/\1/' manifest.json)
    mv "$(jq -r '.[0].Config' manifest.json)" config.json
    mv "$(jq -r '.[0].Layers[0]' manifest.json)" layer.tar
    repository=$2/v2/${image%:*}
    for blob in config.json layer.tar; do
      upload=$(request -X POST --write-out '%header{location}' "$repository/blobs/uploads/")
      request --upload-file "$blob" "$upload&digest=$(digest "$blob")"
    done
    echo "{\"schemaVersion\":2,\"config\":{$(descriptor config.json config.v1+json)},
      \"layers\":[{$(descriptor layer.tar layer.v1.tar)}]}" > manifest
    request -H 'Content-Type: application/vnd.oci.image.manifest.v1+json' --upload-file manifest \
      "$repository/manifests/$(digest manifest)"
    echo "{\"schemaVersion\":2,\"manifests\":[{$(descriptor manifest manifest.v1+json),
      \"platform\":{\"os\":\"linux\",\"architecture\":\"amd64\"}}]}" > index
    request -H 'Content-Type: application/vnd.oci.image.index.v1+json' --upload-file index \
      "$repository/manifests/${image##*:}"
  done
}

case $1 in
  prepare) prepare "$2" ;;
  push) push "$2" "$3" ;;
esac
