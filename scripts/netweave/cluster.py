"""Gives a sweep's shards to Dask workers. app/commands/dask.cpp chooses the command lines."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from distributed import Client, Status, as_completed

from netweave import requests
from netweave.arguments import Arguments
from netweave.errors import InputError
from netweave.messages import Message, failure

CLUSTERS = {"slurm": "SLURMCluster", "pbs": "PBSCluster"}
# Runs a command line with its messages on the standard output. A task then needs only the standard
# library, so that workers need not have this package.
WITH_MESSAGES = ["sh", "-c", 'exec "$0" --messages=3 "$@" 3>&1 >/dev/null']


def _jobqueue_options(arguments: Arguments) -> dict[str, Any]:
    import dask.config
    import dask_jobqueue  # noqa: F401 (it loads its defaults)

    system = arguments.get("jobqueue")
    if system not in CLUSTERS:
        hint = requests.suggest(system, list(CLUSTERS))
        raise InputError(f"--jobqueue: '{system}' is not known; {hint}")
    options: dict[str, Any] = {}
    for text in arguments.values("jobqueue-option"):
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--jobqueue-option {text}: expected KEY=VALUE")
        try:
            # YAML 1.1 would read the wall time 12:00:00 as a number in base 60.
            options[key.replace("-", "_")] = value if key == "walltime" else yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise InputError(f"--jobqueue-option {text}: is not valid YAML") from error
    configured = dask.config.get(f"jobqueue.{system}")
    # Whoever reaches a scheduler can run code, so it never listens on all networks by default.
    if not (options.get("interface") or configured["interface"]):
        raise InputError("name the cluster's own network, as --jobqueue-option interface=ib0")
    quiet = {"dashboard": False, "dashboard_address": None}
    own = options.get("scheduler_options", configured["scheduler-options"])
    extra = options.get("worker_extra_args", configured.get("worker-extra-args")) or []
    return options | {
        "scheduler_options": quiet | own,
        "worker_extra_args": ["--no-dashboard", *extra],
    }


async def _submitted(cluster: Any) -> None:
    """Raises for a refused job, which the cluster would only log and then wait for."""
    await cluster
    try:
        for job in cluster.workers.values():
            await job
    finally:
        for job in cluster.workers.values():
            if job.status == Status.created:
                job.status = Status.closed  # or the cluster refuses to close


@contextmanager
def _client(arguments: Arguments) -> Iterator[Client]:
    address, system = arguments.get("scheduler"), arguments.get("jobqueue")
    if "scheduler" in arguments:
        try:
            client = Client(address)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}") from error
        with client:
            yield client
        return
    import dask_jobqueue

    try:
        cluster = getattr(dask_jobqueue, CLUSTERS[system])(**_jobqueue_options(arguments))
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"--jobqueue {system}: {error}") from error
    with cluster, Client(cluster) as client:
        try:
            cluster.scale(jobs=int(arguments.get("jobs")))
            cluster.sync(_submitted, cluster)
        except (OSError, RuntimeError) as error:
            raise InputError(f"--jobqueue: no job could be submitted: {error}") from error
        yield client


def _run_shards(arguments: Arguments) -> None:
    """Warns of each thing that went wrong, other than in a run."""
    faults = set()
    piped = arguments.get("stdin").encode("utf-8", "surrogateescape")
    with _client(arguments) as client:
        tasks = []
        for shard in arguments.values("shard"):
            line = [*WITH_MESSAGES, *arguments.values("operand"), shard]
            task = partial(subprocess.run, line, input=piped, cwd=str(Path.cwd()))
            tasks.append(client.submit(task, capture_output=True, pure=False))
        requests.ask("info", f"{len(tasks)} tasks are with the scheduler")
        for count, task in enumerate(as_completed(tasks), 1):
            try:
                done = task.result()
                messages = [Message.parse(each) for each in done.stdout.splitlines()]
                fault = str(failure(messages, done.returncode, done.stderr) or "")
            except Exception as error:  # whatever the worker raised, or its death
                fault = f"{type(error).__name__}: {error}"
            if fault and fault not in faults:
                faults.add(fault)
                requests.ask("warning", f"a task failed: {fault}")
            requests.ask("progress", str(count / len(tasks)), f"{count} of {len(tasks)} tasks")


def main(arguments: Arguments) -> None:
    """Without any shard, this only checks the options."""
    if "jobqueue" in arguments:
        _jobqueue_options(arguments)
    if "shard" in arguments:
        _run_shards(arguments)
