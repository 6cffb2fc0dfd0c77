# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# The VIP: hands it over, or keeps it, without failing a request.

# hold_connections --insert|--delete: a client whose SYN is dropped sends it again a second later.
hold_connections() {
  for filter in iptables ip6tables; do
    "$filter" --wait "$1" INPUT --protocol tcp --dport "${endpoint_url##*:}" --syn --jump DROP || true
  done
} 2>/dev/null

# Moving the VIP resets its connections. So those under way get time to end, and new ones wait for
# the next holder.
give_up_vip() (
  trap 'hold_connections --delete' EXIT
  trap 'exit 143' HUP INT TERM
  hold_connections --insert
  sleep 1.5
  retire_service keepalived
)

# A reload with another router ID or source address makes keepalived drop the VIP for an election.
# A copy on the loopback interface keeps the connections meanwhile. It expires if the run is killed.
pin_vip() { ip address replace "$1" dev lo valid_lft 30 preferred_lft 30; }

unpin_vip() {
  vip=$1
  await_for 20 "keepalived did not take the VIP again" \
    'ip -oneline address show to "$vip" | grep -qv "^[0-9]*: lo "' false "journal keepalived"
  ip address flush dev lo to "$vip"
}
