# shellcheck shell=bash
# In every hierarchy: LAB/NODE/machine. A node sees only `machine`, so the limits and
# the device filter above it are out of its reach. $RUN/cgroups lists the LAB directories.

CGROUP_ROOT=/sys/fs/cgroup
NODE_MEMORY=$((4 << 30))
NODE_TASKS=4096
LAB_TASKS=16384

host_has_cgroup_v2() { [[ -e $CGROUP_ROOT/cgroup.controllers ]]; }

# Prints "CONTROLLERS FOLDER_NAME PATH" for each of this process's cgroups on a v1 host.
v1_hierarchies() {
  local controllers path name
  while IFS=: read -r _ controllers path; do
    name=${controllers#name=}
    [[ ! -d $CGROUP_ROOT/${name:-unified} ]] || echo "${controllers:-none} ${name:-unified} $path"
  done < /proc/self/cgroup
}

# Prints the directories under which the lab's cgroups go.
parent_cgroups() {
  local name path
  if host_has_cgroup_v2; then
    # v2 gives no controllers to the children of a group that holds processes, as the
    # caller's does. Beside it is as close as the lab can get.
    path=$(sed -n 's/^0:://p' /proc/self/cgroup)
    echo "$CGROUP_ROOT${path%/*}"
  else
    [[ -e $CGROUP_ROOT/unified/cgroup.procs ]] || die "the device filter needs cgroup2 mounted at $CGROUP_ROOT/unified"
    v1_hierarchies | while read -r _ name path; do echo "$CGROUP_ROOT/$name${path%/}"; done
  fi
}

# Hands the v2 controllers down from the root to the children of a directory.
delegate() {
  local controller
  [[ $1 == "$CGROUP_ROOT" ]] || delegate "${1%/*}"
  for controller in cpu cpuset memory pids io hugetlb; do
    grep -qw "$controller" "$1/cgroup.controllers" || continue
    grep -qw "$controller" "$1/cgroup.subtree_control" || echo "+$controller" > "$1/cgroup.subtree_control" ||
      die "cannot enable the $controller controller in $1"
  done
}

make_cgroup() {
  ! host_has_cgroup_v2 || delegate "${1%/*}"
  mkdir "$1"
  if ! host_has_cgroup_v2 && [[ -e $1/cpuset.cpus ]]; then
    cat "$1/../cpuset.cpus" > "$1/cpuset.cpus"
    cat "$1/../cpuset.mems" > "$1/cpuset.mems"
  fi
}

# set_limit SUBFOLDER VALUE FILE…: in whichever hierarchy has one of the files
set_limit() {
  local lab file
  while read -r lab; do
    for file in "${@:3}"; do
      if [[ -e $lab/$1/$file ]]; then
        echo "$2" > "$lab/$1/$file"
        return
      fi
    done
  done < "$RUN/cgroups"
  die "this host has no cgroup controller for $3, and the lab does not run without limits"
}

# limit SUBFOLDER MEMORY TASKS
limit() {
  set_limit "$1" "$2" memory.max memory.limit_in_bytes
  set_limit "$1" "$3" pids.max
  # A quarter of the default weight.
  if host_has_cgroup_v2; then set_limit "$1" 25 cpu.weight; else set_limit "$1" 256 cpu.shares; fi
}

create_lab_cgroups() {
  local parents parent name memory
  parents=$(parent_cgroups)
  name=bootstrap-lab-$(sha256 <<< "$LAB_STATE" | cut -c1-8)
  while read -r parent; do
    echo "$parent/$name" >> "$RUN/cgroups"
    make_cgroup "$parent/$name"
  done <<< "$parents"
  memory=$(awk '/^MemTotal:/ { print $2 }' /proc/meminfo)
  limit . $((memory * 1024 * 2 / 3)) "$LAB_TASKS"
}

create_node_cgroups() {
  local lab
  while read -r lab; do
    make_cgroup "$lab/$1"
    make_cgroup "$lab/$1/machine"
  done < "$RUN/cgroups"
  limit "$1" "$NODE_MEMORY" "$NODE_TASKS"
}

join_node_cgroups() {
  local lab
  while read -r lab; do echo 0 > "$lab/$1/machine/cgroup.procs"; done < "$RUN/cgroups"
}

# The node's directory in the cgroup2 hierarchy, which both kinds of host have.
unified_cgroup() {
  local lab
  while read -r lab; do
    [[ ! -e $lab/cgroup.controllers ]] || echo "$lab/$1"
  done < "$RUN/cgroups"
}

node_is_running() { grep -qs 'populated 1' "$(unified_cgroup "$1")/cgroup.events"; }

# Kills what is in the node's cgroup now. A stored pid might be someone else's by then.
try_to_empty_cgroup() {
  local group
  node_is_running "$1" || return 0
  group=$(unified_cgroup "$1")
  if [[ -e $group/cgroup.kill ]]; then
    echo 1 > "$group/cgroup.kill"
  else
    find "$group" -name cgroup.procs -print0 | xargs -0r cat 2> /dev/null | xargs -r kill -KILL 2> /dev/null
  fi
  return 1
}

try_to_remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete 2> /dev/null; }

# remove_cgroups [NODE]: a node's, or the whole lab's
remove_cgroups() {
  local lab
  while read -r lab; do
    wait_until 20 try_to_remove_cgroup "$lab/${1:-}" || die "cannot remove the cgroup $lab/${1:-}"
  done < "$RUN/cgroups"
}
