# shellcheck shell=sh
# Receivers of streams on standard input.
set -e

# stage_program PATH SIZE: puts the next SIZE bytes beside PATH. A cut connection looks like the end
# of the input, so the size is checked.
stage_program() {
  staged=${1%/*}/.${1##*/}.bootstrap-new
  mkdir -p "${1%/*}"
  rm -f "$staged"
  if ! (umask 077 && exec dd bs=256K count="$2" iflag=count_bytes,fullblock status=none >"$staged") ||
    [ "$(stat -c %s "$staged")" != "$2" ]; then
    rm -f "$staged"
    echo "$1 was truncated in transit" >&2
    exit 1
  fi
  chmod 755 "$staged"
}

# import_images CTR SOCKET SNAPSHOTTER RECEIPT IMAGE...
import_images() {
  # containerd unpacks an image when a pod first needs it. Only a running node cannot afford that wait.
  if systemctl --quiet is-active kubelet; then unpack=; else unpack=--no-unpack; fi
  "$1" --address "$2" --namespace k8s.io images import --local --snapshotter "$3" $unpack -
  receipt=$4
  shift 4
  mkdir -p "${receipt%/*}"
  printf '%s\n' "$@" >"$receipt.new"
  mv -f "$receipt.new" "$receipt"
}
