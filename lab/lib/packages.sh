# shellcheck shell=bash
# Programs from Debian and conda-forge. The host's own apt sources and lists are not used.

HOST_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# open_suite SUITE KEYRING [DPKG_STATUS]: a private apt in ./apt, for suite_apt
open_suite() {
  rm -rf apt
  mkdir -p apt/{lists,archives}/partial apt/empty
  cat "${3:-/dev/null}" > apt/status
  echo "deb [arch=amd64 signed-by=$2] $LAB_DEBIAN_MIRROR $1 main" > apt/sources.list
  suite_apt update --error-on=any
}

suite_apt() {
  apt-get -qq -y -o Dir::State::Lists="$PWD/apt/lists" -o Dir::State::Status="$PWD/apt/status" \
    -o Dir::State::extended_states="$PWD/apt/extended_states" -o Dir::Cache="$PWD/apt" \
    -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts="$PWD/apt/empty" \
    -o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts="$PWD/apt/empty" \
    -o APT::Install-Recommends=false -o APT::Sandbox::User=root -o Acquire::Languages=none \
    -o Acquire::Retries=3 "$@"
}

# unpack_debs FOLDER FILE…: unpacks the files and deletes them
unpack_debs() {
  local file
  for file in "${@:2}"; do
    dpkg-deb -x "$file" "$1"
    rm "$file"
  done
}

# take_keyring SUITE KEYRING: a release's signed keyring package also has the next release's keys
take_keyring() {
  open_suite "$1" "$2"
  suite_apt download debian-archive-keyring
  unpack_debs package ./*.deb
  cp -L package/usr/share/keyrings/debian-archive-keyring.gpg keyring.gpg
  rm -rf apt package
}

# The host may know neither trixie's keys nor forky's.
build_keyring() { take_keyring bookworm "$HOST_KEYRING"; }
build_forky_keyring() { take_keyring trixie "$1/keyring.gpg"; }

# build_forky KEYRING: only forky has an etcd that kubeadm accepts
build_forky() {
  open_suite forky "$1/keyring.gpg"
  suite_apt download containerd etcd-server etcd-client
  unpack_debs . ./*.deb
  rm -rf apt
}

# What goes into images, and runc, with their libraries.
build_bookworm() {
  open_suite bookworm "$HOST_KEYRING"
  suite_apt install --download-only iptables nftables conntrack ipset kmod netbase runc busybox-static
  unpack_debs . apt/archives/*.deb
  rm -rf apt
}

build_helm() {
  MAMBA_ROOT_PREFIX=$PWD/mamba micromamba create -q -y -p "$PWD/env" --override-channels -c conda-forge kubernetes-helm=4.2.0
  reproducible_tar -C env/bin helm | gzip -n1 > helm.tar.gz
  rm -rf env mamba
}

# build_conda KUBERNETES_VERSION
build_conda() {
  command -v micromamba > /dev/null ||
    die "micromamba is not on PATH; the lab takes Kubernetes from conda-forge. See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  MAMBA_ROOT_PREFIX=$PWD/mamba micromamba create -q -y -p "$PWD/env" --override-channels -c conda-forge \
    "kubernetes-server=$1" "kubernetes-node=$1" "kubernetes-client=$1" coredns=1.8.4 cni-plugins=1.3.0
  cp -L env/bin/{kubeadm,kubelet,kubectl,kube-apiserver,kube-controller-manager,kube-scheduler,kube-proxy,coredns} \
    env/lib/cni/{bridge,host-local,loopback,portmap} .
  rm -rf env mamba
}
