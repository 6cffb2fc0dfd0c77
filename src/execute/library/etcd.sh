# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# etcd's membership and leadership, through this node's member.

# Each line: ID, status, name, peer URL, client URL and whether it is a learner.
members() { local_etcd member list | sed 's/, /,/g'; }
member_id() { members | grep -F ",$1," | cut -d, -f1; }

explain_peers() {
  for peer in $etcd_peers; do
    cause=$(dial "$peer" 2380)
    [ -z "$cause" ] ||
      echo "$node_name cannot reach etcd's peer port 2380 at $peer ($cause). If etcd runs there, a firewall is in the way."
  done
}

# A member that has just come back needs a moment, so this is no single look.
require_members() {
  await_for 20 "another etcd member is down, so this one is left running" "etcd_answers --cluster" false :
}

hand_over_leadership() {
  [ "$(local_etcd endpoint status | cut -d, -f2- | tr -d ' ' | tr , '\n' | grep -m1 -xE 'true|false')" = true ] || return 0
  successors=$(members | grep -vF ",$etcd_peer_url," | grep ',false$' | cut -d, -f1)
  for successor in $successors; do
    if local_etcd move-leader "$successor" 2>"$scratch/errors"; then return; fi
  done
  [ -z "$successors" ] || fail "no other member takes over etcd's leadership: $(tail -n 1 "$scratch/errors")"
}

# The newest three stay.
snapshot_etcd() {
  make_directory "$state_dir/snapshots" 0700
  snapshot=$state_dir/snapshots/$(date -u +%Y%m%dT%H%M%S.%3NZ).db
  save_snapshot "$snapshot"
  find "$state_dir/snapshots" -name '*.db' | sort | head -n -3 | xargs -r rm
}

# etcd refuses a change until its members have been connected for five seconds, and a promotion
# until the learner has caught up. An answer may be lost too, so each try looks first.
remove_member() {
  id=$1
  await "etcd does not remove the member" \
    'list=$(local_etcd member list) && { ! echo "$list" | grep -q "^0*$id," || local_etcd member remove "$id"; }' false :
}

add_learner() {
  name=$1 url=$2
  await "etcd does not add the learner" \
    '[ -n "$(member_id "$url")" ] || local_etcd member add "$name" --learner --peer-urls "$url"' false :
}

promote_learner() {
  url=$1
  await "etcd does not promote the learner at $url" \
    'members | grep -F ",$url," | grep -q ",false$" || local_etcd member promote "$(member_id "$url")"' false "members; explain_peers"
}
