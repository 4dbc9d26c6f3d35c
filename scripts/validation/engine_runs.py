"""Runs a scenario under either engine, and keeps what packets gave."""

import hashlib
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from validation.random_fabrics import Section

# Takes figures from a result file.
Reader = Callable[[Path], dict[str, float]]


@dataclass
class Run:
    status: str  # the summary's, or else refused, crashed or timed_out
    seconds: float
    message: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return self.status == "complete"

    @property
    def problem(self) -> str:
        return f"{self.status}: {self.message}" if self.message else self.status


@dataclass(frozen=True)
class Engines:
    flow_program: Path
    packet_program: Path
    settings: Sequence[str]  # for flow runs only
    cache: Path | None
    timeout: float

    def flow(self, scenario: Section, engine: str = "flow", read: Reader | None = None) -> Run:
        return self._run(self.flow_program, scenario, [f"engine={engine}", *self.settings], read)

    def packets(self, scenario: Section, read: Reader | None = None) -> Run:
        if self.cache is None:
            return self._run(self.packet_program, scenario, [], read)
        key = hashlib.sha256(json.dumps(scenario, sort_keys=True).encode()).hexdigest()
        path = self.cache / f"{key[:24]}.json"
        if path.exists():
            return Run(**json.loads(path.read_text()))
        run = self._run(self.packet_program, scenario, [], read)
        # A run without a summary may owe that to the program or the machine, so it is tried again.
        if run.summary:
            self.cache.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.cache, delete=False) as file:
                json.dump(asdict(run), file)
            Path(file.name).replace(path)
        return run

    def _run(
        self, program: Path, scenario: Section, settings: Sequence[str], read: Reader | None
    ) -> Run:
        words = ["run", "scenario.yaml", "--json", "--threads=1", "--log-level=error"]
        words += ["-o", "result.h5"] if read else []
        command = [str(program), *words, *(f"--set={setting}" for setting in settings)]
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "scenario.yaml").write_text(json.dumps(scenario))
            start = time.perf_counter()
            try:
                done = subprocess.run(
                    command, cwd=folder, capture_output=True, text=True, timeout=self.timeout
                )
            except subprocess.TimeoutExpired:
                return Run("timed_out", self.timeout)
            seconds, message = time.perf_counter() - start, done.stderr.strip().partition("\n")[0]
            if done.returncode == 2:
                return Run("refused", seconds, message)
            try:
                summary = json.loads(done.stdout)
            except json.JSONDecodeError:
                summary = None
            if not summary or (done.returncode != 0 and summary["status"] == "complete"):
                return Run("crashed", seconds, f"exit code {done.returncode} {message}".strip())
            figures = read(Path(folder) / "result.h5") if read else {}
            return Run(summary["status"], seconds, message, summary, figures)
