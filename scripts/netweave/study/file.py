"""A study: a scenario, what to vary in it, and what to plot. See docs/studies.md."""

import ast
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from netweave.charts import Style
from netweave.program import SOUND
from netweave.study.document import Entry

Overrides = list[str]  # each as for --set
Selection = dict[str, list[str]]  # the cases kept of some axes
MOST_RUNS = 1_000_000
OWN_COLUMNS = ("repeat", "result")
STATUSES = (*SOUND, "stalled", "deadlock", "failed")


@dataclass
class Value:
    label: str
    formula: ast.expr
    relative_to: Selection
    source: Entry


@dataclass
class Panel:
    source: Entry
    title: str
    where: Selection
    chart: str = ""  # a figure of one run's report; otherwise the rest applies
    x: str = ""
    y: list[str] = field(default_factory=list)
    by: list[str] = field(default_factory=list)
    estimate: str = ""
    style: Style | None = None
    log: list[str] = field(default_factory=list)
    x_label: str = ""
    y_label: str = ""


@dataclass
class Expectation:
    source: Entry
    value: str
    of: Selection
    above: bool
    bound: Selection | float
    times: float


def overrides(entry: Entry) -> Overrides:
    return [f"{path}={value.as_yaml()}" for path, value in entry.items().items()]


def cases(name: str, entry: Entry) -> dict[str, Overrides]:
    if name in OWN_COLUMNS:
        raise entry.error("is taken; give the cases another name")
    if entry.is_map():
        found = {label: overrides(case) for label, case in entry.items().items()}
    else:
        found = {value.text(): [f"{name}={value.as_yaml()}"] for value in entry}
    if not found:
        raise entry.error("has no cases")
    return found


def repeat_count(entry: Entry) -> int:
    if entry.number() < 1 or not entry.number().is_integer():
        raise entry.error("must be a whole number from 1")
    return int(entry.number())


class Study:
    def __init__(self, path: Path, small: bool = False) -> None:
        self.path = path
        keys = Entry.load(path).fields(
            ["scenario", "vary", "values", "plots"], ["repeats", "statuses", "small"]
        )
        self.scenario = overrides(keys["scenario"])
        self.last: Overrides = []  # applied after the cases
        self.axes = {name: cases(name, entry) for name, entry in keys["vary"].items().items()}
        if not self.axes:
            raise keys["vary"].error("needs a path and its values, or a name and its cases")
        self.repeats = repeat_count(keys["repeats"]) if "repeats" in keys else 1
        self.statuses = [each.choice(STATUSES) for each in keys.get("statuses", [])] or SOUND
        self.values = {name: self.value(name, of) for name, of in keys["values"].items().items()}
        self.panels = [self.panel(entry) for entry in keys["plots"]]
        self.expectations: list[Expectation] = []
        if small:
            if "small" not in keys:
                raise Entry.load(path).error("has no 'small' form")
            self.shrink(keys["vary"], keys["small"])
        if self.repeats * math.prod(map(len, self.axes.values())) > MOST_RUNS:
            raise keys["vary"].error(f"with its repeats, is beyond the limit of {MOST_RUNS} runs")

    def selection(self, entry: Entry | None) -> Selection:
        axes = entry.fields([], list(self.axes)) if entry else {}
        return {name: [each.choice(self.axes[name]) for each in of] for name, of in axes.items()}

    def value(self, name: str, entry: Entry) -> Value:
        if name in (*self.axes, *OWN_COLUMNS):
            raise entry.error("is taken; give the value another name")
        keys = entry.fields(["is"], ["label", "relative_to"])
        try:
            formula = ast.parse(keys["is"].text().strip(), mode="eval").body
        except SyntaxError as error:
            hint = "an item of a list is written as workloads[0]"
            raise keys["is"].error(f"is not a formula ({error.msg}); {hint}") from None
        except (RecursionError, MemoryError):
            raise keys["is"].error("is nested too deeply") from None
        label = keys["label"].text() if "label" in keys else name
        return Value(label, formula, self.selection(keys.get("relative_to")), keys["is"])

    def panel(self, entry: Entry) -> Panel:
        if "chart" in entry.items():
            keys = entry.fields(["chart"], ["title", "where"])
        else:
            optional = ["title", "where", "by", "estimate", "style", "log", "x_label", "y_label"]
            keys = entry.fields(["x", "y"], optional)
        text = {
            key: keys[key].text() for key in ("title", "chart", "x_label", "y_label") if key in keys
        }
        panel = Panel(entry, text.get("title", ""), self.selection(keys.get("where")))
        panel.chart = text.get("chart", "")
        if "chart" not in keys:
            panel.x = keys["x"].choice([*self.axes, *self.values])
            panel.y = [each.choice(self.values) for each in keys["y"]]
            panel.by = [each.choice(self.axes) for each in keys.get("by", [])]
            if panel.x in panel.by:
                raise keys["by"].error(f"'{panel.x}' is already the plot's x")
            panel.estimate = keys["estimate"].choice(self.values) if "estimate" in keys else ""
            panel.log = [each.choice(["x", "y"]) for each in keys.get("log", [])]
            panel.x_label, panel.y_label = text.get("x_label", ""), text.get("y_label", "")
        elif not panel.chart:
            raise keys["chart"].error("needs the name of a figure")
        if "style" in keys:
            panel.style = cast(Style, keys["style"].choice(["line", "point", "bar", "stack"]))
        for name, labels in self.axes.items():
            if name not in (panel.x, *panel.by) and len(panel.where.get(name, labels)) > 1:
                raise entry.error(f"would mix the cases of '{name}'; name it in x, by or where")
        return panel

    def shrink(self, vary: Entry, entry: Entry) -> None:
        keys = entry.fields(["expect"], ["set", "vary", "repeats"])
        self.last = overrides(keys["set"]) if "set" in keys else []
        self.repeats = repeat_count(keys["repeats"]) if "repeats" in keys else 1
        for name, of in (
            keys["vary"].fields([], list(self.axes)) if "vary" in keys else {}
        ).items():
            if vary.items()[name].is_map() and not of.is_map():
                kept = [each.choice(self.axes[name]) for each in of]
                self.axes[name] = {label: self.axes[name][label] for label in kept}
            else:
                self.axes[name] = cases(name, of)
        self.expectations = [self.expectation(each) for each in keys["expect"]]

    def expectation(self, entry: Entry) -> Expectation:
        keys = entry.fields(["value"], ["of", "above", "below", "times"])
        if ("above" in keys) == ("below" in keys):
            raise entry.error("needs either 'above' or 'below'")
        bound = keys["above" if "above" in keys else "below"]
        of = self.selection(keys.get("of"))
        return Expectation(
            entry,
            keys["value"].choice(self.values),
            of,
            "above" in keys,
            of | self.selection(bound) if bound.is_map() else bound.number(),
            keys["times"].number() if "times" in keys else 1,
        )
