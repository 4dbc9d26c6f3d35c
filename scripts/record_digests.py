#!/usr/bin/env python3
"""Record the digest of every shipped example afresh, and print those that changed.

It runs build/netweave, or the program that the variable NETWEAVE names.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / "tests/example_digests.json"


def digest_of(example: Path) -> str:
    program = os.environ.get("NETWEAVE", ROOT / "build/netweave")
    printed = subprocess.check_output([program, "run", example, "--json", "--log-level=warning"])
    return str(json.loads(printed)["digest"])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    before = json.loads(RECORD.read_text())
    now = {path.stem: digest_of(path) for path in sorted(ROOT.glob("configs/examples/*.yaml"))}
    RECORD.write_text(json.dumps(now, indent=2) + "\n")
    for name in sorted(before | now):
        if before.get(name) != now.get(name):
            print(f"{name}: {before.get(name, 'none')} -> {now.get(name, 'none')}")


if __name__ == "__main__":
    main()
