# shellcheck shell=sh disable=SC2154
# Checks that a new machine can reach the registries. Prints a line only for a definite failure.

# is_stock STORAGE-DIR CONFIG-DIR: whether containerd will have no images, mirrors or proxy but
# the inventory's.
is_stock() {
  for path in "$1"/io.containerd.content.v1.content/blobs/*/* "$2"/certs.d/* \
    /etc/systemd/system/containerd.service.d/*; do
    [ ! -e "$path" ] || return 1
  done
  ! timeout 5 systemctl show-environment 2>/dev/null | grep -qi '^https\{0,1\}_proxy='
}

# try_server HOST PORT. Each address is dialled alone, as one that drops packets must not hide another.
try_server() {
  case $1 in
    *:*) addresses=$1 ;;
    *[!0-9.]*)
      addresses=$(timeout 10 getent ahosts "$1" 2>/dev/null || timeout 10 getent ahosts "$1" 2>/dev/null) || {
        case $? in 2 | 124) say unresolved "$1" "$2" ;; esac
        return 0
      }
      ;;
    *) addresses=$1 ;;
  esac
  causes=$(
    for address in $(echo "$addresses" | cut -d' ' -f1 | sort -u); do try_address "$address" "$2" & done
    wait
  )
  case $causes in '' | *connected*) ;; *) say unreached "$1" "$2" "$(echo "$causes" | sort | tail -n 1)" ;; esac
}

try_address() {
  cause=$(dial "$1" "$2")
  case $cause in 'no answer'*) cause=$(dial "$1" "$2") ;; esac
  echo "${cause:-connected}"
}
