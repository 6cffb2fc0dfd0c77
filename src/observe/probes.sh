# shellcheck shell=sh disable=SC2154
# Each probe prints tab-separated lines about what it finds, and changes nothing outside $scratch.

# Slow probes run side by side; `finish` prints what they found.
jobs_started=0 job_pids=
aside() {
  jobs_started=$((jobs_started + 1))
  "$@" >"$scratch/job.$jobs_started" 2>/dev/null &
  job_pids="$job_pids $!"
}
finish() {
  wait
  cat /dev/null "$scratch"/job.* 2>/dev/null
  say now "$(date +%s.%6N)"
}

# A server that has no etcd, or loses it meanwhile, would let every request run into its time-out.
# shellcheck disable=SC2086
finish_asking_api() {
  {
    while sleep 2 && kube --request-timeout 10s get --raw /readyz/etcd; do :; done
    kill $job_pids
  } >/dev/null 2>&1 &
  [ -z "$job_pids" ] || wait $job_pids
  kill $! 2>/dev/null
  finish
}

metadata_format='%a %u %g %.6Y'

probe_files() {
  stat -L --printf "$metadata_format %s %n\n" "$@" 2>/dev/null | while read -r mode user group modified size path; do
    if [ -d "$path" ]; then
      say directory "$path" "$mode $user $group $modified"
    elif [ -f "$path" ] && [ "$size" -gt 4194304 ]; then
      say large "$path" "$mode $user $group $modified" "$(digest "$path")"
    elif [ -f "$path" ]; then
      printf 'file\t%s\t%s\t' "$path" "$mode $user $group $modified"
      encode "$path"
      echo
    fi
  done
}

# Hashes a program only if its fingerprint is no longer the one in the receipt.
probe_receipt() {
  [ -f "$state_dir/artifacts/$1" ] || return 0
  {
    read -r _ source && say receipt "$1" "$source"
    while read -r sum known path; do
      if [ ! -f "$path" ]; then
        say program "$1" "$path" false ""
        continue
      fi
      found=$(stat -L -c "$fingerprint_format $metadata_format" "$path") intact=true
      [ "${found%% *}" = "$known" ] || [ "$(digest "$path")" = "$sum" ] || intact=false
      say program "$1" "$path" "$intact" "${found#* }"
    done
  } <"$state_dir/artifacts/$1"
}

# While containerd is down, the receipts are all there is to go by.
probe_images() {
  containerd_ctl images ls --quiet >"$scratch/images" && asked=true || asked=false
  for archive; do
    [ -f "$state_dir/images/$archive" ] || continue
    if ! "$asked" || ! grep -qvxFf "$scratch/images" "$state_dir/images/$archive"; then say images "$archive"; fi
  done
}

# shellcheck disable=SC2016
probe_packages() {
  if [ "$package_manager" = apt ]; then
    dpkg-query --show --showformat 'package\t${Package}\t${db:Status-Status}\n' "$@" 2>/dev/null
    return
  fi
  # A name may be one that another package provides.
  for package; do
    if rpm --quiet --query "$package" || rpm --quiet --query --whatprovides "$package"; then
      say package "$package" installed
    fi
  done
}

probe_sysctl() { [ ! -r "/proc/sys/$2" ] || say sysctl "$1" "$(encode "/proc/sys/$2")"; }

probe_account() { say account "$1" "$(id -u "$2" 2>/dev/null)" "$(id -g "$2" 2>/dev/null)"; }

probe_guard() { if (eval "$2") >/dev/null 2>&1; then say satisfied "$1"; fi; }

# probe_unit UNIT [CHECK]: a unit that is down needs no check.
probe_unit() {
  systemctl show --timestamp us+utc "$1" --property \
    ActiveState,UnitFileState,NeedDaemonReload,ExecMainStartTimestamp,ActiveEnterTimestamp,StateChangeTimestamp |
    while IFS='=' read -r property value; do
      say unit "$1" "$property" "$value"
      case $property=$value in
        ActiveState=active | ActiveState=reloading) (eval "${2:-}") </dev/null >/dev/null 2>&1 || say failing "$1" ;;
      esac
    done
}

probe_pod() { if pid_file=$(pod_pid_file "$1"); then say pod "$1" "$(stat -c %.6Y "$pid_file")"; fi; }

probe_health() { if is_healthy "$1" >/dev/null; then say healthy "$1"; fi; }

probe_etcd_data() {
  for log in "$etcd_data_dir"/member/wal/*.wal; do [ ! -f "$log" ] || { say etcd-data && break; }; done
}

# Listing the members goes through consensus, so an answer also proves health.
probe_etcd() {
  listening 2379 && members=$(local_etcd --command-timeout 4s member list --write-out json) || return 0
  say etcd "$members" "$(local_etcd endpoint status --write-out json)"
}

# probe_manifests INPUT-DIGEST KUBEADM-SOURCE
probe_manifests() {
  if [ "$(cat "$state_dir/manifests/input")" = "$1" ]; then
    say rendering kept
    say_manifests "$state_dir/manifests"
    return
  fi
  # Without the CA's key, kubeadm renders for an external CA.
  [ -f "$cert_dir/ca.key" ] && [ -x "$bin_dir/kubeadm" ] || return 0
  probe_receipt kubeadm >"$scratch/kubeadm"
  grep -qF "$2" "$scratch/kubeadm" && grep -qw true "$scratch/kubeadm" || return 0
  if render_manifests 2>"$scratch/refusal"; then
    say rendering fresh
    say_manifests "$scratch/manifests"
  else
    say refused "$(encode "$scratch/refusal")"
  fi
}

# probe_api LABEL KUBECTL-ARGUMENT...: there are no objects of a kind that does not exist.
probe_api() {
  label=$1 output=$(mktemp "$scratch/api.XXXXXX") succeeded=true
  shift
  kube --request-timeout 60s "$@" --output json >"$output" 2>"$output.errors" ||
    { [ "$1" = get ] && [ -s "$output.errors" ] && ! grep -qvE "$unknown_kind|^Warning:" "$output.errors"; } || succeeded=false
  say "$label" "$succeeded" "$(encode "$output")"
}

keep() { cat >"$scratch/$1"; }

# shellcheck disable=SC2086
dry_run() { probe_api applied $server_side_apply --dry-run=server --filename "$1"; }

# Takes a file with an object on each line.
dry_run_each() {
  dry_run "$1" >"$1.all"
  if grep -q '^applied	true' "$1.all"; then cat "$1.all" && return; fi
  while IFS= read -r object; do printf %s "$object" >"$1.one" && dry_run "$1.one"; done <"$1"
}

probe_daemons() {
  kube --request-timeout 60s --namespace "$1" get pods --output 'jsonpath={range .items[*]}daemon{"\t"}{.metadata.namespace}{"\t"}{.metadata.ownerReferences[0].kind}{"\t"}{.metadata.ownerReferences[0].name}{"\t"}{.spec.nodeName}{"\t"}{.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}'
}
