#!/usr/bin/env python3
"""Time netweave beside uet-htsim on a sprayed permutation over a 1,024-host 400G fat-tree.

Whole processes are timed, in turns, and netweave writes its result file with default telemetry.
With --check, time `netweave check` on fabrics of 131,072 hosts instead.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MATRIX = ROOT.parent / "shared/reference/htsim/inputs/perm_1024_2MB.cm"
HTSIM_OPTIONS = (
    "-tiers 3 -hop_latency 1 -switch_latency 0 -linkspeed 400000 -mtu 4160 -sender_cc_only "
    "-sender_cc_algo nscc -strat ecmp_host -load_balancing_algo oblivious -paths 256 "
    "-sack_threshold 16384 -end 100000 -seed 1"
)
# Each has 131,072 hosts, and `check` should take under 10 s and 2 GiB on it.
LARGE_FABRICS = {
    "leaf_spine": ["topology={kind: leaf_spine, leaves: 512, hosts_per_leaf: 256, spines: 256}"],
    "dragonfly_plus": ["topology={kind: dragonfly_plus, leaves_per_group: 32, groups: 128}"],
    "dgx-h100-ib": ["extends=dgx-h100-ib", "topology={kind: rail, servers: 16384}"],
    "torus": ["topology={kind: torus, dims: [32, 64, 64]}"],
}


@dataclass
class Contender:
    name: str
    command: list[str]
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0

    def run(self) -> str:
        """Time one run, in a folder of its own since htsim leaves files, and return its output."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            with subprocess.Popen(self.command, cwd=folder, stdout=output) as process:
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            self.seconds.append(time.perf_counter() - start)
            if process.returncode != 0:
                sys.exit(f"{self.name} ended with exit code {process.returncode}")
            self.peak_mib = max(self.peak_mib, usage.ru_maxrss / 1024)
            output.seek(0)
            return output.read()

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--htsim", type=existing_file, help="htsim_uec; without it netweave is timed alone")
    add("--netweave", type=existing_file, default=str(ROOT / "build/netweave"))
    add("--matrix", type=existing_file, help="an htsim connection matrix")
    add("--check", action="store_true", help="time `check` on large fabrics instead")
    add("--k", type=int, default=16, help="the fat-tree's k, for a matrix of k^3/4 hosts")
    add("--repeats", type=int, default=3, help="runs of htsim; netweave gets three times as many")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not arguments.check and not arguments.matrix:
        if not MATRIX.is_file():
            parser.error(f"there is no file {MATRIX}; give --matrix")
        arguments.matrix = MATRIX.resolve()
    return arguments


def netweave_on(threads: int, arguments: argparse.Namespace) -> Contender:
    workload = {"kind": "flows", "format": "htsim", "path": str(arguments.matrix)}
    command = [str(arguments.netweave), "run", str(ROOT / "configs/examples/permutation.yaml")]
    command += ["--set", f"topology.k={arguments.k}"]
    command += ["--set", f"workloads={json.dumps([workload], ensure_ascii=False)}"]
    command += ["--threads", str(threads), "-o", "result.h5", "--json", "--log-level", "warning"]
    return Contender(f"netweave --threads {threads}", command)


def time_checks(arguments: argparse.Namespace) -> None:
    print(f"{'check':22}{'hosts':>9}{'median s':>10}{'peak MiB':>10}")
    for name, changes in LARGE_FABRICS.items():
        command = [str(arguments.netweave), "check", "--json"]
        command += [str(ROOT / "configs/examples/permutation.yaml")]
        command += [word for change in changes for word in ("--set", change)]
        check = Contender(name, command)
        outputs = [check.run() for _ in range(arguments.repeats)]
        hosts = json.loads(outputs[0])["fabric"]["hosts"]
        print(f"{name:22}{hosts:9,}{check.median:10.2f}{check.peak_mib:10.0f}")


def main() -> None:
    arguments = parse_arguments()
    if arguments.check:
        time_checks(arguments)
        return
    ours = [netweave_on(threads, arguments) for threads in (1, 2)]
    peer = None
    if arguments.htsim:
        command = [str(arguments.htsim), "-tm", str(arguments.matrix), *HTSIM_OPTIONS.split()]
        peer = Contender("htsim_uec", command)

    summaries = []
    for _ in range(arguments.repeats):
        if peer:
            peer.run()
        summaries += [json.loads(contender.run()) for contender in ours * 3]
    summary = summaries[0]
    if summary["status"] != "complete" or len({each["digest"] for each in summaries}) != 1:
        sys.exit("netweave's runs did not all complete with one digest")

    fct = summary["fct_ps"]
    print(
        f"{summary['flows']['total']} flows, {summary['packets']['data_hops']:,} data hops; "
        f"FCT mean {fct['mean'] / 1e6:.1f} us, max {fct['max'] / 1e6:.1f} us\n"
    )
    print(f"{'':22}{'runs':>5}{'median s':>10}{'range s':>16}{'peak MiB':>10}  beside htsim")
    for one in [peer, *ours] if peer else ours:
        spread = f"{min(one.seconds):.3f}-{max(one.seconds):.3f}"
        line = (
            f"{one.name:22}{len(one.seconds):5}{one.median:10.3f}{spread:>16}{one.peak_mib:10.0f}"
        )
        if peer and one is not peer:
            line += f"  {peer.median / one.median:.1f} times as fast"
            line += f", {one.peak_mib / peer.peak_mib:.0%} of the memory"
        print(line)


if __name__ == "__main__":
    main()
