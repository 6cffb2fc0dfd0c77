# shellcheck shell=bash
# Upstream's own binaries and images, by way of `bootstrap bundle`, laid out as artifacts.sh does.

takes_official_artifacts() {
  case ${LAB_ARTIFACTS:-} in
    official) ;;
    packaged) return 1 ;;
    '') ! command -v micromamba > /dev/null ;;
    *) die "LAB_ARTIFACTS is '$LAB_ARTIFACTS'; it may be official or packaged" ;;
  esac
}

# build_official KUBERNETES_VERSION BOOKWORM
build_official() {
  local bootstrap=${BOOTSTRAP_BINARY:-$CHECKOUT/target/release/bootstrap}
  [[ -x $bootstrap ]] || die "the official artifacts need $bootstrap; run: cargo build --release"
  install_packages jq
  cat > inventory.yml << END
all:
  vars:
    kube_version: $1
    kube_network_plugin: bridge
    etcd_deployment_type: kubeadm
    enable_nodelocaldns: false
    enable_dns_autoscaler: false
    crictl_enabled: false
    nerdctl_enabled: false
  children:
    kube_control_plane: {hosts: {cp1: }}
    kube_node: {hosts: {cp1: }}
    etcd: {hosts: {cp1: }}
END
  BOOTSTRAP_CACHE_DIR=$LAB_CACHE/downloads "$bootstrap" bundle -i inventory.yml --out bundle.tar
  unpack_bundle bundle.tar
  rm -rf inventory.yml bundle.tar "$LAB_CACHE/downloads"
  add_programs "$2" "$2/bin/busybox"
  seal_image busybox lab.test/busybox:1 /usr/local/bin/busybox
  sha256sum kube{adm,let,ctl} runc ./*.tar.gz images/* | sed 's| \./| |' > SHA256SUMS
}

# unpack_bundle FILE: into the current directory
unpack_bundle() {
  local digest name detail file
  mkdir bundle images
  tar -xf "$1" -C bundle
  jq -r '.files | to_entries[] | "\(.key) \(.value.label)"' bundle/index-*.json > bundle/list
  while read -r digest name detail; do
    case $name in
      image) file=${detail##*/} && file=images/${file%:*}.tar ;;
      containerd | etcd) file=$name.tar.gz ;;
      cni) file=cni-plugins.tar.gz ;;
      *) file=$name ;;
    esac
    mv "bundle/sha256/$digest" "$file"
    case $name in
      kubelet) echo "kube_version: $detail" ;;
      containerd | etcd | cni | runc) echo "${name}_version: $detail" ;;
    esac
  done < bundle/list | sort > versions
  rm -r bundle
}
