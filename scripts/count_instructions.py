#!/usr/bin/env python3
"""Count the instructions and allocations of a data packet's hop, under Valgrind's callgrind.

Each case runs at two sizes, and the difference leaves out set-up and warm-up. The exit code is 1
if packets allocate, or if the instructions have clearly risen.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From the release build with g++ 12 on x86-64. Renew them in a commit that says why they moved.
RECORDED = {"uec-400g": 979, "roce-400g": 1385, "ib-400g": 1087}
CLEAR_RISE = 1.02
# Queues and rings double now and then as they meet a longer backlog.
MOST_ALLOCATIONS_A_HOP = 0.005
ALLOCATOR_CALLS = re.compile(r"^cfn=(?:malloc|calloc|realloc|aligned_alloc)\ncalls=(\d+)", re.M)


def count(netweave: Path, preset: str, size: str) -> tuple[int, int, int]:
    """Data hops, instructions and allocations."""
    scenario = {
        "extends": preset,
        "topology": {"kind": "fat_tree", "k": 4},
        "telemetry": "off",
        "workloads": [{"kind": "permutation", "size": size}],
    }
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "scenario.yaml").write_text(json.dumps(scenario))
        tool = ["valgrind", "--tool=callgrind", "--compress-strings=no", "--callgrind-out-file=out"]
        command = [*tool, str(netweave), "run", "scenario.yaml", "--threads=1", "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        profile = (Path(folder) / "out").read_text()
    allocations = sum(map(int, ALLOCATOR_CALLS.findall(profile)))
    if allocations == 0:
        sys.exit("the profile shows no call of malloc, so it cannot count them")
    instructions = int(re.findall(r"^summary: (\d+)", profile, re.M)[0])
    return json.loads(done.stdout)["packets"]["data_hops"], instructions, allocations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--netweave", type=Path, default=ROOT / "build/netweave")
    netweave = parser.parse_args().netweave.resolve()
    is_sound = True
    for preset, recorded in RECORDED.items():
        short, long = (count(netweave, preset, size) for size in ("4MB", "12MB"))
        hops, instructions, allocations = (b - a for a, b in zip(short, long, strict=True))
        print(
            f"{preset}: {instructions / hops:.0f} instructions a hop (recorded: {recorded}), "
            f"{allocations} allocations in {hops} hops"
        )
        is_sound &= instructions / hops < CLEAR_RISE * recorded
        is_sound &= allocations / hops < MOST_ALLOCATIONS_A_HOP
    sys.exit(0 if is_sound else "the packet path has grown slower, or allocates")


if __name__ == "__main__":
    main()
