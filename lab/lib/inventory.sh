# shellcheck shell=bash
# The shapes of a lab, and the inventory that describes one.

# Sets NODES, and the members of each group.
# shellcheck disable=SC2034
choose_shape() {
  TRIXIE_NODES=() OLD_CONTAINERD_NODES=()
  case $1 in
    single | stock) CONTROL_PLANE=(cp1) WORKERS=(cp1) ETCD=(cp1) NODES=(cp1) ;;
    pair) CONTROL_PLANE=(cp1) WORKERS=(cp1 w1) ETCD=(cp1) NODES=(cp1 w1) ;;
    ha) CONTROL_PLANE=(cp{1..3}) WORKERS=(w1 w2) ETCD=(cp{1..3}) NODES=(cp{1..3} w1 w2) ;;
    external) CONTROL_PLANE=(cp1 cp2) WORKERS=(w1) ETCD=(etcd{1..3}) NODES=(etcd{1..3} cp1 cp2 w1) ;;
    mixed) choose_shape ha && TRIXIE_NODES=(cp2 w2) OLD_CONTAINERD_NODES=(cp2 w1) ;;
    *) die "unknown shape '$1'; the shapes are single, pair, ha, external, mixed and stock" ;;
  esac
}

artifact_checksum() { awk -v file="$1" '$2 == file { print "sha256:" $1 }' "$ARTIFACTS/SHA256SUMS"; }

artifact_url() { echo "file://$(realpath "$ARTIFACTS")/$1"; }

# download URL_VARIABLE CHECKSUM_VARIABLE FILE
download() {
  echo "    $1: $(artifact_url "$3")"
  echo "    $2: $(artifact_checksum "$3")"
}

built_images() {
  local name
  for name; do
    echo "- url: $(artifact_url "images/$name.tar")"
    echo "  checksum: $(artifact_checksum "images/$name.tar")"
  done
}

extra_images() {
  local file
  [[ ${LAB_IMAGES:-} ]] || return 0
  for file in "$(realpath "$LAB_IMAGES")"/*.tar; do
    [[ -f $file ]] || continue
    echo "- url: 'file://${file//\'/\'\'}'"
    echo "  checksum: sha256:$(sha256 < "$file")"
  done
}

indent() { sed "s/^/$(printf '%*s' "$1" '')/"; }

group() {
  echo "    $1:"
  echo "      hosts:"
  printf '        %s:\n' "${@:2}"
}

# print_variables ETCD_DEPLOYMENT_TYPE
print_variables() {
  cat << END
    ansible_user: root
    ansible_ssh_private_key_file: $RUN/id_ed25519

    kube_network_plugin: bridge
    kube_proxy_mode: iptables
    enable_nodelocaldns: false
    resolvconf_mode: none
    enable_dns_autoscaler: false
    crictl_enabled: false
    nerdctl_enabled: false
    etcd_deployment_type: $1
END
}

print_downloads() {
  local name
  printf '\n    %s\n' "# The lab's own programs and images."
  indent 4 < "$ARTIFACTS/versions"
  for name in kubeadm kubelet kubectl runc; do download "${name}_download_url" "${name}_binary_checksum" "$name"; done
  download etcd_download_url etcd_binary_checksum etcd.tar.gz
  download containerd_download_url containerd_archive_checksum containerd.tar.gz
  download cni_download_url cni_binary_checksum cni-plugins.tar.gz
  [[ ${HELM:-} ]] || return 0
  echo "    helm_download_url: file://$HELM/helm.tar.gz"
  echo "    helm_archive_checksum: sha256:$(sha256 < "$HELM/helm.tar.gz")"
}

# Only what has to differ from a user's defaults.
print_stock_inventory() {
  local name
  cat << END
all:
  vars:
    ansible_user: ops
    ansible_become: true
    ansible_ssh_private_key_file: $RUN/id_ed25519
    extra_trusted_cas: ["{{ lookup('file', '$RUN/upstream/ca.crt') }}"]

        # User-mode Linux starts processes slowly, and a look starts many.
    ansible_timeout: 60

    # No package has their images or binaries.
    kube_network_plugin: bridge
    enable_nodelocaldns: false
    enable_dns_autoscaler: false
    crictl_enabled: false
    nerdctl_enabled: false
END
  print_downloads | grep -vE '_download_url:|etcd_image_tag:|helm_'
  printf '%s\n' '  hosts:' "    cp1: {ansible_host: $(address_of cp1)}" '  children:'
  for name in kube_control_plane etcd kube_node; do group "$name" cp1; done
}

# print_inventory SHAPE
print_inventory() {
  local node images etcd_type=kubeadm control_images=(kube-{apiserver,controller-manager,scheduler})
  local has_vip=
  if [[ $1 == stock ]]; then
    print_stock_inventory
    return
  fi
  [[ $1 != ha && $1 != external ]] || has_vip=yes
  if [[ $1 == external ]]; then etcd_type=host; else control_images+=(etcd); fi
  images=$(
    built_images pause kube-proxy coredns busybox
    extra_images
  )

  printf '%s\n' all: '  vars:'
  print_variables "$etcd_type"
  [[ ! $has_vip ]] || echo "    loadbalancer_apiserver: {address: $(address_of vip), port: 8443}"
  cat << END

    # The nodes share the host's kernel and limits.
    kubelet_config_extra_args:
      failCgroupV1: false
      imageGCHighThresholdPercent: 100
      evictionHard:
        nodefs.available: "0%"
        nodefs.inodesFree: "0%"
        imagefs.available: "0%"
        imagefs.inodesFree: "0%"
    containerd_extra_runtime_args: {restrict_oom_score_adj: true}
    containerd_limit_open_file_num: $(ulimit -Hn)
    kube_proxy_conntrack_max_per_core: 0
    preflight_skip: [cpus]
END
  print_downloads
  echo "    containerd_image_archives:"
  indent 6 <<< "$images"

  echo "  hosts:"
  for node in "${NODES[@]}"; do
    echo "    $node: {ansible_host: $(address_of "$node"), ip: $(address_of "$node")}"
  done

  echo "  children:"
  group kube_control_plane "${CONTROL_PLANE[@]}"
  echo "      vars:"
  echo "        containerd_image_archives:"
  indent 10 <<< "$images"
  built_images "${control_images[@]}" | indent 10
  group etcd "${ETCD[@]}"
  [[ ! $has_vip ]] || group kube_load_balancer "${CONTROL_PLANE[@]}"
  group kube_node "${WORKERS[@]}"
  ((${#OLD_CONTAINERD_NODES[@]} == 0)) || old_containerd_group "${OLD_CONTAINERD_NODES[@]}"
}
