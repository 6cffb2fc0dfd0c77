# shellcheck shell=bash
# What the product would download: binaries and archives in upstream's layout.

# build_helpers DIGEST_OF_SOURCES
build_helpers() {
  local name
  for name in confine pause; do
    gcc -Os -Wall -static -s -o "$name" "$LAB_SOURCE/src/$name.c"
  done
}

# build_artifacts CONDA FORKY BOOKWORM HELPERS
build_artifacts() {
  local conda=$1 forky=$2 bookworm=$3 helpers=$4 file kube etcd
  mkdir bin
  for file in "$conda"/* "$forky"/usr/bin/{containerd,containerd-shim-runc-v2,ctr,etcd,etcdctl,etcdutl} \
    "$bookworm/usr/sbin/runc"; do
    # strip refuses conda-forge's Kubernetes binaries, which have no symbols anyway.
    if [[ $(readelf -S "$file" 2> /dev/null) == *.symtab* ]]; then
      strip -o "bin/${file##*/}" "$file"
    else
      install "$file" bin/
    fi
  done
  kube=$(version_of bin/kubeadm version -o short)
  etcd=$(version_of bin/etcd --version)
  cat > versions << END
kube_version: $kube
etcd_version: $etcd
etcd_image_tag: $etcd-0
containerd_version: $(version_of bin/containerd --version)
runc_version: $(version_of bin/runc --version)
cni_version: 1.3.0
coredns_version: 1.8.4
pod_infra_version: "$(pause_tag "$kube")"
END

  cp bin/{kubeadm,kubelet,kubectl,runc} .
  reproducible_tar bin/{containerd,containerd-shim-runc-v2,ctr} | gzip -n3 > containerd.tar.gz
  reproducible_tar -C bin ./bridge ./host-local ./loopback ./portmap | gzip -n3 > cni-plugins.tar.gz
  reproducible_tar -C bin --transform "s|^|etcd-v$etcd-linux-amd64/|" etcd etcdctl etcdutl | gzip -n3 > etcd.tar.gz
  pack_images "$bookworm" "$helpers" "$kube" "$etcd"
  rm -r bin
  sha256sum kube{adm,let,ctl} runc ./*.tar.gz images/* | sed 's| \./| |' > SHA256SUMS
}

version_of() { "$@" | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p; }

pause_tag() { bin/kubeadm config images list --kubernetes-version "v$1" | sed -n 's|.*/pause:||p'; }

reproducible_tar() { tar --create --format=gnu --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$@"; }
