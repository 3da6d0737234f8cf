"""Rebuild a patsy design matrix from the names of its columns.

A fit on the result of `patsy.dmatrices` keeps only those names, such as `np.log(income):C(job)[T.nurse]`.
They define every column, unless it has a stateful transform or a coding other than treatment coding.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ...errors import SettingNeeded

# The functions that a term may call, beside those of NumPy. None depends on the training rows.
STATELESS = ("I", "log", "exp", "sqrt", "abs")


class Factor(NamedTuple):
    """One of the factors whose product is a column of the design matrix."""

    expression: ast.expr
    # For the indicator of one level of a categorical factor.
    level: str | None


def variables_in(names: list[str]) -> list[str]:
    """Return the table's columns that the terms in `names` read, each once and in order of appearance.

    The list is empty if some term cannot be rebuilt. It is also empty if the names are already plain columns,
    since nothing then needs rebuilding.
    """
    try:
        factors = [factor for name in names for factor in _factors(name)]
        variables = [variable for factor in factors for variable in _variables(factor.expression)]
    except (SyntaxError, ValueError):
        return []
    return list(dict.fromkeys(variables)) if variables != names else []


def design_matrix(names: list[str], rows: Any) -> np.ndarray:
    """A matrix of shape (rows, names), from a DataFrame that has the columns `variables_in(names)`.

    A missing category gives NaN in its indicators. Raises SettingNeeded if a categorical factor has several
    levels without an indicator, since only one can be the reference level.
    """
    scope = {"np": np, "numpy": np, "log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": abs}
    scope.update({name: rows[name] for name in rows.columns}, I=lambda values: values, Q=rows.__getitem__)
    matrix = np.ones((len(rows), len(names)))
    # For each categorical factor, its values, and whether any indicator matched them.
    categories = {}
    is_matched: dict[str, Any] = defaultdict(bool)
    for index, name in enumerate(names):
        for expression, level in _factors(name):
            values = eval(compile(ast.Expression(expression), name, "eval"), {"__builtins__": {}}, scope)
            if level is not None:
                key = ast.dump(expression)
                categories[key] = values
                values = _is_level(values, level).where(values.notna())
                is_matched[key] |= values == 1
            matrix[:, index] *= np.asarray(values, float)
    for key, values in categories.items():
        if values[~is_matched[key]].nunique() > 1:
            raise SettingNeeded(
                f"{values.name!r} has several levels that it has no coefficient for, and only one can be its "
                "reference level. Give it the table as it was coded in training."
            )
    return matrix


def _factors(name: str) -> list[Factor]:
    """Return the factors of a column's name, such as the two in `age:C(job)[T.nurse]`.

    `C(...)` is reduced to its first argument. Raises SyntaxError if the name does not parse, and ValueError
    for any coding other than treatment coding.
    """
    factors = []
    # A colon separates factors only outside brackets.
    for part in re.split(r":(?![^\[]*\])", name):
        indicator = re.fullmatch(r"(.*?[\w)])\[(?:T\.)?(.*)\]", part)
        if indicator and re.search(r"\[(?:[SDH]\.|\.|\^\d|mean\])", part):
            raise ValueError("It is not treatment coding.")
        expression = ast.parse(indicator[1] if indicator else part, mode="eval").body
        if isinstance(expression, ast.Call) and getattr(expression.func, "id", None) == "C":
            expression = expression.args[0]
        factors.append(Factor(expression, indicator[2] if indicator else None))
    return factors


def _variables(node: ast.AST) -> list[str]:
    """Return the names of the columns that an expression reads, with repeats.

    Raises ValueError for anything but arithmetic, comparisons and elementwise functions. `Q("name")` reads
    the column of that name. A call with keyword arguments is refused.
    """
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Call):
        if getattr(node.func, "id", None) == "Q":
            return [ast.literal_eval(node.args[0])]
        is_numpy = getattr(getattr(node.func, "value", None), "id", None) in ("np", "numpy")
        is_elementwise = is_numpy and isinstance(getattr(np, getattr(node.func, "attr", ""), None), np.ufunc)
        if node.keywords or not (is_elementwise or getattr(node.func, "id", None) in STATELESS):
            raise ValueError("It may depend on the training rows.")
        return [variable for argument in node.args for variable in _variables(argument)]
    if isinstance(node, ast.expr) and not isinstance(
        node, (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Constant)
    ):
        raise ValueError("It is no arithmetic.")
    return [variable for child in ast.iter_child_nodes(node) for variable in _variables(child)]


def _is_level(values: Any, level: str) -> Any:
    """Return a mask of the values that equal `level`, which is patsy's text for it: `2` or `2.0` for 2.

    `values` is a Series. Unless both it and `level` are numeric, they are compared as text.
    """
    if values.dtype.kind in "iuf" and re.fullmatch(r"-?[\d.]+", level):
        return values == float(level)
    return values.astype(str) == level
