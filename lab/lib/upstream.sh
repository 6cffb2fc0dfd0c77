# shellcheck shell=bash
# A stand-in for upstream's servers, on the gateway: their names, HTTPS under a lab CA, and a registry.

UPSTREAM_SITES=(dl.k8s.io cdn.dl.k8s.io github.com release-assets.githubusercontent.com raw.githubusercontent.com get.helm.sh)
UPSTREAM_REGISTRIES=(registry.k8s.io quay.io ghcr.io registry-1.docker.io lab.test)

# They are unpacked with their libraries, as installing them would start services on the host.
build_servers() {
  open_suite bookworm "$HOST_KEYRING"
  suite_apt install --download-only nginx dnsmasq-base docker-registry skopeo
  unpack_debs . apt/archives/*.deb
  rm -rf apt
}

# Sets LOADER to the words that run a program of build_servers with its own libraries.
choose_loader() {
  local libraries=lib/x86_64-linux-gnu
  LOADER=("$1/$libraries/ld-linux-x86-64.so.2" --library-path "$1/$libraries:$1/usr/$libraries")
}

# registry_config STORAGE ADDRESS
registry_config() {
  cat << END
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: $1}, maintenance: {uploadpurging: {enabled: false}}}
http: {addr: "$2", relativeurls: true}
END
}

# build_registry SERVERS CHECKSUMS: the storage of a registry with the image archives of a checksum list
build_registry() {
  registry_config "$PWD/storage" 127.0.0.1:5000 > config.yml
  # The registry has a network of its own, and ends with its PID namespace.
  unshare --net --pid --fork --kill-child bash -ec "$(declare -f wait_until choose_loader push_images); push_images \"\$@\"" push "$@"
}

# One registry serves all names, so each image goes below the host that is asked for it.
push_images() {
  local archive image
  ip link set lo up
  choose_loader "$1"
  "${LOADER[@]}" "$1/usr/bin/docker-registry" serve config.yml &> log &
  wait_until 30 curl --silent --fail --noproxy '*' --output /dev/null http://127.0.0.1:5000/v2/
  while read -r _ archive; do
    image=$(tar -xOf "$archive" manifest.json | jq -r '.[0].RepoTags[0]')
    "${LOADER[@]}" "$1/usr/bin/skopeo" --insecure-policy copy --quiet --dest-tls-verify=false --dest-compress-level 1 \
      "docker-archive:$archive" "docker://127.0.0.1:5000/${image/#docker.io/registry-1.docker.io}"
  done <<< "$2"
}

# Sets SERVERS and REGISTRY to directories in the cache.
prepare_upstream() {
  local extra=()
  install_packages curl jq openssl
  [[ ! ${LAB_IMAGES:-} ]] || mapfile -t extra < <(find "$(realpath "$LAB_IMAGES")" -maxdepth 1 -name '*.tar' | sort)
  SERVERS=$(cached servers)
  REGISTRY=$(cached registry "$SERVERS" "$(
    sed -n "s| images/| $ARTIFACTS/images/|p" "$ARTIFACTS/SHA256SUMS"
    ((${#extra[@]} == 0)) || sha256sum "${extra[@]}"
  )")
}

artifact_version() { sed -n "s/^$1_version: //p" "$ARTIFACTS/versions"; }

# publish ARTIFACT URL DIGEST_FILE: with a line of sha256sum's beside it
publish() {
  local checksum
  checksum=$(artifact_checksum "$1")
  mkdir -p "files/${2%/*}"
  ln -s "$ARTIFACTS/$1" "files/$2"
  echo "${checksum#sha256:}  ${2##*/}" > "files/${2%/*}/$3"
}

publish_artifacts() {
  local name file version releases=releases/download
  for name in kubeadm kubelet kubectl; do
    file=dl.k8s.io/release/v$(artifact_version kube)/bin/linux/amd64/$name
    publish "$name" "$file" "$name.sha256"
    # Kubernetes publishes the digest alone.
    truncate -s 64 "files/$file.sha256"
  done
  version=$(artifact_version containerd) && file=containerd-$version-linux-amd64.tar.gz
  publish containerd.tar.gz "github.com/containerd/containerd/$releases/v$version/$file" "$file.sha256sum"
  version=$(artifact_version cni) && file=cni-plugins-linux-amd64-v$version.tgz
  publish cni-plugins.tar.gz "github.com/containernetworking/plugins/$releases/v$version/$file" "$file.sha256"
  version=$(artifact_version etcd)
  publish etcd.tar.gz "github.com/etcd-io/etcd/$releases/v$version/etcd-v$version-linux-amd64.tar.gz" SHA256SUMS
  publish runc "github.com/opencontainers/runc/$releases/v$(artifact_version runc)/runc.amd64" runc.sha256sum
  [[ ! ${LAB_FILES_REPO:-} ]] || cp -Rsf "$(realpath "$LAB_FILES_REPO")/." files/
}

issue_certificates() {
  local names key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365)
  printf -v names 'DNS:%s,' "${UPSTREAM_SITES[@]}" "${UPSTREAM_REGISTRIES[@]}"
  openssl req -x509 "${key[@]}" -subj '/CN=bootstrap lab CA' -keyout ca.key -out ca.crt
  openssl req -x509 "${key[@]}" -subj /CN=upstream -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:false -addext extendedKeyUsage=serverAuth -addext "subjectAltName=${names%,}"
  rm ca.key
} 2> openssl.log

start_upstream() (
  local name
  mkdir "$RUN/upstream"
  cd "$RUN/upstream" || exit
  publish_artifacts
  issue_certificates
  for name in "${UPSTREAM_SITES[@]}" "${UPSTREAM_REGISTRIES[@]}"; do echo "$GATEWAY $name"; done > names
  cat /etc/hosts names > hosts
  echo "lab:$(openssl passwd -5 s3cret)" > htpasswd
  registry_config "$REGISTRY/storage" 127.0.0.1:5000 > registry.yml
  sed "s/@ADDRESS@/$GATEWAY/; s/@REGISTRIES@/${UPSTREAM_REGISTRIES[*]}/" "$LAB_SOURCE/upstream.conf" > nginx.conf

  choose_loader "$SERVERS"
  local run=(nsenter --net="$RUN/netns" "${LOADER[@]}")
  start_helper registry "${run[@]}" "$SERVERS/usr/bin/docker-registry" serve registry.yml
  start_helper nginx "${run[@]}" "$SERVERS/usr/sbin/nginx" -e stderr -p "$PWD" -c nginx.conf
  # It knows these names and no other, and asks nobody.
  start_helper dnsmasq "${run[@]}" "$SERVERS/usr/sbin/dnsmasq" --no-daemon --conf-file=/dev/null --no-resolv \
    --no-hosts --addn-hosts="$PWD/names" --local=/#/ --bind-interfaces --listen-address="$GATEWAY"
  wait_until 30 on_bridge curl --silent --fail --noproxy '*' --cacert ca.crt --output /dev/null \
    --resolve "registry.k8s.io:443:$GATEWAY" https://registry.k8s.io/v2/ ||
    die "the stand-in for upstream does not answer:"$'\n'"$(tail "$RUN"/helpers/*)"
)
