# shellcheck shell=bash
# A bridge in a network namespace with no uplink. The operator's commands run beside it.

SUBNET=10.77.0
GATEWAY=$SUBNET.1
# Behind a router, which knows nothing of pods.
FAR_SUBNET=10.77.1
# The benchmarks' machines m0 to m199, of which each node of `ha` carries a subnet.
CROWD_SUBNET=10.78
CROWD_SIZE=40
# shellcheck disable=SC2034 # milliseconds each way, for `lab delayed`
DELAY=100

address_of() {
  case $1 in
    cp[1-5]) echo "$SUBNET.1${1#cp}" ;;
    w[1-5]) echo "$SUBNET.2${1#w}" ;;
    etcd[1-5]) echo "$SUBNET.3${1#etcd}" ;;
    lb[12]) echo "$SUBNET.4${1#lb}" ;;
    far[12]) echo "$FAR_SUBNET.2${1#far}" ;;
    m[0-9]*) echo "$CROWD_SUBNET.$((${1#m} / CROWD_SIZE)).$((${1#m} % CROWD_SIZE + 2))" ;;
    bastion) echo "$SUBNET.50" ;;
    guest) echo "$SUBNET.60" ;;
    vip) echo "$SUBNET.100" ;;
    *) die "unknown node '$1'; the names are cp1-5, w1-5, etcd1-5, lb1-2, far1-2 and bastion" ;;
  esac
}

on_bridge() { nsenter --net="$RUN/netns" "$@"; }

create_network() {
  touch "$RUN/netns"
  unshare --net="$RUN/netns" true
  on_bridge ip -batch - << END
link set lo up
link add br0 address 02:77:00:00:00:01 up type bridge
address add $GATEWAY/24 dev br0
link add br1 address 02:77:00:00:01:01 up type bridge
address add $FAR_SUBNET.1/24 dev br1
END
  # A lookup, or a packet for the outside, is refused at once instead of timing out.
  on_bridge sysctl -qw net.ipv4.icmp_ratemask=0 net.ipv4.ip_forward=1
}

remove_network() {
  ! mountpoint -q "$RUN/netns" || umount --lazy "$RUN/netns"
}

# Fixed, so that the neighbours' ARP entries still hold after a restart.
mac_of() {
  local subnet host
  IFS=. read -r _ _ subnet host <<< "$(address_of "$1")"
  printf '02:77:00:00:%02x:%02x' "$subnet" "$host"
}

# plug_in NODE: runs in the node's new network namespace, as does configure_link
plug_in() {
  local subnet
  IFS=. read -r _ _ subnet _ <<< "$(address_of "$1")"
  ip link add eth0 address "$(mac_of "$1")" type veth peer name "v-$1" netns "$RUN/netns"
  on_bridge ip link set "v-$1" master "br$subnet" up
}

configure_link() {
  local address
  address=$(address_of "$1")
  ip -batch - << END
link set lo up
link set eth0 up
address add $address/24 dev eth0
route add default via ${address%.*}.1
END
  # A new namespace inherits the host's value.
  sysctl -qw net.ipv4.ip_forward=0
}

unplug() {
  if on_bridge ip link show "v-$1" &> /dev/null; then on_bridge ip link delete "v-$1"; fi
}
