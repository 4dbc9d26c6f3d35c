"""Arithmetic on a run's summary and tables."""

import ast
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from netweave.errors import suggest

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "max": np.max,
    "mean": np.mean,
    "min": np.min,
    "sum": lambda values: np.sum(values * 1.0),
}


def member(of: Any, key: str | int) -> Any:
    """By key or position, or the workload of that name."""
    if isinstance(of, list) and isinstance(key, str):
        of = {each["name"]: each for each in of}
    if isinstance(key, str) and key not in of:
        raise ValueError(f"'{key}' is not known; {suggest(key, list(of))}")
    value = of[key]
    return math.nan if value is None else value


def floats_of(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """NumPy's integers wrap silently, and its sum of two truths is one."""
    return value_of(node, names) * 1.0


def value_of(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(int(value) | float(value) | str(value)):
            return value
        case ast.Name(name):
            return member(names, name)
        case ast.Attribute(of, key) | ast.Subscript(of, ast.Constant(int(key) | str(key))):
            return member(value_of(of, names), key)
        case ast.UnaryOp(ast.USub(), operand):
            return -floats_of(operand, names)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)](floats_of(left, names), floats_of(right, names))
        case ast.Compare(left, [ast.Eq()], [right]):
            return value_of(left, names) == value_of(right, names)
        case ast.Call(ast.Name(name), [argument], []):
            return member(FUNCTIONS, name)(value_of(argument, names))
    raise ValueError(f"'{ast.unparse(node)}' is not arithmetic")


def evaluate(formula: ast.expr, names: Mapping[str, Any]) -> float:
    """NaN where a part is null. Raises ValueError for a formula that does not fit the run."""
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            value = float(value_of(formula, names))
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    except (TypeError, LookupError, OverflowError) as error:
        raise ValueError("does not give one number") from error
    return value if math.isfinite(value) else math.nan
