# shellcheck shell=bash
# One-layer container images, packed from binaries. Each is gathered in ./layer.

# pack_images BOOKWORM HELPERS KUBERNETES_VERSION ETCD_VERSION: from ./bin into ./images
pack_images() {
  local bookworm=$1 helpers=$2 kube=$3 etcd=$4 name
  mkdir images
  for name in kube-apiserver kube-controller-manager kube-scheduler; do
    add_programs "$bookworm" "bin/$name"
    seal_image "$name" "registry.k8s.io/$name:v$kube"
  done

  add_programs "$bookworm" bin/kube-proxy "$bookworm"/usr/sbin/{xtables-nft-multi,nft,conntrack,ipset} "$bookworm/bin/kmod"
  # Without it, the nftables mode does not clean up after the ipvs mode.
  ln -s kmod layer/usr/local/bin/modprobe
  # Without it, ipset refuses the entries that the ipvs mode needs.
  install -D -m 644 "$bookworm/etc/protocols" layer/etc/protocols
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "layer/usr/local/bin/$name"; done
  local extensions=usr/lib/x86_64-linux-gnu/xtables
  mkdir -p "layer/$extensions"
  cp -a "$bookworm/$extensions/." "layer/$extensions"
  add_libraries "$bookworm" "layer/$extensions"/*.so
  seal_image kube-proxy "registry.k8s.io/kube-proxy:v$kube"

  add_programs "$bookworm" bin/{etcd,etcdctl,etcdutl}
  seal_image etcd "registry.k8s.io/etcd:$etcd-0"

  add_programs "$bookworm" bin/coredns
  seal_image coredns registry.k8s.io/coredns/coredns:v1.8.4 /usr/local/bin/coredns

  add_programs "$bookworm" "$bookworm/bin/busybox"
  seal_image busybox lab.test/busybox:1 /usr/local/bin/busybox

  install -D "$helpers/pause" layer/pause
  seal_image pause "registry.k8s.io/pause:$(pause_tag "$kube")" /pause
}

# add_programs BOOKWORM FILE…
add_programs() {
  install -D -t layer/usr/local/bin "${@:2}"
  install -d -m 1777 layer/tmp
  add_libraries "$@"
}

# add_libraries BOOKWORM FILE…: the shared libraries that the files need, and their loader
add_libraries() {
  local library found folder=lib/x86_64-linux-gnu
  # A program may ask for the loader and name no library; libc brings the loader with it.
  for library in $(readelf -dl "${@:2}" 2> /dev/null |
    sed -n -e 's/.*(NEEDED).*\[\(.*\)\]/\1/p' -e 's/.*program interpreter.*/libc.so.6/p' | sort -u); do
    [[ ! -e layer/$folder/$library ]] || continue
    found=$1/$folder/$library
    [[ -e $found ]] || found=$1/usr/$folder/$library
    install -D "$found" "layer/$folder/$library"
    mkdir -p layer/lib64
    ln -sf "/$folder/ld-linux-x86-64.so.2" layer/lib64/
    add_libraries "$1" "$found"
  done
}

# seal_image NAME REFERENCE [ENTRYPOINT]: ./layer as an archive for `ctr images import`
# The members are named after their digests, as upstream's are: containerd takes a lock on each name.
seal_image() {
  local layer config
  reproducible_tar -C layer . > layer.tar
  layer=$(sha256 < layer.tar)
  printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/local/bin"],"Entrypoint":[%s]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "${3:+\"$3\"}" "$layer" > config.json
  config=$(sha256 < config.json)
  mv layer.tar "$layer.tar"
  mv config.json "$config.json"
  printf '[{"Config":"%s.json","RepoTags":["%s"],"Layers":["%s.tar"]}]' "$config" "$2" "$layer" > manifest.json
  reproducible_tar manifest.json "$config.json" "$layer.tar" > "images/$1.tar"
  rm -r layer "$layer.tar" "$config.json" manifest.json
}
