"""Starts runs across MPI ranks on this machine, and compares what they write."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

SUBNET = "10.77.0"
# Stands in for ssh. Each host gets a name of its own, or Open MPI would take them for one machine.
AGENT = """#!/bin/sh
name={prefix}-${{1##*.}}
shift
exec ip netns exec "$name" unshare --uts sh -c "hostname $name; $*"
"""


@dataclass(frozen=True)
class Launcher:
    """Open MPI's mpirun, with as many ranks as are asked for, whatever the cores."""

    before: Sequence[str] = ()
    options: Sequence[str] = ("--oversubscribe",)

    def words(self, ranks: int) -> list[str]:
        as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
        own = ["--bind-to", "none", "-n", str(ranks)]
        return [*self.before, "mpirun", *as_root, *self.options, *own]


def ip(words: str) -> None:
    subprocess.run(["ip", *shlex.split(words)], check=True)


@contextmanager
def namespaces(count: int) -> Iterator[Launcher]:
    """Puts each rank in a network namespace of its own, joined to the others by a bridge in one
    more. The ranks then have only TCP. It needs root, and leaves the machine's own network alone.
    """
    prefix = f"netweave{os.getpid()}"
    with ExitStack() as stack:

        def add(name: str) -> str:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
            return name

        hub = add(f"{prefix}-hub")
        ip(f"-n {hub} link add bridge0 type bridge")
        ip(f"-n {hub} address add {SUBNET}.254/24 dev bridge0")
        ip(f"-n {hub} link set bridge0 up")
        for host in range(1, count + 1):
            name = add(f"{prefix}-{host}")
            ip(f"-n {hub} link add port{host} type veth peer name eth0 netns {name}")
            ip(f"-n {hub} link set port{host} master bridge0 up")
            ip(f"-n {name} address add {SUBNET}.{host}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")
        agent = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "agent"
        agent.write_text(AGENT.format(prefix=prefix))
        agent.chmod(0o755)
        settings = {"plm_rsh_agent": str(agent), "plm_rsh_no_tree_spawn": "1"}
        settings |= {"pml": "ob1", "btl": "self,tcp"}
        options = ["--host", ",".join(f"{SUBNET}.{host}" for host in range(1, count + 1))]
        options += [word for setting in settings.items() for word in ("--mca", *setting)]
        yield Launcher(["ip", "netns", "exec", hub], options)


def contents(path: Path) -> dict[str, object]:
    """Every dataset of a result file, and the file's own attributes."""
    found: dict[str, object] = {}

    def add(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            values = np.asarray(item[()])
            found[name] = values.tolist() if values.dtype == object else values.tobytes()

    with h5py.File(path) as file:
        file.visititems(add)
        return found | {name: str(value) for name, value in file.attrs.items()}


def differences(one: Path, other: Path) -> list[str]:
    first, second = contents(one), contents(other)
    return sorted(name for name in first | second if first.get(name) != second.get(name))
