"""A target with several classes. Most questions are put to one class, or a few, against the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column, describe, people_per_code
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import NO_LABEL, find, fold
from auditfolio.experiments.data.personal.identifiers import how_to_overrule, why_personal
from auditfolio.experiments.data.task import MIN_OF_EACH_OUTCOME, Kind, Labels
from auditfolio.findings import RARE
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import Outcome
from auditfolio.study import Target

MAX_CLASSES = 100
# The fewest people in a class that is to be learnt: they leave MIN_OF_EACH_OUTCOME for validation.
MIN_TO_LEARN = 20
# Cases are shown for this many classes, and for this many of the commonest mistakes.
CLASSES_SHOWN, MISTAKES_SHOWN = 4, 2


@dataclass(frozen=True)
class Multiclass:
    target: Target
    dtype = int
    measures = ()

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        target, name = self.target, str(self.target.column)
        values = cells.category(name)
        values = values.cat.remove_categories(
            [level for level in values.cat.categories if fold(level) in NO_LABEL]
        )
        if reason := why_personal(name, values, cells):
            raise UserError(
                f"target: the site may not show {name!r}, because {reason}. Choose another column or, if it "
                f"holds classes, {how_to_overrule(name)}."
            )
        least = MIN_PEOPLE if cells.domain.all_supplied else MIN_TO_LEARN
        column, codes, too_rare = _pooled(
            *describe(values, name, people, cells.settings(name).order), people, least
        )
        named = [level for level in column.levels if level != RARE]
        _check_count(name, values.nunique(), len(named), least)
        positives = {find(value, named, "target.positive") for value in target.positive or []}
        if len(positives) == len(column.levels):
            raise UserError("target.positive: it lists every class. List only those on one side.")
        names = {fold(level): word for level, word in cells.settings(name).names.items()}
        outcome = Outcome(
            task="multiclass",
            column=name,
            label=target.label or cells.settings(name).label or name,
            classes=list(column.levels),
            positive_classes=[level for level in column.levels if level in positives],
            names={level: names[fold(level)] for level in named if fold(level) in names},
            positive="",
            negative="",
            definition=name,
            positive_is=target.positive_is,
        )
        unwanted = {f"fewer than {least} people share their {name}": too_rare} if too_rare.any() else {}
        return Labels(pd.Series(codes, values.index), outcome, column, outcome.positive_classes, unwanted)

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Each person's rarest class."""
        rank = np.argsort(np.argsort(np.bincount(y), kind="stable"))
        return pd.Series(rank[y]).groupby(people).transform("min").to_numpy()

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        counts = np.bincount(y, minlength=len(outcome.classes))
        if is_held_out:
            enough = (counts >= MIN_OF_EACH_OUTCOME).sum() > 1
            return None if enough else "nearly all are of one class. Check the target, or bring more rows."
        # Where people have several rows, the rarest classes draw a few of the next to their side.
        if counts.min():
            return None
        return (
            f"none is of the class {outcome.classes[counts.argmin()]!r}. Merge it with another under "
            f"columns.{outcome.column}.merge, or bring more rows."
        )

    def kinds_of_case(self, rows: Rows, scores: np.ndarray, decisions: np.ndarray | None) -> list[Kind]:
        assert decisions is not None
        pairs = pd.DataFrame({"actual": rows.y, "picked": decisions})[rows.labelled].value_counts().index
        right = [pair for pair in pairs if pair[0] == pair[1]][:CLASSES_SHOWN]
        wrong = [pair for pair in pairs if pair[0] != pair[1]][:MISTAKES_SHOWN]
        return [
            Kind(
                "right" if actual == picked else "wrong",
                rows.labelled & (rows.y == actual) & (decisions == picked),
                f"{actual + 1}-{picked + 1}",
            )
            for actual, picked in (*sorted(right), *wrong)
        ]

    def facts(self, column: Column, y: Any, decision: Any, is_real: bool) -> dict[str, Any]:
        return {"actual": column.cell(y), "picked": column.cell(decision)}

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        """Only one class, or a few, against the rest has a direction."""
        return None


def _pooled(
    column: Column, codes: np.ndarray, people: np.ndarray, least: int
) -> tuple[Column, np.ndarray, np.ndarray]:
    """Classes of under `least` people become one. If that is as small, its rows are marked, and have none."""
    known = ~np.isnan(codes)
    sharing = people_per_code(codes[known].astype(int), people[known], len(column.levels))
    kept = np.flatnonzero(sharing >= least)
    rare = known & ~np.isin(codes, kept)
    is_class = len(np.unique(people[rare])) >= least
    levels = (*(column.levels[code] for code in kept), *[RARE] * is_class)
    pooled = np.where(
        rare, len(kept) if is_class else np.nan, np.where(known, np.searchsorted(kept, codes), np.nan)
    )
    return Column(column.name, "category", levels, tuple(range(len(levels)))), pooled, rare & (not is_class)


def _check_count(name: str, values: int, classes: int, least: int) -> None:
    if values == 2:
        raise UserError(f"target: {name!r} has two values. Remove task: multiclass.")
    if classes > MAX_CLASSES:
        raise UserError(
            f"target: {name!r} has {classes:,} classes, and the limit is {MAX_CLASSES}. Merge some under "
            f"columns.{name}.merge, or, for an amount, set task: regression."
        )
    if classes < 2:
        raise UserError(
            f"target: {name!r} has {values:,} values, but {classes} that {least} people share. For an "
            "amount, set task: regression."
        )
