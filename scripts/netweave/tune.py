"""Search the space of a scenario's `tune` with Optuna, and write the best scenario.

The same command continues a search that was stopped or given more trials.
"""

import json
import math
import random
import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from netweave import program, requests
from netweave.arguments import Arguments
from netweave.errors import InputError
from netweave.output import staged

# Where a trial lies on each axis, from 0 to 1. None is the scenario as it is given.
Positions = dict[str, float] | None
# Further from feasible than any count of missed expectations.
BROKEN = 1e6
EQUAL_SEEDS = (
    "every seed gave the same figures, so the held-out ones test nothing; "
    "a workload's start_jitter makes them differ"
)


@dataclass
class Outcome:
    """A trial, over its seeds."""

    answer: dict[str, Any]
    objectives: dict[str, float | None]
    violation: float
    cause: str

    @classmethod
    def of(cls, answer: dict[str, Any], keys: list[str]) -> "Outcome":
        runs = answer.get("runs", [])
        unsound = [run for run in runs if run["status"] not in program.SOUND]
        if unsound or not runs:
            cause = answer.get("refused") or ": ".join(
                [unsound[0]["status"], *unsound[0]["diagnosis"][:1]]
            )
            return cls(answer, dict.fromkeys(keys), BROKEN, cause)
        objectives: dict[str, float | None] = {}
        for key in keys:
            if key not in runs[0]["summary"]:
                raise InputError(f"tune: the summary has no figure '{key}'; see 'run --json'")
            values = [run["summary"][key] for run in runs]
            objectives[key] = None if None in values else statistics.fmean(values)
        if lacking := [key for key in keys if objectives[key] is None]:
            reason = runs[0]["unknown"].get(lacking[0])
            cause = f"{lacking[0]} is null" + (f"; {reason}" if reason else "")
            return cls(answer, objectives, BROKEN, cause)
        misses = [miss for run in runs for miss in run["expect_misses"]]
        return cls(answer, objectives, len(misses) / len(runs), misses[0] if misses else "")

    def json(self) -> dict[str, Any]:
        return {
            "values": self.answer.get("values", {}),
            "objectives": self.objectives,
            "feasible": self.violation == 0,
            "cause": self.cause,
            "seeds": [run["seed"] for run in self.answer.get("runs", [])],
            "runs": [run["id"] for run in self.answer.get("runs", [])],
        }

    def text(self) -> str:
        figures = [
            f"{key} {value:.6g}" for key, value in self.objectives.items() if value is not None
        ]
        return ", ".join(figures + [self.cause] * bool(self.cause))


class Search:
    """The sampler is seeded and the folder keeps every run, so starting over is resuming."""

    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments
        facts = self._call([], "--dry-run")
        self.settings: dict[str, int] = facts["settings"]
        self.space: list[dict[str, Any]] = facts["space"]
        self.directions = {each["key"]: each["direction"] for each in facts["objectives"]}
        self.tried: list[Positions] = []
        self.outcomes: list[Outcome] = []

    def _call(self, trials: list[Positions], *more: str, holdout: bool = False) -> Any:
        options = [*self.arguments.values("sweep-option"), *more]
        with tempfile.TemporaryDirectory() as scratch:
            request = Path(scratch) / "trials.json"
            with staged(request) as temporary:
                temporary.write_text(json.dumps({"trials": trials, "holdout": holdout}))
            words = ["sweep", self.arguments.get("operand"), *options, f"--trials={request}"]
            printed, warnings = program.call(words, self.arguments.get("stdin"))
        # Only the calls that renew the summary show the scenario's warnings.
        for text in [] if more else warnings:
            requests.ask("warning", text)
        answer = json.loads(printed)
        requests.note_inputs(answer["files_read"])
        return answer

    def evaluate(self, trials: list[Positions], *more: str, holdout: bool = False) -> list[Outcome]:
        answers = self._call(trials, *more, holdout=holdout)["trials"]
        return [Outcome.of(answer, list(self.directions)) for answer in answers]

    def refuse_hopeless_space(self) -> None:
        """A refused trial is only a bad one, so a misspelt path has to be found here."""
        draw = random.Random(0)
        for count in (1, 8, 256):
            probes: list[Positions] = [
                {axis["name"]: draw.random() for axis in self.space} for _ in range(count)
            ]
            refusals = [each.get("refused") for each in self._call(probes, "--dry-run")["trials"]]
            if not all(refusals):
                return
        raise InputError(max(refusals, key=lambda cause: "\n" in cause))

    def run(self) -> optuna.Study:
        sampler = optuna.samplers.TPESampler(seed=self.settings["seed"] % 2**32)
        study = optuna.create_study(directions=list(self.directions.values()), sampler=sampler)
        distributions = {axis["name"]: _distribution(axis) for axis in self.space}
        while left := self.settings["trials"] - len(self.tried):
            batch = [study.ask(distributions) for _ in range(min(left, self.settings["batch"]))]
            positions = [self._positions(trial.params) for trial in batch]
            outcomes = self.evaluate(positions, "--no-collect")
            for trial, outcome in zip(batch, outcomes, strict=True):
                trial.set_constraint("expect", outcome.violation)
                study.tell(trial, self._told(outcome))
                place = f"trial {trial.number + 1} of {self.settings['trials']}"
                requests.ask("info", f"{place}: {outcome.text()}")
            self.tried += positions
            self.outcomes += outcomes
        return study

    def _positions(self, chosen: dict[str, Any]) -> Positions:
        return {
            name: (chosen[name] + 0.5) / size if size else chosen[name]
            for name, size in ((axis["name"], axis["size"]) for axis in self.space)
        }

    def _told(self, outcome: Outcome) -> list[float]:
        # Optuna learns nothing from a failed trial, so a broken one is told as the worst.
        worst = {"minimize": math.inf, "maximize": -math.inf}
        return [
            worst[self.directions[key]] if value is None else value
            for key, value in outcome.objectives.items()
        ]

    def front(self, study: optuna.Study) -> list[int]:
        """The feasible trials that no other dominates, from the best in the first objective on."""
        signs = [1 if each == "minimize" else -1 for each in self.directions.values()]
        ranked = sorted(
            (trial for trial in study.best_trials if self.outcomes[trial.number].violation == 0),
            key=lambda trial: [
                sign * value for sign, value in zip(signs, trial.values, strict=True)
            ],
        )
        first_of: dict[tuple[float, ...], int] = {}
        for trial in ranked:
            first_of.setdefault(tuple(trial.values), trial.number)
        return list(first_of.values())


