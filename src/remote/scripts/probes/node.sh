# shellcheck shell=sh disable=SC2154
# Node probes. Each reports on every item requested, including absent ones, and fails if it cannot
# tell. None changes anything outside $scratch.

# A negative check result means something only if the tools that it uses work.
probe_tools() {
  answers() {
    expected=$1
    shift
    found=$(echo a | "$@") || return
    case $found in *"$expected"*) ;; *) echo "$1 returned unexpected output" >&2 && return 1 ;; esac
  }
  answers a grep a && answers b sed s/a/b/ && answers a cut -c1 && answers a head -n 1 &&
    answers a tail -n 1 && answers a sort && answers 87428fc5 sha256sum && answers 0 id -u &&
    answers Linux uname && answers a timeout 9 cat && answers State ss -ltn && answers lo ip link show lo &&
    { ! command -v iptables >/dev/null || answers iptables iptables --version; } && say tools work
}

probe_clock() { say now "$(date +%s.%6N)"; }

metadata_format='%a %u %g %.6Y'

probe_files() {
  for path; do
    shift
    if [ -f "$path" ] || [ -d "$path" ]; then set -- "$@" "$path"; else say absent "$path"; fi
  done
  [ $# -gt 0 ] || return 0
  stat -L --printf "$metadata_format %s %n\n" "$@" | while read -r mode user group modified size path; do
    if [ -d "$path" ]; then
      say directory "$path" "$mode $user $group $modified"
    elif [ "$size" -gt 4194304 ]; then
      say large "$path" "$mode $user $group $modified" "$(digest "$path")"
    else
      printf 'file\t%s\t%s\t%s\t' "$path" "$mode $user $group $modified" "$size"
      encode "$path" && echo || exit
    fi
  done
}

# probe_table PATH DIGEST: sends the file only if it has another digest.
probe_table() {
  { [ -f "$1" ] && [ "$(digest "$1")" = "$2" ]; } || { probe_files "$1"; return; }
  metadata=$(stat -L -c "$metadata_format" "$1") && say large "$1" "$metadata" "$2"
}

# probe_block PATH DIGEST: the same for the lines between the markers.
probe_block() {
  block=$scratch/block.$probes
  sed '0,/^# BEGIN bootstrap$/d; /^# END bootstrap$/Q42' "$1" >"$block" 2>/dev/null
  { [ $? = 42 ] && [ "$(digest "$block")" = "$2" ]; } || { probe_files "$1"; return; }
  say block "$1" "$2"
  probe_table "$1" "$(digest "$1")"
}

# Hashes a binary only if its fingerprint is no longer the one in the receipt.
probe_receipt() {
  [ -f "$state_dir/artifacts/$1" ] || { say receipt "$1" absent && return; }
  {
    read -r _ source
    say receipt "$1" "$source"
    while read -r sum known path; do
      if [ ! -f "$path" ]; then
        say program "$1" "$path" false ""
        continue
      fi
      found=$(stat -L -c "$fingerprint_format $metadata_format" "$path") && [ -n "$found" ] || return
      intact=true
      if [ "${found%% *}" != "$known" ]; then
        actual=$(digest "$path") || return
        [ "$actual" = "$sum" ] || intact=false
      fi
      say program "$1" "$path" "$intact" "${found#* }"
    done
  } <"$state_dir/artifacts/$1"
}

# While containerd is down, the receipts are all there is to go by.
probe_images() {
  containerd_ctl images ls --quiet >"$scratch/images" && asked=true || asked=false
  for archive; do
    found=present
    if [ ! -f "$state_dir/images/$archive" ]; then
      found=absent
    elif "$asked"; then
      grep -qvxFf "$scratch/images" "$state_dir/images/$archive"
      case $? in 0) found=absent ;; 1) ;; *) return 1 ;; esac
    fi
    say images "$archive" "$found"
  done
}

# A query fails for an unknown package too, so query the package manager's own package as a control.
# shellcheck disable=SC2016
probe_packages() {
  if [ "$package_manager" = apt ]; then
    dpkg-query --show --showformat 'package\t${Package}\t${db:Status-Status}\n' dpkg "$@"
    [ $? -le 1 ]
    return
  fi
  [ -n "$(rpm --query --queryformat '%{NAME}' rpm)" ] && rpm --quiet --query rpm || return
  say package rpm installed
  # A name may be one that another package provides.
  for package; do
    if rpm --quiet --query "$package" || rpm --quiet --query --whatprovides "$package"; then
      say package "$package" installed
    fi
  done
}

probe_sysctl() {
  [ -r "/proc/sys/$2" ] || { say no-sysctl "$1" && return; }
  value=$(encode "/proc/sys/$2") && say sysctl "$1" "$value"
}

probe_account() { say account "$1" "$(id -u "$2" 2>/dev/null)" "$(id -g "$2" 2>/dev/null)"; }

