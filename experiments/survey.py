"""Look a table over, for `init`: what its study needs, and what it might want."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.cells import Cells
from auditfolio.experiments.data.features import IDENTIFIER, why_unusable
from auditfolio.experiments.data.groups import MAX_UNBANDED
from auditfolio.experiments.data.identifiers import identifies
from auditfolio.experiments.data.naming import named_columns
from auditfolio.experiments.data.one_hot import likely_sets
from auditfolio.experiments.data.persons import person_columns
from auditfolio.experiments.data.points import round_step
from auditfolio.experiments.data.spelling import NO_LABEL, find, fold, words_in
from auditfolio.experiments.data.tables import fetch
from auditfolio.experiments.tasks.binary import usual_positive
from auditfolio.study import Domain, Target

SENSITIVE = re.compile(
    r"sex|gender|race|ethnic\w*|afam|age|marital|married|single|religion|disab\w+|nationality|minority"
)
CHANGEABLE = re.compile(
    r"amount|amt|loan|debt|term|duration|income|savings?|balance|expenses|price|hours|limit"
)
SCORE = re.compile(r"score|prob\w*|pred\w*")


@dataclass
class Survey:
    target: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    sensitive: dict[str, Any] = field(default_factory=dict)
    likely_sensitive: dict[str, Any] = field(default_factory=dict)
    actions: dict[str, Any] = field(default_factory=dict)
    ids: list[str] = field(default_factory=list)
    scores: list[str] = field(default_factory=list)


def survey(domain: Domain, folder: Path) -> Survey:
    table = fetch(domain.data, domain, folder, None, named_columns(domain)).table
    cells = Cells(table, domain)
    found = Survey(_target(cells, domain.target))
    sets = likely_sets(table, skip={domain.key_column, *domain.sensitive})
    found.columns = {name: {"one_hot": members} for name, members in sets.items()}
    # Left as a suggestion, the id would be found afresh by each build, and might change with the table.
    if not domain.id and len(repeated := person_columns(cells, np.arange(len(table)))) == 1:
        found.settings["id"] = repeated[0]
    passed_over = {
        domain.target.column,
        *found.settings.values(),
        *domain.exclude,
        *(name for members in sets.values() for name in members),
    }
    for name in table:
        if name not in passed_over and (not domain.features or name in (*domain.features, *domain.sensitive)):
            _consider(name, cells.typed(name), domain, found)
    found.actions = dict(list(found.actions.items())[:4])
    return found


def _mentions(pattern: re.Pattern[str], name: str) -> bool:
    return any(pattern.fullmatch(word) for word in words_in(name))


def _consider(name: str, typed: pd.Series, domain: Domain, found: Survey) -> None:
    reason = IDENTIFIER if identifies(name, typed, False) else why_unusable(typed, np.arange(len(typed)))
    is_number = pd.api.types.is_float_dtype(typed)
    typed = typed[np.isfinite(typed)] if is_number else typed
    if name in domain.sensitive:
        found.sensitive[name] = (_bands(typed) if is_number else {}) | domain.sensitive[name].model_dump(
            exclude_defaults=True
        )
    elif reason:
        found.ids += [name] * (reason == IDENTIFIER)
    elif _mentions(SENSITIVE, name):
        found.likely_sensitive[name] = _bands(typed) if is_number else {}
    elif is_number and _mentions(SCORE, name):
        found.scores.append(name)
    elif is_number and typed.nunique() > 2:
        step = round_step(typed.quantile(0.99) - typed.quantile(0.01), bool((typed % 1 == 0).all()))
        action = {name: {"step": _short(step), "cost": 1}}
        found.actions = action | found.actions if _mentions(CHANGEABLE, name) else found.actions | action


def _bands(values: pd.Series) -> dict[str, Any]:
    if values.nunique() <= MAX_UNBANDED:
        return {}
    return {
        "bands": [_short(edge) for edge in np.unique(values.quantile([1 / 3, 2 / 3], interpolation="higher"))]
    }


def _short(number: float) -> float:
    rounded = float(f"{number:.4g}")
    return int(rounded) if rounded.is_integer() else rounded


def _target(cells: Cells, target: Target) -> dict[str, Any]:
    """Spells out which values are positive, so that the author sees the choice."""
    written = target.model_dump(exclude_none=True)
    if target.above is not None:
        return written
    counts = cells.category(str(target.column)).value_counts()
    values = [value for value in counts.index if len(counts) <= 2 or fold(value) not in NO_LABEL]
    if not target.positive and len(values) != 2:
        raise UserError(
            f"{target.column!r} has {len(values):,} values ({quote_cells(*values[:8])}), not two. "
            "Say which are positive with --positive (it may be repeated), or, for an amount, give --above "
            "NUMBER."
        )
    positives = [
        find(value, counts.index, "--positive")
        for value in target.positive or [values[usual_positive(values, target)]]
    ]
    negatives = [value for value in values if value not in positives]
    if len(negatives) > 20:
        raise UserError(f"{target.column!r} has {len(values):,} values. For an amount, give --above NUMBER.")
    written["positive"] = positives if len(positives) > 1 else positives[0]
    return written | ({"negative": negatives} if len(negatives) > 1 else {})