def _distribution(axis: dict[str, Any]) -> BaseDistribution:
    if not axis["range"]:
        return CategoricalDistribution(range(axis["size"]))
    return IntDistribution(0, axis["size"] - 1) if axis["size"] else FloatDistribution(0, 1)


def _claim(folder: Path) -> list[Path]:
    """The scenarios that this search replaces. Refuses if one is an input, or is no search's."""
    report = folder / "tune.json"
    try:
        listed = {Path(each["scenario"]).name for each in json.loads(report.read_bytes())["pareto"]}
        listed.add(report.name)
    except (OSError, ValueError, KeyError, TypeError):
        listed = set()
    scenarios = [
        path for path in folder.glob("*.yaml") if re.fullmatch(r"best|pareto-[1-9]\d*", path.stem)
    ]
    for path in (*scenarios, report):
        requests.ask("reclaim" if path.name in listed else "claim", path)
    return scenarios


def _are_all_equal(runs: list[dict[str, Any]]) -> bool:
    of_the_machine = {"wall_s": None, "peak_rss_bytes": None}
    return all(
        run["summary"] | of_the_machine == runs[0]["summary"] | of_the_machine for run in runs
    )


def _describe(report: dict[str, Any], front: list[Outcome], held: list[Outcome]) -> str:
    lines = []
    for rank, outcome in enumerate(front):
        lines += [f"{report['pareto'][rank]['scenario']}: {outcome.text()}"]
        lines += [f"  {name}: {value}" for name, value in outcome.answer["values"].items()]
    if held:
        seeds = held[0].json()["seeds"]
        lines += ["", f"On the seeds {seeds[0]} to {seeds[-1]}, which the search did not see:"]
        lines += [f"  best: {held[0].text()}", f"  as given: {held[1].text()}"]
    return "\n".join(lines)


def main(arguments: Arguments) -> str | None:
    folder = Path(arguments.get("output"))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = Search(arguments)
    search.refuse_hopeless_space()
    _claim(folder)
    numbers = search.front(search.run())
    search.evaluate(search.tried)  # makes the folder a sweep of all trials

    front = [search.outcomes[number] for number in numbers]
    held: list[Outcome] = []
    if front and search.settings["holdout"]:
        held = search.evaluate([search.tried[numbers[0]], None], holdout=True)
    paths = [
        folder / (f"pareto-{rank}.yaml" if rank else "best.yaml") for rank in range(len(front))
    ]
    pareto = [
        each.json() | {"scenario": str(path)} for each, path in zip(front, paths, strict=True)
    ]
    report = {
        "best": pareto[0] if pareto else None,
        "pareto": pareto,
        "holdout": {"best": held[0].json(), "given": held[1].json()} if held else None,
        "trials": [outcome.json() for outcome in search.outcomes],
    }
    earlier = _claim(folder)  # the trials may have read more inputs
    requests.ask("write_own", folder / "tune.json", json.dumps(report, indent=1) + "\n")
    for outcome, path in zip(front, paths, strict=True):
        requests.ask("write_own", path, outcome.answer["scenario"])
    for stale in set(earlier) - set(paths):
        requests.ask("remove_own", stale)
    if "json" in arguments or front:
        print(json.dumps(report) if "json" in arguments else _describe(report, front, held))
    if held and _are_all_equal(front[0].answer["runs"] + held[0].answer["runs"]):
        requests.ask("warning", EQUAL_SEEDS)
    if held and held[0].violation:
        requests.ask("warning", f"the best point fails on other seeds: {held[0].cause}")
    if front:
        return None
    nearest = min(search.outcomes, key=lambda outcome: outcome.violation)
    requests.ask("error", f"no trial is feasible; of the nearest: {nearest.cause}")
    return "expectation_missed"
