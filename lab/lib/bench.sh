# shellcheck shell=bash
# The benchmarks: each case beside its baseline. docs/figures.md has the method.

OLDER_KUBE_VERSION=1.33.4

# report CASE OURS BASELINE UNIT LIMIT: a ratio over the limit sets MISSED
report() {
  awk -v name="$1" -v ours="$2" -v baseline="$3" -v unit="$4" -v limit="$5" 'BEGIN {
    is_missed = limit != "" && ours / baseline > limit
    verdict = limit == "" ? "" : sprintf("%s %s", is_missed ? "MISSED" : "within", limit)
    printf "%-46s %8.2f %-3s against %8.2f: %5.2f  %s\n", name, ours, unit, baseline, ours / baseline, verdict
    exit is_missed
  }' || MISSED=yes
}

seconds_since() { awk -v start="$1" -v now="$EPOCHREALTIME" 'BEGIN { print now - start }'; }

median() { sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

# traced NAME COMMAND OPTION…
traced() {
  lab exec "$BOOTSTRAP_BINARY" "$2" --yes --trace "$RESULTS/$1.trace.json" "${@:3}" &> "$RESULTS/$1.log" ||
    die "the $2 failed; see $RESULTS/$1.log"
}

# timed_apply NAME OPTION…: prints the seconds until the last node was Ready, and those of the whole run
timed_apply() {
  local start=$EPOCHREALTIME trace=$RESULTS/$1.trace.json
  traced "$1" apply "${@:2}"
  jq -r --argjson whole "$(seconds_since "$start")" '
    def last_end(steps): [steps | select(.dur) | .ts + .dur] | max / 1e6;
    .traceEvents | last_end(.[]) - last_end(.[] | select(.name == "wait until the node is Ready"))
    | "\($whole - .) \($whole)"' "$trace"
}

# race exec|delayed ROUNDS ARGUMENT…: `bootstrap ARGUMENT…` and `ssh true` to all NODES take turns.
# Prints the median seconds of each, and bootstrap's greatest memory in MiB.
race() {
  local node addresses=() times=$RESULTS/race
  for node in "${NODES[@]}"; do addresses+=("$(address_of "$node")"); done
  lab "$1" "$LAB_SOURCE/race" "$2" "$RUN/id_ed25519" "${addresses[*]}" "$BOOTSTRAP_BINARY" "${@:3}" \
    > "$times" 2> "$RESULTS/race.log" || die "a run failed; see $RESULTS/race.log"
  echo "$(cut -d' ' -f1 "$times" | median) $(cut -d' ' -f3 "$times" | median)" \
    "$(($(cut -d' ' -f2 "$times" | sort -n | tail -n 1) / 1024))"
}

bench_cluster() {
  local inventory by_hand worker_by_hand ours
  choose_shape ha
  lab up ha > /dev/null
  by_hand=$(cluster_by_hand)
  lab add w3
  worker_by_hand=$(worker_by_hand w3)

  inventory=$(lab up ha)
  ours=$(timed_apply fresh -i "$inventory")
  report "Fresh ha, until all nodes are Ready" "${ours% *}" "$by_hand" s 0.65
  report "  with DNS and the network check" "${ours#* }" "$by_hand" s ''

  ours=$(race exec 7 apply -i "$inventory")
  report_race "Apply with nothing to do" "$ours" 4
  ours=$(race delayed 3 apply -i "$inventory")
  report_race "  with $DELAY ms of delay each way" "$ours" 6

  lab add w3
  echo "kube_node: {hosts: {w3: {ansible_host: $(address_of w3)}}}" > "$RUN/w3.yml"
  ours=$(timed_apply worker -i "$inventory" -i "$RUN/w3.yml")
  report "Adding a worker, until it is Ready" "${ours% *}" "$worker_by_hand" s 1.2
  report "  with the network check" "${ours#* }" "$worker_by_hand" s ''
}

bench_upgrade() {
  local by_hand start inventory NEWER newer=$RESULTS/newer.yml
  choose_shape ha
  prepare
  # shellcheck disable=SC2034 # for upgrade_by_hand
  NEWER=$ARTIFACTS
  print_inventory ha > "$newer"
  LAB_KUBE_VERSION=$OLDER_KUBE_VERSION lab up ha > /dev/null
  cluster_by_hand > /dev/null
  by_hand cp1 "kubectl --namespace kube-system rollout status deployment/coredns"
  by_hand=$(upgrade_by_hand)

  inventory=$(LAB_KUBE_VERSION=$OLDER_KUBE_VERSION lab up ha)
  timed_apply older -i "$inventory" > /dev/null
  start=$EPOCHREALTIME
  traced upgrade upgrade -i "$newer"
  report "Upgrading ha by one minor version" "$(seconds_since "$start")" "$by_hand" s 0.6
}

# Sets PACKED to a directory with one compressed copy of each artifact, under its own name.
# shellcheck disable=SC2016
pack_artifacts() {
  PACKED=$RESULTS/packed
  mkdir -p "$PACKED/images"
  cp "$RUN"/artifacts/*.tar.gz "$PACKED"
  (cd "$RUN/artifacts" && printf '%s\n' kube* runc versions images/*) |
    xargs --max-procs 0 -I FILE sh -c 'gzip < "$0/$2" > "$1/$2"' "$RUN/artifacts" "$PACKED" FILE
}

sent_mebibytes() { lab exec ip -json -stats link show br0 | jq '.[0].stats64.tx.bytes / 1048576'; }

bench_throttled() {
  local inventory by_hand ours PACKED
  choose_shape ha
  lab up ha > /dev/null
  pack_artifacts
  by_hand=$(with_throttle cluster_by_hand)

  inventory=$(lab up ha)
  ours=$(with_throttle timed_apply throttled -i "$inventory")
  report "Fresh ha behind 100 Mbit/s, until Ready" "${ours% *}" "$by_hand" s 0.4
  report "  its bytes, against one compressed copy" "$(sent_mebibytes)" "$(du -sm "$PACKED" | cut -f1)" MiB 1.5
  rm -r "$PACKED"
}

# report_race CASE "OURS BASELINE MEMORY" LIMIT
report_race() {
  local ours baseline
  read -r ours baseline _ <<< "$2"
  report "$1" "$ours" "$baseline" s "$3"
}

bench_fleet() {
  local index host ours routes=()
  choose_shape ha
  lab up ha > /dev/null
  for index in "${!NODES[@]}"; do
    routes+=("route add $CROWD_SUBNET.$index.0/24 via $(address_of "${NODES[index]}")")
  done
  printf '%s\n' "${routes[@]}" | lab exec ip -batch -
  for index in "${!NODES[@]}"; do
    host=${NODES[index]}
    lab ssh "$host" "bash -s $CROWD_SUBNET.$index $CROWD_SIZE" < "$LAB_SOURCE/node/crowd.sh"
    printf '%s\n' "${routes[@]:0:index}" "${routes[@]:index+1}" | lab ssh "$host" ip -batch -
    echo "$CROWD_SUBNET.$index.* $(cut -d' ' -f1,2 "$RUN/nodes/$host/ssh_host_ed25519_key.pub")" >> "$KNOWN_HOSTS"
  done
  # shellcheck disable=SC2034 # for print_inventory
  CONTROL_PLANE=(m{0..2}) ETCD=(m{0..2}) WORKERS=(m{3..199}) NODES=(m{0..199})
  prepare
  print_inventory crowd > "$RUN/crowd.yml"
  ours=$(race exec 3 plan -i "$RUN/crowd.yml" -e 'bridge_backend=vxlan kube_pods_subnet=10.128.0.0/10')
  grep -q "a new cluster, .* on ${#NODES[@]} nodes\.$" "$RESULTS/race.log" || die "not all were planned; see $RESULTS/race.log"
  report_race "Observing and planning ${#NODES[@]} nodes" "$ours" 3
  report "  its memory" "${ours##* }" 300 MiB 1
}

bench_planning() {
  local state size program=$CHECKOUT/target/release/examples/planning
  for state in bare running; do
    for _ in 1 2 3; do
      for size in 500 5000; do
        env time --format %M --append --output "$RESULTS/$state-$size.kib" "$program" "$size" "$state" \
          >> "$RESULTS/$state-$size.seconds" 2>> "$RESULTS/planning.log"
      done
    done
    set -- "$RESULTS/$state"-{5000,500}
    report "Planning 5,000 $state nodes, against 500" "$(median < "$1.seconds")" "$(median < "$2.seconds")" s 12
    report "  its memory" $(($(median < "$1.kib") / 1024)) $(($(median < "$2.kib") / 1024)) MiB 12
  done
}

command_bench() {
  local group groups=("$@") MISSED=''
  (($#)) || groups=(cluster throttled upgrade fleet planning)
  for group in "${groups[@]}"; do
    [[ $group =~ ^(cluster|throttled|upgrade|fleet|planning)$ ]] || die "the groups of cases are cluster, throttled, upgrade, fleet and planning"
  done
  install_packages jq time
  RESULTS=$LAB_STATE/bench
  rm -rf "$RESULTS"
  mkdir -p "$RESULTS"
  # An empty cache, so that the first apply hashes and unpacks as it would for a new user.
  export BOOTSTRAP_CACHE_DIR=$RESULTS/cache BOOTSTRAP_LOG_DIR=$RESULTS/logs
  for group in "${groups[@]}"; do
    "bench_$group"
    rm -rf "$BOOTSTRAP_CACHE_DIR"
  done
  [[ ${groups[*]} == planning ]] || lab down
  say "the traces and logs are in $RESULTS"
  [[ ! $MISSED ]]
}
