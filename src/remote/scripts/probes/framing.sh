# shellcheck shell=sh disable=SC2154
# Runs probes concurrently and reports how each one exited. `probing.rs` parses the output.

probes=0 probe_pids=

# probe COMMAND...: what it prints counts only if it then ends with status 0.
probe() {
  probes=$((probes + 1))
  (
    trap 'printf "\nended\t%s\n" $?' EXIT
    say begun "$probes"
    "$@"
  ) >"$scratch/probe.$probes" 2>&1 &
  probe_pids="$probe_pids $!"
}

# Kills the probes that are still running, and reports the command that each is stuck in.
end_probes() {
    trap '' TERM
  true >"$scratch/ending"

  number=0
  for pid in $probe_pids; do
    number=$((number + 1))
    # The pid of a finished probe may have been reused.
    if read -r _ _ _ parent _ <"/proc/$pid/stat" && [ "$parent" = "$shell" ]; then
      say stuck "$number" "$(end_tree "$pid")"
    fi
  done
}

# finish [WATCHDOG]: waits for the probes, until the operator closes the input or that command ends.
# shellcheck disable=SC2086
finish() {
  read -r shell _ </proc/self/stat
    exec 5<&0
  true >"$scratch/stuck"

  helpers=
  for trigger in 'read -r _ <&5' "$@"; do
    { eval "$trigger" >/dev/null; end_probes; } >>"$scratch/stuck" 2>/dev/null &
    helpers="$helpers $!"
  done
    {
    wait $probe_pids
    # A subshell that just started can miss a TERM, but one that is killing probes must finish its
    # report.
    if [ -e "$scratch/ending" ]; then kill $helpers; else kill -KILL $helpers; fi
    wait $helpers
  } 2>/dev/null

  say room "$(stat -f -c '%a %S' "$scratch")"
  cat "$scratch"/stuck "$scratch"/probe.*
}
