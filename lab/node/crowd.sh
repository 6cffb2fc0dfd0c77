# shellcheck shell=bash
# Runs on a node, with the arguments SUBNET and COUNT. Starts machines that are no more than an sshd
# with an address, a host name and a machine ID. They share the node's disk and systemd.
set -eu
sysctl -qw net.ipv4.ip_forward=1
ip link add crowd up type bridge
ip address add "$1.1/24" dev crowd
mkdir /run/crowd

for ((number = 2; number < $2 + 2; number++)); do
  tr -d - < /proc/sys/kernel/random/uuid > "/run/crowd/$number"
  unshare --net --uts --mount bash -ec "
    hostname bare-$number
    mount --bind /run/crowd/$number /etc/machine-id
    ip link add eth0 type veth peer name m$number netns 1
    ip link set lo up
    ip link set eth0 up
    ip address add $1.$number/24 dev eth0
    ip route add default via $1.1
    /usr/sbin/sshd -o PidFile=none" < /dev/null
  ip link set "m$number" master crowd up
done
