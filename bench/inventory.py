#!/usr/bin/env python3
"""Compares `bootstrap inventory --list` with `ansible-inventory --list`, and times `validate`.

Needs ansible-inventory and GNU time on PATH. Exits with 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

LEAST_SPEEDUP = 20
MOST_GROWTH = 12
HOSTS_PER_RACK = 50
LOOPING_VARIABLES = """
kube_pods_subnet: 100.64.0.0/10
http_proxy: http://proxy.example:3128
additional_no_proxy: "{{ groups['all'] | map('extract', hostvars, 'ip') | join(',') }}"
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mebibytes:.0f} MiB"


def write_inventory(folder: Path, form: str, hosts: int) -> Path:
    """Hosts in racks, each with two variables of its own and a hundred shared ones."""
    (folder / "group_vars").mkdir(parents=True)
    values = ["true", "6443", "/etc/kubernetes", '"{{ all_2 }}/ssl"', "[a, b]"]
    for group in ("all", "kube_node"):
        text = "".join(f"{group}_{n}: {values[n % len(values)]}\n" for n in range(50))
        (folder / "group_vars" / f"{group}.yml").write_text(text)

    lines = [] if form == "ini" else ["kube_node:", "  children:"]
    for host in range(hosts):
        if host % HOSTS_PER_RACK == 0:
            rack = f"rack{host // HOSTS_PER_RACK}"
            if form == "ini":
                lines += ["[kube_node:children]", rack, f"[{rack}]"]
            else:
                lines += [f"    {rack}:", "      hosts:"]
        ip = f"198.18.{host // 256 % 256}.{host % 256}"
        if form == "ini":
            lines.append(f"node{host} ansible_host={ip} ip={ip}")
        else:
            lines.append(f"        node{host}: {{ansible_host: {ip}, ip: {ip}}}")
    path = folder / f"hosts.{form}"
    path.write_text("\n".join(lines) + "\n")
    return path


def write_cluster(folder: Path, hosts: int) -> Path:
    """The same hosts as a cluster, with a variable that loops over all of them."""
    path = write_inventory(folder, "ini", hosts)
    with path.open("a") as inventory:
        inventory.write("[kube_control_plane]\nnode0\n[etcd]\nnode0\n")
    with (folder / "group_vars" / "all.yml").open("a") as variables:
        variables.write(LOOPING_VARIABLES)
    return path


def measure(program: list[str], inventory: Path, runs: int, output: Path) -> Cost:
    """The median wall time and peak memory."""
    report = inventory.with_name("peak")
    # A child of Python would inherit Python's own peak; a child of `time` does not.
    command = ["time", "-f%M", f"-o{report}", *program, "-i", str(inventory)]
    seconds, peaks = [], []
    for _ in range(runs):
        with output.open("wb") as sink:
            start = time.perf_counter()
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sink, check=True)
            seconds.append(time.perf_counter() - start)
        peaks.append(int(report.read_text()) / 1024)
    return Cost(statistics.median(seconds), statistics.median(peaks))


def compare(binary: str, folder: Path, form: str, hosts: int, runs: int) -> bool:
    small = write_inventory(folder / "small", form, hosts)
    large = write_inventory(folder / "large", form, hosts * 10)
    bootstrap = [binary, "inventory", "--list"]
    theirs, ours = folder / "theirs.json", folder / "ours.json"

    ansible = measure(["ansible-inventory", "--list"], small, 1, theirs)
    measure(bootstrap, small, 1, ours)
    if json.loads(ours.read_text()) != json.loads(theirs.read_text()):
        sys.exit(f"{form}: the two programs print different inventories")
    once = measure(bootstrap, small, runs, Path("/dev/null"))
    tenfold = measure(bootstrap, large, runs, Path("/dev/null"))

    speedup = ansible.seconds / once.seconds
    slower = tenfold.seconds / once.seconds
    larger = tenfold.mebibytes / once.mebibytes
    print(f"{form}, {hosts} hosts: ansible-inventory {ansible}; bootstrap {once}")
    print(f"{form}, {hosts * 10} hosts: bootstrap {tenfold}")
    print(f"  {speedup:.1f} times as fast (target: at least {LEAST_SPEEDUP})")
    print(
        f"  ten times the hosts: {slower:.1f} times the time, {larger:.1f} times"
        f" the memory (target: at most {MOST_GROWTH})"
    )
    return speedup >= LEAST_SPEEDUP and max(slower, larger) <= MOST_GROWTH


def validate(binary: str, folder: Path, hosts: int, runs: int) -> bool:
    def cost(count: int) -> Cost:
        inventory = write_cluster(folder / str(count), count)
        return measure([binary, "validate"], inventory, runs, Path("/dev/null"))

    tenth, whole = cost(hosts // 10), cost(hosts)
    slower = whole.seconds / tenth.seconds
    print(f"validate: {hosts // 10} hosts {tenth}; {hosts} hosts {whole}")
    print(f"  {slower:.1f} times the time (target: at most {MOST_GROWTH})")
    return slower <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/bootstrap")
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        met = [
            compare(args.binary, Path(scratch, form), form, args.hosts, args.runs)
            for form in ("ini", "yml")
        ]
        met.append(validate(args.binary, Path(scratch), args.hosts, args.runs))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
