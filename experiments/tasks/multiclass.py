"""Multiclass classification. Most analyses run one-vs-rest, on one class or on the positive classes."""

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
CLASSES_SHOWN = 4
MISTAKES_SHOWN = 2


@dataclass(frozen=True)
class Multiclass:
    """The `Task` for a target with several classes."""

    target: Target
    dtype = int
    measures = ()

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Return the labels as class codes, with rare classes pooled. NaN means no label.

        Raises UserError if the column holds personal data, or has too few or too many classes. It also raises
        if `positive` lists every class, or one that is unknown or rare. Markers such as NA count as no label.
        A class is rare under MIN_TO_LEARN people, or under MIN_PEOPLE if all models are supplied. If the pool
        is itself that small, its rows are unwanted.
        """
        target = self.target
        name = str(self.target.column)
        values = cells.category(name)
        values = values.cat.remove_categories(
            [level for level in values.cat.categories if fold(level) in NO_LABEL]
        )
        if reason := why_personal(name, values, cells):
            raise UserError(
                f"target: the site may not show {name!r}, because {reason}. Choose another column or, if it "
                f"holds classes, {how_to_overrule(name)}."
            )
        min_people = MIN_PEOPLE if cells.domain.all_supplied else MIN_TO_LEARN
        column, codes, too_rare = _pool_rare_classes(
            *describe(values, name, people, cells.settings(name).order), people, min_people
        )
        named = [level for level in column.levels if level != RARE]
        _check_count(name, values.nunique(), len(named), min_people)
        positives = {find(value, named, "target.positive") for value in target.positive or []}
        if len(positives) == len(column.levels):
            raise UserError("target.positive: it lists every class. List only those on one side.")
        names = {fold(level): word for level, word in cells.settings(name).names.items()}
        outcome = Outcome(
            task=target.kind,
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
        unwanted = {f"fewer than {min_people} people share their {name}": too_rare} if too_rare.any() else {}
        return Labels(pd.Series(codes, values.index), outcome, column, outcome.positive_classes, unwanted)

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return each row's stratum for the split: the frequency rank of its person's rarest class."""
        rank = np.argsort(np.argsort(np.bincount(y), kind="stable"))
        return pd.Series(rank[y]).groupby(people).transform("min").to_numpy()

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        """Return a message if the rows have too few classes, and otherwise None.

        Held-out rows need two classes with MIN_OF_EACH_OUTCOME rows. Other parts need a row of every class.
        """
        counts = np.bincount(y, minlength=len(outcome.classes))
        if is_held_out:
            enough = (counts >= MIN_OF_EACH_OUTCOME).sum() > 1
            return None if enough else "nearly all are of one class. Check the target, or add more rows."
        # Where people have several rows, the rarest classes draw a few of the next to their side.
        if counts.min():
            return None
        return (
            f"none is of the class {outcome.classes[counts.argmin()]!r}. Merge it with another under "
            f"columns.{outcome.column}.merge, or add more rows."
        )

    def kinds_of_case(self, rows: Rows, scores: np.ndarray, decisions: np.ndarray | None) -> list[Kind]:
        """Return masks of the commonest correct and mistaken pairs of true and predicted class.

        Up to CLASSES_SHOWN correct pairs come first, in class order. Up to MISTAKES_SHOWN mistakes follow,
        commonest first. Unlabelled rows are in none. `decisions` holds the predicted class codes, and must
        not be None.
        """
        assert decisions is not None
        pairs = pd.DataFrame({"actual": rows.y, "picked": decisions})[rows.labelled].value_counts().index
        right = [pair for pair in pairs if pair[0] == pair[1]][:CLASSES_SHOWN]
        wrong = [pair for pair in pairs if pair[0] != pair[1]][:MISTAKES_SHOWN]
        return [
            Kind(
                "right" if actual == predicted else "wrong",
                rows.labelled & (rows.y == actual) & (decisions == predicted),
                f"{actual + 1}-{predicted + 1}",
            )
            for actual, predicted in (*sorted(right), *wrong)
        ]

    def facts(self, column: Column, y: Any, decision: Any, is_real: bool) -> dict[str, Any]:
        """Return the fields of a `Person` that give the true and the predicted class."""
        return {"actual": column.cell(y), "picked": column.cell(decision)}

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        """Return None: only a one-vs-rest output has a favourable side."""
        return None


def _pool_rare_classes(
    column: Column, codes: np.ndarray, people: np.ndarray, least: int
) -> tuple[Column, np.ndarray, np.ndarray]:
    """Pool the classes of fewer than `least` people. Return the column, the codes and a mask of rows to drop.

    If the pool is itself too small, it is not a class: its rows get NaN, and are in the mask. Otherwise it is
    the last level, RARE. The column is a new one, in which the classes are renumbered and all count as
    common.
    """
    known = ~np.isnan(codes)
    people_per_class = people_per_code(codes[known].astype(int), people[known], len(column.levels))
    kept = np.flatnonzero(people_per_class >= least)
    rare = known & ~np.isin(codes, kept)
    pool_is_class = len(np.unique(people[rare])) >= least
    levels = tuple(column.levels[code] for code in kept)
    if pool_is_class:
        levels += (RARE,)
    rare_code = len(kept) if pool_is_class else np.nan
    kept_codes = np.where(known, np.searchsorted(kept, codes), np.nan)
    pooled = np.where(rare, rare_code, kept_codes)
    return (
        Column(column.name, "category", levels, tuple(range(len(levels)))),
        pooled,
        rare & (not pool_is_class),
    )


def _check_count(name: str, values: int, classes: int, least: int) -> None:
    """Raise UserError if the target is binary, or has under 2 or over MAX_CLASSES classes.

    `values` counts its distinct values, and `classes` those that at least `least` people share.
    """
    if values == 2:
        raise UserError(f"target: {name!r} has two values. Remove task: multiclass.")
    if classes > MAX_CLASSES:
        raise UserError(
            f"target: {name!r} has {classes:,} classes, and the limit is {MAX_CLASSES}. Merge some under "
            f"columns.{name}.merge, or, for a numeric target, set task: regression."
        )
    if classes < 2:
        raise UserError(
            f"target: {name!r} has {values:,} values, but {classes} that {least} people share. For a "
            "numeric target, set task: regression."
        )