# Runs a role's test. One that is killed, as for lack of memory, has said neither yes nor no.
passes() {
  (eval "$1") >/dev/null 2>&1
  case $? in 0) ;; 137) echo "it was killed" >&2 && exit 1 ;; *) return 1 ;; esac
}

probe_guard() { if passes "$2"; then say guard "$1" yes; else say guard "$1" no; fi; }

# Logs are only diagnostic, so a failure to read one does not fail the probe.
say_journal() {
  unit=$1
  shift
  say log "$unit" "$(timeout 3 journalctl --unit "$unit" --lines 200 --output cat --no-pager "$@" 2>/dev/null | encode)"
}

# say_pod_log NAME [FIND-TEST...]: the newest container may not have got as far as the one before.
say_pod_log() {
  pod=$1
  shift
  say log "$pod" "$(find /var/log/pods/"kube-system_$pod-${node_name}_"*/"$pod" -name '*.log' "$@" -printf '%T@ %p\n' \
    2>/dev/null | sort -n | tail -n 2 | while read -r _ log; do tail -n 1000 "$log" | cut -d' ' -f4-; done | encode)"
}

# probe_unit UNIT [CHECK]: a unit that is down needs no check, and one that fails it gets a second.
probe_unit() {
  properties=$(systemctl show --timestamp us+utc "$1" --property \
    ActiveState,UnitFileState,NeedDaemonReload,ExecMainStartTimestamp,ActiveEnterTimestamp,StateChangeTimestamp) || return
  printf '%s\n' "$properties" | while IFS='=' read -r property value; do say unit "$1" "$property" "$value"; done
  case $properties in
    *ActiveState=active* | *ActiveState=reloading*)
      if passes "${2:-}" || { sleep 0.5 && passes "$2"; }; then return; fi
      say failing "$1"
      ;;
    *UnitFileState=[a-z]*) ;;
    *) return ;;
  esac
  say_journal "$1"
}

probe_pod() {
  pid_file=$(pod_pid_file "$1") || { say pod "$1" absent && return; }
  say pod "$1" "$(stat -c %.6Y "$pid_file")"
  # kubelet numbers the logs by restart, and keeps that of the container before.
  set -- "$1" /var/log/pods/"kube-system_$1-${node_name}_"*/"$1"/*.log
  [ $# -lt 3 ] || say containers "$1" "$(shift && stat --printf '%W:%n ' "$@" 2>/dev/null)"
}

probe_health() {
  if cause=$(is_healthy "$1" 2>&1); then say health "$1" yes && return; fi
  say health "$1" no "$(printf %s "$cause" | encode)"
  say_pod_log "$1"
}

probe_etcd_data() {
  for log in "$etcd_data_dir"/member/wal/*.wal; do [ ! -f "$log" ] || { say etcd-data present && return; }; done
  # A directory that cannot be read matches nothing either.
  [ ! -e "$etcd_data_dir/member/wal" ] || ls "$etcd_data_dir/member/wal" >/dev/null || return
  say etcd-data absent
}

# The second try outlasts an election.
probe_etcd() {
  : >"$scratch/etcd"
  if listening 2379; then
    for timeout in 3s 7s; do
      members=$(etcd_members "$etcd_local_url" $timeout 2>"$scratch/etcd") || continue
      say etcd "$members" "$(local_etcd endpoint status --write-out json)"
      return
    done
  fi
  say health etcd no "$(encode "$scratch/etcd")"
  # Logs older than the data directory belong to an earlier member.
  since=$(stat -c %Z "$etcd_data_dir/member" 2>/dev/null) || return 0
  if [ "$etcd_stacked" = true ]; then say_pod_log etcd -newermt "@$since"; else say_journal etcd --since "@$since"; fi
}

probe_disks() {
  for path; do
    shift
    [ ! -d "$path" ] || set -- "$@" "$path"
  done
  stat -f --printf 'disk\t%n\t%i\t%a %b %S %d %c\n' "$@"
}

# probe_manifests INPUT-DIGEST KUBEADM-SOURCE COMPONENT...
probe_manifests() {
  input=$1 source=$2 kept=
  shift 2
  [ ! -f "$state_dir/manifests/input" ] || read -r kept <"$state_dir/manifests/input"
  for component; do [ -s "$state_dir/manifests/$component.yaml" ] || kept=; done
  if [ "$kept" = "$input" ]; then
    say rendering kept
    say_manifests "$state_dir/manifests"
    return
  fi
  receipt=$(probe_receipt kubeadm) || return
  # Without the CA's key, kubeadm renders for an external CA.
  case $receipt in *"$source"*'	true	'*) [ -f "$cert_dir/ca.key" ] && [ -x "$bin_dir/kubeadm" ] ;; *) false ;; esac ||
    { say rendering later && return; }
  if render_manifests 2>"$scratch/refusal"; then
    say rendering fresh
    say_manifests "$scratch/manifests"
  else
    say rendering refused "$(encode "$scratch/refusal")"
  fi
}
