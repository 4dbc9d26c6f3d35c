"""Run a sweep on Dask workers, which must see the same files and program as this machine."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from distributed import Client, Status, as_completed

from netweave import program
from netweave.arguments import piped_scenario, sweep_parser, sweep_words
from netweave.cli import require
from netweave.errors import EXIT_EXPECTATION_MISSED, EXIT_WORK_LEFT, InputError, NetweaveError

# A task starts the program and reads the plan, so a vast sweep gives each task several runs.
MOST_TASKS = 1024
CLUSTERS = {"slurm": "SLURMCluster", "pbs": "PBSCluster"}


def _parse(words: list[str]) -> argparse.Namespace:
    parser = sweep_parser(__doc__)
    engine = parser.add_mutually_exclusive_group(required=True)
    engine.add_argument("--scheduler", metavar="ADDRESS", help="as tcp://head:8786")
    engine.add_argument("--jobqueue", choices=CLUSTERS, help="start workers as batch jobs")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="batch jobs; 1 by default")
    parser.add_argument(
        "--jobqueue-option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an argument of dask-jobqueue's cluster, as cores=16, memory=32GB or interface=ib0",
    )
    arguments = parser.parse_args(words)
    if arguments.jobqueue is None and (arguments.jobs is not None or arguments.jobqueue_option):
        parser.error("-j and --jobqueue-option need --jobqueue; a scheduler has its own workers")
    if arguments.jobs is not None and arguments.jobs < 1:
        parser.error("-j must be at least 1")
    return arguments


def _jobqueue_options(arguments: argparse.Namespace) -> dict[str, Any]:
    import dask.config
    import dask_jobqueue  # noqa: F401 (it loads its defaults)

    options: dict[str, Any] = {}
    for text in arguments.jobqueue_option:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--jobqueue-option {text}: expected KEY=VALUE")
        try:
            # YAML 1.1 would read the wall time 12:00:00 as a number in base 60.
            options[key.replace("-", "_")] = value if key == "walltime" else yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise InputError(f"--jobqueue-option {text}: is not valid YAML") from error
    configured = dask.config.get(f"jobqueue.{arguments.jobqueue}")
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
def _client(arguments: argparse.Namespace) -> Iterator[Client]:
    if arguments.jobqueue is None:
        try:
            client = Client(arguments.scheduler)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {arguments.scheduler}: {error}") from error
        with client:
            yield client
        return
    import dask_jobqueue

    try:
        cluster = getattr(dask_jobqueue, CLUSTERS[arguments.jobqueue])(
            **_jobqueue_options(arguments)
        )
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"--jobqueue {arguments.jobqueue}: {error}") from error
    with cluster, Client(cluster) as client:
        try:
            cluster.scale(jobs=arguments.jobs or 1)
            cluster.sync(_submitted, cluster)
        except (OSError, RuntimeError) as error:
            raise InputError(f"--jobqueue: no job could be submitted: {error}") from error
        yield client


def _run_shards(arguments: argparse.Namespace, stdin: str, shards: list[str]) -> list[str]:
    """Returns what went wrong, other than in a run."""
    faults = []
    start = shown = time.monotonic()
    shows_progress = arguments.log_level in ("debug", "info")
    piped = stdin.encode("utf-8", "surrogateescape")
    with _client(arguments) as client:
        tasks = []
        for shard in shards:
            more = [f"--shard={shard}", "--jobs=1", "--no-collect", "--log-level=error"]
            line = [str(program.path()), *sweep_words(arguments, more)]
            # Of the standard library alone, so that workers need not have this package.
            task = partial(subprocess.run, line, input=piped, cwd=str(Path.cwd()))
            tasks.append(client.submit(task, capture_output=True, pure=False))
        if shows_progress:
            print(f"info: {len(tasks)} tasks are with the scheduler", file=sys.stderr)
        for count, task in enumerate(as_completed(tasks), 1):
            try:
                done = task.result()
                if done.returncode not in (0, EXIT_WORK_LEFT, EXIT_EXPECTATION_MISSED):
                    message = done.stderr.decode(errors="replace").strip()
                    faults.append(message or f"exit code {done.returncode}")
            except Exception as error:  # whatever the worker raised, or its death
                faults.append(f"{type(error).__name__}: {error}")
            now = time.monotonic()
            if shows_progress and now - shown > min(60, 1 + shown - start):
                left = (now - start) * (len(tasks) - count) / count
                print(f"info: {count} of {len(tasks)} tasks, {left:.0f} s left", file=sys.stderr)
                shown = now
    return faults


def main(words: list[str]) -> int:
    arguments = _parse(words)
    if arguments.jobqueue:
        require("--jobqueue", "jobqueue")
        _jobqueue_options(arguments)  # before anything is written
    stdin = piped_scenario(arguments)

    def collect(level: str) -> Any:
        more = ["--plan", "--json", f"--log-level={level}"]
        return json.loads(program.call(sweep_words(arguments, more), stdin, relay=True))

    runs = collect("error" if arguments.log_level == "error" else "warning")["runs"]
    count = min(len(runs), MOST_TASKS)
    shards = sorted({place % count for place, run in enumerate(runs) if run["to_do"]})
    try:
        faults = _run_shards(arguments, stdin, [f"{i}/{count}" for i in shards]) if shards else []
    finally:
        outcome = collect("error")
    if pending := outcome["statuses"].get("pending"):
        cause = faults[0] if faults else "the workers must see this machine's files at their paths"
        raise NetweaveError(f"{pending} runs have not come back: {cause}")

    outcome["ran"] = sum(run["to_do"] for run in runs)
    counts = ", ".join(f"{number} {status}" for status, number in outcome["statuses"].items())
    text = f"{len(runs)} runs: {counts}.\nThe summary is in {outcome['folder']}/summary.csv"
    print(json.dumps(outcome) if arguments.json else text)
    return int(outcome["exit_code"])
